/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_ROUTE_H
#define FWD_TABLES_ROUTE_H

/* A plan's routing tables. Any thread may read them. */

#include "tables/plan.h"

/* The first byte of 224.0.0.0. */
#define IPV4_FIRST_GROUP 224

/* Returns 0 or -ENOMEM. Either way, routes_free() undoes it. */
int routes_build(struct plan *plan);
void routes_free(struct plan *plan);

/*
 * The fast loop sends to this adjacency, whatever the route's type. A route that needs more
 * thought leads to one that is never ready.
 */
static inline struct adjacency *
route_adjacency(struct adjacency *adjacencies, uint32_t value, uint8_t last_byte)
{
	return &adjacencies[(value >> ROUTE_VALUE_SHIFT) + (value & last_byte)];
}

/* The target that an adjacency of the plan belongs to. */
static inline const struct route_target *
route_target_of(const struct plan *plan, const struct adjacency *adj)
{
	uint32_t index = adj - plan->adjacencies;

	if (index >= plan->first_block)
		index = plan->block_targets[(index - plan->first_block) / TRIE_NODE_SIZE];
	return &plan->targets[index];
}

/* Where a host is among its subnet's adjacencies. */
static inline uint32_t
route_host_index(const struct ip_prefix *subnet, const struct ip_addr *host)
{
	return rte_be_to_cpu_32(host->v4) & (ipv4_host_mask(subnet->length) | ROUTE_HOST_MASK);
}

/* What the trie says. The gateway's own addresses may be found in their subnets. */
static inline const struct route_target *
route_match(const struct plan *plan, const struct route_table *table, const struct ip_addr *addr)
{
	uint32_t value = trie_lookup(ip_is_v6(addr) ? &table->ipv6 : &table->ipv4, addr);

	return route_target_of(plan, route_adjacency(plan->adjacencies, value, 0));
}

/* Unlike the tries, this also tells own, broadcast and impossible addresses. Never NULL. */
const struct route_target *route_lookup(const struct plan *plan, const struct route_table *table,
					const struct ip_addr *destination);

/* Whether any of a target's next hops, or either side of its subnet, is on an interface. */
bool route_uses_iface(const struct plan *plan, const struct route_target *target,
		      unsigned int iface);

/* Lists the neighbours to which a target may send a host's packets, and says how many. */
unsigned int route_neighbors(const struct plan *plan, const struct route_target *target,
			     const struct ip_addr *host,
			     struct neighbor_key keys[CONFIG_MAX_ROUTE_HOPS]);

/* The values that tries have for routes with one next hop, if that is on a certain interface. */
struct hop_values {
	uint32_t first;
	uint32_t count;
};

struct hop_values route_hop_values(const struct plan *plan, unsigned int iface);

/* NULL unless the neighbour is a next hop. */
const struct route_target *route_find_hop(const struct plan *plan, const struct neighbor_key *key);

static inline bool
route_forwards(const struct route_target *target)
{
	return target->type >= ROUTE_CONNECTED;
}

/* The nth next hop of a multipath route. */
static inline const struct route_target *
route_hop(const struct plan *plan, const struct config_hop_set *set, unsigned int n)
{
	return &plan->targets[plan->hop_targets[set->hops[n]]];
}

#endif /* FWD_TABLES_ROUTE_H */
