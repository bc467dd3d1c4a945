/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "config/check.h"
#include "config/syntax.h"

static int
check_table_is_used(const struct config *config, unsigned int table, struct config_error *error)
{
	for (unsigned int i = 0; i < config->iface_count; i++) {
		if (config->ifaces[i].table == table)
			return 0;
	}
	return config_mistake(error, config->tables[table].line,
			      "no interface is in the table %s; expected 'table = %s' in one",
			      config->tables[table].name.text, config->tables[table].name.text);
}

static int
bad_next_hop(const struct config_next_hop *hop, const char *fault, struct config_error *error)
{
	return config_mistake(error, hop->line, "route: the next hop %s %s",
			      ip_addr_text(&hop->via).text, fault);
}

/* Where subnets nest, the narrowest has the router. */
static int
place_next_hop(const struct config *config, struct config_next_hop *hop, struct config_error *error)
{
	bool has_dev = hop->dev.text[0] != '\0', ambiguous = false;
	int best_length = -1;

	for (unsigned int i = 0; i < config->iface_count; i++) {
		const struct config_iface *iface = &config->ifaces[i];
		int subnet = config_iface_subnet(iface, &hop->via);
		int length = subnet < 0 ? -1 : iface->addresses[subnet].prefix.length;

		if (iface->table != hop->table || subnet < 0 ||
		    (has_dev && strcasecmp(iface->name.text, hop->dev.text) != 0))
			continue;
		if (config_iface_has_address(iface, &hop->via))
			return bad_next_hop(hop,
					    "is this gateway's own address; expected a directly "
					    "connected router",
					    error);
		if (length >= best_length) {
			ambiguous = length == best_length;
			best_length = length;
			hop->iface = i;
		}
	}
	if (ambiguous)
		return bad_next_hop(
			hop, "may be on several interfaces; expected 'dev INTERFACE' after it",
			error);
	if (best_length >= 0)
		return 0;
	return config_mistake(error, hop->line,
			      "route: the next hop %s is not a host in any subnet of %s%s in the "
			      "table %s; expected a directly connected router",
			      ip_addr_text(&hop->via).text, has_dev ? "interface " : "an interface",
			      hop->dev.text, config->tables[hop->table].name.text);
}

static int
compare_destinations(const void *a, const void *b)
{
	const struct config_route *left = a, *right = b;

	if (left->table != right->table)
		return (int)left->table - (int)right->table;
	return ip_prefix_compare(&left->prefix, &right->prefix);
}

static int
compare_routes(const void *a, const void *b)
{
	const struct config_route *left = a, *right = b;
	int order = compare_destinations(a, b);

	return order != 0 ? order : (int)left->line - (int)right->line;
}

static const struct config_route *
find_route(const struct config *config, unsigned int table, struct ip_prefix prefix)
{
	const struct config_route key = {.prefix = prefix, .table = table};

	if (config->route_count == 0)
		return NULL;
	return bsearch(&key, config->routes, config->route_count, sizeof(key),
		       compare_destinations);
}

/* An address brings routes of its own, which a static route cannot replace. */
static int
check_implied_routes(const struct config *config, unsigned int table,
		     const struct config_address *address, struct config_error *error)
{
	struct ip_prefix host = {address->prefix.addr, ip_bits(&address->prefix.addr)};
	const struct config_route *route = find_route(config, table, host);

	if (route == NULL)
		route = find_route(config, table, ip_prefix_network(&address->prefix));
	if (route == NULL && ip_prefix_broadcast(&address->prefix, &host.addr))
		route = find_route(config, table, host);
	if (route == NULL)
		return 0;
	return config_mistake(error, route->line,
			      "route: %s belongs to the address on line %u; "
			      "expected another destination",
			      ip_prefix_text(&route->prefix).text, address->line);
}

static bool
is_reachable(const struct config *config, unsigned int table, const struct ip_addr *addr)
{
	for (unsigned int i = 0; i < config->iface_count; i++) {
		const struct config_iface *iface = &config->ifaces[i];

		if (iface->table == table && config_iface_subnet(iface, addr) >= 0)
			return !config_iface_has_address(iface, addr);
	}
	for (uint8_t length = 0; length <= ip_bits(addr); length++) {
		if (find_route(config, table,
			       ip_prefix_network(&(struct ip_prefix){*addr, length})) != NULL)
			return true;
	}
	return false;
}

static int
check_iface_routes(const struct config *config, const struct config_iface *iface,
		   struct config_error *error)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		if (check_implied_routes(config, iface->table, &iface->addresses[i], error) < 0)
			return -EINVAL;
	}
	for (unsigned int i = 0; i < iface->dhcp_server_count; i++) {
		const struct config_address *server = &iface->dhcp_servers[i];

		if (!is_reachable(config, iface->table, &server->prefix.addr))
			return config_mistake(error, server->line,
					      "dhcp_relay: no route leads to %s; expected another "
					      "host that the table %s reaches",
					      ip_addr_text(&server->prefix.addr).text,
					      config->tables[iface->table].name.text);
	}
	return 0;
}

static int
sort_routes(struct config *config, struct config_error *error)
{
	struct config_route *routes = config->routes;

	if (config->route_count > 0)
		qsort(routes, config->route_count, sizeof(*routes), compare_routes);
	for (unsigned int i = 1; i < config->route_count; i++) {
		if (compare_destinations(&routes[i - 1], &routes[i]) == 0)
			return config_mistake(error, routes[i].line,
					      "route: %s already has a route on line %u; expected "
					      "one route for each destination, with a 'via' for "
					      "each next hop",
					      ip_prefix_text(&routes[i].prefix).text,
					      routes[i - 1].line);
	}
	return 0;
}

int
config_check_routes(struct config *config, struct config_error *error)
{
	for (unsigned int table = CONFIG_MAIN_TABLE + 1; table < config->table_count; table++) {
		if (check_table_is_used(config, table, error) < 0)
			return -EINVAL;
	}
	for (unsigned int i = 0; i < config->next_hop_count; i++) {
		if (i == config->neighbors.limit)
			return config_mistake(error, config->next_hops[i].line,
					      "route: expected at most %u next hops; "
					      "raise 'limit' in [neighbors]",
					      i);
		if (place_next_hop(config, &config->next_hops[i], error) < 0)
			return -EINVAL;
	}
	if (sort_routes(config, error) < 0)
		return -EINVAL;
	for (unsigned int i = 0; i < config->iface_count; i++) {
		if (check_iface_routes(config, &config->ifaces[i], error) < 0)
			return -EINVAL;
	}
	return 0;
}
