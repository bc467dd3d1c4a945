/* SPDX-License-Identifier: BSD-3-Clause */

/* Proxy ARP: for whom the gateway stands in, and which of its interfaces are on one link. */

#include "resolver/state.h"
#include "tables/route.h"

/* Two interfaces are on one link until so many tests in a row have not come round. */
#define LINK_TESTS 3
#define LINK_TEST_INTERVAL_MS 10000

bool
proxy_is_one_link(const struct resolver *resolver, const struct iface *a, const struct iface *b)
{
	return resolver->one_link[a->index][b->index] > 0;
}

static bool
are_paired(const struct iface *a, const struct iface *b)
{
	return a != b && a->routes == b->routes && a->config->proxy_arp && b->config->proxy_arp;
}

static bool
speaks_as(const struct iface *iface, const struct ip_addr *addr)
{
	return config_iface_has_address(iface->config, addr) ||
	       config_iface_is_arp_source(iface->config, addr);
}

const struct iface *
proxy_find_owner(const struct plan *plan, const struct iface *iface, const struct ip_addr *addr)
{
	if (speaks_as(iface, addr))
		return iface;
	for (unsigned int i = 0; iface->config->proxy_arp && i < plan->config->iface_count; i++) {
		if (are_paired(iface, plan->listed[i]) && speaks_as(plan->listed[i], addr))
			return plan->listed[i];
	}
	return NULL;
}

static void
set_one_link(struct resolver *resolver, unsigned int a, unsigned int b, uint8_t tests_left)
{
	resolver->one_link[a][b] = tests_left;
	resolver->one_link[b][a] = tests_left;
}

static bool
has_sent(const struct iface *iface, const struct ip_addr *addr, const union link_addr *link)
{
	union link_addr own;

	if (iface->port == NULL || !speaks_as(iface, addr))
		return false;
	own = port_link_addr(iface->port, NULL);
	return link_addr_equal(&own, link);
}

bool
proxy_is_echo(struct resolver *resolver, const struct iface *in, const struct ip_addr *addr,
	      const union link_addr *link)
{
	const struct plan *plan = resolver->worker->plan;

	/* Some ports hand back the broadcasts that were sent on them. */
	if (has_sent(in, addr, link))
		return true;
	for (unsigned int i = 0; in->config->proxy_arp && i < plan->config->iface_count; i++) {
		const struct iface *other = plan->listed[i];

		if (!are_paired(in, other) || !has_sent(other, addr, link))
			continue;
		if (!proxy_is_one_link(resolver, in, other))
			report_one_link(resolver, in, other);
		set_one_link(resolver, in->index, other->index, LINK_TESTS + 1);
		resolver->link_tests_due = RTE_MIN(resolver->link_tests_due,
						   resolver->worker->now + LINK_TEST_INTERVAL_MS);
		return true;
	}
	return false;
}

void
proxy_forget_link(struct resolver *resolver, const struct iface *iface)
{
	for (unsigned int other = 0; other < IFACE_SLOTS; other++)
		set_one_link(resolver, iface->index, other, 0);
}

/* A switch may part two interfaces with no change of either's link. */
void
proxy_test_links(struct resolver *resolver)
{
	const struct plan *plan = resolver->worker->plan;

	resolver->link_tests_due = UINT64_MAX;
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *a = plan->listed[i];
		const int own = config_iface_first(a->config, AF_INET);
		bool is_due = false;

		for (unsigned int j = 0; j < i; j++) {
			const uint8_t left = resolver->one_link[a->index][plan->listed[j]->index];

			if (left > 0)
				set_one_link(resolver, a->index, plan->listed[j]->index, left - 1);
			is_due |= left > 1;
		}
		if (is_due && own >= 0)
			arp_probe(resolver, &resolver->worker->ifaces[a->index],
				  iface_address(a, own));
		if (is_due)
			resolver->link_tests_due = resolver->worker->now + LINK_TEST_INTERVAL_MS;
	}
}

const struct iface *
proxy_far_side(const struct plan *plan, const struct iface *near, const struct ip_addr *host)
{
	const struct route_target *target;
	const struct iface *far;

	if (!near->config->proxy_arp)
		return NULL;
	target = route_lookup(plan, near->routes, host);
	if (target->type != ROUTE_CONNECTED)
		return NULL;
	far = &plan->ifaces[target->key.iface == near->index ? target->other_side
							     : target->key.iface];
	return are_paired(near, far) ? far : NULL;
}

/* A host that announces its own address must not be told that it is taken. */
const struct iface *
proxy_stands_in(struct resolver *resolver, const struct iface *near,
		const struct arp_message *request)
{
	const struct plan *plan = resolver->worker->plan;
	const struct neighbor_key here = {ip_addr_v4(request->target_ip), near->index};
	const struct neighbor_info *host = neighbor_find(resolver->gateway->neighbors, &here);
	const struct iface *far = proxy_far_side(plan, near, &here.addr);

	if (request->sender_ip == request->target_ip ||
	    proxy_find_owner(plan, near, &here.addr) != NULL)
		return NULL;
	if (far != NULL && !proxy_is_one_link(resolver, near, far) &&
	    (host == NULL || host->state != NEIGHBOR_REACHABLE))
		return far;
	if (near->config->relay == RELAY_YES && request->sender_ip != 0 &&
	    config_iface_subnet(near->config, &here.addr) >= 0)
		return near;
	return NULL;
}
