/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing a UD ring with AVX2. What does not make four plain packets is left to the scalar loop. */

#include "datapath/tx_avx2.h"
#include "datapath/tx_burst.h"

/* What is the same for all packets of a run. */
struct run {
	struct ipoib_quad_memory memory;
	const struct ipoib_peer_fast *peers;
	size_t peer_offset;
	struct ipoib_key_view macs;
	__m256i default_peer;
	rte_be64_t header; /* the address of IPv4's */
};

/* For unicast IPv4 that is too long to be padded. No shorter frame is read. */
static IPOIB_AVX2_INLINE bool
read_ethernet_peers(const struct run *run, struct ipoib_quad_packets *packets, __m256i *handles)
{
	union ipoib_quad frames;
	struct ipoib_quad_pair headers;
	__m256i unknown;

	if (unlikely(!ipoib_is_zero(_mm256_or_si256(
		    packets->faults,
		    ipoib_above(IPOIB_ALL(IPOIB_ETHER_PADDED_LEN + 1), packets->lens)))))
		return false;
	ipoib_spill(&frames, packets->data);
#pragma GCC unroll 4
	for (size_t i = 0; i < IPOIB_QUAD; i++)
		if (unlikely(!ipoib_is_plain_ip(RTE_BE16(RTE_ETHER_TYPE_IPV4),
						frames.pointers[i] + RTE_ETHER_HDR_LEN,
						RTE_BE16(IPOIB_DHCP_SERVER_PORT))))
			return false;
	headers = ipoib_load_pairs(frames.pointers[0], frames.pointers[1], frames.pointers[2],
				   frames.pointers[3]);
	*handles = ipoib_key_view_get_quad(
		run->macs, _mm256_and_si256(headers.first, IPOIB_ALL(IPOIB_MAC_KEY_MASK)));
	unknown = _mm256_cmpeq_epi64(*handles, _mm256_setzero_si256());
	*handles = _mm256_blendv_epi8(*handles, run->default_peer, unknown);
	packets->faults = _mm256_or_si256(
		_mm256_and_si256(headers.first, IPOIB_ALL(RTE_ETHER_GROUP_ADDR)),
		_mm256_and_si256(
			_mm256_xor_si256(headers.second,
					 IPOIB_ALL((uint64_t)RTE_BE16(RTE_ETHER_TYPE_IPV4) << 32)),
			IPOIB_ALL(IPOIB_LOW_16 << 32)));
	packets->lens = _mm256_sub_epi64(packets->lens, IPOIB_ALL(IPOIB_ETHER_GROWTH));
	return true;
}

/* ipoib_peer_short_av() for four packets. */
static IPOIB_AVX2_INLINE __m256i
read_short_avs(const struct run *run, __m256i handles, struct ipoib_quad_packets *packets)
{
	const struct ipoib_quad_pair peers = ipoib_load_entries(
		run->peers,
		_mm256_slli_epi64(_mm256_and_si256(handles, IPOIB_ALL(IPOIB_LOW_16)), 4));
	const __m256i to_mtu = _mm256_setr_epi8(Z, 0, Z, Z, Z, Z, Z, Z, Z, 8, Z, Z, Z, Z, Z, Z, Z,
						0, Z, Z, Z, Z, Z, Z, Z, 8, Z, Z, Z, Z, Z, Z);

	packets->faults = _mm256_or_si256(
		_mm256_or_si256(packets->faults, _mm256_xor_si256(peers.second, handles)),
		ipoib_above(packets->lens, _mm256_shuffle_epi8(peers.first, to_mtu)));
	return peers.first;
}

static IPOIB_AVX2_INLINE void
store_counter(uint8_t *place, rte_be16_t counter)
{
	memcpy(place, &counter, sizeof(counter));
}

static IPOIB_AVX2_INLINE void
write_addresses(uint8_t *wqe, __m128i blocks, __m256i avs, enum ipoib_tx_form form)
{
	const size_t stride = ipoib_tx_slot_blocks(form) * MLX5_SEND_WQE_BB;
	const __m128i counters = _mm_shuffle_epi8(
		blocks, _mm_setr_epi8(1, 0, 3, 2, 5, 4, 7, 6, Z, Z, Z, Z, Z, Z, Z, Z));
	uint8_t *counter = wqe + IPOIB_WQE_COUNTER_OFFSET;
	uint8_t *av = wqe + IPOIB_WQE_SHORT_AV_OFFSET;

	store_counter(counter, _mm_extract_epi16(counters, 0));
	store_counter(counter + stride, _mm_extract_epi16(counters, 1));
	store_counter(counter + 2 * stride, _mm_extract_epi16(counters, 2));
	store_counter(counter + 3 * stride, _mm_extract_epi16(counters, 3));
	avs = _mm256_and_si256(avs, IPOIB_ALL(~UINT64_C(0xff)));
	if (form != IPOIB_TX_COMPACT_AV)
		avs = _mm256_or_si256(avs, IPOIB_ALL(IPOIB_EXTENDED_AV_BYTE));
	ipoib_store_words(av, av + stride, av + 2 * stride, av + 3 * stride, avs);
}

/* Each header's length and key are in its slot, but the slot's last packet may have been IPv6. */
static IPOIB_AVX2_INLINE void
write_data(const struct run *run, uint8_t *wqe, struct ipoib_quad_packets packets,
	   enum ipoib_framing framing, enum ipoib_tx_form form)
{
	const size_t stride = ipoib_tx_slot_blocks(form) * MLX5_SEND_WQE_BB;
	uint8_t *segment = wqe + ipoib_tx_data_offset(form);

