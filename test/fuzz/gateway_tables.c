/* SPDX-License-Identifier: BSD-3-Clause */

#include "gateway_tables.h"

#include "tables/route.h"
#include "target.h"

static void
check_ifaces(const struct config *config)
{
	CHECK(config->iface_count >= 1 && config->iface_count <= CONFIG_MAX_IFACES);
	for (const struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count; iface++) {
		CHECK(iface->port < config->port_count && iface->table < config->table_count);
		CHECK(iface->address_count <= CONFIG_ADDRESS_SLOTS && iface->vlan < VLAN_IDS - 1);
		CHECK(config_iface_mtu(iface) >= RTE_ETHER_MIN_MTU);
		CHECK(config_iface_first(iface, AF_INET6) < 0 || config_iface_mtu(iface) >= 1280);
		CHECK(iface->dhcp_server_count == 0 || config_iface_first(iface, AF_INET) >= 0);
		for (const struct config_iface *other = config->ifaces; other < iface; other++) {
			CHECK(strcasecmp(iface->name.text, other->name.text) != 0);
			CHECK(iface->port != other->port || iface->vlan != other->vlan);
		}
	}
}

static void
check_routes(const struct config *config)
{
	for (const struct config_route *route = config->routes;
	     route != NULL && route < config->routes + config->route_count; route++) {
		const struct config_hop_set *set = &config->hop_sets[route->hop_set];
		struct ip_prefix again;

		CHECK(ip_prefix_parse(ip_prefix_text(&route->prefix).text, &again) == 0);
		CHECK(ip_prefix_compare(&again, &route->prefix) == 0);
		CHECK(set->count <= CONFIG_MAX_ROUTE_HOPS);
		CHECK(set->count >= 1 || route->line == CONFIG_MIRRORED);
		for (unsigned int i = 0; i < set->count; i++) {
			const struct config_next_hop *hop = &config->next_hops[set->hops[i]];

			CHECK(hop->iface < config->iface_count);
			CHECK(hop->via.family == route->prefix.addr.family ||
			      (route->line == CONFIG_MIRRORED && ip_is_v6(&hop->via)));
			CHECK(config->ifaces[hop->iface].table == route->table);
			CHECK(config_iface_subnet(&config->ifaces[hop->iface], &hop->via) >= 0);
		}
	}
}

void
check_config(const struct config *config)
{
	check_ifaces(config);
	check_routes(config);
}

/* Whatever route wins at a static one's first address, there is one; and own addresses are local.
 */
void
check_plan(const struct config *config, const struct mirror *mirror)
{
	struct plan *plan = plan_create(config, mirror, NULL);

	CHECK(plan != NULL);
	for (unsigned int i = 0; i < config->route_count; i++) {
		const struct config_route *route = &config->routes[i];

		CHECK(route_lookup(plan, &plan->tables[route->table], &route->prefix.addr)->type !=
			      ROUTE_NONE ||
		      mirror->routes.count > 0);
	}
	for (unsigned int i = 0; i < config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];

		for (unsigned int j = 0; j < iface->config->address_count; j++)
			CHECK(ip_is_link_local(iface_address(iface, j)) ||
			      route_lookup(plan, iface->routes, iface_address(iface, j))->type ==
				      ROUTE_LOCAL);
	}
	plan_free(plan);
}
