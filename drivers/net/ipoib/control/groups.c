/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_tailq.h>

#include "control/link.h"
#include "shared/log.h"

#define IDLE_TIME IPOIB_MS(20000)
/* Packets to a group that could not be joined are dropped for so long, before it is tried again. */
#define REFUSAL_TIME IPOIB_MS(1000)
#define LONGEST_REFUSAL_TIME IPOIB_MS(4000)
#define MISSES_PER_STEP 4
/* After that time. It is short, so that a scan of IPv6 addresses does not fill the table. */
#define IDLE_TIME_IF_ABSENT IPOIB_MS(1000)
/* From when the SA has let us into the broadcast group, as it then has the kernel. */
#define KERNELS_JOINING_TIME IPOIB_MS(3000)

static struct ipoib_group *
group_of(struct ipoib_destination *destination)
{
	return container_of(destination, struct ipoib_group, destination);
}

static struct ipoib_timers *
timers_of(const struct ipoib_group *group)
{
	return &group->destination.link->adapter->timers;
}

static int
compare_mgids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ipoib_gid));
}

int
ipoib_group_attach(struct ipoib_group *group, uint16_t mlid)
{
	struct ibv_qp *qp = group->destination.link->qp;
	union ibv_gid mgid;
	int error = 0;

	if (mlid == group->attached_mlid)
		return 0;
	memcpy(mgid.raw, &group->mgid, sizeof(mgid.raw));
	if (group->attached_mlid != 0)
		ibv_detach_mcast(qp, &mgid, group->attached_mlid);
	if (mlid != 0)
		error = ibv_attach_mcast(qp, &mgid, mlid);
	group->attached_mlid = error == 0 ? mlid : 0;
	return -error;
}

static void
release_own_peer(struct ipoib_group *group)
{
	struct ipoib_tables *tables = group->destination.link->tables;

	if (group->own_peer == RTE_PMD_IPOIB_PEER_NONE)
		return;
	ipoib_key_map_remove(tables->peer_of_mac, ipoib_mgid_key(&group->mgid), group->own_peer);
	ipoib_peer_table_release(&tables->peers, group->own_peer);
	group->own_peer = RTE_PMD_IPOIB_PEER_NONE;
}

static void
free_group(struct ipoib_group *group)
{
	struct ipoib_groups *groups = &group->destination.link->groups;

	ipoib_destination_fini(&group->destination);
	ipoib_timer_stop(&group->refusal);
	ipoib_timer_stop(&group->idle);
	tdelete(group, &groups->by_mgid, compare_mgids);
	TAILQ_REMOVE(&groups->all, group, entry);
	groups->count--;
	ipoib_reporters_free(&group->reporters);
	free(group);
}

static void
on_idle(struct ipoib_timer *timer)
{
	struct ipoib_group *group = container_of(timer, struct ipoib_group, idle);

	release_own_peer(group);
	ipoib_join_end_send_only(group);
	if (group->reasons != 0)
		return;
	ipoib_join_end_full(group);
	if (LIST_EMPTY(&group->destination.peers))
		free_group(group);
	else
		ipoib_destination_withdraw(&group->destination, RTE_PMD_IPOIB_PEER_RESOLVING,
					   IPOIB_TX_NO_GROUP);
}

static void
on_refusal_over(struct ipoib_timer *timer)
{
	ipoib_destination_set_refusing(
		&container_of(timer, struct ipoib_group, refusal)->destination, false);
}

void
ipoib_group_refused(struct ipoib_group *group, const char *cause)
{
	const uint64_t time =
		RTE_MIN(REFUSAL_TIME * (1 + group->misses / MISSES_PER_STEP), LONGEST_REFUSAL_TIME);
	char mgid[IPOIB_GID_TEXT_SIZE];

	if (group->joining.kind == IPOIB_JOIN_OR_CREATE && !group->was_refused) {
		IPOIB_LOG(
			WARNING, group->destination.link->name,
			"cannot join the group %s: %s. Will try again; check the subnet manager's "
			"log, and with 'saquery -g' whether it has run out of groups",
			ipoib_gid_format(mgid, &group->mgid), cause);
		group->was_refused = true;
	}
	group->misses++;
	ipoib_group_attach(group, 0);
	ipoib_destination_withdraw(&group->destination, RTE_PMD_IPOIB_PEER_UNREACHABLE,
				   IPOIB_TX_NO_GROUP);
	ipoib_timer_start(timers_of(group), &group->refusal, time, on_refusal_over);
	ipoib_timer_start(timers_of(group), &group->idle, time + IDLE_TIME_IF_ABSENT, on_idle);
}

void
ipoib_group_joined(struct ipoib_group *group, const struct ipoib_route *route)
{
	int ret = ipoib_group_attach(group, group->reasons != 0 ? route->dlid : 0);

	if (ret == 0)
		ret = ipoib_destination_set_route(&group->destination, route);
	if (ret != 0) {
		ipoib_group_refused(group, rte_strerror(-ret));
		return;
	}
	group->was_refused = false;
	group->misses = 0;
}

static void
on_send(struct ipoib_destination *destination)
{
	struct ipoib_group *group = group_of(destination);

	if (destination->refusing)
		return;
	group->was_sent_to = true;
	ipoib_timer_start(timers_of(group), &group->idle, IDLE_TIME, on_idle);
	if (!ipoib_sa_query_is_open(&destination->query) &&
	    (destination->state != RTE_PMD_IPOIB_PEER_READY ||
	     !ipoib_timer_is_running(&destination->timer)))
		ipoib_join_afresh(group);
}

