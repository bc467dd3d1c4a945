/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The parts that each way of reading a UD ring is built from. Tight loops take the plain packets:
 * unicast, no GRH, a good length and, in Ethernet framing, IP from a known sender. Anything else is
 * handled singly, out of line.
 */

#ifndef IPOIB_RX_BURST_H
#define IPOIB_RX_BURST_H

#include "datapath/ether.h"
#include "datapath/rx_queue.h"

#define IPOIB_CQE_GRH_PRESENT RTE_BE32(0x30000000)
/* The CQE holds the sender's LID and QPN just as the public structure lays them out. */
#define IPOIB_CQE_SENDER_OFFSET \
	(offsetof(struct mlx5_cqe64, slid) - offsetof(struct rte_pmd_ipoib_sender, lid))

/* Each takes plain packets, up to `count`, which stops short of the end of both rings. */
ipoib_rx_fn ipoib_rx_plain_native, ipoib_rx_plain_ethernet;
/* Each is a whole `take`. The first two expect to find work. */
ipoib_rx_fn ipoib_rx_take_native, ipoib_rx_take_ethernet;
ipoib_rx_fn ipoib_rx_scalar_native, ipoib_rx_scalar_ethernet, ipoib_rx_portable, ipoib_rx_loopback;
ipoib_rx_fn ipoib_rx_avx2_native, ipoib_rx_avx2_ethernet;

/* Points a batch of entries at their mbufs, which lie `offset` bytes before their GRH areas. */
typedef void ipoib_rx_address_fn(struct ipoib_rx_wqe *wqes, struct rte_mbuf *const *mbufs,
				 uintptr_t offset);
/* The same for any pool. */
void ipoib_rx_address_slowly(struct ipoib_rxq *rxq, struct ipoib_rx_wqe *wqes,
			     struct rte_mbuf *const *mbufs);
/* The queue pair has stopped. Control resets it, and counts this completion as it does so. */
void ipoib_rx_give_up(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe);

static inline struct ipoib_rx_wqe *
ipoib_rx_wqes(const struct ipoib_rxq *rxq)
{
	return (struct ipoib_rx_wqe *)rxq->rq.entries;
}

static inline struct ipoib_rx_wqe *
ipoib_rx_next_to_post(const struct ipoib_rxq *rxq)
{
	return &ipoib_rx_wqes(rxq)[rxq->posted & IPOIB_RING_MASK];
}

static inline uint8_t *
ipoib_rx_spill_of(const struct ipoib_rxq *rxq, uint32_t entry)
{
	return rxq->spill.bytes + (size_t)(entry & (rxq->spill_count - 1)) * rxq->spill_len;
}

static inline struct rte_pmd_ipoib_sender
ipoib_cqe_sender(const struct mlx5_cqe64 *cqe)
{
	struct rte_pmd_ipoib_sender sender;

	memcpy(&sender, (const char *)cqe + IPOIB_CQE_SENDER_OFFSET, sizeof(sender));
	return sender;
}

/* One comparison with this tests a CQE's owner, its opcode and the absence of an error. */
static inline uint8_t
ipoib_rx_plain_op_own(const struct ipoib_cq *cq)
{
	return MLX5_CQE_RESP_SEND << 4 | ipoib_cq_owner(cq->consumed, cq->size);
}

static inline void
ipoib_rx_count_plain(struct ipoib_rxq *rxq, uint32_t packets, uint32_t bytes)
{
	rxq->cq.consumed += packets;
	rxq->completed += packets;
	ipoib_count(&rxq->counters, IPOIB_RX_BYTES, bytes);
}

/* This reads no mbuf, and so takes no cache miss. */
static __rte_always_inline void
ipoib_rx_address_batch(struct ipoib_rx_wqe *wqes, struct rte_mbuf *const *mbufs, uintptr_t offset)
{
#pragma GCC unroll 32
	for (uint32_t i = 0; i < IPOIB_BATCH; i++)
		wqes[i].mbuf.addr = rte_cpu_to_be_64((uintptr_t)mbufs[i] + offset);
}

static __rte_always_inline void
ipoib_rx_refill(struct ipoib_rxq *rxq, ipoib_rx_address_fn *address)
{
	while (ipoib_rxq_needs_refill(rxq)) {
		/* Batches divide the ring, so none wraps. */
		const uint32_t first = rxq->posted & IPOIB_RING_MASK;

		if (unlikely(!ipoib_pool_take(rxq->pool, &rxq->mbufs[first], IPOIB_BATCH))) {
			ipoib_count(&rxq->counters, IPOIB_RX_NO_MBUF, IPOIB_BATCH);
			break;
		}
		if (likely(rxq->grh_offset != 0))
			address(&ipoib_rx_wqes(rxq)[first], &rxq->mbufs[first], rxq->grh_offset);
		else
			ipoib_rx_address_slowly(rxq, &ipoib_rx_wqes(rxq)[first],
						&rxq->mbufs[first]);
		rxq->posted += IPOIB_BATCH;
	}
	ipoib_rq_hand_over(&rxq->rq, rxq->posted);
}

/* ipoib_cq_peek(), with the ring's size as a constant. */
static inline const struct mlx5_cqe64 *
ipoib_rx_peek(const struct ipoib_rxq *rxq)
{
	return ipoib_cqe_at(rxq->cq.cqes, IPOIB_RING_SIZE, rxq->cq.consumed);
}

/* Most polls find this, and so it is tested before any register is saved. */
static __rte_always_inline bool
ipoib_rx_is_idle(const struct ipoib_rxq *rxq)
{
	return ipoib_rx_peek(rxq) == NULL && likely(!ipoib_rxq_needs_refill(rxq));
}

/* Drops cannot prolong this for ever: nothing is posted until it ends. */
static __rte_always_inline uint32_t
ipoib_rx_take(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count, ipoib_rx_fn *plain,
	      void (*refill)(struct ipoib_rxq *rxq))
{
	uint32_t received = 0;

	while (received < count) {
		/* The rings end at different times, because a reset rewinds only one of them. */
		const uint32_t furthest = RTE_MAX(rxq->cq.consumed & IPOIB_RING_MASK,
						  rxq->completed & IPOIB_RING_MASK);
		uint32_t taken = plain(rxq, pkts + received,
				       RTE_MIN(count - received, IPOIB_RING_SIZE - furthest));

		if (unlikely(taken == 0)) {
			const struct mlx5_cqe64 *cqe = ipoib_rx_peek(rxq);

			if (cqe == NULL)
				break;
			if (ipoib_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR) {
				ipoib_rx_give_up(rxq, cqe);
				break;
			}
			taken = ipoib_rx_unusual(rxq, cqe, pkts + received);
		}
		received += taken;
		if (ipoib_rx_peek(rxq) == NULL)
			break;
	}
	ipoib_cq_acknowledge(&rxq->cq);
	if (ipoib_rxq_needs_refill(rxq))
		refill(rxq);
	ipoib_count(&rxq->counters, IPOIB_RX_PACKETS, received);
	return received;
}

#endif /* IPOIB_RX_BURST_H */