	if (framing == IPOIB_FRAMING_ETHERNET) {
#pragma GCC unroll 4
		for (size_t i = 0; i < IPOIB_QUAD; i++)
			((struct mlx5_wqe_data_seg *)(segment + i * stride))->addr = run->header;
		segment += sizeof(struct mlx5_wqe_data_seg);
		packets.data = _mm256_add_epi64(packets.data, IPOIB_ALL(RTE_ETHER_HDR_LEN));
		packets.lens = _mm256_sub_epi64(packets.lens, IPOIB_ALL(IPOIB_HDR_LEN));
	}
	ipoib_quad_write_data(segment, stride, &run->memory, &packets);
}

static IPOIB_AVX2_INLINE struct run
start_run(const struct ipoib_txq *txq, const struct rte_mbuf *first, enum ipoib_framing framing)
{
	struct run run = {
		.memory = ipoib_quad_memory_of(txq, txq->pool, first,
					       IPOIB_MAX_DATAGRAM + IPOIB_ETHER_GROWTH),
		.peers = txq->tables->peers.fast,
		.peer_offset = txq->peer_offset,
	};

	if (framing == IPOIB_FRAMING_ETHERNET) {
		run.default_peer = ipoib_all(ipoib_ether_default_peer(txq->tables));
		run.macs = ipoib_key_map_view(txq->tables->peer_of_mac);
		run.header = rte_cpu_to_be_64(
			(uintptr_t)ipoib_header_for(&txq->buffers, RTE_BE16(RTE_ETHER_TYPE_IPV4)));
	}
	return run;
}

static IPOIB_AVX2_INLINE uint32_t
post_quads(struct ipoib_txq *txq, struct rte_mbuf *const *pkts, uint32_t count,
	   enum ipoib_framing framing, enum ipoib_tx_form form)
{
	const bool is_ethernet = framing == IPOIB_FRAMING_ETHERNET;
	const short step = (short)ipoib_tx_slot_blocks(form);
	const struct run run = start_run(txq, pkts[0], framing);
	const size_t end = count & ~(IPOIB_QUAD - 1);
	struct rte_mbuf **mbufs = &txq->mbufs[txq->posted & IPOIB_TX_MASK];
	uint8_t *wqe = ipoib_tx_next_wqe(txq, form);
	__m128i blocks = _mm_add_epi16(_mm_set1_epi16((short)(txq->posted * step)),
				       _mm_setr_epi16(0, step, 2 * step, 3 * step, 0, 0, 0, 0));
	__m256i len_sums = _mm256_setzero_si256();
	size_t i;

	for (i = 0; i < end; i += IPOIB_QUAD, wqe += IPOIB_QUAD * step * MLX5_SEND_WQE_BB) {
		struct ipoib_quad_packets packets = ipoib_quad_read(&run.memory, &pkts[i]);
		__m256i handles;
		__m256i avs;

		if (!is_ethernet)
			handles = ipoib_quad_native_peers(run.peer_offset, &pkts[i], &packets);
		else if (!read_ethernet_peers(&run, &packets, &handles))
			break;
		avs = read_short_avs(&run, handles, &packets);
		if (unlikely(!ipoib_is_zero(packets.faults)))
			break;
		ipoib_tx_prefetch_slots(wqe, IPOIB_QUAD, form);
		write_addresses(wqe, blocks, avs, form);
		write_data(&run, wqe, packets, framing, form);
		_mm256_storeu_si256((__m256i *)&mbufs[i], ipoib_load(&pkts[i]));
		blocks = _mm_add_epi16(blocks, _mm_set1_epi16((short)(IPOIB_QUAD * step)));
		len_sums = _mm256_add_epi64(len_sums, packets.lens);
	}
	ipoib_tx_count_plain(
		txq, i, ipoib_sum_of_words(len_sums) + (is_ethernet ? i * IPOIB_ETHER_GROWTH : 0));
	return i;
}

#define VARIANT(name, framing, form)                                                              \
	static IPOIB_AVX2_INLINE uint32_t plain_##name(struct ipoib_txq *txq,                     \
						       struct rte_mbuf **pkts, uint32_t count)    \
	{                                                                                         \
		const uint32_t taken =                                                            \
			count >= IPOIB_QUAD ? post_quads(txq, pkts, count, framing, form) : 0;    \
                                                                                                  \
		return taken != 0 ? taken : ipoib_tx_plain[framing][form](txq, pkts, count);      \
	}                                                                                         \
	static IPOIB_AVX2 __rte_noinline uint32_t put_many_##name(                                \
		struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)                    \
	{                                                                                         \
		return ipoib_tx_put(txq, pkts, count, plain_##name, ipoib_tx_slot_blocks(form));  \
	}                                                                                         \
	static uint32_t put_##name(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count) \
	{                                                                                         \
		return count < IPOIB_QUAD ? ipoib_tx_scalar[framing][form](txq, pkts, count)      \
					  : put_many_##name(txq, pkts, count);                    \
	}

VARIANT(ethernet, IPOIB_FRAMING_ETHERNET, IPOIB_TX_FULL_AV)
VARIANT(ethernet_compact, IPOIB_FRAMING_ETHERNET, IPOIB_TX_COMPACT_AV)
VARIANT(native, IPOIB_FRAMING_NATIVE, IPOIB_TX_FULL_AV)
VARIANT(native_compact, IPOIB_FRAMING_NATIVE, IPOIB_TX_COMPACT_AV)

ipoib_tx_fn *const ipoib_tx_avx2[2][3] = {
	[IPOIB_FRAMING_ETHERNET] = {put_ethernet, put_ethernet_compact},
	[IPOIB_FRAMING_NATIVE] = {put_native, put_native_compact},
};
