/* SPDX-License-Identifier: BSD-3-Clause */

/* RC on stock verbs: one queue pair for each peer, a shared receive queue, and two completion
 * queues. */

#include "stock.h"

#define MASK (DESCRIPTORS - 1)
#define QPN_SLOTS 4096

struct rc_peer {
	rte_pmd_ipoib_peer_t handle;
	struct ibv_qp_ex *sender;
	uint32_t posted;
	uint32_t completed;
	uint32_t mtu;
	struct ibv_qp *qp;
	struct rte_mbuf *mbufs[DESCRIPTORS];
};

struct rc_stock {
	struct stock stock;
	struct ibv_srq *srq;
	uint32_t posted;
	rte_be64_t senders[QPN_SLOTS];
	struct rc_peer peers[256];
};

static inline void
refill(struct rc_stock *rc)
{
	const size_t offset = sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM;
	struct rte_mbuf *mbufs[BURST];
	struct ibv_recv_wr *refused;

	for (; rc->posted + BURST <= DESCRIPTORS; rc->posted += BURST) {
		require(ipoib_pool_take(rc->stock.pool, mbufs, BURST));
#pragma GCC unroll 32
		for (int i = 0; i < BURST; i++) {
			rc->stock.receives[i].wr_id = (uintptr_t)mbufs[i];
			rc->stock.buffers[i].addr = (uintptr_t)mbufs[i] + offset;
		}
		require(ibv_post_srq_recv(rc->srq, rc->stock.receives, &refused) == 0);
	}
}

static uint16_t
counted_rc_receive(struct rig *rig, struct rte_mbuf **pkts, uint16_t room)
{
	struct rc_stock *rc = rig->state;
	struct ibv_wc wcs[BURST];
	const int count = ibv_poll_cq(rc->stock.receive_cq, RTE_MIN(room, BURST), wcs);
	const struct rte_pmd_ipoib_mbuf_layout layout = rc->stock.layout;
	const uint64_t rearm_data = rc->stock.rearm_data;
	uint32_t bytes = 0;

	for (int i = 0; i < count; i++) {
		const uint32_t len = wcs[i].byte_len;

		require(wcs[i].status == IBV_WC_SUCCESS && len - 4 <= STOCK_MTU - 4);
		pkts[i] = (struct rte_mbuf *)wcs[i].wr_id;
		stock_init_mbuf(pkts[i], &layout, rearm_data, len,
				rc->senders[wcs[i].qp_num % QPN_SLOTS]);
		bytes += len;
	}
	rc->posted -= count;
	rc->stock.packets += count;
	rc->stock.bytes += bytes;
	refill(rc);
	return count;
}

/* A completion's ID is its peer's number, and that peer's count of sends up to it. */
static inline void
free_sent(struct rc_stock *rc)
{
	struct ibv_wc wcs[BURST];
	const int count = ibv_poll_cq(rc->stock.send_cq, RTE_DIM(wcs), wcs);

	for (int i = 0; i < count; i++) {
		struct rc_peer *peer = &rc->peers[wcs[i].wr_id >> 32];

		require(wcs[i].status == IBV_WC_SUCCESS);
		while (peer->completed != (uint32_t)wcs[i].wr_id) {
			const uint32_t first = peer->completed & MASK;
			const uint32_t done = RTE_MIN((uint32_t)wcs[i].wr_id - peer->completed,
						      DESCRIPTORS - first);

			rte_mempool_put_bulk(rc->stock.pool, (void **)&peer->mbufs[first], done);
			peer->completed += done;
		}
	}
}

