/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/pools.h"

#include <stdlib.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_kvargs.h>

#include "datapath/worker.h"
#include "eal.h"
#include "log.h"
#include "ports/queues.h"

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

/* A port, as far as the size of a pool goes. */
struct demand {
	const struct config_port *config; /* NULL in an unused one */
	int socket;
	unsigned int rx_mbufs; /* that all its rings hold */
	unsigned int tx_mbufs;
	bool lacks_pool;
};

struct demands {
	unsigned int lcores;
	struct demand ports[CONFIG_MAX_PORTS];
};

struct pool_size {
	unsigned int count;
	unsigned int room;
	bool serves[CONFIG_MAX_PORTS];
};

/* How many of a pool's mbufs can be on their way out at once. */
static unsigned int
in_transit(const struct demands *all)
{
	unsigned int count = CONFIG_MAX_HELD + DRIVER_RESERVE, ipoib_rings = 0;

	count += all->lcores * (2 * POOL_CACHE + BURST_SIZE + RESOLVER_RING_SIZE / 2 + TX_ROOM);
	for (const struct demand *port = all->ports; port < all->ports + CONFIG_MAX_PORTS; port++) {
		/* An Ethernet driver may keep a ring of sent mbufs. net_ipoib returns them. */
		if (port->config != NULL && port->config->type == LINK_ETHERNET)
			count += port->tx_mbufs;
		else
			ipoib_rings = RTE_MAX(ipoib_rings, port->tx_mbufs);
	}
	return count + ipoib_rings;
}

static unsigned int
room_for(const struct config_port *port)
{
	unsigned int frame = port->mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN;

	/* Some adapters round the size of a receive buffer down to whole KiB. */
	return port->type == LINK_IPOIB
		       ? MIN_DATA_ROOM
		       : RTE_MAX(RTE_ALIGN_CEIL(frame, 1024), (unsigned int)MIN_DATA_ROOM);
}

/* In connected mode net_ipoib may post half of its pool, so such a port shares with no other. */
static bool
share_a_pool(const struct demand *a, const struct demand *b)
{
	return a == b || (a->config->type == LINK_ETHERNET && b->config->type == LINK_ETHERNET &&
			  a->socket == b->socket);
}

/*
 * The pool for one port and those that share it, which then lack none. It is large enough for every
 * ring and queue to be full at once, so that no port starves another.
 */
static struct pool_size
size_pool(struct demands *all, const struct demand *first)
{
	struct pool_size size = {.count = in_transit(all)};

	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		struct demand *port = &all->ports[i];

		size.serves[i] = port->lacks_pool && share_a_pool(first, port);
		if (!size.serves[i])
			continue;
		port->lacks_pool = false;
		size.count += port->rx_mbufs;
		size.room = RTE_MAX(size.room, room_for(port->config));
	}
	if (config_port_starts_connected(first->config))
		size.count *= 2;
	return size;
}

/* net_af_packet and net_af_xdp receive on all the queues that their arguments name. */
static unsigned int
queues_in_devargs(const struct config_device *device)
{
	struct rte_kvargs *list = rte_kvargs_parse(config_device_arguments(device), NULL);
	const char *value = rte_kvargs_get(list, "qpairs");
	unsigned long queues;

	if (value == NULL)
		value = rte_kvargs_get(list, "queue_count");
	queues = value != NULL ? strtoul(value, NULL, 10) : 0;
	rte_kvargs_free(list);
	return RTE_MIN(queues, (unsigned long)CONFIG_MAX_QUEUES);
}

/* A driver may allow fewer queues than this, and the pool is then smaller. */
static struct demand
foresee_demand(const struct config_port *config, int socket, unsigned int lcores)
{
	const unsigned int devices = RTE_MAX(config->member_count, 1u);
	const unsigned int rx_queues =
		RTE_MAX(queues_wanted(config, lcores), queues_in_devargs(&config->device));

	return (struct demand){
		.config = config,
		.socket = socket,
		.rx_mbufs = devices * rx_queues * queues_rx_descriptors(config),
		.tx_mbufs = devices * RTE_MAX(lcores, rx_queues) * queues_tx_descriptors(config),
		.lacks_pool = true,
	};
}

/* DPDK reserves whole pages for an mbuf that is larger than one, and wastes less of a hugepage. */
static uint64_t
pool_bytes(const struct pool_size *size, bool hugepages)
{
	const uint64_t mbuf = rte_mempool_calc_obj_size(
		sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + size->room, 0, NULL);
	const uint64_t page = hugepages ? RTE_PGSIZE_2M : (uint64_t)getpagesize();
	const uint64_t pages = mbuf > page ? size->count * ((mbuf + page - 1) / page)
					   : size->count / (page / mbuf) + 1;

	return (pages + 1) * page + rte_align32pow2(size->count + 1) * sizeof(void *) +
	       RTE_MAX_LCORE * sizeof(struct rte_mempool_cache);
}

void
pools_foresee(const struct config *config, const int *sockets, unsigned int lcores, bool hugepages,
	      uint64_t *bytes)
{
	struct demands all = {.lcores = lcores};

	for (unsigned int i = 0; i < config->port_count; i++)
		all.ports[i] = foresee_demand(&config->ports[i], sockets[i], lcores);
	for (unsigned int i = 0; i < config->port_count; i++) {
		struct pool_size size;

		bytes[i] = 0;
		if (!all.ports[i].lacks_pool)
			continue;
		size = size_pool(&all, &all.ports[i]);
		bytes[i] = pool_bytes(&size, hugepages);
	}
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

static struct demand
demand_of(const struct port *port)
{
	const unsigned int devices = RTE_MAX(port->member_count, 1u);

	return (struct demand){
		.config = port->config,
		.socket = rte_eth_dev_socket_id(port->id),
		.rx_mbufs = devices * port->rx_queues * port->rx_descriptors,
		.tx_mbufs = devices * port->tx_queues * port->tx_descriptors,
	};
}

static int
provide(struct gateway *gateway, struct demands *all, const struct demand *first)
{
	const struct pool_size size = size_pool(all, first);
	struct rte_mempool *pool = find_left_over(gateway, size.count, size.room, first->socket);

	if (pool == NULL)
		pool = create(gateway, size.count, size.room, first->socket);
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		if (size.serves[i])
			gateway->ports[i].pool = pool;
	}
	return pool != NULL ? 0 : -1;
}

int
pools_provide(struct gateway *gateway, struct port *const *ports, unsigned int count)
{
	struct demands all = {.lcores = gateway->worker_count};

	pools_collect(gateway);
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		if (gateway->ports[i].is_open)
			all.ports[i] = demand_of(&gateway->ports[i]);
	}
	for (unsigned int i = 0; i < count; i++)
		all.ports[ports[i]->index].lacks_pool = ports[i]->pool == NULL;
	for (const struct demand *port = all.ports; port < all.ports + CONFIG_MAX_PORTS; port++) {
		if (port->lacks_pool && provide(gateway, &all, port) < 0)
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
