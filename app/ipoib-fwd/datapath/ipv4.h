/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_IPV4_H
#define FWD_DATAPATH_IPV4_H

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

/* The checks of RFC 1812 5.2.2, and of the source. Reads no more than size bytes. */
static inline enum drop
ipv4_check(const struct rte_ipv4_hdr *ip, uint32_t size)
{
	unsigned int header_size, total;

	if (unlikely(size < sizeof(*ip)))
		return DROP_IP_BAD_LENGTH;
	header_size = rte_ipv4_hdr_len(ip);
	total = rte_be_to_cpu_16(ip->total_length);
	if (unlikely(ip->version_ihl >> 4 != IPVERSION || header_size < sizeof(*ip)))
		return DROP_IP_BAD_HEADER;
	if (unlikely(total < header_size || total > size))
		return DROP_IP_BAD_LENGTH;
	if (unlikely(ipv4_header_sum(ip, header_size) != UINT16_MAX))
		return DROP_IP_BAD_CHECKSUM;
	if (unlikely(!ipv4_is_host(ip->src_addr)))
		return DROP_MARTIAN_SOURCE;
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

static inline struct rte_ipv4_hdr *
ipv4_header(const struct rte_mbuf *m)
{
	return rte_pktmbuf_mtod(m, struct rte_ipv4_hdr *);
}

/* Leaves only the IP packet in a checked frame: no link header before it and no padding after. */
static inline void
ipv4_unframe(struct rte_mbuf *m, uint16_t link_header_size)
{
	m->data_off += link_header_size;
	m->data_len = rte_be_to_cpu_16(ipv4_header(m)->total_length);
	m->pkt_len = m->data_len;
}

#endif /* FWD_DATAPATH_IPV4_H */
