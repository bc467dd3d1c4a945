/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A link's connections, opened and accepted, from the first CM message until the queue pair is
 * gone.
 *
 * One that ends lets its sends finish if it can, and is flushed. Its queue pair is destroyed once
 * the adapter has said that it takes no more buffers, and the application has read what it
 * received.
 */

#ifndef IPOIB_CONNECTIONS_H
#define IPOIB_CONNECTIONS_H

#include "control/cm.h"
#include "shared/peer_table.h"
#include "shared/rc_end.h"

struct ipoib_link;
struct ipoib_remote;

enum ipoib_connection_state {
	IPOIB_CONNECTING,
	IPOIB_CONNECTED,
	IPOIB_FINISHING,
	IPOIB_DRAINING,
};

struct ipoib_connection {
	TAILQ_ENTRY(ipoib_connection) entry;
	struct ipoib_link *link;
	struct ipoib_rc_end *end;
	struct ibv_qp *qp;
	enum ipoib_connection_state state;
	bool is_outgoing;
	bool is_lent;
	bool took_last_buffer;
	uint8_t queue; /* for transmit if it is outgoing, else for receive */
	struct rte_pmd_ipoib_addr peer;
	uint16_t lid;
	uint16_t asker; /* of an incoming one: the first LID of the port that asked for it */
	uint32_t max_len; /* that the receiving side takes */
	uint32_t psn; /* the first that we expect */
	struct ipoib_remote *remote; /* of an outgoing one, until it ends */

	struct ipoib_rc_status seen; /* by the last sweep */
	uint64_t created;
	uint64_t last_used;
	uint64_t deadline;
	struct ipoib_timer timer;

	/* Packets that are too long for UD. Each holds one of the port's reservations. */
	struct rte_mbuf **waiting;
	uint32_t first_waiting;
	uint32_t waiting_count;
};

struct ipoib_connections {
	TAILQ_HEAD(, ipoib_connection) all;
	unsigned int limit; /* for each direction */
	unsigned int idle_seconds;
	unsigned int outgoing;
	unsigned int incoming;
	unsigned int ending;
	uint16_t asked_by[UINT16_MAX + 1]; /* how many of the incoming ones each LID has */
	struct ipoib_timer sweep;
};

static inline bool
ipoib_connection_is_live(const struct ipoib_connection *connection)
{
	return connection->state <= IPOIB_CONNECTED;
}

/* NULL past the limit, or if verbs refuses. Either is counted. */
struct ipoib_connection *ipoib_connection_create(struct ipoib_link *link, bool is_outgoing,
						 unsigned int queue,
						 const struct rte_pmd_ipoib_addr *peer,
						 uint16_t lid);
/* Our part of a REQ or a REP. */
void ipoib_connection_describe(const struct ipoib_connection *connection,
			       struct ipoib_cm_message *message);
/* Brings the queue pair up, given the peer's REQ or REP. Returns 0, or a reason to refuse. */
uint16_t ipoib_connection_establish(struct ipoib_connection *connection,
				    const struct ipoib_route *route,
				    const struct ipoib_cm_message *message);
/* Starts to end it. It is never freed before this returns. */
void ipoib_connection_close(struct ipoib_connection *connection, bool finish_sending);
/* For an asynchronous event on its queue pair. */
void ipoib_connection_event(struct ipoib_connection *connection, enum ibv_event_type event);
/* Closes those that an lcore has found broken. */
void ipoib_connections_check(struct ipoib_link *link);
/* Those of one direction whose queue has a bit in `queues`. */
void ipoib_connections_close(struct ipoib_link *link, bool outgoing, uint32_t queues,
			     bool finish_sending);
/* Ends and frees all, within a bounded time. The shared receive queues must go next. */
void ipoib_connections_destroy_all(struct ipoib_link *link);

/* incoming.c: the CM's `requested`. */
uint16_t ipoib_connection_requested(struct ipoib_cm *cm, const struct ipoib_cm_message *req,
				    const struct ipoib_cm_address *from,
				    struct ipoib_cm_message *rep, void **owner);

#endif /* IPOIB_CONNECTIONS_H */
