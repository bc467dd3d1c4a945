/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/ip_icmp.h>

#include <rte_arp.h>

#include "wire/bytes.h"
#include "wire/nd.h"
#include "wire/notice.h"

#define ERROR_HEADER_LEN 8
/* RFC 1812 section 4.3.2.3. */
#define MAX_ICMP_PACKET 576
#define HOP_LIMIT 64
#define ON_LINK_HOP_LIMIT 255

static const struct rte_ether_addr broadcast = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

static uint8_t *
start_frame(uint8_t *out, const void *dst, const void *src, uint16_t ether_type)
{
	memcpy(out, dst, RTE_ETHER_ADDR_LEN);
	memcpy(out + RTE_ETHER_ADDR_LEN, src, RTE_ETHER_ADDR_LEN);
	ipoib_put_be(out + 2 * RTE_ETHER_ADDR_LEN, 2, ether_type);
	return out + RTE_ETHER_HDR_LEN;
}

static void
store_checksum(uint8_t field[2], const uint8_t *bytes, size_t len)
{
	const uint16_t sum = ~rte_raw_cksum(bytes, len);

	memcpy(field, &sum, sizeof(sum));
}

/* Puts the header before an ICMPv6 message that is in place, and completes its checksum. */
static size_t
wrap_icmpv6(uint8_t *packet, const uint8_t *src, const uint8_t *dst, size_t len, uint8_t hop_limit)
{
	uint8_t *message = packet + IPOIB_IPV6_LEN;

	ipoib_put_be(packet, 4, 6u << 28);
	ipoib_put_be(packet + IPOIB_IPV6_AT(payload_len), 2, len);
	packet[IPOIB_IPV6_AT(proto)] = IPPROTO_ICMPV6;
	packet[IPOIB_IPV6_AT(hop_limits)] = hop_limit;
	memcpy(packet + IPOIB_IPV6_AT(src_addr), src, IPOIB_IPV6_ADDR_LEN);
	memcpy(packet + IPOIB_IPV6_AT(dst_addr), dst, IPOIB_IPV6_ADDR_LEN);
	ipoib_put_be(message + 2, 2,
		     ~ipoib_message_sum(packet + IPOIB_IPV6_AT(src_addr), 2 * IPOIB_IPV6_ADDR_LEN,
					IPPROTO_ICMPV6, message, len));
	return IPOIB_IPV6_LEN + len;
}

static bool
is_ipv4_host(const uint8_t *address)
{
	return address[0] != 0 && address[0] < 224;
}

static bool
may_answer_ipv4(const uint8_t *packet, size_t len)
{
	const size_t header_len = 4 * (packet[0] & RTE_IPV4_HDR_IHL_MASK);

	return header_len >= IPOIB_IPV4_LEN && header_len < len &&
	       is_ipv4_host(packet + IPOIB_IPV4_AT(src_addr)) &&
	       is_ipv4_host(packet + IPOIB_IPV4_AT(dst_addr)) &&
	       (ipoib_get_be(packet + IPOIB_IPV4_AT(fragment_offset), 2) &
		RTE_IPV4_HDR_OFFSET_MASK) == 0 &&
	       (packet[IPOIB_IPV4_AT(next_proto_id)] != IPPROTO_ICMP ||
		ICMP_INFOTYPE(packet[header_len]));
}

static size_t
too_big_ipv4(uint8_t *out, const uint8_t *packet, size_t len, uint16_t mtu)
{
	const size_t quoted = RTE_MIN(len, MAX_ICMP_PACKET - IPOIB_IPV4_LEN - ERROR_HEADER_LEN);
	const size_t total = IPOIB_IPV4_LEN + ERROR_HEADER_LEN + quoted;
	uint8_t *message = out + IPOIB_IPV4_LEN;

	if (!may_answer_ipv4(packet, len))
		return 0;
	memset(out, 0, IPOIB_IPV4_LEN + ERROR_HEADER_LEN);
	out[0] = RTE_IPV4_VHL_DEF;
	ipoib_put_be(out + IPOIB_IPV4_AT(total_length), 2, total);
	out[IPOIB_IPV4_AT(time_to_live)] = HOP_LIMIT;
	out[IPOIB_IPV4_AT(next_proto_id)] = IPPROTO_ICMP;
	memcpy(out + IPOIB_IPV4_AT(src_addr), packet + IPOIB_IPV4_AT(dst_addr), sizeof(rte_be32_t));
	memcpy(out + IPOIB_IPV4_AT(dst_addr), packet + IPOIB_IPV4_AT(src_addr), sizeof(rte_be32_t));
	store_checksum(out + IPOIB_IPV4_AT(hdr_checksum), out, IPOIB_IPV4_LEN);
	message[0] = ICMP_DEST_UNREACH;
	message[1] = ICMP_FRAG_NEEDED;
	ipoib_put_be(message + 6, 2, mtu);
	memcpy(message + ERROR_HEADER_LEN, packet, quoted);
	store_checksum(message + 2, message, ERROR_HEADER_LEN + quoted);
	return total;
}

