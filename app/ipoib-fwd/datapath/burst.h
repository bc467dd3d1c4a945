/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_BURST_H
#define FWD_DATAPATH_BURST_H

/*
 * The fast loop's first half: checking a burst's headers and finding its routes. It writes to no
 * packet, so whatever is not plain can still go to the slow path as it came, and in its turn.
 *
 * A plain packet is unicast for this interface, in one mbuf, with a sound header and no IPv4
 * options, with hops to spare, and for an address that the table's trie is right about.
 */

#include <rte_prefetch.h>

#include "datapath/link.h"
#include "tables/route.h"

/* A length that no adjacency admits. */
#define NOT_PLAIN 0x40000000u

/* Only the length is meaningful for a packet that is not plain, but each pointer is valid. */
struct burst {
	uint32_t lengths[BURST_SIZE]; /* of the IP packets */
	uint32_t hop_words[BURST_SIZE]; /* the header's word with the TTL, as it is to be sent */
	uint32_t destinations[BURST_SIZE]; /* IPv4, in host byte order */
	uint8_t *headers[BURST_SIZE];
	struct adjacency *adjacencies[BURST_SIZE];
	uint32_t unchecked; /* a bit for each packet whose source needs source_check() */
} __rte_cache_aligned;

struct burst_path {
	const char *name;
	void (*examine)(const struct examiner *examiner, struct rte_mbuf **frames,
			unsigned int count, struct burst *burst);
};

/* The best that the CPU and EAL's limit on SIMD allow. */
const struct burst_path *burst_ipv4_path(void);

void burst_examine_ipv4(const struct examiner *examiner, struct rte_mbuf **frames,
			unsigned int count, struct burst *burst);
void burst_examine_ipv4_avx2(const struct examiner *examiner, struct rte_mbuf **frames,
			     unsigned int count, struct burst *burst);
void burst_examine_ipv6(const struct examiner *examiner, struct rte_mbuf **frames,
			unsigned int count, struct burst *burst);

/* The scalar steps for part of a burst, for what does not fill a vector. */
void burst_check_ipv4(const struct examiner *examiner, struct rte_mbuf **frames, unsigned int first,
		      unsigned int end, struct burst *burst);
void burst_route_ipv4(const struct examiner *examiner, unsigned int first, unsigned int end,
		      struct burst *burst);

/* An Ethernet header is longer than IPoIB's, and reaches into a cache line that nobody has touched.
 */
static inline void
burst_prefetch_headroom(const uint8_t *header, bool is_ipoib)
{
	if (is_ipoib)
		rte_prefetch0(header - link_header_size(FRAMING_ETHERNET));
}

/* Where the word with the TTL or hop limit stands. */
#define HOP_WORD_IPV4 8
#define HOP_WORD_IPV6 4

#endif /* FWD_DATAPATH_BURST_H */
