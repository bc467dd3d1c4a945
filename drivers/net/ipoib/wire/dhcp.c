/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_arp.h>

#include "wire/bytes.h"
#include "wire/dhcp.h"

/* Offsets from the start of the IP packet (RFC 2131 section 2). */
enum {
	UDP = IPOIB_IPV4_LEN,
	OFFSET_UDP_LENGTH = UDP + offsetof(struct rte_udp_hdr, dgram_len),
	OFFSET_UDP_CHECKSUM = UDP + offsetof(struct rte_udp_hdr, dgram_cksum),
	OP = UDP + sizeof(struct rte_udp_hdr),
	HTYPE = OP + 1,
	HLEN = OP + 2,
	XID = OP + 4,
	FLAGS = OP + 10,
	CIADDR = OP + 12,
	GIADDR = OP + 24,
	CHADDR = OP + 28,
	COOKIE = OP + 236,
	OPTIONS = COOKIE + 4,
};

enum {
	BOOT_REQUEST = 1,
	BOOT_REPLY
};
enum {
	OPTION_PAD = 0,
	OPTION_CLIENT_ID = 61,
	OPTION_END = 255
};

#define MAGIC_COOKIE 0x63825363
#define BROADCAST_FLAG 0x80
#define CHADDR_LEN 16
#define CLIENT_ID_OPTION_LEN (IPOIB_DHCP_GROWTH - 1)

static size_t
packet_len(const uint8_t *packet)
{
	return ipoib_get_be(packet + IPOIB_IPV4_AT(total_length), 2);
}

static bool
is_dhcp(const uint8_t *packet, size_t len, uint16_t port, uint8_t op, uint8_t hardware)
{
	return len >= OPTIONS && packet[0] == RTE_IPV4_VHL_DEF && packet_len(packet) >= OPTIONS &&
	       packet_len(packet) <= len && packet[IPOIB_IPV4_AT(next_proto_id)] == IPPROTO_UDP &&
	       (ipoib_get_be(packet + IPOIB_IPV4_AT(fragment_offset), 2) & ~RTE_IPV4_HDR_DF_FLAG) ==
		       0 &&
	       ipoib_get_be(packet + IPOIB_UDP_DST_PORT_AT, 2) == port &&
	       ipoib_get_be(packet + OFFSET_UDP_LENGTH, 2) == packet_len(packet) - UDP &&
	       packet[OP] == op && packet[HTYPE] == hardware &&
	       ipoib_get_be(packet + COOKIE, 4) == MAGIC_COOKIE;
}

/* Where the client identifier is, or else where the options end. 0 if they overrun the packet. */
static size_t
find_client_id(const uint8_t *packet)
{
	const size_t len = packet_len(packet);
	size_t at = OPTIONS;

	while (at < len && packet[at] != OPTION_END) {
		if (packet[at] == OPTION_PAD)
			at++;
		else if (at + 2 > len || at + 2 + packet[at + 1] > len)
			return 0;
		else if (packet[at] == OPTION_CLIENT_ID)
			break;
		else
			at += 2 + packet[at + 1];
	}
	return at;
}

/*
 * RFC 4361's form: an IAID from the client's MAC, and a DUID from the port's GUID. So it survives
 * restarts, and differs from that of the kernel's interface on the same port.
 */
static void
write_client_id(uint8_t option[CLIENT_ID_OPTION_LEN], uint64_t port_guid,
		const struct rte_ether_addr *mac)
{
	enum {
		RFC_4361_TYPE = 255,
		DUID_LINK_LAYER = 3
	};

	option[0] = OPTION_CLIENT_ID;
	option[1] = CLIENT_ID_OPTION_LEN - 2;
	option[2] = RFC_4361_TYPE;
	memcpy(option + 3, mac->addr_bytes + 2, 4);
	ipoib_put_be(option + 7, 2, DUID_LINK_LAYER);
	ipoib_put_be(option + 9, 2, RTE_PMD_IPOIB_ARP_HRD);
	ipoib_put_be(option + 11, 8, port_guid);
}

