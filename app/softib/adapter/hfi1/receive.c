/* SPDX-License-Identifier: BSD-3-Clause */
/* Receive rings. An entry is copied as it is taken, since its place is free from then on. */
#include <string.h>

#include "hfi1.h"

static struct rvt_rwq *
ring_of(const struct qp *qp)
{
	return qp->rq.shared != NULL ? qp->rq.shared->object.mapping : qp->object.mapping;
}

static uint32_t
ring_size(const struct qp *qp)
{
	return qp->rq.shared != NULL ? qp->rq.shared->size : qp->rq.size;
}

void
hfi1_empty_qp(struct context *context __attribute__((unused)), struct qp *qp)
{
	if (qp->rq.shared == NULL)
		ring_of(qp)->head = ring_of(qp)->tail = 0;
}

bool
hfi1_qp_is_empty(const struct qp *qp)
{
	return qp->rq.shared != NULL || ring_of(qp)->head == ring_of(qp)->tail;
}

unsigned int
hfi1_count_buffers(struct context *context, const struct qp *qp)
{
	uint32_t head = ring_of(qp)->head, tail = ring_of(qp)->tail, size = ring_size(qp);

	if (head >= size || tail >= size)
		violation(context, RULE_RECEIVE_OVERRUN, qp_evidence(qp),
			  "a receive ring of %u entries has head %u and tail %u", size, head, tail);
	return head >= tail ? head - tail : head + size - tail;
}

void
hfi1_take_buffer(struct context *context, struct qp *qp)
{
	struct rvt_rwq *ring = ring_of(qp);
	const uint32_t size = qp->rq.entry_size, tail = ring->tail % ring_size(qp);
	const struct rvt_rwqe *entry =
		memcpy(qp->rq.held, (uint8_t *)ring->wq + (size_t)tail * size, size);

	if (sizeof(*entry) + entry->num_sge * sizeof(entry->sg_list[0]) > size)
		violation(context, RULE_WQE_SIZE, (struct evidence){qp, entry, size},
			  "a receive has %u segments, more than its queue was made for",
			  entry->num_sge);
	ring->tail = (tail + 1) % ring_size(qp);
	qp->rq.consumed++;
}

void
hfi1_find_buffer(struct context *context, const struct qp *qp, struct segments *buffer)
{
	const struct rvt_rwqe *entry = qp->rq.held;

	resolve_segments(context, entry->sg_list, entry->num_sge, true,
			 (struct evidence){qp, entry, qp->rq.entry_size}, buffer);
}

static void
describe_sender(const struct context *context, const struct packet *packet,
		struct ib_uverbs_wc *completion)
{
	bool multicast = is_multicast_lid(packet->dlid);

	completion->wc_flags |= packet->has_grh ? IBV_WC_GRH : 0;
	completion->src_qp = packet->source_qpn;
	completion->slid = lid_is_extended(context->subnet, packet->slid) ? 0 : packet->slid;
	completion->sl = packet->sl;
	completion->dlid_path_bits =
		multicast ? 0 : packet->dlid & port_path_mask(&context->adapter->port);
}

void
hfi1_complete_buffer(struct context *context, struct qp *qp, const struct receipt *receipt)
{
	const struct packet *packet = receipt->packet;
	struct ib_uverbs_wc completion =
		completion_for(qp, ((const struct rvt_rwqe *)qp->rq.held)->wr_id, receipt->status);

	if (packet != NULL) {
		completion.opcode = IBV_WC_RECV;
		completion.byte_len = receipt->length;
		completion.wc_flags = packet->has_immediate ? IBV_WC_WITH_IMM : 0;
		if (packet->has_immediate)
			completion.ex.imm_data = htobe32(packet->immediate);
		if (!qp->connected)
			describe_sender(context, packet, &completion);
	}
	completion_push(context, qp->rq.cq, &completion, packet != NULL && packet->solicited);
}
