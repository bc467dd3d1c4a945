/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_DRIVERS_H
#define FWD_PORTS_DRIVERS_H

/* What DPDK's Ethernet drivers need of the gateway, beyond what their capabilities say. */

#include <stdint.h>

enum driver_trait {
	/* It receives on as many queues as it sends on. */
	DRIVER_PAIRS_QUEUES = 1 << 0,
	/* It receives on all the queues that its devargs ask for, whatever is configured. */
	DRIVER_USES_ALL_QUEUES = 1 << 1,
	DRIVER_NEEDS_POWER_OF_TWO_QUEUES = 1 << 2,
	/* It drops tags that are not in its VLAN filter, even while the filter is off. */
	DRIVER_ALWAYS_FILTERS_VLANS = 1 << 3,
	/* Once its VLAN filter has an entry, it no longer receives untagged frames. */
	DRIVER_FILTER_DROPS_UNTAGGED = 1 << 4,
	/* It is tied to a kernel interface, and does not notice when that is deleted. */
	DRIVER_USES_KERNEL_IFACE = 1 << 5,
	/* It waits for ever for a device that does not answer a command. */
	DRIVER_WAITS_FOR_DEAD_DEVICE = 1 << 6,
	/* It offers a second pair of queues, but has no RSS, and older cards lack that pair. */
	DRIVER_PREFERS_ONE_QUEUE = 1 << 7,
	/* Its card has no wire, and the speed that it tells is a constant. */
	DRIVER_INVENTS_SPEED = 1 << 8,
};

/* Takes the driver_name of struct rte_eth_dev_info. */
unsigned int driver_traits(const char *name);

/* Which of the RSS types that a device offers spread all of IP, by addresses alone if possible. */
uint64_t driver_rss_types(uint64_t offered);

#endif /* FWD_PORTS_DRIVERS_H */
