/* SPDX-License-Identifier: BSD-3-Clause */

#include "config/keys.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_ether.h>
#include <rte_kvargs.h>

#include "config/syntax.h"

#define IPOIB_DRIVER "net_ipoib"
#define IPOIB_MAX_MTU 65520
#define MS_PER_DAY 86400000

static int
expected(struct parser *p, const char *what, const char *found)
{
	return config_mistake(p->error, p->line, "%s: expected %s, found '%.80s'", p->key, what,
			      found);
}

static int
over_limit(struct parser *p, int limit, const char *things)
{
	return config_mistake(p->error, p->line, "expected at most %d %s", limit, things);
}

static int
out_of_memory(struct parser *p)
{
	return config_mistake(p->error, p->line, "out of memory");
}

/* Turns the status of ip_addr_parse() or ip_prefix_parse() into a message. */
static int
check_ip(struct parser *p, int status, const char *what, const char *text)
{
	if (status == -EAFNOSUPPORT)
		return expected(p, "IPv4 (IPv6 is not supported yet)", text);
	return status < 0 ? expected(p, what, text) : 0;
}

static int
parse_number(struct parser *p, const char *value, uint32_t min, uint32_t max, uint32_t *out)
{
	char *end;
	unsigned long number = strtoul(value, &end, 10);

	if (!isdigit((unsigned char)value[0]) || *end != '\0' || number < min || number > max)
		return config_mistake(p->error, p->line,
				      "%s: expected a whole number from %u to %u, found '%.80s'",
				      p->key, min, max, value);
	*out = number;
	return 0;
}

static int
parse_duration(struct parser *p, const char *value, uint32_t *ms)
{
	char *unit;
	unsigned long count = strtoul(value, &unit, 10);
	unsigned long scale = 0;

	unit += strspn(unit, BLANKS);
	if (strcasecmp(unit, "ms") == 0)
		scale = 1;
	else if (strcasecmp(unit, "s") == 0)
		scale = 1000;
	if (!isdigit((unsigned char)value[0]) || scale == 0 || count > MS_PER_DAY / scale ||
	    count * scale < 10)
		return expected(p, "a whole number with its unit, from 10ms to 86400s", value);
	*ms = count * scale;
	return 0;
}

static int
parse_eal_options(struct parser *p, char *value)
{
	struct config *config = p->config;
	char *word;

	while ((word = strtok_r(value, BLANKS, &value)) != NULL) {
		if (config->eal_word_count == CONFIG_MAX_EAL_WORDS)
			return over_limit(p, CONFIG_MAX_EAL_WORDS, "words of EAL options");
		word = strdup(word);
		if (word == NULL)
			return out_of_memory(p);
		config->eal_words[config->eal_word_count++] = word;
	}
	return 0;
}

/* Gives what must be appended to a net_ipoib device's devargs, or NULL after a mistake. */
static const char *
framing_suffix(struct parser *p, const char *arguments)
{
	struct rte_kvargs *list = rte_kvargs_parse(arguments, NULL);
	const char *suffix = ",framing=native";

	if (list == NULL) {
		expected(p, "KEY=VALUE pairs after the device's name", arguments);
		return NULL;
	}
	for (unsigned int i = 0; i < list->count && suffix != NULL; i++) {
		const struct rte_kvargs_pair *pair = &list->pairs[i];

		if (strcmp(pair->key, "framing") != 0)
			continue;
		suffix = pair->value != NULL && strcmp(pair->value, "native") == 0 ? "" : NULL;
	}
	rte_kvargs_free(list);
	if (suffix == NULL)
		expected(p, "no framing, because the gateway sets framing=native", arguments);
	return suffix;
}

static void
remove_spaces_around_commas(char *text)
{
	char *out = text;

	for (const char *in = text; *in != '\0'; in++) {
		if (*in != ' ' || (in[1] != ',' && (out == text || out[-1] != ',')))
			*out++ = *in;
	}
	*out = '\0';
}

