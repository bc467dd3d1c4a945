/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing on receive: which MACs a frame gets, and ARP, ND and DHCP in Ethernet's form. */

#include "datapath/ether.h"
#include "datapath/rx_queue.h"
#include "wire/arp.h"
#include "wire/nd.h"

#define MAX_MAC_SALT 4
#define BROADCAST_MAC RTE_BE64(0xffffffffffff0000)

/* One packet on its way to becoming a frame. */
struct arrival {
	struct ipoib_tables *tables;
	struct rte_pmd_ipoib_info info;
	struct rte_pmd_ipoib_sender sender;
	uint8_t *packet; /* after the IPoIB header */
	size_t len;
	uint64_t ip_key;
	uint64_t source_mac; /* set once the packet itself has told its sender's address */
	enum ipoib_counter drop; /* why a translation failed */
};

/* The first of an interface's possible MACs that no other interface has. */
static struct rte_ether_addr
mac_of_interface(const struct arrival *arrival, const struct rte_pmd_ipoib_addr *addr)
{
	const struct ipoib_tables *tables = arrival->tables;

	for (unsigned int salt = 0;; salt++) {
		struct rte_ether_addr mac = ipoib_mac_of_addr(addr, salt);
		rte_pmd_ipoib_peer_t peer =
			ipoib_key_map_get(tables->peer_of_mac, ipoib_mac_key(&mac));
		struct rte_pmd_ipoib_addr owner;

		if (!ipoib_peer_table_read(&tables->peers, peer, &owner, NULL) ||
		    ipoib_addr_same_interface(addr, &owner) || salt == MAX_MAC_SALT)
			return mac;
	}
}

static bool
is_known(const struct ipoib_tables *tables, const struct ipoib_sighting *sighting)
{
	const uint64_t mac = ipoib_mac_key(&sighting->mac);
	struct rte_pmd_ipoib_addr known;

	return ipoib_peer_table_read(&tables->peers, ipoib_key_map_get(tables->peer_of_mac, mac),
				     &known, NULL) &&
	       known.flags == sighting->addr.flags &&
	       ipoib_key_map_get(tables->mac_of_sender, ipoib_sender_key(&sighting->sender)) ==
		       mac &&
	       (sighting->ip_key == 0 ||
		ipoib_key_map_get(tables->mac_of_sender, sighting->ip_key) == mac);
}

/* Gives an address from inside the packet its MAC, and has control learn it. */
static bool
introduce(struct arrival *arrival, struct ipoib_sighting *sighting)
{
	sighting->mac = mac_of_interface(arrival, &sighting->addr);
	sighting->sender = arrival->sender;
	sighting->ip_key = arrival->ip_key;
	if (sighting->kind != IPOIB_SEEN_IN_REDIRECT)
		arrival->source_mac = ipoib_mac_key(&sighting->mac);
	if (is_known(arrival->tables, sighting) ||
	    ipoib_tables_request_learn(arrival->tables, sighting))
		return true;
	/* The application must not cache a MAC that leads nowhere. The sender will ask again. */
	arrival->drop = IPOIB_RX_LEARN_BACKLOG;
	return false;
}

static bool
is_own(const struct arrival *arrival, const struct rte_pmd_ipoib_addr *addr)
{
	return ipoib_gid_equal(ipoib_addr_gid(addr), ipoib_addr_gid(&arrival->info.addr)) &&
	       (ipoib_addr_same_interface(addr, &arrival->info.addr) ||
		ipoib_tables_queue_of(arrival->tables, rte_pmd_ipoib_qpn(addr->qpn)) >= 0);
}

static struct rte_ether_addr
arp_target_mac(const struct arrival *arrival, const struct rte_pmd_ipoib_arp *arp)
{
	if (arp->opcode == RTE_BE16(RTE_ARP_OP_REQUEST))
		return ipoib_mac_of_key(0);
	if (is_own(arrival, &arp->target))
		return ipoib_mac_of_key(ipoib_tables_own_mac(arrival->tables));
	if (ipoib_addr_is_unicast(&arp->target))
		return mac_of_interface(arrival, &arp->target);
	return ipoib_mac_of_key(BROADCAST_MAC);
}

static bool
translate_arp(struct arrival *arrival)
{
	struct ipoib_sighting sighting = {.kind = IPOIB_SEEN_IN_ARP};
	struct rte_pmd_ipoib_arp arp;
	struct rte_ether_addr target;
	struct rte_arp_hdr ether_arp;

	if (!ipoib_arp_decode(arrival->packet, arrival->len, &arp))
		return false;
	sighting.addr = arp.sender;
	arrival->ip_key =
		ipoib_ip_sender_key(arrival->sender.lid,
				    arrival->packet + offsetof(struct rte_pmd_ipoib_arp, sender_ip),
				    sizeof(arp.sender_ip));
	if (!introduce(arrival, &sighting))
		return false;
	ipoib_own_address_remove(&arrival->tables->own_addresses, arp.sender_ip);
	target = arp_target_mac(arrival, &arp);
	ether_arp = ipoib_arp_to_ether(&arp, &sighting.mac, &target);
	memcpy(arrival->packet, &ether_arp, sizeof(ether_arp));
	arrival->len = sizeof(ether_arp);
	return true;
}

