/* SPDX-License-Identifier: BSD-3-Clause */

/* A link is up when the port is active, the P_Key is present and the broadcast group is joined. */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_errno.h>
#include <rte_string_fns.h>

#include "control/link.h"
#include "shared/log.h"

#define AWAIT_SECONDS 2
#define CONTROLLED_QKEY 0x80000000

void
ipoib_link_publish(struct ipoib_link *link)
{
	IPOIB_LATCH_WRITE(&link->tables->info, &link->info);
	link->hooks->changed(link->owner, &link->info, link->adapter->port.speed_mbps);
}

static void
set_state(struct ipoib_link *link, enum rte_pmd_ipoib_link_state state)
{
	const bool is_news = state != link->info.link_state;

	link->info.link_state = state;
	__atomic_store_n(&link->tables->link_up, ipoib_link_is_up(link), __ATOMIC_RELAXED);
	if (is_news)
		ipoib_link_log_state(link);
	ipoib_link_publish(link);
	if (link->started && !ipoib_link_is_up(link))
		ipoib_adapter_check_port_soon(link->adapter);
}

static void
ask_for_everything(struct ipoib_link *link)
{
	ipoib_groups_join_all(link);
	ipoib_paths_ask_all(link);
}

static void
go_down(struct ipoib_link *link, enum rte_pmd_ipoib_link_state state)
{
	set_state(link, state);
	ipoib_broadcast_stop(link);
	ipoib_groups_withdraw_all(link);
	ipoib_paths_withdraw_all(link);
	ipoib_connections_close(link, false, UINT32_MAX, false);
	/* The queues are reset, because their P_Key index may come to mean another partition. */
	if (link->is_armed) {
		ipoib_relay_disarm(link);
		link->hooks->disarm(link->owner);
	}
	link->is_armed = false;
}

static void
fail(struct ipoib_link *link, int error)
{
	if (link->info.link_state != RTE_PMD_IPOIB_LINK_DEVICE_ERROR)
		IPOIB_LOG(ERR, link->name,
			  "cannot bring up the queue pairs with Q_Key 0x%08x: %s%s",
			  link->keys.qkey, rte_strerror(error),
			  error == EPERM && (link->keys.qkey & CONTROLLED_QKEY) != 0
				  ? ". A Q_Key with its top bit set needs CAP_NET_RAW"
				  : "");
	go_down(link, RTE_PMD_IPOIB_LINK_DEVICE_ERROR);
}

static int
arm_queues(struct ipoib_link *link)
{
	int ret = ipoib_relay_arm(link);

	/* Even if only in part, so that going down undoes it. */
	link->is_armed = true;
	return ret != 0 ? ret : link->hooks->arm(link->owner, &link->keys, UINT32_MAX);
}

void
ipoib_link_joined(struct ipoib_link *link, const struct ipoib_route *group)
{
	const uint16_t mtu = RTE_MIN((uint32_t)group->mtu, IPOIB_MAX_DATAGRAM) - IPOIB_HDR_LEN;
	int ret = 0;

	if (ipoib_link_is_up(link) &&
	    (group->qkey != link->keys.qkey || group->mtu != link->keys.longest_datagram))
		go_down(link, RTE_PMD_IPOIB_LINK_JOINING);
	if (!ipoib_link_is_up(link)) {
		link->keys.qkey = group->qkey;
		link->keys.longest_datagram = group->mtu;
		link->info.qkey = group->qkey;
		link->info.mtu = mtu;
		ret = arm_queues(link);
	}
	if (ret == 0)
		ret = ipoib_group_attach(&link->broadcast, group->dlid);
	if (ret == 0)
		ret = ipoib_destination_set_route(&link->broadcast.destination, group);
	if (ret != 0) {
		fail(link, -ret);
	} else if (!ipoib_link_is_up(link)) {
		set_state(link, RTE_PMD_IPOIB_LINK_UP);
		ask_for_everything(link);
	}
}

void
ipoib_link_join_refused(struct ipoib_link *link, bool is_news)
{
	/* Going down logs a new state, but not a new cause for the same one. */
	if (is_news && link->info.link_state == RTE_PMD_IPOIB_LINK_NO_GROUP)
		ipoib_link_log_state(link);
	go_down(link, RTE_PMD_IPOIB_LINK_NO_GROUP);
}

void
ipoib_link_join_unanswered(struct ipoib_link *link)
{
	/* The switches keep forwarding without a subnet manager, so a link that is up stays up. */
	if (!ipoib_link_is_up(link))
		set_state(link, RTE_PMD_IPOIB_LINK_NO_SM);
}

