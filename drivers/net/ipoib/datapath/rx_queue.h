/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A receive queue: the receive ring of one UD queue pair, and what else its lcore must poll. That
 * is its connections' shared ring, and the rings of queue pairs that have no lcore of their own.
 */

#ifndef IPOIB_RX_QUEUE_H
#define IPOIB_RX_QUEUE_H

#include "datapath/gate.h"
#include "datapath/pool_keys.h"
#include "datapath/rings.h"
#include "shared/qp_states.h"

/*
 * A queue pair cannot be resized, and must outlive reconfiguration because peers have cached its
 * number. So the rings have a fixed size, and a queue with fewer descriptors keeps fewer in use.
 */
#define IPOIB_RING_SIZE 2048u
#define IPOIB_RING_MASK (IPOIB_RING_SIZE - 1)
#define IPOIB_MIN_DESCRIPTORS (2 * IPOIB_BATCH)
/* A flush completes every descriptor, and a completion queue holds one less than its size. */
#define IPOIB_MAX_IN_USE (IPOIB_RING_SIZE - IPOIB_BATCH)

/*
 * An entry must take any datagram that the port can receive, since one that does not fit stops the
 * queue pair. So whatever the mbuf has no room for spills into a buffer of the driver's own. It is
 * copied from there if the application takes chains; otherwise all entries share one such buffer.
 */
struct ipoib_rx_wqe {
	struct mlx5_wqe_data_seg mbuf; /* starts in the headroom, which takes the GRH */
	struct mlx5_wqe_data_seg spill;
};

/* Why a burst must look further than the queue's own ring. */
enum ipoib_rx_duty {
	IPOIB_RX_RELAYED = 1 << 0,
	IPOIB_RX_FOSTERS = 1 << 1,
	IPOIB_RX_CONNECTIONS = 1 << 2,
};

struct ipoib_rxq;
typedef uint32_t ipoib_rx_fn(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count);

struct ipoib_rx_config {
	struct rte_mempool *pool; /* NULL leaves the ring empty */
	uint16_t descriptors;
	uint16_t port_id;
	bool chains;
};

struct ipoib_rxq {
	struct ipoib_gate gate;
	uint32_t duties;
	uint32_t posted;
	uint32_t completed;
	uint32_t depth; /* how many entries to keep posted */
	ipoib_rx_fn *take; /* from the queue's own ring */
	struct ipoib_cq cq;
	struct ipoib_rq rq;
	uint32_t max_plain_len; /* of a datagram in one mbuf, with its IPoIB header */
	int sender_offset;
	uint64_t rearm_data;
	uint64_t fresh_flags;
	/* From an mbuf to its GRH area, if that is constant and one key serves the pool; else 0. */
	uint32_t grh_offset;
	struct rte_mempool *pool;
	struct ipoib_tables *tables;
	struct ipoib_counters counters;

	struct ipoib_rc_receiver *connections;
	struct rte_ring *relayed; /* packets from control */
	uint8_t first_source; /* which a burst polls first */
	uint8_t busy_source; /* which has filled the latest bursts, */
	uint32_t full_run; /* with so many packets */
	unsigned int foster_count;
	unsigned int next_foster;
	struct ipoib_rxq *fosters[IPOIB_MAX_QUEUES - 1];

	unsigned int index;
	uint16_t port_id;
	uint16_t descriptors;
	bool chains;
	uint32_t room;
	uint32_t max_len;
	uint32_t spill_len;
	uint32_t spill_count;
	uint8_t syndrome; /* of the completion that stopped the queue */
	uint64_t last_stranger; /* the sender most recently reported to control */
	struct rte_pmd_ipoib_mbuf_layout layout;
	struct ipoib_pool_keys keys;
	struct ipoib_dma_area spill;
	struct ibv_comp_channel *channel;
	int interrupt_fd; /* -1 without interrupts, like the next */
	int nudge_fd;
	/* For control: beside each completion with a GRH, which does not tell this itself. */
	bool was_multicast[IPOIB_RING_SIZE];
	struct rte_mbuf *mbufs[IPOIB_RING_SIZE] __rte_cache_aligned;
};