/* Sends the packets that follow each other to one peer, and signals the last. */
static inline uint32_t
send_run(struct rc_stock *rc, struct rte_mbuf **pkts, uint32_t count)
{
	const struct rte_pmd_ipoib_mbuf_layout layout = rc->stock.layout;
	const rte_pmd_ipoib_peer_t handle = *rte_pmd_ipoib_mbuf_peer(pkts[0], &layout);
	struct rc_peer *peer = &rc->peers[(uint8_t)handle];
	const struct rte_mempool *pool = rc->stock.pool;
	struct ibv_qp_ex *sender = peer->sender;
	const uint32_t lkey = rc->stock.mr->lkey;
	uint32_t posted = peer->posted;
	uint32_t bytes = 0;
	uint32_t run = 1;

	while (run < count && *rte_pmd_ipoib_mbuf_peer(pkts[run], &layout) == handle)
		run++;
	require(peer->handle == handle && posted + run - peer->completed <= DESCRIPTORS);
	sender->wr_id = (uint64_t)(uint8_t)handle << 32 | (posted + run);
	ibv_wr_start(sender);
	for (uint32_t i = 0; i < run; i++) {
		struct rte_mbuf *m = pkts[i];
		const uint32_t len = m->data_len;

		require(ipoib_mbuf_is_simple(m) && m->pool == pool && len >= 4 &&
			len <= peer->mtu &&
			*rte_pktmbuf_mtod(m, rte_be16_t *) != RTE_BE16(RTE_ETHER_TYPE_ARP));
		sender->wr_flags = i == run - 1 ? IBV_SEND_SIGNALED : 0;
		ibv_wr_send(sender);
		ibv_wr_set_sge(sender, lkey, rte_pktmbuf_mtod(m, uintptr_t), len);
		peer->mbufs[posted++ & MASK] = m;
		bytes += len;
	}
	require(ibv_wr_complete(sender) == 0);
	peer->posted = posted;
	rc->stock.bytes += bytes;
	return run;
}

static uint16_t
counted_rc_send(struct rig *rig, struct rte_mbuf **pkts, uint16_t count)
{
	struct rc_stock *rc = rig->state;

	free_sent(rc);
	for (uint32_t sent = 0; sent < count;)
		sent += send_run(rc, pkts + sent, count - sent);
	rc->stock.packets += count;
	return count;
}

static void
open_rc(struct rig *rig)
{
	struct rc_stock *rc = calloc(1, sizeof(*rc));

	require(rc != NULL);
	stock_open(&rc->stock, rig, STOCK_MTU, DESCRIPTORS);
	rc->srq = ibv_create_srq(rc->stock.pd,
				 &(struct ibv_srq_init_attr){.attr = {DESCRIPTORS, 1, 0}});
	require(rc->srq != NULL);
	refill(rc);
	for (unsigned int i = 0; i < DESTINATIONS; i++) {
		struct rc_peer *peer = &rc->peers[i];

		peer->qp = stock_create_qp(&rc->stock, rc->srq);
		peer->sender = ibv_qp_to_qp_ex(peer->qp);
		peer->handle = stock_handle(i);
		peer->mtu = STOCK_MTU;
		rig->connections[i] = rc_host_pair(rc_host, 1 + i, peer->qp, rig->info.lid);
		rc->senders[peer->qp->qp_num % QPN_SLOTS] =
			rte_cpu_to_be_64((uint64_t)rc_host->lid << 32 | far_end_qpn(rig, i));
	}
}

/* The mbufs that are posted are known only to the adapter, so the pool is left as it is. */
static void
close_rc(struct rig *rig)
{
	struct rc_stock *rc = rig->state;
	unsigned int in_use = rc->posted;

	for (unsigned int i = 0; i < DESTINATIONS; i++) {
		ibv_destroy_qp(rc->peers[i].qp);
		in_use += rc->peers[i].posted - rc->peers[i].completed;
	}
	ibv_destroy_srq(rc->srq);
	stock_close(&rc->stock);
	require(rte_mempool_in_use_count(rig->pool) == in_use);
	rte_mempool_free(rig->pool);
	rig->pool = NULL;
}

const struct rig_ops rc_stock_ops = {open_rc, close_rc, counted_rc_receive, counted_rc_send,
				     stock_address};
