/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include <infiniband/mlx5dv.h>
#include <rte_byteorder.h>
#include <rte_string_fns.h>

#include "control/discovery.h"

#define GUID_DIGITS 16

static bool
read_pci_address(const struct ibv_device *device, struct rte_pci_addr *pci)
{
	char link[PATH_MAX];
	char target[PATH_MAX];

	snprintf(link, sizeof(link), "%s/device", device->ibdev_path);
	return realpath(link, target) != NULL &&
	       rte_pci_addr_parse(strrchr(target, '/') + 1, pci) == 0;
}

static int
describe_port(struct ibv_context *context, struct ipoib_rdma_port *port)
{
	struct ibv_port_attr attr;
	union ibv_gid gid;
	int error = ibv_query_port(context, port->number, &attr);

	if (error != 0)
		return error;
	/* Kernels from before RoCE report no link layer. */
	port->is_infiniband = context->device->transport_type == IBV_TRANSPORT_IB &&
			      attr.link_layer != IBV_LINK_LAYER_ETHERNET;
	if (port->is_infiniband && ibv_query_gid(context, port->number, 0, &gid) == 0)
		port->port_guid = rte_be_to_cpu_64(gid.global.interface_id);
	return 0;
}

static unsigned int
describe_device(struct ibv_device *device, struct ipoib_rdma_port *ports, unsigned int room)
{
	struct ipoib_rdma_port common = {
		.number = 1,
		.is_mlx5 = mlx5dv_is_supported(device),
		.node_guid = rte_be_to_cpu_64(ibv_get_device_guid(device)),
	};
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_device_attr attr = {.phys_port_cnt = 1};
	unsigned int count;

	common.open_error = context == NULL ? errno : ibv_query_device(context, &attr);
	rte_strlcpy(common.device, ibv_get_device_name(device), sizeof(common.device));
	common.is_on_pci = read_pci_address(device, &common.pci);
	for (count = 0; count < attr.phys_port_cnt && count < room; count++) {
		ports[count] = common;
		ports[count].number = count + 1;
		if (common.open_error == 0 && context != NULL)
			ports[count].open_error = describe_port(context, &ports[count]);
	}
	if (context != NULL)
		ibv_close_device(context);
	return count;
}

unsigned int
ipoib_discover_ports(struct ipoib_rdma_port ports[IPOIB_MAX_RDMA_PORTS])
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	unsigned int count = 0;

	if (devices == NULL)
		return 0;
	for (struct ibv_device **device = devices; *device != NULL; device++)
		count += describe_device(*device, ports + count, IPOIB_MAX_RDMA_PORTS - count);
	ibv_free_device_list(devices);
	return count;
}

/* As ibstat prints it (0x0002c903000a0001), as sysfs does (0002:c903:000a:0001), or bare. */
static bool
parse_guid(const char *text, uint64_t *guid)
{
	char digits[GUID_DIGITS + 1] = "";
	size_t count = 0;

	if (strncasecmp(text, "0x", 2) == 0)
		text += 2;
	for (; *text != '\0'; text++) {
		if (*text == ':')
			continue;
		if (count == GUID_DIGITS || !isxdigit((unsigned char)*text))
			return false;
		digits[count++] = *text;
	}
	*guid = strtoull(digits, NULL, 16);
	return count == GUID_DIGITS && *guid != 0;
}

bool
ipoib_rdma_port_is_called(const struct ipoib_rdma_port *port, const char *name)
{
	struct rte_pci_addr pci;
	uint64_t guid;

	if (strcmp(name, port->device) == 0)
		return true;
	if (strcmp(name, "mlx5") == 0)
		return port->is_mlx5;
	if (parse_guid(name, &guid))
		return guid == port->node_guid || guid == port->port_guid;
	return port->is_on_pci && rte_pci_addr_parse(name, &pci) == 0 &&
	       rte_pci_addr_cmp(&pci, &port->pci) == 0;
}

void
ipoib_rdma_name_normalize(const char *name, char *normal, size_t size)
{
	struct rte_pci_addr pci;
	uint64_t guid;

	if (parse_guid(name, &guid))
		snprintf(normal, size, "0x%016" PRIx64, guid);
	else if (rte_pci_addr_parse(name, &pci) == 0)
		rte_pci_device_name(&pci, normal, size);
	else
		rte_strlcpy(normal, name, size);
}

static struct ibv_device *
find_device(struct ibv_device **devices, const char *name)
{
	for (; devices != NULL && *devices != NULL; devices++)
		if (strcmp(ibv_get_device_name(*devices), name) == 0)
			return *devices;
	return NULL;
}

bool
ipoib_rdma_device_exists(const char *device)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	bool exists = find_device(devices, device) != NULL;

	if (devices != NULL)
		ibv_free_device_list(devices);
	return exists;
}

struct ibv_context *
ipoib_rdma_device_open(const char *device)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device *found = find_device(devices, device);
	struct ibv_context *context = found == NULL ? NULL : ibv_open_device(found);
	int error = found == NULL ? ENODEV : errno;

	if (devices != NULL)
		ibv_free_device_list(devices);
	errno = error;
	return context;
}
