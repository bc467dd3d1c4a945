/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that the transmit loop turns down: chains, shared mbufs, groups, unknown paths, junk. */

#include "datapath/ether.h"
#include "datapath/tx_queue.h"

struct gather_list {
	uint32_t count;
	struct mlx5_wqe_data_seg segments[IPOIB_TX_MAX_SEGMENTS];
};

static bool
drop(struct ipoib_txq *txq, struct rte_mbuf *m, enum ipoib_counter reason)
{
	ipoib_count(&txq->counters, reason, 1);
	rte_pktmbuf_free(m);
	return true;
}

static struct ipoib_tx_buffers *
buffers_of(const struct ipoib_txq *txq)
{
	return (struct ipoib_tx_buffers *)txq->buffers.bytes;
}

static void
gather_own(const struct ipoib_txq *txq, struct gather_list *list, const uint8_t *bytes,
	   uint32_t len)
{
	mlx5dv_set_data_seg(&list->segments[list->count++], len, txq->buffers.mr->lkey,
			    (uintptr_t)bytes);
}

/* Fails if the bytes lie in too many pieces, or in memory that is not registered. */
static bool
gather_mbuf(struct ipoib_txq *txq, struct gather_list *list, const struct rte_mbuf *m,
	    uint32_t skip, uint32_t len)
{
	for (; len > 0; m = m->next) {
		const uint32_t skipped = RTE_MIN(skip, (uint32_t)m->data_len);
		const uint32_t piece = RTE_MIN(len, m->data_len - skipped);
		const uintptr_t start = rte_pktmbuf_mtod(m, uintptr_t) + skipped;

		skip -= skipped;
		/* The adapter would take a length of 0 for 2 GiB. */
		if (piece == 0)
			continue;
		if (list->count == IPOIB_TX_MAX_SEGMENTS ||
		    (!ipoib_key_range_covers(&txq->range, start, piece) &&
		     !ipoib_memory_keys_find(txq->memory, start, piece, &txq->range)))
			return false;
		mlx5dv_set_data_seg(&list->segments[list->count++], piece, txq->range.lkey, start);
		len -= piece;
	}
	return true;
}

static bool
gather_in_place(struct ipoib_txq *txq, struct gather_list *list, const struct rte_mbuf *m,
		const struct ipoib_datagram *datagram)
{
	uint8_t *header = buffers_of(txq)->headers[txq->posted & IPOIB_RING_MASK];

	if (datagram->form == IPOIB_FORM_NATIVE)
		return gather_mbuf(txq, list, m, 0, datagram->len);
	/* The frame may be shared, so its new header is a segment of its own. */
	ipoib_hdr_write(header, datagram->ether_type);
	gather_own(txq, list, header, IPOIB_HDR_LEN);
	return gather_mbuf(txq, list, m, RTE_ETHER_HDR_LEN, datagram->len - IPOIB_HDR_LEN);
}

static void
write_wqe(struct ipoib_txq *txq, const struct gather_list *list, const struct ipoib_peer_path *path,
	  struct rte_mbuf *to_free)
{
	const uint32_t slot = txq->posted & IPOIB_RING_MASK;
	struct ipoib_tx_wqe *wqe = &txq->wqes[slot];

	ipoib_tx_wqe_number(wqe, txq->posted++ * IPOIB_TX_WQE_BLOCKS);
	wqe->ctrl.qpn_ds = ipoib_tx_wqe_size(txq, list->count);
	wqe->av = path->av;
	memcpy(wqe->data, list->segments, list->count * sizeof(list->segments[0]));
	txq->mixed[slot / IPOIB_BATCH] = true;
	txq->mbufs[slot] = to_free;
}

