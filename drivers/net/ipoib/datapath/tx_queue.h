/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A transmit queue on an mlx5 send ring.
 *
 * Every WQE takes two basic blocks, so none straddles the ring's end and a slot always has the
 * same layout. Slots are written once, for a plain packet: one segment, no GRH, and a completion
 * asked for in the last slot of each batch. Sending a plain packet then changes only a few fields,
 * and freeing a batch of them is a copy of pointers. Any other packet marks its batch as mixed,
 * and such a batch is freed singly and written afresh.
 */

#ifndef IPOIB_TX_QUEUE_H
#define IPOIB_TX_QUEUE_H

#include "datapath/gate.h"
#include "datapath/mlx5_cq.h"
#include "shared/memory_keys.h"
#include "shared/tables.h"

#define IPOIB_TX_MAX_SEGMENTS 4
#define IPOIB_TX_WQE_BLOCKS 2u
/* More than a batch, so that a full set always includes a WQE that asks for a completion. */
#define IPOIB_TX_COPY_BUFFERS (2 * IPOIB_BATCH)

struct ipoib_tx_wqe {
	struct mlx5_wqe_ctrl_seg ctrl;
	struct mlx5_wqe_av av;
	struct mlx5_wqe_data_seg data[IPOIB_TX_MAX_SEGMENTS];
};

/* Registered memory for what the adapter cannot read from an mbuf. */
struct ipoib_tx_buffers {
	uint8_t copies[IPOIB_TX_COPY_BUFFERS][IPOIB_MAX_DATAGRAM];
	uint8_t headers[IPOIB_RING_SIZE][IPOIB_HDR_LEN]; /* for frames that we may not change */
};

struct ipoib_txq {
	struct ipoib_gate gate;
	struct ipoib_cq cq;
	struct ipoib_tx_wqe *wqes;
	volatile rte_be32_t *record;
	volatile uint64_t *doorbell;
	uint32_t posted;
	uint32_t completed;
	uint32_t depth; /* how many WQEs may be outstanding */
	int peer_offset;
	struct ipoib_tables *tables;
	const struct ipoib_memory_keys *memory;
	uint32_t memory_generation;
	/* Plain packets come from this pool and lie in this memory. Both follow the traffic. */
	struct rte_mempool *pool;
	struct ipoib_key_range range;
	struct ipoib_counters counters;

	bool mixed[IPOIB_RING_SIZE / IPOIB_BATCH];
	uint32_t copies_taken;
	uint32_t copies_returned;
	uint32_t qpn;
	uint32_t qkey;
	uint8_t syndrome; /* of the completion that stopped the queue */
	struct ipoib_dma_area buffers;
	struct rte_mbuf *mbufs[IPOIB_RING_SIZE]; /* NULL for a packet that was copied */
};

/* Gives a WQE its place in the stream of basic blocks, which stands between opmod and opcode. */
static inline void
ipoib_tx_wqe_number(struct ipoib_tx_wqe *wqe, uint16_t block)
{
	const rte_be16_t counter = rte_cpu_to_be_16(block);

	memcpy((uint8_t *)&wqe->ctrl + 1, &counter, sizeof(counter));
}

/* The control segment's second word, which gives the WQE's size in units of 16 bytes. */
static inline rte_be32_t
ipoib_tx_wqe_size(const struct ipoib_txq *txq, uint32_t segments)
{
	return rte_cpu_to_be_32(txq->qpn << 8 |
				(offsetof(struct ipoib_tx_wqe, data) / 16 + segments));
}

/* Whether the mbuf is one piece that nobody else refers to, with a buffer of its own. */
static inline bool
ipoib_mbuf_is_simple(const struct rte_mbuf *m)
{
	const uint16_t wanted[] = {1, 1};

	RTE_BUILD_BUG_ON(offsetof(struct rte_mbuf, nb_segs) !=
			 offsetof(struct rte_mbuf, refcnt) + 2);
	return memcmp((const char *)m + offsetof(struct rte_mbuf, refcnt), wanted,
		      sizeof(wanted)) == 0 &&
	       RTE_MBUF_DIRECT(m);
}

int ipoib_txq_init(struct ipoib_txq *txq, struct ipoib_tables *tables,
		   const struct ipoib_memory_keys *memory);
void ipoib_txq_fini(struct ipoib_txq *txq);
void ipoib_txq_configure(struct ipoib_txq *txq, uint16_t descriptors);
/* Prepares the ring of a queue pair that has just left RESET. The gate must be closed. */
void ipoib_txq_arm(struct ipoib_txq *txq, uint32_t qkey);
/* Takes the mbufs back from a queue pair in RESET. The gate must be closed. */
void ipoib_txq_reclaim(struct ipoib_txq *txq);
void ipoib_txq_complete_mixed_batch(struct ipoib_txq *txq);

/* Posts, holds or drops any one packet. Returns false, having changed nothing, if it must wait. */
bool ipoib_tx_unusual(struct ipoib_txq *txq, struct rte_mbuf *m);

uint16_t ipoib_tx_burst_native(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t ipoib_tx_burst_ethernet(void *queue, struct rte_mbuf **pkts, uint16_t count);

#endif /* IPOIB_TX_QUEUE_H */