static bool
narrow_option(void *context, const uint8_t *from, uint8_t *to)
{
	struct arrival *arrival = context;
	struct ipoib_sighting sighting = {
		.kind = ipoib_nd_type(arrival->packet) == ND_REDIRECT ? IPOIB_SEEN_IN_REDIRECT
								      : IPOIB_SEEN_IN_ND,
	};

	if (rte_pmd_ipoib_nd_option_read(&arrival->info, from, &sighting.addr, &sighting.nd_form) !=
		    0 ||
	    !introduce(arrival, &sighting))
		return false;
	ipoib_nd_ether_option_write(to, from[0], &sighting.mac);
	return true;
}

static bool
translate_ipv6(struct arrival *arrival)
{
	const struct ipoib_nd_translation narrowing = {
		RTE_PMD_IPOIB_ND_OPTION_LEN, IPOIB_ND_ETHER_OPTION_LEN, narrow_option, arrival};
	const uint8_t *claimed = ipoib_nd_target(arrival->packet, arrival->len, ND_NEIGHBOR_ADVERT);
	uint8_t translated[IPOIB_MAX_DATAGRAM];

	if (arrival->len >= IPOIB_IPV6_LEN)
		arrival->ip_key = ipoib_ip_sender_key(arrival->sender.lid,
						      arrival->packet + IPOIB_IPV6_AT(src_addr),
						      IPOIB_IPV6_ADDR_LEN);
	if (!ipoib_nd_is_message(arrival->packet, arrival->len))
		return true;
	if (claimed != NULL)
		ipoib_own_address_remove(&arrival->tables->own_addresses, ipoib_ipv6_tag(claimed));
	arrival->len = ipoib_nd_translate(arrival->packet, arrival->len, translated,
					  sizeof(translated), &narrowing);
	memcpy(arrival->packet, translated, arrival->len);
	return arrival->len != 0;
}

static void
translate_ipv4(struct arrival *arrival)
{
	struct rte_ether_addr client;
	uint32_t xid;

	if (arrival->len >= IPOIB_IPV4_LEN)
		arrival->ip_key = ipoib_ip_sender_key(arrival->sender.lid,
						      arrival->packet + IPOIB_IPV4_AT(src_addr),
						      sizeof(rte_be32_t));
	/* Replies are broadcast, so most of them are for other hosts. */
	if (ipoib_dhcp_is_reply(arrival->packet, arrival->len, &xid) &&
	    ipoib_dhcp_clients_find(&arrival->tables->dhcp_clients, xid, &client))
		ipoib_dhcp_reply_to_ether(arrival->packet,
					  ipoib_gid_guid(ipoib_addr_gid(&arrival->info.addr)),
					  &client);
}

bool
ipoib_ether_mac_is_at(const struct ipoib_tables *tables, uint64_t mac, const struct ipoib_gid *gid)
{
	struct rte_pmd_ipoib_addr addr;

	return !ipoib_peer_table_read(&tables->peers, ipoib_key_map_get(tables->peer_of_mac, mac),
				      &addr, NULL) ||
	       ipoib_may_be_one_port(ipoib_addr_gid(&addr), gid);
}

/*
 * The MAC under that key, or 0. The virtual functions of a port share its LID, and only the GRH
 * tells them apart. So the key may be another's, which sets `is_shared`.
 */
static uint64_t
mac_by_key(const struct ipoib_tables *tables, uint64_t key, const struct ipoib_grh *grh,
	   bool *is_shared)
{
	const uint64_t mac = ipoib_key_map_get(tables->mac_of_sender, key);

	*is_shared = mac != 0 && grh != NULL && !ipoib_ether_mac_is_at(tables, mac, &grh->sgid);
	return *is_shared ? 0 : mac;
}

/* The one that its ARP would give it. */
static uint64_t
mac_by_gid(const struct arrival *arrival, struct ipoib_sighting *sighting)
{
	uint64_t mac;

	sighting->mac = mac_of_interface(arrival, &sighting->addr);
	mac = ipoib_mac_key(&sighting->mac);
	/* A report that does not fit is made again for its next packet. */
	if (ipoib_key_map_get(arrival->tables->peer_of_mac, mac) == RTE_PMD_IPOIB_PEER_NONE)
		ipoib_tables_request_learn(arrival->tables, sighting);
	return mac;
}

/*
 * A host may send on another queue pair than the one that it receives on, so an unknown QPN is
 * first matched by its IP address. Failing that, the MAC stands for that QPN at that LID or, if
 * those are another's too, at that GID.
 */
