/* SPDX-License-Identifier: BSD-3-Clause */

/* The RDMA ports of this host, and the names that users may call them by. */

#ifndef IPOIB_DISCOVERY_H
#define IPOIB_DISCOVERY_H

#include <stdbool.h>

#include <infiniband/verbs.h>
#include <rte_pci.h>

struct ipoib_rdma_port {
	char device[IBV_SYSFS_NAME_MAX];
	uint8_t number;
	bool is_infiniband;
	bool is_mlx5;
	bool is_mlx4;
	bool is_on_pci;
	int numa_node; /* -1 if it is not known */
	int open_error; /* if the device cannot be opened, its link layer and ports are unknown */
	struct rte_pci_addr pci;
	uint64_t node_guid;
	uint64_t port_guid;
};

struct ipoib_port_search {
	/*
	 * Optional: whether to open a device, which is slow. It sees only what is known before: the
	 * name, the node GUID, the PCI address and whether it is mlx5.
	 */
	bool (*wants_device)(const struct ipoib_port_search *search,
			     const struct ipoib_rdma_port *device);
	/* Returns true to end the search. */
	bool (*visit)(struct ipoib_port_search *search, const struct ipoib_rdma_port *port);
};

/* Returns how many devices the host has. */
unsigned int ipoib_discover_ports(struct ipoib_port_search *search);
/* `name` is a device name, "mlx5" for any such adapter, a PCI address, or a node or port GUID. */
bool ipoib_rdma_port_is_called(const struct ipoib_rdma_port *port, const char *name);
/* Whether it takes opening a device to tell if one of its ports has that name. */
bool ipoib_rdma_name_needs_open(const char *name);
/* Writes such a name in one spelling, whichever it came in. */
void ipoib_rdma_name_normalize(const char *name, char *normal, size_t size);

bool ipoib_rdma_device_exists(const char *device);
/* Returns NULL and sets errno on failure. */
struct ibv_context *ipoib_rdma_device_open(const char *device);

#endif /* IPOIB_DISCOVERY_H */
