/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * burst.c's IPv4 checks, for eight packets at once. Their headers are transposed, so that a vector
 * holds the same word of each. A word's lowest byte is its first on the wire.
 */

#include <immintrin.h>

#include <rte_ip.h>
#include <rte_prefetch.h>

#include "datapath/burst.h"

#define LANES 8
#define AVX2 __attribute__((target("avx2")))

/* The compiler's vector types have C's operators. A comparison gives -1 in the lanes where true. */
typedef uint32_t words __attribute__((vector_size(32), may_alias));
typedef int32_t lanes __attribute__((vector_size(32), may_alias));

#define EACH(value)                                                    \
	{                                                              \
		value, value, value, value, value, value, value, value \
	}

static const struct constants {
	lanes byte, half, one, ipv4, plain_start, header_size_less_one, loopback, no_carry,
		not_plain;
	words byte_swap;
} constant_values = {
	.byte = EACH(0xff),
	.half = EACH(0xffff),
	.one = EACH(1),
	.ipv4 = EACH(RTE_BE16(RTE_ETHER_TYPE_IPV4)),
	.plain_start = EACH(RTE_IPV4_VHL_DEF),
	.header_size_less_one = EACH(sizeof(struct rte_ipv4_hdr) - 1),
	.loopback = EACH(127),
	.no_carry = EACH(0xfffd),
	.not_plain = EACH(NOT_PLAIN),
	.byte_swap = {0x00010203, 0x04050607, 0x08090a0b, 0x0c0d0e0f, 0x00010203, 0x04050607,
		      0x08090a0b, 0x0c0d0e0f},
};

/* gcc would build each constant anew at each use, in three instructions, if it knew their values.
 */
static __rte_always_inline const struct constants *
constants(void)
{
	const struct constants *hidden = &constant_values;

	__asm__("" : "+r"(hidden));
	return hidden;
}

struct columns {
	words at[4];
};

/* Gives the four words at an offset from each row. The compiler drops the work for unused ones. */
static __rte_always_inline AVX2 struct columns
load_columns(uint8_t *const rows[LANES], int offset)
{
	__m256i pairs[4], low[2], high[2];

	for (int i = 0; i < 4; i++)
		pairs[i] = _mm256_loadu2_m128i((const __m128i *)(rows[i + 4] + offset),
					       (const __m128i *)(rows[i] + offset));
	for (int i = 0; i < 2; i++) {
		low[i] = _mm256_unpacklo_epi32(pairs[2 * i], pairs[2 * i + 1]);
		high[i] = _mm256_unpackhi_epi32(pairs[2 * i], pairs[2 * i + 1]);
	}
	return (struct columns){{
		(words)_mm256_unpacklo_epi64(low[0], low[1]),
		(words)_mm256_unpackhi_epi64(low[0], low[1]),
		(words)_mm256_unpacklo_epi64(high[0], high[1]),
		(words)_mm256_unpackhi_epi64(high[0], high[1]),
	}};
}

static __rte_always_inline AVX2 words
swap_bytes(words value)
{
	return (words)_mm256_shuffle_epi8((__m256i)value, (__m256i)constants()->byte_swap);
}

static __rte_always_inline AVX2 lanes
first_byte(words value)
{
	return (lanes)value & constants()->byte;
}

static __rte_always_inline AVX2 lanes
lower_half(words value)
{
	return (lanes)value & constants()->half;
}

static __rte_always_inline AVX2 lanes
greater(lanes a, lanes b)
{
	return (lanes)_mm256_cmpgt_epi32((__m256i)a, (__m256i)b);
}

static __rte_always_inline AVX2 lanes
is_in_the_trie(const struct examiner *examiner, words addr)
{
	lanes first = first_byte(addr);

	return greater((lanes)_mm256_set1_epi32(examiner->ipv4_limit), first) &
	       ~((first == 0) | (first == constants()->loopback));
}

/* A gather instruction takes more cycles, on CPUs whose microcode guards it against leaks. */
static __rte_always_inline AVX2 words
load_each(const uint32_t *table, words indexes)
{
	union {
		words all;
		uint32_t at[LANES];
	} each = {indexes};

	/* Through memory, which is cheaper than the extractions that compilers prefer. */
	__asm__("" : "+m"(each));
	return (words){table[each.at[0]], table[each.at[1]], table[each.at[2]], table[each.at[3]],
		       table[each.at[4]], table[each.at[5]], table[each.at[6]], table[each.at[7]]};
}

