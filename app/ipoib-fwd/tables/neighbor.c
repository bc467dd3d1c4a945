/* SPDX-License-Identifier: BSD-3-Clause */

/* A neighbour's states and timers. */

#include "tables/neighbor_table.h"

/* These bound the pause in the resolver's own forwarding. */
#define TIMERS_PER_RUN 32
#define ENTRIES_PER_SWEEP 128
/* A next hop that has been dead for so many intervals is asked only once in so many. */
#define LONG_DEAD_INTERVALS 30
#define SLOW_INTERVALS 10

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

/* Gives DROP_NONE, or why the request was withheld. */
static enum drop
solicit(struct neighbor_table *table, struct neighbor *n, bool unicast)
{
	const enum drop fault = table->ops->solicit(table->context, &n->info, unicast);
	struct neighbor_info info = n->info;

	n->was_solicited |= fault != DROP_NEIGHBOR_NOT_ASKED;
	if (fault == DROP_NONE && !unicast && !info.was_asked_by_broadcast) {
		info.was_asked_by_broadcast = true;
		entry_store(table, n, &info);
	}
	/* Its probing has no end while it cannot be asked, so its packets must not wait for one. */
	if (fault == DROP_LINK_DOWN && info.is_next_hop)
		hold_drop_all(table, n, fault);
	return fault;
}

static void
probe(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	const uint64_t patience = (uint64_t)table->config.probes * table->config.probe_interval_ms;
	const bool is_resolved = neighbor_is_resolved(n->info.state);
	/* Unicast disturbs nobody else, but only a broadcast finds a host that has moved. */
	const enum drop fault = solicit(table, n, is_resolved && n->probes_sent == 0);

	/* Otherwise one lost request would be the end of a neighbour on a busy link. */
	if (is_resolved && fault == DROP_NEIGHBOR_NOT_ASKED)
		solicit(table, n, true);
	/* A new next hop is not called dead before it has been asked, but its packets grow old. */
	if (fault == DROP_NONE || is_resolved || !n->info.is_next_hop)
		n->probes_sent++;
	else if (now - n->info.since >= patience)
		hold_drop_all(table, n, fault);
}

static void
start_probing(struct neighbor_table *table, struct neighbor *n, bool is_wanted, uint64_t now)
{
	struct neighbor_info info = n->info;

	info.is_wanted = is_wanted;
	entry_store(table, n, &info);
	set_state(table, n,
		  neighbor_is_resolved(info.state) ? NEIGHBOR_PROBING : NEIGHBOR_INCOMPLETE, now);
	entry_start_timer(&table->probe_timers, &n->timer, now);
	n->probes_sent = 0;
	n->was_solicited = false;
	n->is_sought_for_packet = false;
	probe(table, n, now);
}

static bool
is_being_probed(const struct neighbor *n)
{
	return n->info.state == NEIGHBOR_INCOMPLETE || n->info.state == NEIGHBOR_PROBING;
}

static void
set_dead(struct neighbor_table *table, struct neighbor *n, bool is_dead)
{
	struct neighbor_info info = n->info;

	if (!info.is_next_hop || info.is_dead == is_dead)
		return;
	info.is_dead = is_dead;
	n->intervals_dead = 0;
	entry_store(table, n, &info);
	table->ops->report(table->context, &info);
}

static void
probe_again_or_give_up(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	if (n->probes_sent < table->config.probes) {
		probe(table, n, now);
	} else if (!n->was_solicited) {
		entry_remove(table, n, DROP_NEIGHBOR_NOT_ASKED);
	} else {
		set_state(table, n, NEIGHBOR_FAILED, now);
		set_dead(table, n, true);
		hold_drop_all(table, n, DROP_NEIGHBOR_UNREACHABLE);
	}
}

/*
 * A thousand routers that are switched off must not use up the link's broadcasts. A packet has such
 * a one asked at once, but no packet comes for one that equal-cost routes avoid.
 */
static void
ask_dead_hop(struct neighbor_table *table, struct neighbor *n)
{
	const uint8_t due = LONG_DEAD_INTERVALS + SLOW_INTERVALS;

	n->intervals_dead += n->intervals_dead < due;
	if (!n->place.is_equal_cost && n->intervals_dead > LONG_DEAD_INTERVALS &&
	    n->intervals_dead < due)
		return;
	if (solicit(table, n, false) == DROP_NONE && n->intervals_dead == due)
		n->intervals_dead = LONG_DEAD_INTERVALS;
}

