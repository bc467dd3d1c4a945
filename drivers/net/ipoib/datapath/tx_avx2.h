/* SPDX-License-Identifier: BSD-3-Clause */

/* From four mbufs to four data segments, for the UD and the RC loop. */

#ifndef IPOIB_TX_AVX2_H
#define IPOIB_TX_AVX2_H

#include "datapath/avx2.h"
#include "datapath/tx_burst.h"

#define IPOIB_LOW_16 UINT64_C(0xffff)

/* Where the plain packets of a run lie. */
struct ipoib_quad_memory {
	__m256i pool;
	__m256i buffer_offset;
	__m256i range_start;
	__m256i reach;
	__m256i lkey;
};

struct ipoib_quad_packets {
	__m256i data;
	__m256i lens;
	__m256i faults; /* all zero if the four are plain */
};

/* Whether a > b, as signed numbers: all ones, or zero. */
static IPOIB_AVX2_INLINE __m256i
ipoib_above(__m256i a, __m256i b)
{
	return _mm256_cmpgt_epi64(a, b);
}

/* All direct mbufs of a pool have their buffers at the same distance, so `buf_addr` is not read. */
static IPOIB_AVX2_INLINE struct ipoib_quad_packets
ipoib_quad_read(const struct ipoib_quad_memory *memory, struct rte_mbuf *const *pkts)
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
		_mm256_xor_si256(head.first, IPOIB_ALL(0x100010000)), IPOIB_ALL(0xffffffff0000));
	const __m256i attached =
		_mm256_and_si256(head.second, IPOIB_ALL(RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL));
	struct ipoib_quad_packets packets;

	packets.data = _mm256_add_epi64(_mm256_add_epi64(ipoib_load(pkts), memory->buffer_offset),
					_mm256_and_si256(head.first, IPOIB_ALL(IPOIB_LOW_16)));
	packets.lens = _mm256_and_si256(_mm256_permute2x128_si256(low, high, 0x20),
					IPOIB_ALL(IPOIB_LOW_16));
	packets.faults = _mm256_or_si256(
		_mm256_or_si256(_mm256_or_si256(sharing, attached),
				_mm256_xor_si256(pools, memory->pool)),
		ipoib_above(_mm256_sub_epi64(packets.data, memory->range_start), memory->reach));
	return packets;
}

static IPOIB_AVX2_INLINE struct ipoib_quad_memory
ipoib_quad_memory_of(const struct ipoib_txq *txq, const struct rte_mempool *pool,
		     const struct rte_mbuf *first, uint32_t longest)
{
	/* With its top bit flipped, an offset compares as unsigned. */
	const uint64_t top = RTE_BIT64(63);

	return (struct ipoib_quad_memory){
		.pool = ipoib_all((uintptr_t)pool),
		.buffer_offset = ipoib_all((uintptr_t)first->buf_addr - (uintptr_t)first),
		.range_start = ipoib_all(txq->range.start + top),
		.reach = ipoib_all(ipoib_key_range_reach(&txq->range, longest) + top),
		.lkey = ipoib_all(rte_cpu_to_be_64(txq->range.lkey)),
	};
}

static IPOIB_AVX2_INLINE __m256i
ipoib_quad_native_peers(size_t peer_offset, struct rte_mbuf *const *pkts,
			struct ipoib_quad_packets *packets)
{
	long long handles[IPOIB_QUAD];

#pragma GCC unroll 4
	for (size_t i = 0; i < IPOIB_QUAD; i++)
		memcpy(&handles[i], RTE_PTR_ADD(pkts[i], peer_offset), sizeof(handles[i]));
	packets->faults = _mm256_or_si256(packets->faults,
					  ipoib_above(IPOIB_ALL(IPOIB_HDR_LEN), packets->lens));
	return _mm256_setr_epi64x(handles[0], handles[1], handles[2], handles[3]);
}

/* Into four places that lie `stride` bytes apart: a word of each vector. */
static IPOIB_AVX2_INLINE void
ipoib_store_pairs(uint8_t *place, size_t stride, __m256i first, __m256i second)
{
	_mm256_storeu2_m128i((__m128i *)(place + 2 * stride), (__m128i *)place,
			     _mm256_unpacklo_epi64(first, second));
	_mm256_storeu2_m128i((__m128i *)(place + 3 * stride), (__m128i *)(place + stride),
			     _mm256_unpackhi_epi64(first, second));
}

static IPOIB_AVX2_INLINE void
ipoib_quad_write_data(uint8_t *segment, size_t stride, const struct ipoib_quad_memory *memory,
		      const struct ipoib_quad_packets *packets)
{
	const __m256i swap_len = _mm256_setr_epi8(Z, Z, 1, 0, Z, Z, Z, Z, Z, Z, 9, 8, Z, Z, Z, Z, Z,
						  Z, 1, 0, Z, Z, Z, Z, Z, Z, 9, 8, Z, Z, Z, Z);

	ipoib_store_pairs(
		segment, stride,
		_mm256_or_si256(_mm256_shuffle_epi8(packets->lens, swap_len), memory->lkey),
		ipoib_swap_words(packets->data));
}

static IPOIB_AVX2_INLINE uint32_t
ipoib_sum_of_words(__m256i v)
{
	const __m128i sum =
		_mm_add_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));

	return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum)));
}

#endif /* IPOIB_TX_AVX2_H */
