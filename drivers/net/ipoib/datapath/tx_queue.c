/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "datapath/rc_sender.h"
#include "datapath/tx_burst.h"

_Static_assert(sizeof(struct ipoib_tx_wqe) % MLX5_SEND_WQE_BB == 0,
	       "a WQE must fill its blocks exactly");

int
ipoib_txq_init(struct ipoib_txq *txq, const struct ipoib_device *device, unsigned int index)
{
	int ret = ipoib_dma_area_create(&txq->buffers, device->memory,
					sizeof(struct ipoib_tx_buffers));

	if (ret != 0)
		return ret;
	((struct ipoib_tx_buffers *)txq->buffers.bytes)->headers = (struct ipoib_headers){
		.ipv4.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.ipv6.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV6),
	};
	txq->index = index;
	txq->tables = device->tables;
	txq->memory = device->memory;
	txq->peer_offset = device->layout.peer_offset;
	txq->inline_limit = device->inline_limit;
	txq->form = device->compact_av		? IPOIB_TX_COMPACT_AV
		    : device->inline_limit != 0 ? IPOIB_TX_INLINE
						: IPOIB_TX_FULL_AV;
	txq->slot_blocks = ipoib_tx_slot_blocks(txq->form);
	return 0;
}

void
ipoib_txq_fini(struct ipoib_txq *txq)
{
	ipoib_dma_area_destroy(&txq->buffers);
	free(txq->connections.senders);
}

/* A flush completes every WQE, and a completion queue holds one less than its size. */
void
ipoib_txq_configure(struct ipoib_txq *txq, uint16_t descriptors)
{
	txq->descriptors = descriptors;
	txq->depth = RTE_MIN((uint32_t)descriptors, IPOIB_TX_SLOTS - IPOIB_BATCH);
}

static bool
ends_batch(uint32_t slot)
{
	return slot % IPOIB_BATCH == IPOIB_BATCH - 1;
}

static void
write_plain_slot(struct ipoib_txq *txq, uint32_t slot)
{
	const enum ipoib_framing framing = txq->tables->framing;
	const size_t offset = ipoib_tx_data_offset(txq->form);
	struct ipoib_tx_wqe *wqe = ipoib_sq_block(&txq->sq, slot * txq->slot_blocks);

	wqe->ctrl = ipoib_wqe_ctrl(&txq->sq, 0, MLX5_OPCODE_SEND,
				   offset / IPOIB_WQE_UNIT + ipoib_tx_plain_segments(framing),
				   ends_batch(slot));
	wqe->av = (struct mlx5_wqe_av){.key.qkey.qkey = rte_cpu_to_be_32(txq->qkey)};
	if (framing == IPOIB_FRAMING_ETHERNET)
		ipoib_header_seg_write(RTE_PTR_ADD(wqe, offset), &txq->buffers,
				       RTE_BE16(RTE_ETHER_TYPE_IPV4));
}

void
ipoib_txq_arm(struct ipoib_txq *txq, uint32_t qkey)
{
	txq->qkey = qkey;
	for (uint32_t slot = 0; slot < IPOIB_TX_SLOTS; slot++)
		write_plain_slot(txq, slot);
	memset(txq->mixed, 0, sizeof(txq->mixed));
}

static void
occupy_slot(struct ipoib_txq *txq, struct rte_mbuf *to_free)
{
	const uint32_t slot = txq->posted++ & IPOIB_TX_MASK;

	txq->mixed[slot / IPOIB_BATCH] = true;
	txq->mbufs[slot] = to_free;
}

void
ipoib_txq_post(struct ipoib_txq *txq, struct ipoib_tx_wqe *wqe, uint32_t segments,
	       struct rte_mbuf *to_free)
{
	const uint32_t slots = IPOIB_TX_WQE_BLOCKS / txq->slot_blocks;
	const uint32_t block = txq->posted * txq->slot_blocks;

	wqe->ctrl = ipoib_wqe_ctrl(&txq->sq, block, MLX5_OPCODE_SEND,
				   offsetof(struct ipoib_tx_wqe, data) / IPOIB_WQE_UNIT + segments,
				   ends_batch(txq->posted) || ends_batch(txq->posted + slots - 1));
	ipoib_sq_write(&txq->sq, block, wqe, IPOIB_TX_WQE_BLOCKS);
	txq->last = txq->posted;
	occupy_slot(txq, to_free);
	if (slots > 1)
		occupy_slot(txq, NULL);
	ipoib_count(&txq->counters, IPOIB_TX_PACKETS, 1);
}

/* Returns whether the slot held a packet. */
static bool
empty_slot(struct ipoib_txq *txq, uint32_t slot)
{
	struct rte_mbuf *m = txq->mbufs[slot & IPOIB_TX_MASK];

	txq->mbufs[slot & IPOIB_TX_MASK] = NULL;
	if (m == IPOIB_TX_COPY_MARK)
		txq->copies_returned++;
	else
		rte_pktmbuf_free(m);
	return m != NULL;
}

void
ipoib_txq_complete_mixed_batch(struct ipoib_txq *txq)
{
	txq->mixed[(txq->completed & IPOIB_TX_MASK) / IPOIB_BATCH] = false;
	for (uint32_t i = 0; i < IPOIB_BATCH; i++, txq->completed++) {
		write_plain_slot(txq, txq->completed);
		empty_slot(txq, txq->completed);
	}
}

void
ipoib_tx_give_up(struct ipoib_txq *txq, const struct mlx5_cqe64 *cqe)
{
	txq->syndrome = ipoib_cqe_syndrome(cqe);
	ipoib_gate_close_behind(&txq->gate);
	ipoib_tables_request_recovery(txq->tables, txq->index);
}

