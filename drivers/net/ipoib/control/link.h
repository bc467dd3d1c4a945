/* SPDX-License-Identifier: BSD-3-Clause */

/* One IPoIB interface as control sees it: a partition on an adapter's port. */

#ifndef IPOIB_LINK_H
#define IPOIB_LINK_H

#include "control/adapter.h"
#include "control/address_handles.h"
#include "control/broadcast.h"
#include "control/hearing.h"
#include "control/hold.h"
#include "control/listeners.h"
#include "control/mode.h"
#include "control/notices.h"
#include "control/paths.h"
#include "control/relay.h"
#include "control/remotes.h"
#include "control/stations.h"

#define IPOIB_MAX_CONNECTIONS 4096

struct ipoib_packet_shape {
	uint32_t len; /* as a datagram */
	bool may_connect;
};

/* What control needs from the port's queues. It calls these with the adapter's lock held. */
struct ipoib_link_hooks {
	/* Resets the queue pairs that have a bit in `which`, and brings them up. */
	int (*arm)(void *owner, const struct ipoib_qp_keys *keys, uint32_t which);
	/* The same after an error completion. It resets no more than it must. */
	int (*recover)(void *owner, const struct ipoib_qp_keys *keys, uint32_t which);
	void (*disarm)(void *owner);
	/* Returns once no transmit burst is left that could have missed what was published. */
	void (*await_bursts)(void *owner);
	void (*read_traffic)(void *owner, struct ipoib_traffic *traffic,
			     ipoib_sender_visitor *visit, void *context);
	void (*changed)(void *owner, const struct rte_pmd_ipoib_info *info, uint32_t speed_mbps);
	void (*has_peer_news)(void *owner); /* or news of the SA */
	struct ipoib_packet_shape (*measure)(void *owner, const struct rte_mbuf *m);
	/* Writes a held packet's datagram, of at most IPOIB_MAX_DATAGRAM bytes. */
	enum ipoib_counter (*render)(void *owner, const struct rte_mbuf *m,
				     enum rte_pmd_ipoib_nd_form nd_form, uint8_t *datagram,
				     uint32_t *len);
	/* To the application: a datagram or, with no sender, a finished frame. */
	enum ipoib_counter (*deliver)(void *owner, const uint8_t *bytes, uint32_t len,
				      const struct rte_pmd_ipoib_sender *sender);
	struct rte_mbuf *(*make_frame)(void *owner, const uint8_t *frame, uint32_t len);
	struct ipoib_rc_ops rc;
};

struct ipoib_link_config {
	const char *name;
	struct ipoib_adapter *adapter;
	struct ipoib_tables *tables;
	struct ibv_qp *qp; /* its number is in the link address, and it receives the groups */
	uint16_t pkey;
	uint16_t pkey_if_hex; /* see struct ipoib_devargs */
	bool can_connect;
	unsigned int max_connections;
	unsigned int idle_seconds;
	unsigned int sa_rate;
	bool leaves_groups;
	const struct ipoib_link_hooks *hooks;
	void *owner;
};

struct ipoib_link {
	LIST_ENTRY(ipoib_link) entry;
	const char *name;
	struct ipoib_adapter *adapter;
	struct ipoib_tables *tables;
	struct ibv_qp *qp;
	const struct ipoib_link_hooks *hooks;
	void *owner;

	bool started;
	bool is_armed;
	bool can_connect; /* the adapter has what connected mode needs */
	bool listens; /* for connections */
	uint32_t stopped_rx_queues;
	struct rte_pmd_ipoib_info info;
	struct ipoib_sa_asker asker;
	struct ipoib_qp_keys keys;
	unsigned int sa_rate; /* the adapter keeps to its links' lowest */
	uint16_t pkey_if_hex;
	uint16_t refusal; /* the SA's status for the join that it refused last */
	struct ipoib_route refusing_group; /* that group's record, or zeros if the SA gave none */

	bool has_met_extended_lid;
	bool keeps_peer_news;
	bool has_sa_news; /* the application has yet to hear that it answers, or does not */
	TAILQ_HEAD(, ipoib_peer)
	peer_news; /* those whose changes the application has yet to hear of */
	struct ipoib_group broadcast;
	struct ipoib_groups groups;
	struct rte_ether_addr macs[IPOIB_MAX_MULTICAST_MACS];
	uint32_t mac_count;
	struct ipoib_paths paths;
	struct ipoib_hearing hearing;
	struct ipoib_stations stations;
	struct ipoib_relay relay;
	struct ipoib_hold hold;
	struct ipoib_notices notices;
	struct ipoib_address_handles address_handles;
	struct ipoib_connections connections;
	bool remote_numbers[1 + IPOIB_MAX_CONNECTIONS]; /* which are taken */
	struct ipoib_peer peers[IPOIB_PEER_SLOTS];
};

static inline bool
ipoib_link_is_up(const struct ipoib_link *link)
{
	return link->info.link_state == RTE_PMD_IPOIB_LINK_UP;
}

/* Whether it opens connections, as opposed to only accepting them. */
static inline bool
ipoib_link_connects(const struct ipoib_link *link)
{
	return link->info.mode == RTE_PMD_IPOIB_MODE_CONNECTED && link->info.connected_mtu != 0;
}

/* For the ethdev. These take the adapter's lock, and log their failures. */
int ipoib_link_create(const struct ipoib_link_config *config, struct ipoib_link **created);
void ipoib_link_destroy(struct ipoib_link *link);
int ipoib_link_start(struct ipoib_link *link);
void ipoib_link_stop(struct ipoib_link *link);
/* Waits, for a bounded time, for the outcome of the join and of the default peer's path query. */
void ipoib_link_await(struct ipoib_link *link);

/* For whoever holds the lock. */
void ipoib_link_publish(struct ipoib_link *link);
/* Resets some of the queue pairs, if the link is up. */
void ipoib_link_rearm(struct ipoib_link *link, uint32_t which);

/* For the control thread. */
void ipoib_link_service(struct ipoib_link *link);
void ipoib_link_port_changed(struct ipoib_link *link);
/* Stops sending at once if the link's P_Key index has come to mean another partition. */
void ipoib_link_check_pkey(struct ipoib_link *link);
void ipoib_link_joined(struct ipoib_link *link, const struct ipoib_route *group);
void ipoib_link_join_refused(struct ipoib_link *link, bool is_news);
void ipoib_link_join_unanswered(struct ipoib_link *link);

/* link_log.c: one line on the link's state, with the cure if it is down. */
void ipoib_link_log_state(const struct ipoib_link *link);
/* A warning, if it is a limited member. */
void ipoib_link_log_membership(const struct ipoib_link *link);

#endif /* IPOIB_LINK_H */
