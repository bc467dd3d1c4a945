/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/route.h"

#include <stdlib.h>

static enum route_type
type_in_subnet(const struct config_iface *iface, const struct ip_addr *addr)
{
	if (config_iface_has_address(iface, addr))
		return ROUTE_LOCAL;
	return config_iface_subnet(iface, addr) < 0 ? ROUTE_NOT_UNICAST : ROUTE_CONNECTED;
}

const struct route_target *
route_lookup(const struct plan *plan, const struct route_table *table,
	     const struct ip_addr *destination)
{
	const struct route_target *target;
	enum route_type type;

	if (!ip_is_routable(destination) ||
	    (!ip_is_v6(destination) && destination->bytes[0] >= IPV4_FIRST_GROUP &&
	     table->ipv4_limit == IPV4_FIRST_GROUP))
		return &plan->targets[ip_is_group(destination) ? ROUTE_NOT_UNICAST : ROUTE_MARTIAN];
	target = route_match(plan, table, destination);
	if (target->type != ROUTE_CONNECTED)
		return target;
	type = type_in_subnet(plan->ifaces[target->key.iface].config, destination);
	if (type == ROUTE_CONNECTED && target->other_side != target->key.iface)
		type = type_in_subnet(plan->ifaces[target->other_side].config, destination);
	return type == ROUTE_CONNECTED ? target : &plan->targets[type];
}

bool
route_uses_iface(const struct plan *plan, const struct route_target *target, unsigned int iface)
{
	if (target->type == ROUTE_CONNECTED)
		return target->key.iface == iface || target->other_side == iface;
	if (target->type != ROUTE_MULTIPATH)
		return target->type == ROUTE_NEXT_HOP && target->key.iface == iface;
	for (unsigned int i = 0; i < target->hops->count; i++) {
		if (route_hop(plan, target->hops, i)->key.iface == iface)
			return true;
	}
	return false;
}

unsigned int
route_neighbors(const struct plan *plan, const struct route_target *target,
		const struct ip_addr *host, struct neighbor_key keys[CONFIG_MAX_ROUTE_HOPS])
{
	switch (target->type) {
	case ROUTE_CONNECTED:
		keys[0] = (struct neighbor_key){*host, target->key.iface};
		keys[1] = (struct neighbor_key){*host, target->other_side};
		return target->other_side == target->key.iface ? 1 : 2;
	case ROUTE_NEXT_HOP:
		keys[0] = target->key;
		return 1;
	case ROUTE_MULTIPATH:
		for (unsigned int i = 0; i < target->hops->count; i++)
			keys[i] = route_hop(plan, target->hops, i)->key;
		return target->hops->count;
	default:
		return 0;
	}
}

const struct route_target *
route_find_hop(const struct plan *plan, const struct neighbor_key *key)
{
	/* A target starts with its key. */
	return bsearch(key, plan->targets + FIRST_HOP_TARGET, plan->hop_count,
		       sizeof(*plan->targets), neighbor_key_compare);
}

/* The next hops' targets are sorted by interface, so those of one follow each other. */
static uint32_t
first_hop_from(const struct plan *plan, unsigned int iface)
{
	uint32_t low = FIRST_HOP_TARGET, high = FIRST_HOP_TARGET + plan->hop_count;

	while (low < high) {
		const uint32_t middle = low + (high - low) / 2;

		if (plan->targets[middle].key.iface < iface)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct hop_values
route_hop_values(const struct plan *plan, unsigned int iface)
{
	const uint32_t first = first_hop_from(plan, iface), end = first_hop_from(plan, iface + 1);

	return (struct hop_values){first << ROUTE_VALUE_SHIFT, (end - first) << ROUTE_VALUE_SHIFT};
}
