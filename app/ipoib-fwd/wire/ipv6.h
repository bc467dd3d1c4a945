/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_WIRE_IPV6_H
#define FWD_WIRE_IPV6_H

/* The IPv6 header and the chain of extension headers behind it (RFC 8200). */

#include <rte_common.h>

#include "counters.h"
#include "ip.h"

#define VERSION_IPV6 6
#define MIN_IPV6_MTU 1280
/* No router has passed on a packet of either version that still has this. */
#define ON_LINK_HOP_LIMIT 255

/* DPDK's own changes its address fields between versions, and libc's wants more alignment. */
struct ipv6_header {
	rte_be32_t version_class_flow;
	rte_be16_t payload_length;
	uint8_t next_header;
	uint8_t hop_limit;
	uint8_t source[BYTES_IN_IPV6];
	uint8_t destination[BYTES_IN_IPV6];
} __attribute__((packed));

/* What an IP packet of either version carries, past its options or extension headers. */
struct ip_payload {
	uint16_t offset; /* 0 in a later fragment, or if the headers run past the readable bytes */
	uint8_t protocol;
	bool is_fragment;
	uint16_t protocol_offset; /* where the protocol's number stands */
	/* IPv6: the first thing that the destination must object to, if the offset is not 0. */
	uint16_t objection_offset;
	int objection_code; /* of an ICMPv6 parameter problem; -1 for silence */
};

static inline unsigned int
ip_version(const void *header)
{
	return *(const uint8_t *)header >> 4;
}

/* Only the readable bytes are in one piece. */
static inline enum drop
ipv6_check(const struct ipv6_header *ip, uint32_t readable, uint32_t size)
{
	if (readable < sizeof(*ip))
		return DROP_IP_BAD_LENGTH;
	if (ip_version(ip) != VERSION_IPV6)
		return DROP_IP_BAD_HEADER;
	/* The second is a jumbogram, which no link here carries. */
	if (sizeof(*ip) + rte_be_to_cpu_16(ip->payload_length) > size ||
	    (ip->payload_length == 0 && ip->next_header == IPPROTO_HOPOPTS))
		return DROP_IP_BAD_LENGTH;
	return DROP_NONE;
}

/* Takes a checked header of either version. */
struct ip_payload ip_payload_of(const void *header, uint32_t readable);

void ipv6_write_header(struct ipv6_header *ip, const struct ip_addr *source,
		       const struct ip_addr *destination, uint8_t next_header, uint8_t hop_limit,
		       uint16_t payload_length);

/* Adds the pseudo-header to the sum of an ICMPv6 message. A right checksum makes it 0xffff. */
uint16_t icmp6_sum(const struct ipv6_header *ip, uint32_t size, uint16_t message_sum);
/* Writes the checksum of a message that is in one piece. */
void icmp6_seal(const struct ipv6_header *ip, void *message, uint32_t size);

extern const struct ip_addr ipv6_all_nodes;
struct ip_addr ipv6_solicited_node(const struct ip_addr *addr);

#endif /* FWD_WIRE_IPV6_H */
