/* SPDX-License-Identifier: BSD-3-Clause */

/* A port or a group that the SA tells us how to reach, and the peers that wait for the answer. */

#ifndef IPOIB_DESTINATION_H
#define IPOIB_DESTINATION_H

#include "control/sa_client.h"
#include "shared/peer_table.h"

struct ipoib_adapter;
struct ipoib_link;
struct ipoib_destination;

/* What differs between a path and a group. */
struct ipoib_destination_ops {
	/* A peer needs the route, or doubts it. A known route stays in use meanwhile. */
	void (*ask)(struct ipoib_destination *destination);
	/* A packet has come for a peer that was watched, or has passed through control. */
	void (*used)(struct ipoib_destination *destination);
	/* Its last peer has gone. It must not be freed yet: the caller may walk its peers. */
	void (*abandoned)(struct ipoib_destination *destination);
	enum ipoib_counter no_route;
};

struct ipoib_destination {
	struct ipoib_link *link;
	const struct ipoib_destination_ops *ops;
	LIST_HEAD(, ipoib_peer) peers;
	LIST_HEAD(, ipoib_remote) remotes;
	enum rte_pmd_ipoib_peer_state state;
	enum rte_pmd_ipoib_membership membership; /* of a port, if somebody has asked */
	bool refusing; /* packets are dropped at once, and cause no new query */
	bool is_suspended; /* it is ready, but packets are held until the route is confirmed */
	struct ipoib_timer suspension; /* runs once a packet waits */
	/* Valid while the state is "ready". The vector lacks the QPN, which is each peer's own. */
	struct ipoib_route route;
	struct ibv_ah_attr ah_attr;
	struct mlx5_wqe_av av;
	uint32_t address_handle; /* the portable datapath's */

	struct ipoib_sa_query query;
	struct ipoib_timer timer;
};

struct ibv_ah_attr ipoib_route_attributes(const struct ipoib_adapter *adapter,
					  const struct ipoib_route *route);

/* Makes it ready. Its peers switch to the route, and their held packets leave. */
int ipoib_destination_set_route(struct ipoib_destination *destination,
				const struct ipoib_route *route);
/* Takes the route away, stops asking for one, and drops the held packets. */
void ipoib_destination_withdraw(struct ipoib_destination *destination,
				enum rte_pmd_ipoib_peer_state state, enum ipoib_counter reason);
void ipoib_destination_set_refusing(struct ipoib_destination *destination, bool refusing);
/* Holds the packets of a ready destination, until it gets a route, loses it or is resumed. */
void ipoib_destination_suspend(struct ipoib_destination *destination);
/* Goes on with the known route. A released peer that holds no packet may be freed. */
void ipoib_destination_resume(struct ipoib_destination *destination);
/* Frees what it holds. It must have no peers. */
void ipoib_destination_fini(struct ipoib_destination *destination);
/* Has the next packet reported, unless it goes by a connection, which finds faults by itself. */
void ipoib_destination_watch(struct ipoib_destination *destination);

#endif /* IPOIB_DESTINATION_H */
