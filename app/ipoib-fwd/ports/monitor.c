/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/monitor.h"

#include <rte_ethdev.h>

#include "datapath/host_path.h"
#include "log.h"
#include "ports/device.h"
#include "ports/queues.h"
#include "ports/vlan_filter.h"
#include "resolver/resolver.h"
#include "tables/target.h"
#include "wire/ipv6.h"

/* One for each address, all nodes, and the two of VRRP. */
#define MAX_GROUPS (CONFIG_ADDRESS_SLOTS + 3)
#define DRIVER_PATIENCE_NS (10 * 1000 * 1000)

static const char *
ethernet_state(const struct port *port)
{
	struct rte_eth_link link;

	if (rte_eth_link_get_nowait(port->id, &link) != 0 || !link.link_status)
		return "no carrier";
	for (unsigned int i = 0; i < port->member_count; i++) {
		if (device_member_is_active(port, i))
			return "up";
	}
	return port->member_count == 0 ? "up" : "no LACP partner";
}

static struct link_report
read_link(const struct port *port)
{
	const union link_addr address = port_link_addr(port, NULL);
	struct link_report report = {.mtu = port->config->mtu,
				     .address = link_addr_text(port->type, &address)};
	struct rte_pmd_ipoib_info info;

	if (port_ipoib_info(port, &info) != NULL) {
		report.state = rte_pmd_ipoib_link_state_name(info.link_state);
		report.up = info.link_state == RTE_PMD_IPOIB_LINK_UP;
		report.mtu = info.mtu;
		if (info.mtu != 0 && info.mode == RTE_PMD_IPOIB_MODE_CONNECTED)
			report.mtu = RTE_MAX(info.mtu, info.connected_mtu);
	} else {
		report.state = ethernet_state(port);
		report.up = strcmp(report.state, "up") == 0;
	}
	return report;
}

static void
log_link(const struct iface *iface)
{
	const struct link_report *link = &iface->port->link;

	if (!link->up) {
		log_line("interface %s: link down: %s", iface_name(iface), link->state);
		return;
	}
	log_line("interface %s: link up, MTU %u, address %s", iface_name(iface), iface_mtu(iface),
		 link->address.text);
	if (iface->config->mtu > link->mtu)
		log_line("interface %s: mtu = %u has no effect, because it can only lower the "
			 "broadcast group's; raise that in the subnet manager, or use connected "
			 "mode",
			 iface_name(iface), iface->config->mtu);
}

/*
 * Virtual Ethernet ports report a speed that they do not have. IPoIB's interrupts are the kernel's
 * completion events, which need no such proof as a driver's own.
 */
static void
limit_sleep(struct port *port)
{
	uint32_t us = PORT_SLEEP_UNLIMITED;

	for (unsigned int i = 0; i < port_device_count(port); i++) {
		const struct port_device *device = &port->devices[i];
		struct rte_eth_link link;

		if (port_has_device(port, i) &&
		    (port->type == LINK_IPOIB ? !port->has_interrupts : device->is_pci) &&
		    rte_eth_link_get_nowait(device->id, &link) == 0 && link.link_status)
			us = RTE_MIN(us, queues_longest_sleep_us(port->rx_descriptors,
								 link.link_speed, device->traits));
	}
	__atomic_store_n(&port->longest_sleep_us, us, __ATOMIC_RELAXED);
}

static void
poll_link(struct gateway *gateway, struct port *port)
{
	const struct plan *plan = gateway_plan(gateway);
	const struct link_report link = read_link(port), *last = &port->link;

	/* A speed changes only with the link, but a bond's members come and go while it is up. */
	if (link.up != last->up || port->member_count > 0)
		limit_sleep(port);
	if (last->state != NULL && strcmp(link.state, last->state) == 0 && link.mtu == last->mtu &&
	    strcmp(link.address.text, last->address.text) == 0)
		return;
	port->link = link;
	port_publish_link(port, link.up, link.mtu);
	resolver_notify(gateway);
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		if (plan->listed[i]->port == port)
			log_link(plan->listed[i]);
	}
}

/* Lists the groups that VRRP and neighbour discovery need on an IPoIB interface. */
static unsigned int
list_groups(const struct iface *iface, union link_addr groups[MAX_GROUPS])
{
	unsigned int count = 0;

	if (iface->port == NULL || iface->framing != FRAMING_IPOIB)
		return 0;
	if (config_iface_has_twin(iface->config))
		groups[count++] = target_group(iface->port, &vrrp_ipv4_group);
	if (!iface->has_ipv6)
		return count;
	if (config_iface_has_twin(iface->config))
		groups[count++] = target_group(iface->port, &vrrp_ipv6_group);
	groups[count++] = target_group(iface->port, &ipv6_all_nodes);
	for (unsigned int i = 0; i < iface->config->address_count; i++) {
		const struct ip_addr group = ipv6_solicited_node(iface_address(iface, i));

		if (ip_is_v6(iface_address(iface, i)))
			groups[count++] = target_group(iface->port, &group);
	}
	return count;
}

