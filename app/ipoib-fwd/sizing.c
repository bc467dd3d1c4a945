/* SPDX-License-Identifier: BSD-3-Clause */

#include "sizing.h"

#include "datapath/worker.h"
#include "ports/pools.h"
#include "ports/queues.h"
#include "sysfs.h"

#define MIB (UINT64_C(1) << 20)
/* These are upper bounds. Tests compare them with what is really taken. */
#define FIXED_BYTES (8 * MIB)
#define BYTES_PER_LCORE (sizeof(struct worker) + MIB / 4)
#define BYTES_PER_NEIGHBOR 512
#define BYTES_PER_DEVICE (2 * MIB)
/* net_ipoib has its peers too, and the buffers of connected mode, which may be turned on later. */
#define BYTES_PER_IPOIB_DEVICE (16 * MIB)
#define BYTES_PER_DESCRIPTOR 256

/* A bond is where its first member is. */
static int
socket_of(const struct config_port *port)
{
	unsigned int count;
	struct rte_pci_addr addr;

	if (!config_devargs_pci(config_port_devices(port, &count)->name, &addr))
		return SOCKET_ID_ANY;
	return sysfs_number(SOCKET_ID_ANY, "%s/numa_node", sysfs_pci_folder(&addr).text);
}

static uint64_t
driver_bytes(const struct config_port *port, unsigned int lcores)
{
	const uint64_t descriptors = queues_wanted(port, lcores) * queues_rx_descriptors(port) +
				     lcores * queues_tx_descriptors(port);

	return RTE_MAX(port->member_count, 1u) *
	       (descriptors * BYTES_PER_DESCRIPTOR +
		(port->type == LINK_IPOIB ? BYTES_PER_IPOIB_DEVICE : BYTES_PER_DEVICE));
}

static unsigned long
to_mib(uint64_t bytes)
{
	return (bytes + MIB - 1) / MIB;
}

struct sizing
sizing_of(const struct config *config, unsigned int lcores, bool hugepages)
{
	struct sizing sizing = {
		.mib = to_mib(FIXED_BYTES + lcores * BYTES_PER_LCORE +
			      (uint64_t)config->neighbors.limit * BYTES_PER_NEIGHBOR),
	};
	uint64_t pool_bytes[CONFIG_MAX_PORTS];

	for (unsigned int i = 0; i < config->port_count; i++)
		sizing.sockets[i] = socket_of(&config->ports[i]);
	pools_foresee(config, sizing.sockets, lcores, hugepages, pool_bytes);
	for (unsigned int i = 0; i < config->port_count; i++) {
		sizing.port_mib[i] =
			to_mib(pool_bytes[i] + driver_bytes(&config->ports[i], lcores));
		sizing.mib += sizing.port_mib[i];
	}
	return sizing;
}
