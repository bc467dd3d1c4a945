/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/neighbor_table.h"

#include <rte_malloc.h>

/* Entries beyond the limit, to stand in for removed ones that an lcore may still be reading. */
#define SPARE_ENTRIES 1024

struct target_key {
	uint64_t target;
	uint64_t iface;
};

int
neighbor_key_compare(const void *a, const void *b)
{
	const struct neighbor_key *left = a, *right = b;

	if (left->iface != right->iface)
		return (int)left->iface - (int)right->iface;
	return ip_addr_compare(&left->addr, &right->addr);
}

static void
stop_timer(struct neighbor *n)
{
	if (n->timer != NULL)
		TAILQ_REMOVE(&n->timer->waiting, n, next_timer);
	n->timer = NULL;
}

void
entry_start_timer(struct timer_queue *queue, struct neighbor *n, uint64_t now)
{
	stop_timer(n);
	n->timer = queue;
	n->deadline = now + queue->delay;
	TAILQ_INSERT_TAIL(&queue->waiting, n, next_timer);
}

struct rte_mbuf *
entry_take_held(struct neighbor_table *table, struct neighbor *n)
{
	struct held_packet *held = STAILQ_FIRST(&n->held);

	if (held == NULL)
		return NULL;
	STAILQ_REMOVE_HEAD(&n->held, next);
	TAILQ_REMOVE(&table->held_in_use, held, next_in_age);
	TAILQ_INSERT_HEAD(&table->held_unused, held, next_in_age);
	n->held_count--;
	return held->m;
}

void
entry_drop_held(struct neighbor_table *table, struct neighbor *n, enum drop reason)
{
	while (n->held_count > 0)
		table->ops->drop(table->context, n->info.key.iface, entry_take_held(table, n),
				 reason);
}

void
entry_hold(struct neighbor_table *table, struct neighbor *n, struct rte_mbuf *m)
{
	struct held_packet *held;

	if (n->held_count >= table->config.hold_packets) {
		table->ops->drop(table->context, n->info.key.iface, m, DROP_HOLD_QUEUE_FULL);
		return;
	}
	/* A live host answers at once, so during a scan the oldest packet has the least hope. */
	if (TAILQ_EMPTY(&table->held_unused)) {
		struct neighbor *oldest = TAILQ_FIRST(&table->held_in_use)->owner;

		table->ops->drop(table->context, oldest->info.key.iface,
				 entry_take_held(table, oldest), DROP_HOLD_QUEUE_FULL);
	}
	held = TAILQ_FIRST(&table->held_unused);
	TAILQ_REMOVE(&table->held_unused, held, next_in_age);
	TAILQ_INSERT_TAIL(&table->held_in_use, held, next_in_age);
	STAILQ_INSERT_TAIL(&n->held, held, next);
	held->owner = n;
	held->m = m;
	n->held_count++;
}

static void
publish_adjacencies(struct neighbor_table *table, struct neighbor *n,
		    const struct neighbor_info *info)
{
	struct adjacency *all[] = {entry_adjacency(table, n), n->place.in_subnet, n->place.as_hop};

	for (size_t i = 0; i < RTE_DIM(all); i++) {
		if (all[i] != NULL && neighbor_is_resolved(info->state))
			adjacency_publish(all[i], info->key.iface, info->target, info->mtu);
		else if (all[i] != NULL)
			adjacency_withdraw(all[i]);
	}
}

static struct expendables *
expendables_for(struct neighbor_table *table, const struct neighbor *n)
{
	if (n->info.state == NEIGHBOR_NONE || n->place.as_hop != NULL)
		return NULL;
	if (!neighbor_is_resolved(n->info.state))
		return &table->unresolved;
	return n->info.is_stranger ? &table->strangers : NULL;
}

static void
store_info(struct neighbor_table *table, struct neighbor *n, const struct neighbor_info *info)
{
	struct expendables *from = n->expendable_as, *to;

	rte_seqcount_write_begin(&n->info_version);
	n->info = *info;
	rte_seqcount_write_end(&n->info_version);
	to = n->expendable_as = expendables_for(table, n);
	if (from != to && from != NULL) {
		TAILQ_REMOVE(&from->list, n, next_expendable);
		from->count--;
	}
	if (from != to && to != NULL) {
		TAILQ_INSERT_TAIL(&to->list, n, next_expendable);
		to->count++;
	}
}