/* It is asked at every interval, and counts as reachable until a probe goes unanswered. */
static void
on_next_hop_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	if (n->info.is_dead) {
		ask_dead_hop(table, n);
	} else if (n->info.state == NEIGHBOR_FAILED) {
		start_probing(table, n, false, now);
	} else if (n->probes_sent == 0) {
		probe(table, n, now);
	} else {
		set_state(table, n, NEIGHBOR_PROBING, now);
		probe_again_or_give_up(table, n, now);
	}
}

static void
on_stale_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	const uint64_t age = now - n->info.since, reachable_ms = table->config.reachable_ms;
	struct neighbor_info info = n->info;

	if (entry_take_used(table, n)) {
		start_probing(table, n, false, now);
	} else if (age >= reachable_ms + table->config.stale_ms) {
		entry_remove(table, n, DROP_NEIGHBOR_UNREACHABLE);
	} else if (age >= 2 * reachable_ms && !info.is_stranger) {
		/* An idle host must not keep a new one out of a full table. */
		info.is_stranger = true;
		entry_store(table, n, &info);
	}
}

static void
on_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	const struct config_neighbors *config = &table->config;
	uint64_t age = now - n->info.since;

	entry_start_timer(&table->probe_timers, &n->timer, now);
	n->was_asked_back = false;
	if (is_being_probed(n)) {
		probe_again_or_give_up(table, n, now);
	} else if (n->info.is_next_hop) {
		on_next_hop_timer(table, n, now);
	} else if (n->info.state == NEIGHBOR_REACHABLE) {
		entry_take_used(table, n);
		set_state(table, n, NEIGHBOR_STALE, now);
	} else if (n->info.state == NEIGHBOR_STALE) {
		on_stale_timer(table, n, now);
	} else if (age >= config->stale_ms || table->count > config->limit / 2) {
		/* It has failed, and lingers only for the operator to see. */
		entry_remove(table, n, DROP_NEIGHBOR_UNREACHABLE);
	}
}

static uint64_t
next_deadline(const struct timer_queue *queue)
{
	return TAILQ_EMPTY(&queue->waiting) ? UINT64_MAX : TAILQ_FIRST(&queue->waiting)->deadline;
}

static void
run_queue(struct neighbor_table *table, struct timer_queue *queue, uint64_t now)
{
	for (int count = 0; count < TIMERS_PER_RUN && next_deadline(queue) <= now; count++) {
		struct neighbor_timer *timer = TAILQ_FIRST(&queue->waiting);

		if (queue == &table->mtu_timers)
			hold_on_mtu_timer(table, container_of(timer, struct neighbor, mtu_timer),
					  now);
		else
			on_timer(table, container_of(timer, struct neighbor, timer), now);
	}
}

uint64_t
neighbor_table_run_timers(struct neighbor_table *table, uint64_t now)
{
	struct timer_queue *queues[] = {&table->reachable_timers, &table->probe_timers,
					&table->mtu_timers};
	uint64_t due = UINT64_MAX;

	for (size_t i = 0; i < RTE_DIM(queues); i++)
		run_queue(table, queues[i], now);
	for (size_t i = 0; i < RTE_DIM(queues); i++)
		due = RTE_MIN(due, next_deadline(queues[i]));
	return due;
}

/* A first packet gets all of the probes, and so does a quiet sender's behind a scanner's. */
static bool
needs_probing(const struct neighbor *n, unsigned int flags)
{
	if (neighbor_is_resolved(n->info.state))
		return (flags & NEIGHBOR_AWAIT_ANSWER) != 0 && !is_being_probed(n);
	return !is_being_probed(n) || !n->is_sought_for_packet ||
	       ((flags & NEIGHBOR_QUIET_SENDER) != 0 && !n->info.is_wanted && !n->was_solicited);
}

void
neighbor_send(struct neighbor_table *table, const struct neighbor_key *key, struct rte_mbuf *m,
	      unsigned int flags, uint64_t now)
{
	enum drop fault;
	struct neighbor *n = entry_find_or_add(table, key, &fault);

	if (n == NULL) {
		table->ops->drop(table->context, key->iface, m, fault);
		return;
	}
	/* The link may have come up since the last sweep. */
	if (neighbor_is_resolved(n->info.state) && n->info.mtu == 0)
		entry_publish(table, n, n->info);
	if (needs_probing(n, flags))
		start_probing(table, n, (flags & NEIGHBOR_QUIET_SENDER) != 0, now);
	n->is_sought_for_packet = true;
	hold_or_deliver(table, n, m, flags, now);
}

void
neighbor_probe(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now)
{
	enum drop fault;
	struct neighbor *n = entry_find_or_add(table, key, &fault);

	if (n != NULL && !is_being_probed(n))
		start_probing(table, n, true, now);
}

