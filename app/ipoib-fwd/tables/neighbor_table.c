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

void
entry_stop_timer(struct neighbor_timer *timer)
{
	if (timer->queue != NULL)
		TAILQ_REMOVE(&timer->queue->waiting, timer, next);
	timer->queue = NULL;
}

void
entry_start_timer(struct timer_queue *queue, struct neighbor_timer *timer, uint64_t now)
{
	entry_stop_timer(timer);
	timer->queue = queue;
	timer->deadline = now + queue->delay;
	TAILQ_INSERT_TAIL(&queue->waiting, timer, next);
}

static void
publish_adjacencies(struct neighbor_table *table, struct neighbor *n,
		    const struct neighbor_info *info)
{
	struct adjacency *all[] = {entry_adjacency(table, n), n->place.in_subnet, n->place.as_hop};
	const bool is_ready = neighbor_is_resolved(info->state) && n->certain_mtu == info->mtu;

	for (size_t i = 0; i < RTE_DIM(all); i++) {
		if (all[i] != NULL && is_ready)
			adjacency_publish(all[i], info->key.iface, info->target, info->mtu);
		else if (all[i] != NULL)
			adjacency_withdraw(all[i]);
	}
}

void
entry_store(struct neighbor_table *table, struct neighbor *n, const struct neighbor_info *info)
{
	const struct neighbor_info former = n->info;

	rte_seqcount_write_begin(&n->info_version);
	n->info = *info;
	rte_seqcount_write_end(&n->info_version);
	shares_update(table, n, &former);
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
		entry_store(table, n, &info);
	}
	return used;
}

/* A port that is expected to keep the MTU that it had is believed, so that its flows go on. */
static void
read_mtu(struct neighbor_table *table, struct neighbor *n, struct neighbor_info *info)
{
	const struct neighbor_mtu mtu =
		table->ops->mtu(table->context, info->key.iface, info->target);
	const bool is_unchanged =
		neighbor_is_resolved(n->info.state) && n->certain_mtu == mtu.expected &&
		link_addr_port(&n->info.link.addr) == link_addr_port(&info->link.addr);

	info->mtu = mtu.expected;
	if (!is_unchanged)
		n->certain_mtu = mtu.certain;
}

void
entry_publish(struct neighbor_table *table, struct neighbor *n, struct neighbor_info info)
{
	const struct neighbor_info old = n->info;
	bool resolved = neighbor_is_resolved(info.state),
	     was_resolved = neighbor_is_resolved(old.state);
	bool same_target = resolved && was_resolved && old.target == info.target;

	if (resolved)
		read_mtu(table, n, &info);
	info.is_next_hop = n->place.as_hop != NULL;
	info.is_dead &= info.is_next_hop;
	info.is_stranger &= !info.is_next_hop;
	publish_adjacencies(table, n, &info);
	entry_store(table, n, &info);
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
neighbor_target_changed(struct neighbor_table *table, unsigned int iface, uint64_t target,
			uint64_t now)
{
	void *n;

	if (rte_hash_lookup_data(table->by_target, &(struct target_key){target, iface}, &n) < 0)
		return;
	entry_publish(table, n, ((struct neighbor *)n)->info);
	hold_release(table, n, false, now);
}

void
entry_remove(struct neighbor_table *table, struct neighbor *n, enum drop reason)
{
	entry_stop_timer(&n->timer);
	entry_publish(table, n, (struct neighbor_info){.key = n->info.key, .state = NEIGHBOR_NONE});
	hold_drop_all(table, n, reason);
	neighbor_index_remove(&table->index, n - table->entries);
	table->shares[n->info.key.iface].taken[SHARE_ENTRIES]--;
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

struct neighbor *
entry_find_or_add(struct neighbor_table *table, const struct neighbor_key *key, enum drop *fault)
{
	struct neighbor *n = entry_find(table, key);
	struct neighbor_place place;
	int position;

	/* Only a plan that takes an interface, its port or its subnet away leaves no place. */
	*fault = DROP_LINK_DOWN;
	if (n != NULL || !table->ops->place(table->context, key, &place))
		return n;
	*fault = DROP_NEIGHBOR_TABLE_FULL;
	if (!shares_make_room(table, key->iface, &place))
		return NULL;
	position = neighbor_index_add(&table->index, key);
	if (position < 0)
		return NULL;
	table->count++;
	table->shares[key->iface].taken[SHARE_ENTRIES]++;
	n = &table->entries[position];
	n->place = place;
	n->probes_sent = 0;
	TAILQ_INIT(&n->held);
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
	struct neighbor_timer *timer;

	if (delay < queue->delay) {
		TAILQ_FOREACH(timer, &queue->waiting, next)
			timer->deadline = RTE_MIN(timer->deadline, now + delay);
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
	if (neighbor_index_init(&table->index, capacity, rcu) < 0 || table->by_target == NULL ||
	    shares_init(table) < 0) {
		neighbor_table_free(table);
		return NULL;
	}
	table->ops = ops;
	table->context = context;
	TAILQ_INIT(&table->reachable_timers.waiting);
	TAILQ_INIT(&table->probe_timers.waiting);
	hold_init(table);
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
		const struct held_packet *held;

		TAILQ_FOREACH(held, &n->held, next)
			rte_pktmbuf_free(held->m);
		if (neighbor_is_resolved(n->info.state))
			table->ops->release(table->context, n->info.key.iface, n->info.target);
	}
	neighbor_index_free(&table->index);
	rte_hash_free(table->by_target);
	rte_free(table->port_addresses);
	rte_free(table);
}
