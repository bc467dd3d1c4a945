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
	port->pkeys[0] = PKEY_DEFAULT;
}

static unsigned int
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
	return index;
}

/* A switch has just the ports that are in use, each as fast as the adapter on it. */
static void
plug_in(struct topology *topology, struct hca *hca, unsigned int switch_index)
{
	struct ib_switch *sw = &topology->subnet->switches[switch_index];
	struct port *near = &hca->adapter->port, *far = &sw->ports[++sw->port_count];

	init_port(far, switch_index, sw->port_count, &hca->node->config);
	far->guid = sw->ports[0].guid;
	far->mtu_cap = sw->ports[0].mtu_cap;
	far->peer = near->id;
	near->peer = far->id;
	near->cabled = far->cabled = true;
	link_set_state(topology, near, IBV_PORT_INIT);
}

static struct hca *
add_node(struct topology *topology, const struct node_config *config, bool hidden,
	 unsigned int switch_index)
{
	struct node *node = &topology->nodes[topology->node_count++];
	unsigned int index = topology->subnet->adapter_count;
	struct adapter *adapter = &topology->subnet->adapters[index];
	struct hca *hca = &topology->hcas[index];

	*node = (struct node){.config = *config, .hidden = hidden};
	if (!config->adapter->value)
		return NULL;
	topology->subnet->adapter_count++;
	hca->node = node;
	hca->adapter = adapter;
	adapter->ethernet = config->ethernet->value;
	adapter->grh_required = config->grh_required->value || adapter->ethernet;
	adapter->limit_locked_memory = config->limit_locked_memory->value;
	init_port(&adapter->port, ON_ADAPTER, index, config);
	if (adapter->ethernet) {
		adapter->port.state = IBV_PORT_ACTIVE;
	} else {
		adapter->port.capabilities = ADAPTER_CAPABILITIES;
		plug_in(topology, hca, switch_index);
	}
	return hca;
}

void
topology_build(struct topology *topology, struct subnet *subnet, const struct fabric_config *config)
{
	unsigned int switch_index = add_switch(subnet);

	topology->subnet = subnet;
	subnet->receive_grace_ms = config->receive_grace_ms;
	for (unsigned int i = 0; i < config->node_count; i++)
		add_node(topology, &config->nodes[i], false, switch_index);
	for (unsigned int i = 0; i < MANAGER_NODES; i++) {
		const char name[] = {'s', 'm', '1' + i, '\0'};
		struct node_config manager = config_default_node(name, INTERNAL_GUID_BASE + 1 + i);

		topology->managers[i] = add_node(topology, &manager, true, switch_index);
	}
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
topology_hca(struct topology *topology, const struct node *node, unsigned int device_number)
{
	for (unsigned int i = 0; i < topology->subnet->adapter_count; i++) {
		if (topology->hcas[i].node == node &&
		    topology->hcas[i].device_number == device_number)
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
