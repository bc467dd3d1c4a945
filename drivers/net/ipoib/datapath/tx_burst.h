/* SPDX-License-Identifier: BSD-3-Clause */

/* The parts that each way of transmitting is built from. */

#ifndef IPOIB_TX_BURST_H
#define IPOIB_TX_BURST_H

#include "datapath/ether.h"
#include "datapath/rc_sender.h"

/* The first byte of the short AV in a WQE: the "extended AV" bit, and nothing else. */
#define IPOIB_EXTENDED_AV_BYTE ((uint8_t)(MLX5_EXTENDED_UD_AV >> 24))
#define IPOIB_WQE_SHORT_AV_OFFSET (offsetof(struct ipoib_tx_wqe, av) + IPOIB_SHORT_AV_OFFSET)
/* A WQE's place in the stream of basic blocks stands between its opmod and its opcode. */
#define IPOIB_WQE_COUNTER_OFFSET 1
#define IPOIB_CQE_OPCODE_AND_OWNER (0xf0 | MLX5_CQE_OWNER_MASK)

/*
 * By framing and form. The first take plain packets, up to `count`, which fits the ring and stops
 * short of its end. The others are each a whole `put`; AVX2 has none that inlines.
 */
extern ipoib_tx_fn *const ipoib_tx_plain[2][3];
extern ipoib_tx_fn *const ipoib_tx_scalar[2][3];
extern ipoib_tx_fn *const ipoib_tx_avx2[2][3];
ipoib_tx_fn ipoib_tx_portable, ipoib_tx_loopback;

/* The queue pair has stopped. Control resets it, and counts what was lost as it does so. */
void ipoib_tx_give_up(struct ipoib_txq *txq, const struct mlx5_cqe64 *cqe);

static inline uint8_t *
ipoib_tx_next_wqe(const struct ipoib_txq *txq, enum ipoib_tx_form form)
{
	return txq->sq.blocks + (size_t)(txq->posted & IPOIB_TX_MASK) * ipoib_tx_slot_blocks(form) *
					MLX5_SEND_WQE_BB;
}

/* The slots that lie a batch further on. Spread over a loop, their misses overlap with its work. */
static __rte_always_inline void
ipoib_tx_prefetch_slots(const void *wqe, uint32_t slots, enum ipoib_tx_form form)
{
	const size_t stride = (size_t)ipoib_tx_slot_blocks(form) * MLX5_SEND_WQE_BB;

	ipoib_prefetch(RTE_PTR_ADD(wqe, IPOIB_BATCH * stride), slots * stride);
}

/* A packet of up to `longest` bytes lies in the range if it starts at most this far into it. */
static inline uintptr_t
ipoib_key_range_reach(const struct ipoib_key_range *range, uint32_t longest)
{
	return RTE_MAX(range->end - range->start, (uintptr_t)longest) - longest;
}

static inline void
ipoib_tx_count_plain(struct ipoib_txq *txq, uint32_t packets, uint32_t bytes)
{
	txq->posted += packets;
	ipoib_count(&txq->counters, IPOIB_TX_PACKETS, packets);
	ipoib_count(&txq->counters, IPOIB_TX_BYTES, bytes);
}

static __rte_always_inline struct mlx5_wqe_ctrl_seg *
ipoib_tx_ctrl_at(const struct ipoib_txq *txq, uint32_t block, uint32_t slot_blocks)
{
	return RTE_PTR_ADD(txq->sq.blocks,
			   (size_t)(block & (IPOIB_TX_SLOTS * slot_blocks - 1)) * MLX5_SEND_WQE_BB);
}

