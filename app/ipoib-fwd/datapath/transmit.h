/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_TRANSMIT_H
#define FWD_DATAPATH_TRANSMIT_H

/* The way out: link headers for the slow path, and each port's backlog. */

#include "datapath/worker.h"

/* Offers a backlog to its port. What the port does not take waits for a later call. */
void transmit_flush(struct worker *worker, struct worker_port *tx);

/* Drops all of a backlog but its first packets. */
void transmit_abandon(struct worker *worker, struct worker_port *tx, uint16_t kept,
		      enum drop reason);

/* Gives the end of a backlog, with room for a burst. */
static inline struct rte_mbuf **
transmit_reserve(struct worker *worker, struct worker_port *tx)
{
	if (unlikely(tx->count > TX_ROOM - BURST_SIZE))
		transmit_flush(worker, tx);
	return tx->backlog + tx->count;
}

static inline void
transmit_commit(struct worker_iface *out, unsigned int count)
{
	out->tx->count += count;
	counter_add(&out->counters.events[COUNT_TX_PACKETS], count);
}

/* These take over a packet, put the link's header before it, and queue it. */
void transmit_packet(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
		     uint16_t ether_type, uint64_t target);
/* For a group, or a host that is not in the neighbour table. */
void transmit_to_address(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
			 uint16_t ether_type, const union link_addr *link);

#endif /* FWD_DATAPATH_TRANSMIT_H */
