/* SPDX-License-Identifier: BSD-3-Clause */

/* Each port's part of the report. */

#include <linux/capability.h>

#include "check/device.h"
#include "check/parts.h"
#include "kernel_iface.h"

static const char *const vdev_options[] = {"--vdev", NULL};
static const char *const no_pci_options[] = {"--no-pci", NULL};

/* Such a device gets its arguments from there. */
static bool
is_in_eal_options(const struct check *check, const struct config_device *device)
{
	for (int i = 0; i < check->given->count; i++) {
		const char *value = eal_words_value(check->given, i, vdev_options);

		if (value != NULL && strcspn(value, ",") == strlen(device->name) &&
		    strncmp(value, device->name, strlen(device->name)) == 0)
			return true;
	}
	return false;
}

static void
check_vdev_options(struct check *check)
{
	for (int i = 0; i < check->given->count; i++) {
		const char *value = eal_words_value(check->given, i, vdev_options);
		char name[CONFIG_MAX_LINE], devargs[CONFIG_MAX_LINE];
		struct finding finding;

		if (value == NULL)
			continue;
		snprintf(devargs, sizeof(devargs), "%s", value);
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(value, ","), value);
		finding = device_look_for(&(struct config_device){.name = name, .devargs = devargs},
					  check->hugepages);
		if (finding.verdict != FINE)
			check_print(check, "EAL options", check->given->lines[i], finding);
	}
}

/* What would lose packets although the port opens. */
static void
check_kernel_iface(struct check *check, const struct config_port *port,
		   const struct config_device *device)
{
	const struct kernel_iface_name name = kernel_iface_of(device);
	const bool may_change = check_has_capability(CAP_NET_ADMIN);
	const char *subject = port->iface_name;
	struct checksum_warning warning;
	struct kernel_iface iface;
	enum joining joining;

	if (!kernel_iface_read(name.text, &iface))
		return;
	if (!iface.is_up)
		check_find(check, FAULT, subject, device->line,
			   "%s is down. Run 'ip link set %s up'", name.text, name.text);
	if (iface.mtu < port->mtu)
		check_find(check, FAULT, subject, device->line,
			   "%s has an MTU of %u, and would lose longer packets. Raise that to %u, "
			   "or write 'mtu = %u'",
			   name.text, iface.mtu, port->mtu, iface.mtu);
	joining = kernel_iface_joining(name.text);
	if ((joining & JOINING_FIXED) != 0)
		check_find(check, FAULT, subject, device->line, "%s " JOINING_FIXED_TEXT,
			   name.text);
	else if (joining == JOINING_ON)
		check_find(check, may_change ? NOTE : FAULT, subject, device->line,
			   "GRO or LRO joins packets on %s. %s", name.text,
			   may_change ? "The gateway will turn that off"
				      : "Run the gateway with CAP_NET_ADMIN, or turn gro, lro and "
					"rx-gro-hw off with 'ethtool -K'");
	warning = kernel_iface_checksum_warning(name.text);
	if (warning.text[0] != '\0')
		check_find(check, warning.is_certain ? FAULT : NOTE, subject, device->line, "%s",
			   warning.text);
	if (config_device_has_driver(device, "net_af_packet"))
		check_find(check, NOTE, subject, device->line,
			   "net_af_packet loses fragmented IPv4 datagrams that exceed its frames. "
			   "'net_pcap0,iface=%s,phy_mac=1' does not",
			   name.text);
}

static void
check_ethernet_device(struct check *check, const struct config_port *port,
		      const struct config_device *device)
{
	struct rte_pci_addr addr;

	if (is_in_eal_options(check, device))
		return;
	if (config_devargs_pci(device->name, &addr) && eal_words_have(check->given, no_pci_options))
		check_find(check, FAULT, port->iface_name, device->line,
			   "%s is a PCI device. Remove --no-pci from the EAL options",
			   device->name);
	check_print(check, port->iface_name, device->line,
		    device_try(port, device, check->hugepages));
	check_kernel_iface(check, port, device);
}

static void
check_port(struct check *check, const struct config_port *port)
{
	const struct finding lcores = device_has_lcores(port);
	unsigned int count;
	const struct config_device *devices = config_port_devices(port, &count);

	if (lcores.verdict != FINE)
		check_print(check, port->iface_name, port->lcores_line, lcores);
	if (port->type == LINK_ETHERNET && port->member_count == 0 && config_port_is_bond(port) &&
	    port->device.settings[0] == '\0' && !is_in_eal_options(check, &port->device))
		check_find(check, FAULT, port->iface_name, port->line,
			   "%s has no members. Add a 'member' for each", port->device.name);
	else if ((port->type == LINK_IPOIB || port->member_count > 0) &&
		 is_in_eal_options(check, &port->device))
		check_find(check, FAULT, port->iface_name, port->line,
			   "%s is also in the EAL options. Remove that --vdev", port->device.name);
	else if (port->type == LINK_IPOIB)
		check_ipoib_port(check, port);
	else
		for (unsigned int i = 0; i < count; i++)
			check_ethernet_device(check, port, &devices[i]);
}

void
check_ports(struct check *check)
{
	const struct config *config = check->config;
	unsigned int ethdevs = 0;

	check_vdev_options(check);
	for (const struct config_port *port = config->ports;
	     port < config->ports + config->port_count; port++) {
		const bool had_room = ethdevs <= RTE_MAX_ETHPORTS;

		check_port(check, port);
		ethdevs += 1 + port->member_count;
		if (had_room && ethdevs > RTE_MAX_ETHPORTS)
			check_find(check, FAULT, port->iface_name, port->line,
				   "DPDK takes %d devices, bonds and their members included. Use "
				   "fewer",
				   RTE_MAX_ETHPORTS);
	}
}
