/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_POOLS_H
#define FWD_PORTS_POOLS_H

/* The mbuf pools. A pool outlives its ports until other ports have sent what it gave them. */

#include <sys/queue.h>

#include "ports/port.h"

struct pool;
LIST_HEAD(pool_list, pool);

/* Gives each of some configured ports a pool. Logs the cause if it returns -1. */
int pools_provide(struct gateway *gateway, struct port *const *ports, unsigned int count);

/*
 * The most that the pools for a config take, from each port's NUMA node. A shared pool counts for
 * its first port. It needs no EAL.
 */
void pools_foresee(const struct config *config, const int *sockets, unsigned int lcores,
		   bool hugepages, uint64_t *bytes);

/* Frees the pools that no open port uses and that have all their mbufs back. */
void pools_collect(struct gateway *gateway);

/* Frees them all. Returns how many mbufs had not come back. */
unsigned int pools_free(struct pool_list *pools);

#endif /* FWD_PORTS_POOLS_H */
