/* SPDX-License-Identifier: BSD-3-Clause */

#include "stock.h"

static struct ibv_cq *
create_lock_free_cq(struct ibv_context *context, uint32_t size)
{
	struct ibv_cq_ex *cq =
		ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){
						  .cqe = size,
						  .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
						  .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
					  });

	require(cq != NULL);
	return ibv_cq_ex_to_cq(cq);
}

void
stock_open(struct stock *stock, struct rig *rig, uint32_t buffer_len, uint32_t send_cq_size)
{
	const struct rte_mempool_memhdr *memory = STAILQ_FIRST(&rig->pool->mem_list);
	const struct rte_mbuf fresh = {.data_off = RTE_PKTMBUF_HEADROOM, .refcnt = 1, .nb_segs = 1};

	require(stock != NULL && rig->pool->nb_mem_chunks == 1);
	require(rte_pmd_ipoib_mbuf_layout_get(&stock->layout) == 0);
	memcpy(&stock->rearm_data, (const char *)&fresh + offsetof(struct rte_mbuf, rearm_data), 8);
	stock->pool = rig->pool;
	stock->context = verbs_open("mlx5_3", &(union ibv_gid){0}, &rig->info.lid);
	stock->pd = ibv_alloc_pd(stock->context);
	require(stock->pd != NULL);
	stock->mr = ibv_reg_mr(stock->pd, memory->addr, memory->len, IBV_ACCESS_LOCAL_WRITE);
	stock->thread_domain = ibv_alloc_td(stock->context, &(struct ibv_td_init_attr){0});
	stock->parent_domain = ibv_alloc_parent_domain(
		stock->context,
		&(struct ibv_parent_domain_init_attr){.pd = stock->pd, .td = stock->thread_domain});
	require(stock->mr != NULL && stock->thread_domain != NULL && stock->parent_domain != NULL);
	stock->receive_cq = create_lock_free_cq(stock->context, DESCRIPTORS);
	stock->send_cq = create_lock_free_cq(stock->context, send_cq_size);
	for (int i = 0; i < BURST; i++) {
		stock->buffers[i] = (struct ibv_sge){.length = buffer_len, .lkey = stock->mr->lkey};
		stock->receives[i] = (struct ibv_recv_wr){
			.next = i + 1 < BURST ? &stock->receives[i + 1] : NULL,
			.sg_list = &stock->buffers[i],
			.num_sge = 1,
		};
	}
	rig->state = stock;
}

void
stock_close(struct stock *stock)
{
	require(stock->bytes == stock->packets * DATAGRAM_LEN);
	ibv_destroy_cq(stock->receive_cq);
	ibv_destroy_cq(stock->send_cq);
	ibv_dereg_mr(stock->mr);
	ibv_dealloc_pd(stock->parent_domain);
	ibv_dealloc_td(stock->thread_domain);
	ibv_dealloc_pd(stock->pd);
	ibv_close_device(stock->context);
}

struct ibv_qp *
stock_create_qp(struct stock *stock, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = srq != NULL ? IBV_QPT_RC : IBV_QPT_UD,
		.send_cq = stock->send_cq,
		.recv_cq = stock->receive_cq,
		.srq = srq,
		.cap = {DESCRIPTORS, srq != NULL ? 0 : DESCRIPTORS, 1, srq == NULL, 0},
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = stock->parent_domain,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(stock->context, &attr);

	require(qp != NULL);
	return qp;
}

void
stock_address(struct rig *rig, struct rte_mbuf *m, unsigned int from, unsigned int to)
{
	const struct stock *stock = rig->state;

	require(rte_pmd_ipoib_qpn(rte_pmd_ipoib_mbuf_sender(m, &stock->layout)->qpn) ==
		far_end_qpn(rig, from));
	*rte_pmd_ipoib_mbuf_peer(m, &stock->layout) = stock_handle(to);
}
