/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "datapath/rx_queue.h"
#include "shared/ring.h"

#define RELAYED_RING_SIZE 256

_Static_assert(RTE_PKTMBUF_HEADROOM >= IPOIB_GRH_LEN, "the headroom must hold a GRH");

int
ipoib_rxq_init(struct ipoib_rxq *rxq, struct ipoib_tables *tables,
	       const struct ipoib_memory_keys *memory, int socket)
{
	rxq->tables = tables;
	rxq->relayed = ipoib_ring_create(sizeof(struct rte_mbuf *), RELAYED_RING_SIZE,
					 RING_F_SP_ENQ | RING_F_SC_DEQ, socket);
	if (rxq->relayed == NULL)
		return -ENOMEM;
	return ipoib_dma_area_create(&rxq->discard, memory, IPOIB_MAX_DATAGRAM);
}

void
ipoib_rxq_fini(struct ipoib_rxq *rxq)
{
	ipoib_dma_area_destroy(&rxq->discard);
	rte_free(rxq->relayed);
}

void
ipoib_rxq_configure(struct ipoib_rxq *rxq, uint16_t port_id, struct rte_mempool *pool,
		    uint16_t descriptors)
{
	struct rte_mbuf fresh = {.data_off = RTE_PKTMBUF_HEADROOM, .nb_segs = 1, .port = port_id};

	rxq->pool = pool;
	if (pool == NULL)
		return;
	rte_mbuf_refcnt_set(&fresh, 1);
	memcpy(&rxq->rearm_data, (char *)&fresh + offsetof(struct rte_mbuf, rearm_data),
	       sizeof(rxq->rearm_data));
	rxq->depth = RTE_MIN((uint32_t)descriptors, IPOIB_MAX_IN_USE);
	rxq->room = RTE_MIN((uint32_t)rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM,
			    IPOIB_MAX_DATAGRAM);
	rxq->max_len = rxq->room;
}

void
ipoib_rxq_set_mtu(struct ipoib_rxq *rxq, uint16_t mtu)
{
	__atomic_store_n(&rxq->max_len, RTE_MIN(mtu + IPOIB_HDR_LEN, rxq->room), __ATOMIC_RELAXED);
}

