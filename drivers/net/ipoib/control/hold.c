/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"

void
ipoib_hold_init(struct ipoib_hold *hold)
{
	TAILQ_INIT(&hold->by_age);
	TAILQ_INIT(&hold->unused);
	TAILQ_INIT(&hold->turns);
	for (size_t i = 0; i < RTE_DIM(hold->entries); i++)
		TAILQ_INSERT_TAIL(&hold->unused, &hold->entries[i], by_age);
}

static void
end_turn(struct ipoib_link *link, struct ipoib_peer *peer)
{
	if (peer->has_turn)
		TAILQ_REMOVE(&link->hold.turns, peer, turn);
	peer->has_turn = false;
}

static struct rte_mbuf *
remove_oldest(struct ipoib_link *link, struct ipoib_peer *peer)
{
	struct ipoib_held *held = STAILQ_FIRST(&peer->held);

	STAILQ_REMOVE_HEAD(&peer->held, of_peer);
	TAILQ_REMOVE(&link->hold.by_age, held, by_age);
	TAILQ_INSERT_HEAD(&link->hold.unused, held, by_age);
	if (STAILQ_EMPTY(&peer->held))
		end_turn(link, peer);
	if (TAILQ_EMPTY(&link->hold.by_age))
		ipoib_timer_stop(&link->hold.expiry);
	return held->mbuf;
}

static void
end_detour(struct ipoib_link *link, const struct ipoib_peer *peer, uint32_t mbufs,
	   enum ipoib_counter outcome)
{
	ipoib_count(&link->tables->counters, outcome, 1);
	ipoib_peer_table_count_detoured(&link->tables->peers, peer->handle, -1);
	ipoib_tables_release_hold(link->tables, mbufs);
}

static void
drop_oldest(struct ipoib_link *link, struct ipoib_peer *peer, enum ipoib_counter reason)
{
	const uint32_t mbufs = STAILQ_FIRST(&peer->held)->mbufs;

	rte_pktmbuf_free(remove_oldest(link, peer));
	end_detour(link, peer, mbufs, reason);
}

void
ipoib_hold_settle(struct ipoib_link *link, struct ipoib_peer *peer, uint32_t mbufs,
		  enum ipoib_counter outcome)
{
	end_detour(link, peer, mbufs, outcome);
	ipoib_peer_advance(link, peer);
}

void
ipoib_hold_pass_on(struct ipoib_link *link, struct ipoib_peer *peer)
{
	ipoib_peer_table_count_detoured(&link->tables->peers, peer->handle, -1);
	ipoib_peer_advance(link, peer);
}

static void
expire(struct ipoib_timer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, hold.expiry);
	struct ipoib_timers *timers = &link->adapter->timers;
	const struct ipoib_held *oldest;

	while ((oldest = TAILQ_FIRST(&link->hold.by_age)) != NULL) {
		struct ipoib_peer *peer = oldest->peer;

		if (timers->now - oldest->since < IPOIB_HOLD_TIME) {
			ipoib_timer_start(timers, timer,
					  oldest->since + IPOIB_HOLD_TIME - timers->now, expire);
			return;
		}
		drop_oldest(link, peer, IPOIB_TX_HOLD_TIMEOUT);
		ipoib_peer_advance(link, peer);
	}
}

void
ipoib_hold_add(struct ipoib_link *link, struct ipoib_peer *peer, struct rte_mbuf *m,
	       unsigned int queue)
{
	/* There is one, because the lcore reserved it. */
	struct ipoib_held *held = TAILQ_FIRST(&link->hold.unused);

	TAILQ_REMOVE(&link->hold.unused, held, by_age);
	held->peer = peer;
	held->mbuf = m;
	held->mbufs = m->nb_segs;
	held->queue = queue;
	held->since = link->adapter->timers.now;
	TAILQ_INSERT_TAIL(&link->hold.by_age, held, by_age);
	STAILQ_INSERT_TAIL(&peer->held, held, of_peer);
	if (!ipoib_timer_is_running(&link->hold.expiry))
		ipoib_timer_start(&link->adapter->timers, &link->hold.expiry, IPOIB_HOLD_TIME,
				  expire);
}

void
ipoib_hold_drop_all(struct ipoib_link *link, struct ipoib_peer *peer, enum ipoib_counter reason)
{
	while (!STAILQ_EMPTY(&peer->held))
		drop_oldest(link, peer, reason);
}

