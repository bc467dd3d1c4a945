/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_bus_vdev.h>

#include "port.h"
#include "wait.h"

struct rte_mempool *
pool_create(const char *name, unsigned int size, uint16_t data_room)
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = data_room};
	struct rte_mempool *pool = rte_mempool_create(
		name, size, sizeof(struct rte_mbuf) + data_room, RTE_MIN(size / 4, 256u),
		sizeof(layout), rte_pktmbuf_pool_init, &layout, rte_pktmbuf_init, NULL,
		SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);

	require(pool != NULL);
	return pool;
}

void
pool_destroy(struct rte_mempool *pool)
{
	assert_int_equal(rte_mempool_avail_count(pool), pool->size);
	rte_mempool_free(pool);
}

uint16_t
port_probe(const char *name, const char *devargs)
{
	const char *more = getenv("TEST_DEVARGS");
	char all[512];
	uint16_t port;

	snprintf(all, sizeof(all), "%s%s%s", devargs, more != NULL && *more && *devargs ? "," : "",
		 more != NULL ? more : "");
	require(rte_vdev_init(name, all) == 0);
	require(rte_eth_dev_get_port_by_name(name, &port) == 0);
	return port;
}

void
port_configure_with(uint16_t port, const struct rte_eth_conf *conf, struct rte_mempool *pool,
		    uint16_t rx_queues, uint16_t tx_queues, uint16_t descriptors)
{
	require(rte_eth_dev_configure(port, rx_queues, tx_queues, conf) == 0);
	for (uint16_t i = 0; i < rx_queues; i++)
		require(rte_eth_rx_queue_setup(port, i, descriptors, SOCKET_ID_ANY, NULL, pool) ==
			0);
	for (uint16_t i = 0; i < tx_queues; i++)
		require(rte_eth_tx_queue_setup(port, i, descriptors, SOCKET_ID_ANY, NULL) == 0);
}

void
port_configure(uint16_t port, struct rte_mempool *pool, uint16_t descriptors)
{
	port_configure_with(port, &(struct rte_eth_conf){0}, pool, 1, 1, descriptors);
}

void
port_start(uint16_t port)
{
	require(rte_eth_dev_start(port) == 0);
	wait_until(port_info(port).link_state == RTE_PMD_IPOIB_LINK_UP);
}

void
port_remove(uint16_t port)
{
	char name[RTE_ETH_NAME_MAX_LEN];

	require(rte_eth_dev_get_name_by_port(port, name) == 0);
	require(rte_eth_dev_stop(port) == 0);
	require(rte_eth_dev_close(port) == 0);
	require(rte_vdev_uninit(name) == 0);
}

struct rte_pmd_ipoib_info
port_info(uint16_t port)
{
	struct rte_pmd_ipoib_info info;

	require(rte_pmd_ipoib_info_get(port, &info) == 0);
	return info;
}

uint32_t
port_qpn(uint16_t port)
{
	const struct rte_pmd_ipoib_info info = port_info(port);

	return rte_pmd_ipoib_qpn(info.addr.qpn);
}

struct rte_eth_stats
port_stats(uint16_t port)
{
	struct rte_eth_stats stats;

	require(rte_eth_stats_get(port, &stats) == 0);
	return stats;
}

uint64_t
port_xstat(uint16_t port, const char *name)
{
	uint64_t value;
	uint64_t id;

	require(rte_eth_xstats_get_id_by_name(port, name, &id) == 0);
	require(rte_eth_xstats_get_by_id(port, &id, &value, 1) == 1);
	return value;
}