/* trie_lookup_ipv4(). */
static __rte_always_inline AVX2 words
look_up(const struct trie *trie, words addr)
{
	words entry = load_each(trie->root, addr >> 8);

	/* TRIE_CHILD is the sign bit, so the entries are their own mask. */
	if (_mm256_movemask_ps((__m256)entry) != 0)
		entry = (words)_mm256_mask_i32gather_epi32(
			(__m256i)entry, (const int *)trie->nodes,
			(__m256i)(entry - TRIE_CHILD + (words)first_byte(addr)), (__m256i)entry, 4);
	return entry ^ trie->fallback;
}

/* Gives a bit for each source that needs source_check(). The first range mostly has them all. */
static __rte_always_inline AVX2 uint32_t
unusual_sources(const struct examiner *examiner, words on_the_wire)
{
	const struct source_ranges *ranges = examiner->sources;
	const words sources = swap_bytes(on_the_wire);
	uint32_t outside = RTE_BIT32(LANES) - 1;
	lanes routed_back;

	for (unsigned int i = 0; i < ranges->ipv4_count; i++) {
		outside &= ~_mm256_movemask_ps(
			(__m256)(sources - ranges->ipv4[i].first <= ranges->ipv4[i].span));
		if (likely(outside == 0))
			return 0;
	}
	routed_back = look_up(&examiner->ipv4, sources) - examiner->own_hops.first <
		      examiner->own_hops.count;
	return outside &
	       ~_mm256_movemask_ps((__m256)(routed_back & is_in_the_trie(examiner, on_the_wire)));
}

/* The halves of five words add up to a multiple of 0xffff if the checksum is right. */
static __rte_always_inline AVX2 lanes
has_right_checksum(words first, struct columns rest)
{
	words whole = first, upper = first >> 16;

	for (int i = 0; i < 4; i++) {
		whole += rest.at[i];
		upper += rest.at[i] >> 16;
	}
	whole += upper - (upper << 16);
	return lower_half(whole) + (lanes)(whole >> 16) == constants()->half;
}

/* Checks the link header, and gives the IP header's first word, which the same load brings. */
static __rte_always_inline AVX2 lanes
is_ipv4_for_us(const struct examiner *examiner, uint8_t *const headers[LANES], words *first_word,
	       bool is_ipoib)
{
	uint32_t mac_start, mac_end;
	struct columns link;

	if (is_ipoib) {
		link = load_columns(headers, -link_received_size(true));
		*first_word = link.at[1];
		return lower_half(link.at[0]) == constants()->ipv4;
	}
	memcpy(&mac_start, &examiner->mac.addr_bytes[0], sizeof(mac_start));
	memcpy(&mac_end, &examiner->mac.addr_bytes[2], sizeof(mac_end));
	link = load_columns(headers, 2 - link_received_size(false));
	*first_word = link.at[3];
	return (load_columns(headers, -link_received_size(false)).at[0] == mac_start) &
	       (link.at[0] == mac_end) & ((lanes)(link.at[2] >> 16) == constants()->ipv4);
}

/* Returns false, and leaves the eight to the scalar checks, if any has an unusual flag. */
static __rte_always_inline AVX2 bool
check_eight(const struct examiner *examiner, struct rte_mbuf **frames, size_t at,
	    struct burst *burst, bool is_ipoib)
{
	const int offset = link_received_size(is_ipoib);
	uint8_t *mbufs[LANES], *headers[LANES];
	struct columns sizes, rest;
	lanes plain, length, received;
	uint64_t flags = 0;
	words first_word, carries;

	for (int i = 0; i < LANES; i++) {
		mbufs[i] = (uint8_t *)frames[at + i];
		flags |= frames[at + i]->ol_flags;
	}
	if (unlikely((flags & examiner->unusual_flags) != 0))
		return false;
	/* data_len follows pkt_len, and equals it unless the packet is a chain. */
	sizes = load_columns(mbufs, offsetof(struct rte_mbuf, pkt_len));
	received = lower_half(sizes.at[1]);
	for (int i = 0; i < LANES; i++)
		headers[i] =
			rte_pktmbuf_mtod_offset((struct rte_mbuf *)mbufs[i], uint8_t *, offset);
	for (int i = 0; i < LANES; i++) {
		burst->headers[at + i] = headers[i];
		burst_prefetch_headroom(headers[i], is_ipoib);
	}

