/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethdev operations. */

#include <errno.h>

#include "ipoib_port.h"
#include "shared/log.h"

#define DEFAULT_DESCRIPTORS 512
#define MAX_MTU (IPOIB_MAX_DATAGRAM - IPOIB_HDR_LEN)

static int
get_info(struct rte_eth_dev *dev __rte_unused, struct rte_eth_dev_info *info)
{
	const struct rte_eth_desc_lim descriptors = {
		.nb_min = IPOIB_MIN_DESCRIPTORS,
		.nb_max = IPOIB_RING_SIZE,
		.nb_align = IPOIB_BATCH,
		.nb_seg_max = RTE_MBUF_MAX_NB_SEGS,
		.nb_mtu_seg_max = RTE_MBUF_MAX_NB_SEGS,
	};
	const struct rte_eth_dev_portconf preferred = {
		.burst_size = IPOIB_BATCH,
		.ring_size = DEFAULT_DESCRIPTORS,
		.nb_queues = 1,
	};

	info->max_rx_queues = 1;
	info->max_tx_queues = 1;
	info->max_mac_addrs = 1;
	info->max_mtu = MAX_MTU;
	info->max_rx_pktlen = MAX_MTU + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = RTE_ETHER_MIN_MTU + IPOIB_HDR_LEN;
	info->rx_desc_lim = descriptors;
	info->tx_desc_lim = descriptors;
	info->default_rxportconf = preferred;
	info->default_txportconf = preferred;
	/* Fast free is a promise that the driver has no need of, and so is always welcome. */
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	return 0;
}

static int
configure(struct rte_eth_dev *dev)
{
	const struct rte_eth_conf *conf = &dev->data->dev_conf;

	if (conf->lpbk_mode != 0 || conf->intr_conf.rxq != 0) {
		IPOIB_LOG(ERR, dev->data->name, "there is no %s; configure the port without",
			  conf->lpbk_mode != 0 ? "loopback mode" : "receive interrupt");
		return -ENOTSUP;
	}
	/* ethdev turns "no wish" into 1500, which must not cut the link's MTU down. */
	return ipoib_port_limit_mtu(ipoib_port_of(dev),
				    conf->rxmode.mtu == RTE_ETHER_MTU ? 0 : conf->rxmode.mtu);
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	return ipoib_port_limit_mtu(ipoib_port_of(dev), mtu);
}

static int
refuse_deferred_start(const struct rte_eth_dev *dev)
{
	IPOIB_LOG(ERR, dev->data->name,
		  "queues start with the port; set them up without deferring");
	return -ENOTSUP;
}

static int
set_up_rx_queue(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
		unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf,
		struct rte_mempool *pool)
{
	struct ipoib_rxq *rxq = &ipoib_port_of(dev)->queues->rxq;

	if (conf->rx_deferred_start)
		return refuse_deferred_start(dev);
	if (pool == NULL)
		return -EINVAL;
	if ((pool->flags & (RTE_MEMPOOL_F_SP_PUT | RTE_MEMPOOL_F_SC_GET)) != 0) {
		IPOIB_LOG(ERR, dev->data->name,
			  "pool %s is for one thread, but the driver's control thread uses it too. "
			  "Create it without RTE_MEMPOOL_F_SP_PUT and RTE_MEMPOOL_F_SC_GET",
			  pool->name);
		return -EINVAL;
	}
	ipoib_rxq_configure(rxq, dev->data->port_id, pool, descriptors);
	dev->data->rx_queues[index] = rxq;
	return 0;
}

static void
release_rx_queue(struct rte_eth_dev *dev, uint16_t index)
{
	ipoib_rxq_configure(dev->data->rx_queues[index], dev->data->port_id, NULL, 0);
}

static int
set_up_tx_queue(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
		unsigned int socket __rte_unused, const struct rte_eth_txconf *conf)
{
	struct ipoib_txq *txq = &ipoib_port_of(dev)->queues->txq;

	if (conf->tx_deferred_start)
		return refuse_deferred_start(dev);
	ipoib_txq_configure(txq, descriptors);
	dev->data->tx_queues[index] = txq;
	return 0;
}

static void
set_queue_states(struct rte_eth_dev_data *data, uint8_t state)
{
	memset(data->rx_queue_state, state, data->nb_rx_queues);
	memset(data->tx_queue_state, state, data->nb_tx_queues);
}

static int
start(struct rte_eth_dev *dev)
{
	int ret = ipoib_port_start(ipoib_port_of(dev));

	if (ret == 0)
		set_queue_states(dev->data, RTE_ETH_QUEUE_STATE_STARTED);
	return ret;
}

static int
stop(struct rte_eth_dev *dev)
{
	ipoib_port_stop(ipoib_port_of(dev));
	set_queue_states(dev->data, RTE_ETH_QUEUE_STATE_STOPPED);
	dev->data->dev_started = 0;
	return 0;
}

static int
close_port(struct rte_eth_dev *dev)
{
	if (dev->data->dev_started)
		stop(dev);
	ipoib_port_close(ipoib_port_of(dev));
	return 0;
}

/* Control keeps the link's status current, so there is nothing to fetch. */
static int
update_link(struct rte_eth_dev *dev, int wait_to_complete)
{
	if (wait_to_complete)
		ipoib_link_await(ipoib_port_of(dev)->link);
	return 0;
}

/* The wire has no MACs to filter on: all unicast that arrives is delivered, in either mode. */
static int
set_promiscuous(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int
set_multicast_macs(struct rte_eth_dev *dev, struct rte_ether_addr *macs, uint32_t count)
{
	const struct ipoib_port *port = ipoib_port_of(dev);
	int ret = -ENOSPC;

	for (uint32_t i = 0; i < count; i++)
		if (macs == NULL || !rte_is_multicast_ether_addr(&macs[i]))
			return -EINVAL;
	if (count <= IPOIB_MAX_MULTICAST_MACS) {
		ipoib_adapter_lock(port->adapter);
		ret = ipoib_listen_to_macs(port->link, macs, count);
		ipoib_adapter_unlock(port->adapter);
	}
	if (ret != 0)
		IPOIB_LOG(ERR, dev->data->name,
			  "cannot take %u multicast MACs: the limits are %d MACs and %d groups, "
			  "and an "
			  "IPv4 MAC stands for %d. Name the groups with rte_pmd_ipoib_group_join()",
			  count, IPOIB_MAX_MULTICAST_MACS, IPOIB_MAX_GROUPS, IPOIB_GROUPS_PER_MAC);
	return ret;
}

const struct eth_dev_ops ipoib_dev_ops = {
	.dev_infos_get = get_info,
	.dev_configure = configure,
	.dev_start = start,
	.dev_stop = stop,
	.dev_close = close_port,
	.link_update = update_link,
	.mtu_set = set_mtu,
	.promiscuous_enable = set_promiscuous,
	.promiscuous_disable = set_promiscuous,
	.set_mc_addr_list = set_multicast_macs,
	.rx_queue_setup = set_up_rx_queue,
	.rx_queue_release = release_rx_queue,
	.tx_queue_setup = set_up_tx_queue,
	.stats_get = ipoib_stats_get,
	.stats_reset = ipoib_stats_reset,
	.xstats_get = ipoib_xstats_get,
	.xstats_get_names = ipoib_xstats_get_names,
	.xstats_reset = ipoib_stats_reset,
};
