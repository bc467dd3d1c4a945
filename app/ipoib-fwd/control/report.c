/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/report.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include "datapath/target.h"
#include "datapath/worker.h"

void
report_add(struct report *report, json_t *row)
{
	if (report->rows++ > 0)
		fputc(',', report->out);
	if (row == NULL || json_dumpf(row, report->out, JSON_COMPACT) < 0)
		report->failed = true;
	json_decref(row);
}

/* Takes over the value. Gives the object, or frees it and gives NULL if either is NULL. */
static json_t *
with(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

static json_t *
with_item(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

static json_t *
number_or_null(unsigned int number)
{
	return number != 0 ? json_integer(number) : json_null();
}

/* JSON cannot carry text that is not UTF-8, so such text has its high bytes replaced. */
static json_t *
any_text(const char *text)
{
	json_t *value = json_string(text);
	char copy[CONFIG_MAX_LINE];
	size_t size;

	if (value != NULL)
		return value;
	for (size = 0; size < sizeof(copy) && text[size] != '\0'; size++)
		copy[size] = (text[size] & 0x80) != 0 ? '?' : text[size];
	return json_stringn(copy, size);
}

/* Adds the same keys for either link type, and for no address, with null for what is absent. */
static json_t *
with_link(json_t *row, enum link_type type, const union link_addr *link, uint16_t lid)
{
	bool is_ipoib = link != NULL && type == LINK_IPOIB;
	char gid[INET6_ADDRSTRLEN] = "";

	if (is_ipoib)
		inet_ntop(AF_INET6, link->ipoib.gid, gid, sizeof(gid));
	row = with(row, "link_address",
		   link != NULL ? json_string(link_addr_text(type, link).text) : json_null());
	row = with(row, "gid", is_ipoib ? json_string(gid) : json_null());
	row = with(row, "qpn", number_or_null(is_ipoib ? rte_pmd_ipoib_qpn(link->ipoib.qpn) : 0));
	return with(row, "lid", number_or_null(lid));
}

static json_t *
iface_row(const struct iface *iface)
{
	const struct config_iface *config = iface->config;
	const union link_addr link = iface_link_addr(iface);
	struct rte_pmd_ipoib_info info = {0};
	const char *down_reason = "no carrier";
	json_t *addresses = json_array();
	bool up = iface_is_up(iface);
	json_t *row;

	if (iface->type == LINK_IPOIB && rte_pmd_ipoib_info_get(iface->port_id, &info) == 0) {
		down_reason = rte_pmd_ipoib_link_state_name(info.link_state);
		/* The monitor, whose view the lcores follow, is a moment behind the driver. */
		if (info.link_state == RTE_PMD_IPOIB_LINK_UP)
			down_reason = "coming up";
	}
	for (unsigned int i = 0; i < config->address_count; i++)
		addresses = with_item(
			addresses, json_string(ip_prefix_text(&config->addresses[i].prefix).text));
	row = json_pack("{s:s, s:s, s:o, s:s, s:s?, s:o, s:o, s:s}", "name", config->name, "type",
			iface->type == LINK_IPOIB ? "ipoib" : "ethernet", "device",
			any_text(config->devargs), "state", up ? "up" : "down", "down_reason",
			up ? NULL : down_reason, "mtu", number_or_null(iface_mtu(iface)),
			"addresses", addresses, "table", iface->routes->name);
	row = with_link(row, iface->type, &link, info.lid);
	return with(row, "pkey", number_or_null(info.pkey));
}

void
report_interfaces(const struct gateway *gateway, struct report *report)
{
	for (unsigned int i = 0; i < gateway->iface_count; i++)
		report_add(report, iface_row(&gateway->ifaces[i]));
}

static json_t *
neighbor_row(const struct iface *iface, const struct neighbor_info *neighbor)
{
	bool resolved = neighbor_is_resolved(neighbor->state);
	uint64_t now = worker_clock();
	json_t *row = json_pack("{s:s, s:s, s:s, s:I, s:o}", "address",
				ip_addr_text(&neighbor->key.addr).text, "interface",
				iface->config->name, "state", neighbor_state_name(neighbor->state),
				"age_ms", (json_int_t)(now - RTE_MIN(now, neighbor->since)), "mtu",
				number_or_null(resolved ? neighbor->mtu : 0));

	if (!resolved)
		return with_link(row, iface->type, NULL, 0);
	return with_link(row, iface->type, &neighbor->link, target_lid(iface, neighbor->target));
}

static int
compare_neighbors(const void *a, const void *b)
{
	const struct neighbor_key *left = &((const struct neighbor_info *)a)->key;
	const struct neighbor_key *right = &((const struct neighbor_info *)b)->key;

	if (left->iface != right->iface)
		return (int)left->iface - (int)right->iface;
	return ip_addr_compare(&left->addr, &right->addr);
}

void
report_neighbors(const struct gateway *gateway, struct report *report)
{
	uint32_t limit = gateway->config->neighbors.limit, cursor = 0, count = 0;
	struct neighbor_info *list = calloc(limit, sizeof(*list));

	if (list == NULL) {
		report->failed = true;
		return;
	}
	while (count < limit && neighbor_table_next(gateway->neighbors, &cursor, &list[count]))
		count++;
	qsort(list, count, sizeof(*list), compare_neighbors);
	for (uint32_t i = 0; i < count; i++)
		report_add(report, neighbor_row(&gateway->ifaces[list[i].key.iface], &list[i]));
	free(list);
}

static json_t *
route_row(const struct gateway *gateway, const struct route_table *table, const struct route *route)
{
	const struct next_hop_group *group = &table->groups[route->group];
	bool is_static = group->type == ROUTE_STATIC;
	json_t *hops = json_array();

	for (unsigned int i = 0; i < group->hop_count; i++) {
		const struct next_hop *hop = &group->hops[i];

		hops = with_item(hops,
				 json_pack("{s:s?, s:s}", "via",
					   is_static ? ip_addr_text(&hop->via).text : NULL,
					   "interface", gateway->ifaces[hop->iface].config->name));
	}
	return json_pack("{s:s, s:s, s:s, s:o}", "destination", ip_prefix_text(&route->prefix).text,
			 "type", is_static ? "static" : "connected", "table", table->name,
			 "next_hops", hops);
}

void
report_routes(const struct gateway *gateway, struct report *report)
{
	const struct route_table *table = gateway->routes;

	for (unsigned int i = 0; i < table->route_count; i++)
		report_add(report, route_row(gateway, table, &table->routes[i]));
}

static json_t *
named_counts(const char *const *names, const uint64_t *values, unsigned int count)
{
	json_t *object = json_object();

	for (unsigned int i = 0; i < count; i++) {
		if (names[i] != NULL)
			object = with(object, names[i], json_integer(values[i] & INT64_MAX));
	}
	return object;
}

/* Only those that are not zero, because an adapter has hundreds. */
static json_t *
port_xstats(uint16_t port_id)
{
	int count = rte_eth_xstats_get_names(port_id, NULL, 0);
	struct rte_eth_xstat_name *names;
	struct rte_eth_xstat *values;
	json_t *object = json_object();

	if (count <= 0)
		return object;
	names = calloc(count, sizeof(*names));
	values = calloc(count, sizeof(*values));
	if (names == NULL || values == NULL ||
	    rte_eth_xstats_get_names(port_id, names, count) != count ||
	    rte_eth_xstats_get(port_id, values, count) != count)
		count = 0;
	for (int i = 0; i < count; i++) {
		if (values[i].value != 0)
			object = with(object, names[values[i].id].name,
				      json_integer(values[i].value & INT64_MAX));
	}
	free(values);
	free(names);
	return object;
}

void
report_stats(const struct gateway *gateway, struct report *report)
{
	for (unsigned int i = 0; i < gateway->iface_count; i++) {
		const struct iface *iface = &gateway->ifaces[i];
		struct counters total = {0};
		json_t *row = json_pack("{s:s}", "interface", iface->config->name);

		for (unsigned int j = 0; j < gateway->worker_count; j++)
			counters_accumulate(&total, &gateway->workers[j]->ifaces[i].counters);
		row = with(row, "counters",
			   named_counts(counter_names, total.events, COUNTER_COUNT));
		row = with(row, "drops", named_counts(drop_names, total.drops, DROP_COUNT));
		report_add(report, with(row, "port", port_xstats(iface->port_id)));
	}
}
