/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/device.h"

#include <rte_dev.h>
#include <rte_eth_bond.h>
#include <rte_eth_bond_8023ad.h>
#include <rte_ethdev.h>

#include "dpdk_compat.h"
#include "gateway.h"
#include "log.h"
#include "ports/probe.h"

int
port_failure(const struct port *port, const char *action, int error)
{
	return log_failure("interface %s: cannot %s %s: %s", port->config->iface_name, action,
			   port->config->device.name, rte_strerror(-error));
}

static int
join_bond(const struct port *port, unsigned int member, uint16_t id)
{
	if (rte_eth_bond_member_add(port->id, id) == 0)
		return 0;
	return log_failure("interface %s: %s cannot join the bond; see the messages above",
			   port->config->iface_name, port->config->members[member].name);
}

static int
create_bond(struct port *port)
{
	struct rte_ether_addr mac;
	int id = rte_eth_bond_create(port->config->device.name, BONDING_MODE_8023AD,
				     rte_lcore_to_socket_id(rte_get_main_lcore()));

	if (id < 0)
		return port_failure(port, "create", id);
	port->id = id;
	rte_eth_bond_xmit_policy_set(id, BALANCE_XMIT_POLICY_LAYER34);
	for (unsigned int i = 0; i < port->member_count; i++) {
		if (port_has_device(port, i) && join_bond(port, i, port->devices[i].id) < 0)
			return -1;
	}
	/* It has its first member's, and is to keep that when the member leaves. */
	if (rte_eth_macaddr_get(id, &mac) == 0)
		rte_eth_bond_mac_address_set(id, &mac);
	return 0;
}

static int
open_bond(struct port *port, bool returns)
{
	bool has_member = false;

	for (unsigned int i = 0; i < port->member_count; i++) {
		if (probe_device(port, &port->config->members[i], &port->devices[i]) == 0)
			has_member = true;
		else if (returns)
			probe_undo(port, &port->config->members[i], &port->devices[i]);
		else
			return -1;
	}
	return has_member ? create_bond(port) : -1;
}

int
device_open(struct port *port, bool returns)
{
	const struct config_port *config = port->config;
	int ret;

	port->member_count = config->member_count;
	for (size_t i = 0; i < RTE_DIM(port->devices); i++)
		port->devices[i].id = RTE_MAX_ETHPORTS;
	/* One without members is made from its arguments, like any other device. */
	port->is_bond = config_port_is_bond(config);
	port->has_interrupts &= !port->is_bond;
	if (port->member_count > 0)
		return open_bond(port, returns);
	ret = probe_device(port, &config->device, &port->devices[0]);
	port->id = port->devices[0].id;
	return ret;
}

void
device_close(struct port *port)
{
	unsigned int count;
	const struct config_device *configs = config_port_devices(port->config, &count);
	struct rte_eth_dev_info info;

	if (port->member_count > 0 && port->id != RTE_MAX_ETHPORTS &&
	    rte_eth_dev_info_get(port->id, &info) == 0)
		probe_undo(port, &port->config->device,
			   &(struct port_device){.id = port->id, .handle = info.device});
	for (unsigned int i = 0; i < count; i++)
		probe_undo(port, &configs[i], &port->devices[i]);
}

unsigned int
device_traits(const struct port *port)
{
	unsigned int traits = 0;

	for (unsigned int i = 0; i < port_device_count(port); i++)
		traits |= port->devices[i].traits;
	return traits;
}

/* The bonding driver does this only for members whose link is up as it starts. */
static void
give_bond_mac(const struct port *port, uint16_t member)
{
	struct rte_ether_addr mac = port->mac;
	char name[RTE_ETH_NAME_MAX_LEN];

	if (rte_eth_dev_default_mac_addr_set(member, &mac) != 0 &&
	    rte_eth_promiscuous_enable(member) != 0 &&
	    rte_eth_dev_get_name_by_port(member, name) == 0)
		log_line("interface %s: %s can neither take the bond's MAC nor be promiscuous, so "
			 "it may miss traffic; allow one of them, or remove that member",
			 port->config->iface_name, name);
}

void
device_share_bond_mac(const struct port *port)
{
	uint16_t members[RTE_MAX_ETHPORTS];

	if (!port->is_bond || rte_eth_bond_mode_get(port->id) != BONDING_MODE_8023AD)
		return;
	for (int i = rte_eth_bond_members_get(port->id, members, RTE_DIM(members)); i-- > 0;)
		give_bond_mac(port, members[i]);
}

/* Under the lock, because the link thread reads the members. */
static void
swap_member(struct port *port, unsigned int member, struct port_device *device)
{
	gateway_lock(port->gateway);
	RTE_SWAP(port->devices[member], *device);
	gateway_unlock(port->gateway);
}

void
device_close_member(struct port *port, unsigned int member)
{
	struct port_device device = {.id = RTE_MAX_ETHPORTS};

	rte_eth_bond_member_remove(port->id, port->devices[member].id);
	swap_member(port, member, &device);
	/* A burst that began before may still be using it. */
	gateway_await_lcores(port->gateway);
	rte_eth_dev_stop(device.id);
	probe_undo(port, &port->config->members[member], &device);
}

/* The bonding driver stops polling links with the last member that needs it, until a restart. */
static void
restart_unless_link_is_watched(struct port *port, unsigned int member)
{
	bool is_watched = port->devices[member].has_link_interrupt;

	for (unsigned int i = 0; i < port->member_count; i++)
		is_watched |= i != member && port_has_device(port, i) &&
			      !port->devices[i].has_link_interrupt;
	for (unsigned int i = 0; i < port->member_count && !is_watched; i++)
		port->devices[i].fault = "must restart with its bond";
}

int
device_reopen_member(struct port *port, unsigned int member)
{
	struct port_device device = {.id = RTE_MAX_ETHPORTS};

	if (probe_device(port, &port->config->members[member], &device) < 0 ||
	    join_bond(port, member, device.id) < 0) {
		probe_undo(port, &port->config->members[member], &device);
		return -1;
	}
	give_bond_mac(port, device.id);
	swap_member(port, member, &device);
	restart_unless_link_is_watched(port, member);
	return 0;
}

bool
device_member_has_link(const struct port *port, const struct port_device *member)
{
	uint16_t active[RTE_MAX_ETHPORTS];

	for (int i = rte_eth_bond_active_members_get(port->id, active, RTE_DIM(active)); i-- > 0;) {
		if (active[i] == member->id)
			return true;
	}
	return false;
}

bool
device_member_is_active(const struct port *port, unsigned int member)
{
	const struct port_device *device = &port->devices[member];
	struct rte_eth_bond_8023ad_member_info lacp;

	return device_member_has_link(port, device) &&
	       rte_eth_bond_8023ad_member_info(port->id, device->id, &lacp) == 0 &&
	       (lacp.actor_state & STATE_DISTRIBUTING) != 0;
}
