/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_random.h>
#include <rte_tailq.h>

#include "control/link.h"
#include "shared/log.h"
#include "wire/bytes.h"

#define SWEEP_PERIOD IPOIB_MS(1000)
/* The side that sends should be the one to close. Linux does so after up to 90 s. */
#define INCOMING_IDLE_FACTOR 4
#define FINISH_STEP IPOIB_MS(1)
#define FINISH_TIME IPOIB_MS(3000)
#define FINISH_STEPS_AT_STOP 200
#define LAST_BUFFER_TIME IPOIB_MS(5000)
#define UNREAD_STEP_MAX IPOIB_MS(1000)
#define PSN_MASK 0xffffff

static struct ipoib_timers *
timers_of(const struct ipoib_connection *connection)
{
	return &connection->link->adapter->timers;
}

static unsigned int *
live_count(struct ipoib_link *link, bool outgoing)
{
	return outgoing ? &link->connections.outgoing : &link->connections.incoming;
}

/* Returns whether to log it: only the first, since every peer would bring the same line. */
static bool
count_failure(struct ipoib_link *link)
{
	ipoib_count(&link->tables->counters, IPOIB_CONNECTS_FAILED, 1);
	return ipoib_counter_read(&link->tables->counters, IPOIB_CONNECTS_FAILED) == 1;
}

static bool
create_end(struct ipoib_connection *connection)
{
	struct ipoib_link *link = connection->link;
	struct ipoib_rc_end_config config = {
		.rx_queue = connection->queue % link->tables->rx_queues,
		.sends = connection->is_outgoing,
		.tx_queue = connection->queue,
		.peer.lid = rte_cpu_to_be_16(connection->lid),
		.peer_gid = *ipoib_addr_gid(&connection->peer),
		.context = connection,
	};

	memcpy(config.peer.qpn, connection->peer.qpn, sizeof(config.peer.qpn));
	connection->end = link->hooks->rc.create(link->owner, &config, &connection->qp);
	return connection->end != NULL;
}

static void sweep(struct ipoib_timer *timer);

struct ipoib_connection *
ipoib_connection_create(struct ipoib_link *link, bool is_outgoing, unsigned int queue,
			const struct rte_pmd_ipoib_addr *peer, uint16_t lid)
{
	struct ipoib_connections *connections = &link->connections;
	struct ipoib_timers *timers = &link->adapter->timers;
	struct ipoib_connection *connection;

	if (*live_count(link, is_outgoing) >= connections->limit ||
	    connections->ending > 2 * connections->limit + IPOIB_MAX_QUEUES) {
		ipoib_count(&link->tables->counters, IPOIB_CONNECTS_OVER_LIMIT, 1);
		return NULL;
	}
	connection = malloc(sizeof(*connection));
	if (connection != NULL)
		*connection = (struct ipoib_connection){
			.link = link,
			.is_outgoing = is_outgoing,
			.queue = queue,
			.peer = *peer,
			.lid = lid,
			.psn = rte_rand() & PSN_MASK,
			.created = timers->now,
			.last_used = timers->now,
		};
	if (connection == NULL || !create_end(connection)) {
		if (count_failure(link))
			ipoib_log_pinning_failure(link->name, "create a connection's queue pair", 0,
						  errno);
		free(connection);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&connections->all, connection, entry);
	++*live_count(link, is_outgoing);
	if (!ipoib_timer_is_running(&connections->sweep))
		ipoib_timer_start(timers, &connections->sweep, SWEEP_PERIOD, sweep);
	return connection;
}

void
ipoib_connection_describe(const struct ipoib_connection *connection,
			  struct ipoib_cm_message *message)
{
	const struct ipoib_link *link = connection->link;
	struct rte_pmd_ipoib_addr own = link->info.addr;

	ipoib_tables_addr_for_peer(link->tables, &connection->peer, &own);
	message->qpn = connection->qp->qp_num;
	message->psn = connection->psn;
	message->rnr_retries = IPOIB_RC_RNR_RETRIES;
	message->retries = IPOIB_RC_RETRIES;
	message->ack_timeout = IPOIB_RC_ACK_TIMEOUT;
	message->has_srq = true;
	message->ud_qpn = rte_pmd_ipoib_qpn(own.qpn);
	message->receive_size = link->info.connected_mtu + IPOIB_HDR_LEN;
}