bool
entry_take_used(struct neighbor_table *table, struct neighbor *n)
{
	bool used = adjacency_take_used(entry_adjacency(table, n));

	used |= n->place.in_subnet != NULL && adjacency_take_used(n->place.in_subnet);
	used |= n->place.as_hop != NULL && adjacency_take_used(n->place.as_hop);
	if (used && n->info.is_stranger) {
		struct neighbor_info info = n->info;

		info.is_stranger = false;
		store_info(table, n, &info);
	}
	return used;
}

void
entry_publish(struct neighbor_table *table, struct neighbor *n, struct neighbor_info info)
{
	const struct neighbor_info old = n->info;
	bool resolved = neighbor_is_resolved(info.state),
	     was_resolved = neighbor_is_resolved(old.state);
	bool same_target = resolved && was_resolved && old.target == info.target;

	if (resolved)
		info.mtu = table->ops->mtu(table->context, info.key.iface, info.target);
	publish_adjacencies(table, n, &info);
	store_info(table, n, &info);
	if (was_resolved && !same_target) {
		if (n->has_unique_target)
			rte_hash_del_key(table->by_target,
					 &(struct target_key){old.target, old.key.iface});
		table->ops->release(table->context, old.key.iface, old.target);
	}
	if (resolved && !same_target && n->has_unique_target)
		rte_hash_add_key_data(table->by_target,
				      &(struct target_key){info.target, info.key.iface}, n);
}

void
neighbor_target_changed(struct neighbor_table *table, unsigned int iface, uint64_t target)
{
	void *n;

	if (rte_hash_lookup_data(table->by_target, &(struct target_key){target, iface}, &n) >= 0)
		entry_publish(table, n, ((struct neighbor *)n)->info);
}

void
entry_remove(struct neighbor_table *table, struct neighbor *n, enum drop reason)
{
	stop_timer(n);
	entry_publish(table, n, (struct neighbor_info){.key = n->info.key, .state = NEIGHBOR_NONE});
	entry_drop_held(table, n, reason);
	neighbor_index_remove(&table->index, n - table->entries);
	table->count--;
}

struct neighbor *
entry_find(struct neighbor_table *table, const struct neighbor_key *key)
{
	const struct adjacency *adj = neighbor_adjacency(&table->index, key);

	if (adj == NULL)
		return NULL;
	return &table->entries[container_of(adj, struct neighbor_head, adjacency) -
			       table->index.heads];
}

/*
 * A scan fills the one list, and a flood of ARP or ND the other. Taking from the longer makes
 * either displace itself, and leaves a new host the time to answer or to be used.
 */
static struct neighbor *
find_expendable(struct neighbor_table *table)
{
	while (table->strangers.count > table->unresolved.count) {
		struct neighbor *n = TAILQ_FIRST(&table->strangers.list);

		if (!entry_take_used(table, n))
			return n;
		/* Its timer will want to know too. */
		adjacency_mark_used(entry_adjacency(table, n));
	}
	return TAILQ_FIRST(&table->unresolved.list);
}

/* Neither must keep live hosts out, and nothing may keep a next hop out. */
static bool
make_room(struct neighbor_table *table, bool for_next_hop)
{
	struct neighbor *victim = find_expendable(table);

	for (uint32_t i = 0; victim == NULL && for_next_hop && i < table->index.capacity; i++) {
		struct neighbor *n = &table->entries[table->next_victim++ % table->index.capacity];

		if (n->info.state != NEIGHBOR_NONE && n->place.as_hop == NULL)
			victim = n;
	}
	if (victim != NULL)
		entry_remove(table, victim, DROP_NEIGHBOR_TABLE_FULL);
	return victim != NULL;
}

struct neighbor *
entry_find_or_add(struct neighbor_table *table, const struct neighbor_key *key)
{
	struct neighbor *n = entry_find(table, key);
	struct neighbor_place place;
	int position;

	if (n != NULL || !table->ops->place(table->context, key, &place))
		return n;
	if (table->count == table->config.limit && !make_room(table, place.as_hop != NULL))
		return NULL;
	position = neighbor_index_add(&table->index, key);
	if (position < 0)
		return NULL;
	table->count++;
	n = &table->entries[position];
	n->place = place;
	STAILQ_INIT(&n->held);
	entry_publish(table, n, (struct neighbor_info){.key = *key, .state = NEIGHBOR_NONE});
	return n;
}