/* What keeps the link from even trying to join, or "joining" if nothing does. */
static enum rte_pmd_ipoib_link_state
obstacle(const struct ipoib_link *link, int pkey_index)
{
	const struct ipoib_ib_port *port = &link->adapter->port;

	if (!link->started)
		return RTE_PMD_IPOIB_LINK_STOPPED;
	if (link->adapter->failed)
		return RTE_PMD_IPOIB_LINK_DEVICE_ERROR;
	if (ipoib_gid_guid(&port->gid) == 0)
		return RTE_PMD_IPOIB_LINK_NO_GUID;
	if (port->state == IBV_PORT_INIT || port->state == IBV_PORT_ARMED)
		return RTE_PMD_IPOIB_LINK_NO_SM;
	if (port->state != IBV_PORT_ACTIVE)
		return RTE_PMD_IPOIB_LINK_PORT_DOWN;
	if (port->lid == 0)
		return RTE_PMD_IPOIB_LINK_EXTENDED_LID;
	return pkey_index < 0 ? RTE_PMD_IPOIB_LINK_NO_PKEY : RTE_PMD_IPOIB_LINK_JOINING;
}

void
ipoib_link_port_changed(struct ipoib_link *link)
{
	const struct ipoib_ib_port *port = &link->adapter->port;
	const int pkey_index = ipoib_ib_port_pkey_index(port, link->asker.pkey);
	const enum rte_pmd_ipoib_link_state state = obstacle(link, pkey_index);
	const bool stays_up = ipoib_link_is_up(link) && state == RTE_PMD_IPOIB_LINK_JOINING &&
			      pkey_index == link->keys.pkey_index &&
			      ipoib_gid_equal(&port->gid, &link->asker.gid);
	const uint16_t old_pkey = link->info.pkey;

	link->asker.gid = port->gid;
	link->asker.lid = port->lid;
	link->info.addr = ipoib_addr_make(link->qp->qp_num, &port->gid);
	link->info.addr.flags = ipoib_mode_flags(link);
	link->info.lid = port->lid;
	if (pkey_index >= 0) {
		link->keys.pkey_index = pkey_index;
		link->info.pkey = port->pkeys[pkey_index];
	}
	if (stays_up) {
		if (link->info.pkey != old_pkey)
			ipoib_link_log_membership(link);
		ipoib_link_publish(link);
		ask_for_everything(link);
	} else {
		go_down(link, state);
	}
	if (state == RTE_PMD_IPOIB_LINK_JOINING)
		ipoib_broadcast_join(link);
	ipoib_sa_watch_update(link->adapter);
}

void
ipoib_link_check_pkey(struct ipoib_link *link)
{
	struct ipoib_adapter *adapter = link->adapter;
	const uint16_t index = link->keys.pkey_index;
	rte_be16_t pkey;

	if (!link->is_armed ||
	    ibv_query_pkey(adapter->context, adapter->port_number, index, &pkey) != 0)
		return;
	/* Going down says goodbye to connections, which must not use that index either. */
	adapter->port.pkeys[index] = rte_be_to_cpu_16(pkey);
	if ((adapter->port.pkeys[index] | IPOIB_PKEY_FULL_MEMBER) != link->asker.pkey)
		go_down(link, RTE_PMD_IPOIB_LINK_JOINING);
}

static void
check_armed(struct ipoib_link *link, int arm_result)
{
	if (arm_result != 0) {
		fail(link, -arm_result);
		ipoib_broadcast_join(link);
	}
}

void
ipoib_link_rearm(struct ipoib_link *link, uint32_t which)
{
	if (ipoib_link_is_up(link))
		check_armed(link, link->hooks->arm(link->owner, &link->keys, which));
}

void
ipoib_link_service(struct ipoib_link *link)
{
	struct ipoib_tables *tables = link->tables;
	const uint32_t failed = __atomic_exchange_n(&tables->failed_queues, 0, __ATOMIC_RELAXED);

	if (failed != 0 && ipoib_link_is_up(link)) {
		check_armed(link, link->hooks->recover(link->owner, &link->keys, failed));
		ipoib_count(&tables->counters, IPOIB_QUEUE_RECOVERIES, __builtin_popcount(failed));
	}
	if (__atomic_exchange_n(&tables->connection_failed, false, __ATOMIC_ACQUIRE))
		ipoib_connections_check(link);
	if (__atomic_exchange_n(&tables->announced, false, __ATOMIC_RELAXED))
		ipoib_notices_spread_peers(link);
	ipoib_peers_service(link);
	while (!ipoib_relay_service(link)) {
		ipoib_count(&tables->counters, IPOIB_QUEUE_RECOVERIES, 1);
		check_armed(link, ipoib_relay_arm(link));
	}
}

int
ipoib_link_start(struct ipoib_link *link)
{
	int ret;

	ipoib_adapter_lock(link->adapter);
	ipoib_adapter_check_port(link->adapter);
	link->started = true;
	ret = ipoib_mode_start(link);
	link->started = ret == 0;
	ipoib_link_port_changed(link);
	ipoib_adapter_unlock(link->adapter);
	return ret;
}

static bool
is_unsettled(struct ipoib_link *link)
{
	const struct ipoib_tables *tables = link->tables;
	const rte_pmd_ipoib_peer_t peer = tables->loopback_peer != RTE_PMD_IPOIB_PEER_NONE
						  ? tables->loopback_peer
						  : tables->default_peer;
	const struct ipoib_destination *path;

	if (!ipoib_link_is_up(link) || peer == RTE_PMD_IPOIB_PEER_NONE)
		return link->info.link_state == RTE_PMD_IPOIB_LINK_JOINING;
	path = ipoib_peer_of(link, peer)->destination;
	return path != NULL && path->state == RTE_PMD_IPOIB_PEER_RESOLVING;
}

