/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing on transmit: where a frame goes, and whether it must be rewritten. */

#include "datapath/ether.h"
#include "shared/priority_tag.h"
#include "wire/membership.h"
#include "wire/nd.h"

/* A longer one for the server's port is no client's request, and may need a connection. */
#define LONGEST_DHCP_FRAME (2044 + RTE_ETHER_HDR_LEN)

/* The start of a frame: enough for either IP header, and a port or an ICMPv6 type after it. */
struct frame_head {
	struct rte_ether_hdr ether;
	uint8_t packet[IPOIB_IPV6_LEN + 2];
};

static enum ipoib_counter
describe_ip(const struct frame_head *head, uint32_t len, struct ipoib_datagram *datagram)
{
	const bool is_ipv6 = head->ether.ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6);

	if (len < RTE_ETHER_HDR_LEN + (is_ipv6 ? IPOIB_IPV6_LEN : IPOIB_IPV4_LEN))
		return IPOIB_TX_RUNT;
	if (len <= IPOIB_ETHER_PADDED_LEN)
		len = ipoib_ether_unpadded_len((const uint8_t *)head, len);
	datagram->form = IPOIB_FORM_REFRAMED;
	datagram->len = len - IPOIB_ETHER_GROWTH;
	if (is_ipv6 && ipoib_nd_is_message(head->packet, len - RTE_ETHER_HDR_LEN)) {
		datagram->form = IPOIB_FORM_REWRITTEN;
		/* Control knows which form of the option the peer reads. */
		datagram->for_control = true;
	} else if (!is_ipv6 && len <= LONGEST_DHCP_FRAME &&
		   head->packet[IPOIB_IPV4_AT(next_proto_id)] == IPPROTO_UDP &&
		   ipoib_be16_at(head->packet + IPOIB_UDP_DST_PORT_AT) ==
			   RTE_BE16(IPOIB_DHCP_SERVER_PORT)) {
		datagram->form = IPOIB_FORM_REWRITTEN;
	}
	return IPOIB_NO_DROP;
}

/* A MAC keeps too few of a group's bits, so the group is read from the IP header. */
static enum ipoib_counter
find_group(const struct ipoib_tables *tables, const struct frame_head *head,
	   struct ipoib_datagram *datagram)
{
	struct rte_pmd_ipoib_info info;
	struct rte_pmd_ipoib_addr found;
	struct ipoib_ip_group group;

	if (!ipoib_ip_destination_group(head->ether.ether_type, head->packet, sizeof(head->packet),
					&group)) {
		datagram->peer = RTE_PMD_IPOIB_PEER_BROADCAST;
		datagram->for_control = false;
		return rte_is_broadcast_ether_addr(&head->ether.dst_addr) ? IPOIB_NO_DROP
									  : IPOIB_TX_NO_GROUP;
	}
	IPOIB_LATCH_READ(&tables->info, &info);
	datagram->mgid = ipoib_mgid_of_group(ipoib_addr_gid(&info.broadcast), &group);
	datagram->peer = ipoib_key_map_get(tables->peer_of_mac, ipoib_mgid_key(&datagram->mgid));
	/* The key is a hash, so the address has the last word. */
	datagram->for_control |=
		ipoib_may_be_report(head->ether.ether_type, head->packet) ||
		!ipoib_peer_table_read(&tables->peers, datagram->peer, &found, NULL) ||
		!ipoib_gid_equal(ipoib_addr_gid(&found), &datagram->mgid);
	return IPOIB_NO_DROP;
}

static enum ipoib_counter
find_station(const struct ipoib_tables *tables, const struct rte_ether_addr *mac,
	     struct ipoib_datagram *datagram)
{
	const bool learning = ipoib_tables_is_learning(tables);

	datagram->mac = ipoib_mac_key(mac);
	datagram->peer = ipoib_key_map_get(tables->peer_of_mac, datagram->mac);
	if (datagram->peer != RTE_PMD_IPOIB_PEER_NONE)
		return IPOIB_NO_DROP;
	datagram->for_control |= learning;
	datagram->peer = tables->default_peer;
	return datagram->peer == RTE_PMD_IPOIB_PEER_NONE && !learning ? IPOIB_TX_UNKNOWN_MAC
								      : IPOIB_NO_DROP;
}

enum ipoib_counter
ipoib_ether_describe(const struct ipoib_tables *tables, const struct rte_mbuf *m,
		     struct ipoib_datagram *datagram)
{
	const uint32_t tag_len = ipoib_priority_tag_len(m);
	const uint32_t len = m->pkt_len - tag_len;
	enum ipoib_counter drop = IPOIB_NO_DROP;
	struct frame_head head = {0};

	if (len < RTE_ETHER_HDR_LEN)
		return IPOIB_TX_RUNT;
	ipoib_copy_untagged(m, &head, sizeof(head));
	datagram->header_len = RTE_ETHER_HDR_LEN + tag_len;
	datagram->ether_type = head.ether.ether_type;
	datagram->len = len - IPOIB_ETHER_GROWTH;
	if (ipoib_ether_type_is_ip(datagram->ether_type))
		drop = describe_ip(&head, len, datagram);
	else if (datagram->ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		datagram->form = IPOIB_FORM_REWRITTEN;
	else
		drop = IPOIB_TX_ETHER_TYPE;
	if (drop != IPOIB_NO_DROP)
		return drop;
	if (rte_is_multicast_ether_addr(&head.ether.dst_addr))
		return find_group(tables, &head, datagram);
	return find_station(tables, &head.ether.dst_addr, datagram);
}
