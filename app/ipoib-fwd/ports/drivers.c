/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/drivers.h"

#include <string.h>

#include <rte_ethdev.h>

#define VIRTIO_TRAITS \
	(DRIVER_PAIRS_QUEUES | DRIVER_ALWAYS_FILTERS_VLANS | DRIVER_WAITS_FOR_DEAD_DEVICE)

static const struct {
	const char *name;
	unsigned int traits;
} drivers[] = {
	{"mlx5_auxiliary", DRIVER_FILTER_DROPS_UNTAGGED},
	{"mlx5_pci", DRIVER_FILTER_DROPS_UNTAGGED},
	{"net_af_packet", DRIVER_USES_ALL_QUEUES | DRIVER_USES_KERNEL_IFACE},
	{"net_af_xdp", DRIVER_USES_ALL_QUEUES | DRIVER_PAIRS_QUEUES | DRIVER_USES_KERNEL_IFACE},
	{"net_e1000_em", DRIVER_PREFERS_ONE_QUEUE | DRIVER_PAIRS_QUEUES},
	{"net_mlx4", DRIVER_FILTER_DROPS_UNTAGGED},
	{"net_pcap", DRIVER_USES_KERNEL_IFACE},
	{"net_tap", DRIVER_PAIRS_QUEUES},
	{"net_virtio", VIRTIO_TRAITS},
	{"net_virtio_user", VIRTIO_TRAITS},
	{"net_vmxnet3", DRIVER_NEEDS_POWER_OF_TWO_QUEUES | DRIVER_INVENTS_SPEED},
};

unsigned int
driver_traits(const char *name)
{
	for (size_t i = 0; i < RTE_DIM(drivers); i++) {
		if (strcmp(drivers[i].name, name) == 0)
			return drivers[i].traits;
	}
	return 0;
}

uint64_t
driver_rss_types(uint64_t offered)
{
	/* Not by port numbers, which would part a flow's fragments from the rest of it. */
	uint64_t wanted = RTE_ETH_RSS_IP;

	/* With no type for a whole IP version, as on i40e, these would stay on queue 0. */
	if ((offered & RTE_ETH_RSS_IPV4) == 0)
		wanted |= RTE_ETH_RSS_NONFRAG_IPV4_TCP | RTE_ETH_RSS_NONFRAG_IPV4_UDP |
			  RTE_ETH_RSS_NONFRAG_IPV4_SCTP;
	if ((offered & RTE_ETH_RSS_IPV6) == 0)
		wanted |= RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_NONFRAG_IPV6_UDP |
			  RTE_ETH_RSS_NONFRAG_IPV6_SCTP;
	return offered & wanted;
}
