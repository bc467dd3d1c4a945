/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * UD on stock verbs. It is spared one thing that the driver does: a second scatter entry, which
 * makes oversize packets harmless.
 */

#include "stock.h"

#define MASK (DESCRIPTORS - 1)
#define GRH_LEN 40

struct ud_peer {
	rte_pmd_ipoib_peer_t handle;
	struct ibv_ah *ah;
	uint32_t qpn;
	uint32_t mtu;
};

struct ud_stock {
	struct stock stock;
	struct ibv_qp *qp;
	struct ibv_qp_ex *sender;
	uint32_t rx_posted;
	uint32_t rx_completed;
	uint32_t tx_posted;
	uint32_t tx_completed;
	struct rte_mbuf *rx_mbufs[DESCRIPTORS];
	struct rte_mbuf *tx_mbufs[DESCRIPTORS];
	struct ud_peer peers[256];
};

static inline void
refill(struct ud_stock *ud)
{
	const size_t offset = sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM - GRH_LEN;
	struct ibv_recv_wr *refused;

	while (ud->rx_posted - ud->rx_completed + BURST <= DESCRIPTORS) {
		struct rte_mbuf **mbufs = &ud->rx_mbufs[ud->rx_posted & MASK];

		require(ipoib_pool_take(ud->stock.pool, mbufs, BURST));
#pragma GCC unroll 32
		for (int i = 0; i < BURST; i++)
			ud->stock.buffers[i].addr = (uintptr_t)mbufs[i] + offset;
		require(ibv_post_recv(ud->qp, ud->stock.receives, &refused) == 0);
		ud->rx_posted += BURST;
	}
}

static uint16_t
counted_ud_receive(struct rig *rig, struct rte_mbuf **pkts, uint16_t room)
{
	struct ud_stock *ud = rig->state;
	struct ibv_wc wcs[BURST];
	const int count = ibv_poll_cq(ud->stock.receive_cq, RTE_MIN(room, BURST), wcs);
	const struct rte_pmd_ipoib_mbuf_layout layout = ud->stock.layout;
	const uint64_t rearm_data = ud->stock.rearm_data;
	const uint32_t first = ud->rx_completed;
	uint32_t bytes = 0;

	for (int i = 0; i < count; i++) {
		struct rte_mbuf *m = ud->rx_mbufs[(first + i) & MASK];
		const uint32_t len = wcs[i].byte_len - GRH_LEN;

		require(wcs[i].status == IBV_WC_SUCCESS && (wcs[i].wc_flags & IBV_WC_GRH) == 0 &&
			len - 4 <= STOCK_MTU - 4);
		stock_init_mbuf(m, &layout, rearm_data, len,
				rte_cpu_to_be_64((uint64_t)wcs[i].slid << 32 | wcs[i].src_qp));
		bytes += len;
		pkts[i] = m;
	}
	ud->rx_completed += count;
	ud->stock.packets += count;
	ud->stock.bytes += bytes;
	refill(ud);
	return count;
}

static inline void
free_sent(struct ud_stock *ud)
{
	struct ibv_wc wcs[DESCRIPTORS / BURST];
	const int count = ibv_poll_cq(ud->stock.send_cq, RTE_DIM(wcs), wcs);

	for (int i = 0; i < count; i++, ud->tx_completed += BURST) {
		require(wcs[i].status == IBV_WC_SUCCESS);
		ipoib_pool_give(ud->stock.pool, &ud->tx_mbufs[ud->tx_completed & MASK], BURST);
	}
}

static uint16_t
counted_ud_send(struct rig *rig, struct rte_mbuf **pkts, uint16_t count)
{
	struct ud_stock *ud = rig->state;
	const struct rte_pmd_ipoib_mbuf_layout layout = ud->stock.layout;
	const struct rte_mempool *pool = ud->stock.pool;
	struct ibv_qp_ex *sender = ud->sender;
	const uint32_t lkey = ud->stock.mr->lkey;
	uint32_t posted = ud->tx_posted;
	uint32_t bytes = 0;

	free_sent(ud);
	count = RTE_MIN((uint32_t)count, DESCRIPTORS - (posted - ud->tx_completed));
	ibv_wr_start(sender);
	for (uint32_t i = 0; i < count; i++, posted++) {
		struct rte_mbuf *m = pkts[i];
		const rte_pmd_ipoib_peer_t handle = *rte_pmd_ipoib_mbuf_peer(m, &layout);
		const struct ud_peer *peer = &ud->peers[(uint8_t)handle];
		const uint32_t len = m->data_len;

		require(ipoib_mbuf_is_simple(m) && m->pool == pool && peer->handle == handle &&
			len >= 4 && len <= peer->mtu);
		sender->wr_flags = posted % BURST == BURST - 1 ? IBV_SEND_SIGNALED : 0;
		ibv_wr_send(sender);
		ibv_wr_set_ud_addr(sender, peer->ah, peer->qpn, VERBS_QKEY);
		ibv_wr_set_sge(sender, lkey, rte_pktmbuf_mtod(m, uintptr_t), len);
		ud->tx_mbufs[posted & MASK] = m;
		bytes += len;
	}
	require(ibv_wr_complete(sender) == 0);
	ud->tx_posted = posted;
	ud->stock.packets += count;
	ud->stock.bytes += bytes;
	return count;
}

static void
open_ud(struct rig *rig)
{
	struct ud_stock *ud = calloc(1, sizeof(*ud));

	require(ud != NULL);
	stock_open(&ud->stock, rig, GRH_LEN + STOCK_MTU, DESCRIPTORS);
	ud->qp = stock_create_qp(&ud->stock, NULL);
	verbs_qp_activate(ud->qp);
	ud->sender = ibv_qp_to_qp_ex(ud->qp);
	ud_host->to_lid = ud_host->lid;
	for (unsigned int i = 0; i < DESTINATIONS; i++)
		ud->peers[i] = (struct ud_peer){stock_handle(i),
						verbs_host_ah(ud_host, ud->stock.pd, false, 0),
						far_end_qpn(rig, i), STOCK_MTU};
	refill(ud);
	for (int i = 0; i < 3; i++)
		rig->info.addr.qpn[i] = ud->qp->qp_num >> (16 - 8 * i);
}

static void
close_ud(struct rig *rig)
{
	struct ud_stock *ud = rig->state;

	ibv_destroy_qp(ud->qp);
	for (; ud->rx_completed != ud->rx_posted; ud->rx_completed++)
		rte_mempool_put(rig->pool, ud->rx_mbufs[ud->rx_completed & MASK]);
	for (; ud->tx_completed != ud->tx_posted; ud->tx_completed++)
		rte_mempool_put(rig->pool, ud->tx_mbufs[ud->tx_completed & MASK]);
	for (unsigned int i = 0; i < DESTINATIONS; i++)
		ibv_destroy_ah(ud->peers[i].ah);
	stock_close(&ud->stock);
}

const struct rig_ops ud_stock_ops = {open_ud, close_ud, counted_ud_receive, counted_ud_send,
				     stock_address};
