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
	}
	ipoib_peer_table_publish(&link->tables->peers, peer->handle, &path);
	ipoib_peer_table_set_flag(&link->tables->peers, peer->handle, IPOIB_FLOW_REFUSING,
				  destination->refusing);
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
		ipoib_peer_table_set_flag(&link->tables->peers, peer->handle, IPOIB_FLOW_WATCHED,
					  is_group);
	}
	/*
	 * A new interface on a known port may mean that its host has restarted, under another LID.
	 * A group wants to hear of every use, to know when it is idle.
	 */
	if (is_new || is_group || peer->destination->state != RTE_PMD_IPOIB_PEER_READY)
		ipoib_peer_refresh(peer);
	return true;
}

static void
forget(struct ipoib_peer *peer)
{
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

	if (peer->destination != NULL && peer->destination->state == RTE_PMD_IPOIB_PEER_READY) {
		if (!STAILQ_EMPTY(&peer->held))
			ipoib_hold_give_turn(link, peer);
		if (ipoib_peer_table_go_direct(table, peer->handle))
			peer->relayed = 0;
		else if (peer->relayed >= IPOIB_HOLD_PER_PEER)
			/* A steady stream would stay on the detour for ever. */
			ipoib_peer_table_set_flag(table, peer->handle, IPOIB_FLOW_DRAINING, true);
	}
	if (ipoib_peer_table_recycle(table, peer->handle))
		forget(peer);
}

void
ipoib_peer_refresh(struct ipoib_peer *peer)
{
	if (peer->destination != NULL)
		peer->destination->ops->ask(peer->destination);
}

/* The packet is counted on the peer's detour already. */
static void
accept_packet(struct ipoib_link *link, struct ipoib_peer *peer, struct rte_mbuf *m)
{
	ipoib_hold_add(link, peer, m);
	if (!ipoib_link_is_up(link))
		ipoib_hold_drop_all(link, peer, IPOIB_TX_LINK_DOWN);
	else if (!resolve(link, peer))
		ipoib_hold_drop_all(link, peer, IPOIB_TX_NO_MEMORY);
	else if (peer->destination->refusing)
		ipoib_hold_drop_all(link, peer, peer->destination->ops->no_route);
	ipoib_peer_advance(link, peer);
}

static void
forward_frame(struct ipoib_link *link, struct rte_mbuf *m, uint64_t mac,
	      const struct ipoib_gid *mgid)
{
	struct ipoib_tables *tables = link->tables;
	const bool to_group = ipoib_gid_is_multicast(mgid);
	enum ipoib_counter drop = IPOIB_NO_DROP;
	rte_pmd_ipoib_peer_t handle;

	ipoib_listen_as_reported(link, m);
	handle = to_group ? ipoib_group_own_peer(link, mgid)
			  : ipoib_key_map_get(tables->peer_of_mac, mac);
	if (handle == RTE_PMD_IPOIB_PEER_NONE && !to_group)
		handle = tables->default_peer;
	if (handle == RTE_PMD_IPOIB_PEER_NONE)
		drop = to_group ? IPOIB_TX_NO_MEMORY : IPOIB_TX_UNKNOWN_MAC;
	else if (ipoib_peer_table_is_full(&tables->peers, handle))
		drop = IPOIB_TX_HOLD_FULL;
	if (drop != IPOIB_NO_DROP) {
		ipoib_count(&link->counters, drop, 1);
		rte_pktmbuf_free(m);
		ipoib_tables_release_hold(tables);
		return;
	}
	ipoib_peer_table_count_detoured(&tables->peers, handle, 1);
	accept_packet(link, ipoib_peer_of(link, handle), m);
}

static void
handle_request(struct ipoib_link *link, const struct ipoib_request *request)
{
	switch (request->type) {
	case IPOIB_REQUEST_HOLD:
		accept_packet(link, ipoib_peer_of(link, request->hold.peer), request->hold.mbuf);
		break;
	case IPOIB_REQUEST_FORWARD:
		forward_frame(link, request->forward.mbuf, request->forward.mac,
			      &request->forward.mgid);
		break;
	case IPOIB_REQUEST_LEARN:
		ipoib_stations_learn(link, &request->learn);
		/* Release: the maps are filled before the count says that they are complete. */
		__atomic_fetch_sub(&link->tables->unlearned, 1, __ATOMIC_RELEASE);
		break;
	}
}

static void
handle_change(struct ipoib_link *link, rte_pmd_ipoib_peer_t handle, bool refresh)
{
	struct ipoib_peer *peer = ipoib_peer_of(link, handle);

	if (refresh)
		ipoib_peer_refresh(peer);
	/* A station may only have been overheard. Its path can wait for a packet. */
	if (peer->station == NULL &&
	    ipoib_peer_table_read(&link->tables->peers, handle, NULL, NULL))
		resolve(link, peer);
	ipoib_peer_advance(link, peer);
}

void
ipoib_peers_service(struct ipoib_link *link)
{
	struct ipoib_tables *tables = link->tables;
	struct ipoib_request request;
	rte_pmd_ipoib_peer_t handle;
	bool refresh;

	/* Only what is there now: whoever adds more also wakes the thread again. */
	for (unsigned int left = rte_ring_count(tables->requests);
	     left > 0 && rte_ring_dequeue_elem(tables->requests, &request, sizeof(request)) == 0;
	     left--)
		handle_request(link, &request);
	for (unsigned int left = rte_ring_count(tables->peers.changes);
	     left > 0 && ipoib_peer_table_next_change(&tables->peers, &handle, &refresh); left--)
		handle_change(link, handle, refresh);
}
