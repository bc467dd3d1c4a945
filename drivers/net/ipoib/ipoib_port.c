/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's life: opening, configuring, starting, and the reverse. */

#include <errno.h>

#include <rte_interrupts.h>
#include <rte_malloc.h>

#include "ipoib_port.h"
#include "shared/log.h"

int
ipoib_port_find(uint16_t port_id, struct ipoib_port **port)
{
	if (!rte_eth_dev_is_valid_port(port_id))
		return -ENODEV;
	if (rte_eth_devices[port_id].dev_ops != &ipoib_dev_ops)
		return -ENOTSUP;
	*port = ipoib_port_of(&rte_eth_devices[port_id]);
	return 0;
}

static int
init_addresses(struct ipoib_port *port, const struct ipoib_devargs *devargs, uint64_t port_guid)
{
	struct rte_ether_addr *mac = rte_zmalloc("ipoib_mac", sizeof(*mac), 0);

	if (mac == NULL)
		return -ENOMEM;
	if (devargs->has_mac)
		*mac = devargs->mac;
	else if (port_guid != 0)
		*mac = ipoib_mac_of_port(port_guid, devargs->pkey);
	else
		rte_eth_random_addr(mac->addr_bytes);
	/* ethdev frees it with the port. */
	port->dev->data->mac_addrs = mac;
	port->tables.own_mac = ipoib_mac_key(mac);
	if (!devargs->has_peer)
		return 0;
	return ipoib_peer_table_open(&port->tables.peers, &devargs->peer,
				     &port->tables.default_peer);
}

static int
create_queues_and_link(struct ipoib_port *port, const struct ipoib_devargs *devargs)
{
	struct ipoib_device *device = &port->queues.device;
	int ret;

	port->queues.port_id = port->dev->data->port_id;
	*device =
		(struct ipoib_device){ipoib_port_name(port), &port->tables, &port->adapter->memory,
				      .socket = port->dev->data->numa_node};
	ret = ipoib_device_describe(device, &devargs->device);
	if (ret == 0)
		ret = ipoib_queues_grow(&port->queues, 1);
	if (ret != 0)
		return ret;
	return ipoib_link_create(
		&(struct ipoib_link_config){
			.name = ipoib_port_name(port),
			.adapter = port->adapter,
			.tables = &port->tables,
			.qp = port->queues.pairs[0]->qp,
			.pkey = devargs->pkey,
			.pkey_if_hex = devargs->pkey_if_hex,
			.can_connect = device->srq_segments != 0,
			.max_connections = devargs->max_connections,
			.idle_seconds = devargs->connection_idle,
			.sa_rate = devargs->sa_rate,
			.leaves_groups = devargs->leave_groups,
			.hooks = &ipoib_port_hooks,
			.owner = port,
		},
		&port->link);
}

static int
switch_mode(struct ipoib_port *port, enum rte_pmd_ipoib_mode mode)
{
	int ret;

	ipoib_adapter_lock(port->adapter);
	ret = ipoib_mode_set(port->link, mode);
	ipoib_adapter_unlock(port->adapter);
	return ret;
}

int
ipoib_port_set_mode(struct ipoib_port *port, enum rte_pmd_ipoib_mode mode)
{
	int ret = switch_mode(port, mode);

	if (ret != 0)
		IPOIB_LOG(ERR, ipoib_port_name(port), "cannot switch the mode: %s",
			  rte_pmd_ipoib_mode_strerror(ret));
	return ret;
}

static int
set_up(struct ipoib_port *port, const struct ipoib_devargs *devargs,
       const struct ipoib_rdma_port *chosen)
{
	int ret = ipoib_adapter_get(chosen, &port->adapter);

	if (ret != 0)
		return ret;
	port->adapter_counters = port->adapter->counters;
	ipoib_adapter_drops_init(&port->adapter_drops, port->adapter->context->device,
				 chosen->number);
	ret = ipoib_tables_init(&port->tables, devargs->framing, &port->adapter->waker,
				port->dev->data->numa_node);
	if (ret == 0)
		ret = init_addresses(port, devargs, chosen->port_guid);
	if (ret != 0) {
		IPOIB_LOG(ERR, ipoib_port_name(port),
			  "no memory for the port's tables, which take up to 7 MiB. Give EAL more, "
			  "with -m");
		return ret;
	}
	ret = create_queues_and_link(port, devargs);
	if (ret != 0)
		return ret;
	ret = switch_mode(port, devargs->mode);
	if (ret != 0)
		IPOIB_LOG(WARNING, ipoib_port_name(port), "starting in datagram mode: %s",
			  rte_pmd_ipoib_mode_strerror(ret));
	return 0;
}

