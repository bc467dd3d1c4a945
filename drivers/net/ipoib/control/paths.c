/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>

#include <rte_tailq.h>

#include "control/link.h"
#include "shared/log.h"

#define RETRY_DELAY IPOIB_MS(1000)
/* Idle paths may take this part of the SA queries that the port is allowed. */
#define IDLE_SHARE_OF_SA_RATE 64

static int
compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ipoib_path_key));
}

void
ipoib_path_encode(const struct ipoib_path *path, bool from_itself, struct umad_sa_packet *mad)
{
	const struct ipoib_link *link = path->destination.link;
	const uint8_t traffic_class = link->broadcast.destination.route.traffic_class;
	const struct ipoib_sa_asker itself = {path->key.gid, path->key.lid, link->asker.pkey};
	const struct ipoib_sa_asker *source = from_itself ? &itself : &link->asker;

	if (path->key.lid != 0)
		ipoib_sa_encode_path_to_lid(mad, source, path->key.lid, traffic_class);
	else
		ipoib_sa_encode_path_to_gid(mad, source, &path->key.gid, traffic_class);
}

static void
encode(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	ipoib_path_encode(container_of(query, struct ipoib_path, destination.query), false, mad);
}

static bool
read_reply(const struct ipoib_path *path, const struct umad_sa_packet *reply,
	   struct ipoib_route *route)
{
	if (!ipoib_sa_decode_path(reply, route))
		return false;
	return path->key.lid != 0 ? route->dlid == path->key.lid
				  : ipoib_gid_equal(&route->dgid, &path->key.gid);
}

static void
warn_of_extended_lid(const struct ipoib_path *path)
{
	struct ipoib_link *link = path->destination.link;
	char gid[IPOIB_GID_TEXT_SIZE];

	if (!link->has_met_extended_lid)
		IPOIB_LOG(
			WARNING, link->name,
			"cannot reach %s, nor any other port with an Omni-Path extended LID, which "
			"verbs shows as 0. Have the fabric manager assign LIDs below 0xc000",
			ipoib_gid_format(gid, &path->key.gid));
	link->has_met_extended_lid = true;
}

static void ask(struct ipoib_destination *destination);

static void
on_retry_delay_over(struct ipoib_timer *timer)
{
	struct ipoib_destination *destination =
		container_of(timer, struct ipoib_destination, timer);

	/* An unreachable port is asked for again only if somebody still sends to it. */
	if (destination->refusing)
		ipoib_destination_set_refusing(destination, false);
	else
		ask(destination);
}

/* Paths seldom change alone, and the SA may be gone when they are needed. */
static void
ask_for_all_stale(struct ipoib_link *link)
{
	struct ipoib_path *path;
	struct ipoib_path *next;

	RTE_TAILQ_FOREACH_SAFE(path, &link->paths.stale, stale_entry, next)
		if (path->destination.state == RTE_PMD_IPOIB_PEER_READY)
			ask(&path->destination);
}

static bool
adopt(struct ipoib_path *path, const struct ipoib_route *route)
{
	struct ipoib_link *link = path->destination.link;
	const struct ipoib_route *known = &path->destination.route;
	const bool has_changed =
		known->dlid != 0 && (route->dlid != known->dlid || route->slid != known->slid ||
				     route->sl != known->sl);
	const uint16_t old_lid = path->watch.lid;
	const uint16_t lid = ipoib_ib_port_base_lid(&link->adapter->port, route->dlid);
	struct ipoib_peer *peer;

	if (ipoib_destination_set_route(&path->destination, route) != 0)
		return false;
	ipoib_silence_confirm(&link->paths.silence, &path->watch, lid, link->adapter->timers.now);
	ipoib_hearing_start(link);
	LIST_FOREACH(peer, &path->destination.peers, entry)
		if (peer->station != NULL && lid != old_lid)
			ipoib_station_move(link, peer->station, old_lid, lid);
	if (has_changed)
		ask_for_all_stale(link);
	return true;
}

