/* SPDX-License-Identifier: BSD-3-Clause */

/* What ARP and neighbour discovery do alike with the hosts that they hear. */

#include "datapath/transmit.h"
#include "resolver/state.h"
#include "tables/target.h"

#define MULTICAST_GID_PREFIX 0xff
#define MULTICAST_QPN 0xffffff

bool
hosts_is_valid_link(const struct iface *iface, const union link_addr *link)
{
	static const uint8_t no_guid[8];
	const uint32_t qpn = rte_pmd_ipoib_qpn(link->ipoib.qpn);

	if (iface->framing != FRAMING_IPOIB)
		return rte_is_valid_assigned_ether_addr(&link->mac);
	/* QP 0 and QP 1 are for management, and the last QPN is for groups. */
	return qpn > 1 && qpn != MULTICAST_QPN && link->ipoib.gid[0] != MULTICAST_GID_PREFIX &&
	       memcmp(link->ipoib.gid + 8, no_guid, sizeof(no_guid)) != 0;
}

void
hosts_transmit(struct resolver *resolver, struct worker_iface *out, struct rte_mbuf *m,
	       uint16_t ether_type, const struct neighbor_info *host)
{
	if (m == NULL)
		return;
	if (host == NULL || neighbor_is_resolved(host->state))
		transmit_packet(resolver->worker, out, m, ether_type,
				host != NULL ? host->target : target_broadcast(out->iface));
	else
		transmit_to_address(resolver->worker, out, m, ether_type, &host->link.addr);
}

const struct neighbor_info *
hosts_learn(struct resolver *resolver, const struct neighbor_key *key,
	    const struct neighbor_link *link, bool is_answer, struct rte_mbuf *m, enum drop *fault)
{
	struct neighbor_table *neighbors = resolver->gateway->neighbors;
	const struct worker *worker = resolver->worker;
	const struct iface *iface = worker->ifaces[key->iface].iface;
	const struct neighbor_info *host = neighbor_find(neighbors, key);
	const struct neighbor_info before = host != NULL ? *host : (struct neighbor_info){0};
	const uint64_t former_port = link_addr_port(&before.link.addr);
	struct rte_pmd_ipoib_peer_info peer;

	*fault = neighbor_learn(neighbors, key, link, is_answer, worker->now);
	host = *fault == DROP_NONE ? neighbor_find(neighbors, key) : NULL;
	if (host == NULL)
		return NULL;
	if (former_port != 0 && former_port != link_addr_port(&link->addr))
		report_move(resolver, iface, &key->addr, &before.link.addr, &link->addr);
	if (!neighbor_is_resolved(host->state))
		return host;
	/* A host that got a new LID keeps its link address, so only its packets show it. */
	if (target_path(iface->port, host->target, &peer) &&
	    peer.lid != worker_sender_lid(worker, m))
		rte_pmd_ipoib_peer_refresh(iface->port->id, host->target);
	if (is_answer && before.was_asked_by_broadcast && port_spreads_peers(iface->port))
		steering_tell(resolver, host);
	return host;
}
