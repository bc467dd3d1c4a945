/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_ROUTE_H
#define FWD_TABLES_ROUTE_H

/*
 * A routing table: one lookup structure for each address family, whose entries name groups of next
 * hops. A table does not change once it is built, so any thread may read it.
 */

#include <rte_fib.h>

#include "config/config.h"
#include "tables/neighbor.h"

enum route_type {
	ROUTE_NONE,
	ROUTE_MARTIAN,
	ROUTE_NOT_UNICAST,
	ROUTE_LOCAL,
	ROUTE_CONNECTED,
	ROUTE_STATIC,
};

struct next_hop {
	struct ip_addr via; /* unused in a connected route */
	unsigned int iface;
};

/*
 * The fast loop sends to adjacencies[destination & host_mask] whatever the type. A group that
 * needs more thought points to an adjacency that is never ready, and so reaches the slow path.
 */
struct next_hop_group {
	struct adjacency *adjacencies;
	uint32_t host_mask;
	uint8_t type; /* enum route_type */
	bool hashed; /* a subnet too wide for an array */
	uint16_t hop_count;
	const struct next_hop *hops;
} __rte_aligned(32);

struct route {
	struct ip_prefix prefix;
	uint32_t group;
};

struct route_table {
	const char *name;
	struct rte_fib *ipv4;
	struct next_hop_group *groups;
	struct next_hop *hops;
	struct route *routes; /* the connected and static ones, for listing */
	unsigned int group_count;
	unsigned int hop_count;
	unsigned int route_count;
	struct adjacency never_ready;
};

/* Enters the config's subnets and next hops in neighbors. Returns NULL if memory is short. */
struct route_table *route_table_create(const char *name, const struct config *config,
				       struct neighbor_table *neighbors);
void route_table_free(struct route_table *table);

/* Never NULL: an address with no route gets a group of type ROUTE_NONE. */
const struct next_hop_group *route_lookup(const struct route_table *table,
					  const struct ip_addr *destination);

static inline bool
route_forwards(const struct next_hop_group *group)
{
	return group->hop_count > 0;
}

/* The destination is in host byte order. */
static inline struct adjacency *
route_adjacency(const struct next_hop_group *group, uint32_t destination)
{
	return &group->adjacencies[destination & group->host_mask];
}

/* The neighbour that takes a packet on. Only for a group that forwards. */
static inline struct neighbor_key
route_neighbor(const struct next_hop_group *group, const struct ip_addr *destination)
{
	const struct next_hop *hop = &group->hops[0];

	return (struct neighbor_key){group->type == ROUTE_STATIC ? hop->via : *destination,
				     hop->iface};
}

#endif /* FWD_TABLES_ROUTE_H */
