/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/target.h"

#include "datapath/link.h"

int
target_open(const struct iface *iface, const union link_addr *link, uint64_t *target)
{
	if (iface->type == LINK_IPOIB)
		return rte_pmd_ipoib_peer_open(iface->port_id, &link->ipoib, target);
	*target = link_mac_target(&link->mac);
	return 0;
}

void
target_release(const struct iface *iface, uint64_t target)
{
	if (iface->type == LINK_IPOIB)
		rte_pmd_ipoib_peer_release(iface->port_id, target);
}

static bool
get_path(const struct iface *iface, uint64_t target, struct rte_pmd_ipoib_peer_info *peer)
{
	return iface->type == LINK_IPOIB &&
	       rte_pmd_ipoib_peer_info_get(iface->port_id, target, peer) == 0 &&
	       peer->state == RTE_PMD_IPOIB_PEER_READY;
}

uint16_t
target_mtu(const struct iface *iface, uint64_t target)
{
	struct rte_pmd_ipoib_peer_info peer;
	uint16_t mtu = iface_mtu(iface);

	return get_path(iface, target, &peer) ? RTE_MIN(mtu, peer.mtu) : mtu;
}

uint16_t
target_lid(const struct iface *iface, uint64_t target)
{
	struct rte_pmd_ipoib_peer_info peer;

	return get_path(iface, target, &peer) ? peer.lid : 0;
}
