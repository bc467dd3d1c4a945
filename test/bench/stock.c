/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The same job with stock libmlx5 calls, as a careful verbs user would do it: a thread domain and
 * lock-free completion queues, prebuilt receive lists, the cheaper ibv_wr_* calls, one signalled
 * send in 32, and the driver's own checks and mbuf shortcuts. It is spared one thing that the
 * driver does: a second scatter entry, which makes oversize packets harmless.
 */

#include "bench.h"
#include "check.h"

#define MASK (DESCRIPTORS - 1)
#define GRH_LEN 40
#define MTU 2048

struct stock_peer {
	rte_pmd_ipoib_peer_t handle;
	struct ibv_ah *ah;
	uint32_t qpn;
	uint32_t mtu;
};

struct stock_case {
	struct ibv_cq *receive_cq;
	struct ibv_cq *send_cq;
	struct ibv_qp *qp;
	struct ibv_qp_ex *sender;
	struct rte_mempool *pool;
	struct ibv_mr *mr;
	struct rte_pmd_ipoib_mbuf_layout layout;
	uint64_t rearm_data;
	uint32_t rx_posted;
	uint32_t rx_completed;
	uint32_t tx_posted;
	uint32_t tx_completed;
	uint64_t packets;
	uint64_t bytes;
	struct ibv_recv_wr receives[BURST];
	struct ibv_sge buffers[BURST];
	struct rte_mbuf *rx_mbufs[DESCRIPTORS];
	struct rte_mbuf *tx_mbufs[DESCRIPTORS];
	struct stock_peer peers[256];
	struct ibv_td *thread_domain;
	struct ibv_pd *parent_domain;
};

static inline void
refill(struct stock_case *stock)
{
	const size_t offset = sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM - GRH_LEN;
	struct ibv_recv_wr *refused;

	while (stock->rx_posted - stock->rx_completed + BURST <= DESCRIPTORS) {
		struct rte_mbuf **mbufs = &stock->rx_mbufs[stock->rx_posted & MASK];

		require(rte_mempool_get_bulk(stock->pool, (void **)mbufs, BURST) == 0);
#pragma GCC unroll 32
		for (int i = 0; i < BURST; i++)
			stock->buffers[i].addr = (uintptr_t)mbufs[i] + offset;
		require(ibv_post_recv(stock->qp, stock->receives, &refused) == 0);
		stock->rx_posted += BURST;
	}
}

/* Where the driver would take a slow path, this stops the benchmark. */
static uint16_t
counted_stock_receive(struct bench_case *bench, struct rte_mbuf **pkts, uint16_t room)
{
	struct stock_case *stock = bench->state;
	struct ibv_wc wcs[BURST];
	const int count = ibv_poll_cq(stock->receive_cq, RTE_MIN(room, BURST), wcs);
	const struct rte_pmd_ipoib_mbuf_layout layout = stock->layout;
	const uint64_t rearm_data = stock->rearm_data;
	const uint32_t first = stock->rx_completed;
	uint32_t bytes = 0;

	for (int i = 0; i < count; i++) {
		struct rte_mbuf *m = stock->rx_mbufs[(first + i) & MASK];
		const uint32_t len = wcs[i].byte_len - GRH_LEN;
		const rte_be64_t sender =
			rte_cpu_to_be_64((uint64_t)wcs[i].slid << 32 | wcs[i].src_qp);

		require(wcs[i].status == IBV_WC_SUCCESS && (wcs[i].wc_flags & IBV_WC_GRH) == 0 &&
			len - 4 <= MTU - 4);
		memcpy((char *)m + offsetof(struct rte_mbuf, rearm_data), &rearm_data, 8);
		m->ol_flags = 0;
		m->packet_type = 0;
		m->pkt_len = len;
		m->data_len = len;
		memcpy(rte_pmd_ipoib_mbuf_sender(m, &layout), &sender, sizeof(sender));
		bytes += len;
		pkts[i] = m;
	}
	stock->rx_completed += count;
	stock->packets += count;
	stock->bytes += bytes;
	refill(stock);
	return count;
}

static inline void
free_sent(struct stock_case *stock)
{
	struct ibv_wc wcs[DESCRIPTORS / BURST];
	const int count = ibv_poll_cq(stock->send_cq, RTE_DIM(wcs), wcs);

	for (int i = 0; i < count; i++, stock->tx_completed += BURST) {
		require(wcs[i].status == IBV_WC_SUCCESS);
		rte_mempool_put_bulk(stock->pool,
				     (void **)&stock->tx_mbufs[stock->tx_completed & MASK], BURST);
	}
}

static uint16_t
counted_stock_send(struct bench_case *bench, struct rte_mbuf **pkts, uint16_t count)
{
	struct stock_case *stock = bench->state;
	const struct rte_pmd_ipoib_mbuf_layout layout = stock->layout;
	const struct rte_mempool *pool = stock->pool;
	struct ibv_qp_ex *sender = stock->sender;
	const uint32_t lkey = stock->mr->lkey;
	uint32_t posted = stock->tx_posted;
	uint32_t bytes = 0;

	free_sent(stock);
	count = RTE_MIN((uint32_t)count, DESCRIPTORS - (posted - stock->tx_completed));
	ibv_wr_start(sender);
	for (uint32_t i = 0; i < count; i++, posted++) {
		struct rte_mbuf *m = pkts[i];
		const rte_pmd_ipoib_peer_t handle = *rte_pmd_ipoib_mbuf_peer(m, &layout);
		const struct stock_peer *peer = &stock->peers[(uint8_t)handle];
		const uint32_t len = m->data_len;

		require(m->refcnt == 1 && m->nb_segs == 1 && RTE_MBUF_DIRECT(m) &&
			m->pool == pool && peer->handle == handle && len >= 4 && len <= peer->mtu);
		sender->wr_flags = posted % BURST == BURST - 1 ? IBV_SEND_SIGNALED : 0;
		ibv_wr_send(sender);
		ibv_wr_set_ud_addr(sender, peer->ah, peer->qpn, VERBS_QKEY);
		ibv_wr_set_sge(sender, lkey, rte_pktmbuf_mtod(m, uintptr_t), len);
		stock->tx_mbufs[posted & MASK] = m;
		bytes += len;
	}
	require(ibv_wr_complete(sender) == 0);
	stock->tx_posted = posted;
	stock->packets += count;
	stock->bytes += bytes;
	return count;
}

