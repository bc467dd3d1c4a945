/* SPDX-License-Identifier: BSD-3-Clause */

/* A neighbour's states and timers. */

#include "tables/neighbor_table.h"

/* These bound the pause in the resolver's own forwarding. */
#define TIMERS_PER_RUN 32
#define ENTRIES_PER_SWEEP 128

const char *
neighbor_state_name(enum neighbor_state state)
{
	static const char *const names[] = {
		[NEIGHBOR_NONE] = "none",	    [NEIGHBOR_INCOMPLETE] = "incomplete",
		[NEIGHBOR_REACHABLE] = "reachable", [NEIGHBOR_STALE] = "stale",
		[NEIGHBOR_PROBING] = "probing",	    [NEIGHBOR_FAILED] = "failed",
	};

	return names[state];
}

static void
set_state(struct neighbor_table *table, struct neighbor *n, enum neighbor_state state, uint64_t now)
{
	struct neighbor_info info = n->info;

	info.state = state;
	if (!neighbor_is_resolved(state))
		info.since = now;
	entry_publish(table, n, info);
}

static void
probe(struct neighbor_table *table, struct neighbor *n)
{
	/* Unicast disturbs nobody else, but only a broadcast finds a host that has moved. */
	bool unicast = neighbor_is_resolved(n->info.state) && n->probes_sent == 0;

	n->probes_sent++;
	table->ops->solicit(table->context, &n->info, unicast);
}

static void
start_probing(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	set_state(table, n,
		  neighbor_is_resolved(n->info.state) ? NEIGHBOR_PROBING : NEIGHBOR_INCOMPLETE,
		  now);
	entry_start_timer(&table->probe_timers, n, now);
	n->probes_sent = 0;
	probe(table, n);
}

static bool
is_being_probed(const struct neighbor *n)
{
	return n->info.state == NEIGHBOR_INCOMPLETE || n->info.state == NEIGHBOR_PROBING;
}

static void
probe_again_or_give_up(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	if (n->probes_sent < table->config.probes) {
		probe(table, n);
		return;
	}
	set_state(table, n, NEIGHBOR_FAILED, now);
	entry_drop_held(table, n, DROP_NEIGHBOR_UNREACHABLE);
}

/* It is asked at every interval, and counts as reachable until a probe goes unanswered. */
static void
on_watch_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	if (n->info.state == NEIGHBOR_FAILED) {
		table->ops->solicit(table->context, &n->info, false);
	} else if (n->probes_sent == 0) {
		probe(table, n);
	} else {
		set_state(table, n, NEIGHBOR_PROBING, now);
		probe_again_or_give_up(table, n, now);
	}
}

static void
on_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	const struct config_neighbors *config = &table->config;
	uint64_t age = now - n->info.since;

	entry_start_timer(&table->probe_timers, n, now);
	if (is_being_probed(n)) {
		probe_again_or_give_up(table, n, now);
	} else if (n->place.watched) {
		on_watch_timer(table, n, now);
	} else if (n->info.state == NEIGHBOR_REACHABLE) {
		entry_take_used(table, n);
		set_state(table, n, NEIGHBOR_STALE, now);
	} else if (n->info.state == NEIGHBOR_STALE) {
		if (entry_take_used(table, n))
			start_probing(table, n, now);
		else if (age >= (uint64_t)config->reachable_ms + config->stale_ms)
			entry_remove(table, n, DROP_NEIGHBOR_UNREACHABLE);
	} else if (age >= config->stale_ms || table->count > config->limit / 2) {
		/* It has failed, and lingers only for the operator to see. */
		entry_remove(table, n, DROP_NEIGHBOR_UNREACHABLE);
	}
}

static void
run_queue(struct neighbor_table *table, struct timer_queue *queue, uint64_t now)
{
	for (unsigned int count = 0; count < TIMERS_PER_RUN; count++) {
		struct neighbor *n = TAILQ_FIRST(&queue->waiting);

		if (n == NULL || n->deadline > now)
			break;
		on_timer(table, n, now);
	}
}

static uint64_t
next_deadline(const struct timer_queue *queue)
{
	return TAILQ_EMPTY(&queue->waiting) ? UINT64_MAX : TAILQ_FIRST(&queue->waiting)->deadline;
}

