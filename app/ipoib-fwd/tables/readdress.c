/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/readdress.h"

#include <stdlib.h>

#include "tables/route.h"

/* Counts the addresses that only the first has, or gives -1 if one of them is in the tables. */
static int
count_extra(const struct plan *plan, unsigned int index, const struct config_iface *first,
	    const struct config_iface *second)
{
	int count = 0;

	for (unsigned int i = 0; i < first->address_count; i++) {
		const struct ip_addr *addr = &first->addresses[i].prefix.addr;

		if (config_iface_has_address(second, addr))
			continue;
		if (config_iface_subnet(&plan->written->ifaces[index], addr) < 0 ||
		    (!ip_is_link_local(addr) &&
		     route_match(plan, plan->listed[index]->routes, addr)->type != ROUTE_CONNECTED))
			return -1;
		count++;
	}
	return count;
}

static bool
differs_outside_the_tables(const struct plan *plan, const struct config *config)
{
	bool differs = false;

	for (unsigned int i = 0; i < config->iface_count; i++) {
		const struct config_iface *old = &plan->config->ifaces[i];
		const struct config_iface *iface = &config->ifaces[i];
		const int added = count_extra(plan, i, iface, old);
		const int removed = count_extra(plan, i, old, iface);

		if (added < 0 || removed < 0)
			return false;
		differs |= added + removed > 0 || iface->proxy_arp != old->proxy_arp ||
			   iface->relay != old->relay;
	}
	return differs;
}

/* What the resolver writes is left out, and comes over when that takes the plan. */
static void
copy_iface(struct plan *copy, const struct iface *old, unsigned int position)
{
	const struct config_iface *config = &copy->config->ifaces[position];
	struct iface *iface = &copy->ifaces[old->index];

	copy->listed[position] = iface;
	*iface = (struct iface){.config = config,
				.routes = &copy->tables[config->table],
				.index = old->index,
				.framing = old->framing,
				.has_ipv6 = old->has_ipv6};
	for (unsigned int i = 0; i < config->address_count; i++) {
		const int same = config_iface_address(old->config, iface_address(iface, i));

		iface->subnets[i] = same >= 0 ? old->subnets[same] : NULL;
	}
	source_ranges_build(&copy->sources[iface->index], copy->config, config);
}

/* Gives the plan that it was made from. */
static struct plan *
free_copy(struct plan *copy)
{
	struct plan *original = copy->original;

	for (unsigned int i = 0; i < RTE_DIM(copy->ports); i++)
		free(copy->ports[i].vlans);
	free(copy->merger);
	free(copy);
	return original;
}

struct plan *
plan_readdress(struct plan *plan, const struct mirror *mirror)
{
	struct merger *merger =
		plan->merger != NULL ? merger_readdress(plan->merger, plan->written, mirror) : NULL;
	struct plan *copy = merger != NULL && differs_outside_the_tables(plan, &merger->config)
				    ? calloc(1, sizeof(*copy))
				    : NULL;

	if (copy == NULL) {
		free(merger);
		return plan;
	}
	memcpy(copy, plan, offsetof(struct plan, ports));
	copy->config = &merger->config;
	copy->written = plan->written;
	copy->merger = merger;
	copy->original = plan;
	for (unsigned int i = 0; i < plan->config->iface_count; i++)
		copy_iface(copy, plan->listed[i], i);
	for (const struct plan_port *attached = plan->ports;
	     attached < plan->ports + RTE_DIM(plan->ports); attached++) {
		if (attached->port != NULL &&
		    plan_attach(copy, attached->first->config->port, attached->port) < 0)
			return free_copy(copy);
	}
	return copy;
}

void
plan_free_earlier_copies(struct plan *plan)
{
	plan->original = plan_free_copies(plan->original);
}

struct plan *
plan_free_copies(struct plan *plan)
{
	while (plan != NULL && plan->original != NULL)
		plan = free_copy(plan);
	return plan;
}
