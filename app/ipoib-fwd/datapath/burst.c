/* SPDX-License-Identifier: BSD-3-Clause */

/* The portable checks. A short frame is read past its end, but within its mbuf, and then refused.
 */

#include "datapath/burst.h"

#include <rte_cpuflags.h>
#include <rte_prefetch.h>
#include <rte_vect.h>

#include "tables/neighbor_index.h"
#include "wire/ipv4.h"
#include "wire/ipv6.h"

_Static_assert(RTE_BYTE_ORDER == RTE_LITTLE_ENDIAN, "the hop words' arithmetic needs this");

static inline uint32_t
load_word(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static __rte_always_inline bool
is_plain_frame(const struct examiner *examiner, const struct rte_mbuf *m, const uint8_t *header,
	       uint16_t ether_type, bool is_ipoib)
{
	return m->data_len == m->pkt_len &&
	       link_ether_type(m, is_ipoib) == rte_cpu_to_be_16(ether_type) &&
	       (m->ol_flags & examiner->unusual_flags) == 0 &&
	       (is_ipoib || memcmp(header - link_received_size(false), &examiner->mac,
				   sizeof(examiner->mac)) == 0);
}

static __rte_always_inline bool
is_in_the_trie(rte_be32_t addr, uint32_t limit)
{
	const uint8_t first = rte_be_to_cpu_32(addr) >> 24;

	return first != 0 && first != IN_LOOPBACKNET && first < limit;
}

static __rte_always_inline bool
is_own_hop(const struct examiner *examiner, uint32_t value)
{
	return value - examiner->own_hops.first < examiner->own_hops.count;
}

static __rte_always_inline bool
is_usual_ipv4_source(const struct examiner *examiner, rte_be32_t source)
{
	return likely(source_ranges_have_ipv4(examiner->sources, source)) ||
	       (is_in_the_trie(source, examiner->ipv4_limit) &&
		is_own_hop(examiner, trie_lookup_ipv4(&examiner->ipv4, rte_be_to_cpu_32(source))));
}

static __rte_always_inline bool
is_plain_ipv4(const struct rte_ipv4_hdr *ip, uint32_t length, int received, uint32_t limit)
{
	return ip->version_ihl == RTE_IPV4_VHL_DEF && length >= sizeof(*ip) &&
	       (int)length <= received && ip->time_to_live > 1 &&
	       is_in_the_trie(ip->dst_addr, limit) &&
	       ipv4_header_sum(ip, sizeof(*ip)) == UINT16_MAX;
}

/* As ipv4_decrement_ttl() does it: the TTL is the lowest byte, and the checksum the upper half. */
static inline uint32_t
ipv4_next_hop_word(uint32_t word)
{
	return word - 1 + (word >= 0xfffe0000 ? 0x20000 : 0x10000);
}

static __rte_always_inline void
check_ipv4(const struct examiner examiner, struct rte_mbuf **frames, unsigned int first,
	   unsigned int end, struct burst *burst, bool is_ipoib)
{
	const uint32_t *root = examiner.ipv4.root;
	const int offset = link_received_size(is_ipoib);

	for (size_t i = first; i < end; i++) {
		burst->headers[i] = rte_pktmbuf_mtod_offset(frames[i], uint8_t *, offset);
		rte_prefetch0(burst->headers[i]);
		burst_prefetch_headroom(burst->headers[i], is_ipoib);
	}
	for (size_t i = first; i < end; i++) {
		const struct rte_ipv4_hdr *ip = (const struct rte_ipv4_hdr *)burst->headers[i];
		uint32_t length = rte_be_to_cpu_16(ip->total_length);
		uint32_t destination = rte_be_to_cpu_32(ip->dst_addr);

		rte_prefetch0(&root[destination >> 8]);
		if (unlikely(!is_plain_frame(&examiner, frames[i], burst->headers[i],
					     RTE_ETHER_TYPE_IPV4, is_ipoib) ||
			     !is_plain_ipv4(ip, length, frames[i]->data_len - offset,
					    examiner.ipv4_limit)))
			length = NOT_PLAIN;
		if (unlikely(!is_usual_ipv4_source(&examiner, ip->src_addr)))
			burst->unchecked |= RTE_BIT32(i);
		burst->hop_words[i] =
			ipv4_next_hop_word(load_word(burst->headers[i] + HOP_WORD_IPV4));
		burst->destinations[i] = destination;
		burst->lengths[i] = length;
	}
}

void
burst_check_ipv4(const struct examiner *examiner, struct rte_mbuf **frames, unsigned int first,
		 unsigned int end, struct burst *burst)
{
	/* With a constant, each call compiles to a loop for that link type alone. */
	if (examiner->is_ipoib)
		check_ipv4(*examiner, frames, first, end, burst, true);
	else
		check_ipv4(*examiner, frames, first, end, burst, false);
}

void
burst_route_ipv4(const struct examiner *examiner, unsigned int first, unsigned int end,
		 struct burst *burst)
{
	struct adjacency *adjacencies = examiner->adjacencies;
	const struct trie trie = examiner->ipv4;

	for (size_t i = first; i < end; i++) {
		uint32_t destination = burst->destinations[i];
		struct adjacency *adj = route_adjacency(
			adjacencies, trie_lookup_ipv4(&trie, destination), destination);

		rte_prefetch0(adj);
		burst->adjacencies[i] = adj;
	}
}

void
burst_examine_ipv4(const struct examiner *examiner, struct rte_mbuf **frames, unsigned int count,
		   struct burst *burst)
{
	burst_check_ipv4(examiner, frames, 0, count, burst);
	burst_route_ipv4(examiner, 0, count, burst);
}

const struct burst_path *
burst_ipv4_path(void)
{
	static const struct burst_path scalar = {"scalar", burst_examine_ipv4};
#ifdef RTE_ARCH_X86_64
	static const struct burst_path avx2 = {"AVX2", burst_examine_ipv4_avx2};

	if (rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) > 0 &&
	    rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_256)
		return &avx2;
#endif
	return &scalar;
}

