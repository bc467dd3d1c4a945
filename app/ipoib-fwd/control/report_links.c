/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of interfaces, neighbors and groups. */

#include <arpa/inet.h>
#include <stdlib.h>

#include "control/listing.h"
#include "datapath/worker.h"
#include "ports/device.h"
#include "tables/target.h"

/* Each part takes a pass through the table. */
#define NEIGHBORS_PER_PART 4096

static json_t *
gid_text(const struct rte_pmd_ipoib_addr *addr)
{
	const struct ip_addr gid = ip_addr_v6(addr->gid);

	return json_string(ip_addr_text(&gid).text);
}

/* Adds the same keys for either link type, and for no address, with null for what is absent. */
static json_t *
with_link(json_t *row, enum link_type type, const union link_addr *link, uint16_t lid)
{
	bool is_ipoib = link != NULL && type == LINK_IPOIB;

	row = json_with(row, "link_address",
			link != NULL ? json_string(link_addr_text(type, link).text) : json_null());
	row = json_with(row, "gid", is_ipoib ? gid_text(&link->ipoib) : json_null());
	row = json_with(row, "qpn",
			json_number_or_null(is_ipoib ? rte_pmd_ipoib_qpn(link->ipoib.qpn) : 0));
	return json_with(row, "lid", json_number_or_null(lid));
}

static json_t *
with_addresses(json_t *row, const struct iface *iface)
{
	json_t *all = json_array(), *unusable = json_object();

	for (unsigned int i = 0; i < iface->config->address_count; i++) {
		const struct ip_text text = ip_prefix_text(&iface->config->addresses[i].prefix);

		all = json_with_item(all, json_string(text.text));
		if (!iface_may_use(iface, i))
			unusable = json_with(
				unusable, text.text,
				json_string(iface_address_status(iface, i) == ADDRESS_DUPLICATE
						    ? "duplicate"
						    : "tentative"));
	}
	return json_with(json_with(row, "addresses", all), "unusable_addresses", unusable);
}

static json_t *
with_port(json_t *row, const struct gateway *gateway, const struct port *port)
{
	json_t *lcores = json_array(), *members = json_array();
	struct rte_pmd_ipoib_info info;
	const bool is_ipoib = port_ipoib_info(port, &info) != NULL;
	const union link_addr link = port_link_addr(port, NULL);

	for (uint16_t queue = 0; queue < port->rx_queues; queue++)
		lcores = json_with_item(
			lcores, json_integer(gateway->workers[port->rx_workers[queue]]->lcore));
	for (unsigned int i = 0; i < port->member_count; i++)
		members = json_with_item(members,
					 json_pack("{s:o, s:b}", "device",
						   json_any_text(port->config->members[i].name),
						   "active", device_member_is_active(port, i)));
	row = with_link(row, port->type, port->is_open ? &link : NULL, info.lid);
	row = json_with(row, "pkey", json_number_or_null(info.pkey));
	row = json_with(row, "mode",
			!is_ipoib ? json_null()
				  : json_string(info.mode == RTE_PMD_IPOIB_MODE_CONNECTED
							? "connected"
							: "datagram"));
	row = json_with(row, "sa_answers",
			is_ipoib ? json_boolean(rte_pmd_ipoib_sa_answers(port->id) == 1)
				 : json_null());
	row = json_with(row, "rx_interrupts", json_boolean(port->has_interrupts));
	return json_with(json_with(row, "lcores", lcores), "members", members);
}

static json_t *
iface_row(const struct gateway *gateway, const struct iface *iface)
{
	static const struct port closed = {.link.state = "device closed"};
	const struct port *port = iface->port != NULL ? iface->port : &closed;
	const struct config_iface *config = iface->config;
	json_t *row =
		json_pack("{s:s, s:s, s:o, s:s, s:s?, s:o, s:s, s:o}", "name", iface_name(iface),
			  "type", config_iface_is_ipoib(config) ? "ipoib" : "ethernet", "device",
			  json_any_text(gateway->config->ports[config->port].device.devargs),
			  "state", port->link.up ? "up" : "down", "down_reason",
			  port->link.up ? NULL : port->link.state, "mtu",
			  json_number_or_null(iface_mtu(iface)), "table", iface->routes->name,
			  "vlan", json_number_or_null(config->vlan));

	row = json_with(row, "host_interface",
			config_iface_has_twin(config) ? json_string(config->twin.text)
						      : json_null());
	return with_port(with_addresses(row, iface), gateway, port);
}

json_t *
report_iface_row(struct gateway *gateway, const struct iface *iface)
{
	json_t *row;

	gateway_lock(gateway);
	row = iface_row(gateway, iface);
	gateway_unlock(gateway);
	return row;
}

