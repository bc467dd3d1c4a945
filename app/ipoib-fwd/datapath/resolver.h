/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_RESOLVER_H
#define FWD_DATAPATH_RESOLVER_H

/*
 * The one writer of the neighbour table. It runs on a worker, between that worker's bursts.
 * Workers pass it ARP, and packets for unresolved neighbours, each on a ring of its own. Its own
 * worker does so too, which keeps the table from being entered again while it is being changed.
 */

#include "datapath/worker.h"

#define RESOLVER_WORKER 0

/* Their context is the resolver. */
extern const struct neighbor_ops resolver_neighbor_ops;

/* These return NULL if memory is short. A resolver is freed with rte_free(). */
struct resolver *resolver_create(struct gateway *gateway);
struct rte_ring *resolver_ring_create(unsigned int worker_index);
/* Frees the packets in it too. */
void resolver_ring_free(struct rte_ring *ring);

/* These take over a packet that has no link header. For any worker. */
void resolver_submit_arp(struct worker *worker, unsigned int iface, struct rte_mbuf *m);
void resolver_submit_unresolved(struct worker *worker, const struct neighbor_key *neighbor,
				struct rte_mbuf *m);

/* Serves the rings, the timers and changed links. Returns how many things it did. */
unsigned int resolver_poll(struct resolver *resolver);

#endif /* FWD_DATAPATH_RESOLVER_H */
