/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "datapath/rx_burst.h"
#include "shared/ring.h"

#define RELAYED_RING_SIZE 256

_Static_assert(RTE_PKTMBUF_HEADROOM >= IPOIB_GRH_LEN, "the headroom must hold a GRH");

int
ipoib_rxq_init(struct ipoib_rxq *rxq, const struct ipoib_device *device, unsigned int index)
{
	rxq->index = index;
	rxq->tables = device->tables;
	rxq->layout = device->layout;
	rxq->sender_offset = device->layout.sender_offset;
	rxq->interrupt_fd = -1;
	rxq->nudge_fd = -1;
	rxq->relayed = ipoib_ring_create(sizeof(struct rte_mbuf *), RELAYED_RING_SIZE,
					 RING_F_SP_ENQ | RING_F_SC_DEQ, device->socket);
	if (rxq->relayed == NULL)
		return -ENOMEM;
	return ipoib_dma_area_create(&rxq->spill, device->memory, IPOIB_MAX_DATAGRAM);
}

void
ipoib_rxq_fini(struct ipoib_rxq *rxq)
{
	ipoib_dma_area_destroy(&rxq->spill);
	rte_free(rxq->relayed);
}

void
ipoib_rxq_set_mtu(struct ipoib_rxq *rxq, uint16_t mtu)
{
	const uint32_t plain = RTE_MIN(mtu + IPOIB_HDR_LEN, rxq->room);

	__atomic_store_n(&rxq->max_plain_len, plain, __ATOMIC_RELAXED);
	__atomic_store_n(&rxq->max_len, rxq->chains ? mtu + IPOIB_HDR_LEN : plain,
			 __ATOMIC_RELAXED);
}

int
ipoib_rxq_start(struct ipoib_rxq *rxq, const struct ipoib_rx_config *config,
		const struct ipoib_memory_keys *memory)
{
	struct rte_mbuf fresh = {
		.data_off = RTE_PKTMBUF_HEADROOM, .nb_segs = 1, .port = config->port_id};
	struct rte_mempool *pool = config->pool;
	bool pinned;
	int ret;

	if (pool == NULL)
		return 0;
	ret = ipoib_pool_keys_init(&rxq->keys, pool, memory);
	if (ret != 0)
		return ret;
	rte_mbuf_refcnt_set(&fresh, 1);
	memcpy(&rxq->rearm_data, (char *)&fresh + offsetof(struct rte_mbuf, rearm_data),
	       sizeof(rxq->rearm_data));
	pinned = (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF) != 0;
	rxq->pool = pool;
	rxq->port_id = config->port_id;
	rxq->descriptors = config->descriptors;
	rxq->chains = config->chains;
	rxq->fresh_flags = pinned ? RTE_MBUF_F_EXTERNAL : 0;
	rxq->depth = RTE_MIN((uint32_t)config->descriptors, IPOIB_MAX_IN_USE);
	rxq->room = RTE_MIN(ipoib_pool_room(pool), IPOIB_MAX_DATAGRAM);
	rxq->max_plain_len = rxq->room;
	rxq->max_len = rxq->room;
	rxq->grh_offset =
		rxq->keys.count == 1 && !pinned
			? ipoib_pool_buffer_offset(pool) + RTE_PKTMBUF_HEADROOM - IPOIB_GRH_LEN
			: 0;
	return 0;
}

void
ipoib_rxq_stop(struct ipoib_rxq *rxq)
{
	ipoib_pool_keys_fini(&rxq->keys);
	rxq->pool = NULL;
}

void
ipoib_rxq_set_duty(struct ipoib_rxq *rxq, enum ipoib_rx_duty duty, bool on)
{
	/* Acquire and release: a duty's means are in place whenever its bit is seen. */
	if (on)
		__atomic_fetch_or(&rxq->duties, duty, __ATOMIC_ACQ_REL);
	else
		__atomic_fetch_and(&rxq->duties, ~duty, __ATOMIC_ACQ_REL);
}

