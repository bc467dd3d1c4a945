/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include <rte_random.h>

#include "control/link.h"

#define FIRST_BACK_OFF IPOIB_MS(1000)
#define LONGEST_BACK_OFF IPOIB_MS(64000)
/* A connection that has lasted so long makes earlier failures count no more. */
#define PROVEN_AFTER IPOIB_MS(10000)
#define QUICK_RETRIES 2
#define LINGER IPOIB_MS(1000)
#define BACKLOG_STEP IPOIB_MS(1)

static struct ipoib_link *
link_of(const struct ipoib_remote *remote)
{
	return remote->destination->link;
}

static void
republish(struct ipoib_remote *remote)
{
	struct ipoib_peer *peer;

	LIST_FOREACH(peer, &remote->destination->peers, entry)
		if (peer->remote == remote)
			ipoib_peer_publish(link_of(remote), peer);
}

static void
close_all(struct ipoib_remote *remote, bool finish_sending)
{
	for (unsigned int i = 0; i < IPOIB_MAX_QUEUES; i++)
		if (remote->connections[i] != NULL)
			ipoib_connection_close(remote->connections[i], finish_sending);
}

static void
free_remote(struct ipoib_remote *remote)
{
	close_all(remote, true);
	ipoib_timer_stop(&remote->back_off);
	ipoib_timer_stop(&remote->reaper);
	LIST_REMOVE(remote, entry);
	free(remote);
}

static void
on_reaper(struct ipoib_timer *timer)
{
	free_remote(container_of(timer, struct ipoib_remote, reaper));
}

/* It lingers, since an application that replaces a handle releases the old one first. */
void
ipoib_remote_release(struct ipoib_peer *peer)
{
	struct ipoib_remote *remote = peer->remote;

	peer->remote = NULL;
	if (remote != NULL && --remote->peers == 0)
		ipoib_timer_start(&link_of(remote)->adapter->timers, &remote->reaper, LINGER,
				  on_reaper);
}

void
ipoib_remotes_free_all(struct ipoib_destination *destination)
{
	for (struct ipoib_remote *remote = LIST_FIRST(&destination->remotes), *next; remote != NULL;
	     remote = next) {
		next = LIST_NEXT(remote, entry);
		free_remote(remote);
	}
}

/* Its failures so far have an explanation, so they are not held against the next try. */
static void
forgive(struct ipoib_remote *remote)
{
	ipoib_timer_stop(&remote->back_off);
	remote->has_failed = false;
	remote->quick_retries = 0;
	remote->delay = FIRST_BACK_OFF;
}

void
ipoib_remotes_disconnect(struct ipoib_destination *destination)
{
	struct ipoib_remote *remote;

	LIST_FOREACH(remote, &destination->remotes, entry) {
		close_all(remote, false);
		forgive(remote);
	}
}

void
ipoib_remotes_greet(struct ipoib_destination *destination)
{
	struct ipoib_remote *remote;

	LIST_FOREACH(remote, &destination->remotes, entry) {
		if (!remote->has_failed)
			continue;
		forgive(remote);
		republish(remote);
	}
}

static void
find_remote(struct ipoib_peer *peer)
{
	const uint32_t qpn = rte_pmd_ipoib_qpn(peer->addr.qpn);
	struct ipoib_remote *remote;

	LIST_FOREACH(remote, &peer->destination->remotes, entry)
		if (remote->qpn == qpn)
			break;
	if (remote == NULL) {
		remote = calloc(1, sizeof(*remote));
		if (remote == NULL)
			return;
		remote->destination = peer->destination;
		remote->qpn = qpn;
		remote->max_len = IPOIB_MAX_MESSAGE;
		remote->delay = FIRST_BACK_OFF;
		LIST_INSERT_HEAD(&peer->destination->remotes, remote, entry);
	}
	ipoib_timer_stop(&remote->reaper);
	remote->peers++;
	peer->remote = remote;
}

bool
ipoib_remote_is_connected(const struct ipoib_remote *remote)
{
	for (unsigned int i = 0; remote != NULL && i < IPOIB_MAX_QUEUES; i++)
		if (remote->connections[i] != NULL &&
		    remote->connections[i]->state == IPOIB_CONNECTED)
			return true;
	return false;
}

void
ipoib_remote_describe(struct ipoib_link *link, struct ipoib_peer *peer,
		      struct ipoib_peer_path *path)
{
	const struct ipoib_remote *remote;

