/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_NEIGHBOR_TABLE_H
#define FWD_TABLES_NEIGHBOR_TABLE_H

/* The inside of the neighbour cache: its entries, which the state machine in neighbor.c drives. */

#include <sys/queue.h>

#include <rte_seqcount.h>

#include "tables/neighbor_index.h"

#define NEIGHBOR_IFACES (2 * CONFIG_MAX_IFACES)

struct held_packet {
	TAILQ_ENTRY(held_packet) next; /* for the same neighbour */
	TAILQ_ENTRY(held_packet) next_in_age; /* or in the list of unused ones */
	struct neighbor *owner;
	struct rte_mbuf *m;
	unsigned int flags;
};
TAILQ_HEAD(held_list, held_packet);

struct neighbor_timer {
	struct timer_queue *queue; /* that it waits in, if any */
	TAILQ_ENTRY(neighbor_timer) next;
	uint64_t deadline;
};

/* All in one queue wait equally long, so appending keeps it sorted by deadline. */
struct timer_queue {
	TAILQ_HEAD(, neighbor_timer) waiting;
	uint32_t delay;
};

struct neighbor {
	rte_seqcount_t info_version; /* lets other threads copy info */
	struct neighbor_info info;
	struct neighbor_place place;
	struct neighbor_timer timer;
	struct neighbor_timer mtu_timer; /* runs while packets wait for the MTU */
	struct entry_list *list; /* that it is in, if any */
	TAILQ_ENTRY(neighbor) next_in_list;
	struct held_list held;
	uint16_t held_count;
	uint16_t certain_mtu; /* routes lead here only while this is the whole MTU */
	uint8_t mtu_waits;
	uint8_t probes_sent;
	uint8_t intervals_dead;
	bool has_unique_target;
	bool is_sought_for_packet;
	bool was_solicited; /* since the probing began */
	bool was_asked_back; /* a dead next hop that spoke, in this interval */
};

/* The oldest comes first. */
struct entry_list {
	TAILQ_HEAD(, neighbor) entries;
	uint32_t count;
};

enum share_kind {
	SHARE_ENTRIES,
	SHARE_HELD_MBUFS,
	SHARE_KINDS,
};

/* What one interface has of the table. */
struct iface_share {
	uint32_t taken[SHARE_KINDS];
	uint8_t tenant;
	/* Each entry is in one of these. The earlier yield first. */
	struct entry_list unresolved;
	struct entry_list strangers;
	struct entry_list surplus; /* of hosts that have many addresses */
	struct entry_list hosts;
	struct entry_list next_hops;
	struct held_list held[2]; /* by age; the second for quiet senders */
};

struct neighbor_table {
	struct neighbor_index index;
	struct rte_hash *by_target;
	struct config_neighbors config;
	const struct neighbor_ops *ops;
	void *context;
	uint32_t count;
	uint32_t answers;
	struct timer_queue reachable_timers;
	struct timer_queue probe_timers; /* for every other state */
	struct timer_queue mtu_timers;
	uint32_t *port_addresses; /* resolved entries, by a hash of the GUID or the MAC */
	unsigned int share_count; /* the later ones have never been used */
	struct iface_share shares[NEIGHBOR_IFACES];
	uint32_t held_mbufs;
	struct held_list held_unused;
	struct held_packet held[CONFIG_MAX_HELD];
	struct neighbor entries[]; /* by position in the index */
};

static inline struct adjacency *
entry_adjacency(struct neighbor_table *table, const struct neighbor *n)
{
	return &table->index.heads[n - table->entries].adjacency;
}

static inline bool
entry_awaits_mtu(const struct neighbor *n)
{
	return neighbor_is_resolved(n->info.state) && n->certain_mtu < n->info.mtu;
}

/* NULL if the neighbour is unknown. */
struct neighbor *entry_find(struct neighbor_table *table, const struct neighbor_key *key);
/* Gives NULL and the reason if it has no place, or if there is no room. */
struct neighbor *entry_find_or_add(struct neighbor_table *table, const struct neighbor_key *key,
				   enum drop *fault);

/* Every change of a neighbour goes through here, to reach its readers. */
void entry_publish(struct neighbor_table *table, struct neighbor *n, struct neighbor_info info);
/* The same for a change that leaves its state and its target alone. */
void entry_store(struct neighbor_table *table, struct neighbor *n,
		 const struct neighbor_info *info);

/* Takes it out of the table, and drops its packets for this reason. */
void entry_remove(struct neighbor_table *table, struct neighbor *n, enum drop reason);

void entry_start_timer(struct timer_queue *queue, struct neighbor_timer *timer, uint64_t now);
void entry_stop_timer(struct neighbor_timer *timer);
bool entry_take_used(struct neighbor_table *table, struct neighbor *n);

/* neighbor_hold.c: packets that wait for an answer, or for the MTU. */

void hold_init(struct neighbor_table *table);
/* Takes over a packet. */
void hold_or_deliver(struct neighbor_table *table, struct neighbor *n, struct rte_mbuf *m,
		     unsigned int flags, uint64_t now);
/* Delivers those that need wait no longer. */
void hold_release(struct neighbor_table *table, struct neighbor *n, bool has_answered,
		  uint64_t now);
void hold_on_mtu_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now);
void hold_drop_all(struct neighbor_table *table, struct neighbor *n, enum drop reason);

/* neighbor_shares.c: who yields when there is no room. */

/* Returns 0 or -ENOMEM. */
int shares_init(struct neighbor_table *table);
/* Counts an entry whose info has changed. */
void shares_update(struct neighbor_table *table, struct neighbor *n,
		   const struct neighbor_info *former);
/* The interface that must give way so that this one can have more: a larger one, or itself. */
struct iface_share *shares_find_largest(struct neighbor_table *table, struct iface_share *own,
					enum share_kind kind, uint32_t more);
/* Removes an entry if a new one needs that. False if none yields. */
bool shares_make_room(struct neighbor_table *table, unsigned int iface,
		      const struct neighbor_place *place);

#endif /* FWD_TABLES_NEIGHBOR_TABLE_H */
