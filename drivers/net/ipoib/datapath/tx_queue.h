/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A transmit queue: the send ring of one UD queue pair, and the connections that are lent to it.
 *
 * The ring is cut into slots of two basic blocks or, with compact address vectors, of one. Slots
 * are written once, for a plain packet: one mbuf and no GRH. Sending a plain packet then changes
 * only a few fields, and freeing a batch of them is a copy of pointers. Any other packet marks its
 * batch as mixed, and such a batch is freed singly and written afresh.
 *
 * The last WQE of each burst asks for a completion, which stands for all before it.
 */

#ifndef IPOIB_TX_QUEUE_H
#define IPOIB_TX_QUEUE_H

#include "datapath/gate.h"
#include "datapath/gather.h"
#include "datapath/pool.h"
#include "datapath/rings.h"

#define IPOIB_TX_SLOTS 2048u
#define IPOIB_TX_MASK (IPOIB_TX_SLOTS - 1)
#define IPOIB_TX_MAX_SEGMENTS 4
/* More than a batch, since those of an unfinished one wait for later traffic. */
#define IPOIB_TX_COPY_BUFFERS (2 * IPOIB_BATCH)
/* Stands in a slot for the mbuf of a packet that was copied. */
#define IPOIB_TX_COPY_MARK ((struct rte_mbuf *)1)

/* A WQE with the full address vector, which any packet can use. */
struct ipoib_tx_wqe {
	struct mlx5_wqe_ctrl_seg ctrl;
	struct mlx5_wqe_av av;
	struct mlx5_wqe_data_seg data[IPOIB_TX_MAX_SEGMENTS];
};

#define IPOIB_TX_WQE_BLOCKS ((uint32_t)(sizeof(struct ipoib_tx_wqe) / MLX5_SEND_WQE_BB))
/* The compact address vector is the start of the full one. */
#define IPOIB_COMPACT_AV_LEN 16

/* How plain packets are sent. */
enum ipoib_tx_form {
	IPOIB_TX_FULL_AV,
	IPOIB_TX_COMPACT_AV,
	IPOIB_TX_INLINE, /* the full vector, and a short packet's bytes in the WQE */
};

/* Registered memory for what the adapter cannot read from an mbuf. */
struct ipoib_tx_buffers {
	struct ipoib_headers headers;
	uint8_t copies[IPOIB_TX_COPY_BUFFERS][IPOIB_MAX_DATAGRAM] __rte_cache_aligned;
};

struct ipoib_txq;
struct ipoib_rc_sender;
typedef uint32_t ipoib_rc_run_fn(struct ipoib_txq *txq, struct ipoib_rc_sender *sender,
				 rte_pmd_ipoib_peer_t peer, struct rte_mbuf *const *pkts,
				 uint32_t count);

/* The queue's side of connected mode. Arrays are indexed by the peers' `remote` numbers. */
struct ipoib_tx_connections {
	uintptr_t *senders; /* NULL until the port has been in connected mode */
	struct ipoib_rc_sender *unrung; /* a list of those that this burst has posted to */
	/* A ring of the numbers of those that have sends outstanding. */
	uint16_t *busy;
	bool *is_busy;
	uint32_t busy_mask;
	uint32_t busy_first;
	uint32_t busy_count;
	uint32_t rung; /* by the last burst that rang any */
	ipoib_rc_run_fn *post_fours; /* in native framing, where the CPU has a way; else NULL */

	uint32_t max_segments;
	struct rte_mempool *copy_pool;
};

typedef uint32_t ipoib_tx_fn(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count);

struct ipoib_txq {
	struct ipoib_gate gate;
	uint32_t posted; /* in slots, like the next three */
	uint32_t completed; /* a multiple of a batch */
	uint32_t depth;
	uint32_t last; /* where the latest WQE starts */
	ipoib_tx_fn *put;
	struct ipoib_tables *tables;
	const struct ipoib_memory_keys *memory;
	uint32_t memory_generation;
	int peer_offset;
	/* Plain packets come from this pool and lie in this memory. Both follow the traffic. */
	struct rte_mempool *pool;

