/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_NEIGHBOR_H
#define FWD_TABLES_NEIGHBOR_H

/*
 * The neighbour cache. It knows no protocol and no device: time comes in as an argument, in
 * milliseconds, and everything that it does to the world goes out through neighbor_ops.
 *
 * One thread, the resolver, makes every call unless a comment says otherwise.
 */

#include <rte_mbuf.h>
#include <rte_rcu_qsbr.h>

#include "config/config.h"
#include "counters.h"
#include "tables/adjacency.h"
#include "tables/link_addr.h"

/* A subnet this long or longer gets an adjacency for each address: 1 MiB for a /16. */
#define NEIGHBOR_ARRAY_MIN_LENGTH 16

enum neighbor_state {
	NEIGHBOR_NONE, /* a free entry, or a next hop that nothing was sent to yet */
	NEIGHBOR_INCOMPLETE, /* being asked for; packets are held */
	NEIGHBOR_REACHABLE, /* heard from lately */
	NEIGHBOR_STALE, /* still usable; the next packet leads to a probe */
	NEIGHBOR_PROBING, /* in use, and being asked whether it is still there */
	NEIGHBOR_FAILED, /* gave no answer; the next packet asks again */
};

struct neighbor_key {
	struct ip_addr addr;
	uint32_t iface;
};

struct neighbor_info {
	struct neighbor_key key;
	enum neighbor_state state;
	uint64_t since; /* the last answer; while unresolved, the last change of state */
	/* The rest holds only while the neighbour is resolved. */
	uint64_t target;
	union link_addr link;
	uint16_t mtu;
};

/* These must not call back into the table. */
struct neighbor_ops {
	/* Makes an adjacency's target for a link address. Returns 0 or a negative errno. */
	int (*open)(void *context, unsigned int iface, const union link_addr *link,
		    uint64_t *target);
	void (*release)(void *context, unsigned int iface, uint64_t target);
	uint16_t (*mtu)(void *context, unsigned int iface, uint64_t target);
	/* Asks for the neighbour's link address: at its known target, or else by broadcast. */
	void (*solicit)(void *context, const struct neighbor_info *neighbor, bool unicast);
	/* These two take over a packet that was given to neighbor_send(). */
	void (*deliver)(void *context, struct adjacency *adj, struct rte_mbuf *m);
	void (*drop)(void *context, unsigned int iface, struct rte_mbuf *m, enum drop reason);
};

struct neighbor_table;

static inline bool
neighbor_is_resolved(enum neighbor_state state)
{
	return state == NEIGHBOR_REACHABLE || state == NEIGHBOR_STALE || state == NEIGHBOR_PROBING;
}

const char *neighbor_state_name(enum neighbor_state state);

/* Lcores that call neighbor_adjacency() report to rcu. Returns NULL if memory is short. */
struct neighbor_table *neighbor_table_create(const struct config_neighbors *config,
					     struct rte_rcu_qsbr *rcu,
					     const struct neighbor_ops *ops, void *context);
/* Releases every target and frees every held packet. */
void neighbor_table_free(struct neighbor_table *table);

/*
 * Gives a subnet's adjacencies, indexed by an address's host bits, or NULL if memory is short.
 * Call it before any of the subnet's neighbours is entered. It allocates, so not while polling.
 */
struct adjacency *neighbor_table_add_subnet(struct neighbor_table *table, unsigned int iface,
					    const struct ip_prefix *subnet);

/* Enters a next hop for good, so that routes can point to its adjacency. NULL if full. */
struct adjacency *neighbor_pin(struct neighbor_table *table, const struct neighbor_key *key);

/*
 * Finds an adjacency by hashing, for subnets that have no array. For any lcore, which may use the
 * result until it next reports a quiescent state. NULL if the neighbour is unknown.
 */
struct adjacency *neighbor_adjacency(struct neighbor_table *table, const struct neighbor_key *key);

/* NULL if the neighbour is unknown. */
const struct neighbor_info *neighbor_find(struct neighbor_table *table,
					  const struct neighbor_key *key);

/* Delivers, holds or drops a packet, and starts resolving its neighbour if need be. */
void neighbor_send(struct neighbor_table *table, const struct neighbor_key *key, struct rte_mbuf *m,
		   uint64_t now);

/*
 * Records a neighbour's link address, in place of any other, and delivers what was held for it.
 * Returns DROP_NONE, or why it could not.
 */
enum drop neighbor_learn(struct neighbor_table *table, const struct neighbor_key *key,
			 const union link_addr *link, uint64_t now);

/* Asks again for the MTU of each resolved neighbour on an interface. */
void neighbor_table_update_mtus(struct neighbor_table *table, unsigned int iface);

/* Runs a bounded number of the timers that are due, and says how many. */
unsigned int neighbor_table_run_timers(struct neighbor_table *table, uint64_t now);

/* Copies out the next neighbour, or returns false. Start *cursor at 0. For any thread. */
bool neighbor_table_next(const struct neighbor_table *table, uint32_t *cursor,
			 struct neighbor_info *info);

#endif /* FWD_TABLES_NEIGHBOR_H */
