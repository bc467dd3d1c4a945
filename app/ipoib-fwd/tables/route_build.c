/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns a config's subnets and routes into a plan's targets, adjacencies and tries. */

#include <errno.h>
#include <stdlib.h>

#include "tables/route.h"

/* An IPv4 subnet this long or longer gets an adjacency for each address: 1 MiB for a /16. */
#define ARRAY_MIN_LENGTH 16
/* Of 256 adjacencies each. Further subnets' hosts are found by hashing. */
#define MAX_BLOCKS 16384
#define BLOCK_LENGTH 24

/*
 * These are unicast, but are routed only where an address or a route lies within them. A default
 * route does not count (RFC 3879, section 4).
 */
static const struct ip_prefix ipv4_reserved = {{.family = AF_INET, .bytes = {240}}, 4};
static const struct ip_prefix ipv6_site_local = {{.family = AF_INET6, .bytes = {0xfe, 0xc0}}, 10};

/* No route may lead to these. The tries say so, which spares the fast loop a test. */
static const struct ip_prefix never_routed[] = {
	{{.family = AF_INET, .bytes = {IPV4_FIRST_GROUP}}, 4},
	{{.family = AF_INET6}, 16},
	{{.family = AF_INET6, .bytes = {0xfe, 0x80}}, 10},
	{{.family = AF_INET6, .bytes = {0xff}}, 8},
};

struct subnet {
	struct ip_prefix network;
	unsigned int table;
	uint32_t target;
	uint32_t first_block;
	uint32_t blocks; /* 0 if its hosts are found by hashing */
	struct adjacency **owner; /* where its interface wants to know the first of them */
};

struct builder {
	struct plan *plan;
	uint32_t *set_targets; /* for each of the config's sets of next hops */
	struct subnet *subnets;
	unsigned int subnet_count;
	uint32_t block_count;
};

static uint32_t
value_of(uint32_t target)
{
	return target << ROUTE_VALUE_SHIFT;
}

static struct neighbor_key
key_of_hop(const struct plan *plan, const struct config_next_hop *hop)
{
	return (struct neighbor_key){hop->via, plan->listed[hop->iface]->index};
}

/* The config may name one router in two ways, with and without its interface. */
static void
add_next_hops(struct plan *plan)
{
	const struct config *config = plan->config;
	struct route_target *hops = plan->targets + FIRST_HOP_TARGET;

	for (unsigned int i = 0; i < config->next_hop_count; i++)
		hops[i] = (struct route_target){.key = key_of_hop(plan, &config->next_hops[i]),
						.type = ROUTE_NEXT_HOP};
	qsort(hops, config->next_hop_count, sizeof(*hops), neighbor_key_compare);
	for (unsigned int i = 0; i < config->next_hop_count; i++) {
		if (i == 0 || neighbor_key_compare(&hops[i], &hops[plan->hop_count - 1]) != 0)
			hops[plan->hop_count++] = hops[i];
	}
	for (unsigned int i = 0; i < config->next_hop_count; i++) {
		const struct neighbor_key key = key_of_hop(plan, &config->next_hops[i]);

		plan->hop_targets[i] = route_find_hop(plan, &key) - plan->targets;
	}
	plan->target_count = FIRST_HOP_TARGET + plan->hop_count;
}

static uint32_t
add_hop_set(struct plan *plan, const struct config_hop_set *set)
{
	static const enum route_type refusals[] = {[REFUSAL_UNREACHABLE] = ROUTE_NONE,
						   [REFUSAL_BLACKHOLE] = ROUTE_BLACKHOLE,
						   [REFUSAL_PROHIBIT] = ROUTE_PROHIBIT};

	if (set->count == 0)
		return refusals[set->refusal];
	if (set->count == 1)
		return plan->hop_targets[set->hops[0]];
	for (uint32_t i = 0; i < set->count; i++)
		plan->targets[plan->hop_targets[set->hops[i]]].watched = true;
	plan->targets[plan->target_count] =
		(struct route_target){.type = ROUTE_MULTIPATH, .hops = set};
	return plan->target_count++;
}

static void
add_subnet(struct builder *b, struct iface *iface, unsigned int address)
{
	struct plan *plan = b->plan;
	const struct ip_prefix network =
		ip_prefix_network(&iface->config->addresses[address].prefix);
	struct subnet *subnet;

	if (ip_is_link_local(&network.addr) || network.length == ip_bits(&network.addr))
		return;
	for (subnet = b->subnets; subnet < b->subnets + b->subnet_count; subnet++) {
		if (subnet->table == iface->config->table &&
		    ip_prefix_compare(&subnet->network, &network) == 0) {
			plan->targets[subnet->target].other_side = iface->index;
			return;
		}
	}
	b->subnets[b->subnet_count++] = (struct subnet){
		.network = network,
		.table = iface->config->table,
		.target = plan->target_count,
		.owner = &iface->subnets[address],
	};
	plan->targets[plan->target_count++] = (struct route_target){
		.key.iface = iface->index, .type = ROUTE_CONNECTED, .other_side = iface->index};
}

