/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/source_check.h"

#include <rte_ip.h>

#include "tables/route.h"

static const struct ip_prefix ipv4_link_local = {{.family = AF_INET, .bytes = {169, 254}}, 16};

static enum config_source_check
mode_of(const struct config_iface *iface)
{
	if (iface->source_check == SOURCE_CHECK_AUTO && config_iface_is_ipoib(iface))
		return SOURCE_CHECK_STRICT;
	return iface->source_check;
}

static bool
is_in_an_ipoib_subnet(const struct config *config, unsigned int table, const struct ip_addr *addr)
{
	for (const struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count; iface++) {
		if (iface->table == table && config_iface_is_ipoib(iface) &&
		    config_iface_subnet(iface, addr) >= 0)
			return true;
	}
	return false;
}

static bool
passes(const struct plan *plan, const struct iface *in, const struct ip_addr *source,
       const struct route_target *back)
{
	const struct config_iface *config = in->config;

	if (route_uses_iface(plan, back, in->index))
		return true;
	switch (mode_of(config)) {
	case SOURCE_CHECK_STRICT:
		/* Where subnets nest, the route leads only to the narrower one. */
		return config->proxy_arp && back->type == ROUTE_CONNECTED &&
		       config_iface_subnet(config, source) >= 0;
	case SOURCE_CHECK_LOOSE:
		return route_forwards(back);
	case SOURCE_CHECK_AUTO:
		return config_iface_subnet(config, source) >= 0 ||
		       !is_in_an_ipoib_subnet(plan->config, config->table, source);
	default:
		return true;
	}
}

enum drop
source_check(const struct plan *plan, const struct iface *in, const struct ip_addr *source,
	     bool is_forwarded)
{
	const struct route_target *back;

	if (ip_is_link_local(source)) {
		if (config_iface_has_address(in->config, source))
			return DROP_MARTIAN_SOURCE;
		return is_forwarded ? DROP_BEYOND_SCOPE : DROP_NONE;
	}
	back = route_lookup(plan, in->routes, source);
	if (back->type == ROUTE_LOCAL || back->type == ROUTE_NOT_UNICAST ||
	    back->type == ROUTE_MARTIAN || config_iface_is_arp_source(in->config, source))
		return DROP_MARTIAN_SOURCE;
	if (!is_forwarded && ip_prefix_contains(&ipv4_link_local, source))
		return DROP_NONE;
	return passes(plan, in, source, back) ? DROP_NONE : DROP_SOURCE_CHECK_FAILED;
}

struct range {
	ip_number_t first;
	ip_number_t last;
};

/* The widest ranges that it has been given, in that order. */
struct range_list {
	unsigned int count;
	struct range items[SOURCE_RANGES / 2];
};

static struct range
range_of(const struct ip_prefix *prefix)
{
	const unsigned int unused = BITS_IN_IPV6 - ip_bits(&prefix->addr);
	const ip_number_t addr = ipv6_number(prefix->addr.bytes);
	const ip_number_t hosts =
		prefix->length == BITS_IN_IPV6 ? 0 : ~(ip_number_t)0 >> prefix->length;

	return (struct range){(addr & ~hosts) >> unused, (addr | hosts) >> unused};
}

static void
include(struct range_list *list, struct range range)
{
	unsigned int at = list->count;

	for (; at > 0 &&
	       list->items[at - 1].last - list->items[at - 1].first < range.last - range.first;
	     at--) {
		if (at < RTE_DIM(list->items))
			list->items[at] = list->items[at - 1];
	}
	if (at < RTE_DIM(list->items))
		list->items[at] = range;
	if (list->count < RTE_DIM(list->items))
		list->count++;
}

static void
exclude(struct range_list *list, const struct ip_prefix *prefix)
{
	const struct range hole = range_of(prefix);
	struct range_list rest = {0};

	for (const struct range *old = list->items; old < list->items + list->count; old++) {
		if (old->first < hole.first)
			include(&rest,
				(struct range){old->first, RTE_MIN(old->last, hole.first - 1)});
		if (old->last > hole.last)
			include(&rest,
				(struct range){RTE_MAX(old->first, hole.last + 1), old->last});
	}
	*list = rest;
}