static bool
post_copy(struct ipoib_txq *txq, struct rte_mbuf *m, struct ipoib_datagram *datagram,
	  const struct ipoib_peer_path *path)
{
	uint8_t *copy = buffers_of(txq)->copies[txq->copies_taken % IPOIB_TX_COPY_BUFFERS];
	struct gather_list list = {.count = 0};
	enum ipoib_counter reason;

	if (txq->copies_taken - txq->copies_returned == IPOIB_TX_COPY_BUFFERS)
		return false;
	reason = ipoib_datagram_copy(txq->tables, m, datagram, copy);
	if (reason == IPOIB_NO_DROP && datagram->len > path->mtu)
		reason = IPOIB_TX_OVERSIZE;
	if (reason != IPOIB_NO_DROP)
		return drop(txq, m, reason);
	txq->copies_taken++;
	gather_own(txq, &list, copy, datagram->len);
	write_wqe(txq, &list, path, NULL);
	ipoib_count(&txq->counters, IPOIB_TX_COPIED, datagram->form != IPOIB_FORM_REWRITTEN);
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, m->pkt_len);
	rte_pktmbuf_free(m);
	return true;
}

static bool
post(struct ipoib_txq *txq, struct rte_mbuf *m, struct ipoib_datagram *datagram,
     const struct ipoib_peer_path *path)
{
	struct gather_list list = {.count = 0};

	if (datagram->len > path->mtu)
		return drop(txq, m, IPOIB_TX_OVERSIZE);
	if (txq->posted - txq->completed == txq->depth)
		return false;
	if (datagram->form == IPOIB_FORM_REWRITTEN || !gather_in_place(txq, &list, m, datagram))
		return post_copy(txq, m, datagram, path);
	write_wqe(txq, &list, path, m);
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, m->pkt_len);
	/* The pool changes only in a mixed batch, so every other batch has a single one. */
	if (ipoib_mbuf_is_simple(m))
		txq->pool = m->pool;
	return true;
}

static bool
hand_over(struct ipoib_txq *txq, const struct ipoib_request *request)
{
	ipoib_count(&txq->counters, IPOIB_TX_HELD, 1);
	ipoib_tables_hand_over(txq->tables, request);
	return true;
}

/* Room among the port's held packets is reserved only once the peer is known to need it. */
static enum ipoib_peer_way
claim(struct ipoib_tables *tables, rte_pmd_ipoib_peer_t peer, struct ipoib_peer_path *path)
{
	enum ipoib_peer_way way = ipoib_peer_table_claim(&tables->peers, peer, false, path);

	if ((way != IPOIB_WAY_WAIT && way != IPOIB_WAY_FULL) || !ipoib_tables_reserve_hold(tables))
		return way;
	way = ipoib_peer_table_claim(&tables->peers, peer, true, path);
	if (way != IPOIB_WAY_DETOUR)
		ipoib_tables_release_hold(tables);
	return way;
}

bool
ipoib_tx_unusual(struct ipoib_txq *txq, struct rte_mbuf *m)
{
	struct ipoib_tables *tables = txq->tables;
	struct ipoib_datagram datagram;
	struct ipoib_peer_path path;
	enum ipoib_counter reason;

	reason = ipoib_datagram_describe(tables, txq->peer_offset, m, &datagram);
	if (reason != IPOIB_NO_DROP)
		return drop(txq, m, reason);
	/* Even while the link is down, because a host reports its groups only once or twice. */
	if (datagram.for_control) {
		if (!ipoib_tables_reserve_hold(tables))
			return drop(txq, m, IPOIB_TX_HOLD_FULL);
		return hand_over(
			txq, &(struct ipoib_request){.type = IPOIB_REQUEST_FORWARD,
						     .forward = {m, datagram.mac, datagram.mgid}});
	}
	if (!__atomic_load_n(&tables->link_up, __ATOMIC_RELAXED))
		return drop(txq, m, IPOIB_TX_LINK_DOWN);

	switch (claim(tables, datagram.peer, &path)) {
	case IPOIB_WAY_DIRECT:
		return post(txq, m, &datagram, &path);
	case IPOIB_WAY_DETOUR:
		return hand_over(txq, &(struct ipoib_request){.type = IPOIB_REQUEST_HOLD,
							      .hold = {m, datagram.peer}});
	case IPOIB_WAY_WAIT:
		return false;
	case IPOIB_WAY_FULL:
		return drop(txq, m, IPOIB_TX_HOLD_FULL);
	case IPOIB_WAY_UNREACHABLE:
		return drop(txq, m, path.no_route);
	case IPOIB_WAY_STALE:
	default:
		return drop(txq, m, IPOIB_TX_UNKNOWN_PEER);
	}
}
