/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The shared receive queue of a receive queue's connections.
 *
 * An entry is a first mbuf and as many further ones as the longest message needs. A message takes
 * only those that it fills, and the rest stay with their entry, so a short one costs one mbuf.
 *
 * The adapter follows links from entry to entry, and the last one, the tail, must stay unposted.
 * To post is to give the tail a first mbuf, and to link a spent entry behind it as the new tail.
 */

#ifndef IPOIB_RC_RECEIVER_H
#define IPOIB_RC_RECEIVER_H

#include "datapath/rx_queue.h"

#define IPOIB_RC_BUCKET_BITS 10

/* A connection as its receiver knows it. */
struct ipoib_rc_source {
	struct ipoib_rc_source *next;
	uint32_t qpn;
	uint32_t heard;
	struct rte_pmd_ipoib_sender sender;
	uint64_t mac; /* the last that was found to be the sender's own */
	struct ipoib_grh grh; /* as its datagrams would have it, with only the source set */
};

struct ipoib_rc_receiver {
	struct ipoib_gate gate; /* inside the receive queue's */
	struct ipoib_cq cq;
	struct ipoib_rq rq;
	uint32_t posted;
	uint32_t tail;
	uint32_t spent_count;
	uint32_t refill_at; /* this many spent entries */
	uint32_t room; /* in a first mbuf, after its headroom */
	uint32_t max_len;
	uint32_t entries;
	uint32_t segments;
	struct rte_mbuf **more; /* each entry's further mbufs */
	struct ipoib_rc_source *sources[1 << IPOIB_RC_BUCKET_BITS];
	uint16_t spent[IPOIB_RING_SIZE];
	struct rte_mbuf *firsts[IPOIB_RING_SIZE];
};

/*
 * For messages of up to `wanted` bytes, or as near as the adapter and `budget` mbufs allow. The
 * queue's lcore may be polling during these two. Logs a failure.
 */
int ipoib_rc_receiver_open(struct ipoib_rxq *rxq, const struct ipoib_device *device,
			   uint32_t wanted, uint32_t budget);
/* No queue pair may be left on it. What is still unread is counted in `counters`. */
void ipoib_rc_receiver_close(struct ipoib_rxq *rxq, struct ipoib_counters *counters);

void ipoib_rc_source_add(struct ipoib_rxq *rxq, struct ipoib_rc_source *source);
void ipoib_rc_source_remove(struct ipoib_rxq *rxq, struct ipoib_rc_source *source);
bool ipoib_rc_source_has_arrivals(struct ipoib_rxq *rxq, const struct ipoib_rc_source *source);

/* rc_receive.c: for the queue's lcore. */
uint32_t ipoib_rc_receive(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count);
/* Posts the spent entries again, as far as the pool allows. */
void ipoib_rc_refill(struct ipoib_rxq *rxq);

/* QPNs come in strides, which a plain remainder would put in a few long chains. */
static inline struct ipoib_rc_source **
ipoib_rc_bucket_of(struct ipoib_rc_receiver *receiver, uint32_t qpn)
{
	return &receiver->sources[ipoib_key_home(qpn, 64 - IPOIB_RC_BUCKET_BITS)];
}

static inline struct mlx5_wqe_data_seg *
ipoib_rc_segments_of(const struct ipoib_rc_receiver *receiver, uint32_t entry)
{
	return (struct mlx5_wqe_data_seg *)(receiver->rq.entries + entry * receiver->rq.stride) + 1;
}

static inline struct rte_mbuf **
ipoib_rc_more_of(const struct ipoib_rc_receiver *receiver, uint32_t entry)
{
	return &receiver->more[entry * (receiver->segments - 1)];
}

/* These use their headroom too: without it, default mbufs would not hold 65524 bytes in 31. */
static inline void
ipoib_rc_point_at_more(const struct ipoib_rxq *rxq, struct mlx5_wqe_data_seg *segment,
		       const struct rte_mbuf *m)
{
	mlx5dv_set_data_seg(segment, m->buf_len, ipoib_pool_keys_lkey(&rxq->keys, m),
			    (uintptr_t)m->buf_addr);
}

#endif /* IPOIB_RC_RECEIVER_H */
