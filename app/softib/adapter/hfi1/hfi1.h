/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An Omni-Path adapter, as rdma-core's hfi1 provider sees it. Completions and receives are in rings
 * that the kernel provides, and each send is a system call. The rules are those of Linux's rdmavt.
 */
#ifndef SOFTIB_HFI1_H
#define SOFTIB_HFI1_H

#include "adapter/model.h"

#ifndef RDMA_ATOMIC_UAPI
#define RDMA_ATOMIC_UAPI(type, name) _Atomic type name
#endif
#include <rdma/rvt-abi.h>

/* Those that begin with hfi1_ are the operations of struct model. */

/* rings.c */
int hfi1_set_up_cq(const struct command *command, struct cq *cq, uint32_t entries);
int hfi1_set_up_qp(const struct command *command, struct qp *qp);
int hfi1_set_up_srq(const struct command *command, struct srq *srq);

/* cq.c */
int command_request_notification(const struct command *command);
uint32_t hfi1_count_unpolled(struct context *context, const struct cq *cq);
/* A completion with the fields that every kind has. The rest is junk. */
struct ib_uverbs_wc completion_for(const struct qp *qp, uint64_t id, enum ibv_wc_status status);
void completion_push(struct context *context, struct cq *cq, const struct ib_uverbs_wc *completion,
		     bool solicited);

/* receive.c */
void hfi1_empty_qp(struct context *context, struct qp *qp);
bool hfi1_qp_is_empty(const struct qp *qp);
unsigned int hfi1_count_buffers(struct context *context, const struct qp *qp);
void hfi1_take_buffer(struct context *context, struct qp *qp);
void hfi1_find_buffer(struct context *context, const struct qp *qp, struct segments *buffer);
void hfi1_complete_buffer(struct context *context, struct qp *qp, const struct receipt *receipt);

/* send.c */
int command_create_ah(const struct command *command);
int command_destroy_ah(const struct command *command);
int command_post_send(const struct command *command);
void hfi1_fetch_wqe(struct context *context, struct qp *qp, struct wqe *wqe);
void hfi1_recall_wqe(const struct qp *qp, uint16_t counter, struct wqe *wqe);
void hfi1_read_address(struct context *context, const struct wqe *wqe, struct packet *packet);
void hfi1_find_message(struct context *context, const struct wqe *wqe, struct segments *message);
void hfi1_complete_wqe(struct context *context, struct qp *qp, const struct wqe *wqe,
		       enum ibv_wc_status status);

/* An entry of a send queue, which only the adapter sees. */
struct posted_send {
	struct ib_uverbs_send_wr request;
	struct ib_uverbs_ah_attr address;
	struct rvt_wqe_sge segments[];
};

/* Segments of length 0 are skipped. */
static inline void
resolve_segments(struct context *context, const struct rvt_wqe_sge *list, unsigned int count,
		 bool writing, struct evidence wqe, struct segments *segments)
{
	for (unsigned int i = 0; i < count; i++) {
		const struct ibv_sge segment = {list[i].addr, list[i].length, list[i].lkey};

		if (segment.length != 0)
			segments_add(segments, memory_resolve(context, segment, writing, wqe));
	}
}

#endif
