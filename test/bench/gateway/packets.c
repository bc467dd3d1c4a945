/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/if_arp.h>
#include <netinet/icmp6.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "check.h"
#include "packets.h"

#define IP_LEN (64 - RTE_ETHER_HDR_LEN)
#define TTL 64
#define DISCARD_PORT 9
#define IPV4_ADDR_LEN 4
#define IPV6_ADDR_LEN 16

static unsigned int
ip_header_len(const struct packet *packet)
{
	return packet->ether_type == RTE_ETHER_TYPE_IPV6 ? sizeof(struct rte_ipv6_hdr)
							 : sizeof(struct rte_ipv4_hdr);
}

static uint16_t
read_be16(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static struct packet
ipv4_packet(const uint8_t *from, const uint8_t *to, uint16_t id)
{
	struct packet packet = {.ether_type = RTE_ETHER_TYPE_IPV4, .len = IP_LEN};
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = RTE_BE16(IP_LEN),
		.packet_id = rte_cpu_to_be_16(id),
		.time_to_live = TTL,
		.next_proto_id = IPPROTO_UDP,
	};

	memcpy(&ip.src_addr, from, IPV4_ADDR_LEN);
	memcpy(&ip.dst_addr, to, IPV4_ADDR_LEN);
	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	memcpy(packet.bytes, &ip, sizeof(ip));
	return packet;
}

/* Writes the payload's checksum too, at that offset in it. */
static struct packet
ipv6_packet(const uint8_t *from, const uint8_t *to, uint8_t protocol, const void *payload,
	    uint16_t len, size_t checksum_offset)
{
	struct rte_ipv6_hdr ip = {
		.vtc_flow = RTE_BE32(6u << 28),
		.payload_len = rte_cpu_to_be_16(len),
		.proto = protocol,
		.hop_limits = protocol == IPPROTO_ICMPV6 ? UINT8_MAX : TTL,
	};
	struct packet packet = {.ether_type = RTE_ETHER_TYPE_IPV6, .len = sizeof(ip) + len};
	uint16_t checksum;

	memcpy(&ip.src_addr, from, IPV6_ADDR_LEN);
	memcpy(&ip.dst_addr, to, IPV6_ADDR_LEN);
	checksum = rte_ipv6_udptcp_cksum(&ip, payload);
	memcpy(packet.bytes, &ip, sizeof(ip));
	memcpy(packet.bytes + sizeof(ip), payload, len);
	memcpy(packet.bytes + sizeof(ip) + checksum_offset, &checksum, sizeof(checksum));
	return packet;
}

struct packet
packet_udp(bool is_ipv6, const uint8_t *from, const uint8_t *to, uint16_t lap, uint16_t number)
{
	const uint16_t len =
		IP_LEN - (is_ipv6 ? sizeof(struct rte_ipv6_hdr) : sizeof(struct rte_ipv4_hdr));
	const struct {
		struct rte_udp_hdr header;
		uint8_t data[IP_LEN];
	} udp = {{rte_cpu_to_be_16(lap), RTE_BE16(DISCARD_PORT), rte_cpu_to_be_16(len), 0},
		 {number >> 8, number}};
	struct packet packet;

	if (is_ipv6)
		return ipv6_packet(from, to, IPPROTO_UDP, &udp, len,
				   offsetof(struct rte_udp_hdr, dgram_cksum));
	packet = ipv4_packet(from, to, number);
	memcpy(packet.bytes + sizeof(struct rte_ipv4_hdr), &udp, len);
	return packet;
}

static bool
carries(const struct packet *packet, uint8_t protocol)
{
	if (packet->ether_type == RTE_ETHER_TYPE_IPV6)
		return packet->bytes[offsetof(struct rte_ipv6_hdr, proto)] == protocol;
	return packet->ether_type == RTE_ETHER_TYPE_IPV4 &&
	       packet->bytes[offsetof(struct rte_ipv4_hdr, next_proto_id)] == protocol;
}

bool
packet_is_udp(const struct packet *packet)
{
	return carries(packet, IPPROTO_UDP);
}

uint16_t
packet_lap(const struct packet *packet)
{
	return read_be16(packet->bytes + ip_header_len(packet));
}

uint16_t
packet_number(const struct packet *packet)
{
	return read_be16(packet->bytes + ip_header_len(packet) + sizeof(struct rte_udp_hdr));
}