uint64_t
neighbor_table_run_timers(struct neighbor_table *table, uint64_t now)
{
	run_queue(table, &table->reachable_timers, now);
	run_queue(table, &table->probe_timers, now);
	return RTE_MIN(next_deadline(&table->reachable_timers),
		       next_deadline(&table->probe_timers));
}

void
neighbor_send(struct neighbor_table *table, const struct neighbor_key *key, struct rte_mbuf *m,
	      uint64_t now)
{
	struct neighbor *n = entry_find_or_add(table, key);

	if (n == NULL) {
		table->ops->drop(table->context, key->iface, m, DROP_NEIGHBOR_TABLE_FULL);
	} else if (neighbor_is_resolved(n->info.state)) {
		table->ops->deliver(table->context, entry_adjacency(table, n), key->iface, m);
	} else {
		if (!is_being_probed(n))
			start_probing(table, n, now);
		entry_hold(table, n, m);
	}
}

void
neighbor_probe(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now)
{
	struct neighbor *n = entry_find_or_add(table, key);

	if (n != NULL && !is_being_probed(n))
		start_probing(table, n, now);
}

enum drop
neighbor_learn(struct neighbor_table *table, const struct neighbor_key *key,
	       const struct neighbor_link *link, uint64_t now)
{
	struct neighbor *n = entry_find_or_add(table, key);
	struct neighbor_info info;
	struct rte_mbuf *m;

	if (n == NULL)
		return DROP_NEIGHBOR_TABLE_FULL;
	info = n->info;
	if (!neighbor_is_resolved(info.state) || !link_addr_equal(&info.link.addr, &link->addr)) {
		int ret = table->ops->open(table->context, key->iface, &link->addr, &info.target);

		/* An address that is known to be outdated must not stay in use. */
		if (ret < 0 && info.state == NEIGHBOR_NONE)
			entry_remove(table, n, DROP_NO_PEER_HANDLE);
		else if (ret < 0 && neighbor_is_resolved(info.state))
			set_state(table, n, NEIGHBOR_FAILED, now);
		if (ret < 0)
			return DROP_NO_PEER_HANDLE;
		n->has_unique_target = ret > 0;
	}
	info.is_stranger |= info.state == NEIGHBOR_NONE;
	info.link = *link;
	info.answer = ++table->answers;
	info.state = NEIGHBOR_REACHABLE;
	info.since = now;
	n->probes_sent = 0;
	entry_publish(table, n, info);
	entry_start_timer(n->place.watched ? &table->probe_timers : &table->reachable_timers, n,
			  now);
	while ((m = entry_take_held(table, n)) != NULL)
		table->ops->deliver(table->context, entry_adjacency(table, n), key->iface, m);
	return DROP_NONE;
}

void
neighbor_forget(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now)
{
	struct neighbor *n = entry_find(table, key);

	if (n != NULL && !n->place.watched)
		entry_remove(table, n, DROP_NEIGHBOR_ON_OTHER_SIDE);
	else if (n != NULL && neighbor_is_resolved(n->info.state))
		set_state(table, n, NEIGHBOR_FAILED, now);
}

const struct neighbor_info *
neighbor_find(struct neighbor_table *table, const struct neighbor_key *key)
{
	struct neighbor *n = entry_find(table, key);

	return n == NULL ? NULL : &n->info;
}

static void
refresh(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	struct neighbor_place place;

	if (!table->ops->place(table->context, &n->info.key, &place)) {
		entry_remove(table, n, DROP_LINK_DOWN);
		return;
	}
	/* Plans may follow each other faster than the timer that looks at the marks. */
	if (entry_take_used(table, n))
		adjacency_mark_used(entry_adjacency(table, n));
	n->place = place;
	entry_publish(table, n, n->info);
	if (place.watched && n->timer == &table->reachable_timers)
		entry_start_timer(&table->probe_timers, n, now);
}

bool
neighbor_table_sweep(struct neighbor_table *table, uint32_t *cursor, uint64_t now)
{
	uint32_t end = RTE_MIN(*cursor + ENTRIES_PER_SWEEP, table->index.capacity);

	for (; *cursor < end; (*cursor)++) {
		if (table->entries[*cursor].info.state != NEIGHBOR_NONE)
			refresh(table, &table->entries[*cursor], now);
	}
	return end < table->index.capacity;
}
