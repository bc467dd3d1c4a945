/* SPDX-License-Identifier: BSD-3-Clause */

/* A transmit queue's use of the connections that are lent to it. */

#include "datapath/tx_burst.h"

static inline uintptr_t
entry_of(const struct ipoib_txq *txq, uint32_t remote)
{
	/* Acquire: control's last use of the sender comes before ours. */
	return __atomic_load_n(&txq->connections.senders[remote], __ATOMIC_ACQUIRE);
}

static inline struct ipoib_rc_sender *
sender_in(uintptr_t entry)
{
	return (entry & IPOIB_RC_UNUSABLE) == 0 ? (struct ipoib_rc_sender *)entry : NULL;
}

static inline void
note_posted(struct ipoib_txq *txq, struct ipoib_rc_sender *sender)
{
	if (sender->is_unrung)
		return;
	sender->is_unrung = true;
	sender->next_unrung = txq->connections.unrung;
	txq->connections.unrung = sender;
}

/* Returns the peer of a plain packet, with its bytes and its datagram's length; else no peer. */
static __rte_always_inline rte_pmd_ipoib_peer_t
plain_peer(const struct ipoib_txq *txq, const struct rte_mbuf *m, uint8_t **data, uint32_t *len,
	   enum ipoib_framing framing)
{
	rte_pmd_ipoib_peer_t peer;

	*data = rte_pktmbuf_mtod(m, uint8_t *);
	*len = m->data_len;
	if (framing == IPOIB_FRAMING_NATIVE)
		return *RTE_MBUF_DYNFIELD(m, txq->peer_offset, const rte_pmd_ipoib_peer_t *);
	peer = ipoib_ether_default_peer(txq->tables);
	peer = ipoib_ether_plain_peer(ipoib_key_map_view(txq->tables->peer_of_mac), peer, *data,
				      len);
	*len -= IPOIB_ETHER_GROWTH;
	return peer;
}

/* An ipoib_rc_run_fn for any CPU. */
static __rte_always_inline uint32_t
post_run(struct ipoib_txq *txq, struct ipoib_rc_sender *sender, rte_pmd_ipoib_peer_t peer,
	 struct rte_mbuf *const *pkts, uint32_t count, enum ipoib_framing framing)
{
	const uintptr_t reach = ipoib_key_range_reach(&txq->range, UINT16_MAX);
	const rte_be32_t lkey = rte_cpu_to_be_32(txq->range.lkey);
	const uint32_t max_payload = sender->max_len - IPOIB_HDR_LEN;
	struct rte_mbuf **mbufs = &sender->mbufs[sender->posted & IPOIB_RC_MASK];
	rte_be64_t *wqe = ipoib_sq_block(&sender->sq, sender->posted);
	uint64_t ctrl = ipoib_rc_plain_ctrl(sender, framing);
	uint32_t bytes = 0;
	size_t i;

	for (i = 0; i < count;
	     i++, ctrl += IPOIB_RC_CTRL_STEP, wqe += MLX5_SEND_WQE_BB / sizeof(*wqe)) {
		struct mlx5_wqe_data_seg *segments = (struct mlx5_wqe_data_seg *)&wqe[2];
		struct rte_mbuf *m = pkts[i];
		uint8_t *data;
		uint32_t len;

		if (plain_peer(txq, m, &data, &len, framing) != peer ||
		    unlikely(!ipoib_mbuf_is_simple(m) || m->pool != sender->pool ||
			     len - IPOIB_HDR_LEN > max_payload ||
			     (uintptr_t)data - txq->range.start > reach))
			break;
		if (framing == IPOIB_FRAMING_ETHERNET) {
			ipoib_header_seg_write(segments, &txq->buffers, ipoib_ether_type_of(data));
			ipoib_data_seg_write(&segments[1], len - IPOIB_HDR_LEN, lkey,
					     data + RTE_ETHER_HDR_LEN);
		} else if (likely(ipoib_be16_at(data) != RTE_BE16(RTE_ETHER_TYPE_ARP))) {
			ipoib_data_seg_write(segments, len, lkey, data);
		} else {
			break;
		}
		wqe[0] = rte_cpu_to_be_64(ctrl);
		wqe[1] = 0;
		mbufs[i] = m;
		bytes += framing == IPOIB_FRAMING_NATIVE ? len : m->data_len;
	}
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, bytes);
	return i;
}

static __rte_always_inline uint32_t
post_plain(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count,
	   enum ipoib_framing framing)
{
	uint32_t accepted = 0;

	while (accepted < count) {
		uint8_t *data;
		uint32_t len;
		const rte_pmd_ipoib_peer_t peer =
			plain_peer(txq, pkts[accepted], &data, &len, framing);
		struct ipoib_rc_sender *sender =
			sender_in(entry_of(txq, ipoib_peer_remote(txq->tables->peers.fast, peer)));
		uint32_t room;
		uint32_t taken = 0;

		if (sender == NULL)
			break;
		room = RTE_MIN(ipoib_rc_room(sender),
			       IPOIB_RC_BLOCKS - (sender->posted & IPOIB_RC_MASK));
		room = RTE_MIN(count - accepted, room);
		if (framing == IPOIB_FRAMING_NATIVE && txq->connections.post_fours != NULL &&
		    room >= IPOIB_QUAD &&
		    plain_peer(txq, pkts[accepted + IPOIB_QUAD - 1], &data, &len, framing) == peer)
			taken = txq->connections.post_fours(txq, sender, peer, pkts + accepted,
							    room);
		if (taken == 0)
			taken = post_run(txq, sender, peer, pkts + accepted, room, framing);
		if (taken == 0)
			break;
		ipoib_rc_advance(&sender->posted, taken);
		sender->last = sender->posted - 1;
		note_posted(txq, sender);
		accepted += taken;
	}
	ipoib_count(&txq->counters, IPOIB_TX_PACKETS, accepted);
	ipoib_count(&txq->counters, IPOIB_TX_CONNECTED, accepted);
	return accepted;
}