	if (!ipoib_link_connects(link) || (peer->addr.flags & RTE_PMD_IPOIB_ADDR_FLAG_RC) == 0 ||
	    ipoib_gid_is_multicast(ipoib_addr_gid(&peer->addr)))
		ipoib_remote_release(peer);
	else if (peer->remote == NULL)
		find_remote(peer);
	remote = peer->remote;
	if (remote == NULL || ipoib_timer_is_running(&remote->back_off))
		return;
	path->remote = remote->number;
	path->connected_mtu = remote->has_failed ? 0 : remote->max_len;
	path->is_connected = ipoib_remote_is_connected(remote);
	for (unsigned int i = 0; i < IPOIB_MAX_QUEUES; i++)
		if (remote->connections[i] == NULL)
			path->unconnected |= RTE_BIT32(i);
}

static void
on_back_off_over(struct ipoib_timer *timer)
{
	republish(container_of(timer, struct ipoib_remote, back_off));
}

/* All queues fall back together, so that the peer has one MTU. */
static void
fall_back(struct ipoib_remote *remote)
{
	if (!ipoib_timer_is_running(&remote->back_off)) {
		ipoib_timer_start(&link_of(remote)->adapter->timers, &remote->back_off,
				  remote->delay + rte_rand_max(remote->delay / 4),
				  on_back_off_over);
		remote->delay = RTE_MIN(2 * remote->delay, LONGEST_BACK_OFF);
	}
	remote->has_failed = true;
	republish(remote);
	close_all(remote, true);
}

static void
take_number(struct ipoib_link *link, struct ipoib_remote *remote)
{
	if (remote->number != 0)
		return;
	/* One is free, since each that is taken stands for a connection within the limit. */
	do
		remote->number++;
	while (link->remote_numbers[remote->number]);
	link->remote_numbers[remote->number] = true;
}

/* Omni-Path's larger MTUs have no code in verbs. */
static struct ipoib_route
route_of(const struct ipoib_remote *remote)
{
	struct ipoib_route route = remote->destination->route;

	route.mtu_code = RTE_MIN(route.mtu_code, IBV_MTU_4096);
	return route;
}

static int
send_request(struct ipoib_connection *connection)
{
	const struct ipoib_remote *remote = connection->remote;
	struct ipoib_link *link = connection->link;
	const struct ipoib_cm_address to = {
		route_of(remote), remote->destination->ah_attr.is_global, link->asker.pkey};
	struct ipoib_cm_message req = {
		.service_id = remote->qpn,
		.pkey = link->asker.pkey,
		.sgid = link->asker.gid,
		.route = to.route,
	};

	ipoib_connection_describe(connection, &req);
	return ipoib_cm_connect(&link->adapter->cm, connection, &to, &req);
}

static void
open_connection(struct ipoib_remote *remote, unsigned int queue)
{
	const struct ipoib_route *route = &remote->destination->route;
	const struct rte_pmd_ipoib_addr addr = ipoib_addr_make(remote->qpn, &route->dgid);
	struct ipoib_link *link = link_of(remote);
	struct ipoib_connection *connection =
		ipoib_connection_create(link, true, queue, &addr, route->dlid);

	if (connection == NULL) {
		fall_back(remote);
		return;
	}
	connection->remote = remote;
	remote->connections[queue] = connection;
	take_number(link, remote);
	if (send_request(connection) != 0)
		fall_back(remote);
	else
		republish(remote);
}

void
ipoib_remote_connect(struct ipoib_link *link, struct ipoib_peer *peer, unsigned int queue)
{
	struct ipoib_remote *remote = peer->remote;

	if (remote != NULL && remote->connections[queue] == NULL && ipoib_link_connects(link) &&
	    queue < link->tables->tx_queues && !ipoib_timer_is_running(&remote->back_off) &&
	    remote->destination->state == RTE_PMD_IPOIB_PEER_READY)
		open_connection(remote, queue);
}

static void
drop_long(struct ipoib_link *link, struct rte_mbuf *m, enum ipoib_counter reason, uint32_t max_len)
{
	if (reason == IPOIB_TX_OVERSIZE)
		ipoib_notices_too_big(link, m, max_len - IPOIB_HDR_LEN);
	ipoib_hold_refuse(link, m, reason);
}

static struct rte_mbuf *
next_waiting(struct ipoib_connection *connection)
{
	connection->waiting_count--;
	return connection->waiting[connection->first_waiting++ % IPOIB_HOLD_PER_PEER];
}

uint32_t
ipoib_remote_waiting_mbufs(const struct ipoib_connection *connection)
{
	uint32_t mbufs = 0;

	for (uint32_t i = 0; i < connection->waiting_count; i++)
		mbufs += connection->waiting[(connection->first_waiting + i) % IPOIB_HOLD_PER_PEER]
				 ->nb_segs;
	return mbufs;
}

