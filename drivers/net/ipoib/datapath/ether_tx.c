/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing on transmit: which peer a MAC stands for, and ARP's change of form. */

#include "datapath/ether.h"
#include "wire/arp.h"

static bool
read_arp(const struct rte_mbuf *m, struct rte_arp_hdr *arp)
{
	uint8_t bytes[sizeof(*arp)];

	return ipoib_mbuf_copy_out(m, RTE_ETHER_HDR_LEN, sizeof(bytes), bytes) &&
	       ipoib_ether_arp_decode(bytes, sizeof(bytes), arp);
}

static enum ipoib_counter
describe_ipv4(const struct rte_mbuf *m, struct ipoib_datagram *datagram)
{
	uint8_t headers[RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr)];
	uint32_t len = m->pkt_len;

	if (!ipoib_mbuf_copy_out(m, 0, sizeof(headers), headers))
		return IPOIB_TX_RUNT;
	if (len <= IPOIB_ETHER_PADDED_LEN)
		len = ipoib_ether_unpadded_len(headers, len);
	datagram->form = IPOIB_FORM_REFRAMED;
	datagram->len = len - IPOIB_ETHER_GROWTH;
	return IPOIB_NO_DROP;
}

static enum ipoib_counter
describe_arp(const struct rte_mbuf *m, struct ipoib_datagram *datagram)
{
	struct rte_arp_hdr arp;

	datagram->form = IPOIB_FORM_REWRITTEN;
	datagram->len = IPOIB_HDR_LEN + sizeof(struct rte_pmd_ipoib_arp);
	return read_arp(m, &arp) ? IPOIB_NO_DROP : IPOIB_TX_MALFORMED;
}

static enum ipoib_counter
find_destination(const struct ipoib_tables *tables, const struct rte_ether_addr *mac,
		 struct ipoib_datagram *datagram)
{
	bool learning;

	if (rte_is_broadcast_ether_addr(mac)) {
		datagram->peer = RTE_PMD_IPOIB_PEER_BROADCAST;
		return IPOIB_NO_DROP;
	}
	if (rte_is_multicast_ether_addr(mac))
		return IPOIB_TX_NO_GROUP;
	learning = ipoib_tables_is_learning(tables);
	datagram->mac = ipoib_mac_key(mac);
	datagram->peer = ipoib_key_map_get(tables->peer_of_mac, datagram->mac);
	if (datagram->peer != RTE_PMD_IPOIB_PEER_NONE || learning)
		return IPOIB_NO_DROP;
	datagram->peer = tables->default_peer;
	return datagram->peer == RTE_PMD_IPOIB_PEER_NONE ? IPOIB_TX_UNKNOWN_MAC : IPOIB_NO_DROP;
}

enum ipoib_counter
ipoib_ether_describe(const struct ipoib_tables *tables, const struct rte_mbuf *m,
		     struct ipoib_datagram *datagram)
{
	enum ipoib_counter drop = IPOIB_TX_ETHER_TYPE;
	struct rte_ether_hdr hdr;

	if (!ipoib_mbuf_copy_out(m, 0, sizeof(hdr), &hdr))
		return IPOIB_TX_RUNT;
	datagram->ether_type = hdr.ether_type;
	if (hdr.ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		drop = describe_ipv4(m, datagram);
	else if (hdr.ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		drop = describe_arp(m, datagram);
	return drop != IPOIB_NO_DROP ? drop : find_destination(tables, &hdr.dst_addr, datagram);
}

/* All zero where the MAC stands for no address, as in a request. */
static struct rte_pmd_ipoib_addr
arp_target_addr(const struct ipoib_tables *tables, const struct rte_pmd_ipoib_info *info,
		const struct rte_arp_hdr *arp)
{
	const struct rte_ether_addr mac = arp->arp_data.arp_tha;
	const struct rte_ether_addr sender = arp->arp_data.arp_sha;
	struct rte_pmd_ipoib_addr addr;

	if (arp->arp_opcode == RTE_BE16(RTE_ARP_OP_REPLY)) {
		if (rte_is_same_ether_addr(&mac, &sender))
			return info->addr;
		if (rte_is_broadcast_ether_addr(&mac))
			return info->broadcast;
		if (ipoib_peer_table_read(
			    &tables->peers,
			    ipoib_key_map_get(tables->peer_of_mac, ipoib_mac_key(&mac)), &addr,
			    NULL))
			return addr;
	}
	return (struct rte_pmd_ipoib_addr){0};
}

void
ipoib_ether_rewrite(const struct ipoib_tables *tables, const struct rte_mbuf *m, uint8_t *payload)
{
	struct rte_arp_hdr ether_arp = {0};
	struct rte_pmd_ipoib_addr target;
	struct rte_pmd_ipoib_info info;
	struct rte_pmd_ipoib_arp arp;

	read_arp(m, &ether_arp);
	IPOIB_LATCH_READ(&tables->info, &info);
	target = arp_target_addr(tables, &info, &ether_arp);
	/* Whatever MAC the application gave as the sender, only the port's address receives. */
	arp = ipoib_arp_from_ether(&ether_arp, &info.addr, &target);
	memcpy(payload, &arp, sizeof(arp));
}
