/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_random.h>

#include "control/link.h"

/*
 * Another agent on our port may leave the group at any time, and takes us with it. The kernel does
 * that after each event, in a race with our join. So joins follow an event closely at first, then
 * settle at a period. Refusals back off in the same way.
 */
#define FIRST_DELAY IPOIB_MS(500)
#define LONGEST_DELAY_UP IPOIB_MS(10000)
#define LONGEST_DELAY_DOWN IPOIB_MS(4000)

static struct ipoib_link *
link_of(struct ipoib_sa_query *query)
{
	return container_of(query, struct ipoib_destination, query)->link;
}

static void
encode(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	ipoib_sa_encode_broadcast_join(mad, &link_of(query)->asker);
}

static void on_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply);

static void
join(struct ipoib_timer *timer)
{
	static const struct ipoib_sa_query_ops ops = {
		.encode = encode,
		.done = on_reply,
		.urgent = true,
	};
	struct ipoib_destination *group = container_of(timer, struct ipoib_destination, timer);

	ipoib_timer_stop(timer);
	ipoib_sa_submit(&group->link->adapter->sa, &group->query, &ops);
}

static void
schedule_next_join(struct ipoib_link *link)
{
	struct ipoib_broadcast *broadcast = &link->broadcast;
	const uint64_t delay =
		RTE_MIN(broadcast->next_delay,
			ipoib_link_is_up(link) ? LONGEST_DELAY_UP : LONGEST_DELAY_DOWN);

	/* The jitter keeps a cluster's ports from all asking at once after a failover. */
	ipoib_timer_start(&link->adapter->timers, &broadcast->destination.timer,
			  delay - rte_rand_max(delay / 4), join);
	broadcast->next_delay = 3 * delay;
}

static void
on_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_link *link = link_of(query);
	struct ipoib_route route;

	if (reply == NULL)
		ipoib_link_join_unanswered(link);
	else if (reply->mad_hdr.status != 0 || !ipoib_sa_decode_group(reply, &route) ||
		 !ipoib_gid_equal(&route.dgid, ipoib_addr_gid(&link->info.broadcast)))
		ipoib_link_join_refused(link, rte_be_to_cpu_16(reply->mad_hdr.status));
	else
		ipoib_link_joined(link, &route);
	schedule_next_join(link);
}

void
ipoib_broadcast_join(struct ipoib_link *link)
{
	link->broadcast.next_delay = FIRST_DELAY;
	join(&link->broadcast.destination.timer);
}

void
ipoib_broadcast_stop(struct ipoib_link *link)
{
	ipoib_destination_withdraw(&link->broadcast.destination, RTE_PMD_IPOIB_PEER_RESOLVING,
				   IPOIB_TX_LINK_DOWN);
}
