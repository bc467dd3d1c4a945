/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_RELAY_H
#define FWD_DATAPATH_RELAY_H

/*
 * Packets that would leave on the link where they came in. Two limited members of a partition
 * cannot reach each other, and the gateway must not become their way round that.
 */

#include "datapath/worker.h"

/* Sets an interface's link and guarded_link. Its port must be open. */
void relay_adopt(struct worker_iface *own);

/* For the fast loop: whether a packet may stay on a guarded link, whoever has sent it. */
bool relay_is_plain(const struct worker *worker, const struct worker_iface *in,
		    const struct worker_iface *out, const struct adjacency *adj);

/* Takes over a packet for a resolved neighbour if it may not leave now, and then returns false. */
bool relay_admit(struct worker *worker, struct worker_iface *out, const struct adjacency *adj,
		 struct rte_mbuf *m);

/* Whether an IPoIB packet came from the port that packets for this host are sent to. */
bool relay_came_from(const struct worker *worker, const struct iface *in, struct rte_mbuf *m,
		     const struct ip_addr *host);

/* Sends or refuses the waiting packets that can be judged by now. */
void relay_review(struct worker *worker);
void relay_queue_free(struct relay_queue *queue);

#endif /* FWD_DATAPATH_RELAY_H */
