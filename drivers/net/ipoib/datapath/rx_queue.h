/* SPDX-License-Identifier: BSD-3-Clause */

/* A receive queue on an mlx5 receive ring. */

#ifndef IPOIB_RX_QUEUE_H
#define IPOIB_RX_QUEUE_H

#include "datapath/gate.h"
#include "datapath/mlx5_cq.h"
#include "datapath/pool_keys.h"
#include "shared/tables.h"

/*
 * An entry must take any datagram that the port can receive, since one that does not fit stops the
 * queue pair. So whatever the mbuf has no room for goes to a discard buffer that all entries share.
 */
struct ipoib_rx_wqe {
	struct mlx5_wqe_data_seg mbuf; /* starts in the headroom, which takes the GRH */
	struct mlx5_wqe_data_seg overflow;
};

struct ipoib_rxq {
	struct ipoib_gate gate;
	struct ipoib_cq cq;
	struct ipoib_rx_wqe *wqes;
	volatile rte_be32_t *record;
	uint32_t posted;
	uint32_t completed;
	uint32_t depth; /* how many entries to keep posted */
	uint32_t max_len; /* of a datagram, with its IPoIB header */
	uint64_t rearm_data;
	int sender_offset;
	/* From an mbuf to its GRH area, if that is constant and one key serves the pool; else 0. */
	uint32_t grh_offset;
	struct rte_mempool *pool;
	struct ipoib_tables *tables;
	struct rte_ring *relayed; /* packets that were sent to control's queue pair */
	struct ipoib_counters counters;

	uint32_t room;
	uint8_t syndrome; /* of the completion that stopped the queue */
	uint64_t last_stranger; /* the sender most recently reported to control */
	struct rte_pmd_ipoib_mbuf_layout layout;
	struct ipoib_pool_keys keys;
	struct ipoib_dma_area discard;
	struct rte_mbuf *mbufs[IPOIB_RING_SIZE];
};

int ipoib_rxq_init(struct ipoib_rxq *rxq, struct ipoib_tables *tables,
		   const struct ipoib_memory_keys *memory, int socket);
void ipoib_rxq_fini(struct ipoib_rxq *rxq);
/* A null pool leaves the queue unused. */
void ipoib_rxq_configure(struct ipoib_rxq *rxq, uint16_t port_id, struct rte_mempool *pool,
			 uint16_t descriptors);
/* These two bracket the time in which the pool's buffers may be posted. */
int ipoib_rxq_start(struct ipoib_rxq *rxq, const struct ipoib_memory_keys *memory);
void ipoib_rxq_stop(struct ipoib_rxq *rxq);
/* Fills the ring of a queue pair that has just left RESET, and opens the gate. */
void ipoib_rxq_arm(struct ipoib_rxq *rxq);
/* Takes the mbufs back from a queue pair in RESET. The gate must be closed. */
void ipoib_rxq_reclaim(struct ipoib_rxq *rxq);
void ipoib_rxq_set_mtu(struct ipoib_rxq *rxq, uint16_t mtu);
/* Adds a unicast datagram from outside the ring. Only for the thread that arms the queue. */
enum ipoib_counter ipoib_rxq_relay(struct ipoib_rxq *rxq, const void *datagram, uint32_t len,
				   const struct rte_pmd_ipoib_sender *sender);

/* Posts fresh mbufs, a batch at a time. */
void ipoib_rxq_refill(struct ipoib_rxq *rxq);

uint16_t ipoib_rx_burst_native(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t ipoib_rx_burst_ethernet(void *queue, struct rte_mbuf **pkts, uint16_t count);

#endif /* IPOIB_RX_QUEUE_H */
