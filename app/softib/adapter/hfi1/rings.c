/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes the rings. Each starts with its head and tail, and has one entry more than was asked. */
#include <errno.h>
#include <stdlib.h>

#include "adapter/mapping.h"
#include "hfi1.h"

static int
offer_ring(const struct command *command, struct object *object, size_t size)
{
	const uint64_t offset = mapping_offset(object);

	command_output(command, UVERBS_ATTR_UHW_OUT, &offset, sizeof(offset));
	return mapping_create(command->context, object, size);
}

static uint32_t
receive_entry_size(uint32_t segments)
{
	return sizeof(struct rvt_rwqe) + segments * sizeof(struct rvt_wqe_sge);
}

int
hfi1_set_up_cq(const struct command *command, struct cq *cq, uint32_t entries)
{
	cq->size = entries + 1;
	return offer_ring(command, &cq->object,
			  sizeof(struct rvt_cq_wc) + cq->size * sizeof(struct ib_uverbs_wc));
}

int
hfi1_set_up_srq(const struct command *command, struct srq *srq)
{
	uint32_t segments = command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_SGE);

	if (segments == 0)
		return -EINVAL;
	srq->size = command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_WR) + 1;
	srq->entry_size = receive_entry_size(segments);
	return offer_ring(command, &srq->object,
			  sizeof(struct rvt_rwq) + (size_t)srq->size * srq->entry_size);
}

int
hfi1_set_up_qp(const struct command *command, struct qp *qp)
{
	const uint32_t deepest = command->context->model->limits.queue_depth;
	struct ib_uverbs_qp_cap *capacities = &qp->capacities;
	struct receive_queue *rq = &qp->rq;

	if ((qp->create_flags & ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL) != 0)
		return -EOPNOTSUPP;
	if (capacities->max_send_wr > deepest || capacities->max_recv_wr > deepest)
		return -EINVAL;
	capacities->max_inline_data = 0;
	qp->sq.size = power_of_two_above(MAX(capacities->max_send_wr, 2) - 1);
	qp->sq.entry_size =
		sizeof(struct posted_send) + capacities->max_send_sge * sizeof(struct rvt_wqe_sge);
	qp->sq.ring = calloc(qp->sq.size, qp->sq.entry_size);
	rq->entry_size = rq->shared != NULL ? rq->shared->entry_size
					    : receive_entry_size(capacities->max_recv_sge);
	rq->held = malloc(rq->entry_size);
	if (qp->sq.ring == NULL || rq->held == NULL)
		return -ENOMEM;
	if (rq->shared != NULL) {
		command_output(command, UVERBS_ATTR_UHW_OUT, &(uint64_t){0}, sizeof(uint64_t));
		return 0;
	}
	rq->size = capacities->max_recv_wr + 1;
	return offer_ring(command, &qp->object,
			  sizeof(struct rvt_rwq) + (size_t)rq->size * rq->entry_size);
}