void
ipoib_rx_address_slowly(struct ipoib_rxq *rxq, struct ipoib_rx_wqe *wqes,
			struct rte_mbuf *const *mbufs)
{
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
	ipoib_rx_refill(rxq, ipoib_rx_address_batch);
	ipoib_prefetch(ipoib_rx_next_to_post(rxq), IPOIB_BATCH * sizeof(struct ipoib_rx_wqe));
	if (rxq->rq.portable)
		ipoib_portable_post(&rxq->rq);
}

static int
prepare_spill(struct ipoib_rxq *rxq, uint32_t longest, const struct ipoib_memory_keys *memory)
{
	size_t needed;

	rxq->spill_len = RTE_MAX(longest, IPOIB_MAX_DATAGRAM) - rxq->room;
	rxq->spill_count = rxq->chains && RTE_MIN(longest, IPOIB_MAX_DATAGRAM) > rxq->room
				   ? rte_align32pow2(rxq->depth)
				   : 1;
	needed = (size_t)rxq->spill_len * rxq->spill_count;
	if (rxq->spill.mr != NULL && rxq->spill.mr->length >= needed)
		return 0;
	ipoib_dma_area_destroy(&rxq->spill);
	return ipoib_dma_area_create(&rxq->spill, memory, RTE_MAX(needed, IPOIB_MAX_DATAGRAM));
}

int
ipoib_rxq_arm(struct ipoib_rxq *rxq, const struct ipoib_qp_keys *keys,
	      const struct ipoib_memory_keys *memory)
{
	struct ipoib_rx_wqe *wqes = ipoib_rx_wqes(rxq);
	int ret;

	if (rxq->pool == NULL)
		return 0;
	ret = prepare_spill(rxq, keys->longest_datagram, memory);
	if (ret != 0)
		return ret;
	for (uint32_t i = 0; i < IPOIB_RING_SIZE; i++) {
		mlx5dv_set_data_seg(&wqes[i].mbuf, IPOIB_GRH_LEN + rxq->room,
				    rxq->keys.ranges[0].lkey, 0);
		if (rxq->spill_len != 0)
			mlx5dv_set_data_seg(&wqes[i].spill, rxq->spill_len, rxq->spill.mr->lkey,
					    (uintptr_t)ipoib_rx_spill_of(rxq, i));
		else
			mlx5dv_set_data_seg(&wqes[i].spill, 0, MLX5_INVALID_LKEY, 0);
	}
	ipoib_rxq_refill(rxq);
	ipoib_gate_open(&rxq->gate);
	return 0;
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
ipoib_rxq_relay(struct ipoib_rxq *rxq, const void *bytes, uint32_t len,
		const struct rte_pmd_ipoib_sender *sender)
{
	struct rte_mbuf *m;

	if (rxq->pool == NULL || rte_ring_full(rxq->relayed))
		return IPOIB_RX_RELAY_FULL;
	if (sender != NULL && len > rxq->max_len)
		return IPOIB_RX_OVERSIZE;
	m = rte_pktmbuf_alloc(rxq->pool);
	if (m == NULL || !ipoib_mbuf_extend(m, bytes, len) || (m->nb_segs > 1 && !rxq->chains)) {
		rte_pktmbuf_free(m);
		return IPOIB_RX_RELAY_FULL;
	}
	m->port = rxq->port_id;
	/* Only a finished frame has a type. */
	if (sender != NULL)
		*rte_pmd_ipoib_mbuf_sender(m, &rxq->layout) = *sender;
	else
		m->packet_type = ipoib_ether_packet_type(ipoib_ether_type_of(bytes));
	rte_ring_sp_enqueue(rxq->relayed, m);
	ipoib_rxq_set_duty(rxq, IPOIB_RX_RELAYED, true);
	ipoib_rxq_nudge(rxq);
	return IPOIB_NO_DROP;
}
