/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that the receive loops turn down: groups, GRHs, chains, ARP, strangers, junk. */

#include "datapath/rx_burst.h"

static bool
is_own_qp(const struct ipoib_tables *tables, const struct rte_pmd_ipoib_sender *sender)
{
	const uint32_t qpn = rte_pmd_ipoib_qpn(sender->qpn);

	return qpn == tables->relay_qpn || ipoib_tables_queue_of(tables, qpn) >= 0;
}

static enum ipoib_counter
classify_multicast(const struct ipoib_rxq *rxq, struct rte_mbuf *m, const struct ipoib_grh *grh)
{
	struct rte_pmd_ipoib_info info;

	IPOIB_LATCH_READ(&rxq->tables->info, &info);
	/* By GID, since virtual functions share a LID. The kernel's ib0 has another QPN. */
	if (ipoib_gid_equal(&grh->sgid, ipoib_addr_gid(&info.addr)) &&
	    is_own_qp(rxq->tables, rte_pmd_ipoib_mbuf_sender(m, &rxq->layout)))
		return IPOIB_RX_OWN_MULTICAST;
	m->ol_flags |= rxq->layout.rx_multicast;
	if (ipoib_gid_equal(&grh->dgid, ipoib_addr_gid(&info.broadcast)))
		m->ol_flags |= rxq->layout.rx_broadcast;
	return IPOIB_NO_DROP;
}

/* What was looped back is the application's own bytes, in whatever framing. */
static enum ipoib_counter
check_looped(const struct ipoib_rxq *rxq, struct rte_mbuf *m)
{
	const struct rte_pmd_ipoib_sender *sender = rte_pmd_ipoib_mbuf_sender(m, &rxq->layout);
	struct rte_pmd_ipoib_info info;

	IPOIB_LATCH_READ(&rxq->tables->info, &info);
	return rte_be_to_cpu_16(sender->lid) == info.lid && is_own_qp(rxq->tables, sender)
		       ? IPOIB_NO_DROP
		       : IPOIB_RX_NOT_LOOPED;
}

static enum ipoib_counter
translate(struct ipoib_rxq *rxq, struct rte_mbuf *m, const struct ipoib_grh *grh)
{
	enum ipoib_counter drop = IPOIB_NO_DROP;

	if (m->pkt_len < IPOIB_HDR_LEN)
		return IPOIB_RX_RUNT;
	if (rxq->tables->loopback_peer != RTE_PMD_IPOIB_PEER_NONE)
		return check_looped(rxq, m);
	if (grh != NULL && ipoib_gid_is_multicast(&grh->dgid))
		drop = classify_multicast(rxq, m, grh);
	if (drop == IPOIB_NO_DROP && rxq->tables->framing == IPOIB_FRAMING_ETHERNET)
		drop = ipoib_ether_receive(rxq, m, grh);
	return drop;
}

static bool
discard(struct ipoib_rxq *rxq, struct rte_mbuf *m, enum ipoib_counter reason)
{
	ipoib_count(&rxq->counters, reason, 1);
	rte_pktmbuf_free(m);
	return false;
}

bool
ipoib_rx_finish(struct ipoib_rxq *rxq, struct rte_mbuf *m, const struct ipoib_grh *grh)
{
	const enum ipoib_counter drop = translate(rxq, m, grh);

	if (drop != IPOIB_NO_DROP)
		return discard(rxq, m, drop);
	ipoib_count(&rxq->counters, IPOIB_RX_BYTES, m->pkt_len);
	return true;
}

bool
ipoib_mbuf_extend(struct rte_mbuf *m, const uint8_t *bytes, uint32_t len)
{
	for (struct rte_mbuf *last = m;; last = last->next) {
		const uint32_t piece = RTE_MIN(len, (uint32_t)rte_pktmbuf_tailroom(last));

		memcpy(rte_pktmbuf_mtod_offset(last, void *, last->data_len), bytes, piece);
		last->data_len += piece;
		m->pkt_len += piece;
		bytes += piece;
		len -= piece;
		if (len == 0)
			return true;
		last->next = rte_pktmbuf_alloc(m->pool);
		if (last->next == NULL)
			return false;
		m->nb_segs++;
	}
}

uint32_t
ipoib_rx_unusual(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe, struct rte_mbuf **pkt)
{
	const uint32_t entry = rxq->completed++;
	struct rte_mbuf *m = rxq->mbufs[entry & IPOIB_RING_MASK];
	const struct ipoib_grh *grh =
		RTE_PTR_ADD(m->buf_addr, RTE_PKTMBUF_HEADROOM - IPOIB_GRH_LEN);
	const uint32_t len = rte_be_to_cpu_32(cqe->byte_cnt) - IPOIB_GRH_LEN;
	const bool has_grh = (cqe->flags_rqpn & IPOIB_CQE_GRH_PRESENT) != 0;

	if (has_grh)
		__atomic_store_n(&rxq->was_multicast[rxq->cq.consumed & IPOIB_RING_MASK],
				 ipoib_gid_is_multicast(&grh->dgid), __ATOMIC_RELAXED);
	rxq->cq.consumed++;
	*pkt = m;
	*rte_pmd_ipoib_mbuf_sender(m, &rxq->layout) = ipoib_cqe_sender(cqe);
	ipoib_rx_init_mbuf(m, rxq->rearm_data, rxq->fresh_flags, RTE_MIN(len, rxq->room));
	if (len > __atomic_load_n(&rxq->max_len, __ATOMIC_RELAXED))
		return discard(rxq, m, IPOIB_RX_OVERSIZE);
	if (len > rxq->room &&
	    !ipoib_mbuf_extend(m, ipoib_rx_spill_of(rxq, entry), len - rxq->room))
		return discard(rxq, m, IPOIB_RX_NO_SEGMENTS);
	return ipoib_rx_finish(rxq, m, has_grh ? grh : NULL);
}

void
ipoib_rx_give_up(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe)
{
	rxq->syndrome = ipoib_cqe_syndrome(cqe);
	ipoib_gate_close_behind(&rxq->gate);
	ipoib_tables_request_recovery(rxq->tables, rxq->index);
}