static void
free_once_idle(struct ipoib_destination *destination)
{
	struct ipoib_group *group = group_of(destination);

	if (!ipoib_timer_is_running(&group->idle))
		ipoib_timer_start(timers_of(group), &group->idle, 0, on_idle);
}

struct ipoib_group *
ipoib_group_find(struct ipoib_link *link, const struct ipoib_gid *mgid)
{
	struct ipoib_group **found = tfind(mgid, &link->groups.by_mgid, compare_mgids);

	return found != NULL ? *found : NULL;
}

static struct ipoib_group *
add_group(struct ipoib_link *link, const struct ipoib_gid *mgid)
{
	static const struct ipoib_destination_ops ops = {
		.ask = on_send,
		.used = on_send,
		.abandoned = free_once_idle,
		.no_route = IPOIB_TX_NO_GROUP,
	};
	struct ipoib_group *group = calloc(1, sizeof(*group));

	if (group == NULL)
		return NULL;
	group->mgid = *mgid;
	group->destination.link = link;
	group->destination.ops = &ops;
	if (tsearch(group, &link->groups.by_mgid, compare_mgids) == NULL) {
		free(group);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&link->groups.all, group, entry);
	link->groups.count++;
	free_once_idle(&group->destination);
	return group;
}

struct ipoib_destination *
ipoib_group_get(struct ipoib_link *link, const struct ipoib_gid *mgid)
{
	struct ipoib_group *group = ipoib_group_find(link, mgid);

	if (ipoib_gid_equal(mgid, &link->broadcast.mgid))
		return &link->broadcast.destination;
	if (group == NULL && link->groups.count - link->groups.listened_to < IPOIB_MAX_GROUPS)
		group = add_group(link, mgid);
	return group != NULL ? &group->destination : NULL;
}

rte_pmd_ipoib_peer_t
ipoib_group_own_peer(struct ipoib_link *link, const struct ipoib_gid *mgid)
{
	const struct rte_pmd_ipoib_addr addr = ipoib_addr_make(IPOIB_MULTICAST_QPN, mgid);
	struct ipoib_destination *destination = ipoib_group_get(link, mgid);
	struct ipoib_group *group;

	if (destination == NULL)
		return RTE_PMD_IPOIB_PEER_NONE;
	group = group_of(destination);
	/* If the map has no room, each packet comes through control. That is only slower. */
	if (group->own_peer == RTE_PMD_IPOIB_PEER_NONE &&
	    ipoib_peer_table_open(&link->tables->peers, &addr, &group->own_peer) == 0)
		ipoib_key_map_set(link->tables->peer_of_mac, ipoib_mgid_key(mgid), group->own_peer);
	return group->own_peer;
}

static void
set_reasons(struct ipoib_group *group, unsigned int reasons)
{
	const unsigned int before = group->reasons;

	group->reasons = reasons;
	group->destination.link->groups.listened_to += (reasons != 0) - (before != 0);
	if (reasons == 0) {
		ipoib_group_attach(group, 0);
		free_once_idle(&group->destination);
	} else if (reasons != before && (before & ~IPOIB_LISTEN_MAC_PERHAPS) == 0) {
		/* Packets need not be turned away any longer: this join may create the group. */
		ipoib_destination_set_refusing(&group->destination, false);
		ipoib_join_afresh(group);
	}
}

int
ipoib_group_listen(struct ipoib_link *link, const struct ipoib_gid *mgid,
		   enum ipoib_group_reason reason, bool listens)
{
	struct ipoib_group *group = ipoib_group_find(link, mgid);

	if (!listens) {
		if (group != NULL)
			set_reasons(group, group->reasons & ~reason);
		return 0;
	}
	if ((group == NULL || group->reasons == 0) && link->groups.listened_to == IPOIB_MAX_GROUPS)
		return -ENOSPC;
	if (group == NULL)
		group = add_group(link, mgid);
	if (group == NULL)
		return -ENOMEM;
	set_reasons(group, group->reasons | reason);
	return 0;
}

void
ipoib_groups_note_event(struct ipoib_link *link)
{
	if (link->started)
		link->groups.kernel_joins_until = IPOIB_NEVER;
}

static void
time_kernels_joins(struct ipoib_link *link)
{
	link->groups.kernel_joins_until = RTE_MIN(link->groups.kernel_joins_until,
						  link->adapter->timers.now + KERNELS_JOINING_TIME);
}

void
ipoib_groups_join_all(struct ipoib_link *link)
{
	struct ipoib_group *group;

	time_kernels_joins(link);
	TAILQ_FOREACH(group, &link->groups.all, entry)
		if (group->reasons != 0 || group->destination.state == RTE_PMD_IPOIB_PEER_READY)
			ipoib_join_afresh(group);
}

void
ipoib_groups_withdraw_all(struct ipoib_link *link)
{
	struct ipoib_group *group;

	if (!link->started)
		time_kernels_joins(link);
	TAILQ_FOREACH(group, &link->groups.all, entry) {
		ipoib_join_end_send_only(group);
		if (!link->started || group->reasons == 0)
			ipoib_join_end_full(group);
		ipoib_group_attach(group, 0);
		ipoib_destination_withdraw(&group->destination, RTE_PMD_IPOIB_PEER_RESOLVING,
					   IPOIB_TX_LINK_DOWN);
	}
}

void
ipoib_groups_free_all(struct ipoib_link *link)
{
	struct ipoib_group *group;
	struct ipoib_group *next;

	RTE_TAILQ_FOREACH_SAFE(group, &link->groups.all, entry, next)
		free_group(group);
}
