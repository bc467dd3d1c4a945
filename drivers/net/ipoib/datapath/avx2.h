/* SPDX-License-Identifier: BSD-3-Clause */

/* What the AVX2 loops share. They work on four packets at once, one in each 64-bit lane. */

#ifndef IPOIB_AVX2_H
#define IPOIB_AVX2_H

#include <immintrin.h>

#include <rte_mbuf.h>

#include "datapath/rings.h"
#include "shared/key_map.h"

/* Only these functions are compiled for AVX2, so the driver still loads on any x86-64. */
#define IPOIB_AVX2 __attribute__((target("avx2")))
#define IPOIB_AVX2_INLINE IPOIB_AVX2 __rte_always_inline
#define Z (-128) /* makes a shuffle write 0 */

/* The loops read and write runs of an mbuf's fields as vectors. */
_Static_assert(offsetof(struct rte_mbuf, rearm_data) == 16 &&
		       offsetof(struct rte_mbuf, data_off) == 16 &&
		       offsetof(struct rte_mbuf, refcnt) == 18 &&
		       offsetof(struct rte_mbuf, nb_segs) == 20 &&
		       offsetof(struct rte_mbuf, ol_flags) == 24 &&
		       offsetof(struct rte_mbuf, packet_type) == 32 &&
		       offsetof(struct rte_mbuf, pkt_len) == 36 &&
		       offsetof(struct rte_mbuf, data_len) == 40 &&
		       offsetof(struct rte_mbuf, pool) == 56,
	       "the mbuf's layout has changed");

/* Two words from each of four places. */
struct ipoib_quad_pair {
	__m256i first;
	__m256i second;
};

/* A vector, as the scalar code between vector steps reads it. */
union ipoib_quad {
	__m256i vector;
	uint64_t words[IPOIB_QUAD];
	uint8_t *pointers[IPOIB_QUAD];
};

static IPOIB_AVX2_INLINE __m256i
ipoib_load(const void *place)
{
	return _mm256_loadu_si256(place);
}

static IPOIB_AVX2_INLINE __m256i
ipoib_all(uint64_t word)
{
	return _mm256_set1_epi64x((long long)word);
}

/*
 * ipoib_all() for a constant, as an operand in memory. If gcc knew the value, it would build the
 * vector anew at each use, in three instructions.
 */
#define IPOIB_ALL(word)                                                                 \
	__extension__({                                                                 \
		static __rte_used __m256i all = {(long long)(word), (long long)(word),  \
						 (long long)(word), (long long)(word)}; \
		all;                                                                    \
	})

static IPOIB_AVX2_INLINE bool
ipoib_is_zero(__m256i v)
{
	return _mm256_testz_si256(v, v);
}

/* Through memory, which takes fewer instructions than the extractions that compilers prefer. */
static IPOIB_AVX2_INLINE void
ipoib_spill(union ipoib_quad *quad, __m256i v)
{
	quad->vector = v;
	__asm__("" : "+m"(*quad));
}

/*
 * Gather instructions would cost more cycles. A table entry's two words belong together, because
 * CPUs with AVX read 16 aligned bytes in one access. Their manuals promise that only of vmovdqa.
 */
static IPOIB_AVX2_INLINE struct ipoib_quad_pair
ipoib_load_pairs(const void *a, const void *b, const void *c, const void *d)
{
	const __m256i even = _mm256_loadu2_m128i(c, a);
	const __m256i odd = _mm256_loadu2_m128i(d, b);

	return (struct ipoib_quad_pair){_mm256_unpacklo_epi64(even, odd),
					_mm256_unpackhi_epi64(even, odd)};
}

static IPOIB_AVX2_INLINE struct ipoib_quad_pair
ipoib_load_entries(const void *table, __m256i offsets)
{
	union ipoib_quad at;

	ipoib_spill(&at, offsets);
	return ipoib_load_pairs(RTE_PTR_ADD(table, at.words[0]), RTE_PTR_ADD(table, at.words[1]),
				RTE_PTR_ADD(table, at.words[2]), RTE_PTR_ADD(table, at.words[3]));
}

static IPOIB_AVX2_INLINE __m256i
ipoib_swap_words(__m256i v)
{
	return _mm256_shuffle_epi8(v, _mm256_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11,
						       10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13,
						       12, 11, 10, 9, 8));
}

static IPOIB_AVX2_INLINE void
ipoib_store_words(void *a, void *b, void *c, void *d, __m256i v)
{
	const __m128i high = _mm256_extracti128_si256(v, 1);

	_mm_storel_epi64(a, _mm256_castsi256_si128(v));
	_mm_storeh_pi(b, _mm_castsi128_ps(_mm256_castsi256_si128(v)));
	_mm_storel_epi64(c, high);
	_mm_storeh_pi(d, _mm_castsi128_ps(high));
}

/* ipoib_key_view_get() for four keys. Most lie in their home slots. */
static IPOIB_AVX2_INLINE __m256i
ipoib_key_view_get_quad(struct ipoib_key_view view, __m256i keys)
{
	/* The top half of a 64-bit product, from the three 32-bit products that reach it. */
	const __m256i crossed = _mm256_mullo_epi32(
		keys, IPOIB_ALL(IPOIB_KEY_MULTIPLIER << 32 | IPOIB_KEY_MULTIPLIER >> 32));
	const __m256i product = _mm256_add_epi32(
		_mm256_add_epi32(_mm256_mul_epu32(keys, IPOIB_ALL(IPOIB_KEY_MULTIPLIER)), crossed),
		_mm256_slli_epi64(crossed, 32));
	const struct ipoib_quad_pair slots = ipoib_load_entries(
		view.slots,
		_mm256_slli_epi64(_mm256_srlv_epi64(product, ipoib_all(view.shift)), 4));
	union ipoib_quad found;

	if (likely(ipoib_is_zero(_mm256_xor_si256(slots.first, keys))))
		return slots.second;
	ipoib_spill(&found, keys);
	return _mm256_setr_epi64x((long long)ipoib_key_view_get(view, found.words[0]),
				  (long long)ipoib_key_view_get(view, found.words[1]),
				  (long long)ipoib_key_view_get(view, found.words[2]),
				  (long long)ipoib_key_view_get(view, found.words[3]));
}

#endif /* IPOIB_AVX2_H */
