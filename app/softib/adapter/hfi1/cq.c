/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>

#include "adapter/cq.h"
#include "hfi1.h"

uint32_t
hfi1_count_unpolled(struct context *context, const struct cq *cq)
{
	uint32_t tail = ((const struct rvt_cq_wc *)cq->object.mapping)->tail;

	if (tail >= cq->size)
		violation(context, RULE_CQ_CONSUMER, NO_EVIDENCE,
			  "the tail of CQ %u is at %u, but the ring has only %u entries",
			  cq->object.handle, tail, cq->size);
	return cq->head >= tail ? cq->head - tail : cq->head + cq->size - tail;
}

struct ib_uverbs_wc
completion_for(const struct qp *qp, uint64_t id, enum ibv_wc_status status)
{
	struct ib_uverbs_wc completion;

	memset(&completion, JUNK, sizeof(completion));
	completion.wr_id = id;
	completion.status = status;
	completion.vendor_err = 0;
	completion.qp_num = qp->qpn;
	return completion;
}

void
completion_push(struct context *context, struct cq *cq, const struct ib_uverbs_wc *completion,
		bool solicited)
{
	struct rvt_cq_wc *ring = cq->object.mapping;

	if (cq->failed)
		return;
	if (hfi1_count_unpolled(context, cq) == cq->size - 1)
		violation(context, RULE_CQ_OVERRUN,
			  (struct evidence){NULL, completion, sizeof(*completion)},
			  "all %u entries of CQ %u are unread, and this completion is due",
			  cq->size - 1, cq->object.handle);
	ring->uqueue[cq->head] = *completion;
	cq->head = cq->head + 1 < cq->size ? cq->head + 1 : 0;
	/* Orders the packet's data and the entry before the index that hands them over. */
	atomic_store_explicit(&ring->head, cq->head, memory_order_release);
	cq_count_entry(cq, solicited || completion->status != IBV_WC_SUCCESS);
}

/* Unlike on mlx5, completions that are already there are no reason for an event. */
int
command_request_notification(const struct command *command)
{
	struct ib_uverbs_req_notify_cq request;
	struct cq *cq;

	COMMAND_REQUEST(command, &request);
	cq = object_find(command->context, OBJECT_CQ, request.cq_handle);
	if (cq == NULL)
		return -EINVAL;
	if (cq->channel == NULL)
		return 0;
	cq_notify(cq);
	if (!cq->armed || cq->solicited_only)
		cq_arm(cq, cq->produced, request.solicited_only != 0);
	return 0;
}
