/* SPDX-License-Identifier: BSD-3-Clause */

/* Receiving from connections. */

#include "datapath/rc_receiver.h"
#include "datapath/rx_burst.h"

static __rte_always_inline void
link_behind(uint8_t *entries, size_t stride, uint32_t tail, uint32_t next, uintptr_t buffer)
{
	struct mlx5_wqe_srq_next_seg *link =
		(struct mlx5_wqe_srq_next_seg *)(entries + tail * stride);

	link->next_wqe_index = rte_cpu_to_be_16(next);
	((struct mlx5_wqe_data_seg *)(link + 1))->addr = rte_cpu_to_be_64(buffer);
}

static __rte_always_inline void
post_spent(const struct ipoib_rxq *rxq, struct ipoib_rc_receiver *receiver,
	   struct rte_mbuf *const *fresh, uint32_t count)
{
	const uint16_t *spent = &receiver->spent[receiver->spent_count - count];
	const uintptr_t offset = rxq->grh_offset + IPOIB_GRH_LEN;
	uint8_t *entries = receiver->rq.entries;
	const size_t stride = receiver->rq.stride;
	uint32_t tail = receiver->tail;

	if (likely(rxq->grh_offset != 0)) {
#pragma GCC unroll 4
		for (uint32_t i = 0; i < count; tail = spent[i++]) {
			receiver->firsts[tail] = fresh[i];
			link_behind(entries, stride, tail, spent[i], (uintptr_t)fresh[i] + offset);
		}
	} else {
		for (uint32_t i = 0; i < count; tail = spent[i++]) {
			receiver->firsts[tail] = fresh[i];
			link_behind(entries, stride, tail, spent[i],
				    (uintptr_t)fresh[i]->buf_addr + RTE_PKTMBUF_HEADROOM);
			ipoib_rc_segments_of(receiver, tail)->lkey =
				rte_cpu_to_be_32(ipoib_pool_keys_lkey(&rxq->keys, fresh[i]));
		}
	}
	receiver->tail = tail;
	receiver->spent_count -= count;
	receiver->posted += count;
}

void
ipoib_rc_refill(struct ipoib_rxq *rxq)
{
	struct ipoib_rc_receiver *receiver = rxq->connections;
	struct rte_mbuf *fresh[IPOIB_BATCH];

	while (receiver->spent_count >= IPOIB_BATCH &&
	       ipoib_pool_take(rxq->pool, fresh, IPOIB_BATCH))
		post_spent(rxq, receiver, fresh, IPOIB_BATCH);
	while (receiver->spent_count >= receiver->refill_at) {
		if (unlikely(rte_mempool_get(rxq->pool, (void **)fresh) != 0)) {
			/* Control, which makes the first call, may not write the counters. */
			if (__atomic_load_n(&receiver->gate.in_burst, __ATOMIC_RELAXED))
				ipoib_count(&rxq->counters, IPOIB_RX_NO_MBUF, 1);
			break;
		}
		post_spent(rxq, receiver, fresh, 1);
	}
	ipoib_rq_hand_over(&receiver->rq, receiver->posted);
	if (receiver->rq.portable)
		ipoib_portable_post(&receiver->rq);
}

static inline struct ipoib_rc_source *
source_of(struct ipoib_rc_receiver *receiver, const struct mlx5_cqe64 *cqe)
{
	const uint32_t qpn = ipoib_cqe_qpn(cqe);
	/* Acquire: a source is read only after the link to it. */
	struct ipoib_rc_source *source =
		__atomic_load_n(ipoib_rc_bucket_of(receiver, qpn), __ATOMIC_ACQUIRE);

	while (source != NULL && source->qpn != qpn)
		source = source->next;
	if (likely(source != NULL))
		__atomic_store_n(&source->heard, source->heard + 1, __ATOMIC_RELAXED);
	return source;
}

/* With many connections a source is seldom in the cache. This one is the next burst's first. */
static inline void
prefetch_next_source(struct ipoib_rc_receiver *receiver)
{
	const struct mlx5_cqe64 *cqe = ipoib_cq_peek(&receiver->cq);

	if (cqe != NULL)
		__builtin_prefetch(__atomic_load_n(ipoib_rc_bucket_of(receiver, ipoib_cqe_qpn(cqe)),
						   __ATOMIC_RELAXED));
}