/* The config's routes are sorted, so those within a subnet follow each other. */
static void
exclude_routes_within(struct range_list *list, const struct config *config, unsigned int table,
		      const struct ip_prefix *address)
{
	const struct ip_prefix subnet = ip_prefix_network(address);
	unsigned int low = 0, high = config->route_count;

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;
		const struct config_route *route = &config->routes[middle];

		if (route->table < table ||
		    (route->table == table && ip_prefix_compare(&route->prefix, &subnet) <= 0))
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < config->route_count && config->routes[low].table == table &&
	       ip_prefix_contains(&subnet, &config->routes[low].prefix.addr);
	     low++)
		exclude(list, &config->routes[low].prefix);
}

static bool
is_subnet_of(const struct ip_prefix *prefix, uint32_t family)
{
	return prefix->addr.family == family && !ip_is_link_local(&prefix->addr);
}

static struct range_list
own_subnets(const struct config *config, const struct config_iface *iface, uint32_t family)
{
	struct range_list list = {0};

	for (unsigned int i = 0; i < iface->address_count; i++) {
		const struct ip_prefix *prefix = &iface->addresses[i].prefix;

		if (!is_subnet_of(prefix, family))
			continue;
		/* Several addresses may be in one subnet. */
		exclude(&list, prefix);
		include(&list, range_of(prefix));
		exclude_routes_within(&list, config, iface->table, prefix);
	}
	return list;
}

/* Leaves out the reserved ranges, since the routes decide about those. */
static struct range_list
all_unicast(uint32_t family)
{
	struct range_list list = {0};

	if (family == AF_INET6) {
		include(&list,
			(struct range){(ip_number_t)1 << 112, ((ip_number_t)0xfe80 << 112) - 1});
	} else {
		include(&list, (struct range){RTE_IPV4(1, 0, 0, 0), RTE_IPV4(126, 255, 255, 255)});
		include(&list,
			(struct range){RTE_IPV4(128u, 0, 0, 0), RTE_IPV4(223u, 255, 255, 255)});
	}
	return list;
}

static void
append(struct source_ranges *ranges, const struct range_list *list, uint32_t family)
{
	for (const struct range *range = list->items; range < list->items + list->count; range++) {
		if (family == AF_INET6)
			ranges->ipv6[ranges->ipv6_count++] =
				(struct ipv6_range){range->first, range->last - range->first};
		else
			ranges->ipv4[ranges->ipv4_count++] =
				(struct ipv4_range){range->first, range->last - range->first};
	}
}

static void
build_family(struct source_ranges *ranges, const struct config *config,
	     const struct config_iface *iface, uint32_t family)
{
	struct range_list near = own_subnets(config, iface, family), far = {0};

	if (mode_of(iface) == SOURCE_CHECK_AUTO || mode_of(iface) == SOURCE_CHECK_NO)
		far = all_unicast(family);
	for (const struct config_iface *other = config->ifaces;
	     other < config->ifaces + config->iface_count; other++) {
		for (unsigned int i = 0; other->table == iface->table && i < other->address_count;
		     i++) {
			const struct ip_prefix *subnet = &other->addresses[i].prefix;
			struct ip_prefix host = {subnet->addr, ip_bits(&subnet->addr)};

			if (!is_subnet_of(subnet, family))
				continue;
			exclude(&far, subnet);
			exclude(&near, &host);
			if (ip_prefix_broadcast(subnet, &host.addr))
				exclude(&near, &host);
		}
	}
	for (unsigned int i = 0; family == AF_INET && i < iface->arp_source_count; i++)
		exclude(&near,
			&(struct ip_prefix){iface->arp_sources[i].prefix.addr, BITS_IN_IPV4});
	append(ranges, &near, family);
	append(ranges, &far, family);
}

void
source_ranges_build(struct source_ranges *ranges, const struct config *config,
		    const struct config_iface *iface)
{
	build_family(ranges, config, iface, AF_INET);
	build_family(ranges, config, iface, AF_INET6);
}