void
ipoib_hold_refuse(struct ipoib_link *link, struct rte_mbuf *m, enum ipoib_counter reason)
{
	const uint32_t mbufs = m->nb_segs;

	ipoib_count(&link->tables->counters, reason, 1);
	rte_pktmbuf_free(m);
	ipoib_tables_release_hold(link->tables, mbufs);
}

/* All that waits for a path or a connection, and who has the most of it. */
struct census {
	uint32_t packets;
	uint32_t mbufs;
	struct holder {
		struct ipoib_peer *peer; /* or else: */
		struct ipoib_connection *connection;
		uint32_t packets;
		uint32_t mbufs;
	} largest;
};

static void
count_holder(struct census *census, struct holder holder)
{
	census->packets += holder.packets;
	census->mbufs += holder.mbufs;
	if (holder.mbufs > census->largest.mbufs)
		census->largest = holder;
}

static struct holder
peer_as_holder(struct ipoib_peer *peer)
{
	struct holder holder = {.peer = peer};
	const struct ipoib_held *held;

	STAILQ_FOREACH(held, &peer->held, of_peer) {
		holder.packets++;
		holder.mbufs += held->mbufs;
	}
	return holder;
}

static struct census
take_census(struct ipoib_link *link)
{
	struct ipoib_connection *connection;
	const struct ipoib_held *held;
	struct census census = {0};

	TAILQ_FOREACH(held, &link->hold.by_age, by_age)
		if (held == STAILQ_FIRST(&held->peer->held) && !held->peer->has_turn)
			count_holder(&census, peer_as_holder(held->peer));
	TAILQ_FOREACH(connection, &link->connections.all, entry)
		if (connection->state == IPOIB_CONNECTING)
			count_holder(&census,
				     (struct holder){NULL, connection, connection->waiting_count,
						     ipoib_remote_waiting_mbufs(connection)});
	return census;
}

static bool
is_crowded(const struct ipoib_tables *tables)
{
	return ipoib_tables_fill_share(tables, IPOIB_HOLD_WAITING,
				       __atomic_load_n(&tables->held, __ATOMIC_RELAXED),
				       __atomic_load_n(&tables->held_mbufs, __ATOMIC_RELAXED));
}

bool
ipoib_hold_is_filling(const struct ipoib_link *link, struct ipoib_peer *peer)
{
	return is_crowded(link->tables) || peer_as_holder(peer).packets > IPOIB_HOLD_PER_PEER / 2;
}

void
ipoib_hold_trim(struct ipoib_link *link)
{
	while (is_crowded(link->tables)) {
		const struct census census = take_census(link);
		const struct holder *largest = &census.largest;

		/* One mbuf is never more than a peer's share, and a lone packet crowds nobody. */
		if (largest->mbufs <= 1 || census.packets <= 1 ||
		    !ipoib_tables_fill_share(link->tables, IPOIB_HOLD_WAITING, census.packets,
					     census.mbufs))
			return;
		if (largest->peer != NULL && largest->peer->destination->is_suspended) {
			ipoib_destination_resume(largest->peer->destination);
			continue;
		}
		/* Several at a time, because counting takes long. */
		for (uint32_t left = 1 + largest->packets / 8; left > 0; left--) {
			if (largest->peer != NULL)
				drop_oldest(link, largest->peer, IPOIB_TX_HOLD_FULL);
			else
				ipoib_remote_drop_oldest(largest->connection, IPOIB_TX_HOLD_FULL);
		}
		if (largest->peer != NULL)
			ipoib_peer_advance(link, largest->peer);
	}
}

void
ipoib_hold_give_turn(struct ipoib_link *link, struct ipoib_peer *peer)
{
	if (!peer->has_turn)
		TAILQ_INSERT_TAIL(&link->hold.turns, peer, turn);
	peer->has_turn = true;
}

struct rte_mbuf *
ipoib_hold_take(struct ipoib_link *link, struct ipoib_peer **peer, unsigned int *queue)
{
	*peer = TAILQ_FIRST(&link->hold.turns);
	if (*peer == NULL)
		return NULL;
	end_turn(link, *peer);
	ipoib_hold_give_turn(link, *peer);
	(*peer)->relayed++;
	*queue = STAILQ_FIRST(&(*peer)->held)->queue;
	return remove_oldest(link, *peer);
}
