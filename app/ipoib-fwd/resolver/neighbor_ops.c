/* SPDX-License-Identifier: BSD-3-Clause */

/* What the neighbour table asks of the world. */

#include "datapath/icmp.h"
#include "datapath/output.h"
#include "resolver/state.h"
#include "tables/target.h"

static struct worker_iface *
iface_at(void *resolver, unsigned int index)
{
	return &((struct resolver *)resolver)->worker->ifaces[index];
}

static bool
on_place(void *resolver, const struct neighbor_key *key, struct neighbor_place *place)
{
	return plan_place_neighbor(((struct resolver *)resolver)->placing, key, place);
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

static uint16_t
on_mtu(void *resolver, unsigned int iface, uint64_t target)
{
	return target_mtu(&((struct resolver *)resolver)->placing->ifaces[iface], target);
}

/* Every host on the link pays for a broadcast, so a scan must not set their pace. */
static void
on_solicit(void *context, const struct neighbor_info *neighbor, bool unicast)
{
	struct resolver *resolver = context;
	struct worker_iface *out = iface_at(resolver, neighbor->key.iface);

	if (!iface_is_up(out->iface))
		return;
	if (!unicast && !limiter_allows(&resolver->solicit_limiter))
		worker_count(out, COUNT_SOLICITATIONS_LIMITED);
	else if (ip_is_v6(&neighbor->key.addr))
		nd_solicit(resolver, neighbor, unicast);
	else
		arp_solicit(resolver, neighbor, unicast);
}

static void
on_deliver(void *context, struct adjacency *adj, unsigned int iface, struct rte_mbuf *m)
{
	struct resolver *resolver = context;

	if (arp_is_held_request(m))
		arp_finish_held_request(resolver, m, true);
	else
		output_deliver(resolver->worker, iface_at(resolver, iface), adj, m);
}

static void
on_drop(void *context, unsigned int iface, struct rte_mbuf *m, enum drop reason)
{
	struct resolver *resolver = context;

	if (arp_is_held_request(m))
		arp_finish_held_request(resolver, m, false);
	else if (reason == DROP_NEIGHBOR_UNREACHABLE) /* the others say nothing about the host */
		icmp_reject(resolver->worker, iface_at(resolver, iface), m, reason,
			    ICMP_ERROR_NO_HOST, 0);
	else
		worker_drop(iface_at(resolver, iface), m, reason);
}

const struct neighbor_ops resolver_neighbor_ops = {
	.place = on_place,
	.open = on_open,
	.release = on_release,
	.mtu = on_mtu,
	.solicit = on_solicit,
	.deliver = on_deliver,
	.drop = on_drop,
};
