/* SPDX-License-Identifier: BSD-3-Clause */

/* A net_ipoib port, driven through the public API alone. */

#ifndef TEST_PORT_H
#define TEST_PORT_H

#include <rte_ethdev.h>

#include "rte_pmd_ipoib.h"

/* A pool as testpmd makes it, but packed, so that its mbufs do not all share a page offset. */
struct rte_mempool *pool_create(const char *name, unsigned int size, uint16_t data_room);
/* Checks that every mbuf has come back. */
void pool_destroy(struct rte_mempool *pool);

/* The variable TEST_DEVARGS adds to the devargs, so that a test can run on each datapath. */
uint16_t port_probe(const char *name, const char *devargs);
void port_configure_with(uint16_t port, const struct rte_eth_conf *conf, struct rte_mempool *pool,
			 uint16_t rx_queues, uint16_t tx_queues, uint16_t descriptors);
void port_configure(uint16_t port, struct rte_mempool *pool, uint16_t descriptors);
/* Returns once the link is up. */
void port_start(uint16_t port);
void port_remove(uint16_t port);

struct rte_pmd_ipoib_info port_info(uint16_t port);
uint32_t port_qpn(uint16_t port);
struct rte_eth_stats port_stats(uint16_t port);
uint64_t port_xstat(uint16_t port, const char *name);

#endif /* TEST_PORT_H */