	uint16_t slot_blocks;
	uint16_t reported; /* the basic block up to which completions have been read */
	struct ipoib_key_range range;
	struct ipoib_cq cq;
	struct ipoib_sq sq;
	struct ipoib_tx_connections connections;
	struct ipoib_counters counters;

	bool mixed[IPOIB_TX_SLOTS / IPOIB_BATCH];
	uint32_t safe_handlers; /* a bit for each kind of pool that was found to serve control */
	uint32_t copies_taken;
	uint32_t copies_returned;
	unsigned int index;
	uint16_t descriptors;
	enum ipoib_tx_form form;
	uint32_t inline_limit;
	uint32_t qkey;
	uint8_t syndrome; /* of the completion that stopped the queue */
	struct ipoib_dma_area buffers;
	struct rte_mbuf *mbufs[IPOIB_TX_SLOTS] __rte_cache_aligned; /* NULL for a slot with none */
};

static inline uint32_t
ipoib_tx_slot_blocks(enum ipoib_tx_form form)
{
	return form == IPOIB_TX_COMPACT_AV ? 1 : IPOIB_TX_WQE_BLOCKS;
}

/* In Ethernet framing, the IPoIB header has a segment before that of the IP packet. */
static inline uint32_t
ipoib_tx_plain_segments(enum ipoib_framing framing)
{
	return framing == IPOIB_FRAMING_ETHERNET ? 2 : 1;
}

/* Where a plain WQE has its first data segment. */
static inline size_t
ipoib_tx_data_offset(enum ipoib_tx_form form)
{
	return form == IPOIB_TX_COMPACT_AV
		       ? offsetof(struct ipoib_tx_wqe, av) + IPOIB_COMPACT_AV_LEN
		       : offsetof(struct ipoib_tx_wqe, data);
}

static inline uint32_t
ipoib_txq_room(const struct ipoib_txq *txq)
{
	return txq->depth - (txq->posted - txq->completed);
}

int ipoib_txq_init(struct ipoib_txq *txq, const struct ipoib_device *device, unsigned int index);
void ipoib_txq_fini(struct ipoib_txq *txq);
void ipoib_txq_configure(struct ipoib_txq *txq, uint16_t descriptors);
/* Prepares a ring that the adapter has no work in. The gate must be closed. */
void ipoib_txq_arm(struct ipoib_txq *txq, uint32_t qkey);
/* Takes the mbufs back from a ring that is drained or in RESET. The gate must be closed. */
void ipoib_txq_reclaim(struct ipoib_txq *txq);

/* The rest is for whoever has the queue: its lcore, or the thread that has closed its gate. */

/* Adds a WQE of any kind. There must be room. */
void ipoib_txq_post(struct ipoib_txq *txq, struct ipoib_tx_wqe *wqe, uint32_t segments,
		    struct rte_mbuf *to_free);
void ipoib_txq_complete_mixed_batch(struct ipoib_txq *txq);
/* Frees sent packets, up to `limit`, and returns how many. A burst frees whole batches only. */
uint32_t ipoib_txq_clean_up(struct ipoib_txq *txq, uint32_t limit);
/* Whether the adapter is done with every WQE, having sent or flushed it. */
bool ipoib_txq_is_drained(struct ipoib_txq *txq);
/* How many descriptors are in use, not counting those that the adapter has reported as done. */
uint32_t ipoib_txq_in_flight(struct ipoib_txq *txq);

/* tx_unusual.c: takes packets from the front that the plain loops have turned down. */
ipoib_tx_fn ipoib_tx_unusual;

uint16_t ipoib_tx_burst(void *queue, struct rte_mbuf **pkts, uint16_t count);

#endif /* IPOIB_TX_QUEUE_H */
