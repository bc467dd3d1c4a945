/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The SA keeps one JoinState for the whole port, so a leave would cut off the kernel too, which
 * never notices. The non-member bit, which Linux has no use for, tells whether it is safe to leave.
 *
 * We set that mark only when the port has no membership yet, and never renew it. Linux takes it
 * away: it learns the whole JoinState from the answer to its own join, and at once gives up the
 * bits that it did not ask for (get_leave_state() in multicast.c). So while the mark is there, the
 * kernel has not joined, for any interface or program in any namespace. Our leave names the mark,
 * and the SA refuses a leave that names a bit which the port lacks.
 *
 * A join of the kernel's between our look at the port and our mark goes unseen. So the mark follows
 * the look at once, or not at all, and no group gets its first while the kernel is likely to join.
 *
 * The groups that the kernel's interface is in whenever it is up are never left. There the bit is
 * renewed instead, and keeps the port receiving when the kernel leaves.
 */

#include <rte_random.h>

#include "control/link.h"

#define MARK IPOIB_JOIN_STATE(NON_MEMBER)
#define SEND_ONLY IPOIB_JOIN_STATE(SEND_ONLY_NON_MEMBER)

/*
 * Another agent on our port may leave a group at any time, and takes us with it. The kernel does
 * that after each event, in a race with our join. So joins follow an event closely at first, then
 * settle at a period. Refusals back off in the same way.
 */
#define FIRST_DELAY IPOIB_MS(500)
/* The SA refuses any join while it has lost sight of the port, however briefly. */
#define REFUSALS_BORNE 3
/* The absent groups that listed MACs could mean are looked for about 60 times a second at most. */
#define SHORTEST_PERHAPS_PERIOD IPOIB_MS(4000)
#define PERHAPS_PERIOD_PER_MAC IPOIB_MS(470)

void
ipoib_join_reset_backoff(struct ipoib_group *group)
{
	group->joining.next_delay = FIRST_DELAY;
}

void
ipoib_join_schedule(struct ipoib_group *group, uint64_t longest_delay,
		    void (*join)(struct ipoib_timer *timer))
{
	struct ipoib_destination *destination = &group->destination;
	const uint64_t delay = RTE_MIN(group->joining.next_delay, longest_delay);

	/* The jitter keeps a cluster's ports from all asking at once after a failover. */
	ipoib_timer_start(&destination->link->adapter->timers, &destination->timer,
			  delay - rte_rand_max(delay / 4), join);
	group->joining.next_delay = 3 * delay;
}

bool
ipoib_join_bears_refusal(struct ipoib_group *group)
{
	if (group->joining.refusals++ == 0)
		ipoib_join_reset_backoff(group);
	return group->joining.refusals <= REFUSALS_BORNE;
}

void
ipoib_join_accepted(struct ipoib_group *group)
{
	/* It was the refusal that hurried the joins. */
	if (group->joining.refusals > 0)
		group->joining.next_delay = IPOIB_REJOIN_PERIOD;
	group->joining.refusals = 0;
}

static struct ipoib_group *
group_of(struct ipoib_sa_query *query)
{
	return container_of(query, struct ipoib_group, destination.query);
}

static bool
is_ready(const struct ipoib_group *group)
{
	return group->destination.state == RTE_PMD_IPOIB_PEER_READY;
}

/* All hosts, all routers, and the solicited-node group of the port's link-local address. */
static bool
is_the_kernels_too(const struct ipoib_group *group)
{
	const uint64_t guid = ipoib_gid_guid(&group->destination.link->asker.gid);
	const uint64_t id = ipoib_gid_guid(&group->mgid);

	return id == 1 || id == 2 || id == (UINT64_C(0x1ff000000) | (guid & 0xffffff));
}

static void
submit(struct ipoib_group *group, const struct ipoib_sa_query_ops *ops)
{
	ipoib_sa_submit(&group->destination.link->adapter->sa, &group->destination.query, ops);
}

static void on_join_due(struct ipoib_timer *timer);

