/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing on receive: which MAC a sender gets, and ARP's change of form. */

#include "datapath/ether.h"
#include "datapath/rx_queue.h"
#include "wire/arp.h"

#define MAX_MAC_SALT 4
#define BROADCAST_MAC RTE_BE64(0xffffffffffff0000)

/* The first of an interface's possible MACs that no other interface has. */
static struct rte_ether_addr
mac_of_interface(const struct ipoib_tables *tables, const struct rte_pmd_ipoib_addr *addr)
{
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

	return ipoib_key_map_get(tables->mac_of_sender, ipoib_sender_key(&sighting->sender)) ==
		       mac &&
	       (sighting->ip_key == 0 ||
		ipoib_key_map_get(tables->mac_of_sender, sighting->ip_key) == mac);
}

static uint64_t
ipv4_key(const struct rte_pmd_ipoib_sender *sender, rte_be32_t ip)
{
	return ip == RTE_IPV4_ANY ? 0 : ipoib_ipv4_sender_key(sender->lid, ip);
}

static struct rte_ether_addr
arp_target_mac(const struct ipoib_tables *tables, const struct rte_pmd_ipoib_arp *arp)
{
	struct rte_pmd_ipoib_info info;

	if (arp->opcode == RTE_BE16(RTE_ARP_OP_REQUEST))
		return ipoib_mac_of_key(0);
	IPOIB_LATCH_READ(&tables->info, &info);
	if (ipoib_addr_same_interface(&arp->target, &info.addr))
		return ipoib_mac_of_key(tables->own_mac);
	if (ipoib_addr_is_unicast(&arp->target))
		return mac_of_interface(tables, &arp->target);
	return ipoib_mac_of_key(BROADCAST_MAC);
}

static enum ipoib_counter
receive_arp(struct ipoib_tables *tables, struct rte_mbuf *m,
	    const struct rte_pmd_ipoib_sender *sender, uint64_t *source_mac)
{
	uint8_t *body = rte_pktmbuf_mtod_offset(m, uint8_t *, IPOIB_HDR_LEN);
	struct ipoib_sighting sighting = {.announced = true, .sender = *sender};
	struct rte_pmd_ipoib_arp arp;
	struct rte_ether_addr target;
	struct rte_arp_hdr ether_arp;

	if (!ipoib_arp_decode(body, m->data_len - IPOIB_HDR_LEN, &arp))
		return IPOIB_RX_MALFORMED;
	sighting.addr = arp.sender;
	sighting.mac = mac_of_interface(tables, &arp.sender);
	sighting.ip_key = ipv4_key(sender, arp.sender_ip);
	/* The application must not cache a MAC that leads nowhere. The sender will ask again. */
	if (!is_known(tables, &sighting) && !ipoib_tables_request_learn(tables, &sighting))
		return IPOIB_RX_LEARN_BACKLOG;

	target = arp_target_mac(tables, &arp);
	ether_arp = ipoib_arp_to_ether(&arp, &sighting.mac, &target);
	memcpy(body, &ether_arp, sizeof(ether_arp));
	m->data_len = IPOIB_HDR_LEN + sizeof(ether_arp);
	m->pkt_len = m->data_len;
	*source_mac = ipoib_mac_key(&sighting.mac);
	return IPOIB_NO_DROP;
}

/*
 * A host may send on another queue pair than the one that it receives on, so an unknown QPN is
 * first matched by its IP address. Failing that, the MAC stands for that QPN at that LID.
 */
static uint64_t
mac_of_ip_sender(struct ipoib_rxq *rxq, const struct rte_pmd_ipoib_sender *sender,
		 const struct ipoib_grh *grh, uint64_t ip_key)
{
	const struct ipoib_key_map *macs = rxq->tables->mac_of_sender;
	const uint64_t sender_key = ipoib_sender_key(sender);
	const uint32_t qpn = rte_pmd_ipoib_qpn(sender->qpn);
	struct ipoib_sighting sighting = {.sender = *sender, .ip_key = ip_key};
	uint64_t mac = ipoib_key_map_get(macs, sender_key);

	if (mac == 0)
		mac = ipoib_key_map_get(macs, ip_key);
	if (mac != 0)
		return mac;
	sighting.mac = ipoib_mac_of_sender(rte_be_to_cpu_16(sender->lid), qpn);
	sighting.addr = ipoib_addr_make(qpn, grh != NULL ? &grh->sgid : &(struct ipoib_gid){0});
	/* One report serves a whole run of packets. One that does not fit is made again later. */
	if ((sender_key != rxq->last_stranger || !ipoib_tables_is_learning(rxq->tables)) &&
	    ipoib_tables_request_learn(rxq->tables, &sighting))
		rxq->last_stranger = sender_key;
	return ipoib_mac_key(&sighting.mac);
}

static uint64_t
mac_of_ipv4_sender(struct ipoib_rxq *rxq, const struct rte_mbuf *m,
		   const struct rte_pmd_ipoib_sender *sender, const struct ipoib_grh *grh)
{
	rte_be32_t source = RTE_IPV4_ANY;

	ipoib_mbuf_copy_out(m, IPOIB_HDR_LEN + offsetof(struct rte_ipv4_hdr, src_addr),
			    sizeof(source), &source);
	return mac_of_ip_sender(rxq, sender, grh, ipv4_key(sender, source));
}

enum ipoib_counter
ipoib_ether_receive(struct ipoib_rxq *rxq, struct rte_mbuf *m, const struct ipoib_grh *grh)
{
	const struct rte_pmd_ipoib_sender *sender = rte_pmd_ipoib_mbuf_sender(m, &rxq->layout);
	uint8_t *datagram = rte_pktmbuf_mtod(m, uint8_t *);
	const rte_be16_t ether_type = ipoib_be16_at(datagram);
	const bool to_group = (m->ol_flags & rxq->layout.rx_multicast) != 0;
	enum ipoib_counter drop = IPOIB_NO_DROP;
	uint64_t source = 0;

	if (ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		source = mac_of_ipv4_sender(rxq, m, sender, grh);
	else if (ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		drop = receive_arp(rxq->tables, m, sender, &source);
	else
		drop = IPOIB_RX_ETHER_TYPE;
	if (drop != IPOIB_NO_DROP)
		return drop;
	ipoib_ether_header_write(datagram, to_group ? BROADCAST_MAC : rxq->tables->own_mac, source,
				 ether_type);
	rte_pktmbuf_prepend(m, IPOIB_ETHER_GROWTH);
	m->ol_flags &= ~(rxq->layout.rx_multicast | rxq->layout.rx_broadcast);
	return IPOIB_NO_DROP;
}
