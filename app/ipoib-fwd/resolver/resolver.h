/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_RESOLVER_RESOLVER_H
#define FWD_RESOLVER_RESOLVER_H

/*
 * The one writer of the neighbour table, and the speaker of ARP and neighbour discovery. It runs on
 * a worker, between that worker's bursts. Workers pass it messages, and packets for unresolved
 * neighbours, each on a ring of its own. Its own worker does so too, which keeps the table from
 * being entered again while it is being changed.
 */

#include "datapath/worker.h"

enum job_type {
	JOB_ARP,
	JOB_ND,
	JOB_MLD_QUERY,
	JOB_UNRESOLVED,
	JOB_STRAY, /* a host that has sent to the first receive queue, which is not its own */
	JOB_PROBE,
	JOB_PEER_CHANGED,
};

/* Their context is the resolver. */
extern const struct neighbor_ops resolver_neighbor_ops;

/* These return NULL if memory is short. */
struct resolver *resolver_create(struct gateway *gateway);
struct rte_ring *resolver_ring_create(unsigned int worker_index);
void resolver_free(struct resolver *resolver);
/* Frees the packets in it too. */
void resolver_ring_free(struct rte_ring *ring);

/* These take over a packet that has no link header. For any worker. */
void resolver_submit_message(struct worker *worker, struct worker_iface *in, enum job_type type,
			     struct rte_mbuf *m);
void resolver_submit_unresolved(struct worker *worker, const struct neighbor_key *neighbor,
				struct rte_mbuf *m);

/* Whether the gateway's own requests send an interface's hosts to the first receive queue. */
static inline bool
resolver_needs_samples(const struct plan *plan, const struct iface *iface)
{
	return port_spreads_peers(iface->port) &&
	       !plan->config->ports[iface->config->port].has_arp_sources;
}

/* Looks for such hosts among frames from that queue, and leaves the frames alone. For any worker.
 */
void resolver_sample_first_queue(struct worker *worker, struct worker_iface *in,
				 struct rte_mbuf *const *frames, unsigned int count);

/* The following are for any thread. */

/* Has it look at its rings and at the links. */
void resolver_notify(struct gateway *gateway);
/* Has it move the neighbours to a plan, and then make that the gateway's. */
void resolver_offer_plan(struct resolver *resolver, struct plan *plan);
/* Has it ask for a neighbour now. False if it is too busy. */
bool resolver_request_probe(struct resolver *resolver, const struct neighbor_key *neighbor);
void resolver_peer_changed(struct resolver *resolver, const struct port *port, uint64_t peer);

/* Does a bounded part of what is due. Returns how many packets it has dealt with. */
unsigned int resolver_poll(struct resolver *resolver);

static inline bool
resolver_has_news(const struct gateway *gateway)
{
	return __atomic_load_n(&gateway->resolver_has_news, __ATOMIC_RELAXED);
}

#endif /* FWD_RESOLVER_RESOLVER_H */
