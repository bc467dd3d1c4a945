/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that the plain UD loops turn down: connections, chains, groups, unknown paths, junk. */

#include "datapath/ether.h"
#include "datapath/rc_sender.h"

enum verdict {
	TAKEN,
	QUEUE_FULL, /* and so are the packets behind it */
	PEER_FULL, /* those for other peers may pass it */
};

static enum verdict
drop(struct ipoib_txq *txq, struct rte_mbuf *m, enum ipoib_counter reason)
{
	ipoib_count(&txq->counters, reason, 1);
	rte_pktmbuf_free(m);
	return TAKEN;
}

static enum verdict
post_copy(struct ipoib_txq *txq, struct rte_mbuf *m, struct ipoib_datagram *datagram,
	  struct ipoib_tx_wqe *wqe, uint32_t mtu)
{
	uint8_t *copy = ((struct ipoib_tx_buffers *)txq->buffers.bytes)
				->copies[txq->copies_taken % IPOIB_TX_COPY_BUFFERS];
	enum ipoib_counter reason;

	if (txq->copies_taken - txq->copies_returned == IPOIB_TX_COPY_BUFFERS)
		return QUEUE_FULL;
	reason = ipoib_datagram_copy(txq->tables, m, datagram, copy);
	if (reason == IPOIB_NO_DROP && datagram->len > mtu)
		reason = IPOIB_TX_OVERSIZE;
	if (reason != IPOIB_NO_DROP)
		return drop(txq, m, reason);
	txq->copies_taken++;
	mlx5dv_set_data_seg(&wqe->data[0], datagram->len, txq->buffers.mr->lkey, (uintptr_t)copy);
	ipoib_txq_post(txq, wqe, 1, IPOIB_TX_COPY_MARK);
	ipoib_count(&txq->counters, IPOIB_TX_COPIED, datagram->form != IPOIB_FORM_REWRITTEN);
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, m->pkt_len);
	rte_pktmbuf_free(m);
	return TAKEN;
}

static enum verdict
post_datagram(struct ipoib_txq *txq, struct rte_mbuf *m, struct ipoib_datagram *datagram,
	      const struct ipoib_peer_path *path)
{
	struct ipoib_tx_wqe wqe = {.av = path->av};
	struct ipoib_gather gather = {txq->memory, &txq->range, &txq->buffers, wqe.data,
				      .max_segments = IPOIB_TX_MAX_SEGMENTS};

	if (ipoib_txq_room(txq) < IPOIB_TX_WQE_BLOCKS / txq->slot_blocks)
		return QUEUE_FULL;
	if (datagram->peer == txq->tables->loopback_peer)
		wqe.av.dqp_dct = rte_cpu_to_be_32(MLX5_EXTENDED_UD_AV | txq->sq.qpn);
	if (datagram->form == IPOIB_FORM_REWRITTEN ||
	    ipoib_gather_datagram(&gather, m, datagram) != 0)
		return post_copy(txq, m, datagram, &wqe, path->mtu);
	ipoib_txq_post(txq, &wqe, gather.count, m);
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, m->pkt_len);
	/* The pool changes only in a mixed batch, so every other batch has a single one. */
	if (ipoib_mbuf_is_simple(m))
		txq->pool = m->pool;
	return TAKEN;
}

static enum verdict
hand_over(struct ipoib_txq *txq, const struct ipoib_request *request)
{
	ipoib_count(&txq->counters, IPOIB_TX_HELD, 1);
	ipoib_tables_hand_over(txq->tables, request);
	return TAKEN;
}

static enum verdict
hold(struct ipoib_txq *txq, struct rte_mbuf *m, rte_pmd_ipoib_peer_t peer)
{
	return hand_over(txq, &(struct ipoib_request){.type = IPOIB_REQUEST_HOLD,
						      .hold = {m, peer, txq->index}});
}

static enum ipoib_hold_share
share_for(const struct ipoib_tables *tables, rte_pmd_ipoib_peer_t peer)
{
	return ipoib_peer_table_has_detoured(&tables->peers, peer) ? IPOIB_HOLD_FURTHER
								   : IPOIB_HOLD_FIRST;
}

