/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/target.h"

int
target_open(const struct port *port, const union link_addr *link, uint64_t *target)
{
	if (port->type == LINK_IPOIB)
		return rte_pmd_ipoib_peer_open(port->id, &link->ipoib, target);
	*target = target_of_mac(&link->mac);
	return 0;
}

void
target_release(const struct port *port, uint64_t target)
{
	if (port->type == LINK_IPOIB)
		rte_pmd_ipoib_peer_release(port->id, target);
}

bool
target_path(const struct port *port, uint64_t target, struct rte_pmd_ipoib_peer_info *peer)
{
	*peer = (struct rte_pmd_ipoib_peer_info){0};
	return port != NULL && port->type == LINK_IPOIB &&
	       rte_pmd_ipoib_peer_info_get(port->id, target, peer) == 0 &&
	       peer->state == RTE_PMD_IPOIB_PEER_READY;
}

struct neighbor_mtu
target_neighbor_mtu(const struct iface *iface, uint64_t target)
{
	struct rte_pmd_ipoib_peer_info peer;
	struct rte_pmd_ipoib_info info;
	uint16_t mtu = iface_mtu(iface), datagram_mtu;

	if (mtu == 0 || iface->framing != FRAMING_IPOIB)
		return (struct neighbor_mtu){mtu, mtu};
	port_ipoib_info(iface->port, &info);
	datagram_mtu = RTE_MIN(mtu, info.mtu);
	if (!target_path(iface->port, target, &peer)) {
		const bool may_connect = info.mode == RTE_PMD_IPOIB_MODE_CONNECTED &&
					 (peer.addr.flags & RTE_PMD_IPOIB_ADDR_FLAG_RC) != 0;

		return (struct neighbor_mtu){may_connect ? mtu : datagram_mtu, 0};
	}
	/* The peer may refuse the connection, or announce less. */
	if (peer.mtu == RTE_PMD_IPOIB_MAX_MTU && peer.transport != RTE_PMD_IPOIB_TRANSPORT_RC)
		return (struct neighbor_mtu){mtu, datagram_mtu};
	mtu = RTE_MIN(mtu, peer.mtu);
	return (struct neighbor_mtu){mtu, mtu};
}

union link_addr
target_group(const struct port *port, const struct ip_addr *group)
{
	const uint8_t *ip = group->bytes;
	struct rte_pmd_ipoib_info info;
	union link_addr link = {0};

	/* RFC 2464 and RFC 1112. */
	if (port_ipoib_info(port, &info) == NULL)
		link.mac = ip_is_v6(group) ? (struct rte_ether_addr){{0x33, 0x33, ip[12], ip[13],
								      ip[14], ip[15]}}
					   : (struct rte_ether_addr){{0x01, 0x00, 0x5e,
								      ip[1] & 0x7f, ip[2], ip[3]}};
	else if (ip_is_v6(group))
		rte_pmd_ipoib_group_of_ipv6(&info, ip, &link.ipoib);
	else
		rte_pmd_ipoib_group_of_ipv4(&info, group->v4, &link.ipoib);
	return link;
}