void
packet_check_forwarded(const struct packet *sent, const struct packet *arrived,
		       unsigned int ipv6_hops)
{
	const size_t checksum = offsetof(struct rte_ipv4_hdr, hdr_checksum);
	struct packet expected = *sent;

	assert_int_equal(arrived->ether_type, sent->ether_type);
	assert_int_equal(arrived->len, sent->len);
	if (sent->ether_type == RTE_ETHER_TYPE_IPV6) {
		expected.bytes[offsetof(struct rte_ipv6_hdr, hop_limits)] -= ipv6_hops;
	} else {
		expected.bytes[offsetof(struct rte_ipv4_hdr, time_to_live)]--;
		assert_int_equal(rte_raw_cksum(arrived->bytes, ip_header_len(sent)), UINT16_MAX);
		memcpy(expected.bytes + checksum, arrived->bytes + checksum, sizeof(uint16_t));
	}
	assert_memory_equal(arrived->bytes, expected.bytes, sent->len);
}

/* The length of an ARP message's sender or target: a link address, then an IP address. */
static size_t
arp_party_len(const struct packet *arp)
{
	return arp->bytes[offsetof(struct arphdr, ar_hln)] + IPV4_ADDR_LEN;
}

static const uint8_t *
ipv6_source(const struct packet *packet)
{
	return packet->bytes + offsetof(struct rte_ipv6_hdr, src_addr);
}

static const uint8_t *
solicited_ipv6(const struct packet *packet)
{
	return packet->bytes + ip_header_len(packet) +
	       offsetof(struct nd_neighbor_solicit, nd_ns_target);
}

uint16_t
packet_solicited_host(const struct packet *packet)
{
	const uint16_t router = 1;
	uint16_t host = 0;

	if (packet->ether_type == RTE_ETHER_TYPE_ARP &&
	    read_be16(packet->bytes + offsetof(struct arphdr, ar_op)) == ARPOP_REQUEST)
		host = read_be16(packet->bytes + sizeof(struct arphdr) + 2 * arp_party_len(packet) -
				 sizeof(host));
	/* One from the unspecified address is the router's check for a duplicate of its own. */
	else if (carries(packet, IPPROTO_ICMPV6) && ipv6_source(packet)[0] != 0 &&
		 packet->bytes[ip_header_len(packet)] == ND_NEIGHBOR_SOLICIT)
		host = read_be16(solicited_ipv6(packet) + IPV6_ADDR_LEN - sizeof(host));
	return host == router ? 0 : host;
}

static struct packet
arp_reply(const struct packet *request, const struct link_address *host)
{
	const size_t party_len = arp_party_len(request);
	const uint8_t *asker = request->bytes + sizeof(struct arphdr);
	struct packet reply = *request;
	uint8_t *sender = reply.bytes + sizeof(struct arphdr);

	assert_int_equal(party_len, host->len + IPV4_ADDR_LEN);
	reply.bytes[offsetof(struct arphdr, ar_op) + 1] = ARPOP_REPLY;
	memcpy(sender, asker + party_len, party_len);
	memcpy(sender, host->bytes, host->len);
	memcpy(sender + party_len, asker, party_len);
	return reply;
}

static struct packet
advertisement(const struct packet *solicitation, const struct link_address *host)
{
	/* RFC 4391 pads the option before the address. */
	const size_t option_len = RTE_ALIGN_CEIL(sizeof(struct nd_opt_hdr) + host->len, 8);
	struct {
		struct nd_neighbor_advert header;
		uint8_t option[24];
	} message = {.option = {ND_OPT_TARGET_LINKADDR, option_len / 8}};

	message.header.nd_na_type = ND_NEIGHBOR_ADVERT;
	message.header.nd_na_flags_reserved = ND_NA_FLAG_SOLICITED | ND_NA_FLAG_OVERRIDE;
	memcpy(&message.header.nd_na_target, solicited_ipv6(solicitation), IPV6_ADDR_LEN);
	memcpy(message.option + option_len - host->len, host->bytes, host->len);
	return ipv6_packet(solicited_ipv6(solicitation), ipv6_source(solicitation), IPPROTO_ICMPV6,
			   &message, sizeof(message.header) + option_len,
			   offsetof(struct icmp6_hdr, icmp6_cksum));
}

struct packet
packet_answer(const struct packet *question, const struct link_address *host)
{
	return question->ether_type == RTE_ETHER_TYPE_ARP ? arp_reply(question, host)
							  : advertisement(question, host);
}
