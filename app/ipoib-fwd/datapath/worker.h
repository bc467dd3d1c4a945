/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_WORKER_H
#define FWD_DATAPATH_WORKER_H

/* One polling lcore: its receive queues, its packets on their way out, and its counters. */

#include <rte_meter.h>

#include "counters.h"
#include "gateway.h"

#define BURST_SIZE 32
#define TX_BACKLOG 512
#define RESOLVER_RING_SIZE 512

/* What one worker has for one interface. */
struct worker_iface {
	struct iface *iface;
	struct rte_ether_addr mac; /* copies of the interface's, which save the fast loop a load */
	bool is_ipoib;
	bool receives; /* of the workers that send on one queue, only one also polls it */
	uint16_t queue;
	uint16_t tx_count;
	uint16_t spent_count;
	uint64_t tx_deadline; /* when to give up on a port that takes nothing; 0 if it does */
	struct rte_mbuf *tx_backlog[TX_BACKLOG];
	struct counters counters;
	/* Opened for one packet each, and released once the port has accepted it. */
	uint64_t spent_targets[BURST_SIZE];
} __rte_cache_aligned;

struct worker {
	struct gateway *gateway;
	unsigned int index;
	unsigned int lcore;
	uint64_t now; /* in milliseconds, as of the start of this round */
	struct rte_pmd_ipoib_mbuf_layout ipoib_layout;
	struct rte_ring *to_resolver;
	struct rte_meter_srtcm_profile icmp_profile;
	struct rte_meter_srtcm icmp_meter;
	struct worker_iface ifaces[];
};

/* Returns NULL if memory is short. */
struct worker *worker_create(struct gateway *gateway, unsigned int index, unsigned int lcore);
void worker_free(struct worker *worker);

/* Spreads the ports' queues over the workers, and makes the ports' addresses known to them. */
void workers_attach_ports(struct gateway *gateway);

/* Polls until the gateway is stopped. */
void worker_run(struct worker *worker);

/* Offers an interface's backlog to its port. What the port does not take waits for a later call. */
void worker_flush(struct worker *worker, struct worker_iface *out);

/* The clock of all workers, in milliseconds. For any thread. */
uint64_t worker_clock(void);

static inline void
worker_count(struct worker_iface *where, enum counter counter)
{
	counter_add(&where->counters.events[counter], 1);
}

/* Takes NULL for a packet that could not even be built. */
static inline void
worker_drop(struct worker_iface *where, struct rte_mbuf *m, enum drop reason)
{
	counter_add(&where->counters.drops[reason], 1);
	rte_pktmbuf_free(m);
}

static inline void
worker_transmit(struct worker_iface *out, struct rte_mbuf *m)
{
	if (unlikely(out->tx_count == TX_BACKLOG))
		worker_drop(out, m, DROP_TX_QUEUE_FULL);
	else
		out->tx_backlog[out->tx_count++] = m;
}

#endif /* FWD_DATAPATH_WORKER_H */