	plain = (received == (lanes)sizes.at[0]) &
		is_ipv4_for_us(examiner, headers, &first_word, is_ipoib);
	rest = load_columns(headers, sizeof(uint32_t));
	length = lower_half(swap_bytes(first_word));
	plain &= first_byte(first_word) == constants()->plain_start;
	plain &= greater(length, constants()->header_size_less_one) &
		 ~greater(length + offset, received);
	plain &= greater(first_byte(rest.at[1]), constants()->one);
	plain &= is_in_the_trie(examiner, rest.at[3]) & has_right_checksum(first_word, rest);

	*(lanes *)&burst->lengths[at] = (lanes)_mm256_blendv_epi8((__m256i)constants()->not_plain,
								  (__m256i)length, (__m256i)plain);
	/* Adding 0xffff takes one from the TTL and adds one to the checksum, which may carry. */
	carries = (words)greater((lanes)(rest.at[1] >> 16), constants()->no_carry);
	*(words *)&burst->hop_words[at] = rest.at[1] + (words)constants()->half - (carries << 16);
	*(words *)&burst->destinations[at] = swap_bytes(rest.at[3]);
	burst->unchecked |= unusual_sources(examiner, rest.at[2]) << at;
	return true;
}

static __rte_always_inline AVX2 void
store_adjacencies(struct adjacency **to, struct adjacency *all, __m128i indexes)
{
	__m256i offsets =
		_mm256_slli_epi64(_mm256_cvtepu32_epi64(indexes), rte_bsf32(sizeof(*all)));

	_mm256_store_si256((__m256i *)to,
			   _mm256_add_epi64(offsets, _mm256_set1_epi64x((intptr_t)all)));
}

/* The lookup and route_adjacency(). */
static __rte_always_inline AVX2 void
route_eight(const struct trie *trie, struct adjacency *adjacencies, size_t at, struct burst *burst)
{
	const words destination = *(const words *)&burst->destinations[at],
		    last_byte = (words)first_byte(destination);
	const words entry = look_up(trie, destination);
	__m256i index;

	index = (__m256i)((entry >> ROUTE_VALUE_SHIFT) + (entry & last_byte));
	store_adjacencies(&burst->adjacencies[at], adjacencies, _mm256_castsi256_si128(index));
	store_adjacencies(&burst->adjacencies[at + 4], adjacencies,
			  _mm256_extracti128_si256(index, 1));
}

static __rte_always_inline AVX2 void
check_vectors(const struct examiner *examiner, struct rte_mbuf **frames, size_t end,
	      struct burst *burst, bool is_ipoib)
{
	for (size_t at = 0; at < end; at += LANES) {
		if (unlikely(!check_eight(examiner, frames, at, burst, is_ipoib)))
			burst_check_ipv4(examiner, frames, at, at + LANES, burst);
	}
}

AVX2 void
burst_examine_ipv4_avx2(const struct examiner *examiner, struct rte_mbuf **frames,
			unsigned int count, struct burst *burst)
{
	struct adjacency *adjacencies = examiner->adjacencies;
	const struct trie trie = examiner->ipv4;
	const size_t end = RTE_ALIGN_FLOOR(count, LANES);

	RTE_BUILD_BUG_ON(offsetof(struct rte_mbuf, data_len) !=
			 offsetof(struct rte_mbuf, pkt_len) + 4);
	if (examiner->is_ipoib)
		check_vectors(examiner, frames, end, burst, true);
	else
		check_vectors(examiner, frames, end, burst, false);
	if (end < count) {
		burst_check_ipv4(examiner, frames, end, count, burst);
		burst_route_ipv4(examiner, end, count, burst);
	}
	for (size_t at = 0; at < end; at += LANES)
		route_eight(&trie, adjacencies, at, burst);
	for (size_t at = 0; at < end; at += LANES) {
		for (int i = 0; i < LANES; i++)
			rte_prefetch0(burst->adjacencies[at + i]);
	}
}
