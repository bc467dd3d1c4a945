/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_SLOW_PATH_H
#define FWD_DATAPATH_SLOW_PATH_H

/* What the fast loop leaves. Each function takes over its packet, and runs on any worker. */

#include "datapath/worker.h"

/* Handles any frame, as it was received. */
void slow_path_frame(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* Forwards, answers or drops a checked IPv4 packet that has no link header. */
void slow_path_route(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* Sends an IPv4 packet as it is, along a group that forwards. */
void slow_path_output(struct worker *worker, const struct next_hop_group *group,
		      struct rte_mbuf *m);

/* Sends an IPv4 packet to a neighbour, if it fits the MTU that adjacency_mtu() gave. */
void slow_path_deliver(struct worker *worker, struct adjacency *adj, uint16_t mtu,
		       struct rte_mbuf *m);

/* Drops an IPv4 packet that cannot reach its neighbour, and tells its source so. */
void slow_path_unreachable(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
			   enum drop reason);

#endif /* FWD_DATAPATH_SLOW_PATH_H */
