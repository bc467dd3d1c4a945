/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeps each IPoIB host on its own receive queue. What the gateway sends to everybody names the
 * first queue, and Linux takes that up.
 */

#include "resolver/state.h"
#include "tables/route.h"
#include "wire/ipv4.h"

/* Each move may reorder a host's packets, and one with a fixed entry never moves. */
#define STEER_INTERVAL_MS 1000

static const struct pace_limit steered_hosts = {.rate = 8000, .burst = 256};

void
steering_tell(struct resolver *resolver, const struct neighbor_info *neighbor)
{
	struct worker_iface *out = &resolver->worker->ifaces[neighbor->key.iface];

	for (unsigned int i = 0; i < out->iface->config->address_count; i++) {
		const struct ip_prefix *own = &out->iface->config->addresses[i].prefix;
		const bool is_for_all =
			ip_is_link_local(&own->addr) && ip_is_v6(&neighbor->key.addr);

		if (!iface_may_use(out->iface, i) ||
		    !(is_for_all || ip_prefix_contains(own, &neighbor->key.addr)))
			continue;
		if (ip_is_v6(&own->addr))
			nd_announce(resolver, out, &own->addr, neighbor);
		else
			arp_announce(resolver, out, &own->addr, neighbor);
	}
	neighbor_note_told(resolver->gateway->neighbors, &neighbor->key, resolver->worker->now);
}

/* For a host that has sent to the first queue. */
static bool
needs_telling(const struct iface *iface, const struct neighbor_info *host, uint64_t now)
{
	union link_addr first, its_own;

	if (!neighbor_is_resolved(host->state) || now < host->told_at + STEER_INTERVAL_MS)
		return false;
	first = port_link_addr(iface->port, NULL);
	its_own = port_link_addr(iface->port, &host->link.addr);
	return !link_addr_equal(&first, &its_own);
}

void
steering_correct(struct resolver *resolver, struct worker_iface *in, const struct neighbor_key *key)
{
	const struct neighbor_info *host = neighbor_find(resolver->gateway->neighbors, key);
	const uint64_t now = resolver->worker->now;

	if (host == NULL || !needs_telling(in->iface, host, now) ||
	    !pace_take(&resolver->budgets.ifaces[key->iface].steering, steered_hosts, 1, now))
		return;
	worker_count(in, COUNT_HOSTS_STEERED);
	steering_tell(resolver, host);
}

static void
check_host(struct worker *worker, struct worker_iface *in, const struct neighbor_key *key)
{
	struct neighbor_info host;

	if (key->iface == in->iface->index &&
	    neighbor_read(worker->gateway->neighbors, key, &host) &&
	    needs_telling(in->iface, &host, worker->now))
		resolver_submit_stray(worker, in, key);
}

/* A packet from afar was sent by the router that leads back there. */
static void
check_source(struct worker *worker, struct worker_iface *in, const struct ip_addr *source)
{
	const struct route_target *back = route_lookup(worker->plan, in->iface->routes, source);

	if (back->type == ROUTE_NEXT_HOP)
		check_host(worker, in, &back->key);
	else if (back->type != ROUTE_MULTIPATH)
		check_host(worker, in, &(struct neighbor_key){*source, in->iface->index});
	for (unsigned int i = 0; back->type == ROUTE_MULTIPATH && i < back->hops->count; i++)
		check_host(worker, in, &route_hop(worker->plan, back->hops, i)->key);
}

static bool
read_source(const struct rte_mbuf *m, struct ip_addr *source)
{
	const struct rte_pmd_ipoib_hdr *link =
		rte_pktmbuf_mtod(m, const struct rte_pmd_ipoib_hdr *);
	const struct rte_ipv4_hdr *ipv4 = (const struct rte_ipv4_hdr *)(link + 1);
	const struct ipv6_header *ipv6 = (const struct ipv6_header *)(link + 1);

	if (m->data_len >= sizeof(*link) + sizeof(*ipv4) &&
	    link->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		*source = ip_addr_v4(ipv4->src_addr);
	else if (m->data_len >= sizeof(*link) + sizeof(*ipv6) &&
		 link->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6))
		*source = ip_addr_v6(ipv6->source);
	else
		return false;
	return true;
}

void
resolver_sample_first_queue(struct worker *worker, struct worker_iface *in,
			    struct rte_mbuf *const *frames, unsigned int count)
{
	struct ip_addr last = {0}, source;

	for (unsigned int i = 0; i < count; i++) {
		if ((frames[i]->ol_flags & worker->ipoib_layout.rx_multicast) != 0 ||
		    !read_source(frames[i], &source) || ip_addr_equal(&source, &last))
			continue;
		check_source(worker, in, &source);
		last = source;
	}
}
