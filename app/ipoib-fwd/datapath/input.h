/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_INPUT_H
#define FWD_DATAPATH_INPUT_H

/* The slow path's way in. Each function takes over its packet, and runs on any worker. */

#include "datapath/worker.h"
#include "tables/route.h"

/* Handles any frame, as it was received. */
void input_frame(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* These take a packet with no link header, and whether its frame was sent to a group. */
void input_ipv4(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
		bool link_group);
void input_ipv6(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
		bool link_group);

/* Takes over a checked packet only if it refuses its source, and then returns false. */
bool input_accept_source(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
			 bool is_forwarded);

/* Forwards or refuses a checked packet that is not for the gateway. */
void input_transit(struct worker *worker, struct worker_iface *in,
		   const struct route_target *target, struct rte_mbuf *m);

#endif /* FWD_DATAPATH_INPUT_H */