/* Duplicate address detection waits for this, because it could not hear an objection before. */
static void
poll_groups(struct iface *iface)
{
	union link_addr groups[MAX_GROUPS];
	bool listens = iface_is_up(iface);

	if (listens == iface->listens)
		return;
	for (unsigned int i = list_groups(iface, groups); i-- > 0 && iface_is_up(iface);) {
		if (rte_pmd_ipoib_group_is_joined(iface->port->id, &groups[i].ipoib) != 1) {
			rte_pmd_ipoib_group_join(iface->port->id, &groups[i].ipoib);
			listens = false;
		}
	}
	__atomic_store_n(&iface->listens, listens, __ATOMIC_RELAXED);
}

static void
report_duplicates(struct iface *iface)
{
	for (unsigned int i = 0; i < iface->config->address_count; i++) {
		enum address_status status = iface_address_status(iface, i);
		bool reported = (iface->reported_duplicates & 1u << i) != 0;

		if (status != (reported ? ADDRESS_USABLE : ADDRESS_DUPLICATE))
			continue;
		iface->reported_duplicates ^= 1u << i;
		log_line(reported ? "interface %s: %s is no longer a duplicate, and is in use"
				  : "interface %s: another host has %s, so the gateway does not "
				    "use it; "
				    "give one of them another address",
			 iface_name(iface), ip_addr_text(iface_address(iface, i)).text);
	}
}

/* A driver that is slow over the control thread's question must not hold up the other links. */
static bool
lock_driver_soon(struct port *port)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += DRIVER_PATIENCE_NS;
	until.tv_sec += until.tv_nsec / NS_PER_S;
	until.tv_nsec %= NS_PER_S;
	return pthread_mutex_timedlock(&port->driver_lock, &until) == 0;
}

void
monitor_poll(struct gateway *gateway)
{
	const struct plan *plan;

	gateway_lock(gateway);
	plan = gateway_plan(gateway);
	for (unsigned int i = 0; i < RTE_DIM(plan->ports); i++) {
		struct port *port = plan->ports[i].port;

		if (port == NULL || !lock_driver_soon(port))
			continue;
		poll_link(gateway, port);
		pthread_mutex_unlock(&port->driver_lock);
	}
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		poll_groups(plan->listed[i]);
		report_duplicates(plan->listed[i]);
	}
	gateway_unlock(gateway);
}

static void
leave_unneeded_groups(const struct iface *old, const struct iface *iface)
{
	union link_addr had[MAX_GROUPS], needs[MAX_GROUPS];
	unsigned int need_count = list_groups(iface, needs);

	for (unsigned int i = list_groups(old, had); i-- > 0;) {
		bool needed = false;

		for (unsigned int j = 0; j < need_count; j++)
			needed |= link_addr_equal(&had[i], &needs[j]);
		if (!needed)
			rte_pmd_ipoib_group_leave(old->port->id, &had[i].ipoib);
	}
}

/* DPDK's bond drops even broadcasts without this. */
static void
receive_all_multicast(const struct port *port)
{
	if (rte_eth_allmulticast_enable(port->id) != 0 &&
	    rte_eth_promiscuous_enable(port->id) != 0 && port->is_bond)
		log_line("interface %s: its members have no all-multicast or promiscuous mode, so "
			 "it will miss ARP",
			 port->config->iface_name);
}

void
monitor_update_groups(const struct plan *former, const struct plan *plan)
{
	for (unsigned int i = 0; former != NULL && i < former->config->iface_count; i++)
		leave_unneeded_groups(former->listed[i], &plan->ifaces[former->listed[i]->index]);
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];

		if (iface->port != NULL && iface->port->type == LINK_ETHERNET &&
		    (iface->has_ipv6 || iface->port->is_bond ||
		     config_iface_has_twin(iface->config)))
			receive_all_multicast(iface->port);
	}
	for (unsigned int i = 0; i < RTE_DIM(plan->ports); i++) {
		if (plan->ports[i].port != NULL && plan->ports[i].port->type == LINK_ETHERNET)
			vlan_filter_update(&plan->ports[i]);
	}
}