/* Notes how far the adapter has sent. Stops at a completion with an error, and returns it. */
static __rte_always_inline const struct mlx5_cqe64 *
ipoib_tx_read_completions(struct ipoib_txq *txq, uint32_t slot_blocks)
{
	const uint16_t end = txq->posted * slot_blocks;

	while (txq->reported != end) {
		const uint32_t index = txq->cq.consumed;
		const struct mlx5_cqe64 *cqe = &txq->cq.cqes[index & IPOIB_TX_MASK];
		const uint8_t owner = ipoib_cq_owner(index, IPOIB_TX_SLOTS);
		const uint8_t op_own = ipoib_cqe_op_own(cqe);
		struct mlx5_wqe_ctrl_seg *ctrl;
		uint16_t block;

		/* Orders the load of the owner bit before the loads of the CQE's other fields. */
		rte_io_rmb();
		if ((op_own & IPOIB_CQE_OPCODE_AND_OWNER) != (MLX5_CQE_REQ << 4 | owner))
			return ipoib_cqe_has_come(op_own, owner) ? cqe : NULL;
		txq->cq.consumed = index + 1;
		block = rte_be_to_cpu_16(cqe->wqe_counter);
		ctrl = ipoib_tx_ctrl_at(txq, block, slot_blocks);
		txq->reported = block + (slot_blocks == IPOIB_TX_WQE_BLOCKS
						 ? IPOIB_TX_WQE_BLOCKS
						 : ipoib_blocks_for(ipoib_wqe_units(ctrl)));
		/* The slot's next packet may not be the last of its burst. */
		ctrl->fm_ce_se = 0;
	}
	return NULL;
}

/* How many of the slots in use are known to have been sent. */
static __rte_always_inline uint32_t
ipoib_tx_sent_slots(const struct ipoib_txq *txq, uint32_t slot_blocks)
{
	return (uint16_t)(txq->reported - txq->completed * slot_blocks) / slot_blocks;
}

/* Returns false if the queue has failed. */
static __rte_always_inline bool
ipoib_tx_free_sent(struct ipoib_txq *txq, uint32_t slot_blocks)
{
	const struct mlx5_cqe64 *error = ipoib_tx_read_completions(txq, slot_blocks);

	while (ipoib_tx_sent_slots(txq, slot_blocks) >= IPOIB_BATCH) {
		const uint32_t first = txq->completed & IPOIB_TX_MASK;

		if (unlikely(txq->mixed[first / IPOIB_BATCH])) {
			ipoib_txq_complete_mixed_batch(txq);
		} else {
			ipoib_pool_give(txq->mbufs[first]->pool, &txq->mbufs[first], IPOIB_BATCH);
			txq->completed += IPOIB_BATCH;
		}
		/* Only now is there a need: the completion queue has an entry for each slot. */
		ipoib_cq_acknowledge(&txq->cq);
	}
	if (unlikely(error != NULL))
		ipoib_tx_give_up(txq, error);
	return error == NULL;
}

static __rte_always_inline void
ipoib_tx_ring_doorbell(struct ipoib_txq *txq, struct mlx5_wqe_ctrl_seg *last, uint32_t slot_blocks)
{
	last->fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE;
	ipoib_sq_hand_over(&txq->sq, txq->posted * slot_blocks);
	/* Orders the store to the record before the store to the register. */
	rte_wmb();
	ipoib_sq_ring(&txq->sq, last);
}

static __rte_always_inline void
ipoib_tx_forget_freed_memory(struct ipoib_txq *txq)
{
	const uint32_t generation = ipoib_memory_keys_generation(txq->memory);

	if (unlikely(generation != txq->memory_generation)) {
		txq->memory_generation = generation;
		txq->range = (struct ipoib_key_range){0};
	}
}

static __rte_always_inline uint32_t
ipoib_tx_put(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count, ipoib_tx_fn *plain,
	     uint32_t slot_blocks)
{
	const uint32_t first = txq->posted;
	uint32_t accepted = 0;

	if (unlikely(!ipoib_tx_free_sent(txq, slot_blocks)))
		return 0;
	ipoib_tx_forget_freed_memory(txq);
	if (txq->connections.busy_count != 0)
		accepted = ipoib_rc_start_burst(txq, pkts, count);
	while (accepted < count) {
		const uint32_t room = RTE_MIN(ipoib_txq_room(txq),
					      IPOIB_TX_SLOTS - (txq->posted & IPOIB_TX_MASK));
		uint32_t taken = plain(txq, pkts + accepted, RTE_MIN(count - accepted, room));

		if (likely(taken != 0))
			txq->last = txq->posted - 1;
		else if ((taken = ipoib_tx_unusual(txq, pkts + accepted, count - accepted)) == 0)
			break;
		accepted += taken;
	}
	if (likely(txq->posted != first))
		ipoib_tx_ring_doorbell(txq,
				       ipoib_tx_ctrl_at(txq, txq->last * slot_blocks, slot_blocks),
				       slot_blocks);
	if (txq->connections.unrung != NULL)
		ipoib_rc_ring_doorbells(txq);
	return accepted;
}

#endif /* IPOIB_TX_BURST_H */
