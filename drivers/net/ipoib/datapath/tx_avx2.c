/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing a UD ring with AVX2. What does not make four plain packets is left to the scalar loop. */

#include "datapath/avx2.h"
#include "datapath/tx_burst.h"

#define Z (-128) /* makes a shuffle write 0 */
#define LOW_16 UINT64_C(0xffff)

/* What is the same for all packets of a run. */
struct run {
	__m256i pool;
	__m256i buffer_offset;
	__m256i range_start;
	__m256i reach;
	__m256i lkey;
	const struct ipoib_peer_fast *peers;
	size_t peer_offset;
	struct ipoib_key_view macs;
	__m256i default_peer;
};

struct packets {
	__m256i data;
	__m256i lens;
	__m256i faults; /* all zero if the four are plain */
};

/* Whether a > b, as signed numbers: all ones, or zero. */
static IPOIB_AVX2_INLINE __m256i
above(__m256i a, __m256i b)
{
	return _mm256_cmpgt_epi64(a, b);
}

/* All direct mbufs of a pool have their buffers at the same distance, so `buf_addr` is not read. */
static IPOIB_AVX2_INLINE struct packets
read_mbufs(const struct run *run, struct rte_mbuf *const *pkts)
{
	const struct ipoib_quad_pair head =
		ipoib_load_pairs(&pkts[0]->rearm_data, &pkts[1]->rearm_data, &pkts[2]->rearm_data,
				 &pkts[3]->rearm_data);
	const __m256i low = _mm256_unpackhi_epi64(ipoib_load(&pkts[0]->packet_type),
						  ipoib_load(&pkts[1]->packet_type));
	const __m256i high = _mm256_unpackhi_epi64(ipoib_load(&pkts[2]->packet_type),
						   ipoib_load(&pkts[3]->packet_type));
	const __m256i pools = _mm256_permute2x128_si256(low, high, 0x31);
	/* One reference and one segment; neither indirect nor external. */
	const __m256i sharing = _mm256_and_si256(
		_mm256_xor_si256(head.first, ipoib_all(0x100010000)), ipoib_all(0xffffffff0000));
	const __m256i attached =
		_mm256_and_si256(head.second, ipoib_all(RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL));
	struct packets packets;

	packets.data = _mm256_add_epi64(_mm256_add_epi64(ipoib_load(pkts), run->buffer_offset),
					_mm256_and_si256(head.first, ipoib_all(LOW_16)));
	packets.lens =
		_mm256_and_si256(_mm256_permute2x128_si256(low, high, 0x20), ipoib_all(LOW_16));
	packets.faults = _mm256_or_si256(
		_mm256_or_si256(_mm256_or_si256(sharing, attached),
				_mm256_xor_si256(pools, run->pool)),
		above(_mm256_sub_epi64(packets.data, run->range_start), run->reach));
	return packets;
}

static IPOIB_AVX2_INLINE __m256i
read_native_peers(const struct run *run, struct rte_mbuf *const *pkts, struct packets *packets)
{
	long long handles[IPOIB_QUAD];

#pragma GCC unroll 4
	for (size_t i = 0; i < IPOIB_QUAD; i++)
		memcpy(&handles[i], RTE_PTR_ADD(pkts[i], run->peer_offset), sizeof(handles[i]));
	packets->faults =
		_mm256_or_si256(packets->faults, above(ipoib_all(IPOIB_HDR_LEN), packets->lens));
	return _mm256_setr_epi64x(handles[0], handles[1], handles[2], handles[3]);
}

/* For unicast IPv4 that is too long to be padded. The frames are read only if they are that long.
 */
