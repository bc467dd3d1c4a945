/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"
#include "shared/log.h"

/* After so long with no answer to anything, the SA is asked. The query's tries take as long again.
 */
#define QUIET_TIME IPOIB_MS(4000)
#define RETRY_DELAY IPOIB_MS(250)

static void
publish(struct ipoib_adapter *adapter)
{
	struct ipoib_sa_watch *watch = &adapter->sa_watch;
	const bool answers = ipoib_adapter_is_active(adapter) && !watch->is_silent;
	struct ipoib_link *link;

	if (answers == watch->answers)
		return;
	__atomic_store_n(&watch->answers, answers, __ATOMIC_RELAXED);
	LIST_FOREACH(link, &adapter->links, entry) {
		link->has_sa_news = link->keeps_peer_news;
		if (link->has_sa_news)
			link->hooks->has_peer_news(link->owner);
	}
}

static void
encode(struct ipoib_sa_query *query __rte_unused, struct umad_sa_packet *mad)
{
	ipoib_sa_encode_class_port_info(mad);
}

static void ask(struct ipoib_timer *timer);

static void
on_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_adapter *adapter = container_of(query, struct ipoib_adapter, sa_watch.query);
	struct ipoib_sa_watch *watch = &adapter->sa_watch;

	ipoib_timer_start(&adapter->timers, &watch->timer, reply != NULL ? QUIET_TIME : RETRY_DELAY,
			  ask);
	if (reply != NULL || watch->is_silent)
		return;
	IPOIB_LOG(WARNING, adapter->name,
		  "the subnet administrator at LID %u does not answer. Known peers stay reachable, "
		  "and new ones are not. Check the subnet manager with sminfo",
		  adapter->port.sm_lid);
	watch->is_silent = true;
	publish(adapter);
}

static void
ask(struct ipoib_timer *timer)
{
	static const struct ipoib_sa_query_ops ops = {
		.encode = encode,
		.done = on_reply,
		.urgent = true,
	};
	struct ipoib_adapter *adapter = container_of(timer, struct ipoib_adapter, sa_watch.timer);

	ipoib_sa_submit(&adapter->sa, &adapter->sa_watch.query, &ops);
}

static bool
is_watching(const struct ipoib_sa_watch *watch)
{
	return ipoib_timer_is_running(&watch->timer) || ipoib_sa_query_is_open(&watch->query);
}

void
ipoib_sa_watch_update(struct ipoib_adapter *adapter)
{
	struct ipoib_sa_watch *watch = &adapter->sa_watch;
	const struct ipoib_link *link;
	bool is_in_use = false;

	LIST_FOREACH(link, &adapter->links, entry)
		is_in_use |= link->started;
	if (!is_in_use || !ipoib_adapter_is_active(adapter)) {
		ipoib_sa_cancel(&watch->query);
		ipoib_timer_stop(&watch->timer);
	} else if (!is_watching(watch)) {
		ipoib_timer_start(&adapter->timers, &watch->timer, QUIET_TIME, ask);
	}
	publish(adapter);
}

void
ipoib_sa_watch_heard(struct ipoib_adapter *adapter)
{
	struct ipoib_sa_watch *watch = &adapter->sa_watch;

	if (is_watching(watch)) {
		ipoib_sa_cancel(&watch->query);
		ipoib_timer_start(&adapter->timers, &watch->timer, QUIET_TIME, ask);
	}
	if (!watch->is_silent)
		return;
	IPOIB_LOG(NOTICE, adapter->name, "the subnet administrator answers again, at LID %u",
		  adapter->port.sm_lid);
	watch->is_silent = false;
	publish(adapter);
}
