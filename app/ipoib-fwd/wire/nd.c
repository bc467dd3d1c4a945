/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/nd.h"

#include <netinet/ip6.h>

#include <rte_ip.h>

#define OPTION_UNIT 8
#define OPTION_NONCE 14
#define MLD2_REPORT 143
#define MLD2_CHANGE_TO_EXCLUDE 4

struct nd_packet {
	struct ipv6_header ip;
	uint8_t type;
	uint8_t code;
	rte_be16_t checksum;
	uint8_t flags;
	uint8_t reserved[3];
	uint8_t target[BYTES_IN_IPV6];
	uint8_t options[];
} __attribute__((packed));

const struct ip_addr mld_routers = {.family = AF_INET6, .bytes = {0xff, 0x02, [15] = 0x16}};

static uint8_t
link_option_type(const struct nd_message *message)
{
	return message->type == ND_NEIGHBOR_SOLICIT ? ND_OPT_SOURCE_LINKADDR
						    : ND_OPT_TARGET_LINKADDR;
}

static bool
read_link(const struct rte_pmd_ipoib_info *ipoib, const uint8_t *option, size_t size,
	  struct neighbor_link *link)
{
	enum rte_pmd_ipoib_nd_form form;

	if (ipoib == NULL) {
		memcpy(&link->addr.mac, option + 2, sizeof(link->addr.mac));
		return size == OPTION_UNIT;
	}
	if (size != RTE_PMD_IPOIB_ND_OPTION_LEN ||
	    rte_pmd_ipoib_nd_option_read(ipoib, option, &link->addr.ipoib, &form) < 0)
		return false;
	link->nd_form = form;
	return true;
}

static bool
read_options(const struct rte_pmd_ipoib_info *ipoib, const uint8_t *option, size_t left,
	     struct nd_message *message)
{
	for (size_t size; left > 0; option += size, left -= size) {
		size = left < OPTION_UNIT ? 0 : OPTION_UNIT * option[1];
		if (size == 0 || size > left)
			return false;
		if (option[0] == link_option_type(message)) {
			message->has_link = true;
			if (!read_link(ipoib, option, size, &message->link))
				return false;
		} else if (option[0] == OPTION_NONCE && size == OPTION_UNIT) {
			message->has_nonce = true;
			memcpy(message->nonce, option + 2, sizeof(message->nonce));
		}
	}
	return true;
}

static bool
has_sound_addresses(const struct nd_message *message)
{
	const struct ip_addr group = ipv6_solicited_node(&message->target);

	if (ip_is_group(&message->target) || ip_is_group(&message->source))
		return false;
	if (message->type == ND_NEIGHBOR_ADVERT)
		return !ip_is_group(&message->destination) ||
		       (message->flags & ADVERT_SOLICITED) == 0;
	return !ip_is_unspecified(&message->source) ||
	       (!message->has_link && ip_addr_equal(&message->destination, &group));
}

bool
nd_decode(const struct rte_pmd_ipoib_info *ipoib, const void *packet, size_t size,
	  struct nd_message *message)
{
	const struct nd_packet *nd = packet;
	const size_t payload = size - sizeof(nd->ip);

	if (size < sizeof(*nd) || nd->ip.next_header != IPPROTO_ICMPV6 ||
	    nd->ip.hop_limit != ON_LINK_HOP_LIMIT || nd->code != 0 ||
	    (nd->type != ND_NEIGHBOR_SOLICIT && nd->type != ND_NEIGHBOR_ADVERT) ||
	    icmp6_sum(&nd->ip, payload, rte_raw_cksum(&nd->type, payload)) != UINT16_MAX)
		return false;
	*message = (struct nd_message){
		.type = nd->type,
		.flags = nd->type == ND_NEIGHBOR_ADVERT ? nd->flags : 0,
		.source = ip_addr_v6(nd->ip.source),
		.destination = ip_addr_v6(nd->ip.destination),
		.target = ip_addr_v6(nd->target),
	};
	return read_options(ipoib, nd->options, size - sizeof(*nd), message) &&
	       has_sound_addresses(message);
}

static uint8_t *
write_short_option(uint8_t *option, uint8_t type, const void *six_bytes)
{
	option[0] = type;
	option[1] = 1;
	return mempcpy(option + 2, six_bytes, OPTION_UNIT - 2);
}

uint16_t
nd_encode(enum link_type type, const struct nd_message *message, void *packet)
{
	struct nd_packet *nd = packet;
	uint8_t *end = nd->options;
	uint16_t payload;

	*nd = (struct nd_packet){.type = message->type, .flags = message->flags};
	memcpy(nd->target, message->target.bytes, sizeof(nd->target));
	if (message->has_link && type == LINK_IPOIB) {
		rte_pmd_ipoib_nd_option_write(end, link_option_type(message),
					      &message->link.addr.ipoib, message->link.nd_form);
		end += RTE_PMD_IPOIB_ND_OPTION_LEN;
	} else if (message->has_link) {
		end = write_short_option(end, link_option_type(message), &message->link.addr.mac);
	}
	if (message->has_nonce)
		end = write_short_option(end, OPTION_NONCE, message->nonce);
	payload = end - &nd->type;
	ipv6_write_header(&nd->ip, &message->source, &message->destination, IPPROTO_ICMPV6,
			  ON_LINK_HOP_LIMIT, payload);
	icmp6_seal(&nd->ip, (uint8_t *)packet + sizeof(nd->ip), payload);
	return sizeof(nd->ip) + payload;
}

uint16_t
mld_encode_report(const struct ip_addr *source, const struct ip_addr *group, void *packet)
{
	static const uint8_t router_alert[] = {IPPROTO_ICMPV6, 0, IP6OPT_ROUTER_ALERT, 2, 0, 0,
					       IP6OPT_PADN,    0};
	/* The report's header, which counts one record, and the start of that record. */
	static const uint8_t start[] = {MLD2_REPORT, 0, 0, 0, 0, 0, 0, 1, MLD2_CHANGE_TO_EXCLUDE,
					0,	     0, 0};
	const uint16_t size = sizeof(start) + BYTES_IN_IPV6;
	struct ipv6_header *ip = packet;
	uint8_t *report = mempcpy(ip + 1, router_alert, sizeof(router_alert));

	memcpy(mempcpy(report, start, sizeof(start)), group->bytes, BYTES_IN_IPV6);
	ipv6_write_header(ip, source, &mld_routers, IPPROTO_HOPOPTS, 1,
			  sizeof(router_alert) + size);
	icmp6_seal(ip, report, size);
	return sizeof(*ip) + sizeof(router_alert) + size;
}
