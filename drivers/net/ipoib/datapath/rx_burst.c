/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The receive burst. A tight loop takes the plain packets: unicast, no GRH, a good length and, in
 * Ethernet framing, IP from a known sender. Anything else is handled singly, out of line.
 */

#include "datapath/ether.h"
#include "datapath/rx_queue.h"

#define CQE_GRH_PRESENT RTE_BE32(0x30000000)
/* The CQE holds the sender's LID and QPN just as the public structure lays them out. */
#define CQE_SENDER_OFFSET \
	(offsetof(struct mlx5_cqe64, slid) - offsetof(struct rte_pmd_ipoib_sender, lid))

static inline struct rte_pmd_ipoib_sender
sender_of(const struct mlx5_cqe64 *cqe)
{
	struct rte_pmd_ipoib_sender sender;

	memcpy(&sender, (const char *)cqe + CQE_SENDER_OFFSET, sizeof(sender));
	return sender;
}

static inline void
init_mbuf(struct rte_mbuf *m, uint64_t rearm_data, uint32_t len)
{
	memcpy((char *)m + offsetof(struct rte_mbuf, rearm_data), &rearm_data, sizeof(rearm_data));
	m->ol_flags &= RTE_MBUF_F_EXTERNAL; /* which the mbufs of a pinned pool keep */
	m->packet_type = RTE_PTYPE_UNKNOWN;
	m->pkt_len = len;
	m->data_len = len;
}

/* Returns how many packets it took. `count` must stop short of the end of both rings. */
static __rte_always_inline uint32_t
receive_plain(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count,
	      enum ipoib_framing framing)
{
	const struct mlx5_cqe64 *cqe = &rxq->cq.cqes[rxq->cq.consumed & IPOIB_RING_MASK];
	struct rte_mbuf *const *mbufs = &rxq->mbufs[rxq->completed & IPOIB_RING_MASK];
	/* One comparison tests the owner, the opcode and the absence of an error. */
	const uint8_t plain = MLX5_CQE_RESP_SEND << 4 | ipoib_cq_owner(&rxq->cq);
	const uint32_t max_payload =
		__atomic_load_n(&rxq->max_len, __ATOMIC_RELAXED) - IPOIB_HDR_LEN;
	const struct ipoib_key_view macs = framing == IPOIB_FRAMING_ETHERNET
						   ? ipoib_key_map_view(rxq->tables->mac_of_sender)
						   : (struct ipoib_key_view){0};
	const uint64_t own_mac = rxq->tables->own_mac;
	const uint64_t rearm_data = rxq->rearm_data;
	const size_t sender_offset = rxq->sender_offset;
	uint32_t bytes = 0;
	size_t i;

	for (i = 0; i < count && ipoib_cqe_op_own(cqe) == plain; i++, cqe++) {
		struct rte_pmd_ipoib_sender sender;
		struct rte_mbuf *m = mbufs[i];
		uint32_t len;

		/* Orders the load of the owner bit before the loads of the CQE and the packet. */
		rte_io_rmb();
		len = rte_be_to_cpu_32(cqe->byte_cnt) - IPOIB_GRH_LEN;
		if (unlikely((cqe->flags_rqpn & CQE_GRH_PRESENT) != 0 ||
			     len - IPOIB_HDR_LEN > max_payload))
			break;
		sender = sender_of(cqe);
		if (framing == IPOIB_FRAMING_ETHERNET) {
			uint8_t *datagram = RTE_PTR_ADD(m->buf_addr, RTE_PKTMBUF_HEADROOM);

			if (unlikely(!ipoib_ether_receive_plain(macs, own_mac, datagram, &sender)))
				break;
			len += IPOIB_ETHER_GROWTH;
			init_mbuf(m, rearm_data, len);
			m->data_off = RTE_PKTMBUF_HEADROOM - IPOIB_ETHER_GROWTH;
		} else {
			init_mbuf(m, rearm_data, len);
			memcpy((char *)m + sender_offset, &sender, sizeof(sender));
		}
		bytes += len;
		pkts[i] = m;
	}
	rxq->cq.consumed += i;
	rxq->completed += i;
	ipoib_count(&rxq->counters, IPOIB_RX_BYTES, bytes);
	return i;
}

static enum ipoib_counter
classify_multicast(const struct ipoib_rxq *rxq, struct rte_mbuf *m, const struct ipoib_grh *grh)
{
	uint32_t qpn = rte_pmd_ipoib_qpn(rte_pmd_ipoib_mbuf_sender(m, &rxq->layout)->qpn);
	struct rte_pmd_ipoib_info info;

	IPOIB_LATCH_READ(&rxq->tables->info, &info);
	/* By GID, since virtual functions share a LID. The kernel's ib0 has another QPN. */
	if (ipoib_gid_equal(&grh->sgid, ipoib_addr_gid(&info.addr)) &&
	    (qpn == rte_pmd_ipoib_qpn(info.addr.qpn) || qpn == rxq->tables->relay_qpn))
		return IPOIB_RX_OWN_MULTICAST;
	m->ol_flags |= rxq->layout.rx_multicast;
	if (ipoib_gid_equal(&grh->dgid, ipoib_addr_gid(&info.broadcast)))
		m->ol_flags |= rxq->layout.rx_broadcast;
	return IPOIB_NO_DROP;
}

