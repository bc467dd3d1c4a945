/* SPDX-License-Identifier: BSD-3-Clause */

/* One IPoIB interface as control sees it: a partition on an adapter's port. */

#ifndef IPOIB_LINK_H
#define IPOIB_LINK_H

#include "control/adapter.h"
#include "control/broadcast.h"
#include "control/hold.h"
#include "control/listeners.h"
#include "control/paths.h"
#include "control/relay.h"
#include "control/stations.h"

/* What control needs from the port's queues. It calls these with the adapter's lock held. */
struct ipoib_link_hooks {
	/* Resets the queues and brings them up. They may be up already. */
	int (*arm)(void *owner, const struct ipoib_qp_keys *keys);
	void (*disarm)(void *owner);
	void (*changed)(void *owner, const struct rte_pmd_ipoib_info *info, uint32_t speed_mbps);
	/* Writes a held packet's datagram, of at most IPOIB_MAX_DATAGRAM bytes. */
	enum ipoib_counter (*render)(void *owner, const struct rte_mbuf *m,
				     enum rte_pmd_ipoib_nd_form nd_form, uint8_t *datagram,
				     uint32_t *len);
	enum ipoib_counter (*deliver)(void *owner, const uint8_t *datagram, uint32_t len,
				      const struct rte_pmd_ipoib_sender *sender);
};

struct ipoib_link_config {
	const char *name;
	struct ipoib_adapter *adapter;
	struct ipoib_tables *tables;
	struct ibv_qp *qp; /* its number is in the link address, and it receives the groups */
	uint16_t pkey;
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
	struct rte_pmd_ipoib_info info;
	struct ipoib_sa_asker asker;
	struct ipoib_qp_keys keys;
	uint16_t refusal; /* the SA's status for the join that it refused last */

	struct ipoib_counters counters;
	struct ipoib_group broadcast;
	struct ipoib_groups groups;
	struct rte_ether_addr macs[IPOIB_MAX_MULTICAST_MACS];
	uint32_t mac_count;
	struct ipoib_paths paths;
	struct ipoib_stations stations;
	struct ipoib_relay relay;
	struct ipoib_hold hold;
	struct ipoib_peer peers[IPOIB_PEER_SLOTS];
};

static inline bool
ipoib_link_is_up(const struct ipoib_link *link)
{
	return link->info.link_state == RTE_PMD_IPOIB_LINK_UP;
}

/* For the ethdev. These take the adapter's lock, and log their failures. */
int ipoib_link_create(const struct ipoib_link_config *config, struct ipoib_link **created);
void ipoib_link_destroy(struct ipoib_link *link);
void ipoib_link_start(struct ipoib_link *link);
void ipoib_link_stop(struct ipoib_link *link);
/* Waits, for a bounded time, for the outcome of the join and of the default peer's path query. */
void ipoib_link_await(struct ipoib_link *link);

/* For the control thread. */
void ipoib_link_service(struct ipoib_link *link);
void ipoib_link_port_changed(struct ipoib_link *link);
void ipoib_link_joined(struct ipoib_link *link, const struct ipoib_route *group);
void ipoib_link_join_refused(struct ipoib_link *link, uint16_t status);
void ipoib_link_join_unanswered(struct ipoib_link *link);

/* link_log.c: one line on the link's state, with the cure if it is down. */
void ipoib_link_log_state(const struct ipoib_link *link);

#endif /* IPOIB_LINK_H */