void
report_interfaces(struct gateway *gateway, struct report *report)
{
	const struct plan *plan = gateway_plan(gateway);

	for (unsigned int i = 0; i < plan->config->iface_count; i++)
		report_add(report, report_iface_row(gateway, plan->listed[i]));
}

json_t *
report_neighbor_row(const struct iface *iface, const struct neighbor_info *neighbor)
{
	struct rte_pmd_ipoib_peer_info peer = {0};
	const bool resolved = neighbor_is_resolved(neighbor->state);
	const bool has_path = resolved && target_path(iface->port, neighbor->target, &peer);
	const char *transport = peer.transport == RTE_PMD_IPOIB_TRANSPORT_RC ? "rc" : "ud";
	const uint64_t now = worker_clock();
	json_t *row = json_pack("{s:s, s:s, s:s, s:I, s:o, s:s?}", "address",
				ip_addr_text(&neighbor->key.addr).text, "interface",
				iface_name(iface), "state", neighbor_state_name(neighbor->state),
				"age_ms", (json_int_t)(now - RTE_MIN(now, neighbor->since)), "mtu",
				json_number_or_null(resolved ? neighbor->mtu : 0), "transport",
				has_path ? transport : NULL);

	return with_link(row, iface_link_type(iface), resolved ? &neighbor->link.addr : NULL,
			 peer.lid);
}

/* Sorts the lowest keys after a given one into a list that has room for two parts. Counts them. */
static uint32_t
find_next_neighbors(const struct neighbor_table *table, const struct neighbor_key *after,
		    struct neighbor_info *list)
{
	const struct neighbor_info *highest = NULL;
	uint32_t cursor = 0, count = 0;

	while (neighbor_table_next(table, &cursor, &list[count])) {
		count += (after->addr.family == 0 ||
			  neighbor_key_compare(&list[count], after) > 0) &&
			 (highest == NULL || neighbor_key_compare(&list[count], highest) < 0);
		if (count < 2 * NEIGHBORS_PER_PART)
			continue;
		qsort(list, count, sizeof(*list), neighbor_key_compare);
		count = NEIGHBORS_PER_PART;
		highest = &list[count - 1];
	}
	qsort(list, count, sizeof(*list), neighbor_key_compare);
	return RTE_MIN(count, (uint32_t)NEIGHBORS_PER_PART);
}

bool
report_some_neighbors(const struct gateway *gateway, struct listing_place *place,
		      struct report *report)
{
	const struct plan *plan = gateway_plan(gateway);
	struct neighbor_info *list = calloc(2 * NEIGHBORS_PER_PART, sizeof(*list));
	const uint32_t count =
		list != NULL ? find_next_neighbors(gateway->neighbors, &place->neighbor, list) : 0;

	report->failed |= list == NULL;
	for (uint32_t i = 0; i < count; i++) {
		report_add(report, report_neighbor_row(&plan->ifaces[list[i].key.iface], &list[i]));
		place->neighbor = list[i].key;
	}
	free(list);
	return count == NEIGHBORS_PER_PART;
}

static void
report_groups_of(const struct iface *iface, struct report *report)
{
	static const char *const states[] = {
		[RTE_PMD_IPOIB_PEER_RESOLVING] = "joining",
		[RTE_PMD_IPOIB_PEER_READY] = "joined",
		[RTE_PMD_IPOIB_PEER_UNREACHABLE] = "absent",
	};
	int room = rte_pmd_ipoib_groups_get(iface->port->id, NULL, 0), count;
	struct rte_pmd_ipoib_group_info *groups = room > 0 ? calloc(room, sizeof(*groups)) : NULL;

	if (groups == NULL) {
		report->failed |= room > 0;
		return;
	}
	count = rte_pmd_ipoib_groups_get(iface->port->id, groups, room);
	for (int i = 0; i < count && i < room; i++)
		report_add(report, json_pack("{s:s, s:o, s:o, s:s, s:s}", "interface",
					     iface_name(iface), "mgid", gid_text(&groups[i].addr),
					     "mlid", json_number_or_null(groups[i].mlid), "role",
					     groups[i].listening ? "member" : "sender", "state",
					     states[groups[i].state]));
	free(groups);
}

void
report_groups(struct gateway *gateway, struct report *report)
{
	const struct plan *plan = gateway_plan(gateway);

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		if (plan->listed[i]->framing == FRAMING_IPOIB && plan->listed[i]->port != NULL)
			report_groups_of(plan->listed[i], report);
	}
}
