/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/tx_queue.h"

_Static_assert(sizeof(struct ipoib_tx_wqe) == IPOIB_TX_WQE_BLOCKS * MLX5_SEND_WQE_BB,
	       "a WQE must fill its blocks exactly");

int
ipoib_txq_init(struct ipoib_txq *txq, struct ipoib_tables *tables,
	       const struct ipoib_memory_keys *memory)
{
	txq->tables = tables;
	txq->memory = memory;
	return ipoib_dma_area_create(&txq->buffers, memory, sizeof(struct ipoib_tx_buffers));
}

void
ipoib_txq_fini(struct ipoib_txq *txq)
{
	ipoib_dma_area_destroy(&txq->buffers);
}

void
ipoib_txq_configure(struct ipoib_txq *txq, uint16_t descriptors)
{
	txq->depth = RTE_MIN((uint32_t)descriptors, IPOIB_MAX_IN_USE);
}

static void
write_plain_slot(struct ipoib_txq *txq, uint32_t slot)
{
	struct ipoib_tx_wqe *wqe = &txq->wqes[slot];

	wqe->ctrl = (struct mlx5_wqe_ctrl_seg){
		.opmod_idx_opcode = RTE_BE32(MLX5_OPCODE_SEND),
		.qpn_ds = ipoib_tx_wqe_size(txq, 1),
		.fm_ce_se = slot % IPOIB_BATCH == IPOIB_BATCH - 1 ? MLX5_WQE_CTRL_CQ_UPDATE : 0,
	};
	wqe->av = (struct mlx5_wqe_av){.key.qkey.qkey = rte_cpu_to_be_32(txq->qkey)};
}

void
ipoib_txq_arm(struct ipoib_txq *txq, uint32_t qkey)
{
	txq->qkey = qkey;
	for (uint32_t slot = 0; slot < IPOIB_RING_SIZE; slot++)
		write_plain_slot(txq, slot);
	memset(txq->mixed, 0, sizeof(txq->mixed));
}

static void
complete_one(struct ipoib_txq *txq)
{
	struct rte_mbuf *m = txq->mbufs[txq->completed++ & IPOIB_RING_MASK];

	if (m == NULL)
		txq->copies_returned++;
	else
		rte_pktmbuf_free(m);
}

void
ipoib_txq_complete_mixed_batch(struct ipoib_txq *txq)
{
	txq->mixed[(txq->completed & IPOIB_RING_MASK) / IPOIB_BATCH] = false;
	for (uint32_t i = 0; i < IPOIB_BATCH; i++) {
		write_plain_slot(txq, txq->completed & IPOIB_RING_MASK);
		complete_one(txq);
	}
}

/* The first error names the first WQE that was not sent, and none after it was sent either. */
static void
count_unsent(struct ipoib_txq *txq, const struct mlx5_cqe64 *cqe)
{
	uint16_t blocks = txq->posted * IPOIB_TX_WQE_BLOCKS - rte_be_to_cpu_16(cqe->wqe_counter);
	uint32_t unsent = RTE_MIN(blocks / IPOIB_TX_WQE_BLOCKS, txq->posted - txq->completed);

	ipoib_count(&txq->counters, IPOIB_TX_COMPLETION_ERROR, unsent);
}

void
ipoib_txq_reclaim(struct ipoib_txq *txq)
{
	const struct mlx5_cqe64 *cqe;
	bool counted = false;

	for (; (cqe = ipoib_cq_peek(&txq->cq)) != NULL; txq->cq.consumed++) {
		if (ipoib_cqe_opcode(cqe) == MLX5_CQE_REQ_ERR && !counted) {
			count_unsent(txq, cqe);
			counted = true;
		}
	}
	ipoib_cq_acknowledge(&txq->cq);
	while (txq->completed != txq->posted)
		complete_one(txq);
	txq->posted = 0;
	txq->completed = 0;
	txq->syndrome = 0;
}
