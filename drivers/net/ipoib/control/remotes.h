/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An interface that accepts connections, as all of its handles share it: the connection that each
 * transmit queue has to it, and the back-off after a failure. It is served by UD meanwhile.
 */

#ifndef IPOIB_REMOTES_H
#define IPOIB_REMOTES_H

#include "control/connections.h"
#include "control/peers.h"
#include "shared/tables.h"

struct ipoib_remote {
	LIST_ENTRY(ipoib_remote) entry; /* among its destination's */
	struct ipoib_destination *destination;
	uint32_t qpn;
	unsigned int peers;
	uint16_t number; /* 0 while it has no connection */
	uint16_t max_len; /* what it announced last */
	bool has_failed; /* and not succeeded since, so no long packet is held for it */
	uint8_t quick_retries;
	uint64_t delay; /* of the next back-off */
	struct ipoib_timer back_off;
	struct ipoib_timer reaper;
	struct ipoib_connection *connections[IPOIB_MAX_QUEUES];
};

/* Adds what connected mode means for a peer whose path is ready. */
void ipoib_remote_describe(struct ipoib_link *link, struct ipoib_peer *peer,
			   struct ipoib_peer_path *path);
/* On any queue. Takes NULL too. */
bool ipoib_remote_is_connected(const struct ipoib_remote *remote);
void ipoib_remote_release(struct ipoib_peer *peer);
/* Opens the queue's connection, unless it has one or should not try. */
void ipoib_remote_connect(struct ipoib_link *link, struct ipoib_peer *peer, unsigned int queue);
/*
 * Takes a held packet that is too long for UD, and its reservation. It is sent, kept for the
 * connection, or dropped and counted.
 */
void ipoib_remote_send(struct ipoib_link *link, struct ipoib_peer *peer, unsigned int queue,
		       struct rte_mbuf *m);

/* Of the packets that are kept for a connection. */
uint32_t ipoib_remote_waiting_mbufs(const struct ipoib_connection *connection);
void ipoib_remote_drop_oldest(struct ipoib_connection *connection, enum ipoib_counter reason);

/* For a path that has changed or gone. */
void ipoib_remotes_disconnect(struct ipoib_destination *destination);
/* Its port has connected to us, so it is worth trying again at once. */
void ipoib_remotes_greet(struct ipoib_destination *destination);
void ipoib_remotes_free_all(struct ipoib_destination *destination);

/* For an outgoing connection: the CM's `replied` and `ended`. */
uint16_t ipoib_remote_replied(void *connection, const struct ipoib_cm_message *rep);
void ipoib_remote_ended(struct ipoib_connection *connection, enum ipoib_cm_ending ending);
/* Closes one that was up, and decides when the next may be tried. */
void ipoib_remote_lost(struct ipoib_connection *connection, bool doubt_path);
/* Takes it from its lcore and its remote, for good. */
void ipoib_remote_detach(struct ipoib_connection *connection);
/* Frees what it has sent and sends what waits for it, in its lcore's stead. */
void ipoib_remote_tend(struct ipoib_connection *connection);

#endif /* IPOIB_REMOTES_H */
