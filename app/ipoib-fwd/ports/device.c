/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/device.h"

#include <rte_dev.h>
#include <rte_eth_bond.h>
#include <rte_eth_bond_8023ad.h>
#include <rte_ethdev.h>

#include "dpdk_compat.h"
#include "gateway.h"
#include "log.h"

int
port_failure(const struct port *port, const char *action, int error)
{
	return log_failure("interface %s: cannot %s %s: %s", port->config->iface_name, action,
			   port->config->device.name, rte_strerror(-error));
}

static uint16_t
find_ethdev(const char *device_name)
{
	struct rte_dev_iterator iterator;
	uint16_t id;

	if (rte_eth_iterator_init(&iterator, device_name) < 0)
		return RTE_MAX_ETHPORTS;
	id = rte_eth_iterator_next(&iterator);
	if (id != RTE_MAX_ETHPORTS)
		rte_eth_iterator_cleanup(&iterator);
	return id;
}

static const struct port *
find_user(const struct gateway *gateway, uint16_t id)
{
	for (const struct port *port = gateway->ports;
	     port < gateway->ports + RTE_DIM(gateway->ports); port++) {
		bool uses = port->id == id;

		for (unsigned int i = 0; i < port->member_count; i++)
			uses |= port->members[i] == id;
		if (port->is_open && uses)
			return port;
	}
	return NULL;
}

/* Gives the ethdev's ID, or -1. */
static int
probe(struct port *port, const struct config_device *device)
{
	const struct config_port *config = port->config;
	uint16_t id = find_ethdev(device->name);
	const struct port *user = id != RTE_MAX_ETHPORTS ? find_user(port->gateway, id) : NULL;

	if (user != NULL)
		return log_failure("interfaces %s and %s name the same device; give each its own",
				   user->config->iface_name, config->iface_name);
	/* That port would have whatever framing the option gave it. */
	if (id != RTE_MAX_ETHPORTS && port->type == LINK_IPOIB)
		return log_failure(
			"interface %s: %s is also in the EAL options; remove that --vdev",
			config->iface_name, device->name);
	if (id == RTE_MAX_ETHPORTS && rte_dev_probe(device->devargs) == 0)
		id = find_ethdev(device->name);
	if (id == RTE_MAX_ETHPORTS)
		return log_failure("interface %s: DPDK made no port from '%s' (line %u). Check the "
				   "messages above, the spelling, and that the device exists and "
				   "has a DPDK driver",
				   config->iface_name, device->devargs, config->line);
	return id;
}

static int
add_members(struct port *port)
{
	const struct config_port *config = port->config;

	for (unsigned int i = 0; i < config->member_count; i++) {
		int id = probe(port, &config->members[i]);

		if (id < 0)
			return -1;
		port->members[port->member_count++] = id;
		if (rte_eth_bond_member_add(port->id, id) < 0)
			return log_failure(
				"interface %s: %s cannot join the bond; see the messages above",
				config->iface_name, config->members[i].name);
	}
	return 0;
}

static int
create_bond(struct port *port)
{
	const char *name = port->config->device.name;
	int id = rte_eth_bond_create(name, BONDING_MODE_8023AD,
				     rte_lcore_to_socket_id(rte_get_main_lcore()));

	if (id < 0)
		return port_failure(port, "create", id);
	port->id = id;
	rte_eth_bond_xmit_policy_set(id, BALANCE_XMIT_POLICY_LAYER34);
	return add_members(port);
}

int
device_open(struct port *port)
{
	const struct config_port *config = port->config;
	int id;

	/* One without members is made from its arguments, like any other device. */
	port->is_bond = config_port_is_bond(config);
	port->has_interrupts &= !port->is_bond;
	if (config->member_count > 0)
		return create_bond(port);
	id = probe(port, &config->device);
	if (id >= 0)
		port->id = id;
	return id < 0 ? -1 : 0;
}

bool
device_member_is_active(const struct port *port, unsigned int member)
{
	struct rte_eth_bond_8023ad_member_info lacp;
	uint16_t active[RTE_MAX_ETHPORTS];
	int count = rte_eth_bond_active_members_get(port->id, active, RTE_DIM(active));

	for (int i = 0; i < count; i++) {
		if (active[i] == port->members[member])
			return rte_eth_bond_8023ad_member_info(port->id, active[i], &lacp) == 0 &&
			       (lacp.actor_state & STATE_DISTRIBUTING) != 0;
	}
	return false;
}

/* Removing the device lets a later config probe it again, unless it has further ports. */
static void
close_ethdev(const struct port *port, uint16_t id)
{
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(id, &info);

	if (ret == 0)
		ret = rte_eth_dev_close(id);
	if (ret == 0 && rte_eth_find_next_of(0, info.device) == RTE_MAX_ETHPORTS)
		ret = rte_dev_remove(info.device);
	if (ret < 0)
		port_failure(port, "close", ret);
}

void
device_close(struct port *port)
{
	if (port->id != RTE_MAX_ETHPORTS)
		close_ethdev(port, port->id);
	for (unsigned int i = 0; i < port->member_count; i++)
		close_ethdev(port, port->members[i]);
}