uint16_t
ipoib_connection_establish(struct ipoib_connection *connection, const struct ipoib_route *route,
			   const struct ipoib_cm_message *message)
{
	struct ipoib_link *link = connection->link;
	const struct ipoib_rc_terms terms = {
		.path = ipoib_route_attributes(link->adapter, route),
		.mtu_code = route->mtu_code,
		.remote_qpn = message->qpn,
		.receive_psn = connection->psn,
		.send_psn = message->psn,
		.rnr_retries = message->rnr_retries,
	};
	int ret = ipoib_rc_qp_connect(connection->qp, &link->keys, &terms);

	if (ret != 0) {
		if (count_failure(link))
			ipoib_log_failure(link->name, "bring a connection's queue pair up", -ret);
		return IPOIB_CM_NO_RESOURCES;
	}
	connection->state = IPOIB_CONNECTED;
	connection->max_len = connection->is_outgoing
				      ? RTE_MIN(message->receive_size, IPOIB_MAX_MESSAGE)
				      : link->info.connected_mtu + IPOIB_HDR_LEN;
	ipoib_count(&link->tables->counters,
		    connection->is_outgoing ? IPOIB_CONNECTIONS_OPENED : IPOIB_CONNECTIONS_ACCEPTED,
		    1);
	return 0;
}

static void
destroy(struct ipoib_connection *connection)
{
	struct ipoib_link *link = connection->link;

	ipoib_timer_stop(&connection->timer);
	link->hooks->rc.destroy(connection->end);
	TAILQ_REMOVE(&link->connections.all, connection, entry);
	link->connections.ending--;
	free(connection);
}

/* The longer the application has not read, the more seldom we look. */
static void
destroy_once_read(struct ipoib_timer *timer)
{
	struct ipoib_connection *connection = container_of(timer, struct ipoib_connection, timer);
	const uint64_t waited = timers_of(connection)->now - connection->last_used;

	if (connection->link->hooks->rc.has_arrivals(connection->end))
		ipoib_timer_start(timers_of(connection), timer,
				  RTE_MIN(FINISH_STEP + waited / 2, UNREAD_STEP_MAX),
				  destroy_once_read);
	else
		destroy(connection);
}

static void
flush(struct ipoib_connection *connection)
{
	const bool may_hold_buffer = connection->qp->state != IBV_QPS_RESET;

	connection->state = IPOIB_DRAINING;
	connection->last_used = timers_of(connection)->now;
	ipoib_cm_close(&connection->link->adapter->cm, connection);
	ipoib_timer_start(timers_of(connection), &connection->timer,
			  ipoib_qp_flush(connection->qp) == 0 && may_hold_buffer &&
					  !connection->took_last_buffer
				  ? LAST_BUFFER_TIME
				  : 0,
			  destroy_once_read);
}

static bool
is_sending(const struct ipoib_connection *connection)
{
	struct ipoib_rc_status status;

	connection->link->hooks->rc.reap(connection->end);
	status = connection->link->hooks->rc.status(connection->end);
	return status.posted != status.completed && !status.broken;
}

static void
flush_once_sent(struct ipoib_timer *timer)
{
	struct ipoib_connection *connection = container_of(timer, struct ipoib_connection, timer);

	if (is_sending(connection) && timers_of(connection)->now < connection->deadline)
		ipoib_timer_start(timers_of(connection), timer, FINISH_STEP, flush_once_sent);
	else
		flush(connection);
}

void
ipoib_connection_close(struct ipoib_connection *connection, bool finish_sending)
{
	struct ipoib_link *link = connection->link;

	if (ipoib_connection_is_live(connection)) {
		ipoib_count(&link->tables->counters, IPOIB_CONNECTIONS_CLOSED,
			    connection->state == IPOIB_CONNECTED);
		--*live_count(link, connection->is_outgoing);
		if (!connection->is_outgoing)
			link->connections.asked_by[connection->asker]--;
		link->connections.ending++;
		connection->state = IPOIB_FINISHING;
		connection->deadline = timers_of(connection)->now + FINISH_TIME;
		if (connection->remote != NULL)
			ipoib_remote_detach(connection);
	}
	if (connection->state == IPOIB_DRAINING)
		return;
	if (finish_sending)
		flush_once_sent(&connection->timer);
	else
		flush(connection);
}