void
ipoib_remote_drop_oldest(struct ipoib_connection *connection, enum ipoib_counter reason)
{
	drop_long(connection->link, next_waiting(connection), reason,
		  connection->remote->destination->route.mtu);
}

static void
drop_waiting(struct ipoib_connection *connection, enum ipoib_counter reason)
{
	while (connection->waiting_count > 0)
		ipoib_remote_drop_oldest(connection, reason);
}

static void
recall(struct ipoib_connection *connection, bool backlog)
{
	if (connection->is_lent)
		connection->link->hooks->rc.recall(connection->end, backlog);
}

static void
send_waiting(struct ipoib_connection *connection)
{
	struct ipoib_link *link = connection->link;
	const uint32_t max_len =
		RTE_MAX(connection->max_len, (uint32_t)connection->remote->destination->route.mtu);

	while (connection->waiting_count > 0) {
		struct rte_mbuf *m =
			connection->waiting[connection->first_waiting % IPOIB_HOLD_PER_PEER];
		const uint32_t mbufs = m->nb_segs;

		if (link->hooks->measure(link->owner, m).len > connection->max_len) {
			drop_long(link, next_waiting(connection), IPOIB_TX_OVERSIZE, max_len);
		} else if (link->hooks->rc.send(connection->end, m) == IPOIB_RC_TAKEN) {
			next_waiting(connection);
			ipoib_tables_release_hold(link->tables, mbufs);
		} else {
			return;
		}
	}
}

static void on_backlog_step(struct ipoib_timer *timer);

static void
tend(struct ipoib_connection *connection, bool has_backlog)
{
	struct ipoib_link *link = connection->link;

	recall(connection, has_backlog);
	connection->is_lent = true;
	link->hooks->rc.reap(connection->end);
	if (link->hooks->rc.status(connection->end).broken) {
		ipoib_tables_report_broken_connection(link->tables);
		return;
	}
	send_waiting(connection);
	ipoib_timer_stop(&connection->timer);
	if (connection->waiting_count == 0) {
		link->hooks->rc.lend(connection->end);
		return;
	}
	recall(connection, true);
	ipoib_timer_start(&link->adapter->timers, &connection->timer, BACKLOG_STEP,
			  on_backlog_step);
}

/* The lcore must go on keeping long packets back, or they would overrun those that wait. */
static void
on_backlog_step(struct ipoib_timer *timer)
{
	tend(container_of(timer, struct ipoib_connection, timer), true);
}

void
ipoib_remote_tend(struct ipoib_connection *connection)
{
	tend(connection, ipoib_timer_is_running(&connection->timer));
}

/* A peer may ask for more time than packets are held. */
static void
on_hold_time_over(struct ipoib_timer *timer)
{
	drop_waiting(container_of(timer, struct ipoib_connection, timer), IPOIB_TX_HOLD_TIMEOUT);
}

static enum ipoib_counter
add_waiting(struct ipoib_connection *connection, struct rte_mbuf *m)
{
	if (connection->waiting == NULL)
		connection->waiting = calloc(IPOIB_HOLD_PER_PEER, sizeof(struct rte_mbuf *));
	if (connection->waiting == NULL)
		return IPOIB_TX_NO_MEMORY;
	if (connection->waiting_count == IPOIB_HOLD_PER_PEER)
		return IPOIB_TX_HOLD_FULL;
	connection->waiting[(connection->first_waiting + connection->waiting_count++) %
			    IPOIB_HOLD_PER_PEER] = m;
	if (connection->state == IPOIB_CONNECTED)
		ipoib_remote_tend(connection);
	else if (!ipoib_timer_is_running(&connection->timer))
		ipoib_timer_start(&connection->link->adapter->timers, &connection->timer,
				  IPOIB_HOLD_TIME, on_hold_time_over);
	return IPOIB_NO_DROP;
}

void
ipoib_remote_send(struct ipoib_link *link, struct ipoib_peer *peer, unsigned int queue,
		  struct rte_mbuf *m)
{
	const struct ipoib_packet_shape shape = link->hooks->measure(link->owner, m);
	const struct ipoib_remote *remote = peer->remote;
	uint32_t max_len = peer->destination->route.mtu;
	enum ipoib_counter drop = IPOIB_TX_OVERSIZE;

	if (shape.may_connect && remote != NULL && !remote->has_failed &&
	    remote->connections[queue] != NULL) {
		max_len = RTE_MAX(max_len, (uint32_t)remote->max_len);
		if (shape.len <= max_len)
			drop = add_waiting(remote->connections[queue], m);
	}
	if (drop != IPOIB_NO_DROP)
		drop_long(link, m, drop, max_len);
}