void
ipoib_link_await(struct ipoib_link *link)
{
	struct ipoib_adapter *adapter = link->adapter;
	struct timespec deadline;
	int error = 0;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += AWAIT_SECONDS;
	pthread_mutex_lock(&adapter->lock);
	while (is_unsettled(link) && error == 0)
		error = pthread_cond_clockwait(&adapter->round_done, &adapter->lock,
					       CLOCK_MONOTONIC, &deadline);
	pthread_mutex_unlock(&adapter->lock);
}

void
ipoib_link_stop(struct ipoib_link *link)
{
	ipoib_adapter_lock(link->adapter);
	link->started = false;
	ipoib_mode_stop(link);
	ipoib_timer_stop(&link->notices.spreading);
	ipoib_link_port_changed(link);
	/* Packets that are still on their way to control are dropped now, not later. */
	ipoib_peers_service(link);
	ipoib_adapter_unlock(link->adapter);
}

static void
init(struct ipoib_link *link, const struct ipoib_link_config *config)
{
	const struct ipoib_gid mgid = ipoib_broadcast_mgid(config->pkey);

	link->name = config->name;
	link->adapter = config->adapter;
	link->tables = config->tables;
	link->qp = config->qp;
	link->hooks = config->hooks;
	link->owner = config->owner;
	link->can_connect = config->can_connect;
	link->connections.limit = config->max_connections;
	link->connections.idle_seconds = config->idle_seconds;
	link->sa_rate = config->sa_rate;
	link->groups.are_left = config->leaves_groups;
	link->asker.pkey = config->pkey;
	link->pkey_if_hex = config->pkey_if_hex;
	link->keys.port = link->adapter->port_number;
	link->info.link_state = RTE_PMD_IPOIB_LINK_STOPPED;
	link->info.pkey = config->pkey;
	link->info.broadcast = ipoib_addr_make(IPOIB_MULTICAST_QPN, &mgid);
	link->info.ib_port = link->adapter->port_number;
	rte_strlcpy(link->info.ibdev, link->adapter->device, sizeof(link->info.ibdev));
	ipoib_broadcast_init(link);
	TAILQ_INIT(&link->groups.all);
	ipoib_paths_init(&link->paths);
	TAILQ_INIT(&link->connections.all);
	TAILQ_INIT(&link->peer_news);
	STAILQ_INIT(&link->address_handles.retired);
	ipoib_stations_init(&link->stations);
	ipoib_hold_init(&link->hold);
}

/* Without links it stays as it is, for the last leaves. */
static void
choose_sa_rate(struct ipoib_adapter *adapter)
{
	const struct ipoib_link *link;

	LIST_FOREACH(link, &adapter->links, entry)
		if (link == LIST_FIRST(&adapter->links) || link->sa_rate < adapter->sa.rate)
			adapter->sa.rate = link->sa_rate;
}

static void
free_link(struct ipoib_link *link)
{
	if (link->groups.claims_fd >= 0)
		close(link->groups.claims_fd);
	free(link);
}

int
ipoib_link_create(const struct ipoib_link_config *config, struct ipoib_link **created)
{
	/* Most of it is the peers, whose pages cost nothing until they are used. */
	struct ipoib_link *link = calloc(1, sizeof(*link));
	int ret;

	if (link == NULL)
		return -ENOMEM;
	init(link, config);
	ipoib_adapter_lock(link->adapter);
	link->groups.claims_fd = ipoib_claims_open(link->adapter);
	ret = link->groups.claims_fd < 0 ? link->groups.claims_fd : ipoib_relay_create(link);
	if (ret == 0 && link->tables->framing == IPOIB_FRAMING_ETHERNET)
		ret = ipoib_listen_to_all_hosts(link);
	if (ret == 0) {
		LIST_INSERT_HEAD(&link->adapter->links, link, entry);
		choose_sa_rate(link->adapter);
		ipoib_peer_table_open_broadcast(&link->tables->peers, &link->info.broadcast);
		ipoib_link_port_changed(link);
		ipoib_peers_service(link);
		*created = link;
	} else {
		ipoib_groups_free_all(link);
		ipoib_relay_destroy(link);
		free_link(link);
	}
	ipoib_adapter_unlock(config->adapter);
	return ret;
}

void
ipoib_link_destroy(struct ipoib_link *link)
{
	if (link == NULL)
		return;
	ipoib_link_stop(link);
	ipoib_adapter_lock(link->adapter);
	LIST_REMOVE(link, entry);
	choose_sa_rate(link->adapter);
	ipoib_stations_free_all(link);
	ipoib_groups_free_all(link);
	ipoib_paths_free_all(link);
	ipoib_timer_stop(&link->hearing.timer);
	ipoib_address_handles_destroy_all(link);
	ipoib_timer_stop(&link->notices.spreading);
	ipoib_relay_destroy(link);
	if (link->listens)
		ipoib_cm_agent_put(link->adapter);
	ipoib_adapter_unlock(link->adapter);
	free_link(link);
}