/* The packet needs a connection that this queue does not have yet. */
static enum verdict
await_connection(struct ipoib_txq *txq, struct rte_mbuf *m, rte_pmd_ipoib_peer_t peer,
		 bool is_asked_for)
{
	enum ipoib_peer_way way;

	if (!ipoib_tables_reserve_hold(txq->tables, m->nb_segs,
				       is_asked_for ? IPOIB_HOLD_FURTHER
						    : share_for(txq->tables, peer)))
		return drop(txq, m, IPOIB_TX_HOLD_FULL);
	way = ipoib_peer_table_detour(&txq->tables->peers, peer);
	if (way == IPOIB_WAY_DETOUR)
		return hold(txq, m, peer);
	ipoib_tables_release_hold(txq->tables, m->nb_segs);
	return way == IPOIB_WAY_WAIT ? PEER_FULL : drop(txq, m, IPOIB_TX_UNKNOWN_PEER);
}

/* Until a connection is up, and if the peer takes less on it, what fits goes by UD. */
static enum verdict
post(struct ipoib_txq *txq, struct rte_mbuf *m, struct ipoib_datagram *datagram,
     const struct ipoib_peer_path *path)
{
	const bool may_connect = ipoib_datagram_may_connect(datagram);
	const uint32_t mtu = may_connect ? ipoib_peer_path_mtu(path) : path->mtu;
	const bool is_asked_for = (path->unconnected & RTE_BIT32(txq->index)) == 0;
	struct ipoib_rc_sender *sender = NULL;
	bool has_backlog = false;

	if (may_connect && path->remote != 0)
		sender = ipoib_rc_adopt(txq, path->remote, datagram->peer, &has_backlog);
	if (may_connect && !is_asked_for)
		ipoib_peer_table_want_connection(&txq->tables->peers, datagram->peer, txq->index);
	if (sender != NULL && datagram->len <= sender->max_len)
		return ipoib_rc_post_any(txq, sender, m, datagram) == IPOIB_RC_TAKEN ? TAKEN
										     : PEER_FULL;
	if (datagram->len <= path->mtu)
		return post_datagram(txq, m, datagram, path);
	if (sender == NULL && datagram->len <= mtu)
		return has_backlog ? PEER_FULL
				   : await_connection(txq, m, datagram->peer, is_asked_for);
	ipoib_count(&txq->counters, IPOIB_TX_OVERSIZE, 1);
	ipoib_tables_report_too_big(txq->tables, m, mtu);
	return TAKEN;
}

/* Room among the port's held packets is reserved only once the peer is known to need it. */
static enum ipoib_peer_way
claim(struct ipoib_tables *tables, rte_pmd_ipoib_peer_t peer, uint32_t mbufs,
      struct ipoib_peer_path *path)
{
	enum ipoib_peer_way way = ipoib_peer_table_claim(&tables->peers, peer, false, path);

	if ((way != IPOIB_WAY_WAIT && way != IPOIB_WAY_FULL) ||
	    !ipoib_tables_reserve_hold(tables, mbufs, share_for(tables, peer)))
		return way;
	way = ipoib_peer_table_claim(&tables->peers, peer, true, path);
	if (way != IPOIB_WAY_DETOUR)
		ipoib_tables_release_hold(tables, mbufs);
	return way;
}

/*
 * The peer's held packets must leave first. In connected mode that can take as long as making a
 * queue pair, so others pass. In datagram mode applications may count on the array's order.
 */
static enum verdict
wait_for_control(const struct ipoib_tables *tables)
{
	struct rte_pmd_ipoib_info info;

	IPOIB_LATCH_READ(&tables->info, &info);
	return info.mode == RTE_PMD_IPOIB_MODE_CONNECTED ? PEER_FULL : QUEUE_FULL;
}

/* Control may have to free any packet. A pool's first one never passes the plain loops. */
static bool
is_from_safe_pools(struct ipoib_txq *txq, const struct rte_mbuf *m)
{
	RTE_BUILD_BUG_ON(RTE_MEMPOOL_MAX_OPS_IDX > 32);
	for (; m != NULL; m = m->next) {
		const uint32_t handler = RTE_BIT32(m->pool->ops_index);

		if ((txq->safe_handlers & handler) == 0 &&
		    !ipoib_pool_takes_from_any_thread(m->pool))
			return false;
		txq->safe_handlers |= handler;
	}
	return true;
}

