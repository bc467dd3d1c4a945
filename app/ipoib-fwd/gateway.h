/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_GATEWAY_H
#define FWD_GATEWAY_H

#include "iface.h"

struct resolver;
struct worker;

/* Everything that a running gateway owns. */
struct gateway {
	const struct config *config;
	struct rte_mempool *pool;
	struct rte_pmd_ipoib_mbuf_layout ipoib_layout;
	struct rte_rcu_qsbr *rcu;
	struct resolver *resolver;
	struct neighbor_table *neighbors;
	struct route_table *routes;
	bool stopping;
	unsigned int worker_count;
	struct worker *workers[RTE_MAX_LCORE]; /* one for each lcore; the first also resolves */
	unsigned int iface_count;
	struct iface ifaces[CONFIG_MAX_IFACES];
};

/* Builds the tables and the workers, but touches no port. Logs the cause if it returns NULL. */
struct gateway *gateway_create(const struct config *config);

/* Frees every mbuf that the gateway holds. The ports must still be open, for their peer handles. */
void gateway_free_datapath(struct gateway *gateway);
void gateway_free(struct gateway *gateway);

/* Polls on every lcore until gateway_stop(). */
void gateway_run(struct gateway *gateway);

/* For any thread. */
static inline void
gateway_stop(struct gateway *gateway)
{
	__atomic_store_n(&gateway->stopping, true, __ATOMIC_RELAXED);
}

static inline bool
gateway_is_stopping(const struct gateway *gateway)
{
	return __atomic_load_n(&gateway->stopping, __ATOMIC_RELAXED);
}

#endif /* FWD_GATEWAY_H */
