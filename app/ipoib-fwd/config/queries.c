/* SPDX-License-Identifier: BSD-3-Clause */

/* Questions about a config that has been read. */

#include <string.h>

#include <rte_common.h>
#include <rte_ether.h>

#include "config/config.h"

#define LINK_LOCAL_LENGTH 64

const char *
config_address_fault(const struct ip_prefix *prefix)
{
	const struct ip_prefix network = ip_prefix_network(prefix);
	struct ip_addr broadcast;

	if (ip_is_link_local(&prefix->addr))
		return prefix->length == LINK_LOCAL_LENGTH && network.addr.words[1] == 0 &&
				       network.addr.words[0] == RTE_BE32(0xfe800000)
			       ? NULL
			       : "a link-local address in fe80::/64";
	if (!ip_is_routable(&prefix->addr))
		return "a unicast address";
	if (ip_is_v6(&prefix->addr))
		return prefix->length < 16 ? "a subnet length from 16 to 128" : NULL;
	if (prefix->length < 8)
		return "a subnet length from 8 to 32";
	if (ip_prefix_broadcast(prefix, &broadcast) &&
	    (prefix->addr.v4 == broadcast.v4 || prefix->addr.v4 == network.addr.v4))
		return "a host's address, not the subnet's first or last";
	return NULL;
}

const struct config_iface *
config_find_twin(const struct config *config, const char *name)
{
	for (unsigned int i = 0; i < config->iface_count; i++) {
		const struct config_iface *iface = &config->ifaces[i];

		if (config_iface_has_twin(iface) &&
		    (name == NULL || strcmp(iface->twin.text, name) == 0))
			return iface;
	}
	return NULL;
}

uint16_t
config_iface_mtu(const struct config_iface *iface)
{
	if (iface->mtu != 0)
		return iface->mtu;
	return config_iface_is_ipoib(iface) ? UINT16_MAX : RTE_ETHER_MTU;
}

int
config_iface_subnet(const struct config_iface *iface, const struct ip_addr *host)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		const struct ip_prefix *prefix = &iface->addresses[i].prefix;

		if (ip_prefix_contains(prefix, host) && !ip_prefix_is_broadcast(prefix, host))
			return i;
	}
	return -1;
}

int
config_iface_address(const struct config_iface *iface, const struct ip_addr *addr)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		if (ip_addr_equal(&iface->addresses[i].prefix.addr, addr))
			return i;
	}
	return -1;
}

int
config_iface_first(const struct config_iface *iface, uint32_t family)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		if (iface->addresses[i].prefix.addr.family == family)
			return i;
	}
	return -1;
}

int
config_iface_link_local(const struct config_iface *iface)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		if (ip_is_link_local(&iface->addresses[i].prefix.addr))
			return i;
	}
	return -1;
}

const struct ip_addr *
config_iface_arp_source(const struct config_iface *iface, const struct ip_addr *host)
{
	for (unsigned int i = 0; i < iface->arp_source_count; i++) {
		if (ip_prefix_contains(&iface->arp_sources[i].prefix, host))
			return &iface->arp_sources[i].prefix.addr;
	}
	return NULL;
}

bool
config_devargs_pci(const char *devargs, struct rte_pci_addr *addr)
{
	char name[PCI_PRI_STR_SIZE + 8];

	if (strncmp(devargs, "pci:", strlen("pci:")) == 0)
		devargs += strlen("pci:");
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(devargs, ", "), devargs);
	return rte_pci_addr_parse(name, addr) == 0;
}

bool
config_device_is_same(const struct config_device *a, const struct config_device *b)
{
	struct rte_pci_addr left, right;

	if (config_devargs_pci(a->name, &left) && config_devargs_pci(b->name, &right))
		return rte_pci_addr_cmp(&left, &right) == 0;
	return strcasecmp(a->name, b->name) == 0;
}

bool
config_device_equal(const struct config_device *a, const struct config_device *b)
{
	return config_device_is_same(a, b) && strcmp(a->settings, b->settings) == 0;
}

const char *
config_device_arguments(const struct config_device *device)
{
	const char *comma = strchr(device->devargs, ',');

	return comma != NULL ? comma + 1 : "";
}

bool
config_device_has_driver(const struct config_device *device, const char *driver)
{
	const size_t start = strlen("net_");

	/* DPDK's older drivers also answer to their former names, such as eth_pcap. */
	return (strncmp(device->name, "net_", start) == 0 ||
		strncmp(device->name, "eth_", start) == 0) &&
	       strncmp(device->name + start, driver + start, strlen(driver + start)) == 0;
}

const struct config_device *
config_port_devices(const struct config_port *port, unsigned int *count)
{
	*count = RTE_MAX(port->member_count, 1u);
	return port->member_count > 0 ? port->members : &port->device;
}

bool
config_port_is_bond(const struct config_port *port)
{
	return config_device_has_driver(&port->device, "net_bonding");
}

bool
config_port_starts_connected(const struct config_port *port)
{
	return port->device.is_connected;
}

/* The ARP sources decide the number of queues only where the file does not. */
static bool
has_queue_for_each_lcore(const struct config_port *port)
{
	return port->has_arp_sources && port->queues == 0 && port->lcore_count == 0;
}

bool
config_port_equal(const struct config_port *a, const struct config_port *b)
{
	if (a->type != b->type || !config_device_equal(&a->device, &b->device) ||
	    a->mtu != b->mtu || a->queues != b->queues || a->member_count != b->member_count ||
	    a->rx_descriptors != b->rx_descriptors || a->no_interrupts != b->no_interrupts ||
	    has_queue_for_each_lcore(a) != has_queue_for_each_lcore(b) ||
	    a->lcore_count != b->lcore_count ||
	    memcmp(a->lcores, b->lcores, a->lcore_count * sizeof(*a->lcores)) != 0)
		return false;
	for (unsigned int i = 0; i < a->member_count; i++) {
		if (!config_device_equal(&a->members[i], &b->members[i]))
			return false;
	}
	return true;
}

static bool
uses_device(const struct config_port *port, const struct config_device *device)
{
	for (unsigned int i = 0; i < port->member_count; i++) {
		if (config_device_is_same(&port->members[i], device))
			return true;
	}
	return config_device_is_same(&port->device, device);
}

bool
config_ports_collide(const struct config_port *a, const struct config_port *b)
{
	for (unsigned int i = 0; i < a->member_count; i++) {
		if (uses_device(b, &a->members[i]))
			return true;
	}
	return uses_device(b, &a->device);
}