/* Posts, holds or drops any one packet. If it must wait, nothing has changed. */
static enum verdict
put_one(struct ipoib_txq *txq, struct rte_mbuf *m)
{
	struct ipoib_tables *tables = txq->tables;
	struct ipoib_datagram datagram;
	struct ipoib_peer_path path;
	enum ipoib_counter reason;

	reason = ipoib_datagram_describe(tables, txq->peer_offset, m, &datagram);
	if (reason != IPOIB_NO_DROP)
		return drop(txq, m, reason);
	if (!is_from_safe_pools(txq, m))
		return drop(txq, m, IPOIB_TX_UNSAFE_POOL);
	/* Even while the link is down, because a host reports its groups only once or twice. */
	if (datagram.for_control) {
		if (!ipoib_tables_reserve_hold(tables, m->nb_segs, IPOIB_HOLD_FIRST))
			return drop(txq, m, IPOIB_TX_HOLD_FULL);
		return hand_over(txq,
				 &(struct ipoib_request){
					 .type = IPOIB_REQUEST_FORWARD,
					 .forward = {m, datagram.mac, datagram.mgid, txq->index}});
	}
	if (!__atomic_load_n(&tables->link_up, __ATOMIC_RELAXED))
		return drop(txq, m, IPOIB_TX_LINK_DOWN);

	switch (claim(tables, datagram.peer, m->nb_segs, &path)) {
	case IPOIB_WAY_DIRECT:
		return post(txq, m, &datagram, &path);
	case IPOIB_WAY_DETOUR:
		return hold(txq, m, datagram.peer);
	case IPOIB_WAY_WAIT:
		return wait_for_control(tables);
	case IPOIB_WAY_FULL:
		return drop(txq, m, IPOIB_TX_HOLD_FULL);
	case IPOIB_WAY_UNREACHABLE:
		return drop(txq, m, path.no_route);
	case IPOIB_WAY_STALE:
	default:
		return drop(txq, m, IPOIB_TX_UNKNOWN_PEER);
	}
}

static rte_pmd_ipoib_peer_t
peer_of(const struct ipoib_txq *txq, const struct rte_mbuf *m)
{
	struct ipoib_datagram datagram;

	ipoib_datagram_describe(txq->tables, txq->peer_offset, m, &datagram);
	return datagram.peer;
}

/*
 * The first packet must wait for its peer. Those that need not are taken and moved ahead of it, as
 * the bonding driver does, so that one peer holds up no other. Each peer's packets keep their
 * order.
 */
static __rte_noinline uint32_t
overtake(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	rte_pmd_ipoib_peer_t waiting[IPOIB_BATCH] = {peer_of(txq, pkts[0])};
	size_t waiting_count = 1;
	uint32_t taken = 0;

	for (uint32_t i = 1; i < count && waiting_count < RTE_DIM(waiting); i++) {
		struct rte_mbuf *m = pkts[i];
		enum verdict verdict;
		size_t place = 0;

		waiting[waiting_count] = peer_of(txq, m);
		while (waiting[place] != waiting[waiting_count])
			place++;
		if (place < waiting_count)
			continue;
		verdict = put_one(txq, m);
		if (verdict == QUEUE_FULL)
			break;
		if (verdict == PEER_FULL) {
			waiting_count++;
			continue;
		}
		memmove(&pkts[taken + 1], &pkts[taken], (i - taken) * sizeof(struct rte_mbuf *));
		pkts[taken++] = m;
	}
	return taken;
}

static __rte_noinline uint32_t
put_first(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	const enum verdict verdict = put_one(txq, pkts[0]);

	return verdict == PEER_FULL ? overtake(txq, pkts, count) : verdict == TAKEN;
}

uint32_t
ipoib_tx_unusual(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	uint32_t taken = 0;

	/* Acquire: the arrays are cleared before the pointer that leads to them. */
	if (__atomic_load_n(&txq->connections.senders, __ATOMIC_ACQUIRE) != NULL)
		taken = ipoib_rc_post_plain(txq, pkts, count);
	return taken != 0 ? taken : put_first(txq, pkts, count);
}
