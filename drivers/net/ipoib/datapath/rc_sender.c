/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_cycles.h>

#include "datapath/rc_sender.h"

struct rc_wqe {
	struct mlx5_wqe_ctrl_seg ctrl;
	struct mlx5_wqe_data_seg data[IPOIB_MAX_SEND_SEGMENTS];
} __rte_aligned(MLX5_SEND_WQE_BB);

void
ipoib_rc_sender_ring(struct ipoib_rc_sender *sender)
{
	ipoib_rc_sender_hand_over(sender);
	/* Orders the store to the record before the store to the register. */
	rte_wmb();
	ipoib_rc_sender_notify(sender);
}

/* Takes NULL too. */
static uint32_t
mbufs_if_chain(const struct rte_mbuf *m)
{
	return m != NULL && m->nb_segs > 1 ? m->nb_segs : 0;
}

static uint32_t
free_singly(struct ipoib_rc_sender *sender, uint32_t blocks)
{
	uint32_t packets = 0;
	uint32_t chained = 0;

	for (uint32_t i = 0; i < blocks; i++) {
		const uint32_t slot = (sender->completed + i) & IPOIB_RC_MASK;

		packets += sender->mbufs[slot] != NULL;
		chained += mbufs_if_chain(sender->mbufs[slot]);
		rte_pktmbuf_free(sender->mbufs[slot]);
		sender->copies -= sender->copies_of[slot];
		sender->copies_of[slot] = 0;
	}
	if (chained != 0)
		__atomic_fetch_sub(sender->unacknowledged_mbufs, chained, __ATOMIC_RELAXED);
	sender->mixed -= RTE_MIN(sender->mixed, blocks);
	ipoib_rc_advance(&sender->completed, blocks);
	return packets;
}

static inline uint32_t
free_plain(struct ipoib_rc_sender *sender, uint32_t blocks)
{
	const uint32_t first = sender->completed & IPOIB_RC_MASK;
	const uint32_t before_end = RTE_MIN(blocks, IPOIB_RC_BLOCKS - first);

	rte_mempool_put_bulk(sender->pool, (void **)&sender->mbufs[first], before_end);
	if (unlikely(before_end < blocks))
		rte_mempool_put_bulk(sender->pool, (void **)sender->mbufs, blocks - before_end);
	ipoib_rc_advance(&sender->completed, blocks);
	return blocks;
}

uint32_t
ipoib_rc_sender_reap(struct ipoib_rc_sender *sender)
{
	const struct mlx5_cqe64 *cqe;
	uint16_t end = sender->completed;
	uint16_t blocks;

	if (sender->sq.portable != NULL)
		ipoib_portable_fetch_sent(&sender->cq, &sender->sq);
	for (; !sender->broken && (cqe = ipoib_cq_peek(&sender->cq)) != NULL;
	     sender->cq.consumed++) {
		const uint16_t block = rte_be_to_cpu_16(cqe->wqe_counter);

		if (likely(ipoib_cqe_opcode(cqe) == MLX5_CQE_REQ)) {
			end = block +
			      ipoib_blocks_for(ipoib_wqe_units(ipoib_sq_block(&sender->sq, block)));
			continue;
		}
		/* The first error names the first WQE that was not acknowledged. */
		sender->first_unsent = block;
		__atomic_store_n(&sender->broken, true, __ATOMIC_RELAXED);
	}
	blocks = end - sender->completed;
	if (blocks == 0)
		return 0;
	ipoib_cq_acknowledge(&sender->cq);
	sender->full_since = 0;
	return likely(sender->mixed == 0) ? free_plain(sender, blocks)
					  : free_singly(sender, blocks);
}

uint32_t
ipoib_rc_sender_abandon(struct ipoib_rc_sender *sender)
{
	if (sender->broken)
		free_singly(sender,
			    RTE_MIN((uint32_t)(uint16_t)(sender->first_unsent - sender->completed),
				    sender->posted - sender->completed));
	return free_singly(sender, sender->posted - sender->completed);
}

/* The time runs from the first call since the peer last acknowledged a packet. */
static bool
has_stalled(struct ipoib_rc_sender *sender)
{
	const uint64_t now = rte_rdtsc();

	if (sender->full_since == 0)
		sender->full_since = now;
	return now - sender->full_since >= IPOIB_RC_STALL_MS * (rte_get_tsc_hz() / MS_PER_S);
}

/* Chains for peers that have died would empty the pool long before their rings are full. */
static bool
hoards_mbufs(struct ipoib_rc_sender *sender, const struct ipoib_tables *tables,
	     const struct rte_mbuf *m)
{
	return m->nb_segs > 1 && sender->posted != sender->completed &&
	       __atomic_load_n(sender->unacknowledged_mbufs, __ATOMIC_RELAXED) >=
		       tables->max_held_mbufs &&
	       has_stalled(sender);
}