static bool
is_ipv6_host(const uint8_t *address)
{
	return address[0] != 0xff && memcmp(address, &in6addr_any, IPOIB_IPV6_ADDR_LEN) != 0;
}

static size_t
too_big_ipv6(uint8_t *out, const uint8_t *packet, size_t len, uint16_t mtu)
{
	const size_t quoted = RTE_MIN(len, RTE_IPV6_MIN_MTU - IPOIB_IPV6_LEN - ERROR_HEADER_LEN);
	const uint8_t *src = packet + IPOIB_IPV6_AT(src_addr);
	const uint8_t *dst = packet + IPOIB_IPV6_AT(dst_addr);
	uint8_t *message = out + IPOIB_IPV6_LEN;

	if (!is_ipv6_host(src) || !is_ipv6_host(dst) ||
	    (packet[IPOIB_IPV6_AT(proto)] == IPPROTO_ICMPV6 &&
	     (packet[IPOIB_IPV6_LEN] & ICMP6_INFOMSG_MASK) == 0))
		return 0;
	ipoib_put_be(message, ERROR_HEADER_LEN, (uint64_t)ICMP6_PACKET_TOO_BIG << 56 | mtu);
	memcpy(message + ERROR_HEADER_LEN, packet, quoted);
	return wrap_icmpv6(out, dst, src, ERROR_HEADER_LEN + quoted, HOP_LIMIT);
}

size_t
ipoib_notice_too_big(uint8_t out[IPOIB_NOTICE_MAX_LEN], const uint8_t *frame, size_t len,
		     uint16_t mtu)
{
	uint16_t ether_type;
	uint8_t *packet;
	size_t written = 0;

	if (len <= RTE_ETHER_HDR_LEN + IPOIB_IPV6_LEN || (frame[0] & RTE_ETHER_GROUP_ADDR) != 0)
		return 0;
	ether_type = ipoib_get_be(frame + 2 * RTE_ETHER_ADDR_LEN, 2);
	packet = start_frame(out, frame + RTE_ETHER_ADDR_LEN, frame, ether_type);
	if (ether_type == RTE_ETHER_TYPE_IPV4)
		written = too_big_ipv4(packet, frame + RTE_ETHER_HDR_LEN, len - RTE_ETHER_HDR_LEN,
				       mtu);
	else if (ether_type == RTE_ETHER_TYPE_IPV6)
		written = too_big_ipv6(packet, frame + RTE_ETHER_HDR_LEN, len - RTE_ETHER_HDR_LEN,
				       mtu);
	return written != 0 ? RTE_ETHER_HDR_LEN + written : 0;
}

/* Linux takes both forms as gratuitous, and so obeys them even right after another update. */
size_t
ipoib_notice_ipv4(uint8_t out[IPOIB_NOTICE_MAX_LEN], const struct rte_ether_addr *own,
		  const struct rte_ether_addr *to, rte_be32_t address)
{
	const struct rte_arp_hdr arp = {
		.arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
		.arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.arp_hlen = RTE_ETHER_ADDR_LEN,
		.arp_plen = sizeof(address),
		.arp_opcode = rte_cpu_to_be_16(to != NULL ? RTE_ARP_OP_REPLY : RTE_ARP_OP_REQUEST),
		.arp_data = {*own, address, *own, address},
	};

	memcpy(start_frame(out, to != NULL ? to : &broadcast, own, RTE_ETHER_TYPE_ARP), &arp,
	       sizeof(arp));
	return RTE_ETHER_HDR_LEN + sizeof(arp);
}

/* One host too is addressed as all nodes, as in RFC 6085, so its IPv6 address is not needed. */
size_t
ipoib_notice_ipv6(uint8_t out[IPOIB_NOTICE_MAX_LEN], const struct rte_ether_addr *own,
		  const struct rte_ether_addr *to, const uint8_t address[IPOIB_IPV6_ADDR_LEN],
		  bool is_router)
{
	static const struct ipoib_ip_group all_nodes = {true, {0xff, 0x02, [15] = 1}};
	const struct rte_ether_addr group = ipoib_mac_of_group(&all_nodes);
	uint8_t *packet = start_frame(out, to != NULL ? to : &group, own, RTE_ETHER_TYPE_IPV6);
	struct nd_neighbor_advert advert = {.nd_na_type = ND_NEIGHBOR_ADVERT};

	advert.nd_na_flags_reserved = ND_NA_FLAG_OVERRIDE | (is_router ? ND_NA_FLAG_ROUTER : 0);
	memcpy(&advert.nd_na_target, address, IPOIB_IPV6_ADDR_LEN);
	memcpy(packet + IPOIB_IPV6_LEN, &advert, sizeof(advert));
	ipoib_nd_ether_option_write(packet + IPOIB_IPV6_LEN + sizeof(advert),
				    ND_OPT_TARGET_LINKADDR, own);
	return RTE_ETHER_HDR_LEN + wrap_icmpv6(packet, address, all_nodes.bytes,
					       sizeof(advert) + IPOIB_ND_ETHER_OPTION_LEN,
					       ON_LINK_HOP_LIMIT);
}