static void
break_off(struct ipoib_connection *connection)
{
	if (!ipoib_connection_is_live(connection))
		return;
	ipoib_count(&connection->link->tables->counters, IPOIB_CONNECTIONS_BROKEN, 1);
	if (connection->remote != NULL)
		ipoib_remote_lost(connection, true);
	else
		ipoib_connection_close(connection, false);
}

void
ipoib_connection_event(struct ipoib_connection *connection, enum ibv_event_type event)
{
	connection->took_last_buffer |= event == IBV_EVENT_QP_LAST_WQE_REACHED;
	break_off(connection);
	if (connection->state == IPOIB_FINISHING)
		flush(connection);
	if (connection->took_last_buffer)
		ipoib_timer_start(timers_of(connection), &connection->timer, 0, destroy_once_read);
}

void
ipoib_connections_check(struct ipoib_link *link)
{
	struct ipoib_connection *connection;

	TAILQ_FOREACH(connection, &link->connections.all, entry)
		if (link->hooks->rc.status(connection->end).broken)
			break_off(connection);
}

static void
inspect(struct ipoib_connection *connection)
{
	struct ipoib_link *link = connection->link;
	const struct ipoib_rc_status status = link->hooks->rc.status(connection->end);
	const uint64_t idle_limit = IPOIB_MS(1000) * link->connections.idle_seconds *
				    (connection->is_outgoing ? 1 : INCOMING_IDLE_FACTOR);

	if (status.heard != connection->seen.heard)
		ipoib_hearing_note(link, connection->lid, rte_pmd_ipoib_qpn(connection->peer.qpn));
	if (status.posted != connection->seen.posted || status.heard != connection->seen.heard) {
		connection->seen = status;
		connection->last_used = link->adapter->timers.now;
	} else if (link->adapter->timers.now - connection->last_used >= idle_limit) {
		ipoib_count(&link->tables->counters, IPOIB_CONNECTIONS_REAPED, 1);
		ipoib_connection_close(connection, true);
	} else if (status.posted != status.completed) {
		/* The application may never transmit again, and so never free these. */
		ipoib_remote_tend(connection);
	}
}

static void
sweep(struct ipoib_timer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, connections.sweep);
	struct ipoib_connection *connection;

	TAILQ_FOREACH(connection, &link->connections.all, entry)
		if (connection->state == IPOIB_CONNECTED)
			inspect(connection);
	ipoib_connections_check(link);
	if (!TAILQ_EMPTY(&link->connections.all))
		ipoib_timer_start(&link->adapter->timers, timer, SWEEP_PERIOD, sweep);
}

void
ipoib_connections_close(struct ipoib_link *link, bool outgoing, uint32_t queues,
			bool finish_sending)
{
	struct ipoib_connection *connection;

	TAILQ_FOREACH(connection, &link->connections.all, entry)
		if (connection->is_outgoing == outgoing &&
		    (queues & RTE_BIT32(connection->queue)) != 0)
			ipoib_connection_close(connection, finish_sending);
}

void
ipoib_connections_destroy_all(struct ipoib_link *link)
{
	struct ipoib_connection *connection;
	struct ipoib_connection *next;
	int steps = 0;

	ipoib_connections_close(link, true, UINT32_MAX, true);
	RTE_TAILQ_FOREACH_SAFE(connection, &link->connections.all, entry, next) {
		while (connection->state == IPOIB_FINISHING && is_sending(connection) &&
		       steps++ < FINISH_STEPS_AT_STOP)
			rte_delay_us_sleep(FINISH_STEP);
		ipoib_connection_close(connection, false);
		destroy(connection);
	}
	ipoib_timer_stop(&link->connections.sweep);
}
