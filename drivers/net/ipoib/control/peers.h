/* SPDX-License-Identifier: BSD-3-Clause */

/* Control's side of the peer table: each handle's destination, and the packets that wait for it. */

#ifndef IPOIB_PEERS_H
#define IPOIB_PEERS_H

#include "control/destination.h"

struct ipoib_peer {
	rte_pmd_ipoib_peer_t handle; /* none while control does not know the slot */
	struct rte_pmd_ipoib_addr addr;
	uint16_t lid; /* stands in for a GID of zero */
	enum rte_pmd_ipoib_nd_form nd_form;
	bool has_turn;
	bool has_news;
	uint32_t told; /* a digest of what the application was last told */
	uint32_t relayed; /* packets since the direct way was last open */
	struct ipoib_destination *destination; /* NULL until there is a use for one */
	struct ipoib_station *station;
	struct ipoib_remote *remote; /* NULL if it is served by UD alone */
	LIST_ENTRY(ipoib_peer) entry; /* among its destination's */
	TAILQ_ENTRY(ipoib_peer) turn;
	TAILQ_ENTRY(ipoib_peer) news;
	STAILQ_HEAD(, ipoib_held) held;
};

/* The handle's slot must not have been recycled. */
struct ipoib_peer *ipoib_peer_of(struct ipoib_link *link, rte_pmd_ipoib_peer_t handle);
/* Writes what its destination knows into the table. */
void ipoib_peer_publish(struct ipoib_link *link, struct ipoib_peer *peer);
/* Takes the next step after any change: sending held packets, going direct, or going away. */
void ipoib_peer_advance(struct ipoib_link *link, struct ipoib_peer *peer);
void ipoib_peer_refresh(struct ipoib_peer *peer);

/* The oldest peer that the application has yet to hear of, or none. */
rte_pmd_ipoib_peer_t ipoib_peers_take_news(struct ipoib_link *link);
/* Sends a packet from control. It must have a reservation among the held ones. */
void ipoib_peers_send(struct ipoib_link *link, rte_pmd_ipoib_peer_t handle, struct rte_mbuf *m,
		      unsigned int queue);
/* Works off what lcores have asked for. */
void ipoib_peers_service(struct ipoib_link *link);

#endif /* IPOIB_PEERS_H */
