/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/health.h"

#include <fcntl.h>
#include <linux/pci_regs.h>
#include <net/if.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "datapath/worker.h"
#include "ports/device.h"
#include "ports/drivers.h"

#define CHECK_MS 1000
/* How many checks may find that a card with packets to send has neither sent nor received any. */
#define STALLS 5
/* A member may get no traffic, but LACP sends on it at least every 30 s. */
#define MEMBER_STALLS 65

static const char was_reset[] = "was reset", was_removed[] = "has failed or was removed";

/* By ethdev. Events come on DPDK's interrupt thread, which must not close a device. */
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	char device_name[RTE_DEV_NAME_MAX_LEN];
	const char *fault;
} events[RTE_MAX_ETHPORTS];

static int
on_ethdev_event(uint16_t id, enum rte_eth_event_type event, void *context __rte_unused,
		void *details __rte_unused)
{
	pthread_mutex_lock(&events_lock);
	events[id].fault = event == RTE_ETH_EVENT_INTR_RESET ? was_reset : was_removed;
	pthread_mutex_unlock(&events_lock);
	return 0;
}

/* vfio-pci asks for a device that is being unplugged or unbound, and waits until it is closed. */
static void
on_device_event(const char *name, enum rte_dev_event_type event, void *context __rte_unused)
{
	pthread_mutex_lock(&events_lock);
	for (size_t id = 0; event == RTE_DEV_EVENT_REMOVE && id < RTE_DIM(events); id++) {
		if (strcmp(events[id].device_name, name) == 0)
			events[id].fault = was_removed;
	}
	pthread_mutex_unlock(&events_lock);
}

static void
register_callbacks(void)
{
	static const enum rte_eth_event_type types[] = {
		RTE_ETH_EVENT_INTR_RESET, RTE_ETH_EVENT_INTR_RMV, RTE_ETH_EVENT_RECOVERY_FAILED};

	for (size_t i = 0; i < RTE_DIM(types); i++)
		rte_eth_dev_callback_register(RTE_ETH_ALL, types[i], on_ethdev_event, NULL);
	rte_dev_event_callback_register(NULL, on_device_event, NULL);
}

void
health_watch(const struct port_device *device)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_callbacks);
	pthread_mutex_lock(&events_lock);
	events[device->id].fault = NULL;
	snprintf(events[device->id].device_name, RTE_DEV_NAME_MAX_LEN, "%s",
		 rte_dev_name(device->handle));
	pthread_mutex_unlock(&events_lock);
}

static const char *
reported_fault(const struct port_device *device)
{
	const char *fault;

	pthread_mutex_lock(&events_lock);
	fault = events[device->id].fault;
	pthread_mutex_unlock(&events_lock);
	return fault;
}

/* A card that has left the bus reads as all ones, and a reset takes away its right to do DMA. */
static const char *
pci_fault(const struct rte_pci_addr *addr)
{
	char path[64];
	uint8_t command;
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/" PCI_PRI_FMT "/config", addr->domain,
		 addr->bus, addr->devid, addr->function);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? was_removed : NULL;
	size = pread(fd, &command, sizeof(command), PCI_COMMAND);
	close(fd);
	if (size != sizeof(command))
		return NULL;
	if (command == UINT8_MAX)
		return was_removed;
	return (command & PCI_COMMAND_MASTER) == 0 ? was_reset : NULL;
}

static uint64_t
packets_offered(const struct port *port)
{
	const struct plan *plan = gateway_plan(port->gateway);
	uint64_t count = 0;

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		if (plan->listed[i]->port == port)
			count += workers_total(port->gateway, plan->listed[i])
					 .events[COUNT_TX_PACKETS];
	}
	return count;
}

static bool
has_link(const struct port *port, const struct port_device *device)
{
	return port->member_count > 0 ? device_member_has_link(port, device) : port_is_up(port);
}

/* As Linux's transmit watchdog, this finds a card whose reset left no other trace. */
static bool
is_stalled(const struct port *port, struct port_device *device)
{
	const bool is_member = port->member_count > 0;
	struct rte_eth_stats stats;
	uint64_t offered;

	if (rte_eth_stats_get(device->id, &stats) != 0)
		return false;
	offered = packets_offered(port);
	if (stats.ipackets + stats.opackets != device->moved || !has_link(port, device))
		device->stalls = 0;
	else if (is_member || offered != device->offered)
		device->stalls++;
	device->moved = stats.ipackets + stats.opackets;
	device->offered = offered;
	return device->stalls >= (is_member ? MEMBER_STALLS : STALLS);
}

static const char *
silent_fault(const struct port *port, struct port_device *device)
{
	char name[IF_NAMESIZE];
	const char *fault;

	if (rte_eth_dev_is_removed(device->id))
		return was_removed;
	if ((device->traits & DRIVER_USES_KERNEL_IFACE) != 0 && device->if_index != 0 &&
	    if_indextoname(device->if_index, name) == NULL && errno == ENXIO)
		return was_removed;
	/* The bond sends commands to a member that leaves it. */
	if (!device->is_pci ||
	    (port->member_count > 0 && (device->traits & DRIVER_WAITS_FOR_DEAD_DEVICE) != 0))
		return NULL;
	fault = pci_fault(&device->pci);
	return fault == NULL && is_stalled(port, device) ? "has stopped sending" : fault;
}

void
health_check(struct port *port, uint64_t now)
{
	/* Asking an Ethernet driver may take a command to the firmware. */
	const bool asks = port->type == LINK_IPOIB || now >= port->health_due;

	if (asks)
		port->health_due = now + CHECK_MS;
	pthread_mutex_lock(&port->driver_lock);
	for (unsigned int i = 0; i < port_device_count(port); i++) {
		struct port_device *device = &port->devices[i];

		if (port_has_device(port, i) && device->fault == NULL)
			device->fault = reported_fault(device);
		if (port_has_device(port, i) && device->fault == NULL && asks)
			device->fault = silent_fault(port, device);
	}
	pthread_mutex_unlock(&port->driver_lock);
}
