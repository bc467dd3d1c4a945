/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The SA shows a port's P_Key table only to those who have the subnet manager's key. But a path
 * needs a full member at one end, so only a full member has a path to itself. A port that is gone
 * has none either, which the path from our own port tells apart.
 */

#include "control/link.h"

#define LIFETIME IPOIB_MS(10000)
/* "Full" outlives its lifetime, while it is asked for again, only if used in this last part. */
#define USE_WINDOW (LIFETIME / 2)
#define RETRY_DELAY IPOIB_MS(1000)
/*
 * OpenSM may log an error for each query about a limited member. So that answer's lifetime doubles,
 * this often. An outdated "limited" lets nothing through that should be kept apart.
 */
#define MAX_DOUBLINGS 3u

static struct ipoib_path *
path_of_query(struct ipoib_sa_query *query)
{
	return container_of(query, struct ipoib_path, membership.query);
}

static bool
is_full_member(const struct ipoib_link *link)
{
	return (link->info.pkey & IPOIB_PKEY_FULL_MEMBER) != 0;
}

static void
await_next_use(const struct ipoib_destination *destination)
{
	const struct ipoib_peer *peer;

	LIST_FOREACH(peer, &destination->peers, entry)
		ipoib_peer_table_set_flag(&destination->link->tables->peers, peer->handle,
					  IPOIB_FLOW_MEMBERSHIP_WANTED, false);
}

static void
on_old(struct ipoib_timer *timer)
{
	await_next_use(&container_of(timer, struct ipoib_path, membership.lifetime)->destination);
}

static void ask(struct ipoib_path *path);

static void
on_use_window_over(struct ipoib_timer *timer)
{
	struct ipoib_path *path = container_of(timer, struct ipoib_path, membership.lifetime);

	if (path->membership.is_used)
		ask(path);
	else
		ipoib_membership_expire(path);
}

static void
watch_for_use(struct ipoib_timer *timer)
{
	struct ipoib_path *path = container_of(timer, struct ipoib_path, membership.lifetime);

	path->membership.is_used = false;
	await_next_use(&path->destination);
	ipoib_timer_start(&path->destination.link->adapter->timers, timer, USE_WINDOW,
			  on_use_window_over);
}

static void
keep_for(struct ipoib_path *path, uint64_t time)
{
	struct ipoib_timers *timers = &path->destination.link->adapter->timers;

	if (path->destination.membership == RTE_PMD_IPOIB_MEMBER_FULL)
		ipoib_timer_start(timers, &path->membership.lifetime,
				  time > USE_WINDOW ? time - USE_WINDOW : 0, watch_for_use);
	else
		ipoib_timer_start(timers, &path->membership.lifetime, time, on_old);
}

static void
publish(struct ipoib_destination *destination, enum rte_pmd_ipoib_membership membership)
{
	struct ipoib_peer *peer;

	destination->membership = membership;
	LIST_FOREACH(peer, &destination->peers, entry)
		ipoib_peer_publish(destination->link, peer);
}

static void
conclude(struct ipoib_path *path, enum rte_pmd_ipoib_membership membership)
{
	struct ipoib_destination *destination = &path->destination;
	unsigned int *repeats = &path->membership.repeats;

	if (membership == RTE_PMD_IPOIB_MEMBER_LIMITED && membership == destination->membership)
		*repeats = RTE_MIN(*repeats + 1, MAX_DOUBLINGS);
	else
		*repeats = 0;
	publish(destination, membership);
	keep_for(path,
		 membership == RTE_PMD_IPOIB_MEMBER_UNKNOWN ? RETRY_DELAY : LIFETIME << *repeats);
}

static void
encode_from_us(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	ipoib_path_encode(path_of_query(query), false, mad);
}

static void
on_path_from_us(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_path *path = path_of_query(query);
	struct ipoib_route route;

	if (reply != NULL && ipoib_sa_decode_path(reply, &route))
		conclude(path, is_full_member(path->destination.link) ? RTE_PMD_IPOIB_MEMBER_LIMITED
								      : RTE_PMD_IPOIB_MEMBER_FULL);
	else if (ipoib_sa_has_no_record(reply))
		conclude(path, RTE_PMD_IPOIB_MEMBER_UNKNOWN);
	else
		keep_for(path, RETRY_DELAY);
}

static const struct ipoib_sa_query_ops from_us = {.encode = encode_from_us,
						  .done = on_path_from_us};

static void
encode_from_itself(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	ipoib_path_encode(path_of_query(query), true, mad);
}

static void
on_path_from_itself(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_path *path = path_of_query(query);
	struct ipoib_route route;

	if (reply != NULL && ipoib_sa_decode_path(reply, &route))
		conclude(path, RTE_PMD_IPOIB_MEMBER_FULL);
	else if (ipoib_sa_has_no_record(reply))
		ipoib_sa_submit(&path->destination.link->adapter->sa, query, &from_us);
	else
		keep_for(path, RETRY_DELAY);
}

static void
ask(struct ipoib_path *path)
{
	static const struct ipoib_sa_query_ops from_itself = {.encode = encode_from_itself,
							      .done = on_path_from_itself};
	struct ipoib_membership_check *check = &path->membership;
	struct ipoib_link *link = path->destination.link;

	/* A limited member reaches full ones only, so its own path says it all. */
	if (ipoib_link_is_up(link) && !ipoib_sa_query_is_open(&check->query) &&
	    !ipoib_timer_is_running(&check->lifetime))
		ipoib_sa_submit(&link->adapter->sa, &check->query,
				is_full_member(link) ? &from_itself : &from_us);
}

void
ipoib_membership_want(struct ipoib_path *path)
{
	path->membership.is_used = true;
	ask(path);
}

void
ipoib_membership_expire(struct ipoib_path *path)
{
	ipoib_sa_cancel(&path->membership.query);
	ipoib_timer_stop(&path->membership.lifetime);
	if (path->destination.membership == RTE_PMD_IPOIB_MEMBER_FULL)
		publish(&path->destination, RTE_PMD_IPOIB_MEMBER_UNKNOWN);
	await_next_use(&path->destination);
}