/* Makes any datagram ready for the application, or frees it. The mbuf must name its sender. */
static bool
finish_datagram(struct ipoib_rxq *rxq, struct rte_mbuf *m, uint32_t len, bool has_grh)
{
	const struct ipoib_grh *grh =
		RTE_PTR_ADD(m->buf_addr, RTE_PKTMBUF_HEADROOM - IPOIB_GRH_LEN);
	enum ipoib_counter drop = IPOIB_NO_DROP;

	init_mbuf(m, rxq->rearm_data, len);
	if (len < IPOIB_HDR_LEN)
		drop = IPOIB_RX_RUNT;
	else if (len > __atomic_load_n(&rxq->max_len, __ATOMIC_RELAXED))
		drop = IPOIB_RX_OVERSIZE;
	else if (has_grh && ipoib_gid_is_multicast(&grh->dgid))
		drop = classify_multicast(rxq, m, grh);
	if (drop == IPOIB_NO_DROP && rxq->tables->framing == IPOIB_FRAMING_ETHERNET)
		drop = ipoib_ether_receive(rxq, m, has_grh ? grh : NULL);
	if (drop != IPOIB_NO_DROP) {
		ipoib_count(&rxq->counters, drop, 1);
		rte_mempool_put(rxq->pool, m);
		return false;
	}
	ipoib_count(&rxq->counters, IPOIB_RX_BYTES, m->pkt_len);
	return true;
}

/* Returns how many packets came of the completion: 1 or 0. */
static __rte_noinline uint32_t
receive_unusual(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe, struct rte_mbuf **pkt)
{
	struct rte_mbuf *m = rxq->mbufs[rxq->completed++ & IPOIB_RING_MASK];

	rxq->cq.consumed++;
	*rte_pmd_ipoib_mbuf_sender(m, &rxq->layout) = sender_of(cqe);
	if (!finish_datagram(rxq, m, rte_be_to_cpu_32(cqe->byte_cnt) - IPOIB_GRH_LEN,
			     (cqe->flags_rqpn & CQE_GRH_PRESENT) != 0))
		return 0;
	*pkt = m;
	return 1;
}

static __rte_noinline uint32_t
receive_relayed(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	uint32_t received = 0;
	struct rte_mbuf *m;

	while (received < count && rte_ring_sc_dequeue(rxq->relayed, (void **)&m) == 0)
		if (finish_datagram(rxq, m, m->pkt_len, false))
			pkts[received++] = m;
	return received;
}

/* The queue pair has stopped. Control resets it, and counts this completion as it does so. */
static __rte_noinline void
give_up(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe)
{
	rxq->syndrome = ipoib_cqe_syndrome(cqe);
	ipoib_gate_close_behind(&rxq->gate);
	ipoib_tables_request_recovery(rxq->tables);
}

static __rte_always_inline uint16_t
receive(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count, enum ipoib_framing framing)
{
	const struct mlx5_cqe64 *cqe;
	uint32_t received = 0;
	uint32_t first;

	if (unlikely(!ipoib_gate_enter(&rxq->gate)))
		return 0;
	if (unlikely(!rte_ring_empty(rxq->relayed)))
		received = receive_relayed(rxq, pkts, count);

	/* Drops cannot prolong this for ever: nothing is posted until it ends. */
	first = rxq->cq.consumed;
	while (received < count && (cqe = ipoib_cq_peek(&rxq->cq)) != NULL) {
		/* The rings end at different times, because a reset rewinds only one of them. */
		uint32_t furthest = RTE_MAX(rxq->cq.consumed & IPOIB_RING_MASK,
					    rxq->completed & IPOIB_RING_MASK);
		uint32_t taken = receive_plain(
			rxq, pkts + received, RTE_MIN(count - received, IPOIB_RING_SIZE - furthest),
			framing);

		if (unlikely(taken == 0)) {
			if (ipoib_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR) {
				give_up(rxq, cqe);
				break;
			}
			taken = receive_unusual(rxq, cqe, pkts + received);
		}
		received += taken;
	}
	if (rxq->cq.consumed != first)
		ipoib_cq_acknowledge(&rxq->cq);
	if (rxq->posted - rxq->completed + IPOIB_BATCH <= rxq->depth)
		ipoib_rxq_refill(rxq);
	ipoib_count(&rxq->counters, IPOIB_RX_PACKETS, received);
	ipoib_gate_leave(&rxq->gate);
	return received;
}

uint16_t
ipoib_rx_burst_native(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(queue, pkts, count, IPOIB_FRAMING_NATIVE);
}

uint16_t
ipoib_rx_burst_ethernet(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(queue, pkts, count, IPOIB_FRAMING_ETHERNET);
}