static uint64_t
mac_of_sender(struct ipoib_rxq *rxq, const struct arrival *arrival, const struct ipoib_grh *grh)
{
	const struct ipoib_tables *tables = rxq->tables;
	const uint64_t sender_key = ipoib_sender_key(&arrival->sender);
	const uint32_t qpn = rte_pmd_ipoib_qpn(arrival->sender.qpn);
	struct ipoib_sighting sighting = {
		.kind = IPOIB_SEEN_SENDING, .sender = arrival->sender, .ip_key = arrival->ip_key};
	bool shares_qpn;
	uint64_t mac = mac_by_key(tables, sender_key, grh, &shares_qpn);

	if (mac != 0)
		return mac;
	sighting.addr = ipoib_addr_make(qpn, grh != NULL ? &grh->sgid : &(struct ipoib_gid){0});
	mac = mac_by_key(tables, arrival->ip_key, grh, &(bool){false});
	if (shares_qpn)
		return mac != 0 ? mac : mac_by_gid(arrival, &sighting);
	if (mac != 0)
		sighting.kind = IPOIB_SEEN_ON_ANOTHER_QP;
	sighting.mac = mac != 0 ? ipoib_mac_of_key(mac)
				: ipoib_mac_of_sender(rte_be_to_cpu_16(arrival->sender.lid), qpn);
	/* One report serves a whole run of packets. One that does not fit is made again later. */
	if ((sender_key != rxq->last_stranger || !ipoib_tables_is_learning(rxq->tables)) &&
	    ipoib_tables_request_learn(rxq->tables, &sighting))
		rxq->last_stranger = sender_key;
	return ipoib_mac_key(&sighting.mac);
}

static uint64_t
mac_of_group(rte_be16_t ether_type, const struct arrival *arrival)
{
	struct ipoib_ip_group group;
	struct rte_ether_addr mac;

	if (!ipoib_ip_destination_group(ether_type, arrival->packet, arrival->len, &group))
		return BROADCAST_MAC;
	mac = ipoib_mac_of_group(&group);
	return ipoib_mac_key(&mac);
}

static enum ipoib_counter
translate(rte_be16_t ether_type, struct arrival *arrival)
{
	switch (rte_be_to_cpu_16(ether_type)) {
	case RTE_ETHER_TYPE_IPV4:
		translate_ipv4(arrival);
		return IPOIB_NO_DROP;
	case RTE_ETHER_TYPE_IPV6:
		return translate_ipv6(arrival) ? IPOIB_NO_DROP : arrival->drop;
	case RTE_ETHER_TYPE_ARP:
		return translate_arp(arrival) ? IPOIB_NO_DROP : arrival->drop;
	default:
		return IPOIB_RX_ETHER_TYPE;
	}
}

enum ipoib_counter
ipoib_ether_receive(struct ipoib_rxq *rxq, struct rte_mbuf *m, const struct ipoib_grh *grh)
{
	uint8_t *datagram = rte_pktmbuf_mtod(m, uint8_t *);
	const rte_be16_t ether_type = ipoib_be16_at(datagram);
	const bool to_group = (m->ol_flags & rxq->layout.rx_multicast) != 0;
	struct arrival arrival = {
		.tables = rxq->tables,
		.sender = *rte_pmd_ipoib_mbuf_sender(m, &rxq->layout),
		.packet = datagram + IPOIB_HDR_LEN,
		.len = m->data_len - IPOIB_HDR_LEN,
		.drop = IPOIB_RX_MALFORMED,
	};
	enum ipoib_counter drop;

	IPOIB_LATCH_READ(&rxq->tables->info, &arrival.info);
	drop = translate(ether_type, &arrival);
	if (drop != IPOIB_NO_DROP)
		return drop;
	/* ARP and ND shrink, which they can only in a packet's last mbuf. */
	if (m->next != NULL && arrival.len != m->data_len - IPOIB_HDR_LEN)
		return IPOIB_RX_MALFORMED;
	if (arrival.source_mac == 0)
		arrival.source_mac = mac_of_sender(rxq, &arrival, grh);
	/* This overwrites the end of the GRH. */
	ipoib_ether_header_write(datagram,
				 to_group ? mac_of_group(ether_type, &arrival)
					  : ipoib_tables_own_mac(rxq->tables),
				 arrival.source_mac, ether_type);
	m->data_off -= IPOIB_ETHER_GROWTH;
	m->pkt_len += RTE_ETHER_HDR_LEN + arrival.len - m->data_len;
	m->data_len = RTE_ETHER_HDR_LEN + arrival.len;
	m->packet_type = ipoib_ether_packet_type(ether_type);
	m->ol_flags &= ~(rxq->layout.rx_multicast | rxq->layout.rx_broadcast);
	return IPOIB_NO_DROP;
}