static void
on_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_destination *destination =
		container_of(query, struct ipoib_destination, query);
	struct ipoib_route route;
	struct ipoib_path *path = ipoib_path_of(destination);

	if (reply != NULL && read_reply(path, reply, &route) && adopt(path, &route)) {
		if (path->is_overtaken)
			ask(destination);
		return;
	}
	path->watch.state = IPOIB_WATCH_OFF;
	if (reply != NULL && ipoib_sa_path_lacks_lid(reply))
		warn_of_extended_lid(path);
	/* A known path outlives an SA that is silent or in trouble. */
	if (destination->state != RTE_PMD_IPOIB_PEER_READY || ipoib_sa_has_no_record(reply))
		ipoib_destination_withdraw(destination, RTE_PMD_IPOIB_PEER_UNREACHABLE,
					   IPOIB_TX_NO_PATH);
	ipoib_timer_start(&destination->link->adapter->timers, &destination->timer, RETRY_DELAY,
			  on_retry_delay_over);
}

static const struct ipoib_sa_query_ops path_query = {.encode = encode, .done = on_reply};

static void
set_stale(struct ipoib_path *path, bool is_stale)
{
	struct ipoib_paths *paths = &path->destination.link->paths;

	if (is_stale && !path->is_stale)
		TAILQ_INSERT_TAIL(&paths->stale, path, stale_entry);
	else if (!is_stale && path->is_stale)
		TAILQ_REMOVE(&paths->stale, path, stale_entry);
	path->is_stale = is_stale;
}

static void
ask(struct ipoib_destination *destination)
{
	set_stale(ipoib_path_of(destination), false);
	ipoib_path_of(destination)->is_overtaken = ipoib_sa_query_is_sent(&destination->query);
	if (ipoib_link_is_up(destination->link) && !ipoib_sa_query_is_open(&destination->query) &&
	    !ipoib_timer_is_running(&destination->timer))
		ipoib_sa_submit(&destination->link->adapter->sa, &destination->query, &path_query);
}

static void
on_answer_overdue(struct ipoib_timer *timer)
{
	ipoib_destination_resume(container_of(timer, struct ipoib_destination, suspension));
}

static void
used(struct ipoib_destination *destination)
{
	struct ipoib_adapter *adapter = destination->link->adapter;
	struct ipoib_path *path = ipoib_path_of(destination);

	ipoib_watch_used(&path->watch, adapter->timers.now);
	if (path->is_stale)
		ask(destination);
	/* Not the query's own timeout, since it may wait long for its turn behind others. */
	if (destination->is_suspended && !ipoib_timer_is_running(&destination->suspension))
		ipoib_timer_start(&adapter->timers, &destination->suspension,
				  adapter->sa_watch.is_silent ? 0
							      : IPOIB_MS(IPOIB_SA_FIRST_TIMEOUT_MS),
				  on_answer_overdue);
}

static void
set_trap(struct ipoib_watch *watch)
{
	ipoib_destination_watch(&container_of(watch, struct ipoib_path, watch)->destination);
}

static void
ask_for_silent(struct ipoib_watch *watch)
{
	ask(&container_of(watch, struct ipoib_path, watch)->destination);
}

void
ipoib_paths_init(struct ipoib_paths *paths)
{
	static const struct ipoib_silence_ops ops = {set_trap, ask_for_silent};

	TAILQ_INIT(&paths->all);
	TAILQ_INIT(&paths->stale);
	ipoib_silence_init(&paths->silence, &ops);
}

void
ipoib_path_expect(struct ipoib_destination *destination, uint32_t qpn)
{
	ipoib_watch_expect(&ipoib_path_of(destination)->watch, qpn);
}

static void
free_path(struct ipoib_path *path)
{
	struct ipoib_paths *paths = &path->destination.link->paths;

	set_stale(path, false);
	ipoib_destination_fini(&path->destination);
	ipoib_membership_expire(path);
	ipoib_timer_stop(&path->reaper);
	ipoib_silence_remove(&paths->silence, &path->watch);
	tdelete(path, &paths->by_port, compare_keys);
	TAILQ_REMOVE(&paths->all, path, entry);
	free(path);
}

static void
on_reaper(struct ipoib_timer *timer)
{
	free_path(container_of(timer, struct ipoib_path, reaper));
}

static void
abandoned(struct ipoib_destination *destination)
{
	ipoib_timer_start(&destination->link->adapter->timers, &ipoib_path_of(destination)->reaper,
			  RETRY_DELAY, on_reaper);
}