uint16_t
ipoib_remote_replied(void *owner, const struct ipoib_cm_message *rep)
{
	struct ipoib_connection *connection = owner;
	struct ipoib_remote *remote = connection->remote;
	const struct ipoib_route route = route_of(remote);
	const uint16_t reason = rep->receive_size > IPOIB_HDR_LEN
					? ipoib_connection_establish(connection, &route, rep)
					: IPOIB_CM_CONSUMER;

	if (reason != 0)
		return reason;
	remote->max_len = connection->max_len;
	remote->has_failed = false;
	connection->link->hooks->rc.attach(connection->end, remote->number, connection->max_len);
	ipoib_remote_tend(connection);
	republish(remote);
	return 0;
}

static bool
has_connections(const struct ipoib_remote *remote)
{
	for (unsigned int i = 0; i < IPOIB_MAX_QUEUES; i++)
		if (remote->connections[i] != NULL)
			return true;
	return false;
}

void
ipoib_remote_detach(struct ipoib_connection *connection)
{
	struct ipoib_remote *remote = connection->remote;
	struct ipoib_link *link = connection->link;
	const uint16_t number = remote->number;

	remote->connections[connection->queue] = NULL;
	if (!has_connections(remote))
		remote->number = 0;
	republish(remote);
	recall(connection, false);
	if (remote->number == 0) {
		/* An lcore that has just read the number must not reach another peer by it. */
		link->hooks->await_bursts(link->owner);
		link->remote_numbers[number] = false;
	}
	drop_waiting(connection, !ipoib_link_is_up(link) || !link->started ? IPOIB_TX_LINK_DOWN
				 : remote->has_failed || !ipoib_link_connects(link)
					 ? IPOIB_TX_OVERSIZE
					 : IPOIB_TX_CONNECTION_LOST);
	free(connection->waiting);
	connection->waiting = NULL;
	connection->remote = NULL;
}

static bool
may_retry_at_once(struct ipoib_connection *connection)
{
	struct ipoib_remote *remote = connection->remote;

	if (connection->link->adapter->timers.now - connection->created >= PROVEN_AFTER) {
		remote->quick_retries = 0;
		remote->delay = FIRST_BACK_OFF;
	}
	if (remote->quick_retries == QUICK_RETRIES)
		return false;
	remote->quick_retries++;
	return true;
}

void
ipoib_remote_lost(struct ipoib_connection *connection, bool doubt_path)
{
	struct ipoib_remote *remote = connection->remote;

	if (doubt_path)
		remote->destination->ops->ask(remote->destination);
	if (!may_retry_at_once(connection))
		fall_back(remote);
	ipoib_connection_close(connection, false);
}

/* The packets that wait move on to the next attempt, which has another queue pair. */
static void
try_again(struct ipoib_connection *connection)
{
	struct ipoib_remote *remote = connection->remote;
	const struct ipoib_connection before = *connection;

	connection->waiting = NULL;
	connection->waiting_count = 0;
	ipoib_connection_close(connection, false);
	open_connection(remote, before.queue);
	for (uint32_t i = 0; i < before.waiting_count; i++) {
		struct rte_mbuf *m =
			before.waiting[(before.first_waiting + i) % IPOIB_HOLD_PER_PEER];
		const enum ipoib_counter drop =
			remote->connections[before.queue] != NULL
				? add_waiting(remote->connections[before.queue], m)
				: IPOIB_TX_OVERSIZE;

		if (drop != IPOIB_NO_DROP)
			drop_long(before.link, m, drop, remote->destination->route.mtu);
	}
	free(before.waiting);
}

void
ipoib_remote_ended(struct ipoib_connection *connection, enum ipoib_cm_ending ending)
{
	struct ipoib_remote *remote = connection->remote;

	if (connection->state == IPOIB_CONNECTED) {
		/* A peer that closes in good order, as at each flap of its link, is not ill. */
		remote->delay = FIRST_BACK_OFF;
		ipoib_remote_lost(connection, false);
		return;
	}
	if (ending == IPOIB_CM_REFUSED_AS_STALE && may_retry_at_once(connection)) {
		try_again(connection);
		return;
	}
	ipoib_count(&connection->link->tables->counters,
		    ending == IPOIB_CM_UNANSWERED ? IPOIB_CONNECTS_UNANSWERED
						  : IPOIB_CONNECTS_REFUSED,
		    1);
	if (ending == IPOIB_CM_UNANSWERED)
		remote->destination->ops->ask(remote->destination);
	fall_back(remote);
}
