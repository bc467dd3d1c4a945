/* SPDX-License-Identifier: BSD-3-Clause */

/* The gateway's config file, and the routing tables that are built from it. No device is opened. */

#include "gateway_rig.h"
#include "tables/route.h"

/* Building the tables takes milliseconds, so only files of some sizes get that far. */
#define SIZES_PER_PLAN 16

enum {
	ACCEPTED,
	MISTAKE,
	ROUTED
};
static const char *const goals[] = {"an accepted file", "a mistake", "a route lookup", NULL};

static const char *const seeds[] = {
	rig_config,
	"\xef\xbb\xbf[Interface a] ; comment\r\n  device = \"net_tap0,iface=x\"\r\n"
	"address = fe80::1/64\r\naddress = 10.0.0.1/31\r\nlcores = 1,4-7\r\ntable = t\r\n"
	"[routes t]\r\nroute = default via fe80::2%a via fe80::3 dev a\r\n"
	"[metrics]\r\nlisten = [::1]:9100\r\n[forwarding]\r\nlongest_sleep = 5ms\r\nmss_clamp = "
	"1400",
	NULL,
};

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
		CHECK(set->count >= 1 && set->count <= CONFIG_MAX_ROUTE_HOPS);
		for (unsigned int i = 0; i < set->count; i++) {
			const struct config_next_hop *hop = &config->next_hops[set->hops[i]];

			CHECK(hop->iface < config->iface_count &&
			      hop->via.family == route->prefix.addr.family);
			CHECK(config->ifaces[hop->iface].table == route->table);
			CHECK(config_iface_subnet(&config->ifaces[hop->iface], &hop->via) >= 0);
		}
	}
}

/* Whatever route wins at a prefix's first address, there is one; and own addresses are local. */
static void
check_plan(const struct config *config)
{
	static const struct mirror nothing_mirrored;
	struct plan *plan = plan_create(config, &nothing_mirrored, NULL);

	CHECK(plan != NULL);
	for (unsigned int i = 0; i < config->route_count; i++) {
		const struct config_route *route = &config->routes[i];

		CHECK(route_lookup(plan, &plan->tables[route->table], &route->prefix.addr)->type !=
		      ROUTE_NONE);
		fuzz_reach(ROUTED);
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

static void
check_mistake(const struct config_error *error, const uint8_t *data, size_t size)
{
	unsigned int lines = 1;

	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n' || data[i] == '\r';
	CHECK(error->line >= 1 && error->line <= lines);
	/* A message that is cut off has lost its cure. */
	CHECK(error->text[0] != '\0' && strlen(error->text) < sizeof(error->text) - 1);
	fuzz_reach(MISTAKE);
}

static void
run(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	struct config_error error = {0};
	struct config *config;

	CHECK(file != NULL);
	config = config_read(file, &error);
	fclose(file);
	if (config == NULL) {
		check_mistake(&error, data, size);
		return;
	}
	check_ifaces(config);
	check_routes(config);
	if (size % SIZES_PER_PLAN == 0)
		check_plan(config);
	config_free(config);
	fuzz_reach(ACCEPTED);
}

const struct fuzz_target config_target = {"config", NULL,	    run,  10000, seeds,
					  NULL,	    "gateway*.ini", goals};
