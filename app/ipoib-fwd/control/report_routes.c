/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/listing.h"
#include "datapath/next_hop.h"

#define ROUTES_PER_PART 512

static json_t *
route_row(const struct ip_prefix *prefix, const char *type, const char *table, json_t *hops,
	  const char *refusal)
{
	return json_pack("{s:s, s:s, s:s, s:o, s:s?}", "destination", ip_prefix_text(prefix).text,
			 "type", type, "table", table, "next_hops", hops, "refusal", refusal);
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
							       iface_name(iface)),
						     NULL));
	}
}

bool
report_hop_is_known(const struct gateway *gateway, const struct plan *plan,
		    const struct route_target *hop)
{
	struct neighbor_info neighbor;

	return !iface_is_up(&plan->ifaces[hop->key.iface]) ||
	       neighbor_read(gateway->neighbors, &hop->key, &neighbor);
}

static json_t *
hops_row(const struct gateway *gateway, const struct plan *plan, const struct config_route *route)
{
	static const char *const refusals[] = {[REFUSAL_UNREACHABLE] = "unreachable",
					       [REFUSAL_BLACKHOLE] = "blackhole",
					       [REFUSAL_PROHIBIT] = "prohibit"};
	const struct config_hop_set *set = &plan->config->hop_sets[route->hop_set];
	json_t *hops = json_array();

	for (unsigned int i = 0; i < set->count; i++) {
		const struct route_target *hop = route_hop(plan, set, i);
		json_t *alive = report_hop_is_known(gateway, plan, hop)
					? json_boolean(next_hop_is_alive(plan, hop))
					: json_null();
		json_t *row = json_pack("{s:s, s:s, s:o}", "via", ip_addr_text(&hop->key.addr).text,
					"interface", iface_name(&plan->ifaces[hop->key.iface]),
					"alive", alive);

		if (set->count > 1)
			row = json_with(row, "weight", json_integer(set->weights[i] + 1));
		hops = json_with_item(hops, row);
	}
	return route_row(&route->prefix, route->line == CONFIG_MIRRORED ? "kernel" : "static",
			 plan->tables[route->table].name, hops,
			 set->count == 0 ? refusals[set->refusal] : NULL);
}

static unsigned int
first_route_after(const struct config *config, const struct listing_place *place)
{
	unsigned int low = 0, high = config->route_count;

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;
		const struct config_route *route = &config->routes[middle];

		if (route->table < place->table ||
		    (route->table == place->table && place->route.addr.family != 0 &&
		     ip_prefix_compare(&route->prefix, &place->route) <= 0))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
report_some_routes(const struct gateway *gateway, struct listing_place *place,
		   struct report *report)
{
	const struct plan *plan = gateway_plan(gateway);
	const struct config *config = plan->config;
	const unsigned int first = first_route_after(config, place);
	unsigned int next = first;

	while (place->table < config->table_count) {
		for (unsigned int i = 0; !place->has_subnets && i < config->iface_count; i++) {
			if (config->ifaces[i].table == place->table)
				report_subnets(plan->listed[i], report);
		}
		place->has_subnets = true;
		for (; next < config->route_count && config->routes[next].table == place->table;
		     next++) {
			if (next - first == ROUTES_PER_PART)
				return true;
			report_add(report, hops_row(gateway, plan, &config->routes[next]));
			place->route = config->routes[next].prefix;
		}
		*place = (struct listing_place){.table = place->table + 1};
	}
	return false;
}
