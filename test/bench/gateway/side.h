/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One of the router's two links, with the hosts on it. The router takes packets from the inbox and
 * puts them in the outbox. On IPoIB they pass the real driver and adapter before and after that.
 */

#ifndef BENCH_SIDE_H
#define BENCH_SIDE_H

#include <rte_ethdev.h>

#include "packets.h"

#define BURST 32
#define BOX_SIZE 2048

struct box {
	unsigned int first;
	unsigned int end;
	struct rte_mbuf *mbufs[BOX_SIZE];
};

struct side {
	uint16_t port;
	struct box inbox;
	struct box outbox;
	/* Ethernet */
	struct rte_ether_addr mac;
	struct rte_mempool *pool;
	/* IPoIB */
	struct verbs_host *hosts;
	struct rte_eth_fp_ops driver;
	uint32_t qpn;
};

/* Gets a UDP packet that has left the router, and the link address that it went to. */
typedef void side_arrival_fn(struct side *side, const struct packet *packet,
			     const struct link_address *to);

void side_open_ethernet(struct side *side, uint16_t port);
/* The port's link must be up. From now on the adapter works only inside the calls below. */
void side_open_ipoib(struct side *side, uint16_t port);

struct link_address side_host_address(const struct side *side, uint16_t host);

/* A host sends to the router. The packet is in the inbox after side_flush() at the latest. */
void side_send(struct side *side, uint16_t host, const struct packet *packet);
void side_flush(struct side *side);

/* Empties the outbox. The hosts answer ARP and neighbour solicitations themselves. */
void side_deliver(struct side *side, side_arrival_fn *on_arrival);

#endif /* BENCH_SIDE_H */
