/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_QUEUES_H
#define FWD_PORTS_QUEUES_H

/* Which lcore polls which receive queue. */

#include "ports/port.h"

/* An lcore, as far as this choice goes. */
struct poller {
	unsigned int lcore;
	int socket;
	unsigned int queues; /* that it polls already */
};

/* A device, as far as this choice goes. */
struct queue_limits {
	int socket;
	unsigned int max_queues;
	unsigned int traits; /* enum driver_trait */
};

/* How many receive queues a port gets with so many lcores, if its device has that many. */
unsigned int queues_wanted(const struct config_port *config, unsigned int lcores);

/* The size of each ring, before the driver adjusts it. */
uint16_t queues_rx_descriptors(const struct config_port *config);
uint16_t queues_tx_descriptors(const struct config_port *config);

/*
 * How long an lcore may leave a receive ring alone, at a link speed in Mb/s or an unknown one.
 * 0 if no sleep is that short.
 */
uint32_t queues_longest_sleep_us(uint16_t descriptors, uint32_t speed, unsigned int traits);

/*
 * Deals a port's receive queues out to the lcores that its config names, or else to those on its
 * NUMA node with the fewest. Gives the number of queues, or -1 with the cause logged.
 */
int queues_assign(const struct config_port *config, const struct queue_limits *device,
		  struct poller *pollers, unsigned int poller_count, uint8_t *chosen);

#endif /* FWD_PORTS_QUEUES_H */