/* Each NOP fills a slot, as in DPDK's mlx5 regex and crypto drivers. */
void
ipoib_txq_finish_batch(struct ipoib_txq *txq)
{
	if (txq->posted % IPOIB_BATCH == 0)
		return;
	while (txq->posted % IPOIB_BATCH != 0) {
		const uint32_t block = txq->posted * txq->slot_blocks;

		*(struct mlx5_wqe_ctrl_seg *)ipoib_sq_block(&txq->sq, block) = ipoib_wqe_ctrl(
			&txq->sq, block, MLX5_OPCODE_NOP, txq->slot_blocks * IPOIB_UNITS_PER_BLOCK,
			ends_batch(txq->posted));
		txq->last = txq->posted;
		occupy_slot(txq, NULL);
	}
	ipoib_tx_ring_doorbell(txq, txq->slot_blocks);
	if (txq->sq.portable != NULL)
		ipoib_portable_send(&txq->sq, &txq->cq);
}

static void
fetch_completions(struct ipoib_txq *txq)
{
	if (txq->sq.portable != NULL)
		ipoib_portable_fetch_sent(&txq->cq, &txq->sq);
}

static bool
holds_packets(const struct ipoib_txq *txq, uint32_t first, uint32_t end)
{
	while (first != end && txq->mbufs[first & IPOIB_TX_MASK] == NULL)
		first++;
	return first != end;
}

uint32_t
ipoib_txq_clean_up(struct ipoib_txq *txq, uint32_t limit)
{
	const struct mlx5_cqe64 *cqe;
	uint32_t freed = 0;

	ipoib_txq_finish_batch(txq);
	fetch_completions(txq);
	while ((cqe = ipoib_cq_peek(&txq->cq)) != NULL) {
		if (ipoib_cqe_opcode(cqe) != MLX5_CQE_REQ) {
			ipoib_tx_give_up(txq, cqe);
			break;
		}
		txq->mixed[(txq->completed & IPOIB_TX_MASK) / IPOIB_BATCH] = true;
		for (uint32_t i = 0; i < IPOIB_BATCH && freed < limit; i++)
			freed += empty_slot(txq, txq->completed + i);
		if (holds_packets(txq, txq->completed, txq->completed + IPOIB_BATCH))
			break;
		ipoib_txq_complete_mixed_batch(txq);
		txq->cq.consumed++;
		ipoib_cq_acknowledge(&txq->cq);
	}
	return freed;
}

uint32_t
ipoib_txq_in_flight(struct ipoib_txq *txq)
{
	const uint32_t in_use = txq->posted - txq->completed;

	fetch_completions(txq);
	return in_use - RTE_MIN(in_use, ipoib_cq_count(&txq->cq) * IPOIB_BATCH);
}

bool
ipoib_txq_is_drained(struct ipoib_txq *txq)
{
	const struct mlx5_cqe64 *last;

	fetch_completions(txq);
	if (txq->sq.portable != NULL)
		return !txq->sq.is_busy;
	if (ipoib_cq_peek(&txq->cq) == NULL)
		return txq->posted == txq->completed;
	last = ipoib_cq_at(&txq->cq, txq->cq.consumed + ipoib_cq_count(&txq->cq) - 1);
	return rte_be_to_cpu_16(last->wqe_counter) == (uint16_t)(txq->last * txq->slot_blocks);
}

static void
count_last_slots(struct ipoib_txq *txq, uint32_t slots, enum ipoib_counter reason)
{
	for (slots = RTE_MIN(slots, txq->posted - txq->completed); slots > 0; slots--)
		ipoib_count(&txq->counters, reason,
			    txq->mbufs[(txq->posted - slots) & IPOIB_TX_MASK] != NULL);
}

/*
 * The first error names the first WQE that was not sent, and none after it was sent either. Without
 * an error, whatever no completion covers was left with an adapter that has stopped answering.
 */
static void
count_unsent(struct ipoib_txq *txq)
{
	const uint32_t unconfirmed = ipoib_txq_in_flight(txq);
	const struct mlx5_cqe64 *cqe;

	for (uint32_t i = txq->cq.consumed; (cqe = ipoib_cq_at(&txq->cq, i)) != NULL; i++) {
		const uint16_t blocks =
			txq->posted * txq->slot_blocks - rte_be_to_cpu_16(cqe->wqe_counter);

		if (ipoib_cqe_opcode(cqe) == MLX5_CQE_REQ_ERR) {
			count_last_slots(txq, blocks / txq->slot_blocks, IPOIB_TX_COMPLETION_ERROR);
			return;
		}
	}
	count_last_slots(txq, unconfirmed, IPOIB_TX_QUEUE_RESET);
}

void
ipoib_txq_reclaim(struct ipoib_txq *txq)
{
	count_unsent(txq);
	txq->cq.consumed += ipoib_cq_count(&txq->cq);
	ipoib_cq_acknowledge(&txq->cq);
	while (txq->completed != txq->posted)
		empty_slot(txq, txq->completed++);
	txq->syndrome = 0;
	/* The application may free the pool once the port has stopped. */
	txq->pool = NULL;
}

uint16_t
ipoib_tx_burst(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct ipoib_txq *txq = queue;
	uint32_t accepted;

	if (unlikely(!ipoib_gate_enter(&txq->gate)))
		return 0;
	accepted = txq->put(txq, pkts, count);
	ipoib_gate_leave(&txq->gate);
	return accepted;
}
