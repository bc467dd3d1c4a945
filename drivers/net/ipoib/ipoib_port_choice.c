/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_errno.h>

#include "ipoib_name_bus.h"
#include "ipoib_port_choice.h"
#include "shared/log.h"

struct host {
	unsigned int count;
	struct ipoib_rdma_port ports[IPOIB_MAX_RDMA_PORTS];
};

static bool
is_usable(const struct ipoib_rdma_port *port)
{
	return port->open_error == 0 && port->is_infiniband;
}

static bool
is_asked_for(const struct ipoib_rdma_port *port, const struct ipoib_devargs *devargs,
	     bool allowed_only)
{
	if (devargs->port != 0 && devargs->port != port->number && port->open_error == 0)
		return false;
	if (devargs->ibdev[0] != '\0')
		return ipoib_rdma_port_is_called(port, devargs->ibdev);
	return !ipoib_eal_blocks(port) && (!allowed_only || ipoib_eal_allows(port));
}

/* The first usable port that was asked for. Failing that the first of any kind, to explain it. */
static const struct ipoib_rdma_port *
best_match(const struct host *host, const struct ipoib_devargs *devargs, bool allowed_only)
{
	const struct ipoib_rdma_port *unusable = NULL;

	for (const struct ipoib_rdma_port *port = host->ports; port < host->ports + host->count;
	     port++) {
		if (!is_asked_for(port, devargs, allowed_only))
			continue;
		if (is_usable(port))
			return port;
		if (unusable == NULL)
			unusable = port;
	}
	return unusable;
}

static const char *
kind_of(const struct ipoib_rdma_port *port)
{
	if (port->open_error != 0)
		return "cannot be opened";
	return port->is_infiniband ? "InfiniBand" : "Ethernet";
}

static int
explain_no_match(const char *name, const struct host *host, const struct ipoib_devargs *devargs)
{
	char number[sizeof(",port=255")] = "";

	if (host->count == 0) {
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
	for (const struct ipoib_rdma_port *port = host->ports; port < host->ports + host->count;
	     port++)
		IPOIB_LOG(ERR, name, "  ibdev=%s,port=%u (%s, node GUID 0x%016" PRIx64 ")",
			  port->device, port->number, kind_of(port), port->node_guid);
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

static int
choose(const char *name, const struct host *host, const struct ipoib_devargs *devargs,
       struct ipoib_rdma_port *chosen)
{
	const struct ipoib_rdma_port *port = best_match(host, devargs, true);

	/* An -a with PCI addresses alone may be meant for the application's Ethernet ports. */
	if ((port == NULL || !is_usable(port)) && !ipoib_name_bus_has_allow_list())
		port = best_match(host, devargs, false);
	if (port == NULL)
		return explain_no_match(name, host, devargs);
	if (!is_usable(port))
		return explain_unusable(name, port);
	*chosen = *port;
	return 0;
}

int
ipoib_choose_port(const char *name, const struct ipoib_devargs *devargs,
		  struct ipoib_rdma_port *chosen)
{
	struct host *host;
	int ret = ipoib_name_bus_check(name);

	if (ret != 0)
		return ret;
	host = malloc(sizeof(*host));
	if (host == NULL)
		return -ENOMEM;
	host->count = ipoib_discover_ports(host->ports);
	ret = choose(name, host, devargs, chosen);
	free(host);
	return ret;
}
