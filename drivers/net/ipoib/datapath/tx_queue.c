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

static void
write_plain_slot(struct ipoib_txq *txq, uint32_t slot)
{
	const enum ipoib_framing framing = txq->tables->framing;
	const size_t offset = ipoib_tx_data_offset(txq->form);
	struct ipoib_tx_wqe *wqe = ipoib_sq_block(&txq->sq, slot * txq->slot_blocks);

	wqe->ctrl = ipoib_wqe_ctrl(&txq->sq, 0,
				   offset / IPOIB_WQE_UNIT + ipoib_tx_plain_segments(framing));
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
	/* A restarted queue goes on in the middle of a batch, whose first slots are empty. */
	txq->mixed[(txq->posted & IPOIB_TX_MASK) / IPOIB_BATCH] = txq->posted != txq->completed;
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

	wqe->ctrl = ipoib_wqe_ctrl(&txq->sq, block,
				   offsetof(struct ipoib_tx_wqe, data) / IPOIB_WQE_UNIT + segments);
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

/* Returns the first completion with an error, or NULL. */
static const struct mlx5_cqe64 *
read_completions(struct ipoib_txq *txq)
{
	if (txq->sq.portable != NULL)
		ipoib_portable_fetch_sent(&txq->cq, &txq->sq);
	return ipoib_tx_read_completions(txq, txq->slot_blocks);
}

uint32_t
ipoib_txq_clean_up(struct ipoib_txq *txq, uint32_t limit)
{
	const struct mlx5_cqe64 *error = read_completions(txq);
	const uint32_t end = txq->completed + ipoib_tx_sent_slots(txq, txq->slot_blocks);
	uint32_t freed = 0;

	for (uint32_t slot = txq->completed; slot != end && freed < limit; slot++) {
		txq->mixed[(slot & IPOIB_TX_MASK) / IPOIB_BATCH] = true;
		freed += empty_slot(txq, slot);
		if (slot % IPOIB_BATCH == IPOIB_BATCH - 1)
			ipoib_txq_complete_mixed_batch(txq);
	}
	ipoib_cq_acknowledge(&txq->cq);
	if (error != NULL)
		ipoib_tx_give_up(txq, error);
	return freed;
}

uint32_t
ipoib_txq_in_flight(struct ipoib_txq *txq)
{
	read_completions(txq);
	return txq->posted - txq->completed - ipoib_tx_sent_slots(txq, txq->slot_blocks);
}

bool
ipoib_txq_is_drained(struct ipoib_txq *txq)
{
	const uint32_t in_flight = ipoib_txq_in_flight(txq);
	const struct mlx5_cqe64 *last;

	if (txq->sq.portable != NULL)
		return !txq->sq.is_busy;
	if (ipoib_cq_peek(&txq->cq) == NULL)
		return in_flight == 0;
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
	const struct mlx5_cqe64 *error = read_completions(txq);

	if (error != NULL) {
		const uint16_t blocks =
			txq->posted * txq->slot_blocks - rte_be_to_cpu_16(error->wqe_counter);

		count_last_slots(txq, blocks / txq->slot_blocks, IPOIB_TX_COMPLETION_ERROR);
	} else {
		count_last_slots(txq, ipoib_txq_in_flight(txq), IPOIB_TX_QUEUE_RESET);
	}
}

void
ipoib_txq_reclaim(struct ipoib_txq *txq)
{
	count_unsent(txq);
	txq->cq.consumed += ipoib_cq_count(&txq->cq);
	ipoib_cq_acknowledge(&txq->cq);
	for (uint32_t slot = txq->completed; slot != txq->posted; slot++)
		empty_slot(txq, slot);
	txq->completed = RTE_ALIGN_FLOOR(txq->posted, IPOIB_BATCH);
	txq->reported = txq->posted * txq->slot_blocks;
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
