/* SPDX-License-Identifier: BSD-3-Clause */

#include "port.h"

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "datapath/worker.h"
#include "eal.h"
#include "log.h"

#define DESCRIPTORS 1024
#define POOL_CACHE 256
/*
 * Holds InfiniBand's largest datagram. It also keeps an mbuf larger than a 4 KiB page: smaller
 * ones would each start at the same offset of a page of their own, and share a few cache sets.
 */
#define MIN_DATA_ROOM (4096 + RTE_PKTMBUF_HEADROOM)
/* For what drivers keep outside their rings, such as packets that wait for a path. */
#define DRIVER_RESERVE 1024

static int
port_failure(const struct iface *iface, const char *action, int error)
{
	return log_failure("interface %s: cannot %s %s: %s", iface->config->name, action,
			   iface->config->device_name, rte_strerror(-error));
}

static uint16_t
find_port(const char *device_name)
{
	struct rte_dev_iterator iterator;
	uint16_t port_id;

	if (rte_eth_iterator_init(&iterator, device_name) < 0)
		return RTE_MAX_ETHPORTS;
	port_id = rte_eth_iterator_next(&iterator);
	if (port_id != RTE_MAX_ETHPORTS)
		rte_eth_iterator_cleanup(&iterator);
	return port_id;
}

static int
probe(struct gateway *gateway, struct iface *iface)
{
	const struct config_iface *config = iface->config;
	uint16_t port_id = find_port(config->device_name);

	/* That port would have whatever framing the option gave it. */
	if (port_id != RTE_MAX_ETHPORTS && iface->type == LINK_IPOIB)
		return log_failure(
			"interface %s: %s is also in the EAL options; remove that --vdev",
			config->name, config->device_name);
	if (port_id == RTE_MAX_ETHPORTS && rte_dev_probe(config->devargs) == 0)
		port_id = find_port(config->device_name);
	if (port_id == RTE_MAX_ETHPORTS)
		return log_failure("interface %s: DPDK made no port from '%s' (line %u). Check the "
				   "messages above, the spelling, and that the device exists and "
				   "has a DPDK driver",
				   config->name, config->devargs, config->device_line);
	for (const struct iface *other = gateway->ifaces; other < iface; other++) {
		if (other->port_id == port_id)
			return log_failure("interfaces %s and %s name the same device; "
					   "give each its own",
					   other->config->name, config->name);
	}
	iface->port_id = port_id;
	return 0;
}

/* 0 on IPoIB, which makes the driver follow the broadcast group. */
static uint16_t
port_mtu(const struct iface *iface)
{
	return iface->type == LINK_IPOIB ? 0 : config_iface_mtu(iface->config);
}

static int
configure(struct iface *iface, unsigned int workers)
{
	struct rte_eth_conf conf = {.rxmode.mtu = port_mtu(iface)};
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(iface->port_id, &info);

	if (ret < 0)
		return port_failure(iface, "query", ret);
	iface->queue_count = RTE_MIN(info.max_rx_queues, info.max_tx_queues);
	iface->queue_count = RTE_MIN(iface->queue_count, (uint16_t)workers);
	if (iface->queue_count == 0)
		return log_failure("interface %s: %s must both receive and transmit; "
				   "check its devargs",
				   iface->config->name, iface->config->device_name);
	if (iface->queue_count > 1 && (info.flow_type_rss_offloads & RTE_ETH_RSS_IP) != 0) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		/* Not by port numbers, which would part a flow's fragments from the rest of it. */
		conf.rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads & RTE_ETH_RSS_IP;
	}
	ret = rte_eth_dev_configure(iface->port_id, iface->queue_count, iface->queue_count, &conf);
	if (ret == -EINVAL && iface->type == LINK_ETHERNET && iface->config->mtu != 0)
		return log_failure("interface %s: %s refuses mtu = %u (line %u); "
				   "its longest frame is %u bytes, headers included",
				   iface->config->name, iface->config->device_name,
				   iface->config->mtu, iface->config->mtu_line, info.max_rx_pktlen);
	iface->rx_descriptors = DESCRIPTORS;
	iface->tx_descriptors = DESCRIPTORS;
	if (ret == 0)
		ret = rte_eth_dev_adjust_nb_rx_tx_desc(iface->port_id, &iface->rx_descriptors,
						       &iface->tx_descriptors);
	if (ret < 0)
		return port_failure(iface, "configure", ret);
	if (iface->queue_count == workers)
		return 0;
	/* A zeroed spinlock is unlocked. */
	iface->tx_locks = rte_calloc("tx locks", iface->queue_count, sizeof(*iface->tx_locks), 0);
	return iface->tx_locks != NULL ? 0 : eal_out_of_memory("the ports' state");
}