struct ipoib_destination *
ipoib_path_find(struct ipoib_link *link, const struct ipoib_gid *gid)
{
	const struct ipoib_path_key key = {*gid, 0};
	struct ipoib_path **found = tfind(&key, &link->paths.by_port, compare_keys);

	return found != NULL ? &(*found)->destination : NULL;
}

struct ipoib_destination *
ipoib_path_get(struct ipoib_link *link, const struct ipoib_gid *gid, uint16_t lid)
{
	static const struct ipoib_destination_ops ops = {ask, used, abandoned, IPOIB_TX_NO_PATH};
	const struct ipoib_path_key key = {*gid, ipoib_gid_guid(gid) == 0 ? lid : 0};
	struct ipoib_path **found = tfind(&key, &link->paths.by_port, compare_keys);
	struct ipoib_path *path;

	if (found != NULL) {
		ipoib_timer_stop(&(*found)->reaper);
		return &(*found)->destination;
	}
	path = calloc(1, sizeof(*path));
	if (path == NULL)
		return NULL;
	path->key = key;
	path->destination.link = link;
	path->destination.ops = &ops;
	if (tsearch(path, &link->paths.by_port, compare_keys) == NULL) {
		free(path);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&link->paths.all, path, entry);
	ipoib_silence_add(&link->paths.silence, &path->watch);
	return &path->destination;
}

/* A stale path's next packet must wait, so even idle ones should not stay stale for ever. */
static void
ask_for_some_stale(struct ipoib_timer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, paths.stale_pass);
	unsigned int left = RTE_MAX(link->adapter->sa.rate / IDLE_SHARE_OF_SA_RATE, 1u);

	for (; left > 0 && !TAILQ_EMPTY(&link->paths.stale); left--)
		ask(&TAILQ_FIRST(&link->paths.stale)->destination);
	if (!TAILQ_EMPTY(&link->paths.stale))
		ipoib_timer_start(&link->adapter->timers, timer, IPOIB_MS(1000),
				  ask_for_some_stale);
}

/* Whether somebody waits for it, or uses it with packets that no trap would report. */
static bool
cannot_wait(const struct ipoib_destination *destination)
{
	const struct ipoib_peer *peer;

	LIST_FOREACH(peer, &destination->peers, entry)
		if (!STAILQ_EMPTY(&peer->held) || ipoib_remote_is_connected(peer->remote))
			return true;
	/* It may be awaited with no packet, and there is room to hold few peers' packets. */
	return destination->state == RTE_PMD_IPOIB_PEER_RESOLVING;
}

void
ipoib_paths_ask_all(struct ipoib_link *link)
{
	struct ipoib_path *path;

	TAILQ_FOREACH(path, &link->paths.all, entry) {
		struct ipoib_destination *destination = &path->destination;
		const bool is_urgent = cannot_wait(destination);
		const bool is_wanted = is_urgent || ipoib_sa_query_is_open(&destination->query);

		if (!is_urgent && destination->state == RTE_PMD_IPOIB_PEER_READY)
			ipoib_destination_suspend(destination);
		ipoib_membership_expire(path);
		/* A query that is under way may have gone to a subnet manager that is no more. */
		ipoib_sa_cancel(&destination->query);
		if (is_wanted) {
			ask(destination);
		} else {
			set_stale(path, true);
			ipoib_destination_watch(destination);
		}
	}
	ask_for_some_stale(&link->paths.stale_pass);
}

void
ipoib_paths_republish_all(struct ipoib_link *link)
{
	struct ipoib_path *path;
	struct ipoib_peer *peer;

	TAILQ_FOREACH(path, &link->paths.all, entry)
		LIST_FOREACH(peer, &path->destination.peers, entry)
			ipoib_peer_publish(link, peer);
}

void
ipoib_paths_withdraw_all(struct ipoib_link *link)
{
	struct ipoib_path *path;

	ipoib_timer_stop(&link->paths.stale_pass);
	TAILQ_FOREACH(path, &link->paths.all, entry) {
		ipoib_membership_expire(path);
		ipoib_destination_withdraw(&path->destination, RTE_PMD_IPOIB_PEER_RESOLVING,
					   IPOIB_TX_LINK_DOWN);
	}
}

void
ipoib_paths_free_all(struct ipoib_link *link)
{
	struct ipoib_path *path;
	struct ipoib_path *next;

	RTE_TAILQ_FOREACH_SAFE(path, &link->paths.all, entry, next)
		free_path(path);
}
