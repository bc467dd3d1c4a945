/* SPDX-License-Identifier: BSD-3-Clause */

#include "config/check.h"

#include <stdlib.h>
#include <string.h>

#include "config/syntax.h"

static int
check_iface(const struct config *config, const struct config_iface *iface,
	    struct config_error *error)
{
	if (iface->devargs == NULL)
		return config_mistake(error, iface->line,
				      "expected 'device = DEVARGS' in [interface %s]", iface->name);
	if (iface->address_count == 0)
		return config_mistake(error, iface->line,
				      "expected 'address = ADDRESS/LENGTH' in [interface %s]",
				      iface->name);
	if (iface->type == LINK_ETHERNET && iface->mtu > CONFIG_MAX_ETHERNET_MTU)
		return config_mistake(error, iface->mtu_line,
				      "mtu: expected at most %d on Ethernet, found %u",
				      CONFIG_MAX_ETHERNET_MTU, iface->mtu);
	for (const struct config_iface *other = config->ifaces; other < iface; other++) {
		if (strcmp(other->device_name, iface->device_name) == 0)
			return config_mistake(error, iface->device_line,
					      "device: %.80s is already used on line %u; "
					      "expected a device of its own for each interface",
					      iface->device_name, other->device_line);
	}
	return 0;
}

static int
check_address_pair(const struct config_address *address, const struct config_address *earlier,
		   bool same_iface, struct config_error *error)
{
	const struct ip_prefix *a = &address->prefix, *b = &earlier->prefix;

	if (ip_addr_compare(&a->addr, &b->addr) == 0)
		return config_mistake(error, address->line,
				      "address: %s is already on line %u; expected it only once",
				      ip_addr_text(&a->addr).text, earlier->line);
	if (!ip_prefix_contains(a, &b->addr) && !ip_prefix_contains(b, &a->addr))
		return 0;
	if (same_iface && a->length == b->length)
		return 0;
	return config_mistake(error, address->line,
			      "address: %s overlaps %s on line %u; expected separate subnets",
			      ip_prefix_text(a).text, ip_prefix_text(b).text, earlier->line);
}

/* Compares an address with all that come before it in the file. */
static int
check_address(const struct config *config, const struct config_iface *iface,
	      const struct config_address *address, struct config_error *error)
{
	for (const struct config_iface *other = config->ifaces; other <= iface; other++) {
		for (unsigned int i = 0; i < other->address_count; i++) {
			const struct config_address *earlier = &other->addresses[i];

			if (earlier == address)
				return 0;
			if (check_address_pair(address, earlier, other == iface, error) < 0)
				return -EINVAL;
		}
	}
	return 0;
}

static int
place_next_hop(const struct config *config, struct config_next_hop *hop, struct config_error *error)
{
	const char *fault = "is not a host in any interface's subnet";

	for (hop->iface = 0; hop->iface < config->iface_count; hop->iface++) {
		const struct config_iface *iface = &config->ifaces[hop->iface];

		if (config_iface_has_address(iface, &hop->via))
			fault = "is this gateway's own address";
		else if (config_iface_subnet(iface, &hop->via) != NULL)
			return 0;
	}
	return config_mistake(error, hop->line,
			      "route: the next hop %s %s; expected a directly connected router",
			      ip_addr_text(&hop->via).text, fault);
}

static int
compare_route_prefixes(const void *a, const void *b)
{
	const struct config_route *left = a, *right = b;

	return ip_prefix_compare(&left->prefix, &right->prefix);
}

static int
compare_routes(const void *a, const void *b)
{
	const struct config_route *left = a, *right = b;
	int order = compare_route_prefixes(a, b);

	return order != 0 ? order : (int)left->line - (int)right->line;
}

static int
check_no_route_to(const struct config *config, struct ip_prefix prefix,
		  const struct config_address *owner, struct config_error *error)
{
	const struct config_route key = {.prefix = prefix};
	const struct config_route *route = bsearch(&key, config->routes, config->route_count,
						   sizeof(key), compare_route_prefixes);

	if (route == NULL)
		return 0;
	return config_mistake(error, route->line,
			      "route: %s belongs to the address on line %u; "
			      "expected another destination",
			      ip_prefix_text(&prefix).text, owner->line);
}

/* An address brings routes of its own, which a static route cannot replace. */
static int
check_implied_routes(const struct config *config, const struct config_address *address,
		     struct config_error *error)
{
	struct ip_prefix host = {address->prefix.addr, IPV4_BITS};

	if (check_no_route_to(config, ip_prefix_network(&address->prefix), address, error) < 0 ||
	    check_no_route_to(config, host, address, error) < 0)
		return -EINVAL;
	if (!ip_prefix_broadcast(&address->prefix, &host.addr))
		return 0;
	return check_no_route_to(config, host, address, error);
}

static int
check_routes(struct config *config, struct config_error *error)
{
	struct config_route *routes = config->routes;

	if (config->route_count == 0)
		return 0;
	qsort(routes, config->route_count, sizeof(*routes), compare_routes);
	for (unsigned int i = 1; i < config->route_count; i++) {
		if (compare_route_prefixes(&routes[i - 1], &routes[i]) == 0)
			return config_mistake(error, routes[i].line,
					      "route: %s already has a route on line %u; "
					      "expected one route for each destination",
					      ip_prefix_text(&routes[i].prefix).text,
					      routes[i - 1].line);
	}
	for (unsigned int i = 0; i < config->iface_count; i++) {
		for (unsigned int j = 0; j < config->ifaces[i].address_count; j++) {
			if (check_implied_routes(config, &config->ifaces[i].addresses[j], error) <
			    0)
				return -EINVAL;
		}
	}
	return 0;
}

int
config_check(struct config *config, struct config_error *error)
{
	if (config->iface_count == 0)
		return config_mistake(error, 1, "expected at least one [interface NAME] section");
	for (unsigned int i = 0; i < config->iface_count; i++) {
		const struct config_iface *iface = &config->ifaces[i];

		if (check_iface(config, iface, error) < 0)
			return -EINVAL;
		for (unsigned int j = 0; j < iface->address_count; j++) {
			if (check_address(config, iface, &iface->addresses[j], error) < 0)
				return -EINVAL;
		}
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
	return check_routes(config, error);
}