static int
parse_device(struct parser *p, char *value)
{
	struct config_iface *iface = p->iface;
	const char *suffix = "";
	const char *driver;
	size_t name_size;

	remove_spaces_around_commas(value);
	name_size = strcspn(value, ",");
	if (name_size == 0 || strcspn(value, " =") < name_size)
		return expected(p, "DPDK devargs, such as 0000:3b:00.0 or net_ipoib0,ibdev=mlx5_0",
				value);
	/* DPDK lets the bus's name come first. */
	driver = strncmp(value, "vdev:", strlen("vdev:")) == 0 ? value + strlen("vdev:") : value;
	if (strncmp(driver, IPOIB_DRIVER, strlen(IPOIB_DRIVER)) == 0) {
		iface->type = LINK_IPOIB;
		suffix = framing_suffix(p, value + name_size + (value[name_size] == ','));
		if (suffix == NULL)
			return -EINVAL;
	}
	iface->device_line = p->line;
	iface->device_name = strndup(driver, strcspn(driver, ","));
	if (iface->device_name == NULL || asprintf(&iface->devargs, "%s%s", value, suffix) < 0) {
		iface->devargs = NULL;
		return out_of_memory(p);
	}
	return 0;
}

static int
parse_address(struct parser *p, char *value)
{
	static const char *const form = "ADDRESS/LENGTH, such as 192.0.2.1/24";
	struct config_iface *iface = p->iface;
	struct ip_prefix prefix, network;
	struct ip_addr broadcast;

	if (check_ip(p, ip_prefix_parse(value, &prefix), form, value) < 0)
		return -EINVAL;
	network = ip_prefix_network(&prefix);
	if (!ipv4_is_host(prefix.addr.v4))
		return expected(p, "a unicast address", value);
	if (prefix.length < 8)
		return expected(p, "a subnet length from 8 to 32", value);
	if (ip_prefix_broadcast(&prefix, &broadcast) &&
	    (prefix.addr.v4 == broadcast.v4 || prefix.addr.v4 == network.addr.v4))
		return expected(p, "a host's address, not the subnet's first or last", value);
	if (iface->address_count == CONFIG_MAX_ADDRESSES)
		return over_limit(p, CONFIG_MAX_ADDRESSES, "addresses on one interface");
	iface->addresses[iface->address_count++] = (struct config_address){prefix, p->line};
	return 0;
}

static int
parse_mtu(struct parser *p, char *value)
{
	p->iface->mtu_line = p->line;
	return parse_number(p, value, RTE_ETHER_MIN_MTU, IPOIB_MAX_MTU, &p->iface->mtu);
}

static int
parse_destination(struct parser *p, const char *text, struct ip_prefix *prefix)
{
	static const char *const form = "NETWORK/LENGTH, such as 203.0.113.0/24";
	struct ip_prefix network;

	if (strcasecmp(text, "default") == 0)
		text = "0.0.0.0/0";
	if (check_ip(p, ip_prefix_parse(text, prefix), form, text) < 0)
		return -EINVAL;
	network = ip_prefix_network(prefix);
	if (ip_prefix_compare(&network, prefix) != 0)
		return config_mistake(p->error, p->line,
				      "route: %s has host bits set; expected a network, such as %s",
				      text, ip_prefix_text(&network).text);
	/* Shorter prefixes that start at 0.0.0.0, like the default route, cover hosts too. */
	if (!ipv4_is_host(prefix->addr.v4) && (prefix->addr.v4 != 0 || prefix->length >= 8))
		return expected(p, "a unicast network", text);
	return 0;
}

/* Gives the next hop's index. Routes through one router share it. */
static int
parse_next_hop(struct parser *p, const char *text)
{
	static const char *const form = "a router's address after 'via'";
	struct config *config = p->config;
	struct ip_addr via;

	if (check_ip(p, ip_addr_parse(text, &via), form, text) < 0)
		return -EINVAL;
	for (unsigned int i = 0; i < config->next_hop_count; i++) {
		if (ip_addr_compare(&config->next_hops[i].via, &via) == 0)
			return i;
	}
	if (config->next_hop_count == CONFIG_MAX_NEXT_HOPS)
		return over_limit(p, CONFIG_MAX_NEXT_HOPS, "different next hops");
	config->next_hops[config->next_hop_count] =
		(struct config_next_hop){.via = via, .line = p->line};
	return config->next_hop_count++;
}