int ipoib_rxq_init(struct ipoib_rxq *rxq, const struct ipoib_device *device, unsigned int index);
void ipoib_rxq_fini(struct ipoib_rxq *rxq);
/* These two bracket the time in which the pool's buffers may be posted. */
int ipoib_rxq_start(struct ipoib_rxq *rxq, const struct ipoib_rx_config *config,
		    const struct ipoib_memory_keys *memory);
void ipoib_rxq_stop(struct ipoib_rxq *rxq);
/* Fills the ring of a queue pair that has just left RESET, and opens the gate. */
int ipoib_rxq_arm(struct ipoib_rxq *rxq, const struct ipoib_qp_keys *keys,
		  const struct ipoib_memory_keys *memory);
/* Takes the mbufs back from a queue pair in RESET. The gate must be closed. */
void ipoib_rxq_reclaim(struct ipoib_rxq *rxq);
void ipoib_rxq_set_mtu(struct ipoib_rxq *rxq, uint16_t mtu);
/* Posts fresh mbufs, a batch at a time. */
void ipoib_rxq_refill(struct ipoib_rxq *rxq);
void ipoib_rxq_set_duty(struct ipoib_rxq *rxq, enum ipoib_rx_duty duty, bool on);
/*
 * Adds a unicast datagram from outside the ring or, with no sender, a finished frame. Only for the
 * thread that arms the queue.
 */
enum ipoib_counter ipoib_rxq_relay(struct ipoib_rxq *rxq, const void *bytes, uint32_t len,
				   const struct rte_pmd_ipoib_sender *sender);

/* rx_sources.c: for the queue's lcore. */
uint16_t ipoib_rx_burst(void *queue, struct rte_mbuf **pkts, uint16_t count);
/* How many packets wait in all of the queue's rings. */
uint32_t ipoib_rxq_waiting(struct ipoib_rxq *rxq);
/* `posted` is how many buffers its ring has, filled or not. */
typedef void ipoib_cq_visitor(struct ipoib_cq *cq, uint32_t posted, void *context);
/* Leaves out those whose gate is closed. */
void ipoib_rxq_visit_cqs(struct ipoib_rxq *rxq, ipoib_cq_visitor *visit, void *context);

/* rx_interrupt.c */
int ipoib_rxq_open_interrupt(struct ipoib_rxq *rxq);
void ipoib_rxq_close_interrupt(struct ipoib_rxq *rxq);
void ipoib_rxq_enable_interrupt(struct ipoib_rxq *rxq);
void ipoib_rxq_disable_interrupt(struct ipoib_rxq *rxq);
/* Wakes a sleeping lcore, because there is something that no completion will tell it of. */
void ipoib_rxq_nudge(struct ipoib_rxq *rxq);

/* rx_unusual.c: returns how many packets came of the ring's next completion, 1 or 0. */
uint32_t ipoib_rx_unusual(struct ipoib_rxq *rxq, const struct mlx5_cqe64 *cqe,
			  struct rte_mbuf **pkt);
/* Makes a datagram, whose mbufs and sender are set, ready for the application; or frees it. */
bool ipoib_rx_finish(struct ipoib_rxq *rxq, struct rte_mbuf *m, const struct ipoib_grh *grh);
/* Adds bytes to a packet, and mbufs as need be. */
bool ipoib_mbuf_extend(struct rte_mbuf *m, const uint8_t *bytes, uint32_t len);

static inline bool
ipoib_rxq_needs_refill(const struct ipoib_rxq *rxq)
{
	return rxq->posted - rxq->completed + IPOIB_BATCH <= rxq->depth;
}

/* Sets all that a receive must, in an mbuf that has come raw from its pool. */
static inline void
ipoib_rx_init_mbuf(struct rte_mbuf *m, uint64_t rearm_data, uint64_t flags, uint32_t len)
{
	memcpy((char *)m + offsetof(struct rte_mbuf, rearm_data), &rearm_data, sizeof(rearm_data));
	m->ol_flags = flags;
	m->packet_type = RTE_PTYPE_UNKNOWN;
	m->pkt_len = len;
	m->data_len = len;
}

#endif /* IPOIB_RX_QUEUE_H */
