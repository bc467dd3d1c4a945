/* SPDX-License-Identifier: BSD-3-Clause */

/* The transmit burst: completions, a tight loop for plain packets, and one doorbell. */

#include "datapath/ether.h"
#include "datapath/tx_queue.h"

/* The first byte of the short AV in a WQE: the "extended AV" bit, and nothing else. */
#define EXTENDED_AV_BYTE ((uint8_t)(MLX5_EXTENDED_UD_AV >> 24))

static inline void
fill_plain_wqe(struct ipoib_tx_wqe *wqe, uint16_t block, uint64_t short_av, const uint8_t *datagram,
	       uint32_t len, uint32_t lkey)
{
	const rte_be64_t len_and_key = rte_cpu_to_be_64((uint64_t)len << 32 | lkey);

	ipoib_tx_wqe_number(wqe, block);
	memcpy((uint8_t *)&wqe->av + IPOIB_SHORT_AV_OFFSET, &short_av, sizeof(short_av));
	/* Volatile, or the compiler merges the two on the stack and stalls on reading them back. */
	*(volatile uint8_t *)&wqe->av.dqp_dct = EXTENDED_AV_BYTE;
	memcpy(&wqe->data[0], &len_and_key, sizeof(len_and_key));
	wqe->data[0].addr = rte_cpu_to_be_64((uintptr_t)datagram);
}

/* Returns how many packets it took. `count` must fit the ring and stop short of its end. */
static __rte_always_inline uint32_t
post_plain(struct ipoib_txq *txq, struct rte_mbuf *const *pkts, uint32_t count,
	   enum ipoib_framing framing)
{
	const struct ipoib_tables *tables = txq->tables;
	const struct ipoib_peer_fast *peers = tables->peers.fast;
	const rte_pmd_ipoib_peer_t unknown =
		framing == IPOIB_FRAMING_ETHERNET && !ipoib_tables_is_learning(tables)
			? tables->default_peer
			: RTE_PMD_IPOIB_PEER_NONE;
	const struct ipoib_key_view macs = framing == IPOIB_FRAMING_ETHERNET
						   ? ipoib_key_map_view(tables->peer_of_mac)
						   : (struct ipoib_key_view){0};
	const struct rte_mempool *pool = txq->pool;
	const struct ipoib_key_range range = txq->range;
	const size_t peer_offset = txq->peer_offset;
	const uint32_t posted = txq->posted;
	struct ipoib_tx_wqe *wqe = &txq->wqes[posted & IPOIB_RING_MASK];
	struct rte_mbuf **mbufs = &txq->mbufs[posted & IPOIB_RING_MASK];
	uint32_t bytes = 0;
	size_t i;

	for (i = 0; i < count; i++, wqe++) {
		struct rte_mbuf *m = pkts[i];
		uint8_t *data = rte_pktmbuf_mtod(m, uint8_t *);
		uint32_t len = m->data_len;
		rte_pmd_ipoib_peer_t peer;
		uint64_t av;

		if (unlikely(!ipoib_mbuf_is_simple(m) || m->pool != pool ||
			     !ipoib_key_range_covers(&range, (uintptr_t)data, len)))
			break;
		if (framing == IPOIB_FRAMING_ETHERNET) {
			peer = ipoib_ether_plain_peer(macs, unknown, data, &len);
			data += IPOIB_ETHER_GROWTH;
			len -= IPOIB_ETHER_GROWTH;
		} else {
			if (unlikely(len < IPOIB_HDR_LEN))
				break;
			memcpy(&peer, (const char *)m + peer_offset, sizeof(peer));
		}
		if (unlikely(!ipoib_peer_short_av(peers, peer, len, &av)))
			break;
		if (framing == IPOIB_FRAMING_ETHERNET)
			ipoib_hdr_write(data, ipoib_ether_type_of(data - IPOIB_ETHER_GROWTH));
		fill_plain_wqe(wqe, (posted + i) * IPOIB_TX_WQE_BLOCKS, av, data, len, range.lkey);
		mbufs[i] = m;
		bytes += framing == IPOIB_FRAMING_NATIVE ? len : m->data_len;
	}
	txq->posted = posted + i;
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, bytes);
	return i;
}

