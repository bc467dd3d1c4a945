/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_malloc.h>

#include "ipoib_name_bus.h"
#include "ipoib_port_choice.h"
#include "shared/log.h"

/* About what a port takes of EAL's memory. */
#define PORT_MEMORY (8 << 20)

/* The first usable port that was asked for. Failing that the first of any kind, to explain it. */
struct choice {
	struct ipoib_port_search search;
	const struct ipoib_devargs *devargs;
	bool allowed_only;
	bool has_match;
	struct ipoib_rdma_port match;
};

struct listing {
	struct ipoib_port_search search;
	const char *name;
};

static bool
is_usable(const struct ipoib_rdma_port *port)
{
	return port->open_error == 0 && port->is_infiniband;
}

static bool
is_named(const struct choice *choice, const struct ipoib_rdma_port *port)
{
	if (choice->devargs->ibdev[0] != '\0')
		return ipoib_rdma_port_is_called(port, choice->devargs->ibdev);
	return !ipoib_eal_blocks(port) && (!choice->allowed_only || ipoib_eal_allows(port));
}

static bool
may_be_named(const struct ipoib_port_search *search, const struct ipoib_rdma_port *device)
{
	const struct choice *choice = container_of(search, const struct choice, search);

	return is_named(choice, device) || ipoib_rdma_name_needs_open(choice->devargs->ibdev);
}

static bool
consider(struct ipoib_port_search *search, const struct ipoib_rdma_port *port)
{
	struct choice *choice = container_of(search, struct choice, search);
	const uint8_t number = choice->devargs->port;

	if ((number != 0 && number != port->number && port->open_error == 0) ||
	    !is_named(choice, port))
		return false;
	if (!choice->has_match || is_usable(port))
		choice->match = *port;
	choice->has_match = true;
	return is_usable(port);
}

static const char *
kind_of(const struct ipoib_rdma_port *port)
{
	if (port->open_error != 0)
		return "cannot be opened";
	return port->is_infiniband ? "InfiniBand" : "Ethernet";
}

static bool
list_port(struct ipoib_port_search *search, const struct ipoib_rdma_port *port)
{
	IPOIB_LOG(ERR, container_of(search, struct listing, search)->name,
		  "  ibdev=%s,port=%u (%s, node GUID 0x%016" PRIx64 ")", port->device, port->number,
		  kind_of(port), port->node_guid);
	return false;
}

static int
explain_no_match(const char *name, unsigned int device_count, const struct ipoib_devargs *devargs)
{
	struct listing listing = {{.visit = list_port}, name};
	char number[sizeof(",port=255")] = "";

	if (device_count == 0) {
		IPOIB_LOG(ERR, name,
			  "this host has no RDMA device. Check with ibv_devices; an "
			  "adapter needs the kernel modules mlx5_ib and ib_uverbs, and the "
			  "package ibverbs-providers");
		return -ENODEV;
	}
	if (devargs->port != 0)
		snprintf(number, sizeof(number), ",port=%u", devargs->port);
	IPOIB_LOG(ERR, name,
		  "no RDMA port matches %s%s%s. Name one of these with the ibdev devarg:",
		  devargs->ibdev[0] != '\0' ? "ibdev=" : "EAL's -a and -b options", devargs->ibdev,
		  number);
	ipoib_discover_ports(&listing.search);
	return -ENODEV;
}

/* libibverbs tries further paths when it is denied access, so that shows as various errors. */
static const char *
cure_for(int open_error)
{
	switch (open_error) {
	case ENOMEM:
		return "The host or the adapter is short of memory. End other programs that use it";
	case EMFILE:
		return "Raise the limit with 'ulimit -n'";
	case EIO:
		return "Check the kernel's log";
	default:
		return "It needs read and write access to /dev/infiniband/uverbs*";
	}
}

static int
explain_unusable(const char *name, const struct ipoib_rdma_port *port)
{
	if (port->open_error != 0) {
		IPOIB_LOG(ERR, name, "cannot open %s: %s. %s", port->device,
			  rte_strerror(port->open_error), cure_for(port->open_error));
		return -port->open_error;
	}
	IPOIB_LOG(ERR, name,
		  "%s port %u is an Ethernet port. Use it through net_mlx5, or switch it to "
		  "InfiniBand with mstconfig (LINK_TYPE_P1=IB)",
		  port->device, port->number);
	return -ENOTSUP;
}

int
ipoib_choose_port(const char *name, const struct ipoib_devargs *devargs,
		  struct ipoib_rdma_port *chosen)
{
	struct choice choice = {
		.search = {may_be_named, consider}, .devargs = devargs, .allowed_only = true};
	unsigned int device_count;
	int ret = ipoib_name_bus_check(name);

	if (ret != 0)
		return ret;
	device_count = ipoib_discover_ports(&choice.search);
	/* An -a with PCI addresses alone may be meant for the application's Ethernet ports. */
	if (!is_usable(&choice.match) && devargs->ibdev[0] == '\0' &&
	    !ipoib_name_bus_has_allow_list()) {
		choice.allowed_only = false;
		choice.has_match = false;
		ipoib_discover_ports(&choice.search);
	}
	if (!choice.has_match)
		return explain_no_match(name, device_count, devargs);
	if (!is_usable(&choice.match))
		return explain_unusable(name, &choice.match);
	*chosen = choice.match;
	return 0;
}

/* An application may have been given memory on one node only. It then runs, if more slowly. */
int
ipoib_choose_socket(const char *name, const struct ipoib_rdma_port *port)
{
	void *trial = NULL;

	if (port->numa_node < 0)
		return SOCKET_ID_ANY;
	for (unsigned int i = 0; i < rte_socket_count(); i++)
		if (rte_socket_id_by_idx(i) == port->numa_node)
			trial = rte_malloc_socket(NULL, PORT_MEMORY, 0, port->numa_node);
	if (trial == NULL) {
		IPOIB_LOG(WARNING, name,
			  "%s is on NUMA node %d, where EAL has no memory for the port. Using "
			  "another node's, which is slower; reserve hugepages on node %d",
			  port->device, port->numa_node, port->numa_node);
		return SOCKET_ID_ANY;
	}
	rte_free(trial);
	return port->numa_node;
}
