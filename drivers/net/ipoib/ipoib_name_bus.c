/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <bus_driver.h>
#include <rte_devargs.h>

#include "compat.h"
#include "ipoib_name_bus.h"
#include "shared/log.h"

#define BUS_NAME "rdma"

static int
scan_nothing(void)
{
	return 0;
}

static int
probe_nothing(IPOIB_BUS_PROBE_PARAMETERS)
{
	return 0;
}

static struct rte_device *
find_no_device(IPOIB_BUS_FIND_PARAMETER const struct rte_device *start __rte_unused,
	       rte_dev_cmp_t matches __rte_unused, const void *data __rte_unused)
{
	return NULL;
}

static int
parse_name(const char *name, void *address __rte_unused)
{
	/* PCI addresses and subfunctions such as mlx5_core.sf.2 belong to other buses. */
	if (strpbrk(name, ".:") != NULL)
		return -EINVAL;
	/* An absent mlx5_7 is taken too, so that the driver can say which devices there are. */
	return strncmp(name, "mlx5", strlen("mlx5")) == 0 || ipoib_rdma_device_exists(name)
		       ? 0
		       : -EINVAL;
}

static struct rte_bus name_bus = {
	.name = BUS_NAME,
	.scan = scan_nothing,
	.probe = probe_nothing,
	.find_device = find_no_device,
	.parse = parse_name,
};

/* After DPDK's own buses, so that they see each name first. */
RTE_INIT(register_name_bus)
{
	/* The driver is loaded twice when it is both installed and given with -d. */
	if (rte_bus_find_by_name(BUS_NAME) == NULL)
		rte_bus_register(&name_bus);
}

int
ipoib_name_bus_check(const char *name)
{
	const struct rte_devargs *option;

	RTE_EAL_DEVARGS_FOREACH(BUS_NAME, option) {
		if (option->args != NULL && option->args[0] != '\0') {
			IPOIB_LOG(ERR, name, "-a %s takes no devargs. Move them: --vdev %s,%s",
				  option->name, name, option->args);
			return -EINVAL;
		}
	}
	return 0;
}

bool
ipoib_name_bus_has_allow_list(void)
{
	const struct rte_devargs *option;

	RTE_EAL_DEVARGS_FOREACH(BUS_NAME, option)
		if (option->policy == RTE_DEV_ALLOWED)
			return true;
	return false;
}

static bool
is_listed(const struct ipoib_rdma_port *port, enum rte_dev_policy policy)
{
	static const char *const buses[] = {BUS_NAME, "pci"};
	const struct rte_devargs *option;

	for (size_t i = 0; i < RTE_DIM(buses); i++)
		RTE_EAL_DEVARGS_FOREACH(buses[i], option)
			if (option->policy == policy &&
			    ipoib_rdma_port_is_called(port, option->name))
				return true;
	return false;
}

bool
ipoib_eal_allows(const struct ipoib_rdma_port *port)
{
	return is_listed(port, RTE_DEV_ALLOWED);
}

bool
ipoib_eal_blocks(const struct ipoib_rdma_port *port)
{
	return is_listed(port, RTE_DEV_BLOCKED);
}
