/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/ipv6.h"

#include <netinet/icmp6.h>
#include <netinet/ip6.h>

#include "wire/ipv4.h"

#define EXTENSION_UNIT 8
#define FRAGMENT_OFFSET_MASK 0xfff8
#define FRAGMENT_MORE 1
#define ROUTING_TYPE 2
#define ROUTING_SEGMENTS_LEFT 3

const struct ip_addr ipv6_all_nodes = {.family = AF_INET6, .bytes = {0xff, 0x02, [15] = 1}};

struct ip_addr
ipv6_solicited_node(const struct ip_addr *addr)
{
	struct ip_addr group = {.family = AF_INET6, .bytes = {0xff, 0x02, [11] = 1, 0xff}};

	memcpy(&group.bytes[13], &addr->bytes[13], 3);
	return group;
}

static void
object(struct ip_payload *payload, uint32_t offset, int code)
{
	if (payload->objection_offset != 0)
		return;
	payload->objection_offset = offset;
	payload->objection_code = code;
}

/* The gateway knows no option but padding, so each one's top bits decide (RFC 8200 4.2). */
static void
read_options(const uint8_t *bytes, uint32_t at, uint32_t end, struct ip_payload *payload)
{
	while (at < end) {
		uint8_t action = IP6OPT_TYPE(bytes[at]);

		if (bytes[at] == IP6OPT_PAD1) {
			at++;
		} else if (at + 1 == end || at + 2 + bytes[at + 1] > end) {
			object(payload, at, -1);
			return;
		} else {
			if (action != IP6OPT_TYPE_SKIP)
				object(payload, at,
				       action == IP6OPT_TYPE_DISCARD ? -1 : ICMP6_PARAMPROB_OPTION);
			at += 2 + bytes[at + 1];
		}
	}
}

static bool
is_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_DSTOPTS ||
	       protocol == IPPROTO_ROUTING || protocol == IPPROTO_FRAGMENT;
}

/* Returns false if what follows is not the start of the payload. */
static bool
read_extension(const uint8_t *bytes, uint32_t at, uint32_t end, struct ip_payload *payload)
{
	uint16_t fragment = bytes[at + 2] << 8 | bytes[at + 3];

	switch (payload->protocol) {
	case IPPROTO_FRAGMENT:
		payload->is_fragment |= (fragment & (FRAGMENT_OFFSET_MASK | FRAGMENT_MORE)) != 0;
		return (fragment & FRAGMENT_OFFSET_MASK) == 0;
	case IPPROTO_ROUTING:
		if (bytes[at + ROUTING_SEGMENTS_LEFT] != 0)
			object(payload, at + ROUTING_TYPE, ICMP6_PARAMPROB_HEADER);
		return true;
	default:
		if (payload->protocol == IPPROTO_HOPOPTS && at != sizeof(struct ipv6_header))
			object(payload, payload->protocol_offset, ICMP6_PARAMPROB_NEXTHEADER);
		read_options(bytes, at + 2, end, payload);
		return true;
	}
}

static struct ip_payload
ipv6_payload(const uint8_t *bytes, uint32_t readable)
{
	struct ip_payload payload = {.protocol_offset = offsetof(struct ipv6_header, next_header)};
	uint32_t at = sizeof(struct ipv6_header), end;

	for (; is_extension(payload.protocol = bytes[payload.protocol_offset]); at = end) {
		if (at + EXTENSION_UNIT > readable)
			return payload;
		end = at + EXTENSION_UNIT *
				   (payload.protocol == IPPROTO_FRAGMENT ? 1 : 1 + bytes[at + 1]);
		if (end > readable || !read_extension(bytes, at, end, &payload))
			return payload;
		payload.protocol_offset = at;
	}
	payload.offset = at;
	return payload;
}

struct ip_payload
ip_payload_of(const void *header, uint32_t readable)
{
	const struct rte_ipv4_hdr *ip = header;

	if (ip_version(header) == VERSION_IPV6)
		return ipv6_payload(header, readable);
	return (struct ip_payload){
		.offset = (ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK)) != 0
				  ? 0
				  : rte_ipv4_hdr_len(ip),
		.protocol = ip->next_proto_id,
		.is_fragment = ipv4_is_fragment(ip),
		.protocol_offset = offsetof(struct rte_ipv4_hdr, next_proto_id),
	};
}

void
ipv6_write_header(struct ipv6_header *ip, const struct ip_addr *source,
		  const struct ip_addr *destination, uint8_t next_header, uint8_t hop_limit,
		  uint16_t payload_length)
{
	ip->version_class_flow = rte_cpu_to_be_32(VERSION_IPV6 << 28);
	ip->payload_length = rte_cpu_to_be_16(payload_length);
	ip->next_header = next_header;
	ip->hop_limit = hop_limit;
	memcpy(ip->source, source->bytes, sizeof(ip->source));
	memcpy(ip->destination, destination->bytes, sizeof(ip->destination));
}

uint16_t
icmp6_sum(const struct ipv6_header *ip, uint32_t size, uint16_t message_sum)
{
	const uint16_t parts[] = {
		rte_raw_cksum(ip->source, sizeof(ip->source)),
		rte_raw_cksum(ip->destination, sizeof(ip->destination)),
		rte_cpu_to_be_16(size),
		RTE_BE16(IPPROTO_ICMPV6),
		message_sum,
	};

	return rte_raw_cksum(parts, sizeof(parts));
}

void
icmp6_seal(const struct ipv6_header *ip, void *message, uint32_t size)
{
	uint8_t *field = (uint8_t *)message + offsetof(struct icmp6_hdr, icmp6_cksum);
	uint16_t sum;

	memset(field, 0, sizeof(sum));
	sum = ~icmp6_sum(ip, size, rte_raw_cksum(message, size));
	memcpy(field, &sum, sizeof(sum));
}
