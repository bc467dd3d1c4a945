/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "topology.h"

#define DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)
#define SWITCH_GUID_OFFSET 0x100
#define PORT_HAS_CAPABILITY_MASK2 (1U << 15)

#define SWITCH_CAPABILITIES                                                               \
	(IBV_PORT_TRAP_SUP | IBV_PORT_SYS_IMAGE_GUID_SUP | IBV_PORT_EXTENDED_SPEEDS_SUP | \
	 PORT_HAS_CAPABILITY_MASK2)
#define ADAPTER_CAPABILITIES \
	(SWITCH_CAPABILITIES | IBV_PORT_CAP_MASK_NOTICE_SUP | IBV_PORT_CLIENT_REG_SUP)

static void
init_port(struct port *port, int switch_index, unsigned int number, const struct node_config *link)
{
	port->id = (struct port_id){switch_index, number};
	port->guid = link->guid;
	port->state = IBV_PORT_DOWN;
	port->mtu = port->mtu_cap = link->mtu->value;
	port->width = link->width->value;
	port->speed = link->speed->value;
	port->gid_prefix = DEFAULT_GID_PREFIX;
	port->lid = port->sm_lid = 0;
	port->lmc = port->sm_sl = port->subnet_timeout = 0;
	for (unsigned int i = 0; i < PKEY_TABLE_SIZE; i++)
		port->pkeys[i] = i == 0 ? PKEY_DEFAULT : 0;
}

static void
add_switch(struct subnet *subnet)
{
	unsigned int index = subnet->switch_count++;
	struct ib_switch *sw = &subnet->switches[index];
	struct node_config link =
		config_default_node("", INTERNAL_GUID_BASE + SWITCH_GUID_OFFSET + index);

	init_port(&sw->ports[0], index, 0, &link);
	sw->ports[0].state = IBV_PORT_ACTIVE;
	sw->ports[0].capabilities = SWITCH_CAPABILITIES;
	for (unsigned int lid = 0; lid < FIRST_MLID; lid++)
		sw->unicast[lid] = NO_ROUTE;
}

/* A switch has just the ports that may come into use, each as fast as what is at its far end. */
static struct port *
add_switch_port(struct subnet *subnet, unsigned int switch_index, const struct node_config *link)
{
	struct ib_switch *sw = &subnet->switches[switch_index];
	struct port *port = &sw->ports[++sw->port_count];

	init_port(port, switch_index, sw->port_count, link);
	port->guid = sw->ports[0].guid;
	port->mtu_cap = sw->ports[0].mtu_cap;
	return port;
}

static void
set_cable(struct topology *topology, struct port *port, bool cabled)
{
	port->cabled = subnet_port(topology->subnet, port->peer)->cabled = cabled;
	link_set_state(topology, port, cabled ? IBV_PORT_INIT : IBV_PORT_DOWN);
}

/* The switches form a ring, so any one trunk can fail. Two are joined by two cables. */
static void
add_trunk(struct topology *topology, unsigned int switch_index)
{
	struct subnet *subnet = topology->subnet;
	const struct node_config link = config_default_node("", 0);
	struct port *near = add_switch_port(subnet, switch_index, &link);
	struct port *far =
		add_switch_port(subnet, (switch_index + 1) % subnet->switch_count, &link);

	near->peer = far->id;
	far->peer = near->id;
	topology->switches[switch_index].trunk = near;
	set_cable(topology, near, true);
}

void
hca_insert(struct topology *topology, struct hca *hca)
{
	const struct node_config *config = &hca->node->config;
	struct adapter *adapter = hca->adapter;
	struct port *port = &adapter->port;

	hca->present = true;
	hca->reregister = false;
	hca->unbuffered_before = adapter->drops[DROP_RECEIVE_QUEUE_EMPTY];
	adapter->ethernet = config->ethernet->value;
	adapter->grh_required = config->grh_required->value || adapter->ethernet;
	init_port(port, ON_ADAPTER, port->id.number, config);
	port->capabilities = adapter->ethernet ? 0 : ADAPTER_CAPABILITIES;
	if (adapter->ethernet)
		port->state = IBV_PORT_ACTIVE;
	else if (port->guid != 0)
		set_cable(topology, port, true);
}

void
hca_give_guid(struct topology *topology, struct hca *hca, uint64_t guid)
{
	hca->adapter->port.guid = hca->node->config.guid = guid;
	set_cable(topology, &hca->adapter->port, true);
}

void
hca_remove(struct topology *topology, struct hca *hca)
{
	hca->present = false;
	set_cable(topology, &hca->adapter->port, false);
}

