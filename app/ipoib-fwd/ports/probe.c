/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/probe.h"

#include <rte_dev.h>
#include <rte_devargs.h>
#include <rte_ethdev.h>

#include "gateway.h"
#include "kernel_iface.h"
#include "log.h"
#include "ports/device.h"
#include "ports/drivers.h"
#include "ports/health.h"

/* Of closed devices that had their arguments from the EAL options. DPDK forgets those. */
static struct kept_devargs {
	char written[CONFIG_MAX_LINE]; /* the file's devargs; empty in a free slot */
	char devargs[CONFIG_MAX_LINE];
} kept[RTE_MAX_ETHPORTS];

static struct kept_devargs *
find_kept(const char *written)
{
	for (size_t i = 0; i < RTE_DIM(kept); i++) {
		if (strcmp(kept[i].written, written) == 0)
			return &kept[i];
	}
	return NULL;
}

static void
keep_devargs(const struct config_device *config, const struct rte_device *device)
{
	const struct rte_devargs *given = rte_dev_devargs(device);
	struct kept_devargs *slot = find_kept("");

	if (slot == NULL || find_kept(config->devargs) != NULL || given == NULL ||
	    given->args == NULL || strcmp(given->args, config_device_arguments(config)) == 0)
		return;
	snprintf(slot->written, sizeof(slot->written), "%s", config->devargs);
	snprintf(slot->devargs, sizeof(slot->devargs), "%s,%s", config->name, given->args);
}

uint16_t
probe_find_ethdev(const char *device_name)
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

		for (unsigned int i = 0; i < port_device_count(port); i++)
			uses |= port->devices[i].id == id;
		if (port->is_open && uses)
			return port;
	}
	return NULL;
}

static int
adopt(const struct port *port, uint16_t id, struct port_device *device)
{
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(id, &info);

	if (ret < 0)
		return port_failure(port, "query", ret);
	*device = (struct port_device){.id = id,
				       .handle = info.device,
				       .traits = driver_traits(info.driver_name),
				       .if_index = info.if_index};
	device->has_link_interrupt = (*info.dev_flags & RTE_ETH_DEV_INTR_LSC) != 0;
	device->is_pci = rte_pci_addr_parse(rte_dev_name(info.device), &device->pci) == 0;
	health_watch(device);
	return 0;
}

int
probe_device(struct port *port, const struct config_device *config, struct port_device *device)
{
	const struct kept_devargs *earlier = find_kept(config->devargs);
	const char *iface = port->config->iface_name;
	uint16_t id = probe_find_ethdev(config->name);
	const bool existed = id != RTE_MAX_ETHPORTS;
	const struct port *user = existed ? find_user(port->gateway, id) : NULL;

	if (user != NULL)
		return log_failure("interfaces %s and %s name the same device; give each its own",
				   user->config->iface_name, iface);
	/* That port would have whatever framing the option gave it. */
	if (existed && port->type == LINK_IPOIB)
		return log_failure(
			"interface %s: %s is also in the EAL options; remove that --vdev", iface,
			config->name);
	if (!existed && rte_dev_probe(earlier != NULL ? earlier->devargs : config->devargs) == 0)
		id = probe_find_ethdev(config->name);
	if (id == RTE_MAX_ETHPORTS)
		return log_failure("interface %s: DPDK made no port from '%s' (line %u). Check the "
				   "messages above, the spelling, and that the device exists and "
				   "has a DPDK driver",
				   iface, config->devargs, port->config->line);
	if (adopt(port, id, device) < 0)
		return -1;
	return kernel_iface_prepare(port->config, config);
}

/* A working device stays for any other port that it has, and a lost one only for those in use. */
static bool
must_stay(const struct gateway *gateway, const struct port_device *closed)
{
	for (uint16_t id = rte_eth_find_next_of(0, closed->handle); id != RTE_MAX_ETHPORTS;
	     id = rte_eth_find_next_of(id + 1, closed->handle)) {
		if (closed->fault == NULL || find_user(gateway, id) != NULL)
			return true;
	}
	return false;
}

void
probe_undo(const struct port *port, const struct config_device *config, struct port_device *device)
{
	const struct port_device closed = *device;
	int ret;

	device->id = RTE_MAX_ETHPORTS;
	if (closed.id == RTE_MAX_ETHPORTS)
		return;
	/* A bond that the gateway made has only the arguments that the bonding library gave it. */
	if (port->type == LINK_ETHERNET && (port->member_count == 0 || closed.id != port->id))
		keep_devargs(config, closed.handle);
	/* A driver that cannot reach its device may fail, but lets go of the port. */
	ret = rte_eth_dev_close(closed.id);
	if (ret < 0)
		port_failure(port, "close", ret);
	/* Only then can it be probed again. */
	ret = must_stay(port->gateway, &closed) ? 0 : rte_dev_remove(closed.handle);
	if (ret < 0)
		port_failure(port, "remove", ret);
}
