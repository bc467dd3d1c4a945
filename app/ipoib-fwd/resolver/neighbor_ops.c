/* SPDX-License-Identifier: BSD-3-Clause */

/* What the neighbour table asks of the world. */

#include "datapath/icmp.h"
#include "datapath/output.h"
#include "resolver/state.h"
#include "tables/target.h"

/* A port has 65534 peer handles. The rest are for groups, for answers, and for changing hands. */
#define IPOIB_NEIGHBORS 60000

static struct worker_iface *
iface_at(void *resolver, unsigned int index)
{
	return &((struct resolver *)resolver)->worker->ifaces[index];
}

static bool
on_place(void *resolver, const struct neighbor_key *key, struct neighbor_place *place)
{
	const struct plan *plan = ((struct resolver *)resolver)->placing;
	const struct iface *iface = &plan->ifaces[key->iface];

	if (!plan_place_neighbor(plan, key, place) ||
	    config_iface_is_arp_source(iface->config, &key->addr))
		return false;
	place->tenant = iface->config->table;
	place->iface_limit = iface->framing == FRAMING_IPOIB ? IPOIB_NEIGHBORS : 0;
	return true;
}

static int
on_open(void *resolver, unsigned int iface, const union link_addr *link, uint64_t *target)
{
	const struct port *port = iface_at(resolver, iface)->iface->port;
	int ret = target_open(port, link, target);

	return ret < 0 ? ret : port->type == LINK_IPOIB;
}

static void
on_release(void *resolver, unsigned int iface, uint64_t target)
{
	releases_add(resolver, iface_at(resolver, iface)->iface->port, target);
}

/* With no MTU a packet draws an error, while the port would drop it unseen. */
static struct neighbor_mtu
on_mtu(void *resolver, unsigned int index, uint64_t target)
{
	const struct iface *iface = &((struct resolver *)resolver)->placing->ifaces[index];

	return iface_is_up(iface) ? target_neighbor_mtu(iface, target) : (struct neighbor_mtu){0};
}

static void
on_find_mtu(void *resolver, unsigned int iface, uint64_t target)
{
	const struct worker_port *tx = iface_at(resolver, iface)->tx;
	struct rte_pmd_ipoib_peer_info peer;

	if (target_path(tx->port, target, &peer))
		rte_pmd_ipoib_peer_connect(tx->port->id, target, tx->queue);
	else
		rte_pmd_ipoib_peer_refresh(tx->port->id, target);
}

static enum drop
on_solicit(void *context, const struct neighbor_info *neighbor, bool unicast)
{
	struct resolver *resolver = context;
	struct worker_iface *out = iface_at(resolver, neighbor->key.iface);

	if (!iface_is_up(out->iface))
		return DROP_LINK_DOWN;
	/* IPv6 cannot ask until duplicate address detection has ended. */
	if (iface_source_for(out->iface, &neighbor->key.addr) == NULL)
		return DROP_ADDRESS_NOT_USABLE;
	if (!unicast && !budget_allows_broadcast(resolver, neighbor)) {
		worker_count(out, COUNT_SOLICITATIONS_LIMITED);
		return DROP_NEIGHBOR_NOT_ASKED;
	}
	if (ip_is_v6(&neighbor->key.addr))
		nd_solicit(resolver, neighbor, unicast);
	else
		arp_solicit(resolver, neighbor, unicast);
	return DROP_NONE;
}

static void
on_report(void *resolver, const struct neighbor_info *hop)
{
	report_next_hop(resolver, hop);
}

static void
on_deliver(void *context, struct adjacency *adj, unsigned int iface, struct rte_mbuf *m)
{
	struct resolver *resolver = context;

	if (arp_is_held_request(m))
		arp_finish_held_request(resolver, m, iface_at(resolver, iface)->iface);
	else
		output_deliver(resolver->worker, iface_at(resolver, iface), adj, m);
}

/* Only silence and the lack of a path say anything about the host. */
static void
on_drop(void *context, unsigned int iface, struct rte_mbuf *m, enum drop reason)
{
	struct resolver *resolver = context;

	if (arp_is_held_request(m))
		arp_finish_held_request(resolver, m, NULL);
	else if (reason == DROP_NEIGHBOR_UNREACHABLE || reason == DROP_NO_PATH)
		icmp_reject(resolver->worker, iface_at(resolver, iface), m, reason, ERROR_NO_HOST,
			    0);
	else
		worker_drop(iface_at(resolver, iface), m, reason);
}

const struct neighbor_ops resolver_neighbor_ops = {
	.place = on_place,
	.open = on_open,
	.release = on_release,
	.mtu = on_mtu,
	.find_mtu = on_find_mtu,
	.solicit = on_solicit,
	.report = on_report,
	.deliver = on_deliver,
	.drop = on_drop,
};
