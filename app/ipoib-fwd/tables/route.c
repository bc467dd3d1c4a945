/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/route.h"

#include <rte_ip.h>
#include <rte_malloc.h>

/* The types that have no next hop share one group each, whose index is the type. */
#define HOPLESS_GROUPS (ROUTE_LOCAL + 1)
/* Each address brings its subnet, itself and a broadcast address. */
#define ROUTES_PER_ADDRESS 3
/* rte_fib borrows second-level tables while it adds a route. */
#define SPARE_TBL8S 64

/* With these in the table, the fast loop needs no test of its own for the destination. */
static const struct {
	uint32_t network;
	uint8_t length;
	enum route_type type;
} reserved_ranges[] = {
	{RTE_IPV4(0, 0, 0, 0), 8, ROUTE_MARTIAN},
	{RTE_IPV4(127, 0, 0, 0), 8, ROUTE_MARTIAN},
	{RTE_IPV4(224, 0, 0, 0), 4, ROUTE_NOT_UNICAST},
	{RTE_IPV4(240, 0, 0, 0), 4, ROUTE_MARTIAN},
	{RTE_IPV4(255, 255, 255, 255), 32, ROUTE_NOT_UNICAST},
};

static struct next_hop_group *
add_group(struct route_table *table, enum route_type type, const struct next_hop *hop)
{
	struct next_hop_group *group = &table->groups[table->group_count++];

	group->type = type;
	group->adjacencies = &table->never_ready;
	if (hop != NULL) {
		table->hops[table->hop_count] = *hop;
		group->hops = &table->hops[table->hop_count++];
		group->hop_count = 1;
	}
	return group;
}

static int
add_route(struct route_table *table, struct ip_prefix prefix, uint32_t group)
{
	if (route_forwards(&table->groups[group]))
		table->routes[table->route_count++] = (struct route){prefix, group};
	return rte_fib_add(table->ipv4, rte_be_to_cpu_32(prefix.addr.v4), prefix.length, group);
}

static int
add_subnet(struct route_table *table, struct neighbor_table *neighbors, unsigned int iface,
	   const struct ip_prefix *subnet)
{
	struct next_hop_group *group =
		add_group(table, ROUTE_CONNECTED, &(struct next_hop){.iface = iface});
	struct ip_prefix broadcast = {.length = IPV4_BITS};

	group->hashed = subnet->length < NEIGHBOR_ARRAY_MIN_LENGTH;
	if (!group->hashed) {
		group->host_mask = ipv4_host_mask(subnet->length);
		group->adjacencies = neighbor_table_add_subnet(neighbors, iface, subnet);
		if (group->adjacencies == NULL)
			return -ENOMEM;
	}
	if (ip_prefix_broadcast(subnet, &broadcast.addr) &&
	    add_route(table, broadcast, ROUTE_NOT_UNICAST) < 0)
		return -ENOMEM;
	return add_route(table, ip_prefix_network(subnet), group - table->groups);
}

static int
add_iface(struct route_table *table, struct neighbor_table *neighbors, unsigned int index,
	  const struct config_iface *iface)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		const struct ip_prefix *address = &iface->addresses[i].prefix;
		bool first_in_subnet = config_iface_subnet(iface, &address->addr) == address;

		if (first_in_subnet && address->length < IPV4_BITS &&
		    add_subnet(table, neighbors, index, address) < 0)
			return -ENOMEM;
		if (add_route(table, (struct ip_prefix){address->addr, IPV4_BITS}, ROUTE_LOCAL) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int
add_static_routes(struct route_table *table, struct neighbor_table *neighbors,
		  const struct config *config)
{
	unsigned int first_group = table->group_count;

	for (unsigned int i = 0; i < config->next_hop_count; i++) {
		const struct next_hop hop = {config->next_hops[i].via, config->next_hops[i].iface};
		struct next_hop_group *group = add_group(table, ROUTE_STATIC, &hop);

		group->adjacencies =
			neighbor_pin(neighbors, &(struct neighbor_key){hop.via, hop.iface});
		if (group->adjacencies == NULL)
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < config->route_count; i++) {
		const struct config_route *route = &config->routes[i];

		if (add_route(table, route->prefix, first_group + route->next_hop) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int
fill(struct route_table *table, const struct config *config, struct neighbor_table *neighbors)
{
	for (int type = 0; type < HOPLESS_GROUPS; type++)
		add_group(table, type, NULL);
	for (unsigned int i = 0; i < RTE_DIM(reserved_ranges); i++) {
		if (rte_fib_add(table->ipv4, reserved_ranges[i].network, reserved_ranges[i].length,
				reserved_ranges[i].type) < 0)
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < config->iface_count; i++) {
		if (add_iface(table, neighbors, i, &config->ifaces[i]) < 0)
			return -ENOMEM;
	}
	return add_static_routes(table, neighbors, config);
}

static struct rte_fib *
create_fib(const char *name, const struct config *config, unsigned int addresses)
{
	unsigned int implied = ROUTES_PER_ADDRESS * addresses + RTE_DIM(reserved_ranges);
	struct rte_fib_conf conf = {
		.type = RTE_FIB_DIR24_8,
		.default_nh = ROUTE_NONE,
		.max_routes = implied + config->route_count,
		.dir24_8.num_tbl8 = implied + SPARE_TBL8S,
	};

	for (unsigned int i = 0; i < config->route_count; i++)
		conf.dir24_8.num_tbl8 += config->routes[i].prefix.length > 24;
	/* Two-byte entries halve the table, to 32 MiB, but have only 15 bits for an index. */
	conf.dir24_8.nh_sz = conf.dir24_8.num_tbl8 + SPARE_TBL8S <= INT16_MAX ? RTE_FIB_DIR24_8_2B
									      : RTE_FIB_DIR24_8_4B;
	return rte_fib_create(name, SOCKET_ID_ANY, &conf);
}

struct route_table *
route_table_create(const char *name, const struct config *config, struct neighbor_table *neighbors)
{
	struct route_table *table = rte_zmalloc("route table", sizeof(*table), 0);
	unsigned int addresses = 0, hops;

	if (table == NULL)
		return NULL;
	for (unsigned int i = 0; i < config->iface_count; i++)
		addresses += config->ifaces[i].address_count;
	hops = addresses + config->next_hop_count;
	table->name = name;
	table->groups = rte_calloc("groups", HOPLESS_GROUPS + hops, sizeof(*table->groups), 0);
	table->hops = rte_calloc("next hops", hops, sizeof(*table->hops), 0);
	table->routes =
		rte_calloc("routes", addresses + config->route_count, sizeof(*table->routes), 0);
	table->ipv4 = create_fib(name, config, addresses);
	if (table->groups == NULL || table->hops == NULL || table->routes == NULL ||
	    table->ipv4 == NULL || fill(table, config, neighbors) < 0) {
		route_table_free(table);
		return NULL;
	}
	return table;
}

void
route_table_free(struct route_table *table)
{
	if (table == NULL)
		return;
	rte_fib_free(table->ipv4);
	rte_free(table->routes);
	rte_free(table->hops);
	rte_free(table->groups);
	rte_free(table);
}

const struct next_hop_group *
route_lookup(const struct route_table *table, const struct ip_addr *destination)
{
	uint32_t key = rte_be_to_cpu_32(destination->v4);
	uint64_t group;

	rte_fib_lookup_bulk(table->ipv4, &key, &group, 1);
	return &table->groups[group];
}
