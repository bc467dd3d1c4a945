/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/report.h"
#include "datapath/next_hop.h"

static json_t *
route_row(const struct ip_prefix *prefix, const char *type, const char *table, json_t *hops)
{
	return json_pack("{s:s, s:s, s:s, s:o}", "destination", ip_prefix_text(prefix).text, "type",
			 type, "table", table, "next_hops", hops);
}

static void
report_subnets(const struct iface *iface, struct report *report)
{
	for (unsigned int i = 0; i < iface->config->address_count; i++) {
		const struct ip_addr *own = iface_address(iface, i);
		const struct ip_prefix network =
			ip_prefix_network(&iface->config->addresses[i].prefix);

		if (config_iface_subnet(iface->config, own) == (int)i && !ip_is_link_local(own) &&
		    network.length < ip_bits(own))
			report_add(report, route_row(&network, "connected", iface->routes->name,
						     json_pack("[{s:n, s:s}]", "via", "interface",
							       iface_name(iface))));
	}
}

static json_t *
hops_row(const struct plan *plan, const struct config_route *route)
{
	const struct config_hop_set *set = &plan->config->hop_sets[route->hop_set];
	json_t *hops = json_array();

	for (unsigned int i = 0; i < set->count; i++) {
		const struct route_target *hop = route_hop(plan, set, i);
		json_t *row = json_pack("{s:s, s:s}", "via", ip_addr_text(&hop->key.addr).text,
					"interface", iface_name(&plan->ifaces[hop->key.iface]));

		if (set->count > 1)
			row = json_with(row, "alive", json_boolean(next_hop_is_alive(plan, hop)));
		hops = json_with_item(hops, row);
	}
	return route_row(&route->prefix, route->line == CONFIG_MIRRORED ? "kernel" : "static",
			 plan->tables[route->table].name, hops);
}

void
report_routes(const struct gateway *gateway, struct report *report)
{
	const struct plan *plan = gateway_plan(gateway);
	const struct config *config = plan->config;
	unsigned int next = 0;

	for (unsigned int table = 0; table < config->table_count; table++) {
		for (unsigned int i = 0; i < config->iface_count; i++) {
			if (config->ifaces[i].table == table)
				report_subnets(plan->listed[i], report);
		}
		for (; next < config->route_count && config->routes[next].table == table; next++)
			report_add(report, hops_row(plan, &config->routes[next]));
	}
}