/* 0 if it is not known, or if another virtual function has the same LID and QPN. */
static inline uint64_t
mac_of_source(const struct ipoib_tables *tables, struct ipoib_rc_source *source)
{
	const uint64_t mac =
		ipoib_key_map_get(tables->mac_of_sender, ipoib_sender_key(&source->sender));

	if (unlikely(mac != source->mac) && !ipoib_ether_mac_is_at(tables, mac, &source->grh.sgid))
		return 0;
	source->mac = mac;
	return mac;
}

/* Takes the packets of one mbuf each that follow each other on one connection. */
static __rte_always_inline uint32_t
take_run(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe, struct rte_mbuf **pkts,
	 uint32_t count, struct ipoib_rc_source *source, enum ipoib_framing framing)
{
	const struct rte_pmd_ipoib_sender sender = source->sender;
	struct ipoib_rc_receiver *receiver = rxq->connections;
	const uint8_t plain = ipoib_rx_plain_op_own(&receiver->cq);
	const rte_be32_t qpn = cqe->sop_drop_qpn;
	const uint32_t max_payload = RTE_MIN(receiver->room, receiver->max_len) - IPOIB_HDR_LEN;
	const uint64_t mac =
		framing == IPOIB_FRAMING_ETHERNET ? mac_of_source(rxq->tables, source) : 0;
	const uint64_t own_mac =
		framing == IPOIB_FRAMING_ETHERNET ? ipoib_tables_own_mac(rxq->tables) : 0;
	uint16_t *spent = &receiver->spent[receiver->spent_count];
	const uint64_t rearm_data = rxq->rearm_data;
	const uint64_t flags = rxq->fresh_flags;
	const size_t sender_offset = rxq->sender_offset;
	uint32_t bytes = 0;
	size_t i;

	for (i = 0; i < count && ipoib_cqe_op_own(cqe) == plain; i++, cqe++) {
		struct rte_mbuf *m;
		uint32_t len;

		/* Orders the load of the owner bit before the loads of the CQE and the packet. */
		rte_io_rmb();
		len = rte_be_to_cpu_32(cqe->byte_cnt);
		if (cqe->sop_drop_qpn != qpn || unlikely(len - IPOIB_HDR_LEN > max_payload))
			break;
		spent[i] = rte_be_to_cpu_16(cqe->wqe_counter);
		m = receiver->firsts[spent[i]];
		if (framing == IPOIB_FRAMING_ETHERNET) {
			len += IPOIB_ETHER_GROWTH;
			ipoib_rx_init_mbuf(m, rearm_data, flags, len);
			if (unlikely(!ipoib_ether_reframe(m, own_mac, mac)))
				break;
		} else {
			ipoib_rx_init_mbuf(m, rearm_data, flags, len);
			memcpy((char *)m + sender_offset, &sender, sizeof(sender));
		}
		bytes += len;
		pkts[i] = m;
	}
	receiver->cq.consumed += i;
	receiver->spent_count += i;
	ipoib_count(&rxq->counters, IPOIB_RX_BYTES, bytes);
	return i;
}

/* Chains the entry's further mbufs that hold `len` bytes to `m`, and gives the entry fresh ones. */
static bool
chain_more(struct ipoib_rxq *rxq, uint32_t entry, struct rte_mbuf *m, uint32_t len)
{
	struct ipoib_rc_receiver *receiver = rxq->connections;
	struct mlx5_wqe_data_seg *segments = ipoib_rc_segments_of(receiver, entry) + 1;
	struct rte_mbuf **more = ipoib_rc_more_of(receiver, entry);
	const uint32_t count = (len + m->buf_len - 1) / m->buf_len;
	struct rte_mbuf *fresh[IPOIB_MAX_SRQ_SEGMENTS];
	struct rte_mbuf *last = m;

	if (rte_mempool_get_bulk(rxq->pool, (void **)fresh, count) != 0)
		return false;
	m->pkt_len += len;
	m->nb_segs += count;
	for (uint32_t i = 0; i < count; i++) {
		last = last->next = more[i];
		ipoib_rx_init_mbuf(last, rxq->rearm_data, rxq->fresh_flags,
				   RTE_MIN(len, (uint32_t)last->buf_len));
		last->data_off = 0;
		len -= last->data_len;
		more[i] = fresh[i];
		ipoib_rc_point_at_more(rxq, &segments[i], fresh[i]);
	}
	return true;
}

