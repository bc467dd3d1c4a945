/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_GATEWAY_H
#define FWD_GATEWAY_H

#include <pthread.h>

#include "ports/pools.h"
#include "tables/plan.h"

struct host_queues;
struct resolver;
struct worker;

/* The interfaces that were up before the last reload, until they are seen to be up after it. */
struct reload_watch {
	uint64_t due; /* 0 once it has ended */
	bool is_awaited[IFACE_SLOTS];
	const char *down_reasons[IFACE_SLOTS];
};

/* Everything that a running gateway owns. */
struct gateway {
	/* Lcores read these in every round. */
	struct plan *plan; /* the resolver sets it; use gateway_plan() */
	bool stopping;
	bool resolver_has_news;

	struct rte_pmd_ipoib_mbuf_layout ipoib_layout __rte_cache_aligned;
	struct rte_rcu_qsbr *rcu;
	struct resolver *resolver;
	struct neighbor_table *neighbors;
	unsigned int worker_count;
	struct worker *workers[RTE_MAX_LCORE]; /* one for each lcore; the first also resolves */
	struct host_queues *host_queues; /* set before the first plan that has a twin */

	pthread_mutex_t lock;
	const struct mirror *newest_addresses; /* under the lock; NULL without host interfaces */

	/* The control thread's own. */
	struct mirror mirror;
	struct config *config; /* the plan's, or the one that is on its way to a plan */
	bool running; /* whether the lcores poll */
	struct port ports[CONFIG_MAX_PORTS];
	struct pool_list pools;
	struct reload_watch reload_watch;
	int port_events; /* an eventfd, which drivers signal so that the links are read at once */
};

/* Takes over the config, opens its ports and installs a plan. Logs the cause if it gives NULL. */
struct gateway *gateway_create(struct config *config);

/* Returns how many mbufs had not come back to their pools. */
unsigned int gateway_free(struct gateway *gateway);

/* Makes them, unless they exist. Logs the cause if it returns -1. */
int gateway_need_host_queues(struct gateway *gateway);

/* The plan that is to follow the present one. Logs the cause if it gives NULL. */
struct plan *gateway_new_plan(struct gateway *gateway, const struct config *config);

/* Gives a plan each of its config's ports that is open and is not marked. Returns 0 or -1. */
int gateway_attach_ports(struct gateway *gateway, struct plan *plan, const bool *left_out);

/*
 * Makes the lcores use a plan, while they go on forwarding. Gives the former one, which none of
 * them uses any more.
 */
struct plan *gateway_install(struct gateway *gateway, struct plan *plan);

/* Returns once every lcore has finished the round that it is in. */
void gateway_await_lcores(struct gateway *gateway);

/* Polls on every lcore until gateway_stop(). Set running before another thread can see it. */
void gateway_run(struct gateway *gateway);

/* For any thread. */
void gateway_stop(struct gateway *gateway);

/*
 * The control thread and the link thread hold this while they install a plan, or use a port's link
 * report or a twin. Nothing slow is done under it. It may be taken again by its holder.
 */
static inline void
gateway_lock(struct gateway *gateway)
{
	pthread_mutex_lock(&gateway->lock);
}

static inline void
gateway_unlock(struct gateway *gateway)
{
	pthread_mutex_unlock(&gateway->lock);
}

/* For the control thread, what it gives stays valid until it installs another or ends its turn. */
static inline struct plan *
gateway_plan(const struct gateway *gateway)
{
	return __atomic_load_n(&gateway->plan, __ATOMIC_ACQUIRE);
}

static inline struct host_queues *
gateway_host_queues(const struct gateway *gateway)
{
	return __atomic_load_n(&gateway->host_queues, __ATOMIC_ACQUIRE);
}

static inline bool
gateway_is_stopping(const struct gateway *gateway)
{
	return __atomic_load_n(&gateway->stopping, __ATOMIC_RELAXED);
}

#endif /* FWD_GATEWAY_H */