int
ipoib_port_open(struct rte_eth_dev *dev, const struct ipoib_devargs *devargs,
		const struct ipoib_rdma_port *chosen)
{
	struct ipoib_port *port = ipoib_port_of(dev);
	int ret;

	port->dev = dev;
	ret = set_up(port, devargs, chosen);
	if (ret != 0)
		ipoib_port_close(port);
	else
		ipoib_telemetry_list(port, true);
	return ret;
}

void
ipoib_port_close(struct ipoib_port *port)
{
	struct rte_eth_dev *dev = port->dev;

	ipoib_telemetry_list(port, false);
	if (port->adapter != NULL)
		ipoib_events_close(port);
	ipoib_link_destroy(port->link);
	ipoib_queues_destroy(&port->queues);
	ipoib_tables_fini(&port->tables);
	ipoib_adapter_put(port->adapter);
	memset(port, 0, sizeof(*port));
	port->dev = dev;
}

/* The port's own address, as a peer that every packet goes to. */
static int
set_loopback(struct ipoib_port *port, bool on)
{
	struct ipoib_tables *tables = &port->tables;
	struct rte_pmd_ipoib_addr own = port->link->info.addr;

	ipoib_peer_table_release(&tables->peers, tables->loopback_peer);
	tables->loopback_peer = RTE_PMD_IPOIB_PEER_NONE;
	own.flags = 0;
	if (!on || (ipoib_addr_is_unicast(&own) &&
		    ipoib_peer_table_open(&tables->peers, &own, &tables->loopback_peer) == 0))
		return 0;
	IPOIB_LOG(ERR, ipoib_port_name(port),
		  "loopback mode needs a port with a GUID, and a free handle");
	return -ENOSPC;
}

/* Any mq_mode is taken, since peers are spread over the queues whatever the application asks. */
int
ipoib_port_configure(struct ipoib_port *port)
{
	const struct rte_eth_dev_data *data = port->dev->data;
	const uint32_t mtu = data->dev_conf.rxmode.mtu;
	int ret;

	ipoib_adapter_lock(port->adapter);
	ret = ipoib_queues_grow(&port->queues, RTE_MAX(data->nb_rx_queues, data->nb_tx_queues));
	if (ret == 0)
		ret = set_loopback(port, data->dev_conf.lpbk_mode != 0);
	port->tables.rx_queues = ret == 0 ? data->nb_rx_queues : 0;
	port->tables.tx_queues = ret == 0 ? data->nb_tx_queues : 0;
	ipoib_queues_choose_bursts(&port->queues);
	ipoib_adapter_unlock(port->adapter);
	/* ethdev turns "no wish" into 1500, which must not cut the link's MTU down. */
	return ret != 0 ? ret : ipoib_port_limit_mtu(port, mtu == RTE_ETHER_MTU ? 0 : mtu);
}

static void
log_address(const struct ipoib_port *port)
{
	char addr[RTE_PMD_IPOIB_ADDR_FMT_SIZE];
	struct rte_pmd_ipoib_info info;

	/* A link that is up has logged it, and one without a GUID has none. */
	IPOIB_LATCH_READ(&port->tables.info, &info);
	if (info.link_state == RTE_PMD_IPOIB_LINK_UP ||
	    info.link_state == RTE_PMD_IPOIB_LINK_NO_GUID)
		return;
	rte_pmd_ipoib_addr_format(addr, &info.addr);
	IPOIB_LOG(NOTICE, ipoib_port_name(port),
		  "started with address %s; waiting for the link (%s)", addr,
		  rte_pmd_ipoib_link_state_name(info.link_state));
}

/* A queue that was never set up stays stopped. One that receives needs its pool even so. */
static int
choose_running_queues(struct ipoib_port *port)
{
	struct rte_eth_dev_data *data = port->dev->data;

	port->link->stopped_rx_queues = 0;
	for (unsigned int i = 0; i < data->nb_rx_queues; i++) {
		if (port->settings[i].pool == NULL) {
			IPOIB_LOG(ERR, data->name,
				  "receive queue %u is not set up. Call rte_eth_rx_queue_setup() "
				  "first",
				  i);
			return -EINVAL;
		}
		port->link->stopped_rx_queues |= port->settings[i].rx_deferred << i;
		data->rx_queue_state[i] = port->settings[i].rx_deferred
						  ? RTE_ETH_QUEUE_STATE_STOPPED
						  : RTE_ETH_QUEUE_STATE_STARTED;
	}
	for (unsigned int i = 0; i < port->tables.qp_count; i++) {
		struct ipoib_queue_pair *pair = port->queues.pairs[i];

		pair->receives = data->nb_rx_queues > 0 &&
				 !port->settings[i % data->nb_rx_queues].rx_deferred;
		pair->transmits = i < data->nb_tx_queues && data->tx_queues[i] != NULL &&
				  !port->settings[i].tx_deferred;
		if (pair->transmits)
			data->tx_queue_state[i] = RTE_ETH_QUEUE_STATE_STARTED;
	}
	return 0;
}

