/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"

struct ipoib_peer *
ipoib_peer_of(struct ipoib_link *link, rte_pmd_ipoib_peer_t handle)
{
	struct ipoib_peer *peer = &link->peers[ipoib_peer_slot_of(handle)];

	if (peer->handle == RTE_PMD_IPOIB_PEER_NONE) {
		peer->handle = handle;
		peer->addr = ipoib_peer_table_addr(&link->tables->peers, handle);
		STAILQ_INIT(&peer->held);
	}
	return peer;
}

static void
drop_news(struct ipoib_link *link, struct ipoib_peer *peer)
{
	if (peer->has_news)
		TAILQ_REMOVE(&link->peer_news, peer, news);
	peer->has_news = false;
}

rte_pmd_ipoib_peer_t
ipoib_peers_take_news(struct ipoib_link *link)
{
	struct ipoib_peer *peer = TAILQ_FIRST(&link->peer_news);

	if (peer == NULL)
		return RTE_PMD_IPOIB_PEER_NONE;
	drop_news(link, peer);
	return peer->handle;
}

static void
note_news(struct ipoib_link *link, struct ipoib_peer *peer, const struct ipoib_peer_path *path)
{
	const uint32_t digest = ipoib_peer_path_mtu(path) << 16 | path->is_connected << 8 |
				peer->destination->membership << 4 | path->state;

	if (digest != peer->told && link->keeps_peer_news && !peer->has_news) {
		TAILQ_INSERT_TAIL(&link->peer_news, peer, news);
		peer->has_news = true;
		link->hooks->has_peer_news(link->owner);
	}
	peer->told = digest;
}

void
ipoib_peer_publish(struct ipoib_link *link, struct ipoib_peer *peer)
{
	const struct ipoib_destination *destination = peer->destination;
	struct ipoib_peer_path path = {.state = destination->state,
				       .no_route = destination->ops->no_route};

	if (destination->state == RTE_PMD_IPOIB_PEER_READY) {
		path.av = destination->av;
		path.av.dqp_dct =
			rte_cpu_to_be_32(MLX5_EXTENDED_UD_AV | rte_pmd_ipoib_qpn(peer->addr.qpn));
		path.mtu = destination->route.mtu;
		path.lid = destination->route.dlid;
		path.sl = destination->route.sl;
		ipoib_remote_describe(link, peer, &path);
	}
	ipoib_peer_table_publish(&link->tables->peers, peer->handle, &path);
	ipoib_peer_table_set_flag(&link->tables->peers, peer->handle, IPOIB_FLOW_REFUSING,
				  destination->refusing);
	ipoib_peer_table_set_membership(&link->tables->peers, peer->handle,
					destination->membership);
	note_news(link, peer, &path);
}

/* Finds the peer's destination, and has the SA asked if need be. */
static bool
resolve(struct ipoib_link *link, struct ipoib_peer *peer)
{
	const struct ipoib_gid *gid = ipoib_addr_gid(&peer->addr);
	const bool is_group = ipoib_gid_is_multicast(gid);
	const bool is_new = peer->destination == NULL;

	if (is_new) {
		peer->destination = is_group ? ipoib_group_get(link, gid)
					     : ipoib_path_get(link, gid, peer->lid);
		if (peer->destination == NULL)
			return false;
		LIST_INSERT_HEAD(&peer->destination->peers, peer, entry);
		ipoib_peer_publish(link, peer);
		if (is_group)
			ipoib_peer_table_watch(&link->tables->peers, peer->handle);
		else
			ipoib_path_expect(peer->destination, rte_pmd_ipoib_qpn(peer->addr.qpn));
	}
	/*
	 * A new interface on a known port may mean that its host has restarted, under another LID.
	 * A group wants to hear of every use, to know when it is idle.
	 */
	if (is_group || (!ipoib_sa_query_is_open(&peer->destination->query) &&
			 (is_new || peer->destination->state != RTE_PMD_IPOIB_PEER_READY)))
		ipoib_peer_refresh(peer);
	return true;
}

