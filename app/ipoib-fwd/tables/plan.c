/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/plan.h"

#include <stdlib.h>

#include "log.h"
#include "tables/readdress.h"
#include "tables/route.h"

const struct iface *
plan_find_iface(const struct plan *plan, const char *name)
{
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		if (strcasecmp(iface_name(plan->listed[i]), name) == 0)
			return plan->listed[i];
	}
	return NULL;
}

const struct iface *
plan_find_owner(const struct plan *plan, const struct route_table *table,
		const struct ip_addr *addr)
{
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];

		if (iface->routes == table && config_iface_has_address(iface->config, addr))
			return iface;
	}
	return NULL;
}

/* The index under which an interface keeps its neighbours and counters, whatever its name. */
static unsigned int
choose_index(const struct plan *plan, const struct plan *previous,
	     const struct config_iface *config)
{
	unsigned int index = 0;

	for (unsigned int i = 0; previous != NULL && i < previous->config->iface_count; i++) {
		const struct iface *old = previous->listed[i];

		if (old->config->vlan == config->vlan &&
		    config_device_is_same(&old->config->written.device, &config->written.device))
			return old->index;
	}
	while (plan->ifaces[index].config != NULL ||
	       (previous != NULL && previous->ifaces[index].config != NULL))
		index++;
	return index;
}

static enum framing
framing_of(const struct config_iface *config)
{
	if (config_iface_is_ipoib(config))
		return FRAMING_IPOIB;
	return config->vlan != 0 ? FRAMING_VLAN : FRAMING_ETHERNET;
}

struct plan *
plan_create(const struct config *written, const struct mirror *mirror, const struct plan *previous)
{
	const bool has_twins = config_find_twin(written, NULL) != NULL;
	struct plan *plan = calloc(1, sizeof(*plan));
	const struct config *config;

	if (plan != NULL && has_twins)
		plan->merger = merger_create(written, mirror);
	if (plan == NULL || (has_twins && plan->merger == NULL)) {
		log_cause("out of memory");
		free(plan);
		return NULL;
	}
	config = has_twins ? &plan->merger->config : written;
	plan->config = config;
	plan->written = written;
	for (unsigned int i = 0; i < config->iface_count; i++) {
		const struct config_iface *iface = &config->ifaces[i];
		unsigned int index = choose_index(plan, previous, iface);

		plan->listed[i] = &plan->ifaces[index];
		*plan->listed[i] = (struct iface){
			.config = iface,
			.routes = &plan->tables[iface->table],
			.index = index,
			.framing = framing_of(iface),
			.has_ipv6 = config_iface_first(iface, AF_INET6) >= 0,
		};
	}
	if (routes_build(plan) < 0) {
		log_cause(
			"too little memory for the routing tables, each of which may take %d MiB; "
			"use fewer or shorter prefixes",
			TRIE_MAX_MIB);
		plan_free(plan);
		return NULL;
	}
	return plan;
}

int
plan_attach(struct plan *plan, unsigned int config_port, struct port *port)
{
	struct plan_port *attached = &plan->ports[port->index];

	attached->port = port;
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		struct iface *iface = plan->listed[i];

		if (iface->config->port != config_port)
			continue;
		iface->port = port;
		if (attached->first == NULL)
			attached->first = iface;
		if (iface->framing != FRAMING_VLAN) {
			attached->untagged = iface;
			continue;
		}
		if (attached->vlans == NULL)
			attached->vlans = calloc(VLAN_IDS, sizeof(const struct iface *));
		if (attached->vlans == NULL)
			return -ENOMEM;
		attached->vlans[iface->config->vlan] = iface;
	}
	/* A tag with no ID carries only a priority. */
	if (attached->vlans != NULL)
		attached->vlans[0] = attached->untagged;
	return 0;
}

void
plan_free(struct plan *plan)
{
	plan = plan_free_copies(plan);
	if (plan == NULL)
		return;
	routes_free(plan);
	for (unsigned int i = 0; i < RTE_DIM(plan->ports); i++)
		free(plan->ports[i].vlans);
	merger_free(plan->merger);
	free(plan);
}

bool
plan_place_neighbor(const struct plan *plan, const struct neighbor_key *key,
		    struct neighbor_place *place)
{
	const struct iface *iface = &plan->ifaces[key->iface];
	const struct route_target *hop;
	int subnet;

	*place = (struct neighbor_place){0};
	if (iface->port == NULL || config_iface_has_address(iface->config, &key->addr))
		return false;
	subnet = config_iface_subnet(iface->config, &key->addr);
	if (subnet < 0)
		return false;
	if (iface->subnets[subnet] != NULL)
		place->in_subnet = &iface->subnets[subnet][route_host_index(
			&iface->config->addresses[subnet].prefix, &key->addr)];
	hop = route_find_hop(plan, key);
	if (hop != NULL) {
		place->as_hop = &plan->adjacencies[hop - plan->targets];
		place->is_equal_cost = hop->watched;
	}
	return true;
}
