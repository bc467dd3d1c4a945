/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that wait for a path, and the order in which they leave once it is known. */

#ifndef IPOIB_HOLD_H
#define IPOIB_HOLD_H

#include "control/peers.h"
#include "shared/tables.h"

/* A little more than the SA client's patience, which starts only when a query's turn comes. */
#define IPOIB_HOLD_TIME IPOIB_MS(5000)

struct ipoib_held {
	TAILQ_ENTRY(ipoib_held) by_age; /* or among the unused */
	STAILQ_ENTRY(ipoib_held) of_peer;
	struct ipoib_peer *peer;
	struct rte_mbuf *mbuf;
	uint64_t since;
	uint16_t mbufs;
	uint8_t queue;
};

struct ipoib_hold {
	TAILQ_HEAD(, ipoib_held) by_age;
	TAILQ_HEAD(, ipoib_held) unused;
	TAILQ_HEAD(, ipoib_peer) turns; /* peers whose packets can leave, served in rotation */
	struct ipoib_timer expiry;
	struct ipoib_held entries[IPOIB_HOLD_PER_PORT];
};

void ipoib_hold_init(struct ipoib_hold *hold);
void ipoib_hold_add(struct ipoib_link *link, struct ipoib_peer *peer, struct rte_mbuf *m,
		    unsigned int queue);
void ipoib_hold_drop_all(struct ipoib_link *link, struct ipoib_peer *peer,
			 enum ipoib_counter reason);
/* Drops a packet that has a reservation, and is in no list and on no detour. */
void ipoib_hold_refuse(struct ipoib_link *link, struct rte_mbuf *m, enum ipoib_counter reason);
/*
 * Keeps room for newcomers. While the packets that wait for a path or a connection fill their
 * share, drops the oldest of the peer that has the most mbufs. Peers may be gone afterwards.
 */
void ipoib_hold_trim(struct ipoib_link *link);
void ipoib_hold_give_turn(struct ipoib_link *link, struct ipoib_peer *peer);

/* The next packet to send, or NULL. It stays on its peer's detour until ipoib_hold_settle(). */
struct rte_mbuf *ipoib_hold_take(struct ipoib_link *link, struct ipoib_peer **peer,
				 unsigned int *queue);
/* Counts a packet that was taken as sent or dropped. The peer may be gone afterwards. */
void ipoib_hold_settle(struct ipoib_link *link, struct ipoib_peer *peer, uint32_t mbufs,
		       enum ipoib_counter outcome);
/* The same for one that has gone on to wait for a connection, and keeps its reservation. */
void ipoib_hold_pass_on(struct ipoib_link *link, struct ipoib_peer *peer);
/* Whether the port or this peer is running out of room for packets that wait. */
bool ipoib_hold_is_filling(const struct ipoib_link *link, struct ipoib_peer *peer);

#endif /* IPOIB_HOLD_H */
