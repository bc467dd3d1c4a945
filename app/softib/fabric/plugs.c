/* SPDX-License-Identifier: BSD-3-Clause */
/* softib link, trunk, adapter and guid: what an operator does by hand. */
#include <string.h>

#include "hosts.h"
#include "mad.h"
#include "order.h"
#include "sysfs.h"

static void
announce_link_change(struct fabric *fabric, const struct port *port)
{
	struct topology *topology = &fabric->topology;

	hosts_publish(fabric);
	mad_raise_trap(fabric, end_port(topology, subnet_port(topology->subnet, port->peer)),
		       UMAD_SM_LINK_STATE_CHANGED_TRAP);
	manager_request_sweep(&fabric->manager);
}

static json_t *
set_link(struct fabric *fabric, struct port *port, const char *state)
{
	bool up = strcmp(state, "up") == 0;

	if (!up && strcmp(state, "down") != 0)
		return refusal("a link cannot be '%s'; expected up or down", state);
	if (up != (port->state != IBV_PORT_DOWN)) {
		link_set_state(&fabric->topology, port, up ? IBV_PORT_INIT : IBV_PORT_DOWN);
		announce_link_change(fabric, port);
	}
	return json_object();
}

json_t *
order_link(const struct order *order)
{
	return set_link(order->fabric, &order->hca->adapter->port, order->words[2]);
}

json_t *
order_trunk(const struct order *order)
{
	struct topology *topology = &order->fabric->topology;
	unsigned int count = topology->subnet->switch_count;
	uint64_t number;

	if (count == 1)
		return refusal("a single switch has no trunks; raise switches in [fabric]");
	if (!parse_number(order->words[1], 1, count, &number))
		return refusal("there is no trunk '%s'; expected 1 to %u", order->words[1], count);
	return set_link(order->fabric, topology->switches[number - 1].trunk, order->words[2]);
}

static json_t *
remove_adapter(const struct order *order)
{
	struct hca *hca = order->hca;

	if (order->words[3][0] != '\0')
		return refusal("unexpected '%s' after remove", order->words[3]);
	if (!hca->present)
		return json_object();
	hca_remove(&order->fabric->topology, hca);
	host_lose_adapter(order->fabric, hca);
	announce_link_change(order->fabric, &hca->adapter->port);
	return json_object();
}

static bool
name_is_taken(const struct order *order, const char *name)
{
	const struct hca *other;

	for (unsigned int number = 0;
	     (other = topology_hca(&order->fabric->topology, order->node->config.host, number)) !=
	     NULL;
	     number++) {
		if (other->present && strcmp(other->node->config.device, name) == 0)
			return true;
	}
	return false;
}

static json_t *
check_insertion(const struct order *order, const struct choice *ethernet, const char *name)
{
	enum adapter_kind kind = order->hca->adapter->kind;

	if (order->hca->present)
		return refusal("node %s has its adapter; remove it first", order->words[1]);
	if (ethernet == NULL)
		return refusal("'%s' is no link layer; expected infiniband or ethernet",
			       order->words[3]);
	if (ethernet->value && kind == KIND_HFI1)
		return refusal("an hfi1 adapter has no Ethernet; expected infiniband");
	if (!ethernet->value && kind != order->fabric->topology.wire)
		return refusal("InfiniBand and Omni-Path never share a wire; expected ethernet");
	if (!is_valid_name(name, DEVICE_NAME_SIZE))
		return refusal(
			"'%s' is no device name; expected a letter or digit, then up to %d of "
			"those, '.', '_' or '-'",
			name, DEVICE_NAME_SIZE - 2);
	if (name_is_taken(order, name))
		return refusal("node %s already has a device %s; choose another name",
			       order->node->config.host, name);
	return NULL;
}

static json_t *
insert_adapter(const struct order *order)
{
	struct hca *hca = order->hca;
	struct node_config *config = &hca->node->config;
	const struct choice *ethernet =
		order->words[3][0] != '\0' ? find_link_layer(order->words[3]) : config->ethernet;
	const char *name = order->words[4][0] != '\0' ? order->words[4] : config->device;
	json_t *objection = check_insertion(order, ethernet, name);

	if (objection != NULL)
		return objection;
	config->ethernet = ethernet;
	memmove(config->device, name, strlen(name) + 1);
	hca_insert(&order->fabric->topology, hca);
	if (!sysfs_add_adapter(order->fabric->instance, hca))
		return refusal("cannot write the adapter's files; is the file system full?");
	announce_link_change(order->fabric, &hca->adapter->port);
	return json_object();
}

json_t *
order_adapter(const struct order *order)
{
	if (strcmp(order->words[2], "remove") == 0)
		return remove_adapter(order);
	if (strcmp(order->words[2], "insert") == 0)
		return insert_adapter(order);
	return refusal("unknown action '%s'; expected remove or insert", order->words[2]);
}

json_t *
order_guid(const struct order *order)
{
	struct topology *topology = &order->fabric->topology;
	struct hca *hca = order->hca;
	uint64_t guid;

	if (hca->adapter->port.guid != 0 || !hca->present || hca->adapter->ethernet)
		return refusal("node %s has no port that waits for a GUID; give it guid = none in "
			       "the fabric file",
			       order->words[1]);
	if (!parse_guid(order->words[2], &guid))
		return refusal("'%s' is no GUID; expected " GUID_FORM, order->words[2]);
	for (unsigned int i = 0; i < topology->node_count; i++) {
		if (topology->nodes[i].config.guid == guid ||
		    guid >> 32 == INTERNAL_GUID_BASE >> 32)
			return refusal("GUID %s is taken; choose another", order->words[2]);
	}
	hca_give_guid(topology, hca, guid);
	sysfs_write_guid(order->fabric->instance, hca);
	announce_link_change(order->fabric, &hca->adapter->port);
	return json_object();
}