static void
forget(struct ipoib_link *link, struct ipoib_peer *peer)
{
	drop_news(link, peer);
	ipoib_remote_release(peer);
	if (peer->destination != NULL) {
		LIST_REMOVE(peer, entry);
		if (LIST_EMPTY(&peer->destination->peers))
			peer->destination->ops->abandoned(peer->destination);
	}
	*peer = (struct ipoib_peer){0};
}

void
ipoib_peer_advance(struct ipoib_link *link, struct ipoib_peer *peer)
{
	struct ipoib_peer_table *table = &link->tables->peers;

	if (peer->destination != NULL && peer->destination->state == RTE_PMD_IPOIB_PEER_READY &&
	    !peer->destination->is_suspended) {
		if (!STAILQ_EMPTY(&peer->held))
			ipoib_hold_give_turn(link, peer);
		if (ipoib_peer_table_go_direct(table, peer->handle))
			peer->relayed = 0;
		else if (peer->relayed >= IPOIB_HOLD_PER_PEER)
			/* A steady stream would stay on the detour for ever. */
			ipoib_peer_table_set_flag(table, peer->handle, IPOIB_FLOW_DRAINING, true);
	}
	if (ipoib_peer_table_recycle(table, peer->handle))
		forget(link, peer);
}

void
ipoib_peer_refresh(struct ipoib_peer *peer)
{
	if (peer->destination != NULL)
		peer->destination->ops->ask(peer->destination);
}

static void
note_use(struct ipoib_peer *peer)
{
	if (peer->destination != NULL)
		peer->destination->ops->used(peer->destination);
}

/* Answers to a flood of ARP from invented ports must leave room for other peers, and for ND. */
static bool
would_crowd_out_others(struct ipoib_link *link, const struct ipoib_peer *peer)
{
	const struct ipoib_destination *path;

	if (!ipoib_station_is_surplus(peer->station) ||
	    __atomic_load_n(&link->tables->held, __ATOMIC_RELAXED) <= IPOIB_HOLD_PER_PORT / 2)
		return false;
	path = peer->destination != NULL ? peer->destination
					 : ipoib_path_find(link, ipoib_addr_gid(&peer->addr));
	return path == NULL || path->state != RTE_PMD_IPOIB_PEER_READY;
}

/* The packet is counted on the peer's detour already. */
static void
accept_packet(struct ipoib_link *link, struct ipoib_peer *peer, struct rte_mbuf *m,
	      unsigned int queue)
{
	ipoib_hold_add(link, peer, m, queue);
	if (!ipoib_link_is_up(link))
		ipoib_hold_drop_all(link, peer, IPOIB_TX_LINK_DOWN);
	else if (would_crowd_out_others(link, peer))
		ipoib_hold_drop_all(link, peer, IPOIB_TX_HOLD_FULL);
	else if (!resolve(link, peer))
		ipoib_hold_drop_all(link, peer, IPOIB_TX_NO_MEMORY);
	else if (peer->destination->refusing)
		ipoib_hold_drop_all(link, peer, peer->destination->ops->no_route);
	else
		note_use(peer);
	/* A stream must not stall for a route that is most likely still right. */
	if (peer->destination != NULL && peer->destination->is_suspended &&
	    ipoib_hold_is_filling(link, peer))
		ipoib_destination_resume(peer->destination);
	ipoib_peer_advance(link, peer);
}

void
ipoib_peers_send(struct ipoib_link *link, rte_pmd_ipoib_peer_t handle, struct rte_mbuf *m,
		 unsigned int queue)
{
	if (ipoib_peer_table_is_full(&link->tables->peers, handle)) {
		ipoib_hold_refuse(link, m, IPOIB_TX_HOLD_FULL);
		return;
	}
	ipoib_peer_table_count_detoured(&link->tables->peers, handle, 1);
	accept_packet(link, ipoib_peer_of(link, handle), m, queue);
	/* The relay runs at the start of the thread's round, and a timer may have called this. */
	ipoib_wake(link->tables->waker);
}

