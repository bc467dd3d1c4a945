/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_HOST_QUEUES_H
#define FWD_DATAPATH_HOST_QUEUES_H

/*
 * Packets on their way between the lcores and the thread that talks to the kernel. They are copies,
 * so the kernel's traffic takes no mbuf from forwarding, and that thread needs no port or plan.
 */

#include <rte_ring.h>

#include "resolver/queue_shares.h"

#define HOST_QUEUE_SIZE 256
#define HOST_PACKET_ROOM CONFIG_MAX_ETHERNET_MTU
#define HOST_SESSION_BUCKETS 1024
#define HOST_SESSION_WAYS 4

/* Each has its own limit and queue. The kernel gets them in this order. */
enum host_class {
	HOST_VRRP,
	HOST_SESSION, /* BGP and BFD, from a peer that the kernel has sent to */
	HOST_OTHER,
	HOST_CLASSES,
};

struct host_packet {
	uint32_t iface; /* the index of the twin's interface */
	uint32_t length;
	struct queue_claim claim; /* on the way up */
	uint8_t bytes[HOST_PACKET_ROOM];
};

struct host_queue {
	struct rte_ring *empty;
	struct rte_ring *full;
	struct queue_shares shares; /* on the way up */
	struct host_packet packets[HOST_QUEUE_SIZE];
};

struct host_queues {
	struct host_queue up[HOST_CLASSES];
	struct host_queue down;
	int wake_fd;
	bool sleeping; /* the thread is, until wake_fd is written */
	uint64_t refused[IFACE_SLOTS]; /* by the kernel; the thread writes these */
	/* Hashes of sessions, the latest first. The resolver writes them. */
	uint32_t sessions[HOST_SESSION_BUCKETS][HOST_SESSION_WAYS];
	uint32_t session_seed;
};

/* Logs the cause if it returns NULL. */
struct host_queues *host_queues_create(void);
void host_queues_free(struct host_queues *queues);

/* Has the thread look at the queues. For any other thread. */
void host_queues_wake(struct host_queues *queues);

/* NULL if the ring has none. */
static inline struct host_packet *
host_ring_take(struct rte_ring *ring)
{
	void *packet;

	return rte_ring_dequeue(ring, &packet) == 0 ? packet : NULL;
}

/* Each ring has room for all of its queue's packets. */
static inline void
host_ring_put(struct rte_ring *ring, struct host_packet *packet)
{
	rte_ring_enqueue(ring, packet);
}

/* An empty packet for the way up. NULL if the queue, or this sender's share of it, is full. */
struct host_packet *host_queue_take(struct host_queue *queue, const struct iface *in,
				    const struct ip_addr *sender);
void host_queue_give_back(struct host_queue *queue, struct host_packet *packet);

#endif /* FWD_DATAPATH_HOST_QUEUES_H */
