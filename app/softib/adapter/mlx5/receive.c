/* SPDX-License-Identifier: BSD-3-Clause */
/* Receive WQEs and their CQEs. */
#include "mlx5.h"

#define CQE_HAS_GRH (1U << 28)
#define CQE_PATH_BITS_UNDEFINED 0x80

unsigned int
rq_count_posted(struct context *context, const struct qp *qp)
{
	const struct receive_queue *rq = &qp->rq;
	uint16_t untaken = qp_posted(qp, MLX5_RCV_DBR) - rq->consumed;
	unsigned int owned = untaken + (rq->holds_entry && rq->shared == NULL);

	if (owned > rq->size)
		violation(context, RULE_RECEIVE_OVERRUN, qp_evidence(qp),
			  "the record says that %u receives are posted", owned);
	return untaken;
}

unsigned int
mlx5_count_buffers(struct context *context, const struct qp *qp)
{
	if (qp->rq.shared != NULL)
		return srq_collect(context, qp->rq.shared);
	return rq_count_posted(context, qp);
}

void
mlx5_take_buffer(struct context *context __attribute__((unused)), struct qp *qp)
{
	qp->rq.entry = qp->rq.shared != NULL ? srq_take(qp->rq.shared) : qp->rq.consumed++;
}

static struct evidence
held_segments(const struct qp *qp)
{
	const struct receive_queue *rq = &qp->rq;
	const struct mlx5_wqe_srq_next_seg *header;

	if (rq->shared == NULL)
		return (struct evidence){
			qp, rq->ring + (size_t)(rq->entry & (rq->size - 1)) * rq->entry_size,
			rq->entry_size};
	header = srq_entry(rq->shared, rq->entry);
	return (struct evidence){qp, header + 1, rq->shared->entry_size - sizeof(*header)};
}

/* Checks every segment, also those that this message will not reach. */
void
mlx5_find_buffer(struct context *context, const struct qp *qp, struct segments *buffer)
{
	const struct evidence wqe = held_segments(qp);
	const struct mlx5_wqe_data_seg *segments = wqe.bytes;

	for (unsigned int i = 0; i < wqe.size / sizeof(*segments); i++) {
		if (be32toh(segments[i].lkey) == MLX5_INVALID_LKEY && segments[i].byte_count == 0)
			break;
		segments_add(buffer, resolve_segment(context, &segments[i], true, wqe));
	}
}

static struct mlx5_cqe64
describe_message(const struct port *port, const struct qp *qp, const struct receipt *receipt)
{
	const struct packet *packet = receipt->packet;
	struct mlx5_cqe64 cqe =
		cqe_for(qp, packet->has_immediate ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND,
			JUNK, qp->rq.entry);

	/* Verbs defines the sender's address for datagrams only, but flags for any completion. */
	if (qp->connected) {
		cqe.flags_rqpn &= htobe32(CQE_HAS_GRH - 1);
	} else {
		cqe.ml_path = CQE_PATH_BITS_UNDEFINED | (packet->dlid & port_path_mask(port));
		cqe.slid = htobe16(packet->slid);
		cqe.flags_rqpn = htobe32((packet->has_grh ? CQE_HAS_GRH : 0) | packet->sl << 24 |
					 packet->source_qpn);
	}
	cqe.byte_cnt = htobe32(receipt->length);
	if (packet->has_immediate)
		cqe.imm_inval_pkey = htobe32(packet->immediate);
	return cqe;
}

void
mlx5_complete_buffer(struct context *context, struct qp *qp, const struct receipt *receipt)
{
	bool failed = receipt->status != IBV_WC_SUCCESS;
	struct mlx5_cqe64 cqe = failed ? cqe_for(qp, MLX5_CQE_RESP_ERR, JUNK, qp->rq.entry)
				       : describe_message(&context->adapter->port, qp, receipt);

	if (qp->rq.shared != NULL)
		srq_release(context, qp->rq.shared, qp->rq.entry);
	if (failed)
		cqe_set_status(&cqe, receipt->status);
	else if (receipt->embedded != NULL)
		cqe_embed(qp->rq.cq, &cqe, receipt->embedded, receipt->length);
	cq_push(context, qp->rq.cq, &cqe, failed || receipt->packet->solicited);
}
