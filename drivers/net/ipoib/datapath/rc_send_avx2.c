/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing a connection's ring with AVX2, in native framing. */

#include "datapath/tx_avx2.h"

static IPOIB_AVX2_INLINE bool
has_arp(__m256i data)
{
	const rte_be16_t arp = RTE_BE16(RTE_ETHER_TYPE_ARP);
	union ipoib_quad datagrams;

	ipoib_spill(&datagrams, data);
	return ipoib_be16_at(datagrams.pointers[0]) == arp ||
	       ipoib_be16_at(datagrams.pointers[1]) == arp ||
	       ipoib_be16_at(datagrams.pointers[2]) == arp ||
	       ipoib_be16_at(datagrams.pointers[3]) == arp;
}

/*
 * With many connections each one's memory is out of the caches. Stores miss in turn, and these
 * miss together. The run is likely to be whole if its last packet is for the same peer.
 */
static inline void
prefetch_run(const struct ipoib_rc_sender *sender, const uint8_t *wqe,
	     struct rte_mbuf *const *mbufs, size_t count)
{
	for (size_t i = 0; i < count; i += IPOIB_QUAD) {
		ipoib_prefetch(wqe + i * MLX5_SEND_WQE_BB, (size_t)IPOIB_QUAD * MLX5_SEND_WQE_BB);
		__builtin_prefetch(&mbufs[i]);
	}
	__builtin_prefetch((const void *)(uintptr_t)sender->sq.record);
	__builtin_prefetch(&sender->cq.cqes[sender->cq.consumed & IPOIB_RC_MASK]);
	__builtin_prefetch((const void *)(uintptr_t)sender->cq.record);
}

IPOIB_AVX2 uint32_t
ipoib_rc_run_avx2(struct ipoib_txq *txq, struct ipoib_rc_sender *sender, rte_pmd_ipoib_peer_t peer,
		  struct rte_mbuf *const *pkts, uint32_t count)
{
	const struct ipoib_quad_memory memory =
		ipoib_quad_memory_of(txq, sender->pool, pkts[0], UINT16_MAX);
	const __m256i max_len = ipoib_all(sender->max_len);
	const size_t peer_offset = txq->peer_offset;
	const size_t end = count & ~(IPOIB_QUAD - 1);
	struct rte_mbuf **mbufs = &sender->mbufs[sender->posted & IPOIB_RC_MASK];
	uint8_t *wqe = ipoib_sq_block(&sender->sq, sender->posted);
	__m256i ctrl =
		_mm256_add_epi64(ipoib_all(ipoib_rc_plain_ctrl(sender, IPOIB_FRAMING_NATIVE)),
				 _mm256_setr_epi64x(0, IPOIB_RC_CTRL_STEP, 2 * IPOIB_RC_CTRL_STEP,
						    3 * IPOIB_RC_CTRL_STEP));
	__m256i len_sums = _mm256_setzero_si256();
	size_t i;

	if (*RTE_MBUF_DYNFIELD(pkts[end - 1], peer_offset, const rte_pmd_ipoib_peer_t *) == peer)
		prefetch_run(sender, wqe, mbufs, end);
	for (i = 0; i < end; i += IPOIB_QUAD, wqe += (size_t)IPOIB_QUAD * MLX5_SEND_WQE_BB) {
		struct ipoib_quad_packets packets = ipoib_quad_read(&memory, &pkts[i]);
		const __m256i peers = ipoib_quad_native_peers(peer_offset, &pkts[i], &packets);
		const __m256i misfits = _mm256_or_si256(_mm256_xor_si256(peers, ipoib_all(peer)),
							ipoib_above(packets.lens, max_len));

		if (!ipoib_is_zero(_mm256_or_si256(packets.faults, misfits)) ||
		    unlikely(has_arp(packets.data)))
			break;
		ipoib_store_pairs(wqe, MLX5_SEND_WQE_BB, ipoib_swap_words(ctrl),
				  _mm256_setzero_si256());
		ipoib_quad_write_data(wqe + sizeof(struct mlx5_wqe_ctrl_seg), MLX5_SEND_WQE_BB,
				      &memory, &packets);
		_mm256_storeu_si256((__m256i *)&mbufs[i], ipoib_load(&pkts[i]));
		ctrl = _mm256_add_epi64(ctrl, IPOIB_ALL(IPOIB_QUAD * IPOIB_RC_CTRL_STEP));
		len_sums = _mm256_add_epi64(len_sums, packets.lens);
	}
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, ipoib_sum_of_words(len_sums));
	return i;
}
