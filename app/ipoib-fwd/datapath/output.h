/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_OUTPUT_H
#define FWD_DATAPATH_OUTPUT_H

/* The slow path's way out. Each function takes over an IP packet, and runs on any worker. */

#include "datapath/packet.h"
#include "datapath/worker.h"
#include "tables/route.h"

/* Sends a packet along its route, or refuses it as the route says. Its origin must be set. */
void output_route(struct worker *worker, const struct route_target *target, struct rte_mbuf *m);

/*
 * Sends a packet of the gateway's own or of its kernel's, by an interface's table or, if it is
 * link-local, on its link.
 */
void output_own(struct worker *worker, struct worker_iface *scope, enum origin origin,
		struct rte_mbuf *m);

/* Sends a packet to a resolved neighbour: whole, in fragments, or not but with an error. */
void output_deliver(struct worker *worker, struct worker_iface *out, struct adjacency *adj,
		    struct rte_mbuf *m);

/* Writes a header with no options for a packet of the gateway's own, which may be fragmented. */
void output_write_ipv4_header(struct worker *worker, struct rte_mbuf *m, rte_be32_t source,
			      rte_be32_t destination, uint8_t protocol, uint8_t tos);

#endif /* FWD_DATAPATH_OUTPUT_H */
