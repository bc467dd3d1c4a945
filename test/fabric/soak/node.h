/* SPDX-License-Identifier: BSD-3-Clause */
/* The soak's nodes: a port on each adapter, and what its application knows. */
#ifndef SOAK_NODE_H
#define SOAK_NODE_H

#include <stdatomic.h>

#include "port.h"

#define NODES 5u
#define QUEUES 2u
#define REMEMBERED_HANDLES 128
#define SOAK_PKEY 0x0123
#define CONNECTED_MTU 9000
#define GROUP_IP RTE_IPV4(239u, 1, 1, 1)

struct node {
	const char *devargs;
	bool is_native;
	bool connects;

	unsigned int index;
	uint16_t port;
	uint64_t guid;
	struct rte_mempool *pool;
	rte_pmd_ipoib_peer_t group;
	atomic_bool is_polled;
	atomic_bool was_removed;
	_Atomic uint64_t neighbors[NODES]; /* a handle or a MAC, or 0 */

	/* Since the port was attached. Each belongs to its queue's lcore. */
	uint64_t accepted[QUEUES];
	uint64_t received[QUEUES];
	rte_pmd_ipoib_peer_t released[QUEUES][REMEMBERED_HANDLES];
};

extern struct node nodes[NODES];
extern struct rte_pmd_ipoib_mbuf_layout layout;

#define FOR_EACH_NODE(each) for (struct node * (each) = nodes; (each) < nodes + NODES; (each)++)

/* Attaching starts the port, and does not wait for its link. */
void node_attach(struct node *node);
void node_start(struct node *node);
/* Fails unless every mbuf has returned. */
void node_stop(struct node *node);
void node_detach(struct node *node);

/* How many addresses Ethernet framing remembers. */
unsigned int node_known_hosts(const struct node *node);
/* One of the port's datagram queue pairs, that of its control thread included. */
uint32_t node_any_qpn(const struct node *node, uint32_t random);

#endif /* SOAK_NODE_H */