static int
add_route(struct parser *p, const struct config_route *route)
{
	struct config *config = p->config;

	if (config->route_count == CONFIG_MAX_ROUTES)
		return over_limit(p, CONFIG_MAX_ROUTES, "routes");
	if (config->route_count == p->route_room) {
		unsigned int room = 2 * p->route_room + 16;
		struct config_route *routes = reallocarray(config->routes, room, sizeof(*routes));

		if (routes == NULL)
			return out_of_memory(p);
		config->routes = routes;
		p->route_room = room;
	}
	config->routes[config->route_count++] = *route;
	return 0;
}

static int
parse_route(struct parser *p, char *value)
{
	struct config_route route = {.line = p->line};
	char destination[64], keyword[8], via[64], extra;
	int next_hop;

	if (sscanf(value, "%63s %7s %63s %c", destination, keyword, via, &extra) != 3 ||
	    strcasecmp(keyword, "via") != 0)
		return expected(p, "NETWORK/LENGTH via ADDRESS", value);
	if (parse_destination(p, destination, &route.prefix) < 0)
		return -EINVAL;
	next_hop = parse_next_hop(p, via);
	if (next_hop < 0)
		return next_hop;
	route.next_hop = next_hop;
	return add_route(p, &route);
}

static int
parse_reachable_time(struct parser *p, char *value)
{
	return parse_duration(p, value, &p->config->neighbors.reachable_ms);
}

static int
parse_stale_time(struct parser *p, char *value)
{
	return parse_duration(p, value, &p->config->neighbors.stale_ms);
}

static int
parse_probe_interval(struct parser *p, char *value)
{
	return parse_duration(p, value, &p->config->neighbors.probe_interval_ms);
}

static int
parse_probes(struct parser *p, char *value)
{
	return parse_number(p, value, 1, 100, &p->config->neighbors.probes);
}

static int
parse_hold_packets(struct parser *p, char *value)
{
	return parse_number(p, value, 1, CONFIG_MAX_HELD, &p->config->neighbors.hold_packets);
}

static int
parse_neighbor_limit(struct parser *p, char *value)
{
	return parse_number(p, value, 8, 1000000, &p->config->neighbors.limit);
}

static int
parse_idle(struct parser *p, char *value)
{
	p->config->spin = strcasecmp(value, "spin") == 0;
	if (!p->config->spin && strcasecmp(value, "sleep") != 0)
		return expected(p, "sleep or spin", value);
	return 0;
}

static int
parse_icmp_error_rate(struct parser *p, char *value)
{
	return parse_number(p, value, 0, 1000000, &p->config->icmp_error_rate);
}

const struct section config_sections[SECTION_COUNT] = {
	[SECTION_EAL] = {"eal", {{"options", parse_eal_options, true}}},
	[SECTION_INTERFACE] = {"interface",
			       {{"device", parse_device, false},
				{"address", parse_address, true},
				{"mtu", parse_mtu, false}}},
	[SECTION_ROUTES] = {"routes", {{"route", parse_route, true}}},
	[SECTION_NEIGHBORS] = {"neighbors",
			       {{"reachable_time", parse_reachable_time, false},
				{"stale_time", parse_stale_time, false},
				{"probe_interval", parse_probe_interval, false},
				{"probes", parse_probes, false},
				{"hold_packets", parse_hold_packets, false},
				{"limit", parse_neighbor_limit, false}}},
	[SECTION_FORWARDING] = {"forwarding",
				{{"idle", parse_idle, false},
				 {"icmp_error_rate", parse_icmp_error_rate, false}}},
};