uint32_t
ipoib_rc_post_plain(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	if (unlikely(txq->tables->loopback_peer != RTE_PMD_IPOIB_PEER_NONE))
		return 0;
	return txq->tables->framing == IPOIB_FRAMING_NATIVE
		       ? post_plain(txq, pkts, count, IPOIB_FRAMING_NATIVE)
		       : post_plain(txq, pkts, count, IPOIB_FRAMING_ETHERNET);
}

/* Packets on the peer's detour may yet need the sender, and must not be overtaken. */
struct ipoib_rc_sender *
ipoib_rc_adopt(struct ipoib_txq *txq, uint16_t remote, rte_pmd_ipoib_peer_t peer, bool *has_backlog)
{
	uintptr_t entry = entry_of(txq, remote);

	*has_backlog = entry == IPOIB_RC_BACKLOG;
	if ((entry & IPOIB_RC_OFFERED) != 0 &&
	    !ipoib_peer_table_has_detoured(&txq->tables->peers, peer) &&
	    __atomic_compare_exchange_n(&txq->connections.senders[remote], &entry,
					entry - IPOIB_RC_OFFERED, false, __ATOMIC_ACQUIRE,
					__ATOMIC_ACQUIRE))
		entry -= IPOIB_RC_OFFERED;
	return sender_in(entry);
}

/* Later packets go by UD, and ask for a new connection once control has cleared this one away. */
static __rte_noinline void
give_back(struct ipoib_txq *txq, const struct ipoib_rc_sender *sender)
{
	__atomic_store_n(&txq->connections.senders[sender->remote], 0, __ATOMIC_RELAXED);
	ipoib_tables_report_broken_connection(txq->tables);
}

static inline uint32_t
reap(struct ipoib_txq *txq, struct ipoib_rc_sender *sender)
{
	const uint32_t freed = ipoib_rc_sender_reap(sender);

	if (unlikely(sender->broken))
		give_back(txq, sender);
	return freed;
}

enum ipoib_rc_outcome
ipoib_rc_post_any(struct ipoib_txq *txq, struct ipoib_rc_sender *sender, struct rte_mbuf *m,
		  const struct ipoib_datagram *datagram)
{
	const struct ipoib_rc_holder holder = {txq, &txq->range, &txq->counters};
	const uint32_t posted = sender->posted;
	enum ipoib_rc_outcome outcome;

	reap(txq, sender);
	if (sender->broken)
		return IPOIB_RC_FULL;
	outcome = ipoib_rc_sender_post(sender, &holder, m, datagram);
	if (sender->posted != posted)
		note_posted(txq, sender);
	return outcome;
}

static inline void
add_busy(struct ipoib_tx_connections *connections, uint16_t remote)
{
	connections->busy[(connections->busy_first + connections->busy_count++) &
			  connections->busy_mask] = remote;
}

void
ipoib_rc_ring_doorbells(struct ipoib_txq *txq)
{
	struct ipoib_tx_connections *connections = &txq->connections;
	struct ipoib_rc_sender *sender;

	for (sender = connections->unrung; sender != NULL; sender = sender->next_unrung)
		ipoib_rc_sender_hand_over(sender);
	/* Orders the stores to all the records before the stores to the registers. */
	rte_wmb();
	connections->rung = 0;
	for (sender = connections->unrung; sender != NULL; sender = sender->next_unrung) {
		ipoib_rc_sender_notify(sender);
		sender->is_unrung = false;
		if (!connections->is_busy[sender->remote])
			add_busy(connections, sender->remote);
		connections->is_busy[sender->remote] = true;
		connections->rung++;
	}
	connections->unrung = NULL;
}

uint32_t
ipoib_rc_reap_busy(struct ipoib_txq *txq, uint32_t count)
{
	struct ipoib_tx_connections *connections = &txq->connections;
	uint32_t freed = 0;

	for (uint32_t left = RTE_MIN(connections->busy_count, count); left > 0; left--) {
		const uint16_t remote =
			connections->busy[connections->busy_first++ & connections->busy_mask];
		struct ipoib_rc_sender *sender = sender_in(entry_of(txq, remote));

		connections->busy_count--;
		if (likely(sender != NULL))
			freed += reap(txq, sender);
		if (sender != NULL && sender->posted != sender->completed)
			add_busy(connections, remote);
		else
			connections->is_busy[remote] = false;
	}
	return freed;
}

uint32_t
ipoib_rc_start_burst(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	/* The first sender's cache miss overlaps with the reaping. */
	if (count > 0 && txq->tables->framing == IPOIB_FRAMING_NATIVE) {
		const rte_pmd_ipoib_peer_t peer =
			*RTE_MBUF_DYNFIELD(pkts[0], txq->peer_offset, const rte_pmd_ipoib_peer_t *);

		ipoib_prefetch((const void *)entry_of(
				       txq, ipoib_peer_remote(txq->tables->peers.fast, peer)),
			       offsetof(struct ipoib_rc_sender, copies_of));
	}
	/*
	 * More than a burst adds, so that the busy ones dwindle, but not all, so that no burst
	 * takes long. A long line must move faster, because new bursts' mbufs pile up at its end.
	 */
	ipoib_rc_reap_busy(txq, txq->connections.rung + 1 + txq->connections.busy_count / 8);
	return ipoib_rc_post_plain(txq, pkts, count);
}
