/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/mlx5dv.h>
#include <rte_byteorder.h>
#include <rte_string_fns.h>

#include "control/discovery.h"

#define GUID_DIGITS 16
#define MELLANOX_OUI 0x0002c9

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
read_numa_node(const struct ibv_device *device)
{
	char path[PATH_MAX];
	char text[16] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/device/numa_node", device->ibdev_path);
	file = fopen(path, "re");
	if (file == NULL)
		return -1;
	if (fgets(text, sizeof(text), file) == NULL)
		text[0] = '\0';
	fclose(file);
	return isdigit((unsigned char)text[0]) ? (int)strtol(text, NULL, 10) : -1;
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

/* Returns true if that has ended the search. */
static bool
search_device(struct ibv_device *device, struct ipoib_port_search *search)
{
	struct ipoib_rdma_port common = {
		.is_mlx5 = mlx5dv_is_supported(device),
		.node_guid = rte_be_to_cpu_64(ibv_get_device_guid(device)),
	};
	struct ibv_device_attr attr = {.phys_port_cnt = 1};
	struct ibv_context *context;
	bool is_over = false;

	rte_strlcpy(common.device, ibv_get_device_name(device), sizeof(common.device));
	common.is_on_pci = read_pci_address(device, &common.pci);
	if (search->wants_device != NULL && !search->wants_device(search, &common))
		return false;
	context = ibv_open_device(device);
	common.open_error = context == NULL ? errno : ibv_query_device(context, &attr);
	common.is_mlx4 = attr.vendor_id == MELLANOX_OUI && !common.is_mlx5;
	common.numa_node = read_numa_node(device);
	for (unsigned int number = 1; number <= attr.phys_port_cnt && !is_over; number++) {
		struct ipoib_rdma_port port = common;

		port.number = number;
		if (common.open_error == 0 && context != NULL)
			port.open_error = describe_port(context, &port);
		is_over = search->visit(search, &port);
	}
	if (context != NULL)
		ibv_close_device(context);
	return is_over;
}

unsigned int
ipoib_discover_ports(struct ipoib_port_search *search)
{
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	if (devices == NULL)
		return 0;
	for (int i = 0; i < count; i++)
		if (search_device(devices[i], search))
			break;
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

bool
ipoib_rdma_name_needs_open(const char *name)
{
	uint64_t guid;

	return parse_guid(name, &guid);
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