static IPOIB_AVX2_INLINE bool
read_ethernet_peers(const struct run *run, struct packets *packets, union ipoib_quad *frames,
		    __m256i *handles)
{
	struct ipoib_quad_pair headers;
	__m256i unknown;

	if (unlikely(!ipoib_is_zero(_mm256_or_si256(
		    packets->faults, above(ipoib_all(IPOIB_ETHER_PADDED_LEN + 1), packets->lens)))))
		return false;
	ipoib_spill(frames, packets->data);
#pragma GCC unroll 4
	for (size_t i = 0; i < IPOIB_QUAD; i++)
		if (unlikely(!ipoib_is_plain_ip(RTE_BE16(RTE_ETHER_TYPE_IPV4),
						frames->pointers[i] + RTE_ETHER_HDR_LEN,
						RTE_BE16(IPOIB_DHCP_SERVER_PORT))))
			return false;
	headers = ipoib_load_pairs(frames->pointers[0], frames->pointers[1], frames->pointers[2],
				   frames->pointers[3]);
	*handles = ipoib_key_view_get_quad(
		run->macs, _mm256_and_si256(headers.first, ipoib_all(IPOIB_MAC_KEY_MASK)));
	unknown = _mm256_cmpeq_epi64(*handles, _mm256_setzero_si256());
	*handles = _mm256_blendv_epi8(*handles, run->default_peer, unknown);
	packets->faults = _mm256_or_si256(
		_mm256_and_si256(headers.first, ipoib_all(RTE_ETHER_GROUP_ADDR)),
		_mm256_and_si256(
			_mm256_xor_si256(headers.second,
					 ipoib_all((uint64_t)RTE_BE16(RTE_ETHER_TYPE_IPV4) << 32)),
			ipoib_all(LOW_16 << 32)));
	packets->data = _mm256_add_epi64(packets->data, ipoib_all(IPOIB_ETHER_GROWTH));
	packets->lens = _mm256_sub_epi64(packets->lens, ipoib_all(IPOIB_ETHER_GROWTH));
	return true;
}

/* ipoib_peer_short_av() for four packets. */
static IPOIB_AVX2_INLINE __m256i
read_short_avs(const struct run *run, __m256i handles, struct packets *packets)
{
	const struct ipoib_quad_pair peers = ipoib_load_entries(
		run->peers, _mm256_slli_epi64(_mm256_and_si256(handles, ipoib_all(LOW_16)), 4));
	const __m256i to_mtu = _mm256_setr_epi8(Z, 0, Z, Z, Z, Z, Z, Z, Z, 8, Z, Z, Z, Z, Z, Z, Z,
						0, Z, Z, Z, Z, Z, Z, Z, 8, Z, Z, Z, Z, Z, Z);

	packets->faults = _mm256_or_si256(
		_mm256_or_si256(packets->faults, _mm256_xor_si256(peers.second, handles)),
		above(packets->lens, _mm256_shuffle_epi8(peers.first, to_mtu)));
	return peers.first;
}

static IPOIB_AVX2_INLINE void
store_counter(uint8_t *place, rte_be16_t counter)
{
	memcpy(place, &counter, sizeof(counter));
}

static IPOIB_AVX2_INLINE void
write_wqes(const struct run *run, uint8_t *wqe, __m128i blocks, __m256i avs,
	   const struct packets *packets, enum ipoib_tx_form form)
{
	const size_t stride = ipoib_tx_slot_blocks(form) * MLX5_SEND_WQE_BB;
	const __m256i swap_len = _mm256_setr_epi8(Z, Z, 1, 0, Z, Z, Z, Z, Z, Z, 9, 8, Z, Z, Z, Z, Z,
						  Z, 1, 0, Z, Z, Z, Z, Z, Z, 9, 8, Z, Z, Z, Z);
	const __m256i lens =
		_mm256_or_si256(_mm256_shuffle_epi8(packets->lens, swap_len), run->lkey);
	const __m256i addresses = ipoib_swap_words(packets->data);
	const __m128i counters = _mm_shuffle_epi8(
		blocks, _mm_setr_epi8(1, 0, 3, 2, 5, 4, 7, 6, Z, Z, Z, Z, Z, Z, Z, Z));
	uint8_t *counter = wqe + IPOIB_WQE_COUNTER_OFFSET;
	uint8_t *av = wqe + IPOIB_WQE_SHORT_AV_OFFSET;
	uint8_t *data = wqe + ipoib_tx_data_offset(form);

	store_counter(counter, _mm_extract_epi16(counters, 0));
	store_counter(counter + stride, _mm_extract_epi16(counters, 1));
	store_counter(counter + 2 * stride, _mm_extract_epi16(counters, 2));
	store_counter(counter + 3 * stride, _mm_extract_epi16(counters, 3));
	avs = _mm256_and_si256(avs, ipoib_all(~UINT64_C(0xff)));
	if (form != IPOIB_TX_COMPACT_AV)
		avs = _mm256_or_si256(avs, ipoib_all(IPOIB_EXTENDED_AV_BYTE));
	ipoib_store_words(av, av + stride, av + 2 * stride, av + 3 * stride, avs);
	_mm256_storeu2_m128i((__m128i *)(data + 2 * stride), (__m128i *)data,
			     _mm256_unpacklo_epi64(lens, addresses));
	_mm256_storeu2_m128i((__m128i *)(data + 3 * stride), (__m128i *)(data + stride),
			     _mm256_unpackhi_epi64(lens, addresses));
}

