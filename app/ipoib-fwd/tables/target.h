/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_TARGET_H
#define FWD_TABLES_TARGET_H

/* An adjacency's target: a MAC, or a peer handle that the driver must get back. Lcore-safe. */

#include "tables/iface.h"
#include "tables/neighbor.h"

/* Returns 0 or a negative errno. */
int target_open(const struct port *port, const union link_addr *link, uint64_t *target);
void target_release(const struct port *port, uint64_t target);
struct neighbor_mtu target_neighbor_mtu(const struct iface *iface, uint64_t target);

/* False on Ethernet, and while the path is unknown. For any thread. */
bool target_path(const struct port *port, uint64_t target, struct rte_pmd_ipoib_peer_info *peer);

static inline uint64_t
target_of_mac(const void *mac)
{
	uint64_t target = 0;

	memcpy(&target, mac, RTE_ETHER_ADDR_LEN);
	return target;
}

static inline uint64_t
target_broadcast(const struct iface *iface)
{
	return iface->framing == FRAMING_IPOIB ? RTE_PMD_IPOIB_PEER_BROADCAST : UINT64_MAX;
}

/* Less than the interface's in connected mode, because groups take only datagrams. */
static inline uint16_t
target_group_mtu(const struct iface *iface)
{
	return target_neighbor_mtu(iface, target_broadcast(iface)).expected;
}

/* The link address of a multicast group of either IP version. */
union link_addr target_group(const struct port *port, const struct ip_addr *group);

#endif /* FWD_TABLES_TARGET_H */
