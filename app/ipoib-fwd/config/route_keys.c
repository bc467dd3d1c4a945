/* SPDX-License-Identifier: BSD-3-Clause */

/* The section [routes], or [routes TABLE]. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "config/keys.h"

#define ROUTE_FORM "NETWORK/LENGTH via ADDRESS [dev INTERFACE] [via ...]"

static int
begin_routes(struct parser *p, const char *argument)
{
	p->table = CONFIG_MAIN_TABLE;
	return *argument == '\0' ? 0 : parse_table(p, "[routes TABLE]", argument, &p->table);
}

/* Without a length it is one host. One that ends like a network more likely lacks its length. */
static int
parse_prefix_or_host(struct parser *p, const char *text, struct ip_prefix *prefix)
{
	const struct ip_addr *addr = &prefix->addr;

	if (ip_prefix_parse(text, prefix) == 0)
		return 0;
	if (ip_addr_parse(text, &prefix->addr) < 0 ||
	    (ip_is_v6(addr) ? addr->words[2] | addr->words[3] : addr->bytes[3]) == 0)
		return parser_expected(p, "NETWORK/LENGTH, such as 203.0.113.0/24", text);
	prefix->length = ip_bits(addr);
	return 0;
}

/* The default route is of its next hop's family. */
static int
parse_destination(struct parser *p, const char *text, uint32_t family, struct ip_prefix *prefix)
{
	struct ip_prefix network;
	uint8_t reserved_length;

	if (strcasecmp(text, "default") == 0)
		text = family == AF_INET6 ? "::/0" : "0.0.0.0/0";
	if (parse_prefix_or_host(p, text, prefix) < 0)
		return -EINVAL;
	network = ip_prefix_network(prefix);
	if (ip_prefix_compare(&network, prefix) != 0)
		return parser_mistake(p,
				      "route: %s has host bits set; expected a network, such as %s",
				      text, ip_prefix_text(&network).text);
	/* Shorter prefixes that start at zero, like the default route, cover hosts too. */
	reserved_length = ip_is_v6(&prefix->addr) ? 16 : 8;
	if (!ip_is_routable(&prefix->addr) &&
	    (!ip_is_unspecified(&prefix->addr) || prefix->length >= reserved_length))
		return parser_expected(p, "a unicast network", text);
	return 0;
}

/* Gives the next hop's index. Routes through one router share it. */
static int
parse_next_hop(struct parser *p, const char *via, const char *dev)
{
	struct config_next_hop hop = {.table = p->table, .line = p->line};
	int index;

	if (ip_addr_parse(via, &hop.via) < 0)
		return parser_expected(p, "a router's address after 'via'", via);
	if (dev != NULL && parse_name(p, "dev INTERFACE", dev, &hop.dev) < 0)
		return -EINVAL;
	for (char *c = hop.dev.text; *c != '\0'; c++)
		*c = tolower((unsigned char)*c);
	index = intern_add(&p->next_hops, &hop);
	if (index >= CONFIG_MAX_NEXT_HOPS)
		return parser_over_limit(p, CONFIG_MAX_NEXT_HOPS, "different next hops");
	return index < 0 ? parser_out_of_memory(p) : index;
}

static int
add_to_set(struct parser *p, struct config_hop_set *set, const char *via, const char *dev)
{
	int hop = parse_next_hop(p, via, dev);

	if (hop < 0)
		return hop;
	for (uint32_t i = 0; i < set->count; i++) {
		if (set->hops[i] == hop)
			return parser_expected(p, "each next hop only once", via);
	}
	if (set->count == CONFIG_MAX_ROUTE_HOPS)
		return parser_over_limit(p, CONFIG_MAX_ROUTE_HOPS, "next hops in one route");
	set->hops[set->count++] = hop;
	return 0;
}

/* Reads what follows the destination, as 'ip route' does. The whole value is for the message. */
static int
parse_hop_set(struct parser *p, char *rest, const char *whole, struct config_hop_set *set)
{
	do {
		char *via, *dev;

		take_keyword(&rest, "nexthop");
		if (!take_keyword(&rest, "via") && !take_keyword(&rest, "gw"))
			return parser_expected(p, ROUTE_FORM, whole);
		via = take_word(&rest);
		/* A link-local address may bring its interface along, as in fe80::1%eth0. */
		dev = via;
		strsep(&dev, "%");
		if (dev == NULL && take_keyword(&rest, "dev"))
			dev = take_word(&rest);
		if (*via == '\0' || (dev != NULL && *dev == '\0'))
			return parser_expected(p, ROUTE_FORM, whole);
		if (take_keyword(&rest, "weight") && !take_keyword(&rest, "1"))
			return parser_expected(p, "weight 1, as static next hops share equally",
					       whole);
		if (add_to_set(p, set, via, dev) < 0)
			return -EINVAL;
	} while (rest[strspn(rest, BLANKS)] != '\0');
	return 0;
}

static int
add_route(struct parser *p, struct config_route route, const struct config_hop_set *set)
{
	struct config *config = p->config;
	int index = intern_add(&p->hop_sets, set);

	if (index < 0)
		return parser_out_of_memory(p);
	if (index >= CONFIG_MAX_HOP_SETS)
		return parser_over_limit(p, CONFIG_MAX_HOP_SETS, "different sets of next hops");
	if (config->route_count == CONFIG_MAX_ROUTES)
		return parser_over_limit(p, CONFIG_MAX_ROUTES, "routes");
	if (config->route_count == p->route_room) {
		unsigned int room = 2 * p->route_room + 16;
		struct config_route *routes = reallocarray(config->routes, room, sizeof(*routes));

		if (routes == NULL)
			return parser_out_of_memory(p);
		config->routes = routes;
		p->route_room = room;
	}
	route.hop_set = index;
	config->routes[config->route_count++] = route;
	return 0;
}

static int
parse_route(struct parser *p, char *value)
{
	struct config_route route = {.table = p->table, .line = p->line};
	const struct config_next_hop *hops;
	struct config_hop_set set = {0};
	char whole[81] = "";
	struct prefix_words destination;

	memcpy(whole, value, strnlen(value, sizeof(whole) - 1));
	destination = take_prefix(&value);
	if (parse_hop_set(p, value, whole, &set) < 0)
		return -EINVAL;
	hops = p->next_hops.items;
	if (parse_destination(p, destination.text, hops[set.hops[0]].via.family, &route.prefix) < 0)
		return -EINVAL;
	for (uint32_t i = 0; i < set.count; i++) {
		if (hops[set.hops[i]].via.family != route.prefix.addr.family)
			return parser_expected(p, "next hops of the destination's IP version",
					       whole);
	}
	return add_route(p, route, &set);
}

const struct section routes_section = {"routes", begin_routes, {{"route", parse_route, true}}};