static IPOIB_AVX2_INLINE struct run
start_run(const struct ipoib_txq *txq, const struct rte_mbuf *first, enum ipoib_framing framing)
{
	/* With its top bit flipped, an offset compares as unsigned. */
	const uint64_t top = RTE_BIT64(63);
	struct run run = {
		.pool = ipoib_all((uintptr_t)txq->pool),
		.buffer_offset = ipoib_all((uintptr_t)first->buf_addr - (uintptr_t)first),
		.range_start = ipoib_all(txq->range.start + top),
		.reach = ipoib_all(ipoib_key_range_reach(&txq->range,
							 IPOIB_MAX_DATAGRAM + IPOIB_ETHER_GROWTH) +
				   top),
		.lkey = ipoib_all(rte_cpu_to_be_64(txq->range.lkey)),
		.peers = txq->tables->peers.fast,
		.peer_offset = txq->peer_offset,
	};

	if (framing == IPOIB_FRAMING_ETHERNET) {
		run.default_peer = ipoib_all(ipoib_ether_default_peer(txq->tables));
		run.macs = ipoib_key_map_view(txq->tables->peer_of_mac);
	}
	return run;
}

static IPOIB_AVX2_INLINE uint32_t
sum_of_words(__m256i v)
{
	const __m128i sum =
		_mm_add_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));

	return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum)));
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
		struct packets packets = read_mbufs(&run, &pkts[i]);
		union ipoib_quad frames;
		__m256i handles;
		__m256i avs;

		if (!is_ethernet)
			handles = read_native_peers(&run, &pkts[i], &packets);
		else if (!read_ethernet_peers(&run, &packets, &frames, &handles))
			break;
		avs = read_short_avs(&run, handles, &packets);
		if (unlikely(!ipoib_is_zero(packets.faults)))
			break;
#pragma GCC unroll 4
		for (size_t j = 0; is_ethernet && j < IPOIB_QUAD; j++)
			ipoib_hdr_write(frames.pointers[j] + IPOIB_ETHER_GROWTH,
					RTE_BE16(RTE_ETHER_TYPE_IPV4));
		write_wqes(&run, wqe, blocks, avs, &packets, form);
		_mm256_storeu_si256((__m256i *)&mbufs[i], ipoib_load(&pkts[i]));
		blocks = _mm_add_epi16(blocks, _mm_set1_epi16((short)(IPOIB_QUAD * step)));
		len_sums = _mm256_add_epi64(len_sums, packets.lens);
	}
	ipoib_tx_count_plain(txq, i,
			     sum_of_words(len_sums) + (is_ethernet ? i * IPOIB_ETHER_GROWTH : 0));
	return i;
}

#define VARIANT(name, framing, form)                                                             \
	static IPOIB_AVX2_INLINE uint32_t plain_##name(struct ipoib_txq *txq,                    \
						       struct rte_mbuf **pkts, uint32_t count)   \
	{                                                                                        \
		const uint32_t taken =                                                           \
			count >= IPOIB_QUAD ? post_quads(txq, pkts, count, framing, form) : 0;   \
                                                                                                 \
		return taken != 0 ? taken : ipoib_tx_plain[framing][form](txq, pkts, count);     \
	}                                                                                        \
	static IPOIB_AVX2 uint32_t put_##name(struct ipoib_txq *txq, struct rte_mbuf **pkts,     \
					      uint32_t count)                                    \
	{                                                                                        \
		return ipoib_tx_put(txq, pkts, count, plain_##name, ipoib_tx_slot_blocks(form)); \
	}

VARIANT(ethernet, IPOIB_FRAMING_ETHERNET, IPOIB_TX_FULL_AV)
VARIANT(ethernet_compact, IPOIB_FRAMING_ETHERNET, IPOIB_TX_COMPACT_AV)
VARIANT(native, IPOIB_FRAMING_NATIVE, IPOIB_TX_FULL_AV)
VARIANT(native_compact, IPOIB_FRAMING_NATIVE, IPOIB_TX_COMPACT_AV)

ipoib_tx_fn *const ipoib_tx_avx2[2][3] = {
	[IPOIB_FRAMING_ETHERNET] = {put_ethernet, put_ethernet_compact},
	[IPOIB_FRAMING_NATIVE] = {put_native, put_native_compact},
};
