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

	if (!ip_is_routable(destination))
		return &plan->targets[ip_is_group(destination) ? ROUTE_NOT_UNICAST : ROUTE_MARTIAN];
	target = route_match(plan, table, destination);
	if (target->type != ROUTE_CONNECTED)
		return target;
	type = type_in_subnet(plan->ifaces[target->key.iface].config, destination);
	if (type == ROUTE_CONNECTED && target->other_side != target->key.iface)
		type = type_in_subnet(plan->ifaces[target->other_side].config, destination);
	return type == ROUTE_CONNECTED ? target : &plan->targets[type];
}

const struct route_target *
route_find_hop(const struct plan *plan, const struct neighbor_key *key)
{
	/* A target starts with its key. */
	return bsearch(key, plan->targets + FIRST_HOP_TARGET, plan->hop_count,
		       sizeof(*plan->targets), neighbor_key_compare);
}
