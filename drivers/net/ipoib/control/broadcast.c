/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"

#define RETRY_PERIOD IPOIB_MS(4000)

static struct ipoib_link *
link_of(struct ipoib_sa_query *query)
{
	return container_of(query, struct ipoib_destination, query)->link;
}

/*
 * The group is the administrator's to define, so this join cannot create it. A renewal adds the bit
 * that outlasts the kernel's leave; see joins.c. Other joins have the very form of Linux's.
 */
static void
encode(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	const struct ipoib_link *link = link_of(query);

	ipoib_sa_encode_join(mad, &link->asker, &link->broadcast.mgid, IPOIB_JOIN_EXISTING, NULL);
	if (ipoib_link_is_up(link) && link->broadcast.joining.refusals == 0)
		ipoib_sa_add_join_state(mad, IPOIB_JOIN_STATE(NON_MEMBER));
}

static void on_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply);
static void join(struct ipoib_timer *timer);

static const struct ipoib_sa_query_ops join_query = {
	.encode = encode, .done = on_reply, .urgent = true};

static void
schedule_join(struct ipoib_link *link)
{
	ipoib_join_schedule(&link->broadcast,
			    ipoib_link_is_up(link) ? IPOIB_REJOIN_PERIOD : RETRY_PERIOD, join);
}

static void
encode_group_query(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	ipoib_sa_encode_group_query(mad, &link_of(query)->broadcast.mgid);
}

static void
on_search_result(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_link *link = link_of(query);

	if (ipoib_sa_has_no_record(reply))
		schedule_join(link);
	else
		ipoib_sa_submit(&link->adapter->sa, query, &join_query);
}

/* OpenSM logs an error for each join of an absent group, and none for a look at it. */
static void
join(struct ipoib_timer *timer)
{
	static const struct ipoib_sa_query_ops search = {
		.encode = encode_group_query, .done = on_search_result, .urgent = true};
	struct ipoib_destination *group = container_of(timer, struct ipoib_destination, timer);
	const struct ipoib_link *link = group->link;
	const bool is_absent = link->info.link_state == RTE_PMD_IPOIB_LINK_NO_GROUP &&
			       link->refusal == IPOIB_SA_STATUS(INSUF_COMPS);

	ipoib_timer_stop(timer);
	ipoib_sa_submit(&link->adapter->sa, &group->query, is_absent ? &search : &join_query);
}

static void
on_group_record(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_link *link = link_of(query);

	if (reply == NULL ||
	    !ipoib_sa_decode_joined(reply, &link->broadcast.mgid, &link->refusing_group))
		link->refusing_group = (struct ipoib_route){0};
	ipoib_link_join_refused(link, true);
	schedule_join(link);
}

/* The status does not say what the port lacks, so the operator is given the group's values too. */
static void
on_refusal(struct ipoib_link *link, uint16_t status)
{
	static const struct ipoib_sa_query_ops ops = {
		.encode = encode_group_query, .done = on_group_record, .urgent = true};
	const bool is_news =
		status != link->refusal || link->info.link_state != RTE_PMD_IPOIB_LINK_NO_GROUP;

	link->refusal = status;
	if (is_news && status != IPOIB_SA_STATUS(INSUF_COMPS)) {
		ipoib_sa_submit(&link->adapter->sa, &link->broadcast.destination.query, &ops);
		return;
	}
	ipoib_link_join_refused(link, is_news);
	schedule_join(link);
}

static void
on_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_link *link = link_of(query);
	struct ipoib_route route;

	if (reply == NULL || (ipoib_link_is_up(link) && ipoib_sa_is_overloaded(reply))) {
		ipoib_link_join_unanswered(link);
	} else if (ipoib_sa_decode_joined(reply, &link->broadcast.mgid, &route)) {
		ipoib_join_accepted(&link->broadcast);
		ipoib_link_joined(link, &route);
	} else if (!ipoib_link_is_up(link) || !ipoib_join_bears_refusal(&link->broadcast)) {
		on_refusal(link, rte_be_to_cpu_16(reply->mad_hdr.status));
		return;
	}
	schedule_join(link);
}

/* The link decides when to join and when to stop, whatever the peers do. */
static void
ignore(struct ipoib_destination *destination __rte_unused)
{
}

void
ipoib_broadcast_init(struct ipoib_link *link)
{
	static const struct ipoib_destination_ops ops = {ignore, ignore, ignore, IPOIB_TX_NO_GROUP};

	link->broadcast.mgid = *ipoib_addr_gid(&link->info.broadcast);
	link->broadcast.destination.link = link;
	link->broadcast.destination.ops = &ops;
}

void
ipoib_broadcast_join(struct ipoib_link *link)
{
	ipoib_join_reset_backoff(&link->broadcast);
	join(&link->broadcast.destination.timer);
}

void
ipoib_broadcast_stop(struct ipoib_link *link)
{
	link->broadcast.joining.refusals = 0;
	ipoib_group_attach(&link->broadcast, 0);
	ipoib_destination_withdraw(&link->broadcast.destination, RTE_PMD_IPOIB_PEER_RESOLVING,
				   IPOIB_TX_LINK_DOWN);
}