static void
forward_frame(struct ipoib_link *link, const struct ipoib_request *request)
{
	const struct ipoib_tables *tables = link->tables;
	const bool to_group = ipoib_gid_is_multicast(&request->forward.mgid);
	struct rte_mbuf *m = request->forward.mbuf;
	rte_pmd_ipoib_peer_t handle;

	ipoib_listen_as_reported(link, m);
	ipoib_notices_overhear(link, m);
	handle = to_group ? ipoib_group_own_peer(link, &request->forward.mgid)
			  : ipoib_key_map_get(tables->peer_of_mac, request->forward.mac);
	if (handle == RTE_PMD_IPOIB_PEER_NONE && !to_group)
		handle = tables->default_peer;
	if (handle == RTE_PMD_IPOIB_PEER_NONE)
		ipoib_hold_refuse(link, m, to_group ? IPOIB_TX_NO_MEMORY : IPOIB_TX_UNKNOWN_MAC);
	else
		ipoib_peers_send(link, handle, m, request->forward.queue);
}

static void
handle_request(struct ipoib_link *link, const struct ipoib_request *request)
{
	switch (request->type) {
	case IPOIB_REQUEST_HOLD:
		accept_packet(link, ipoib_peer_of(link, request->hold.peer), request->hold.mbuf,
			      request->hold.queue);
		break;
	case IPOIB_REQUEST_FORWARD:
		forward_frame(link, request);
		break;
	case IPOIB_REQUEST_TOO_BIG:
		ipoib_notices_too_big(link, request->too_big.mbuf, request->too_big.mtu);
		rte_pktmbuf_free(request->too_big.mbuf);
		__atomic_fetch_sub(&link->tables->unanswered, 1, __ATOMIC_RELAXED);
		break;
	case IPOIB_REQUEST_LEARN:
		ipoib_stations_learn(link, &request->learn);
		/* Release: the maps are filled before the count says that they are complete. */
		__atomic_fetch_sub(&link->tables->unlearned, 1, __ATOMIC_RELEASE);
		break;
	}
}

static void
handle_change(struct ipoib_link *link, rte_pmd_ipoib_peer_t handle, struct ipoib_peer_wishes wishes)
{
	struct ipoib_peer *peer = ipoib_peer_of(link, handle);

	if (wishes.refresh)
		ipoib_peer_refresh(peer);
	if (wishes.was_used)
		note_use(peer);
	for (unsigned int queue = 0; queue < IPOIB_MAX_QUEUES; queue++)
		if ((wishes.connections & RTE_BIT32(queue)) != 0)
			ipoib_remote_connect(link, peer, queue);
	/* A station may only have been overheard. Its path can wait for a packet. */
	if ((peer->station == NULL || wishes.membership) &&
	    ipoib_peer_table_read(&link->tables->peers, handle, NULL, NULL) &&
	    resolve(link, peer) && wishes.membership)
		ipoib_membership_want(ipoib_path_of(peer->destination));
	ipoib_peer_advance(link, peer);
}

void
ipoib_peers_service(struct ipoib_link *link)
{
	struct ipoib_tables *tables = link->tables;
	struct ipoib_request request;
	struct ipoib_peer_wishes wishes;
	rte_pmd_ipoib_peer_t handle;

	/* Only what is there now: whoever adds more also wakes the thread again. */
	for (unsigned int left = rte_ring_count(tables->requests);
	     left > 0 && rte_ring_dequeue_elem(tables->requests, &request, sizeof(request)) == 0;
	     left--)
		handle_request(link, &request);
	for (unsigned int left = rte_ring_count(tables->peers.changes);
	     left > 0 && ipoib_peer_table_next_change(&tables->peers, &handle, &wishes); left--)
		handle_change(link, handle, wishes);
}