int
ipoib_rxq_start(struct ipoib_rxq *rxq, const struct ipoib_memory_keys *memory)
{
	int ret;

	if (rxq->pool == NULL)
		return 0;
	ret = ipoib_pool_keys_init(&rxq->keys, rxq->pool, memory);
	if (ret != 0)
		return ret;
	rxq->grh_offset = 0;
	if (rxq->keys.count == 1 &&
	    (rte_pktmbuf_priv_flags(rxq->pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF) == 0)
		rxq->grh_offset = sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(rxq->pool) +
				  RTE_PKTMBUF_HEADROOM - IPOIB_GRH_LEN;
	return 0;
}

void
ipoib_rxq_stop(struct ipoib_rxq *rxq)
{
	ipoib_pool_keys_fini(&rxq->keys);
}

static void
post_batch(struct ipoib_rxq *rxq, struct ipoib_rx_wqe *wqes, struct rte_mbuf *const *mbufs)
{
	const uintptr_t grh_offset = rxq->grh_offset;

	if (likely(grh_offset != 0)) {
		/* This reads no mbuf, and so takes no cache miss. */
#pragma GCC unroll 32
		for (uint32_t i = 0; i < IPOIB_BATCH; i++)
			wqes[i].mbuf.addr = rte_cpu_to_be_64((uintptr_t)mbufs[i] + grh_offset);
		return;
	}
	for (uint32_t i = 0; i < IPOIB_BATCH; i++) {
		uintptr_t grh =
			(uintptr_t)mbufs[i]->buf_addr + RTE_PKTMBUF_HEADROOM - IPOIB_GRH_LEN;

		wqes[i].mbuf.addr = rte_cpu_to_be_64(grh);
		wqes[i].mbuf.lkey = rte_cpu_to_be_32(ipoib_pool_keys_lkey(&rxq->keys, mbufs[i]));
	}
}

void
ipoib_rxq_refill(struct ipoib_rxq *rxq)
{
	while (rxq->posted - rxq->completed + IPOIB_BATCH <= rxq->depth) {
		/* Batches divide the ring, so none wraps. */
		uint32_t first = rxq->posted & IPOIB_RING_MASK;

		if (unlikely(rte_mempool_get_bulk(rxq->pool, (void **)&rxq->mbufs[first],
						  IPOIB_BATCH) != 0)) {
			ipoib_count(&rxq->counters, IPOIB_RX_NO_MBUF, IPOIB_BATCH);
			break;
		}
		post_batch(rxq, &rxq->wqes[first], &rxq->mbufs[first]);
		rxq->posted += IPOIB_BATCH;
	}
	/* Orders the stores to the entries before the store to the record that hands them over. */
	rte_io_wmb();
	*rxq->record = rte_cpu_to_be_32(rxq->posted & 0xffff);
}

void
ipoib_rxq_arm(struct ipoib_rxq *rxq)
{
	struct ipoib_rx_wqe blank;

	if (rxq->pool == NULL)
		return;
	mlx5dv_set_data_seg(&blank.mbuf, IPOIB_GRH_LEN + rxq->room, rxq->keys.ranges[0].lkey, 0);
	if (rxq->room < IPOIB_MAX_DATAGRAM)
		mlx5dv_set_data_seg(&blank.overflow, IPOIB_MAX_DATAGRAM - rxq->room,
				    rxq->discard.mr->lkey, (uintptr_t)rxq->discard.bytes);
	else
		mlx5dv_set_data_seg(&blank.overflow, 0, MLX5_INVALID_LKEY, 0);
	for (uint32_t i = 0; i < IPOIB_RING_SIZE; i++)
		rxq->wqes[i] = blank;
	ipoib_rxq_refill(rxq);
	ipoib_gate_open(&rxq->gate);
}

void
ipoib_rxq_reclaim(struct ipoib_rxq *rxq)
{
	const struct mlx5_cqe64 *cqe;
	struct rte_mbuf *m;

	for (; (cqe = ipoib_cq_peek(&rxq->cq)) != NULL; rxq->cq.consumed++) {
		if (ipoib_cqe_opcode(cqe) != MLX5_CQE_RESP_ERR)
			ipoib_count(&rxq->counters, IPOIB_RX_QUEUE_RESET, 1);
		else if (ipoib_cqe_syndrome(cqe) != MLX5_CQE_SYNDROME_WR_FLUSH_ERR)
			ipoib_count(&rxq->counters, IPOIB_RX_COMPLETION_ERROR, 1);
	}
	ipoib_cq_acknowledge(&rxq->cq);
	while (rte_ring_sc_dequeue(rxq->relayed, (void **)&m) == 0) {
		ipoib_count(&rxq->counters, IPOIB_RX_QUEUE_RESET, 1);
		rte_pktmbuf_free(m);
	}
	for (; rxq->completed != rxq->posted; rxq->completed++)
		rte_mempool_put(rxq->pool, rxq->mbufs[rxq->completed & IPOIB_RING_MASK]);
	rxq->posted = 0;
	rxq->completed = 0;
	rxq->syndrome = 0;
}

enum ipoib_counter
ipoib_rxq_relay(struct ipoib_rxq *rxq, const void *datagram, uint32_t len,
		const struct rte_pmd_ipoib_sender *sender)
{
	struct rte_mbuf *m;

	if (rxq->pool == NULL || rte_ring_full(rxq->relayed))
		return IPOIB_RX_RELAY_FULL;
	if (len > rxq->room)
		return IPOIB_RX_OVERSIZE;
	m = rte_pktmbuf_alloc(rxq->pool);
	if (m == NULL)
		return IPOIB_RX_RELAY_FULL;
	memcpy(rte_pktmbuf_append(m, len), datagram, len);
	*rte_pmd_ipoib_mbuf_sender(m, &rxq->layout) = *sender;
	rte_ring_sp_enqueue(rxq->relayed, m);
	return IPOIB_NO_DROP;
}