static uint16_t
udp_sum(const uint8_t *packet)
{
	return ipoib_message_sum(packet + IPOIB_IPV4_AT(src_addr), 2 * sizeof(rte_be32_t),
				 IPPROTO_UDP, packet + UDP, packet_len(packet) - UDP);
}

static void
mend_udp_checksum(uint8_t *packet, uint16_t sum_before)
{
	if (ipoib_get_be(packet + OFFSET_UDP_CHECKSUM, 2) != 0)
		ipoib_checksum_adjust(packet + OFFSET_UDP_CHECKSUM, sum_before, udp_sum(packet));
}

static void
add_client_id(uint8_t *packet, size_t at, uint64_t port_guid, const struct rte_ether_addr *mac)
{
	const size_t old_len = packet_len(packet);
	const size_t new_len = RTE_MAX(old_len, at + IPOIB_DHCP_GROWTH);

	write_client_id(packet + at, port_guid, mac);
	packet[at + CLIENT_ID_OPTION_LEN] = OPTION_END;
	ipoib_put_be(packet + IPOIB_IPV4_AT(total_length), 2, new_len);
	ipoib_put_be(packet + OFFSET_UDP_LENGTH, 2, new_len - UDP);
	ipoib_checksum_adjust(packet + IPOIB_IPV4_AT(hdr_checksum), old_len, new_len);
}

size_t
ipoib_dhcp_request_from_ether(uint8_t *packet, size_t len, uint64_t port_guid,
			      struct ipoib_dhcp_client *client)
{
	uint16_t sum;
	size_t at;

	if (!is_dhcp(packet, len, IPOIB_DHCP_SERVER_PORT, BOOT_REQUEST, RTE_ARP_HRD_ETHER) ||
	    packet[HLEN] != RTE_ETHER_ADDR_LEN || ipoib_get_be(packet + GIADDR, 4) != 0)
		return 0;
	at = find_client_id(packet);
	if (at == 0)
		return 0;
	sum = udp_sum(packet);
	client->xid = ipoib_get_be(packet + XID, 4);
	memcpy(&client->mac, packet + CHADDR, sizeof(client->mac));

	packet[HTYPE] = RTE_PMD_IPOIB_ARP_HRD;
	packet[HLEN] = 0;
	memset(packet + CHADDR, 0, CHADDR_LEN);
	/* A client with an address can be found by ARP. */
	if (ipoib_get_be(packet + CIADDR, 4) == 0)
		packet[FLAGS] |= BROADCAST_FLAG;
	if (at == packet_len(packet) || packet[at] == OPTION_END)
		add_client_id(packet, at, port_guid, &client->mac);
	mend_udp_checksum(packet, sum);
	return packet_len(packet);
}

bool
ipoib_dhcp_is_reply(const uint8_t *packet, size_t len, uint32_t *xid)
{
	if (!is_dhcp(packet, len, IPOIB_DHCP_CLIENT_PORT, BOOT_REPLY, RTE_PMD_IPOIB_ARP_HRD))
		return false;
	*xid = ipoib_get_be(packet + XID, 4);
	return true;
}

void
ipoib_dhcp_reply_to_ether(uint8_t *packet, uint64_t port_guid, const struct rte_ether_addr *mac)
{
	const size_t at = find_client_id(packet);
	const uint16_t sum = udp_sum(packet);
	uint8_t ours[CLIENT_ID_OPTION_LEN];

	packet[HTYPE] = RTE_ARP_HRD_ETHER;
	packet[HLEN] = RTE_ETHER_ADDR_LEN;
	memset(packet + CHADDR, 0, CHADDR_LEN);
	memcpy(packet + CHADDR, mac, sizeof(*mac));
	/* A client discards a reply that echoes an identifier other than its own (RFC 6842). */
	write_client_id(ours, port_guid, mac);
	if (at != 0 && at + sizeof(ours) <= packet_len(packet) &&
	    memcmp(packet + at, ours, sizeof(ours)) == 0)
		memset(packet + at, OPTION_PAD, sizeof(ours));
	mend_udp_checksum(packet, sum);
}
