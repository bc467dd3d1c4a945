/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet framing on transmit: ARP, ND and DHCP, which have link addresses inside. */

#include "datapath/ether.h"
#include "wire/arp.h"
#include "wire/nd.h"

#define MAX_PAYLOAD (IPOIB_MAX_DATAGRAM - IPOIB_HDR_LEN)

struct rewrite {
	struct ipoib_tables *tables;
	struct rte_pmd_ipoib_info info; /* with the address that the receiver is to be told */
	bool to_all;
	enum rte_pmd_ipoib_nd_form nd_form;
	uint8_t nd_type;
};

static bool
address_of_mac(const struct ipoib_tables *tables, struct rte_ether_addr mac,
	       struct rte_pmd_ipoib_addr *addr)
{
	return ipoib_peer_table_read(&tables->peers,
				     ipoib_key_map_get(tables->peer_of_mac, ipoib_mac_key(&mac)),
				     addr, NULL) &&
	       ipoib_addr_is_unicast(addr);
}

/* All zero where the MAC stands for no address, as in a request. */
static struct rte_pmd_ipoib_addr
arp_target_addr(const struct rewrite *rewrite, const struct rte_arp_hdr *arp)
{
	const struct rte_ether_addr mac = arp->arp_data.arp_tha;
	const struct rte_ether_addr sender = arp->arp_data.arp_sha;
	struct rte_pmd_ipoib_addr addr;

	if (arp->arp_opcode == RTE_BE16(RTE_ARP_OP_REPLY)) {
		if (rte_is_same_ether_addr(&mac, &sender))
			return rewrite->info.addr;
		if (rte_is_broadcast_ether_addr(&mac))
			return rewrite->info.broadcast;
		if (address_of_mac(rewrite->tables, mac, &addr))
			return addr;
	}
	return (struct rte_pmd_ipoib_addr){0};
}

static size_t
rewrite_arp(const struct rewrite *rewrite, const uint8_t *packet, size_t len, uint8_t *out)
{
	struct rte_pmd_ipoib_addr target;
	struct rte_arp_hdr ether_arp;
	struct rte_pmd_ipoib_arp arp;

	if (!ipoib_ether_arp_decode(packet, len, &ether_arp))
		return 0;
	target = arp_target_addr(rewrite, &ether_arp);
	/* Whatever MAC the application gave as the sender, only the port's address receives. */
	arp = ipoib_arp_from_ether(&ether_arp, &rewrite->info.addr, &target);
	if (arp.sender_ip != 0)
		ipoib_own_address_add(&rewrite->tables->own_addresses, arp.sender_ip);
	memcpy(out, &arp, sizeof(arp));
	return sizeof(arp);
}

static bool
widen_option(void *context, const uint8_t *from, uint8_t *to)
{
	const struct rewrite *rewrite = context;
	struct rte_pmd_ipoib_addr addr;

	/* Only a redirect speaks of another host. */
	if (rewrite->nd_type != ND_REDIRECT ||
	    !address_of_mac(rewrite->tables, ipoib_nd_ether_option_mac(from), &addr))
		addr = rewrite->info.addr;
	rte_pmd_ipoib_nd_option_write(to, from[0], &addr, rewrite->nd_form);
	return true;
}

static size_t
rewrite_nd(struct rewrite *rewrite, const uint8_t *packet, size_t len, uint8_t *out)
{
	const struct ipoib_nd_translation widening = {
		IPOIB_ND_ETHER_OPTION_LEN, RTE_PMD_IPOIB_ND_OPTION_LEN, widen_option, rewrite};
	const uint8_t *target = ipoib_nd_target(packet, len, ND_NEIGHBOR_SOLICIT);

	/* Only its target reads a solicitation's option, and an IPv6 address ends like a GID. */
	if (rewrite->to_all && target != NULL) {
		const struct rte_pmd_ipoib_addr stand_in =
			ipoib_addr_make(0, (const struct ipoib_gid *)target);

		ipoib_tables_addr_for_peer(rewrite->tables, &stand_in, &rewrite->info.addr);
	}
	rewrite->nd_type = ipoib_nd_type(packet);
	return ipoib_nd_translate(packet, len, out, MAX_PAYLOAD, &widening);
}

/* Anything else for the server's port, such as a relay's message, passes as it is. */
static size_t
rewrite_dhcp(const struct rewrite *rewrite, const uint8_t *packet, size_t len, uint8_t *out)
{
	struct ipoib_dhcp_client client;
	size_t new_len = 0;

	memcpy(out, packet, len);
	if (len + IPOIB_DHCP_GROWTH <= MAX_PAYLOAD)
		new_len = ipoib_dhcp_request_from_ether(
			out, len, ipoib_gid_guid(ipoib_addr_gid(&rewrite->info.addr)), &client);
	if (new_len == 0)
		return len;
	ipoib_dhcp_clients_remember(&rewrite->tables->dhcp_clients, &client);
	return new_len;
}

size_t
ipoib_ether_rewrite(struct ipoib_tables *tables, const struct rte_mbuf *m,
		    const struct ipoib_datagram *datagram, uint8_t *payload)
{
	struct rewrite rewrite = {.tables = tables, .nd_form = datagram->nd_form};
	const uint32_t len = datagram->len - IPOIB_HDR_LEN;
	struct rte_pmd_ipoib_addr peer;
	uint8_t copy[MAX_PAYLOAD];
	const uint8_t *packet = rte_pktmbuf_read(m, datagram->header_len, len, copy);

	if (packet == NULL)
		return 0;
	IPOIB_LATCH_READ(&tables->info, &rewrite.info);
	rewrite.to_all = datagram->mac == 0;
	if (!rewrite.to_all && ipoib_peer_table_read(&tables->peers, datagram->peer, &peer, NULL))
		ipoib_tables_addr_for_peer(tables, &peer, &rewrite.info.addr);
	/* Hosts take our address from any ARP or ND that they overhear, and leave their queues. */
	if (rewrite.to_all && tables->rx_queues > 1 &&
	    datagram->ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4)) {
		__atomic_store_n(&tables->announced, true, __ATOMIC_RELAXED);
		ipoib_wake(tables->waker);
	}
	if (datagram->ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		return rewrite_arp(&rewrite, packet, len, payload);
	if (datagram->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6))
		return rewrite_nd(&rewrite, packet, len, payload);
	return rewrite_dhcp(&rewrite, packet, len, payload);
}
