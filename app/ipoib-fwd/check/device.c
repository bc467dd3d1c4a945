/* SPDX-License-Identifier: BSD-3-Clause */

#include "check/device.h"

#include <net/if_arp.h>

#include <rte_dev.h>
#include <rte_devargs.h>
#include <rte_ethdev.h>

#include "eal.h"
#include "kernel_iface.h"

#define TRIAL "_trial"

/* The kernel calls a partition's interface ib0.8001. */
static struct finding
suggest_ipoib(const char *name, const char *pci_address)
{
	const char *dot = strrchr(name, '.');

	return finding_of(FAULT,
			  "%s is a name for the kernel's IPoIB, and the gateway has its own. Write "
			  "'device = net_ipoib0%s%s%s%s'",
			  name, *pci_address != '\0' ? ",ibdev=" : "", pci_address,
			  dot != NULL ? ",pkey=0x" : "", dot != NULL ? dot + 1 : "");
}

static struct finding
explain_unknown_name(const char *name)
{
	struct kernel_iface iface = {0};
	const bool exists = kernel_iface_read(name, &iface);
	struct rte_pci_addr addr;
	const char *pci =
		config_devargs_pci(iface.driver.bus_info, &addr) ? iface.driver.bus_info : "";

	if (exists ? iface.type == ARPHRD_INFINIBAND : strncmp(name, "ib", strlen("ib")) == 0)
		return suggest_ipoib(name, pci);
	if (exists)
		return finding_of(FAULT,
				  "%s is the kernel's name, which DPDK does not know. Write %s%s%s"
				  "'device = net_pcap0,iface=%s,phy_mac=1'",
				  name, *pci != '\0' ? "'device = " : "", pci,
				  *pci != '\0' ? "' or, for less speed, " : "", name);
	return finding_of(FAULT,
			  "DPDK has no driver for '%s'. Write a PCI address such as 0000:3b:00.0 "
			  "or a virtual device such as net_pcap0,iface=eth0, or install the driver",
			  name);
}

static struct finding
look_for_kernel_iface(const char *name)
{
	struct kernel_iface iface;

	if (!kernel_iface_read(name, &iface))
		return finding_of(FAULT, "the kernel has no interface '%s'. 'ip link' lists them",
				  name);
	if (iface.type == ARPHRD_INFINIBAND)
		return suggest_ipoib(name, "");
	return finding_of(FINE, "the kernel has %s", name);
}

struct finding
device_look_for(const struct config_device *device, bool hugepages)
{
	const struct kernel_iface_name iface = kernel_iface_of(device);
	struct rte_devargs devargs = {0};
	struct rte_pci_addr addr;
	int ret;

	if (config_devargs_pci(device->name, &addr))
		return pci_look_for(&addr, hugepages);
	ret = rte_devargs_parse(&devargs, device->name);
	rte_devargs_reset(&devargs);
	if (ret != 0)
		return explain_unknown_name(device->name);
	if (iface.text[0] != '\0')
		return look_for_kernel_iface(iface.text);
	return finding_of(FINE, "DPDK has a driver for %s", device->name);
}

struct finding
device_explain(const struct config_port *const *ports, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		unsigned int device_count;
		const struct config_device *devices = config_port_devices(ports[i], &device_count);

		for (unsigned int j = 0; j < device_count; j++) {
			const struct finding finding =
				device_look_for(&devices[j], rte_eal_has_hugepages());

			if (finding.verdict == FAULT)
				return finding_of(FAULT, "interface %s: %s (line %u)",
						  ports[i]->iface_name, finding.text,
						  devices[j].line);
		}
	}
	return (struct finding){FINE, ""};
}

/* As rte_eth_dev_configure() has it. */
static uint32_t
largest_mtu(const struct rte_eth_dev_info *info)
{
	if (info->max_mtu != UINT16_MAX && info->max_rx_pktlen > info->max_mtu)
		return info->max_mtu;
	return info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;
}

struct finding
device_fits(const struct config_port *port, const struct config_device *device, uint16_t id)
{
	const unsigned int queues = port->queues != 0 ? port->queues : port->lcore_count;
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(id, &info) != 0 || info.max_rx_queues == 0 ||
	    info.max_tx_queues == 0)
		return finding_of(FAULT, "%s must both receive and transmit. Check its arguments",
				  device->name);
	if (port->type == LINK_ETHERNET && port->mtu > largest_mtu(&info))
		return finding_of(FAULT, "%s refuses mtu = %u (line %u). It takes %u at most",
				  device->name, port->mtu,
				  port->mtu_line != 0 ? port->mtu_line : port->line,
				  largest_mtu(&info));
	if (queues > info.max_rx_queues)
		return finding_of(FAULT,
				  "%s has at most %u receive queue%s, not %u. Lower 'queues', or "
				  "name fewer 'lcores'",
				  device->name, info.max_rx_queues,
				  info.max_rx_queues == 1 ? "" : "s", queues);
	return finding_of(FINE, "%s opens", device->name);
}

/* Others would take a card from its user, empty a file, or answer a peer in the port's place. */
static const char *
harmless_arguments(const struct config_device *device)
{
	const char *arguments = config_device_arguments(device);

	if (config_device_has_driver(device, "net_tap"))
		return "iface=fwd-trial%d";
	if (config_device_has_driver(device, "net_pcap"))
		return strstr(arguments, "x_pcap=") == NULL ? arguments : NULL;
	if (config_device_has_driver(device, "net_ipoib") ||
	    config_device_has_driver(device, "net_af_packet") ||
	    config_device_has_driver(device, "net_null"))
		return arguments;
	return NULL;
}

static struct finding
open_second(const struct config_port *port, const struct config_device *device,
	    const char *arguments)
{
	char name[RTE_DEV_NAME_MAX_LEN];
	struct finding finding;
	uint16_t id;

	snprintf(name, sizeof(name), "%.24s" TRIAL, device->name);
	eal_forget_messages();
	if (rte_eal_hotplug_add("vdev", name, arguments) != 0 ||
	    rte_eth_dev_get_port_by_name(name, &id) != 0)
		return finding_of(FAULT,
				  "DPDK makes no port from '%s'. Check its arguments, and this "
				  "user's rights. DPDK says: %.*s",
				  device->devargs, (int)strcspn(eal_messages(), "\n"),
				  eal_messages());
	finding = device_fits(port, device, id);
	rte_eth_dev_close(id);
	rte_eal_hotplug_remove("vdev", name);
	return finding;
}

struct finding
device_try(const struct config_port *port, const struct config_device *device, bool hugepages)
{
	const struct finding finding = device_look_for(device, hugepages);
	const char *arguments = harmless_arguments(device);

	if (finding.verdict == FAULT || arguments == NULL ||
	    rte_eth_dev_count_total() == RTE_MAX_ETHPORTS)
		return finding;
	return open_second(port, device, arguments);
}

struct finding
device_has_lcores(const struct config_port *port)
{
	for (unsigned int i = 0; i < port->lcore_count; i++) {
		if (!rte_lcore_is_enabled(port->lcores[i]))
			return finding_of(FAULT,
					  "lcore %u is not one of DPDK's. Add it to -l in the EAL "
					  "options",
					  port->lcores[i]);
	}
	return finding_of(FINE, "DPDK has its lcores");
}