static struct hca *
add_node(struct topology *topology, const struct node_config *config, bool hidden)
{
	struct node *node = &topology->nodes[topology->node_count++];
	struct subnet *subnet = topology->subnet;
	unsigned int index = subnet->adapter_count;
	struct adapter *adapter = &subnet->adapters[index];
	struct port *far;

	*node = (struct node){.config = *config, .hidden = hidden};
	if (config->adapter->value == KIND_NONE)
		return NULL;
	subnet->adapter_count++;
	node->hca = &topology->hcas[index];
	node->hca->node = node;
	node->hca->adapter = adapter;
	adapter->kind = config->adapter->value;
	adapter->compact_av = config->compact_av->value;
	adapter->extended_lid = config->extended_lid->value;
	adapter->limit_locked_memory = config->limit_locked_memory->value;
	subnet->extended_lids |= adapter->extended_lid ? BIT(index) : 0;
	far = add_switch_port(subnet, config->switch_number - 1, config);
	far->peer = adapter->port.id = (struct port_id){ON_ADAPTER, index};
	adapter->port.peer = far->id;
	hca_insert(topology, node->hca);
	return node->hca;
}

void
topology_build(struct topology *topology, struct subnet *subnet, const struct fabric_config *config)
{
	topology->subnet = subnet;
	topology->wire = config->wire->value;
	topology->sa_mtu = config->sa_mtu;
	topology->path_grh = config->path_grh;
	subnet->receive_grace_ms = config->receive_grace_ms;
	for (unsigned int i = 0; i < config->switch_count; i++)
		add_switch(subnet);
	for (unsigned int i = 0; i < config->node_count; i++)
		add_node(topology, &config->nodes[i], false);
	for (unsigned int i = 0; i < MANAGER_NODES; i++) {
		const char name[] = {'s', 'm', '1' + i, '\0'};
		struct node_config manager = config_default_node(name, INTERNAL_GUID_BASE + 1 + i);

		manager.adapter = config->wire;
		manager.switch_number = i == 0 ? 1 : config->switch_count;
		config_name_device(&manager);
		topology->managers[i] = add_node(topology, &manager, true);
	}
	for (unsigned int i = 0; i < config->switch_count && config->switch_count > 1; i++)
		add_trunk(topology, i);
}

const struct node *
topology_node(const struct topology *topology, const char *name)
{
	for (unsigned int i = 0; i < topology->node_count; i++) {
		if (strcmp(topology->nodes[i].config.name, name) == 0)
			return &topology->nodes[i];
	}
	return NULL;
}

struct hca *
topology_hca(struct topology *topology, const char *host, unsigned int device_number)
{
	for (unsigned int i = 0; i < topology->subnet->adapter_count; i++) {
		const struct node_config *config = &topology->hcas[i].node->config;

		if (strcmp(config->host, host) == 0 && config->device_number == device_number)
			return &topology->hcas[i];
	}
	return NULL;
}

struct hca *
port_hca(struct topology *topology, const struct port *port)
{
	return port->id.switch_index == ON_ADAPTER ? &topology->hcas[port->id.number] : NULL;
}

struct port_settings *
port_settings(struct topology *topology, const struct port *port)
{
	if (port->id.switch_index == ON_ADAPTER)
		return &topology->hcas[port->id.number].settings;
	return &topology->switches[port->id.switch_index].ports[port->id.number];
}

struct port *
port_sibling(struct topology *topology, struct port *port, unsigned int number)
{
	struct ib_switch *sw;

	if (port->id.switch_index == ON_ADAPTER)
		return number == 1 ? port : NULL;
	sw = &topology->subnet->switches[port->id.switch_index];
	return number <= sw->port_count ? &sw->ports[number] : NULL;
}

struct port *
port_addressed(struct topology *topology, struct port *entry, unsigned int number)
{
	if (entry->id.switch_index == ON_ADAPTER && number == 0)
		return entry;
	return port_sibling(topology, entry, number);
}

unsigned int
port_number(const struct port *port)
{
	return port->id.switch_index == ON_ADAPTER ? 1 : port->id.number;
}

struct port *
end_port(struct topology *topology, struct port *port)
{
	if (port->id.switch_index == ON_ADAPTER)
		return port;
	return &topology->subnet->switches[port->id.switch_index].ports[0];
}

void
link_set_state(struct topology *topology, struct port *port, enum ibv_port_state state)
{
	struct port *ends[] = {port, subnet_port(topology->subnet, port->peer)};

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		if (ends[i]->state != IBV_PORT_DOWN)
			ends[i]->link_downs++;
		ends[i]->state = state;
		if (ends[i]->id.switch_index != ON_ADAPTER)
			topology->switches[ends[i]->id.switch_index].port_state_changed = true;
	}
}

struct port_view
port_view(const struct port *port)
{
	struct port_view view = {
		.state = port->state,
		.lmc = port->lmc,
		.sm_sl = port->sm_sl,
		.lid = port->lid,
		.sm_lid = port->sm_lid,
		.capabilities = port->capabilities,
		.gid_prefix = port->gid_prefix,
		.guid = port->guid,
	};

	for (unsigned int i = 0; i < PKEY_TABLE_SIZE; i++)
		view.pkeys[i] = port->pkeys[i];
	return view;
}

const char *
port_state_name(unsigned int state)
{
	static const char *const names[] = {"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"};

	return names[state < ARRAY_SIZE(names) ? state : 0];
}
