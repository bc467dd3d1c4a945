/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_NEXT_HOP_H
#define FWD_DATAPATH_NEXT_HOP_H

/* Which neighbour takes a packet on. These take a checked IP header and how much of it is readable.
 */

#include "datapath/worker.h"
#include "tables/route.h"

struct next_hop {
	struct neighbor_key key;
	struct adjacency *adjacency; /* NULL unless it is resolved */
};

/* For a target that forwards. In a subnet with two sides, an unresolved host is on the first. */
struct next_hop next_hop_choose(const struct worker *worker, const struct route_target *target,
				const void *header, uint32_t readable);

/* Routes a packet for a host. NULL unless its neighbour is resolved. */
struct adjacency *next_hop_adjacency(const struct worker *worker, const struct route_table *table,
				     const void *header, uint32_t readable);

/* NULL unless the neighbour is resolved. */
struct adjacency *next_hop_find(const struct worker *worker, const struct neighbor_key *key);

/* Whether multipath routes use a next hop now. For any thread. */
bool next_hop_is_alive(const struct plan *plan, const struct route_target *hop);

#endif /* FWD_DATAPATH_NEXT_HOP_H */
