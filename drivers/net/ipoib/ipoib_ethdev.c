/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethdev operations on the port as a whole. */

#include <errno.h>

#include "ipoib_queue_ops.h"
#include "shared/log.h"

#define DEFAULT_DESCRIPTORS 512

static int
get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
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
	struct rte_eth_link link;

	rte_eth_linkstatus_get(dev, &link);
	info->speed_capa = rte_eth_speed_bitflag(link.link_speed, RTE_ETH_LINK_FULL_DUPLEX);
	info->max_rx_queues = IPOIB_MAX_QUEUES;
	info->max_tx_queues = IPOIB_MAX_QUEUES;
	info->max_mac_addrs = 1;
	info->max_mtu = RTE_PMD_IPOIB_MAX_MTU;
	info->max_rx_pktlen = RTE_PMD_IPOIB_MAX_MTU + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = RTE_ETHER_MIN_MTU + IPOIB_HDR_LEN;
	info->rx_desc_lim = descriptors;
	info->tx_desc_lim = descriptors;
	info->default_rxportconf = preferred;
	info->default_txportconf = preferred;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER;
	/* Fast free is a promise that the driver has no need of, and so is always welcome. */
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	return 0;
}

static int
configure(struct rte_eth_dev *dev)
{
	return ipoib_port_configure(ipoib_port_of(dev));
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	return ipoib_port_limit_mtu(ipoib_port_of(dev), mtu);
}

static int
start(struct rte_eth_dev *dev)
{
	return ipoib_port_start(ipoib_port_of(dev));
}

static int
stop(struct rte_eth_dev *dev)
{
	ipoib_port_stop(ipoib_port_of(dev));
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
	if (wait_to_complete && rte_eal_process_type() == RTE_PROC_PRIMARY)
		ipoib_link_await(ipoib_port_of(dev)->link);
	return 0;
}

static int
is_removed(struct rte_eth_dev *dev)
{
	const struct ipoib_adapter *adapter = ipoib_port_of(dev)->adapter;

	return adapter != NULL && __atomic_load_n(&adapter->failed, __ATOMIC_RELAXED);
}

static int
do_nothing(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int
set_mac(struct rte_eth_dev *dev, struct rte_ether_addr *mac)
{
	__atomic_store_n(&ipoib_port_of(dev)->tables.own_mac, ipoib_mac_key(mac), __ATOMIC_RELAXED);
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
			  "and an IPv4 MAC stands for %d. Name the groups with "
			  "rte_pmd_ipoib_group_join()",
			  count, IPOIB_MAX_MULTICAST_MACS, IPOIB_MAX_GROUPS, IPOIB_GROUPS_PER_MAC);
	return ret;
}

/* Native framing reads no byte of a packet. Its application finds the type in the IPoIB header. */
static const uint32_t *
get_packet_types(struct rte_eth_dev *dev IPOIB_PTYPE_COUNT_PARAMETER)
{
	static const uint32_t types[] = {RTE_PTYPE_L2_ETHER, RTE_PTYPE_L2_ETHER_ARP,
					 RTE_PTYPE_L3_IPV4_EXT_UNKNOWN,
					 RTE_PTYPE_L3_IPV6_EXT_UNKNOWN, RTE_PTYPE_UNKNOWN};
	const struct ipoib_tables *tables = &ipoib_port_of(dev)->tables;

	IPOIB_SET_PTYPE_COUNT(RTE_DIM(types) - 1);
	return tables->framing == IPOIB_FRAMING_ETHERNET &&
			       tables->loopback_peer == RTE_PMD_IPOIB_PEER_NONE
		       ? types
		       : NULL;
}

static int
get_firmware_version(struct rte_eth_dev *dev, char *version, size_t room)
{
	const size_t len =
		snprintf(version, room, "%s", ipoib_port_of(dev)->queues.device.firmware);

	return len < room ? 0 : (int)len + 1;
}

const struct eth_dev_ops ipoib_dev_ops = {
	.dev_infos_get = get_info,
	.dev_configure = configure,
	.dev_start = start,
	.dev_stop = stop,
	.dev_close = close_port,
	.link_update = update_link,
	.is_removed = is_removed,
	.mtu_set = set_mtu,
	/* The wire has no MACs to filter on: all unicast is delivered, in either mode. */
	.promiscuous_enable = do_nothing,
	.promiscuous_disable = do_nothing,
	.mac_addr_set = set_mac,
	.set_mc_addr_list = set_multicast_macs,
	.dev_supported_ptypes_get = get_packet_types,
	.fw_version_get = get_firmware_version,
	.rx_queue_setup = ipoib_rx_queue_setup,
	.tx_queue_setup = ipoib_tx_queue_setup,
	.rx_queue_release = ipoib_rx_queue_release,
	.rx_queue_start = ipoib_rx_queue_start,
	.rx_queue_stop = ipoib_rx_queue_stop,
	.tx_queue_start = ipoib_tx_queue_start,
	.tx_queue_stop = ipoib_tx_queue_stop,
	.rxq_info_get = ipoib_rx_queue_info,
	.txq_info_get = ipoib_tx_queue_info,
	.rx_burst_mode_get = ipoib_rx_burst_mode,
	.tx_burst_mode_get = ipoib_tx_burst_mode,
	.rx_queue_intr_enable = ipoib_rx_interrupt_enable,
	.rx_queue_intr_disable = ipoib_rx_interrupt_disable,
	.tx_done_cleanup = ipoib_tx_done_cleanup,
	.stats_get = ipoib_stats_get,
	.stats_reset = ipoib_stats_reset,
	.xstats_get = ipoib_xstats_get,
	.xstats_get_names = ipoib_xstats_get_names,
	.xstats_reset = ipoib_stats_reset,
};

/* Only what needs nothing but shared memory. For the rest, ethdev returns -ENOTSUP. */
const struct eth_dev_ops ipoib_secondary_ops = {
	.dev_infos_get = get_info,
	.dev_close = do_nothing,
	.link_update = update_link,
	.dev_supported_ptypes_get = get_packet_types,
	.fw_version_get = get_firmware_version,
	.rxq_info_get = ipoib_rx_queue_info,
	.txq_info_get = ipoib_tx_queue_info,
	.stats_get = ipoib_stats_get,
	.stats_reset = ipoib_stats_reset,
	.xstats_get = ipoib_xstats_get,
	.xstats_get_names = ipoib_xstats_get_names,
	.xstats_reset = ipoib_stats_reset,
};
