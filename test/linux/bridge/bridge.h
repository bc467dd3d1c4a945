/* SPDX-License-Identifier: BSD-3-Clause */
/* The bridge ends at the first error that is not the guest's to handle, and says why. */
#ifndef BRIDGE_H
#define BRIDGE_H

#include <stdbool.h>
#include <sys/queue.h>

#include <infiniband/verbs.h>

#include "../protocol.h"

#define PORT_NUMBER 1
#define MAX_OPEN_REQUESTS 4096

/* QP 1, which belongs to the host's kernel and is reached through umad. */
struct gsi {
	int fd; /* negative while the guest has no QP 1 */
	int client_agent;
	unsigned int posted_receives;
	uint32_t next_request;
	__be64 guest_tids[MAX_OPEN_REQUESTS];
};

/* The buffer of one work request, whose wr_id points here. */
struct slot {
	SLIST_ENTRY(slot) link;
	struct queue *queue;
	struct ibv_ah *ah; /* of a datagram that is being sent */
	uint8_t *bytes;
	uint32_t tag;
};

struct queue {
	enum rhca_type completion; /* RHCA_SENT or RHCA_RECEIVED */
	uint32_t depth;
	uint32_t room; /* of each slot */
	struct slot *slots;
	SLIST_HEAD(, slot) unused;
	uint8_t *bytes;
	struct ibv_mr *mr;
};

/* The real QP behind one of the guest's. */
struct mirror {
	LIST_ENTRY(mirror) link;
	struct ibv_qp *qp;
	struct queue sends;
	struct queue receives;
};

struct srq {
	LIST_ENTRY(srq) link;
	struct ibv_srq *verbs;
	uint32_t number;
	struct queue receives;
};

struct bridge {
	int guest;
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq; /* one for all, which keeps the order that any CQ of the guest needs */
	bool cq_needs_polling; /* until it has been found empty, after which it raises an event */
	LIST_HEAD(, mirror) mirrors;
	LIST_HEAD(, srq) srqs;
	uint32_t last_srqn;
	struct gsi gsi;
};

/* channel.c */
int channel_accept(const char *path);
/* Returns false once the guest has gone. There must be room for RHCA_MAX_DATA bytes. */
bool channel_read(int guest, struct rhca_message *message, void *data);
void channel_write(int guest, const struct rhca_message *message, const void *data);

/* port.c */
void port_report(struct bridge *bridge);
void port_forward_events(struct bridge *bridge);

/* queue.c. Closing is safe after a failure to open, and on a queue of zeros. */
bool queue_open(struct queue *queue, struct ibv_pd *pd, enum rhca_type completion, uint32_t depth,
		uint32_t room);
void queue_close(struct queue *queue);
void queue_release_all(struct queue *queue);
struct slot *queue_claim(struct queue *queue);
void queue_release(struct slot *slot);

/* work.c */
struct ibv_ah_attr work_address(const struct rhca_address *address);
void work_post(struct bridge *bridge, const struct rhca_message *message, const void *data);
void work_take_cq_event(struct bridge *bridge);
/* Returns false if there was none. */
bool work_forward_completion(struct bridge *bridge);
void work_forward_all_completions(struct bridge *bridge);

/* mirror.c, srq.c and gsi.c. What returns an int answers a call, with 0 or a positive errno. */
int mirror_create(struct bridge *bridge, const struct rhca_message *message, uint32_t *qpn);
int mirror_call(struct bridge *bridge, const struct rhca_message *message, uint32_t *qp_state);
struct mirror *mirror_find(struct bridge *bridge, uint32_t qpn);

int srq_create(struct bridge *bridge, uint32_t depth, uint32_t *number);
int srq_destroy(struct srq *srq);
struct srq *srq_find(struct bridge *bridge, uint32_t number);

int gsi_create(struct bridge *bridge, uint32_t *qpn);
int gsi_call(struct bridge *bridge, const struct rhca_message *message);
void gsi_post(struct bridge *bridge, const struct rhca_message *message, const void *data);
void gsi_forward_mad(struct bridge *bridge);

#endif