static void
count_blocks(struct builder *b, struct subnet *subnet)
{
	const struct route_target *target = &b->plan->targets[subnet->target];
	uint32_t blocks;

	/* In a subnet with two sides, an address does not say which interface its host is on. */
	if (ip_is_v6(&subnet->network.addr) || subnet->network.length < ARRAY_MIN_LENGTH ||
	    target->other_side != target->key.iface)
		return;
	blocks = ipv4_host_mask(subnet->network.length) / TRIE_NODE_SIZE + 1;
	if (b->block_count + blocks > MAX_BLOCKS)
		return;
	subnet->first_block = b->block_count;
	subnet->blocks = blocks;
	b->block_count += blocks;
}

static int
create_adjacencies(struct builder *b)
{
	struct plan *plan = b->plan;

	for (unsigned int i = 0; i < b->subnet_count; i++)
		count_blocks(b, &b->subnets[i]);
	plan->first_block = plan->target_count;
	plan->adjacencies = calloc(plan->first_block + b->block_count * TRIE_NODE_SIZE,
				   sizeof(struct adjacency));
	plan->block_targets = calloc(b->block_count + 1, sizeof(*plan->block_targets));
	if (plan->adjacencies == NULL || plan->block_targets == NULL)
		return -ENOMEM;
	for (const struct subnet *subnet = b->subnets; subnet < b->subnets + b->subnet_count;
	     subnet++) {
		for (uint32_t i = 0; i < subnet->blocks; i++)
			plan->block_targets[subnet->first_block + i] = subnet->target;
		if (subnet->blocks > 0)
			*subnet->owner = &plan->adjacencies[plan->first_block +
							    subnet->first_block * TRIE_NODE_SIZE];
	}
	return 0;
}

static struct trie *
trie_for(struct plan *plan, unsigned int table, const struct ip_addr *addr)
{
	return ip_is_v6(addr) ? &plan->tables[table].ipv6 : &plan->tables[table].ipv4;
}

static int
enter_subnet(struct plan *plan, const struct subnet *subnet)
{
	struct trie *trie = trie_for(plan, subnet->table, &subnet->network.addr);
	struct ip_prefix part = subnet->network;

	if (subnet->blocks == 0)
		return trie_add(trie, &part, value_of(subnet->target));
	part.length = RTE_MAX(part.length, (uint8_t)BLOCK_LENGTH);
	for (uint32_t i = 0; i < subnet->blocks; i++) {
		uint32_t start = plan->first_block + (subnet->first_block + i) * TRIE_NODE_SIZE;

		if (trie_add(trie, &part, value_of(start) | ROUTE_HOST_MASK) < 0)
			return -ENOMEM;
		part.addr.v4 = rte_cpu_to_be_32(rte_be_to_cpu_32(part.addr.v4) + TRIE_NODE_SIZE);
	}
	return 0;
}

/*
 * Inside its own subnet such an address needs no entry: it is never a neighbour, so its packets
 * reach the slow path. That spares the hosts around it a longer walk through the trie.
 */
static int
enter_special_address(struct plan *plan, const struct iface *iface, const struct ip_addr *addr,
		      enum route_type type)
{
	enum route_type found = route_lookup(plan, iface->routes, addr)->type;

	if (found == type || found == ROUTE_LOCAL || !ip_is_routable(addr))
		return 0;
	return trie_add(trie_for(plan, iface->config->table, addr),
			&(struct ip_prefix){*addr, ip_bits(addr)}, value_of(type));
}

static int
enter_special_addresses(struct plan *plan, const struct iface *iface)
{
	for (unsigned int i = 0; i < iface->config->address_count; i++) {
		const struct ip_prefix *prefix = &iface->config->addresses[i].prefix;
		struct ip_addr broadcast;

		if (enter_special_address(plan, iface, &prefix->addr, ROUTE_LOCAL) < 0 ||
		    (ip_prefix_broadcast(prefix, &broadcast) &&
		     enter_special_address(plan, iface, &broadcast, ROUTE_NOT_UNICAST) < 0))
			return -ENOMEM;
	}
	return 0;
}

/* IPv4's ranges would take 8 MiB of each trie, so only a table that uses 240/4 has them. */
static int
enter_martians(struct plan *plan, const struct ip_prefix *range)
{
	for (unsigned int table = 0; table < plan->config->table_count; table++) {
		if ((ip_is_v6(&range->addr) || plan->tables[table].ipv4_limit > IPV4_FIRST_GROUP) &&
		    trie_add(trie_for(plan, table, &range->addr), range, value_of(ROUTE_MARTIAN)) <
			    0)
			return -ENOMEM;
	}
	return 0;
}

static void
note_reserved(struct plan *plan, unsigned int table, const struct ip_prefix *prefix)
{
	/* 255/8 is left to the slow path, because it holds the broadcast address. */
	if (ip_prefix_contains(&ipv4_reserved, &prefix->addr))
		plan->tables[table].ipv4_limit = UINT8_MAX;
}

