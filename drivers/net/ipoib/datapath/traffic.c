/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A completion stays in its ring for a lap after the lcore has consumed it, and control reads it
 * there. The adapter may overwrite it just then. That yields a later packet's sender or a mix of
 * two, which is harmless in a hint, and so these reads are exempt from ThreadSanitizer.
 */

#include "datapath/traffic.h"
#include "datapath/rx_burst.h"

#define RECORD_MASK 0xffffff

static __attribute__((no_sanitize("thread"))) uint32_t
consumed_of(const struct ipoib_cq *cq)
{
	const rte_be32_t record = *cq->record;

	return rte_be_to_cpu_32(record);
}

static __attribute__((no_sanitize("thread"))) bool
read_sender(const struct ipoib_rxq *rxq, uint32_t index, bool skips_multicast,
	    struct rte_pmd_ipoib_sender *sender)
{
	const volatile struct mlx5_cqe64 *cqe = &rxq->cq.cqes[index];
	const rte_be32_t flags_rqpn = cqe->flags_rqpn;
	const uint32_t qpn = rte_be_to_cpu_32(flags_rqpn);

	if (skips_multicast && (flags_rqpn & IPOIB_CQE_GRH_PRESENT) != 0 &&
	    __atomic_load_n(&rxq->was_multicast[index], __ATOMIC_RELAXED))
		return false;
	*sender =
		(struct rte_pmd_ipoib_sender){.lid = cqe->slid, .qpn = {qpn >> 16, qpn >> 8, qpn}};
	return cqe->op_own >> 4 == MLX5_CQE_RESP_SEND;
}

void
ipoib_queues_read_traffic(const struct ipoib_queues *queues, struct ipoib_traffic *traffic,
			  ipoib_sender_visitor *visit, void *context)
{
	traffic->packets_sent = 0;
	for (unsigned int i = 0; i < queues->device.tables->qp_count; i++) {
		const struct ipoib_queue_pair *pair = queues->pairs[i];
		const struct ipoib_cq *cq = &pair->rxq.cq;
		struct rte_pmd_ipoib_sender sender;
		uint32_t count;
		uint32_t end;

		/* Read first, so that a packet which was forwarded is not seen to leave only. */
		traffic->packets_sent += ipoib_counter_read(&pair->txq.counters, IPOIB_TX_PACKETS);
		end = consumed_of(cq);
		count = (end - traffic->completions[i]) & RECORD_MASK;
		traffic->completions[i] = end;
		traffic->queue = i;
		traffic->has_gaps |= count > cq->size;
		for (count = RTE_MIN(count, cq->size); count > 0; count--)
			if (read_sender(&pair->rxq, (end - count) & IPOIB_RING_MASK,
					traffic->skips_multicast, &sender))
				visit(context, &sender);
	}
}