static enum ipoib_rc_outcome
wait_or_drop(struct ipoib_rc_sender *sender, struct ipoib_counters *counters, struct rte_mbuf *m)
{
	if (!has_stalled(sender))
		return IPOIB_RC_FULL;
	ipoib_count(counters, IPOIB_TX_CONNECTION_FULL, 1);
	rte_pktmbuf_free(m);
	return IPOIB_RC_TAKEN;
}

/*
 * Copies the packet's end into the driver's own mbufs. They are chained in front of it, so that one
 * free returns all and the packet's mbufs need no write. Returns that chain, or NULL.
 */
static struct rte_mbuf *
coalesce(struct ipoib_gather *gather, struct rte_mempool *pool, struct rte_mbuf *m, uint32_t offset,
	 uint32_t len, uint32_t count)
{
	struct rte_mbuf *copies[IPOIB_MAX_MESSAGE / IPOIB_RC_COPY_LEN + 1];
	struct rte_mbuf *chain = m;
	bool gathered = true;

	if (rte_pktmbuf_alloc_bulk(pool, copies, count) != 0)
		return NULL;
	for (uint32_t i = 0; i < count && gathered; i++) {
		const uint32_t piece = RTE_MIN(len - i * IPOIB_RC_COPY_LEN, IPOIB_RC_COPY_LEN);

		ipoib_mbuf_copy_out(m, offset + i * IPOIB_RC_COPY_LEN, piece, copies[i]->buf_addr);
		gathered = ipoib_gather_bytes(gather, copies[i]->buf_addr, piece);
	}
	if (!gathered) {
		rte_pktmbuf_free_bulk(copies, count);
		return NULL;
	}
	for (uint32_t i = 0; i < count; i++) {
		copies[i]->next = chain;
		copies[i]->nb_segs = chain->nb_segs + 1;
		copies[i]->pkt_len = chain->pkt_len;
		chain = copies[i];
	}
	return chain;
}

static void
append(struct ipoib_rc_sender *sender, struct rc_wqe *wqe, uint32_t segments,
       struct rte_mbuf *to_free, uint32_t copies)
{
	const uint32_t blocks = ipoib_blocks_for(1 + segments);

	wqe->ctrl = ipoib_wqe_ctrl(&sender->sq, sender->posted, 1 + segments);
	ipoib_sq_write(&sender->sq, sender->posted, wqe, blocks);
	for (uint32_t i = 0; i < blocks; i++)
		sender->mbufs[(sender->posted + i) & IPOIB_RC_MASK] = i == 0 ? to_free : NULL;
	sender->copies_of[sender->posted & IPOIB_RC_MASK] = copies;
	sender->copies += copies;
	if (mbufs_if_chain(to_free) != 0)
		__atomic_fetch_add(sender->unacknowledged_mbufs, to_free->nb_segs,
				   __ATOMIC_RELAXED);
	sender->last = sender->posted;
	ipoib_rc_advance(&sender->posted, blocks);
	sender->mixed = sender->posted - sender->completed;
}

enum ipoib_rc_outcome
ipoib_rc_sender_post(struct ipoib_rc_sender *sender, const struct ipoib_rc_holder *holder,
		     struct rte_mbuf *m, const struct ipoib_datagram *datagram)
{
	const struct ipoib_txq *txq = holder->txq;
	struct rc_wqe wqe;
	struct ipoib_gather gather = {txq->memory,
				      holder->range,
				      &txq->buffers,
				      wqe.data,
				      txq->connections.max_segments,
				      .copy_len = IPOIB_RC_COPY_LEN};
	const uint32_t left = ipoib_gather_datagram(&gather, m, datagram);
	const uint32_t copies = (left + IPOIB_RC_COPY_LEN - 1) / IPOIB_RC_COPY_LEN;
	const uint32_t end =
		datagram->len +
		(datagram->form == IPOIB_FORM_NATIVE ? 0 : datagram->header_len - IPOIB_HDR_LEN);
	struct rte_mbuf *to_free = m;

	if (ipoib_rc_room(sender) < ipoib_blocks_for(1 + gather.count + copies) ||
	    sender->copies + copies > IPOIB_RC_COPIES_PER_SENDER ||
	    hoards_mbufs(sender, txq->tables, m))
		return wait_or_drop(sender, holder->counters, m);
	if (copies != 0)
		to_free =
			coalesce(&gather, txq->connections.copy_pool, m, end - left, left, copies);
	if (to_free == NULL)
		return wait_or_drop(sender, holder->counters, m);
	append(sender, &wqe, gather.count, to_free, copies);
	/* The pool changes only behind mixed packets, so all others have a single one. */
	if (ipoib_mbuf_is_simple(m))
		sender->pool = m->pool;
	ipoib_count(holder->counters, IPOIB_TX_COALESCED, copies != 0);
	ipoib_count(holder->counters, IPOIB_TX_CONNECTED, 1);
	ipoib_count(holder->counters, IPOIB_TX_PACKETS, 1);
	ipoib_count(holder->counters, IPOIB_TX_BYTES, m->pkt_len);
	return IPOIB_RC_TAKEN;
}
