/* SPDX-License-Identifier: BSD-3-Clause */
#include "buffers.h"
#include "events.h"

static bool
has_buffer(struct context *context, const struct qp *qp)
{
	return qp->rq.holds_entry || context->model->count_buffers(context, qp) > 0;
}

static struct supply *
supply_of(struct qp *qp)
{
	return qp->rq.shared != NULL ? &qp->rq.shared->supply : &qp->rq.supply;
}

bool
buffer_is_worth_waiting_for(struct context *context, struct qp *qp)
{
	struct supply *supply = supply_of(qp);

	if (!supply->flowing || has_buffer(context, qp))
		return false;
	if (supply->empty_since == 0)
		supply->empty_since = now_ns();
	return now_ns() - supply->empty_since < context->subnet->receive_grace_ms * NS_PER_MS;
}

static void
hold_buffer(struct context *context, struct qp *qp)
{
	if (!qp->rq.holds_entry)
		context->model->take_buffer(context, qp);
	qp->rq.holds_entry = true;
}

bool
buffer_find(struct context *context, struct qp *qp, struct segments *buffer)
{
	struct supply *supply = supply_of(qp);

	*supply = (struct supply){.flowing = has_buffer(context, qp)};
	if (!supply->flowing)
		return false;
	hold_buffer(context, qp);
	segments_clear(buffer);
	context->model->find_buffer(context, qp, buffer);
	return true;
}

void
buffer_complete(struct context *context, struct qp *qp, const struct receipt *receipt)
{
	qp->rq.holds_entry = false;
	if (receipt->status == IBV_WC_SUCCESS)
		context->adapter->messages[MESSAGES_RECEIVED]++;
	context->model->complete_buffer(context, qp, receipt);
}

void
buffer_fail(struct context *context, struct qp *qp, enum ibv_wc_status status)
{
	qp->state = IBV_QPS_ERR;
	buffer_complete(context, qp, &(struct receipt){.status = status});
}

unsigned int
buffers_flush(struct context *context, struct qp *qp)
{
	struct receive_queue *rq = &qp->rq;
	unsigned int owned = rq->holds_entry;

	if (qp->state != IBV_QPS_ERR || (rq->flushed && context->model->flushes_receives_once))
		return 0;
	/* The rest of an SRQ is left for its other QPs. */
	if (rq->shared == NULL)
		owned += context->model->count_buffers(context, qp);
	for (unsigned int i = 0; i < owned; i++) {
		hold_buffer(context, qp);
		buffer_fail(context, qp, IBV_WC_WR_FLUSH_ERR);
	}
	if (rq->shared != NULL && !rq->flushed)
		qp_raise_event(context, qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	rq->flushed = true;
	return owned;
}
