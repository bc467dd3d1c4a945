/* SPDX-License-Identifier: BSD-3-Clause */
#include "buffers.h"
#include "cq.h"
#include "events.h"
#include "srq.h"

#define CQE_HAS_GRH (1U << 28)
#define CQE_PATH_BITS_UNDEFINED 0x80

static unsigned int
count_posted(struct context *context, const struct qp *qp)
{
	uint16_t posted = qp_posted(qp, MLX5_RCV_DBR) - qp->rq.consumed;

	if (posted > qp->rq.size)
		violation(context, RULE_RECEIVE_OVERRUN, qp_evidence(qp),
			  "the record says that %u receives are posted", posted);
	return posted;
}

static bool
has_buffer(struct context *context, const struct qp *qp)
{
	if (qp->rq.shared == NULL)
		return count_posted(context, qp) > 0;
	return qp->rq.holds_entry || srq_collect(context, qp->rq.shared) > 0;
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

/* Returns the data segments of the next WQE. */
static struct evidence
next_wqe(struct qp *qp)
{
	struct receive_queue *rq = &qp->rq;
	const struct mlx5_wqe_srq_next_seg *header;

	if (rq->shared == NULL)
		return (struct evidence){
			qp, rq->ring + (size_t)(rq->consumed & (rq->size - 1)) * rq->entry_size,
			rq->entry_size};
	if (!rq->holds_entry)
		rq->entry = srq_take(rq->shared);
	rq->holds_entry = true;
	header = srq_entry(rq->shared, rq->entry);
	return (struct evidence){qp, header + 1, rq->shared->entry_size - sizeof(*header)};
}

/* Checks every segment, also those that this message will not reach. */
bool
buffer_find(struct context *context, struct qp *qp, struct segments *buffer)
{
	const struct mlx5_wqe_data_seg *segments;
	struct supply *supply = supply_of(qp);
	struct evidence wqe;

	*supply = (struct supply){.flowing = has_buffer(context, qp)};
	if (!supply->flowing)
		return false;
	wqe = next_wqe(qp);
	segments = wqe.bytes;
	segments_clear(buffer);
	for (unsigned int i = 0; i < wqe.size / sizeof(*segments); i++) {
		if (be32toh(segments[i].lkey) == MLX5_INVALID_LKEY && segments[i].byte_count == 0)
			break;
		segments_add(buffer, memory_resolve(context, &segments[i], true, wqe));
	}
	return true;
}

/* Returns what the CQE calls the WQE. */
static uint16_t
release_wqe(struct context *context, struct receive_queue *rq)
{
	if (rq->shared == NULL)
		return rq->consumed++;
	srq_release(context, rq->shared, rq->entry);
	rq->holds_entry = false;
	return rq->entry;
}

struct mlx5_cqe64
buffer_complete(struct context *context, struct qp *qp, const struct packet *packet,
		uint32_t length)
{
	struct mlx5_cqe64 cqe =
		cqe_for(qp, packet->has_immediate ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND,
			JUNK, release_wqe(context, &qp->rq));

	/* Verbs defines the sender's address for datagrams only, but flags for any completion. */
	if (qp->connected) {
		cqe.flags_rqpn &= htobe32(CQE_HAS_GRH - 1);
	} else {
		cqe.ml_path = CQE_PATH_BITS_UNDEFINED |
			      (packet->dlid & port_path_mask(&context->adapter->port));
		cqe.slid = htobe16(packet->slid);
		cqe.flags_rqpn = htobe32((packet->has_grh ? CQE_HAS_GRH : 0) | packet->sl << 24 |
					 packet->source_qpn);
	}
	cqe.byte_cnt = htobe32(length);
	if (packet->has_immediate)
		cqe.imm_inval_pkey = htobe32(packet->immediate);
	return cqe;
}

void
buffer_fail(struct context *context, struct qp *qp, uint8_t syndrome)
{
	struct mlx5_cqe64 cqe = cqe_for(qp, MLX5_CQE_RESP_ERR, JUNK, release_wqe(context, &qp->rq));

	qp->state = IBV_QPS_ERR;
	cqe_set_syndrome(&cqe, syndrome);
	cq_push(context, qp->rq.cq, &cqe, true);
}

unsigned int
buffers_flush(struct context *context, struct qp *qp)
{
	unsigned int owned = qp->state == IBV_QPS_RESET ? 0 : count_posted(context, qp);

	if (qp->state != IBV_QPS_ERR)
		return 0;
	/* The rest of an SRQ is left for its other QPs. */
	owned += qp->rq.holds_entry;
	for (unsigned int i = 0; i < owned; i++)
		buffer_fail(context, qp, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
	if (qp->rq.shared != NULL && !qp->rq.last_wqe_reached) {
		qp->rq.last_wqe_reached = true;
		qp_raise_event(context, qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	}
	return owned;
}

void
buffers_abandon(struct context *context, struct qp *qp)
{
	if (qp->rq.holds_entry)
		release_wqe(context, &qp->rq);
	qp->rq.consumed = 0;
	qp->rq.supply.flowing = false;
	qp->rq.last_wqe_reached = false;
}
