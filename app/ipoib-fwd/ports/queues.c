/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/queues.h"

#include <rte_ethdev.h>

#include "log.h"
#include "ports/drivers.h"

#define DESCRIPTORS 1024
/* The shortest frame, with its preamble and the gap behind it. */
#define FRAME_BITS (84 * 8)
/* A virtual card is filled by its host's software. This is 1.5 million frames a second. */
#define ASSUMED_SPEED RTE_ETH_SPEED_NUM_1G
/* Linux lets a timer be 50 us late, and the wake-up takes time too. */
#define SHORTEST_SLEEP_US 100

unsigned int
queues_wanted(const struct config_port *config, unsigned int lcores)
{
	if (config->queues != 0)
		return config->queues;
	if (config->lcore_count != 0)
		return config->lcore_count;
	/* A request from the gateway's own address would move all who overhear it to one queue. */
	return config->type == LINK_IPOIB && !config->has_arp_sources ? 1 : lcores;
}

uint16_t
queues_rx_descriptors(const struct config_port *config)
{
	return config->rx_descriptors != 0 ? config->rx_descriptors : DESCRIPTORS;
}

uint16_t
queues_tx_descriptors(const struct config_port *config __rte_unused)
{
	return DESCRIPTORS;
}

uint32_t
queues_longest_sleep_us(uint16_t descriptors, uint32_t speed, unsigned int traits)
{
	const bool is_known = speed != RTE_ETH_SPEED_NUM_NONE &&
			      speed != RTE_ETH_SPEED_NUM_UNKNOWN &&
			      (traits & DRIVER_INVENTS_SPEED) == 0;
	/* The other half is for what arrives while the lcore wakes up and catches up. */
	const uint32_t us = descriptors / 2u * FRAME_BITS / (is_known ? speed : ASSUMED_SPEED);

	return us >= SHORTEST_SLEEP_US ? us : 0;
}

static int
find_poller(const struct poller *pollers, unsigned int count, unsigned int lcore)
{
	for (unsigned int i = 0; i < count; i++) {
		if (pollers[i].lcore == lcore)
			return i;
	}
	return -1;
}

/* Lists the pollers to choose from. Gives their number, or -1. */
static int
list_candidates(const struct config_port *config, int socket, const struct poller *pollers,
		unsigned int poller_count, uint8_t *candidates)
{
	unsigned int count = 0;

	for (; count < config->lcore_count; count++) {
		int poller = find_poller(pollers, poller_count, config->lcores[count]);

		if (poller < 0)
			return log_failure("interface %s: lcore %u (line %u) is not one of DPDK's; "
					   "add it to -l in the EAL options",
					   config->iface_name, config->lcores[count],
					   config->lcores_line);
		candidates[count] = poller;
	}
	for (unsigned int i = 0; config->lcore_count == 0 && i < poller_count; i++) {
		if (pollers[i].socket == socket)
			candidates[count++] = i;
	}
	if (count > 0)
		return count;
	for (; count < poller_count; count++)
		candidates[count] = count;
	return count;
}

int
queues_assign(const struct config_port *config, const struct queue_limits *device,
	      struct poller *pollers, unsigned int poller_count, uint8_t *chosen)
{
	const unsigned int max_queues = device->max_queues;
	uint8_t candidates[CONFIG_MAX_QUEUES + RTE_MAX_LCORE];
	int count = list_candidates(config, device->socket, pollers, poller_count, candidates);
	unsigned int queues = config->queues != 0 ? config->queues : config->lcore_count;

	if (count <= 0)
		return -1;
	if (queues > max_queues)
		return log_failure("interface %s: %s has at most %u receive queue%s, not %u; "
				   "lower 'queues' or name fewer 'lcores'",
				   config->iface_name, config->device.name, max_queues,
				   max_queues == 1 ? "" : "s", queues);
	if ((device->traits & DRIVER_USES_ALL_QUEUES) != 0)
		queues = max_queues;
	if (queues == 0 && (device->traits & DRIVER_PREFERS_ONE_QUEUE) != 0)
		queues = 1;
	if (queues == 0)
		queues = RTE_MIN(queues_wanted(config, count), max_queues);
	if ((device->traits & DRIVER_NEEDS_POWER_OF_TWO_QUEUES) != 0 && config->queues == 0)
		queues = rte_align32prevpow2(queues);
	/* The least busy come first. Named lcores keep their order. */
	for (int i = 1; config->lcore_count == 0 && i < count; i++) {
		for (int j = i;
		     j > 0 && pollers[candidates[j]].queues < pollers[candidates[j - 1]].queues;
		     j--)
			RTE_SWAP(candidates[j], candidates[j - 1]);
	}
	for (unsigned int queue = 0; queue < queues; queue++) {
		chosen[queue] = candidates[queue % count];
		pollers[chosen[queue]].queues++;
	}
	return queues;
}
