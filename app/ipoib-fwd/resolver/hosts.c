/* SPDX-License-Identifier: BSD-3-Clause */

/* What ARP and neighbour discovery do alike with the hosts that they hear. */

#include "resolver/state.h"
#include "tables/target.h"

#define MULTICAST_GID_PREFIX 0xff
#define MULTICAST_QPN 0xffffff
/* 100 a second, and as many at once. Many interfaces may share a LID. */
#define NEW_ADDRESS_COST_MS 10
#define NEW_ADDRESS_CREDIT_MS 1000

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

/*
 * Each new link address may cost a path query, a connection, and room in the driver for the answer
 * that awaits them. A host can make up any number of addresses, but not its LID.
 */
bool
hosts_admit(struct resolver *resolver, const struct neighbor_key *key, const union link_addr *link,
	    struct rte_mbuf *m)
{
	const struct worker *worker = resolver->worker;
	const struct neighbor_info *host;
	struct sender_watch *watch;

	if (worker->ifaces[key->iface].framing != FRAMING_IPOIB)
		return true;
	watch = &resolver->senders[rte_be_to_cpu_16(
					   rte_pmd_ipoib_mbuf_sender(m, &worker->ipoib_layout)
						   ->lid) %
				   SENDER_WATCHES];
	host = neighbor_find(resolver->gateway->neighbors, key);
	if (link_addr_equal(&watch->link, link) ||
	    (host != NULL && link_addr_equal(&host->link.addr, link)))
		return true;
	if (watch->paid_until >= worker->now + NEW_ADDRESS_CREDIT_MS)
		return false;
	watch->paid_until = RTE_MAX(watch->paid_until, worker->now) + NEW_ADDRESS_COST_MS;
	watch->link = *link;
	return true;
}

void
hosts_tell(struct resolver *resolver, const struct neighbor_info *neighbor)
{
	struct worker_iface *out = &resolver->worker->ifaces[neighbor->key.iface];

	for (unsigned int i = 0; i < out->iface->config->address_count; i++) {
		const struct ip_prefix *own = &out->iface->config->addresses[i].prefix;

		if (!iface_may_use(out->iface, i) || !ip_prefix_contains(own, &neighbor->key.addr))
			continue;
		if (ip_is_v6(&own->addr))
			nd_announce(resolver, out, &own->addr, neighbor);
		else
			arp_announce(resolver, out, &own->addr, neighbor);
	}
}

const struct neighbor_info *
hosts_learn(struct resolver *resolver, const struct neighbor_key *key,
	    const struct neighbor_link *link, struct rte_mbuf *m, enum drop *fault)
{
	struct neighbor_table *neighbors = resolver->gateway->neighbors;
	const struct worker *worker = resolver->worker;
	const struct port *port = worker->ifaces[key->iface].iface->port;
	const struct neighbor_info *host = neighbor_find(neighbors, key);
	const bool was_asked_by_broadcast = host != NULL && host->state == NEIGHBOR_INCOMPLETE;
	struct rte_pmd_ipoib_peer_info peer;

	*fault = neighbor_learn(neighbors, key, link, worker->now);
	host = *fault == DROP_NONE ? neighbor_find(neighbors, key) : NULL;
	if (host == NULL)
		return NULL;
	/* A host that got a new LID keeps its link address, so only its packets' source shows it.
	 */
	if (target_path(port, host->target, &peer) &&
	    peer.lid != rte_be_to_cpu_16(rte_pmd_ipoib_mbuf_sender(m, &worker->ipoib_layout)->lid))
		rte_pmd_ipoib_peer_refresh(port->id, host->target);
	if (was_asked_by_broadcast && port_spreads_peers(port))
		hosts_tell(resolver, host);
	return host;
}