static int
enter_prefixes_of_length(struct builder *b, uint8_t length, bool has_routes)
{
	const struct config *config = b->plan->config;

	if ((length == ipv4_reserved.length && enter_martians(b->plan, &ipv4_reserved) < 0) ||
	    (length == ipv6_site_local.length && enter_martians(b->plan, &ipv6_site_local) < 0))
		return -ENOMEM;
	for (unsigned int i = 0; has_routes && i < config->route_count; i++) {
		const struct config_route *route = &config->routes[i];

		if (route->prefix.length == length &&
		    trie_add(trie_for(b->plan, route->table, &route->prefix.addr), &route->prefix,
			     value_of(b->set_targets[route->hop_set])) < 0)
			return -ENOMEM;
	}
	/* Last, because a mirrored address's subnet replaces a static route. */
	for (unsigned int i = 0; i < b->subnet_count; i++) {
		if (b->subnets[i].network.length == length &&
		    enter_subnet(b->plan, &b->subnets[i]) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int
create_trie(struct builder *b, unsigned int table, uint32_t family)
{
	const struct config *config = b->plan->config;
	uint32_t fallback = ROUTE_NONE;
	size_t count = 0;

	for (unsigned int i = 0; i < config->route_count; i++) {
		const struct config_route *route = &config->routes[i];

		if (route->table != table || route->prefix.addr.family != family)
			continue;
		count++;
		if (route->prefix.length == 0)
			fallback = b->set_targets[route->hop_set];
	}
	return trie_init(trie_for(b->plan, table, &(struct ip_addr){.family = family}), family,
			 value_of(fallback), count);
}

static int
fill_tries(struct builder *b)
{
	struct plan *plan = b->plan;
	const struct config *config = plan->config;
	bool has_routes[BITS_IN_IPV6 + 1] = {false};

	for (unsigned int table = 0; table < config->table_count; table++) {
		plan->tables[table].name = config->tables[table].name.text;
		plan->tables[table].ipv4_limit = IPV4_FIRST_GROUP;
		if (create_trie(b, table, AF_INET) < 0 || create_trie(b, table, AF_INET6) < 0)
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < config->route_count; i++) {
		has_routes[config->routes[i].prefix.length] = true;
		note_reserved(plan, config->routes[i].table, &config->routes[i].prefix);
	}
	for (const struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count; iface++) {
		for (unsigned int i = 0; i < iface->address_count; i++)
			note_reserved(plan, iface->table, &iface->addresses[i].prefix);
	}
	for (unsigned int length = 1; length <= BITS_IN_IPV6; length++) {
		if (enter_prefixes_of_length(b, length, has_routes[length]) < 0)
			return -ENOMEM;
	}
	for (size_t i = 0; i < RTE_DIM(never_routed); i++) {
		if (enter_martians(plan, &never_routed[i]) < 0)
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < config->iface_count; i++) {
		if (enter_special_addresses(plan, plan->listed[i]) < 0)
			return -ENOMEM;
	}
	for (unsigned int table = 0; table < config->table_count; table++) {
		trie_finish(&plan->tables[table].ipv4);
		trie_finish(&plan->tables[table].ipv6);
	}
	return 0;
}

static int
build(struct builder *b)
{
	struct plan *plan = b->plan;
	const struct config *config = plan->config;

	for (int type = 0; type < FIRST_HOP_TARGET; type++)
		plan->targets[type].type = type;
	add_next_hops(plan);
	for (unsigned int i = 0; i < config->hop_set_count; i++)
		b->set_targets[i] = add_hop_set(plan, &config->hop_sets[i]);
	for (unsigned int i = 0; i < config->iface_count; i++) {
		for (unsigned int j = 0; j < config->ifaces[i].address_count; j++)
			add_subnet(b, plan->listed[i], j);
	}
	for (unsigned int i = 0; i < config->iface_count; i++)
		source_ranges_build(&plan->sources[plan->listed[i]->index], config,
				    &config->ifaces[i]);
	return create_adjacencies(b) < 0 ? -ENOMEM : fill_tries(b);
}

int
routes_build(struct plan *plan)
{
	const struct config *config = plan->config;
	size_t addresses = config->iface_count * CONFIG_ADDRESS_SLOTS;
	struct builder b = {
		.plan = plan,
		.set_targets = calloc(config->hop_set_count + 1, sizeof(*b.set_targets)),
		.subnets = calloc(addresses, sizeof(*b.subnets)),
	};
	int ret = -ENOMEM;

	plan->targets = calloc(FIRST_HOP_TARGET + config->next_hop_count + config->hop_set_count +
				       addresses,
			       sizeof(*plan->targets));
	plan->hop_targets = calloc(config->next_hop_count + 1, sizeof(*plan->hop_targets));
	if (b.set_targets != NULL && b.subnets != NULL && plan->targets != NULL &&
	    plan->hop_targets != NULL)
		ret = build(&b);
	free(b.subnets);
	free(b.set_targets);
	return ret;
}

void
routes_free(struct plan *plan)
{
	for (unsigned int table = 0; table < CONFIG_MAX_TABLES; table++) {
		trie_free(&plan->tables[table].ipv4);
		trie_free(&plan->tables[table].ipv6);
	}
	free(plan->block_targets);
	free(plan->adjacencies);
	free(plan->hop_targets);
	free(plan->targets);
}
