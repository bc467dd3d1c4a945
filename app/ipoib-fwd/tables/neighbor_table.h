/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_NEIGHBOR_TABLE_H
#define FWD_TABLES_NEIGHBOR_TABLE_H

/* The inside of the neighbour cache: its entries, which the state machine in neighbor.c drives. */

#include <sys/queue.h>

#include <rte_seqcount.h>

#include "tables/neighbor_index.h"

struct held_packet {
	STAILQ_ENTRY(held_packet) next; /* for the same neighbour */
	TAILQ_ENTRY(held_packet) next_in_age; /* or in the list of unused ones */
	struct neighbor *owner;
	struct rte_mbuf *m;
};
TAILQ_HEAD(held_by_age, held_packet);

struct neighbor {
	rte_seqcount_t info_version; /* lets other threads copy info */
	struct neighbor_info info;
	struct neighbor_place place;
	struct timer_queue *timer; /* the queue that it waits in, if any */
	TAILQ_ENTRY(neighbor) next_timer;
	uint64_t deadline;
	struct expendables *expendable_as; /* the list that it is in, if any */
	TAILQ_ENTRY(neighbor) next_expendable;
	bool has_unique_target;
	STAILQ_HEAD(, held_packet) held;
	uint16_t held_count;
	uint8_t probes_sent;
};

/* All in one queue wait equally long, so appending keeps it sorted by deadline. */
struct timer_queue {
	TAILQ_HEAD(, neighbor) waiting;
	uint32_t delay;
};

/* Entries that yield in a full table, the oldest first. No next hop is among them. */
struct expendables {
	TAILQ_HEAD(, neighbor) list;
	uint32_t count;
};

struct neighbor_table {
	struct neighbor_index index;
	struct rte_hash *by_target;
	struct config_neighbors config;
	const struct neighbor_ops *ops;
	void *context;
	uint32_t count;
	uint32_t answers;
	uint32_t next_victim;
	struct timer_queue reachable_timers;
	struct timer_queue probe_timers; /* for every other state */
	struct expendables unresolved;
	struct expendables strangers;
	struct held_by_age held_in_use;
	struct held_by_age held_unused;
	struct held_packet held[CONFIG_MAX_HELD];
	struct neighbor entries[]; /* by position in the index */
};

static inline struct adjacency *
entry_adjacency(struct neighbor_table *table, const struct neighbor *n)
{
	return &table->index.heads[n - table->entries].adjacency;
}

/* These give NULL if the neighbour is unknown, or if it has no place or there is no room. */
struct neighbor *entry_find(struct neighbor_table *table, const struct neighbor_key *key);
struct neighbor *entry_find_or_add(struct neighbor_table *table, const struct neighbor_key *key);

/* Every change of a neighbour goes through here, to reach its readers. */
void entry_publish(struct neighbor_table *table, struct neighbor *n, struct neighbor_info info);

/* Takes it out of the table, and drops its packets for this reason. */
void entry_remove(struct neighbor_table *table, struct neighbor *n, enum drop reason);

void entry_start_timer(struct timer_queue *queue, struct neighbor *n, uint64_t now);
bool entry_take_used(struct neighbor_table *table, struct neighbor *n);

/* Takes over the packet. When all room is taken, the oldest held packet of any neighbour yields. */
void entry_hold(struct neighbor_table *table, struct neighbor *n, struct rte_mbuf *m);
/* Gives its oldest held packet, or NULL. */
struct rte_mbuf *entry_take_held(struct neighbor_table *table, struct neighbor *n);
void entry_drop_held(struct neighbor_table *table, struct neighbor *n, enum drop reason);

#endif /* FWD_TABLES_NEIGHBOR_TABLE_H */
