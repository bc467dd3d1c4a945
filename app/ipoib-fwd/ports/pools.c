/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/pools.h"

#include <stdlib.h>

#include <rte_ethdev.h>

#include "datapath/worker.h"
#include "eal.h"
#include "log.h"

#define POOL_CACHE 256
/*
 * Holds InfiniBand's largest datagram. It also keeps an mbuf larger than a 4 KiB page: smaller
 * ones would each start at the same offset of a page of their own, and share a few cache sets.
 */
#define MIN_DATA_ROOM (4096 + RTE_PKTMBUF_HEADROOM)
/* For what drivers keep outside their rings, such as packets that wait for a path. */
#define DRIVER_RESERVE 1024

struct pool {
	LIST_ENTRY(pool) next;
	struct rte_mempool *mbufs;
	int socket; /* that was asked for */
};

/* How many of a pool's mbufs can be on their way out at once. */
static unsigned int
in_transit(const struct gateway *gateway)
{
	unsigned int count = CONFIG_MAX_HELD + DRIVER_RESERVE, ipoib_rings = 0;

	count += gateway->worker_count *
		 (2 * POOL_CACHE + BURST_SIZE + RESOLVER_RING_SIZE / 2 + TX_ROOM);
	for (const struct port *port = gateway->ports;
	     port < gateway->ports + RTE_DIM(gateway->ports); port++) {
		unsigned int rings =
			port->tx_queues * port->tx_descriptors * RTE_MAX(port->member_count, 1u);

		/* An Ethernet driver may keep a whole ring of sent mbufs. net_ipoib returns them.
		 */
		if (port->is_open && port->type == LINK_ETHERNET)
			count += rings;
		else if (port->is_open)
			ipoib_rings = RTE_MAX(ipoib_rings, rings);
	}
	return count + ipoib_rings;
}

static unsigned int
room_for(const struct port *port)
{
	unsigned int frame =
		port->config->mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN;

	/* Some adapters round the size of a receive buffer down to whole KiB. */
	return port->type == LINK_IPOIB
		       ? MIN_DATA_ROOM
		       : RTE_MAX(RTE_ALIGN_CEIL(frame, 1024), (unsigned int)MIN_DATA_ROOM);
}

static struct rte_mempool *
create(struct gateway *gateway, unsigned int count, unsigned int room, int socket)
{
	static unsigned int serial;
	struct pool *pool = calloc(1, sizeof(*pool));
	const int sockets[] = {socket, SOCKET_ID_ANY};
	char text[64];

	snprintf(text, sizeof(text), "packets%u", serial++);
	for (size_t i = 0; pool != NULL && i < RTE_DIM(sockets); i++) {
		pool->mbufs = rte_pktmbuf_pool_create(text, count, POOL_CACHE, 0,
						      RTE_PKTMBUF_HEADROOM + room, sockets[i]);
		if (pool->mbufs != NULL) {
			pool->socket = socket;
			LIST_INSERT_HEAD(&gateway->pools, pool, next);
			return pool->mbufs;
		}
	}
	free(pool);
	snprintf(text, sizeof(text), "%u mbufs of %u bytes", count, room);
	eal_out_of_memory(text);
	return NULL;
}

static bool
has_port(const struct gateway *gateway, const struct rte_mempool *mbufs)
{
	for (unsigned int i = 0; i < RTE_DIM(gateway->ports); i++) {
		if (gateway->ports[i].is_open && gateway->ports[i].pool == mbufs)
			return true;
	}
	return false;
}

/*
 * An Ethernet driver may keep sent mbufs for as long as it gets no others, and with them a closed
 * port's pool. When that port is opened again, there may be no memory for a second one.
 */
static struct rte_mempool *
find_left_over(const struct gateway *gateway, unsigned int count, unsigned int room, int socket)
{
	struct pool *pool;

	LIST_FOREACH(pool, &gateway->pools, next) {
		if (!has_port(gateway, pool->mbufs) && pool->mbufs->size >= count &&
		    rte_pktmbuf_data_room_size(pool->mbufs) == RTE_PKTMBUF_HEADROOM + room &&
		    pool->socket == socket)
			return pool->mbufs;
	}
	return NULL;
}

/* In connected mode net_ipoib may post half of its pool, so such a port shares with no other. */
static bool
share_a_pool(const struct port *a, const struct port *b)
{
	return a == b || (a->type == LINK_ETHERNET && b->type == LINK_ETHERNET &&
			  rte_eth_dev_socket_id(a->id) == rte_eth_dev_socket_id(b->id));
}

/* Large enough for every ring and queue to be full at once, so that no port starves another. */
static int
provide(struct gateway *gateway, struct port *const *ports, unsigned int count)
{
	const int socket = rte_eth_dev_socket_id(ports[0]->id);
	unsigned int mbufs = in_transit(gateway), room = 0;
	struct rte_mempool *pool;

	for (unsigned int i = 0; i < count; i++) {
		if (share_a_pool(ports[0], ports[i])) {
			mbufs += ports[i]->rx_queues * ports[i]->rx_descriptors *
				 RTE_MAX(ports[i]->member_count, 1u);
			room = RTE_MAX(room, room_for(ports[i]));
		}
	}
	if (config_port_starts_connected(ports[0]->config))
		mbufs *= 2;
	pool = find_left_over(gateway, mbufs, room, socket);
	if (pool == NULL)
		pool = create(gateway, mbufs, room, socket);
	for (unsigned int i = 0; i < count; i++) {
		if (share_a_pool(ports[0], ports[i]))
			ports[i]->pool = pool;
	}
	return pool != NULL ? 0 : -1;
}

int
pools_provide(struct gateway *gateway, struct port *const *ports, unsigned int count)
{
	pools_collect(gateway);
	for (unsigned int i = 0; i < count; i++) {
		if (ports[i]->pool == NULL && provide(gateway, ports + i, count - i) < 0)
			return -1;
	}
	return 0;
}

static void
destroy(struct pool *pool)
{
	LIST_REMOVE(pool, next);
	rte_mempool_free(pool->mbufs);
	free(pool);
}

void
pools_collect(struct gateway *gateway)
{
	struct pool *pool, *following;

	for (pool = LIST_FIRST(&gateway->pools); pool != NULL; pool = following) {
		following = LIST_NEXT(pool, next);
		if (has_port(gateway, pool->mbufs) || !rte_mempool_full(pool->mbufs))
			continue;
		/* An lcore may be amid returning the last mbufs, which the count can see twice. */
		gateway_await_lcores(gateway);
		if (rte_mempool_full(pool->mbufs))
			destroy(pool);
	}
}

unsigned int
pools_free(struct pool_list *pools)
{
	struct pool *pool, *following;
	unsigned int missing = 0;

	for (pool = LIST_FIRST(pools); pool != NULL; pool = following) {
		following = LIST_NEXT(pool, next);
		missing += rte_mempool_in_use_count(pool->mbufs);
		destroy(pool);
	}
	return missing;
}