static struct ibv_cq *
create_lock_free_cq(struct ibv_context *context)
{
	struct ibv_cq_ex *cq =
		ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){
						  .cqe = DESCRIPTORS,
						  .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
						  .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
					  });

	require(cq != NULL);
	return ibv_cq_ex_to_cq(cq);
}

static void
create_qp(struct stock_case *stock, const struct verbs_host *host)
{
	stock->thread_domain = ibv_alloc_td(host->context, &(struct ibv_td_init_attr){0});
	stock->parent_domain = ibv_alloc_parent_domain(
		host->context,
		&(struct ibv_parent_domain_init_attr){.pd = host->pd, .td = stock->thread_domain});
	require(stock->thread_domain != NULL && stock->parent_domain != NULL);
	stock->receive_cq = create_lock_free_cq(host->context);
	stock->send_cq = create_lock_free_cq(host->context);
	stock->qp = ibv_create_qp_ex(
		host->context,
		&(struct ibv_qp_init_attr_ex){
			.qp_type = IBV_QPT_UD,
			.send_cq = stock->send_cq,
			.recv_cq = stock->receive_cq,
			.cap = {DESCRIPTORS, DESCRIPTORS, 1, 1, 0},
			.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
			.pd = stock->parent_domain,
			.send_ops_flags = IBV_QP_EX_WITH_SEND,
		});
	verbs_qp_activate(stock->qp);
	stock->sender = ibv_qp_to_qp_ex(stock->qp);
}

static void
open_stock(struct bench_case *bench, struct verbs_host *host)
{
	const struct rte_mempool_memhdr *memory = STAILQ_FIRST(&bench->pool->mem_list);
	const struct rte_mbuf fresh = {.data_off = RTE_PKTMBUF_HEADROOM, .refcnt = 1, .nb_segs = 1};
	struct stock_case *stock = calloc(1, sizeof(*stock));

	require(stock != NULL && bench->pool->nb_mem_chunks == 1);
	require(rte_pmd_ipoib_mbuf_layout_get(&stock->layout) == 0);
	memcpy(&stock->rearm_data, (const char *)&fresh + offsetof(struct rte_mbuf, rearm_data), 8);
	stock->pool = bench->pool;
	stock->mr = ibv_reg_mr(host->pd, memory->addr, memory->len, IBV_ACCESS_LOCAL_WRITE);
	require(stock->mr != NULL);
	create_qp(stock, host);
	for (int i = 0; i < BURST; i++) {
		stock->buffers[i] =
			(struct ibv_sge){.length = GRH_LEN + MTU, .lkey = stock->mr->lkey};
		stock->receives[i] = (struct ibv_recv_wr){
			.next = i + 1 < BURST ? &stock->receives[i + 1] : NULL,
			.sg_list = &stock->buffers[i],
			.num_sge = 1,
		};
	}
	for (unsigned int i = 0; i < DESTINATIONS; i++)
		stock->peers[i] =
			(struct stock_peer){0x10000 + i, verbs_host_ah(host, host->pd, false, 0),
					    host->qps[i]->qp_num, MTU};
	refill(stock);
	bench->qpn = stock->qp->qp_num;
	bench->state = stock;
}

static void
close_stock(struct bench_case *bench)
{
	struct stock_case *stock = bench->state;

	require(stock->bytes == stock->packets * DATAGRAM_LEN);
	ibv_destroy_qp(stock->qp);
	for (; stock->rx_completed != stock->rx_posted; stock->rx_completed++)
		rte_mempool_put(stock->pool, stock->rx_mbufs[stock->rx_completed & MASK]);
	for (; stock->tx_completed != stock->tx_posted; stock->tx_completed++)
		rte_mempool_put(stock->pool, stock->tx_mbufs[stock->tx_completed & MASK]);
	for (unsigned int i = 0; i < DESTINATIONS; i++)
		ibv_destroy_ah(stock->peers[i].ah);
	ibv_destroy_cq(stock->receive_cq);
	ibv_destroy_cq(stock->send_cq);
	ibv_dereg_mr(stock->mr);
	ibv_dealloc_pd(stock->parent_domain);
	ibv_dealloc_td(stock->thread_domain);
	free(stock);
}

static void
address_stock(struct bench_case *bench, struct rte_mbuf *m, unsigned int from, unsigned int to)
{
	const struct stock_case *stock = bench->state;

	require(rte_pmd_ipoib_qpn(rte_pmd_ipoib_mbuf_sender(m, &stock->layout)->qpn) ==
		stock->peers[from].qpn);
	*rte_pmd_ipoib_mbuf_peer(m, &stock->layout) = stock->peers[to].handle;
}

const struct bench_ops stock_ops = {open_stock, close_stock, counted_stock_receive,
				    counted_stock_send, address_stock};