/* Large enough for every ring and queue to be full at once, so that no port starves another. */
static int
create_pool(struct gateway *gateway)
{
	unsigned int per_worker = 2 * POOL_CACHE + BURST_SIZE + RESOLVER_RING_SIZE +
				  gateway->iface_count * TX_BACKLOG;
	unsigned int count = gateway->worker_count * per_worker + CONFIG_MAX_HELD + DRIVER_RESERVE;
	unsigned int room = MIN_DATA_ROOM;
	char what[64];

	for (unsigned int i = 0; i < gateway->iface_count; i++) {
		const struct iface *iface = &gateway->ifaces[i];
		unsigned int frame =
			port_mtu(iface) + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN;

		count += iface->queue_count * (iface->rx_descriptors + iface->tx_descriptors);
		/* Some adapters round the size of a receive buffer down to whole KiB. */
		room = RTE_MAX(room, RTE_ALIGN_CEIL(frame, 1024));
	}
	gateway->pool = rte_pktmbuf_pool_create("packets", count, POOL_CACHE, 0,
						RTE_PKTMBUF_HEADROOM + room, SOCKET_ID_ANY);
	if (gateway->pool != NULL)
		return 0;
	snprintf(what, sizeof(what), "%u mbufs of %u bytes", count, room);
	return eal_out_of_memory(what);
}

static int
start(struct iface *iface, struct rte_mempool *pool)
{
	int socket = rte_eth_dev_socket_id(iface->port_id);
	int ret = 0;

	for (uint16_t queue = 0; queue < iface->queue_count && ret == 0; queue++) {
		ret = rte_eth_rx_queue_setup(iface->port_id, queue, iface->rx_descriptors, socket,
					     NULL, pool);
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(iface->port_id, queue, iface->tx_descriptors,
						     socket, NULL);
	}
	if (ret < 0)
		return port_failure(iface, "set up the queues of", ret);
	ret = rte_eth_dev_start(iface->port_id);
	if (ret == 0 && iface->type == LINK_ETHERNET)
		ret = rte_eth_macaddr_get(iface->port_id, &iface->mac);
	return ret < 0 ? port_failure(iface, "start", ret) : 0;
}

int
ports_start(struct gateway *gateway)
{
	struct iface *end = gateway->ifaces + gateway->iface_count;

	if (rte_pmd_ipoib_mbuf_layout_get(&gateway->ipoib_layout) < 0)
		return log_failure("mbufs have no room left for the IPoIB driver's fields");
	for (struct iface *iface = gateway->ifaces; iface < end; iface++) {
		if (probe(gateway, iface) < 0 || configure(iface, gateway->worker_count) < 0)
			return -1;
	}
	if (create_pool(gateway) < 0)
		return -1;
	for (struct iface *iface = gateway->ifaces; iface < end; iface++) {
		if (start(iface, gateway->pool) < 0)
			return -1;
	}
	workers_attach_ports(gateway);
	return 0;
}

unsigned int
ports_close(struct gateway *gateway)
{
	unsigned int missing;

	for (unsigned int i = 0; i < gateway->iface_count; i++) {
		struct iface *iface = &gateway->ifaces[i];
		int ret;

		if (iface->port_id == RTE_MAX_ETHPORTS)
			continue;
		ret = rte_eth_dev_stop(iface->port_id);
		if (ret == 0)
			ret = rte_eth_dev_close(iface->port_id);
		if (ret < 0)
			port_failure(iface, "close", ret);
		rte_free(iface->tx_locks);
	}
	if (gateway->pool == NULL)
		return 0;
	missing = rte_mempool_in_use_count(gateway->pool);
	rte_mempool_free(gateway->pool);
	return missing;
}