void
neighbor_watch(struct neighbor_table *table, const struct neighbor_key *key,
	       bool is_avoided_unless_known, uint64_t now)
{
	if ((is_avoided_unless_known || table->count < table->config.limit / 2) &&
	    entry_find(table, key) == NULL)
		neighbor_probe(table, key, now);
}

/* A router that sends but no longer receives keeps asking for us, and must stay out of use. */
static void
ask_back(struct neighbor_table *table, struct neighbor *n, const struct neighbor_link *link)
{
	struct neighbor_info info = n->info;

	info.link = *link;
	entry_store(table, n, &info);
	if (!n->was_asked_back)
		solicit(table, n, true);
	n->was_asked_back = true;
}

static bool
open_target(struct neighbor_table *table, struct neighbor *n, const union link_addr *link,
	    uint64_t *target, uint64_t now)
{
	const int ret = table->ops->open(table->context, n->info.key.iface, link, target);

	/* An address that is known to be outdated must not stay in use. */
	if (ret >= 0) {
		n->has_unique_target = ret > 0;
	} else if (n->info.state == NEIGHBOR_NONE) {
		entry_remove(table, n, DROP_NO_PEER_HANDLE);
	} else if (neighbor_is_resolved(n->info.state)) {
		set_state(table, n, NEIGHBOR_FAILED, now);
		hold_drop_all(table, n, DROP_NO_PEER_HANDLE);
	}
	return ret >= 0;
}

/* Probes that are under way go on. */
static enum neighbor_state
state_without_answer(const struct neighbor *n, bool has_new_link)
{
	if (is_being_probed(n))
		return NEIGHBOR_PROBING;
	return has_new_link ? NEIGHBOR_STALE : n->info.state;
}

enum drop
neighbor_learn(struct neighbor_table *table, const struct neighbor_key *key,
	       const struct neighbor_link *link, bool is_answer, uint64_t now)
{
	enum drop fault;
	struct neighbor *n = entry_find_or_add(table, key, &fault);
	struct neighbor_info info;
	bool has_new_link;

	if (n == NULL)
		return fault;
	if (n->info.is_dead && !is_answer) {
		ask_back(table, n, link);
		return DROP_NONE;
	}
	info = n->info;
	has_new_link =
		!neighbor_is_resolved(info.state) || !link_addr_equal(&info.link.addr, &link->addr);
	if (has_new_link && !open_target(table, n, &link->addr, &info.target, now))
		return DROP_NO_PEER_HANDLE;
	if (is_answer || !neighbor_is_resolved(info.state))
		n->probes_sent = 0;
	n->was_solicited = true;
	info.is_stranger |= info.state == NEIGHBOR_NONE;
	info.link = *link;
	info.since = now;
	info.state = is_answer ? NEIGHBOR_REACHABLE : state_without_answer(n, has_new_link);
	if (is_answer) {
		info.answer = ++table->answers;
		info.was_asked_by_broadcast = false;
	}
	entry_publish(table, n, info);
	set_dead(table, n, false);
	if (is_answer && !info.is_next_hop)
		entry_start_timer(&table->reachable_timers, &n->timer, now);
	else if (is_answer || (has_new_link && n->timer.queue != &table->probe_timers))
		entry_start_timer(&table->probe_timers, &n->timer, now);
	hold_release(table, n, is_answer, now);
	return DROP_NONE;
}

void
neighbor_note_told(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now)
{
	struct neighbor *n = entry_find(table, key);
	struct neighbor_info info;

	if (n == NULL)
		return;
	info = n->info;
	info.told_at = now;
	entry_store(table, n, &info);
}

void
neighbor_forget(struct neighbor_table *table, const struct neighbor_key *key, uint64_t now)
{
	struct neighbor *n = entry_find(table, key);

	if (n != NULL && !n->info.is_next_hop) {
		entry_remove(table, n, DROP_NEIGHBOR_ON_OTHER_SIDE);
	} else if (n != NULL && neighbor_is_resolved(n->info.state)) {
		set_state(table, n, NEIGHBOR_FAILED, now);
		hold_drop_all(table, n, DROP_NEIGHBOR_ON_OTHER_SIDE);
	}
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
	table->shares[n->info.key.iface].tenant = place.tenant;
	entry_publish(table, n, n->info);
	if (n->info.is_next_hop && n->timer.queue == &table->reachable_timers)
		entry_start_timer(&table->probe_timers, &n->timer, now);
	hold_release(table, n, false, now);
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