static bool
copy_entry(const struct neighbor *n, struct neighbor_info *info)
{
	uint32_t version;

	do {
		version = rte_seqcount_read_begin(&n->info_version);
		*info = n->info;
	} while (rte_seqcount_read_retry(&n->info_version, version));
	return info->state != NEIGHBOR_NONE;
}

bool
neighbor_table_next(const struct neighbor_table *table, uint32_t *cursor,
		    struct neighbor_info *info)
{
	while (*cursor < table->index.capacity) {
		if (copy_entry(&table->entries[(*cursor)++], info))
			return true;
	}
	return false;
}

bool
neighbor_read(const struct neighbor_table *table, const struct neighbor_key *key,
	      struct neighbor_info *info)
{
	int32_t position = rte_hash_lookup(table->index.positions, key);

	/* This thread reports no quiescent states, so the entry may have changed hands. */
	return position >= 0 && copy_entry(&table->entries[position], info) &&
	       neighbor_key_compare(&info->key, key) == 0;
}

const struct neighbor_index *
neighbor_table_index(const struct neighbor_table *table)
{
	return &table->index;
}

/* A queue must stay sorted, and a shorter time should take effect now. */
static void
set_delay(struct timer_queue *queue, uint32_t delay, uint64_t now)
{
	struct neighbor *n;

	if (delay < queue->delay) {
		TAILQ_FOREACH(n, &queue->waiting, next_timer)
			n->deadline = RTE_MIN(n->deadline, now + delay);
	}
	queue->delay = delay;
}

void
neighbor_table_configure(struct neighbor_table *table, const struct config_neighbors *config,
			 uint64_t now)
{
	uint32_t limit = table->config.limit;

	table->config = *config;
	table->config.limit = limit;
	set_delay(&table->reachable_timers, config->reachable_ms, now);
	set_delay(&table->probe_timers, config->probe_interval_ms, now);
}

struct neighbor_table *
neighbor_table_create(const struct config_neighbors *config, struct rte_rcu_qsbr *rcu,
		      const struct neighbor_ops *ops, void *context)
{
	uint32_t capacity = config->limit + SPARE_ENTRIES;
	struct neighbor_table *table =
		rte_zmalloc("neighbors", sizeof(*table) + capacity * sizeof(struct neighbor), 0);

	if (table == NULL)
		return NULL;
	table->by_target = rte_hash_create(&(struct rte_hash_parameters){
		.name = "targets",
		.entries = capacity,
		.key_len = sizeof(struct target_key),
		.socket_id = SOCKET_ID_ANY,
		.extra_flag = RTE_HASH_EXTRA_FLAGS_EXT_TABLE,
	});
	if (neighbor_index_init(&table->index, capacity, rcu) < 0 || table->by_target == NULL) {
		neighbor_table_free(table);
		return NULL;
	}
	table->ops = ops;
	table->context = context;
	TAILQ_INIT(&table->reachable_timers.waiting);
	TAILQ_INIT(&table->probe_timers.waiting);
	TAILQ_INIT(&table->unresolved.list);
	TAILQ_INIT(&table->strangers.list);
	TAILQ_INIT(&table->held_in_use);
	TAILQ_INIT(&table->held_unused);
	for (unsigned int i = 0; i < RTE_DIM(table->held); i++)
		TAILQ_INSERT_HEAD(&table->held_unused, &table->held[i], next_in_age);
	table->config.limit = config->limit;
	neighbor_table_configure(table, config, 0);
	return table;
}

void
neighbor_table_free(struct neighbor_table *table)
{
	if (table == NULL)
		return;
	for (struct neighbor *n = table->entries; n < table->entries + table->index.capacity; n++) {
		while (n->held_count > 0)
			rte_pktmbuf_free(entry_take_held(table, n));
		if (neighbor_is_resolved(n->info.state))
			table->ops->release(table->context, n->info.key.iface, n->info.target);
	}
	neighbor_index_free(&table->index);
	rte_hash_free(table->by_target);
	rte_free(table);
}