static void
schedule_next(struct ipoib_group *group)
{
	const uint64_t perhaps_period =
		RTE_MAX(SHORTEST_PERHAPS_PERIOD,
			group->destination.link->mac_count * PERHAPS_PERIOD_PER_MAC);

	ipoib_join_schedule(group,
			    group->joining.kind == IPOIB_JOIN_EXISTING && !is_ready(group)
				    ? perhaps_period
				    : IPOIB_REJOIN_PERIOD,
			    on_join_due);
}

static void
give_up(struct ipoib_group *group, const struct umad_sa_packet *reply)
{
	group->joining.refusals = 0;
	group->joining.has_send_only_record = false;
	ipoib_group_refused(group, reply == NULL ? "no answer from the SA"
						 : ipoib_sa_status_name(rte_be_to_cpu_16(
							   reply->mad_hdr.status)));
	schedule_next(group);
}

/* A group that is in use outlives an SA that is silent or in trouble. */
static void
on_failure(struct ipoib_group *group, const struct umad_sa_packet *reply)
{
	if (is_ready(group) &&
	    (reply == NULL || ipoib_sa_is_overloaded(reply) || ipoib_join_bears_refusal(group)))
		schedule_next(group);
	else
		give_up(group, reply);
}

static void
on_join_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_group *group = group_of(query);
	struct ipoib_joining *joining = &group->joining;
	struct ipoib_route route;

	if (reply != NULL)
		joining->was_refused = reply->mad_hdr.status != 0;
	if (reply == NULL || !ipoib_sa_decode_joined(reply, &group->mgid, &route)) {
		on_failure(group, reply);
		return;
	}
	ipoib_join_accepted(group);
	joining->is_renewal = true;
	if (joining->kind == IPOIB_JOIN_SEND_ONLY) {
		joining->has_send_only_record = true;
	} else {
		joining->is_marked = (ipoib_sa_decode_join_state(reply) & MARK) != 0;
		joining->is_shared |= !joining->is_marked;
	}
	ipoib_group_joined(group, &route);
	schedule_next(group);
}

static void
encode_join(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	const struct ipoib_group *group = group_of(query);
	const struct ipoib_link *link = group->destination.link;

	ipoib_sa_encode_join(mad, &link->asker, &group->mgid, group->joining.kind,
			     &link->broadcast.destination.route);
}

static void
encode_marked_join(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	encode_join(query, mad);
	ipoib_sa_add_join_state(mad, MARK);
}

static const struct ipoib_sa_query_ops plain_join = {.encode = encode_join, .done = on_join_reply};

static void
encode_first_try_marked(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	if (query->tries == 0)
		encode_marked_join(query, mad);
	else
		encode_join(query, mad);
}

static void
mark(struct ipoib_group *group)
{
	static const struct ipoib_sa_query_ops ops = {
		.encode = encode_first_try_marked,
		.done = on_join_reply,
		.urgent = true,
	};

	group->joining.is_marked = true;
	submit(group, &ops);
}

static void
encode_send_only_query(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	const struct ipoib_group *group = group_of(query);

	ipoib_sa_encode_member_query(mad, &group->destination.link->asker, &group->mgid, SEND_ONLY);
}

/* Linux sends as a send-only full member, so a send-only non-member's record is net_ipoib's. */
static void
on_send_only_record(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	if (reply == NULL)
		on_failure(group_of(query), reply);
	else if (reply->mad_hdr.status == 0)
		mark(group_of(query));
	else
		submit(group_of(query), &plain_join);
}

static void
encode_member_query(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	const struct ipoib_group *group = group_of(query);

	ipoib_sa_encode_member_query(mad, &group->destination.link->asker, &group->mgid, 0);
}

static void
on_member_record(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	static const struct ipoib_sa_query_ops send_only_query = {.encode = encode_send_only_query,
								  .done = on_send_only_record};
	struct ipoib_group *group = group_of(query);

	if (reply == NULL)
		on_failure(group, reply);
	else if (ipoib_sa_has_no_record(reply))
		mark(group);
	else
		submit(group, group->joining.is_marked ? &plain_join : &send_only_query);
}

