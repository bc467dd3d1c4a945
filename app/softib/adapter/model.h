/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What differs between the kinds of adapter: the form of their rings, and the commands that only
 * one provider sends. The transports, the QP state machine and the memory keys are the same.
 */
#ifndef SOFTIB_MODEL_H
#define SOFTIB_MODEL_H

#include "command.h"
#include "memory.h"

#define MAX_SEND_WQE_SIZE 1024

/* A send request that has been taken from its queue. */
struct wqe {
	uint16_t counter;
	uint16_t blocks; /* how far it moves the queue's counters */
	bool is_nop;
	bool solicited;
	bool has_immediate;
	uint32_t immediate;
	struct evidence evidence;
	_Alignas(16) uint8_t bytes[MAX_SEND_WQE_SIZE]; /* room for a copy in one piece */
};

/* How a receive ended. */
struct receipt {
	enum ibv_wc_status status;
	const struct packet *packet; /* the message's last, or NULL after an error */
	uint32_t length;
	const uint8_t *embedded; /* the message, if it is to go into the completion itself */
};

struct limits {
	uint32_t queue_depth;
	uint32_t segments;
	uint32_t srq_segments;
	uint32_t cq_entries;
	uint32_t qps_per_group;
	uint8_t path_mtu; /* the highest code that ibv_modify_qp() takes */
};

struct model {
	struct limits limits;
	uint32_t device_flags;
	bool keeps_buffer_after_long_datagram; /* instead of failing it */
	bool flushes_receives_once; /* so those that are posted in ERR never complete */
	const struct method *methods; /* they end with one that has no handler */

	/* Each answers the provider's part of a command, and returns 0 or a negative errno. */
	int (*set_up_context)(const struct command *command);
	int (*set_up_cq)(const struct command *command, struct cq *cq, uint32_t entries);
	int (*set_up_qp)(const struct command *command, struct qp *qp);
	int (*set_up_srq)(const struct command *command, struct srq *srq);
	/* Frees what those made, even in part. It touches none of the application's memory. */
	void (*release)(struct context *context, struct object *object);

	/* Notices what the application has posted or asked for, without a system call. */
	void (*collect)(struct context *context);
	/* For a QP that is reset or destroyed. */
	void (*empty_qp)(struct context *context, struct qp *qp);
	bool (*qp_is_empty)(const struct qp *qp);
	/* Optional, for a QP that leaves RESET. Its provider has finished making it by then. */
	void (*start_qp)(struct qp *qp);
	/* Checks the consumer's index, and returns how many completions it has yet to read. */
	uint32_t (*count_unpolled)(struct context *context, const struct cq *cq);

	/* Takes the next WQE off the send queue, or reads again one that has not completed. */
	void (*fetch_wqe)(struct context *context, struct qp *qp, struct wqe *wqe);
	void (*recall_wqe)(const struct qp *qp, uint16_t counter, struct wqe *wqe);
	void (*read_address)(struct context *context, const struct wqe *wqe, struct packet *packet);
	void (*find_message)(struct context *context, const struct wqe *wqe,
			     struct segments *message);
	/* If the WQE is signalled or has failed, completes it and so hands back all up to it. */
	void (*complete_wqe)(struct context *context, struct qp *qp, const struct wqe *wqe,
			     enum ibv_wc_status status);

	/* The receive WQEs of the QP or its SRQ. The QP holds one from taking to completion. */
	unsigned int (*count_buffers)(struct context *context, const struct qp *qp);
	void (*take_buffer)(struct context *context, struct qp *qp);
	void (*find_buffer)(struct context *context, const struct qp *qp, struct segments *buffer);
	void (*complete_buffer)(struct context *context, struct qp *qp,
				const struct receipt *receipt);
};

extern const struct model mlx5_model;
extern const struct model hfi1_model;

#endif
