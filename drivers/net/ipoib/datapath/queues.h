/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * All queues of a port. Receive queue N and transmit queue N share queue pair N.
 *
 * A queue pair lasts as long as the port, because peers cache its number and may answer the one
 * that a packet came from. So one that has no receive queue of its own is fostered: it keeps a
 * short ring posted, which another queue's lcore polls.
 */

#ifndef IPOIB_QUEUES_H
#define IPOIB_QUEUES_H

#include "datapath/queue_pair.h"

struct ipoib_queues {
	struct ipoib_device device;
	uint16_t port_id;
	struct ipoib_queue_pair *pairs[IPOIB_MAX_QUEUES];
	struct rte_mempool *copy_pool; /* connected mode's */
	const char *burst_mode;
};

/* Makes queue pairs until there are so many. Logs a failure. */
int ipoib_queues_grow(struct ipoib_queues *queues, unsigned int count);
void ipoib_queues_destroy(struct ipoib_queues *queues);
/* Chooses the burst functions by the adapter, the CPU and EAL's SIMD limit. */
void ipoib_queues_choose_bursts(struct ipoib_queues *queues);

/*
 * Takes one configuration for each receive queue. The bursts may then be called, but receive
 * nothing and drop all until the queue pairs are armed.
 */
int ipoib_queues_start(struct ipoib_queues *queues, const struct ipoib_rx_config *configs,
		       bool interrupts);
void ipoib_queues_stop(struct ipoib_queues *queues);
/* The queue pairs that have a bit in `which`. A failed arm needs a disarm. */
int ipoib_queues_arm(struct ipoib_queues *queues, const struct ipoib_qp_keys *keys, uint32_t which);
/* The same after an error completion. It resets no more than it must. */
int ipoib_queues_recover(struct ipoib_queues *queues, const struct ipoib_qp_keys *keys,
			 uint32_t which);
void ipoib_queues_disarm(struct ipoib_queues *queues);
/* Returns once no transmit burst is left that could have missed the caller's earlier stores. */
void ipoib_queues_await(struct ipoib_queues *queues);
/* A bit for each queue pair that this receive queue polls. */
uint32_t ipoib_queues_polled_by(const struct ipoib_queues *queues, unsigned int rx_queue);

#endif /* IPOIB_QUEUES_H */
