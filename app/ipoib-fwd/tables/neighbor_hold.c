/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that wait for their neighbour's answer, or for its MTU. */

#include "tables/neighbor_table.h"

/* Together, as long as the driver itself lets a packet wait for a path or a connection. */
#define MTU_INTERVAL_MS 500
#define MTU_INTERVALS 10
#define NEW_TARGET_MS 100

void
hold_init(struct neighbor_table *table)
{
	TAILQ_INIT(&table->mtu_timers.waiting);
	table->mtu_timers.delay = MTU_INTERVAL_MS;
	TAILQ_INIT(&table->held_unused);
	for (size_t i = 0; i < RTE_DIM(table->held); i++)
		TAILQ_INSERT_HEAD(&table->held_unused, &table->held[i], next_in_age);
	for (size_t i = 0; i < RTE_DIM(table->shares); i++) {
		TAILQ_INIT(&table->shares[i].held[false]);
		TAILQ_INIT(&table->shares[i].held[true]);
	}
}

static struct iface_share *
share_of(struct neighbor_table *table, const struct neighbor *n)
{
	return &table->shares[n->info.key.iface];
}

static bool
is_quiet(unsigned int flags)
{
	return (flags & NEIGHBOR_QUIET_SENDER) != 0;
}

static struct rte_mbuf *
take(struct neighbor_table *table, struct held_packet *held)
{
	struct neighbor *n = held->owner;
	struct iface_share *share = share_of(table, n);

	TAILQ_REMOVE(&n->held, held, next);
	TAILQ_REMOVE(&share->held[is_quiet(held->flags)], held, next_in_age);
	TAILQ_INSERT_HEAD(&table->held_unused, held, next_in_age);
	share->taken[SHARE_HELD_MBUFS] -= held->m->nb_segs;
	table->held_mbufs -= held->m->nb_segs;
	if (--n->held_count == 0)
		entry_stop_timer(&n->mtu_timer);
	return held->m;
}

static void
drop(struct neighbor_table *table, struct held_packet *held, enum drop reason)
{
	table->ops->drop(table->context, held->owner->info.key.iface, take(table, held), reason);
}

void
hold_drop_all(struct neighbor_table *table, struct neighbor *n, enum drop reason)
{
	while (!TAILQ_EMPTY(&n->held))
		drop(table, TAILQ_FIRST(&n->held), reason);
}

/* A live host answers at once, so during a scan the oldest packet has the least hope. */
static bool
make_room(struct neighbor_table *table, struct iface_share *own, uint32_t mbufs, unsigned int flags)
{
	while (table->held_mbufs + mbufs > CONFIG_MAX_HELD) {
		struct iface_share *share =
			shares_find_largest(table, own, SHARE_HELD_MBUFS, mbufs);
		struct held_packet *oldest = TAILQ_FIRST(&share->held[false]);

		if (oldest == NULL && (share != own || is_quiet(flags)))
			oldest = TAILQ_FIRST(&share->held[true]);
		if (oldest == NULL)
			return false;
		drop(table, oldest, DROP_HOLD_QUEUE_FULL);
	}
	return true;
}

static void
hold(struct neighbor_table *table, struct neighbor *n, struct rte_mbuf *m, unsigned int flags)
{
	struct iface_share *share = share_of(table, n);
	struct held_packet *held;

	if (n->held_count >= table->config.hold_packets ||
	    !make_room(table, share, m->nb_segs, flags)) {
		table->ops->drop(table->context, n->info.key.iface, m, DROP_HOLD_QUEUE_FULL);
		return;
	}
	held = TAILQ_FIRST(&table->held_unused);
	TAILQ_REMOVE(&table->held_unused, held, next_in_age);
	TAILQ_INSERT_TAIL(&share->held[is_quiet(flags)], held, next_in_age);
	TAILQ_INSERT_TAIL(&n->held, held, next);
	held->owner = n;
	held->m = m;
	held->flags = flags;
	share->taken[SHARE_HELD_MBUFS] += m->nb_segs;
	table->held_mbufs += m->nb_segs;
	n->held_count++;
}

static bool
may_leave(const struct neighbor *n, const struct rte_mbuf *m, unsigned int flags)
{
	return neighbor_is_resolved(n->info.state) && (flags & NEIGHBOR_AWAIT_ANSWER) == 0 &&
	       (!entry_awaits_mtu(n) || m->pkt_len <= n->certain_mtu);
}

/* The entry's own adjacency is closed while the MTU is awaited, so that lcores send no packet. */
static void
deliver(struct neighbor_table *table, struct neighbor *n, struct rte_mbuf *m)
{
	struct adjacency adj = {0};

	adjacency_publish(&adj, n->info.key.iface, n->info.target, n->info.mtu);
	adjacency_mark_used(entry_adjacency(table, n));
	table->ops->deliver(table->context, &adj, n->info.key.iface, m);
}

static void
await_mtu(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	const bool begins = n->held_count > 0 && n->mtu_timer.queue == NULL;

	if (!entry_awaits_mtu(n))
		return;
	/*
	 * A new target's path is being asked for already. With some of the MTU certain, the rest
	 * needs a connection. Routes wait for a next hop's even with no packet.
	 */
	if (n->certain_mtu > 0 ? n->held_count > 0 || n->info.is_next_hop
			       : begins && now >= n->info.since + NEW_TARGET_MS)
		table->ops->find_mtu(table->context, n->info.key.iface, n->info.target);
	if (begins) {
		n->mtu_waits = 0;
		entry_start_timer(&table->mtu_timers, &n->mtu_timer, now);
	}
}

void
hold_or_deliver(struct neighbor_table *table, struct neighbor *n, struct rte_mbuf *m,
		unsigned int flags, uint64_t now)
{
	if (may_leave(n, m, flags)) {
		deliver(table, n, m);
		return;
	}
	hold(table, n, m, flags);
	await_mtu(table, n, now);
}

void
hold_release(struct neighbor_table *table, struct neighbor *n, bool has_answered, uint64_t now)
{
	for (struct held_packet *held = TAILQ_FIRST(&n->held), *next; held != NULL; held = next) {
		next = TAILQ_NEXT(held, next);
		if (has_answered)
			held->flags &= ~NEIGHBOR_AWAIT_ANSWER;
		if (may_leave(n, held->m, held->flags))
			deliver(table, n, take(table, held));
	}
	await_mtu(table, n, now);
}

void
hold_on_mtu_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	if (!entry_awaits_mtu(n)) {
		entry_stop_timer(&n->mtu_timer);
	} else if (++n->mtu_waits == MTU_INTERVALS) {
		hold_drop_all(table, n, DROP_NO_PATH);
	} else {
		table->ops->find_mtu(table->context, n->info.key.iface, n->info.target);
		entry_start_timer(&table->mtu_timers, &n->mtu_timer, now);
	}
}
