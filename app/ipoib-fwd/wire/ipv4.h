/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_WIRE_IPV4_H
#define FWD_WIRE_IPV4_H

/* The IPv4 header: checks and changes that the fast and slow paths share. */

#include <string.h>

#include <rte_ip.h>

#include "counters.h"
#include "ip.h"

/* Adds up a header's words. The result is 0xffff if its checksum is right. */
static inline uint16_t
ipv4_header_sum(const struct rte_ipv4_hdr *ip, unsigned int size)
{
	uint64_t sum = 0;
	uint32_t word;

	for (unsigned int i = 0; i < size; i += sizeof(word)) {
		memcpy(&word, (const uint8_t *)ip + i, sizeof(word));
		sum += word;
	}
	/* Adding a value to its own rotation leaves the end-around sum in the upper half. */
	word = (sum + (sum << 32 | sum >> 32)) >> 32;
	return (word + (word << 16 | word >> 16)) >> 16;
}

/* The checks of RFC 1812 5.2.2. Only the readable bytes are in one piece. */
static inline enum drop
ipv4_check(const struct rte_ipv4_hdr *ip, uint32_t readable, uint32_t size)
{
	unsigned int header_size, total;

	if (unlikely(readable < sizeof(*ip)))
		return DROP_IP_BAD_LENGTH;
	header_size = rte_ipv4_hdr_len(ip);
	total = rte_be_to_cpu_16(ip->total_length);
	if (unlikely(ip->version_ihl >> 4 != IPVERSION || header_size < sizeof(*ip)))
		return DROP_IP_BAD_HEADER;
	if (unlikely(total < header_size || total > size || header_size > readable))
		return DROP_IP_BAD_LENGTH;
	if (unlikely(ipv4_header_sum(ip, header_size) != UINT16_MAX))
		return DROP_IP_BAD_CHECKSUM;
	return DROP_NONE;
}

static inline void
ipv4_decrement_ttl(struct rte_ipv4_hdr *ip)
{
	uint32_t sum = (uint32_t)ip->hdr_checksum + RTE_BE16(0x0100);

	ip->time_to_live--;
	/* The carry goes around, and 0xffff becomes 0, as summing afresh would give (RFC 1624). */
	ip->hdr_checksum = sum + (sum >= UINT16_MAX);
}

static inline void
ipv4_seal(struct rte_ipv4_hdr *ip)
{
	ip->hdr_checksum = 0;
	ip->hdr_checksum = ~ipv4_header_sum(ip, rte_ipv4_hdr_len(ip));
}

static inline bool
ipv4_is_fragment(const struct rte_ipv4_hdr *ip)
{
	return (ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)) !=
	       0;
}

static inline bool
ipv4_has_options(const struct rte_ipv4_hdr *ip)
{
	return ip->version_ihl != RTE_IPV4_VHL_DEF;
}

/* Judges a checked header's options. For DROP_IP_BAD_OPTION, *fault is the wrong byte's offset. */
enum drop ipv4_check_options(const struct rte_ipv4_hdr *ip, uint8_t *fault);

/* Enters this router in the record-route and timestamp options of a header that passed. */
void ipv4_record_hop(struct rte_ipv4_hdr *ip, rte_be32_t own, uint32_t ms_since_midnight);

#endif /* FWD_WIRE_IPV4_H */
