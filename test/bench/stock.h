/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The same job with stock libmlx5 calls, as a careful verbs user would do it: a thread domain and
 * lock-free completion queues, prebuilt receive lists, the cheaper ibv_wr_* calls, few signalled
 * sends, and the driver's own checks and mbuf shortcuts. Where the driver would take a slow path,
 * this stops the benchmark.
 */

#ifndef BENCH_STOCK_H
#define BENCH_STOCK_H

#include "bench.h"
#include "check.h"
#include "datapath/pool.h"

#define STOCK_MTU 2048

/* What the UD and the RC rig share. */
struct stock {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *receive_cq;
	struct ibv_cq *send_cq;
	struct rte_mempool *pool;
	struct ibv_mr *mr;
	struct rte_pmd_ipoib_mbuf_layout layout;
	uint64_t rearm_data;
	uint64_t packets;
	uint64_t bytes;
	struct ibv_recv_wr receives[BURST];
	struct ibv_sge buffers[BURST];
	struct ibv_td *thread_domain;
	struct ibv_pd *parent_domain;
};

void stock_open(struct stock *stock, struct rig *rig, uint32_t buffer_len, uint32_t send_cq_size);
void stock_close(struct stock *stock);
struct ibv_qp *stock_create_qp(struct stock *stock, struct ibv_srq *srq);
/* Its handle is the destination's number under a generation, as the driver's is. */
void stock_address(struct rig *rig, struct rte_mbuf *m, unsigned int from, unsigned int to);

static inline rte_pmd_ipoib_peer_t
stock_handle(unsigned int destination)
{
	return 0x10000 + destination;
}

static inline void
stock_init_mbuf(struct rte_mbuf *m, const struct rte_pmd_ipoib_mbuf_layout *layout,
		uint64_t rearm_data, uint32_t len, rte_be64_t sender)
{
	memcpy((char *)m + offsetof(struct rte_mbuf, rearm_data), &rearm_data, 8);
	m->ol_flags = 0;
	m->packet_type = 0;
	m->pkt_len = len;
	m->data_len = len;
	memcpy(rte_pmd_ipoib_mbuf_sender(m, layout), &sender, sizeof(sender));
}

#endif /* BENCH_STOCK_H */