/* The queue pair has stopped. Control resets it, and counts what was lost as it does so. */
static __rte_noinline void
give_up(struct ipoib_txq *txq, const struct mlx5_cqe64 *cqe)
{
	txq->syndrome = ipoib_cqe_syndrome(cqe);
	ipoib_gate_close_behind(&txq->gate);
	ipoib_tables_request_recovery(txq->tables);
}

/* Each completion stands for one whole batch. Returns false if the queue has failed. */
static __rte_always_inline bool
free_sent(struct ipoib_txq *txq)
{
	const struct mlx5_cqe64 *cqe;

	while ((cqe = ipoib_cq_peek(&txq->cq)) != NULL) {
		const uint32_t first = txq->completed & IPOIB_RING_MASK;

		if (unlikely(ipoib_cqe_opcode(cqe) != MLX5_CQE_REQ)) {
			give_up(txq, cqe);
			return false;
		}
		if (unlikely(txq->mixed[first / IPOIB_BATCH])) {
			ipoib_txq_complete_mixed_batch(txq);
		} else {
			rte_mempool_put_bulk(txq->mbufs[first]->pool, (void **)&txq->mbufs[first],
					     IPOIB_BATCH);
			txq->completed += IPOIB_BATCH;
		}
		txq->cq.consumed++;
		ipoib_cq_acknowledge(&txq->cq);
	}
	return true;
}

static __rte_always_inline void
ring_doorbell(struct ipoib_txq *txq)
{
	uint64_t last_ctrl;

	memcpy(&last_ctrl, &txq->wqes[(txq->posted - 1) & IPOIB_RING_MASK], sizeof(last_ctrl));
	/* Orders the stores to the WQEs and the packets before the store to the record. */
	rte_io_wmb();
	*txq->record = rte_cpu_to_be_32(txq->posted * IPOIB_TX_WQE_BLOCKS & 0xffff);
	/* Orders the store to the record before the store to the write-combining register. */
	rte_wmb();
	*txq->doorbell = last_ctrl;
	/* Pushes the store to the register out of its buffer, before any later store to it. */
	rte_wmb();
}

static __rte_always_inline void
forget_freed_memory(struct ipoib_txq *txq)
{
	const uint32_t generation = ipoib_memory_keys_generation(txq->memory);

	if (unlikely(generation != txq->memory_generation)) {
		txq->memory_generation = generation;
		txq->range = (struct ipoib_key_range){0};
	}
}

static __rte_always_inline uint16_t
transmit(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count, enum ipoib_framing framing)
{
	uint32_t accepted = 0;
	uint32_t first;

	if (unlikely(!ipoib_gate_enter(&txq->gate)))
		return 0;
	if (unlikely(!free_sent(txq)))
		count = 0;
	forget_freed_memory(txq);

	first = txq->posted;
	while (accepted < count) {
		uint32_t room = RTE_MIN(txq->depth - (txq->posted - txq->completed),
					IPOIB_RING_SIZE - (txq->posted & IPOIB_RING_MASK));
		uint32_t taken =
			post_plain(txq, pkts + accepted, RTE_MIN(count - accepted, room), framing);

		if (unlikely(taken == 0)) {
			if (!ipoib_tx_unusual(txq, pkts[accepted]))
				break;
			taken = 1;
		}
		accepted += taken;
	}
	if (likely(txq->posted != first)) {
		ipoib_count(&txq->counters, IPOIB_TX_PACKETS, txq->posted - first);
		ring_doorbell(txq);
	}
	ipoib_gate_leave(&txq->gate);
	return accepted;
}

uint16_t
ipoib_tx_burst_native(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return transmit(queue, pkts, count, IPOIB_FRAMING_NATIVE);
}

uint16_t
ipoib_tx_burst_ethernet(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return transmit(queue, pkts, count, IPOIB_FRAMING_ETHERNET);
}