/* A payload length of 0 may announce a jumbogram. */
static __rte_always_inline bool
is_plain_ipv6(const struct ipv6_header *ip, uint32_t length, int received)
{
	return ip_version(ip) == VERSION_IPV6 && length > sizeof(*ip) && (int)length <= received &&
	       ip->hop_limit > 1;
}

static __rte_always_inline void
check_ipv6(const struct examiner examiner, struct rte_mbuf **frames, unsigned int count,
	   struct burst *burst, bool is_ipoib)
{
	const int offset = link_received_size(is_ipoib);

	for (size_t i = 0; i < count; i++) {
		uint8_t *header = rte_pktmbuf_mtod_offset(frames[i], uint8_t *, offset);
		const struct ipv6_header *ip = (const struct ipv6_header *)header;
		uint32_t length = sizeof(*ip) + rte_be_to_cpu_16(ip->payload_length);

		if (unlikely(!is_plain_frame(&examiner, frames[i], header, RTE_ETHER_TYPE_IPV6,
					     is_ipoib) ||
			     !is_plain_ipv6(ip, length, frames[i]->data_len - offset)))
			length = NOT_PLAIN;
		if (unlikely(!source_ranges_have_ipv6(examiner.sources, ip->source)))
			burst->unchecked |= RTE_BIT32(i);
		/* The hop limit is the word's highest byte. */
		burst->hop_words[i] = load_word(header + HOP_WORD_IPV6) - (1u << 24);
		burst->headers[i] = header;
		burst_prefetch_headroom(header, is_ipoib);
		burst->lengths[i] = length;
	}
}

static inline const uint8_t *
ipv6_destination(const struct burst *burst, size_t i)
{
	return ((const struct ipv6_header *)burst->headers[i])->destination;
}

/* Clears the marks of sources that are routed to a next hop on their own interface. */
static __rte_noinline void
route_ipv6_sources(const struct examiner *examiner, struct burst *burst)
{
	for (uint32_t rest = burst->unchecked; rest != 0; rest &= rest - 1) {
		const uint32_t i = rte_bsf32(rest);
		const struct ipv6_header *ip = (const struct ipv6_header *)burst->headers[i];

		if (is_own_hop(examiner, trie_lookup_ipv6(&examiner->ipv6, ip->source)))
			burst->unchecked &= ~RTE_BIT32(i);
	}
}

/* A host on a subnet is two more cache misses away, so each has a pass of its own. */
void
burst_examine_ipv6(const struct examiner *examiner, struct rte_mbuf **frames, unsigned int count,
		   struct burst *burst)
{
	const struct neighbor_index neighbors = *examiner->neighbors;
	const struct route_target *targets = examiner->targets;
	const struct trie trie = examiner->ipv6;
	struct {
		const uint32_t *hint;
		struct neighbor_head *head;
		uint32_t iface;
		uint32_t packet;
	} hosts[BURST_SIZE], *host, *end = hosts;

	if (examiner->is_ipoib)
		check_ipv6(*examiner, frames, count, burst, true);
	else
		check_ipv6(*examiner, frames, count, burst, false);
	if (unlikely(burst->unchecked != 0))
		route_ipv6_sources(examiner, burst);
	for (size_t i = 0; i < count; i++) {
		uint32_t index =
			trie_lookup_ipv6(&trie, ipv6_destination(burst, i)) >> ROUTE_VALUE_SHIFT;

		burst->adjacencies[i] = &examiner->adjacencies[index];
		if (targets[index].type != ROUTE_CONNECTED)
			continue;
		end->packet = i;
		end->iface = targets[index].key.iface;
		end->hint = neighbor_hint(&neighbors, ipv6_destination(burst, i), end->iface);
		rte_prefetch0(end++->hint);
	}
	for (host = hosts; host < end; host++) {
		host->head = neighbor_hinted(&neighbors, host->hint);
		rte_prefetch0(host->head);
	}
	for (host = hosts; host < end; host++) {
		if (likely(neighbor_head_is(host->head, AF_INET6,
					    ipv6_destination(burst, host->packet), host->iface)))
			burst->adjacencies[host->packet] = &host->head->adjacency;
	}
}