static int
start_queues(struct ipoib_port *port)
{
	struct rte_eth_dev_data *data = port->dev->data;
	struct ipoib_rx_config configs[IPOIB_MAX_QUEUES];
	int ret;

	ipoib_adapter_lock(port->adapter);
	ret = choose_running_queues(port);
	port->chains = ret == 0 && ipoib_port_takes_chains(port);
	data->scattered_rx = port->chains;
	for (unsigned int i = 0; i < IPOIB_MAX_QUEUES; i++)
		configs[i] = (struct ipoib_rx_config){port->settings[i].pool,
						      port->settings[i].rx_descriptors,
						      data->port_id, port->chains};
	if (ret == 0)
		ret = ipoib_queues_start(&port->queues, configs, data->dev_conf.intr_conf.rxq);
	ipoib_adapter_unlock(port->adapter);
	return ret;
}

/* EAL only watches the descriptors of an external handle. The driver reads them. */
static int
offer_interrupts(struct ipoib_port *port)
{
	struct rte_eth_dev *dev = port->dev;
	const unsigned int count = dev->data->nb_rx_queues;
	int ret;

	if (!dev->data->dev_conf.intr_conf.rxq || count == 0)
		return 0;
	dev->intr_handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	if (dev->intr_handle == NULL)
		return -ENOMEM;
	ret = rte_intr_type_set(dev->intr_handle, RTE_INTR_HANDLE_EXT) |
	      rte_intr_vec_list_alloc(dev->intr_handle, NULL, count) |
	      rte_intr_nb_efd_set(dev->intr_handle, count);
	for (unsigned int i = 0; ret == 0 && i < count; i++)
		ret = rte_intr_vec_list_index_set(dev->intr_handle, i,
						  RTE_INTR_VEC_RXTX_OFFSET + i) |
		      rte_intr_efds_index_set(dev->intr_handle, i,
					      port->queues.pairs[i]->rxq.interrupt_fd);
	return ret == 0 ? 0 : -ENOMEM;
}

static void
withdraw_interrupts(struct rte_eth_dev *dev)
{
	if (dev->intr_handle == NULL)
		return;
	rte_intr_free_epoll_fd(dev->intr_handle);
	rte_intr_vec_list_free(dev->intr_handle);
	rte_intr_instance_free(dev->intr_handle);
	dev->intr_handle = NULL;
}

int
ipoib_port_start(struct ipoib_port *port)
{
	int ret;

	if (__atomic_load_n(&port->adapter->failed, __ATOMIC_RELAXED)) {
		IPOIB_LOG(ERR, ipoib_port_name(port),
			  "cannot start, since %s has failed or was removed. Detach the port, and "
			  "attach it again",
			  port->adapter->name);
		return -EIO;
	}
	ret = ipoib_memory_keys_follow_eal(&port->adapter->memory);
	if (ret == 0)
		ret = start_queues(port);
	if (ret == 0)
		ret = offer_interrupts(port);
	if (ret == 0)
		ret = ipoib_link_start(port->link);
	if (ret != 0) {
		ipoib_port_stop(port);
		return ret;
	}
	/* Many applications transmit as soon as the port has started. */
	ipoib_link_await(port->link);
	log_address(port);
	return 0;
}

void
ipoib_port_stop(struct ipoib_port *port)
{
	struct rte_eth_dev_data *data = port->dev->data;

	ipoib_link_stop(port->link);
	withdraw_interrupts(port->dev);
	ipoib_adapter_lock(port->adapter);
	ipoib_queues_stop(&port->queues);
	ipoib_adapter_unlock(port->adapter);
	memset(data->rx_queue_state, RTE_ETH_QUEUE_STATE_STOPPED, data->nb_rx_queues);
	memset(data->tx_queue_state, RTE_ETH_QUEUE_STATE_STOPPED, data->nb_tx_queues);
}
