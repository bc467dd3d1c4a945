/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The sending half of a connection. It has a completion queue of its own, so that whoever holds it
 * needs nothing of the transmit queue: control can take it back, drain it and destroy it while the
 * lcore goes on serving the other peers.
 */

#ifndef IPOIB_RC_SENDER_H
#define IPOIB_RC_SENDER_H

#include "datapath/tx_queue.h"
#include "shared/rc_end.h"

/* A plain packet takes one basic block, and the longest chain eight. */
#define IPOIB_RC_BLOCKS 256u
#define IPOIB_RC_MASK (IPOIB_RC_BLOCKS - 1)
/* A flush completes every WQE, and a completion queue holds one less than its size. */
#define IPOIB_RC_DEPTH (IPOIB_RC_BLOCKS - 1)
/* The driver's own buffers, for the end of a chain that has too many segments. */
#define IPOIB_RC_COPY_LEN 8192u
#define IPOIB_RC_COPIES_PER_PORT 511
#define IPOIB_RC_COPIES_PER_SENDER 64
/* A connection that has been full for so long has its packets dropped, and no longer kept back. */
#define IPOIB_RC_STALL_MS 50

/* An entry of a transmit queue's `senders` is 0, one of these, or the sender in use. */
#define IPOIB_RC_OFFERED ((uintptr_t)1) /* added to a sender's address */
#define IPOIB_RC_BACKLOG ((uintptr_t)2)
#define IPOIB_RC_UNUSABLE (IPOIB_RC_OFFERED | IPOIB_RC_BACKLOG)

struct ipoib_rc_sender {
	uint32_t posted; /* in basic blocks, like the next three */
	uint32_t completed;
	uint32_t last; /* where the latest WQE starts */
	uint32_t mixed; /* how many of the outstanding ones must be freed singly */
	uint32_t max_len;
	uint16_t remote;
	bool is_unrung;
	bool broken;
	struct rte_mempool *pool; /* of all outstanding packets but the mixed ones */
	struct ipoib_rc_sender *next_unrung;
	struct ipoib_sq sq;
	struct ipoib_cq cq;

	uint64_t full_since; /* on the TSC; 0 while it makes progress */
	uint32_t *unacknowledged_mbufs; /* the port's count */
	uint32_t copies;
	uint32_t first_unsent; /* once it is broken */
	uint8_t copies_of[IPOIB_RC_BLOCKS];
	struct rte_mbuf *mbufs[IPOIB_RC_BLOCKS]; /* at each WQE's first block */
};

/* Whoever holds a sender uses it with these means of their own. */
struct ipoib_rc_holder {
	const struct ipoib_txq *txq; /* only for what never changes */
	struct ipoib_key_range *range;
	struct ipoib_counters *counters;
};

/* Posts any packet that is not too long. It leaves with the next ipoib_rc_sender_ring(). */
enum ipoib_rc_outcome ipoib_rc_sender_post(struct ipoib_rc_sender *sender,
					   const struct ipoib_rc_holder *holder, struct rte_mbuf *m,
					   const struct ipoib_datagram *datagram);
void ipoib_rc_sender_ring(struct ipoib_rc_sender *sender);
/* Frees what the peer has acknowledged, and returns how many packets that was. */
uint32_t ipoib_rc_sender_reap(struct ipoib_rc_sender *sender);
/* Frees the rest once the queue pair is gone, and returns how many packets were lost. */
uint32_t ipoib_rc_sender_abandon(struct ipoib_rc_sender *sender);

/* rc_send.c: for the transmit queue's lcore. */
ipoib_tx_fn ipoib_rc_post_plain;
/* Frees what the busy senders have sent, and then does the same. */
ipoib_tx_fn ipoib_rc_start_burst;
/* The remote's sender if this queue may use it now. Otherwise, whether control has a backlog. */
struct ipoib_rc_sender *ipoib_rc_adopt(struct ipoib_txq *txq, uint16_t remote,
				       rte_pmd_ipoib_peer_t peer, bool *has_backlog);
enum ipoib_rc_outcome ipoib_rc_post_any(struct ipoib_txq *txq, struct ipoib_rc_sender *sender,
					struct rte_mbuf *m, const struct ipoib_datagram *datagram);
void ipoib_rc_ring_doorbells(struct ipoib_txq *txq);
/* Looks at so many of the senders with sends outstanding. Returns how many packets it freed. */
uint32_t ipoib_rc_reap_busy(struct ipoib_txq *txq, uint32_t count);

/* Takes plain packets to one peer. `count` is 4 or more, and must fit before the ring's end. */
ipoib_rc_run_fn ipoib_rc_run_avx2;

/* From one WQE's control word to the next one's. No counter wraps before the ring's end. */
#define IPOIB_RC_CTRL_STEP (INT64_C(1) << 40)

/* The first half of the next plain WQE's control segment, in the CPU's byte order. */
static inline uint64_t
ipoib_rc_plain_ctrl(const struct ipoib_rc_sender *sender, enum ipoib_framing framing)
{
	return (uint64_t)(uint16_t)sender->posted * IPOIB_RC_CTRL_STEP |
	       (uint64_t)MLX5_OPCODE_SEND << 32 | sender->sq.qpn << 8 |
	       (1 + ipoib_tx_plain_segments(framing));
}

static inline uint32_t
ipoib_rc_room(const struct ipoib_rc_sender *sender)
{
	return IPOIB_RC_DEPTH - (sender->posted - sender->completed);
}

/* Control reads both counts to tell whether a connection is idle. */
static inline void
ipoib_rc_advance(uint32_t *count, uint32_t blocks)
{
	__atomic_store_n(count, *count + blocks, __ATOMIC_RELAXED);
}

/* The last WQE of a burst asks for a completion, which then stands for all before it. */
static inline void
ipoib_rc_sender_hand_over(struct ipoib_rc_sender *sender)
{
	((struct mlx5_wqe_ctrl_seg *)ipoib_sq_block(&sender->sq, sender->last))->fm_ce_se =
		MLX5_WQE_CTRL_CQ_UPDATE;
	ipoib_sq_hand_over(&sender->sq, sender->posted);
}

static inline void
ipoib_rc_sender_notify(struct ipoib_rc_sender *sender)
{
	if (sender->sq.portable != NULL)
		ipoib_portable_send(&sender->sq, &sender->cq);
	else
		ipoib_sq_ring(&sender->sq, ipoib_sq_block(&sender->sq, sender->last));
}

#endif /* IPOIB_RC_SENDER_H */
