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

enum neighbor_state {
	NEIGHBOR_NONE, /* a free entry */
	NEIGHBOR_INCOMPLETE, /* being asked for; packets are held */
	NEIGHBOR_REACHABLE, /* has answered lately */
	NEIGHBOR_STALE, /* still usable; the next packet leads to a probe */
	NEIGHBOR_PROBING, /* in use, and being asked whether it is still there */
	NEIGHBOR_FAILED, /* gave no answer; the next packet asks again */
	NEIGHBOR_STATE_COUNT,
};

struct neighbor_key {
	struct ip_addr addr;
	uint32_t iface;
};

/* What a host says of itself. */
struct neighbor_link {
	union link_addr addr;
	uint8_t nd_form; /* enum rte_pmd_ipoib_nd_form */
};

struct neighbor_info {
	struct neighbor_key key;
	enum neighbor_state state;
	uint64_t since; /* its last message; while unresolved, the last change of state */
	uint64_t told_at; /* see neighbor_note_told() */
	uint32_t answer; /* tells its last answer from any earlier one; 0 if there was none */
	bool is_next_hop;
	bool is_dead; /* a next hop that has failed, and has not answered since */
	bool is_wanted; /* it is being asked for on behalf of a quiet sender, or of the operator */
	bool was_asked_by_broadcast; /* since its last answer */
	bool is_stranger; /* no packet has been seen to go to it since it spoke, or for long */
	struct neighbor_link link; /* the last one heard, or zeros */
	/* These hold only while the neighbour is resolved. */
	uint16_t mtu;
	uint64_t target;
};

/* Where routes look for a neighbour. Either may be NULL. */
struct neighbor_place {
	struct adjacency *in_subnet;
	struct adjacency *as_hop; /* a next hop is probed without pause */
	bool is_equal_cost; /* a next hop that routes avoid while it is dead */
	uint8_t tenant; /* its interface's routing table */
	uint32_t iface_limit; /* on its interface's entries; 0 if there is none but the table's */
};

/* Packets that are longer than `certain` wait until the two are equal. */
struct neighbor_mtu {
	uint16_t expected;
	uint16_t certain;
};

/* Flags for a packet. */
enum {
	NEIGHBOR_QUIET_SENDER = 1, /* its sender is no scanner, so it is the last to yield */
	NEIGHBOR_AWAIT_ANSWER = 2, /* it waits for a new answer, whatever is known */
};

/* These must not change the table. */
struct neighbor_ops {
	/* False if there can be no such neighbour. */
	bool (*place)(void *context, const struct neighbor_key *key, struct neighbor_place *place);
	/*
	 * Makes an adjacency's target for a link address. Returns a negative errno, 0, or 1 if the
	 * target is unique and will be given to neighbor_target_changed().
	 */
	int (*open)(void *context, unsigned int iface, const union link_addr *link,
		    uint64_t *target);
	void (*release)(void *context, unsigned int iface, uint64_t target);
	struct neighbor_mtu (*mtu)(void *context, unsigned int iface, uint64_t target);
	/* Has the link find out an MTU that is not certain yet. */
	void (*find_mtu)(void *context, unsigned int iface, uint64_t target);
	/* Asks at the last link address heard, or of everybody. Gives DROP_NONE, or why not. */
	enum drop (*solicit)(void *context, const struct neighbor_info *neighbor, bool unicast);
	/* A next hop has died, or has answered again. */
	void (*report)(void *context, const struct neighbor_info *hop);
	/* These two take over a packet that was given to neighbor_send(). */
	void (*deliver)(void *context, struct adjacency *adj, unsigned int iface,
			struct rte_mbuf *m);
	void (*drop)(void *context, unsigned int iface, struct rte_mbuf *m, enum drop reason);
};

struct neighbor_table;

static inline bool
neighbor_is_resolved(enum neighbor_state state)
{
	return state == NEIGHBOR_REACHABLE || state == NEIGHBOR_STALE || state == NEIGHBOR_PROBING;
}

const char *neighbor_state_name(enum neighbor_state state);

/* For qsort() and bsearch(), on anything that starts with a key. */
int neighbor_key_compare(const void *a, const void *b);

/* Lcores that call neighbor_adjacency() report to rcu. Returns NULL if memory is short. */
struct neighbor_table *neighbor_table_create(const struct config_neighbors *config,
					     struct rte_rcu_qsbr *rcu,
					     const struct neighbor_ops *ops, void *context);
/* Releases every target and frees every held packet. */
void neighbor_table_free(struct neighbor_table *table);

/* Takes new settings, but for the limit. */
void neighbor_table_configure(struct neighbor_table *table, const struct config_neighbors *config,
			      uint64_t now);

/* NULL if the neighbour is unknown. */
const struct neighbor_info *neighbor_find(struct neighbor_table *table,
					  const struct neighbor_key *key);

/* Delivers, holds or drops a packet, and starts resolving its neighbour if need be. */
void neighbor_send(struct neighbor_table *table, const struct neighbor_key *key, struct rte_mbuf *m,
		   unsigned int flags, uint64_t now);

/* Asks for a neighbour now, whatever is known of it. */
void neighbor_probe(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now);

/*
 * Enters a next hop that the table lacks. One that a packet would bring in anyway is left out of a
 * table that is half full.
 */
void neighbor_watch(struct neighbor_table *table, const struct neighbor_key *key,
		    bool is_avoided_unless_known, uint64_t now);

/*
 * Records a neighbour's link address, in place of any other, and delivers what was held for it.
 * Only an answer shows that it hears us (RFC 4861 7.3.1). Returns DROP_NONE, or why it could not.
 */
enum drop neighbor_learn(struct neighbor_table *table, const struct neighbor_key *key,
			 const struct neighbor_link *link, bool is_answer, uint64_t now);

/* Records that a neighbour has been told which link address to use. */
void neighbor_note_told(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now);

/* For a host that has been heard on the other side of its subnet. */
void neighbor_forget(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now);

/* Asks again for the MTU of the neighbour that has this target. */
void neighbor_target_changed(struct neighbor_table *table, unsigned int iface, uint64_t target,
			     uint64_t now);

/*
 * Asks again for the place and the MTU of the next few neighbours, and forgets those that have no
 * place. Start *cursor at 0. Returns false once it has been through them all.
 */
bool neighbor_table_sweep(struct neighbor_table *table, uint32_t *cursor, uint64_t now);

/* Runs a bounded number of the timers that are due. Returns when the next one is, or was. */
uint64_t neighbor_table_run_timers(struct neighbor_table *table, uint64_t now);

/*
 * Copies out the next neighbour. Start *cursor at 0. Returns false at the end. For any thread.
 */
bool neighbor_table_next(const struct neighbor_table *table, uint32_t *cursor,
			 struct neighbor_info *info);

/* Copies out one neighbour. False if it is unknown. For any thread. */
bool neighbor_read(const struct neighbor_table *table, const struct neighbor_key *key,
		   struct neighbor_info *info);

#endif /* FWD_TABLES_NEIGHBOR_H */