/* After a refusal the join has the very form of Linux's, which every SA takes. */
static void
send_join(struct ipoib_group *group)
{
	static const struct ipoib_sa_query_ops lasting_join = {.encode = encode_marked_join,
							       .done = on_join_reply};
	static const struct ipoib_sa_query_ops member_query = {.encode = encode_member_query,
							       .done = on_member_record};
	const struct ipoib_link *link = group->destination.link;
	struct ipoib_joining *joining = &group->joining;
	const bool send_only = joining->kind == IPOIB_JOIN_SEND_ONLY;
	const bool may_mark = !send_only && !joining->was_refused;
	bool *has_claim = send_only ? &joining->has_send_only_claim : &joining->has_full_claim;

	if (!*has_claim)
		ipoib_claim(link, &group->mgid, send_only);
	*has_claim = true;
	if (!send_only && !joining->is_marked &&
	    link->adapter->timers.now < link->groups.kernel_joins_until)
		joining->is_shared = true;
	if (may_mark && is_the_kernels_too(group))
		submit(group, joining->is_renewal ? &lasting_join : &plain_join);
	else if (may_mark && link->groups.are_left && !joining->is_renewal && !joining->is_shared)
		submit(group, &member_query);
	else
		submit(group, &plain_join);
}

static void
encode_group_query(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	ipoib_sa_encode_group_query(mad, &group_of(query)->mgid);
}

static void
on_group_record(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	if (reply == NULL)
		on_failure(group_of(query), reply);
	else if (ipoib_sa_has_no_record(reply))
		give_up(group_of(query), reply);
	else
		send_join(group_of(query));
}

static void
join(struct ipoib_group *group)
{
	static const struct ipoib_sa_query_ops group_query = {
		.encode = encode_group_query,
		.done = on_group_record,
		.yields = true,
	};
	struct ipoib_joining *joining = &group->joining;

	if (!ipoib_link_is_up(group->destination.link))
		return;
	if (group->reasons == 0)
		joining->kind = IPOIB_JOIN_SEND_ONLY;
	else if (group->reasons == IPOIB_LISTEN_MAC_PERHAPS)
		joining->kind = IPOIB_JOIN_EXISTING;
	else
		joining->kind = IPOIB_JOIN_OR_CREATE;
	joining->is_renewal &= is_ready(group);
	group->was_sent_to = false;
	ipoib_destination_watch(&group->destination);
	ipoib_timer_stop(&group->destination.timer);
	/* OpenSM logs an error for each join of an absent group, and none for a look at it. */
	if (joining->kind != IPOIB_JOIN_OR_CREATE &&
	    (!joining->is_renewal || joining->refusals > 0))
		submit(group, &group_query);
	else
		send_join(group);
}

void
ipoib_join_afresh(struct ipoib_group *group)
{
	group->joining.is_renewal = false;
	ipoib_join_reset_backoff(group);
	join(group);
}

/* A send-only join is renewed too: the group may have died, and come back under another LID. */
static void
on_join_due(struct ipoib_timer *timer)
{
	struct ipoib_group *group = container_of(timer, struct ipoib_group, destination.timer);

	if (group->reasons != 0 ||
	    (is_ready(group) && (group->was_sent_to || group->joining.refusals > 0)))
		join(group);
}

void
ipoib_join_end_send_only(struct ipoib_group *group)
{
	struct ipoib_joining *joining = &group->joining;

	if (joining->has_send_only_claim)
		ipoib_unclaim(group->destination.link, &group->mgid, true);
	if (joining->has_send_only_record)
		ipoib_leave(group->destination.link, &group->mgid, SEND_ONLY);
	joining->has_send_only_claim = false;
	joining->has_send_only_record = false;
}

void
ipoib_join_end_full(struct ipoib_group *group)
{
	const struct ipoib_link *link = group->destination.link;
	struct ipoib_joining *joining = &group->joining;

	if (joining->has_full_claim)
		ipoib_unclaim(link, &group->mgid, false);
	if (joining->is_marked && link->groups.are_left && !is_the_kernels_too(group))
		ipoib_leave(link, &group->mgid, IPOIB_JOIN_STATE(FULL_MEMBER) | MARK);
	joining->has_full_claim = false;
	joining->is_marked = false;
	joining->is_shared = false;
}