/* Returns how many packets came of the completion: 1 or 0. An error breaks only its connection. */
static __rte_noinline uint32_t
take_unusual(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe,
	     const struct ipoib_rc_source *source, struct rte_mbuf **pkt)
{
	struct ipoib_rc_receiver *receiver = rxq->connections;
	const uint32_t entry = rte_be_to_cpu_16(cqe->wqe_counter);
	const uint32_t len = rte_be_to_cpu_32(cqe->byte_cnt);
	struct rte_mbuf *m = receiver->firsts[entry];
	enum ipoib_counter drop = IPOIB_NO_DROP;

	receiver->cq.consumed++;
	receiver->spent[receiver->spent_count++] = entry;
	ipoib_rx_init_mbuf(m, rxq->rearm_data, rxq->fresh_flags, RTE_MIN(len, receiver->room));
	if (ipoib_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR)
		drop = IPOIB_RX_COMPLETION_ERROR;
	else if (source == NULL)
		drop = IPOIB_RX_QUEUE_RESET;
	else if (len > receiver->max_len)
		drop = IPOIB_RX_OVERSIZE;
	else if (len > receiver->room && !chain_more(rxq, entry, m, len - receiver->room))
		drop = IPOIB_RX_NO_SEGMENTS;
	if (drop != IPOIB_NO_DROP) {
		ipoib_count(&rxq->counters, drop, 1);
		rte_pktmbuf_free(m);
		return 0;
	}
	*pkt = m;
	*rte_pmd_ipoib_mbuf_sender(m, &rxq->layout) = source->sender;
	return ipoib_rx_finish(rxq, m, &source->grh);
}

static __rte_always_inline uint32_t
take(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count, enum ipoib_framing framing)
{
	struct ipoib_rc_receiver *receiver = rxq->connections;
	struct ipoib_cq *cq = &receiver->cq;
	const struct mlx5_cqe64 *cqe;
	uint32_t received = 0;

	while (received < count && (cqe = ipoib_cq_peek(cq)) != NULL) {
		struct ipoib_rc_source *source = source_of(receiver, cqe);
		const uint32_t to_end = cq->size - (cq->consumed & (cq->size - 1));
		uint32_t taken = 0;

		if (likely(source != NULL))
			taken = take_run(rxq, cqe, pkts + received,
					 RTE_MIN(count - received, to_end), source, framing);
		received += likely(taken != 0) ? taken
					       : take_unusual(rxq, cqe, source, pkts + received);
	}
	prefetch_next_source(receiver);
	ipoib_cq_acknowledge(cq);
	ipoib_count(&rxq->counters, IPOIB_RX_PACKETS, received);
	ipoib_count(&rxq->counters, IPOIB_RX_CONNECTED, received);
	return received;
}

static __rte_noinline uint32_t
take_native(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return take(rxq, pkts, count, IPOIB_FRAMING_NATIVE);
}

static __rte_noinline uint32_t
take_ethernet(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return take(rxq, pkts, count, IPOIB_FRAMING_ETHERNET);
}

uint32_t
ipoib_rc_receive(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	struct ipoib_rc_receiver *receiver = rxq->connections;
	uint32_t received = 0;

	if (unlikely(!ipoib_gate_enter(&receiver->gate)))
		return 0;
	if (receiver->cq.portable)
		ipoib_portable_fetch_received(&receiver->cq);
	if (ipoib_cq_peek(&receiver->cq) != NULL)
		received = rxq->tables->framing == IPOIB_FRAMING_NATIVE
				   ? take_native(rxq, pkts, count)
				   : take_ethernet(rxq, pkts, count);
	if (receiver->spent_count >= receiver->refill_at)
		ipoib_rc_refill(rxq);
	ipoib_gate_leave(&receiver->gate);
	return received;
}
