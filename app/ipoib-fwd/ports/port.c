/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports/port.h"

#include <sys/eventfd.h>

#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "datapath/idle.h"
#include "eal.h"
#include "log.h"
#include "ports/device.h"
#include "ports/drivers.h"
#include "ports/queues.h"
#include "resolver/resolver.h"

#define LARGEST_DATAGRAM_MTU 4092

struct port *
port_find(struct gateway *gateway, const struct config_port *config)
{
	for (struct port *port = gateway->ports; port < gateway->ports + RTE_DIM(gateway->ports);
	     port++) {
		if (port->is_open && config_port_equal(port->config, config))
			return port;
	}
	return NULL;
}

static int
choose_queues(struct port *port, const struct rte_eth_dev_info *info)
{
	const struct gateway *gateway = port->gateway;
	const struct queue_limits device = {
		.socket = rte_eth_dev_socket_id(port->id),
		.max_queues = RTE_MIN(info->max_rx_queues, CONFIG_MAX_QUEUES),
		.traits = device_traits(port),
	};
	struct poller pollers[RTE_MAX_LCORE];
	int queues;

	if (info->max_rx_queues == 0 || info->max_tx_queues == 0)
		return log_failure(
			"interface %s: %s must both receive and transmit; check its devargs",
			port->config->iface_name, port->config->device.name);
	for (unsigned int i = 0; i < gateway->worker_count; i++) {
		unsigned int lcore = gateway->workers[i]->lcore;

		pollers[i] = (struct poller){lcore, rte_lcore_to_socket_id(lcore), 0};
	}
	for (const struct port *other = gateway->ports;
	     other < gateway->ports + RTE_DIM(gateway->ports); other++) {
		for (uint16_t queue = 0; other->is_open && queue < other->rx_queues; queue++)
			pollers[other->rx_workers[queue]].queues++;
	}
	queues = queues_assign(port->config, &device, pollers, gateway->worker_count,
			       port->rx_workers);
	if (queues < 0)
		return -1;
	port->rx_queues = queues;
	port->tx_queues = RTE_MIN(info->max_tx_queues, (uint16_t)gateway->worker_count);
	if ((device.traits & DRIVER_PAIRS_QUEUES) != 0)
		port->tx_queues = port->rx_queues;
	return 0;
}

static struct rte_eth_conf
settings_for(const struct port *port, const struct rte_eth_dev_info *info)
{
	struct rte_eth_conf conf = {.rxmode.mtu = port->config->mtu,
				    .intr_conf.rxq = port->has_interrupts};
	const uint64_t rss_types = driver_rss_types(info->flow_type_rss_offloads);

	/* Without an MTU the driver follows the broadcast group, and takes 65520 on connections. */
	if (port->type == LINK_IPOIB) {
		if (conf.rxmode.mtu <= LARGEST_DATAGRAM_MTU)
			conf.rxmode.mtu = 0;
		conf.rxmode.mtu = RTE_MIN(conf.rxmode.mtu, (uint32_t)info->max_mtu);
		conf.rxmode.offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
		conf.txmode.offloads = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
		return conf;
	}
	conf.intr_conf.rmv = (*info->dev_flags & RTE_ETH_DEV_INTR_RMV) != 0;
	if (port->rx_queues > 1 && rss_types != 0) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf = rss_types;
	}
	return conf;
}

static int
configure(struct port *port)
{
	const struct config_port *config = port->config;
	struct rte_eth_dev_info info;
	struct rte_eth_conf conf;
	int ret = rte_eth_dev_info_get(port->id, &info);

	if (ret < 0)
		return port_failure(port, "query", ret);
	if (port->rx_queues == 0 && choose_queues(port, &info) < 0)
		return -1;
	conf = settings_for(port, &info);
	ret = rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, &conf);
	if (ret < 0 && port->has_interrupts) {
		port->has_interrupts = false;
		conf.intr_conf.rxq = 0;
		ret = rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, &conf);
	}
	if (ret == -EINVAL && port->type == LINK_ETHERNET && config->mtu_line != 0)
		return log_failure("interface %s: %s refuses mtu = %u (line %u); "
				   "its longest frame is %u bytes, headers included",
				   config->iface_name, config->device.name, config->mtu,
				   config->mtu_line, info.max_rx_pktlen);
	port->takes_chains = conf.txmode.offloads != 0;
	port->rx_descriptors = queues_rx_descriptors(config);
	port->tx_descriptors = queues_tx_descriptors(config);
	if (ret == 0)
		ret = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &port->rx_descriptors,
						       &port->tx_descriptors);
	return ret < 0 ? port_failure(port, "configure", ret) : 0;
}

static int
set_up_queues_and_start(const struct port *port)
{
	int socket = rte_eth_dev_socket_id(port->id);
	int ret = 0;

	for (uint16_t queue = 0; queue < port->rx_queues && ret == 0; queue++)
		ret = rte_eth_rx_queue_setup(port->id, queue, port->rx_descriptors, socket, NULL,
					     port->pool);
	for (uint16_t queue = 0; queue < port->tx_queues && ret == 0; queue++)
		ret = rte_eth_tx_queue_setup(port->id, queue, port->tx_descriptors, socket, NULL);
	return ret < 0 ? ret : rte_eth_dev_start(port->id);
}

static int
control_interrupt(struct port *port, uint16_t queue, int operation)
{
	struct worker *worker = port->gateway->workers[port->rx_workers[queue]];
	int ret =
		rte_eth_dev_rx_intr_ctl_q(port->id, queue, worker->idle.epoll_fd, operation, port);

	/* An event that the worker has just been given points into the port's memory. */
	if (operation == RTE_INTR_EVENT_DEL)
		idle_end_wait(worker);
	return ret;
}

/* Many drivers accept the wish for interrupts and have none, which shows only now. */
static void
connect_interrupts(struct port *port)
{
	uint16_t connected = 0;
	int level = rte_log_get_level(rte_eth_dev_logtype);

	rte_log_set_level(rte_eth_dev_logtype, RTE_LOG_CRIT);
	while (connected < port->rx_queues &&
	       control_interrupt(port, connected, RTE_INTR_EVENT_ADD) == 0)
		connected++;
	rte_log_set_level(rte_eth_dev_logtype, level);
	port->has_interrupts = connected == port->rx_queues;
	while (!port->has_interrupts && connected > 0)
		control_interrupt(port, --connected, RTE_INTR_EVENT_DEL);
}

static void
on_ipoib_event(uint16_t id __rte_unused, enum rte_pmd_ipoib_event event, rte_pmd_ipoib_peer_t peer,
	       void *context)
{
	const struct port *port = context;

	if (event == RTE_PMD_IPOIB_EVENT_PEER)
		resolver_peer_changed(port->gateway->resolver, port, peer);
	else if (event == RTE_PMD_IPOIB_EVENT_PORT)
		eventfd_write(port->gateway->port_events, 1);
}

static int
start(struct port *port)
{
	int ret = set_up_queues_and_start(port);
	struct rte_pmd_ipoib_info info;

	if (ret < 0 && port->has_interrupts && port->type == LINK_ETHERNET) {
		port->has_interrupts = false;
		if (configure(port) < 0)
			return -1;
		ret = set_up_queues_and_start(port);
	}
	if (ret == 0 && port->type == LINK_IPOIB)
		ret = rte_pmd_ipoib_event_callback_set(port->id, on_ipoib_event, port);
	else if (ret == 0)
		ret = rte_eth_macaddr_get(port->id, &port->mac);
	if (ret < 0)
		return port_failure(port, "start", ret);
	device_share_bond_mac(port);
	port_ipoib_info(port, &info);
	port->first_mode = info.mode;
	if (port->has_interrupts)
		connect_interrupts(port);
	if (port->tx_queues >= port->gateway->worker_count)
		return 0;
	/* A zeroed spinlock is unlocked. */
	port->tx_locks = rte_calloc("tx locks", port->tx_queues, sizeof(*port->tx_locks), 0);
	return port->tx_locks != NULL ? 0 : eal_out_of_memory("the ports' state");
}

void
port_close(struct port *port)
{
	if (port->id != RTE_MAX_ETHPORTS && port->pool != NULL) {
		if (port->type == LINK_IPOIB)
			rte_pmd_ipoib_event_callback_set(port->id, NULL, NULL);
		for (uint16_t queue = 0;
		     port->is_started && port->has_interrupts && queue < port->rx_queues; queue++)
			control_interrupt(port, queue, RTE_INTR_EVENT_DEL);
		rte_eth_dev_stop(port->id);
	}
	device_close(port);
	rte_free(port->tx_locks);
	*port = (struct port){0};
}

static struct port *
claim(struct gateway *gateway, const struct config_port *config)
{
	for (unsigned int i = 0; i < RTE_DIM(gateway->ports); i++) {
		if (gateway->ports[i].is_open)
			continue;
		gateway->ports[i] = (struct port){
			.gateway = gateway,
			.index = i,
			.is_open = true,
			.type = config->type,
			.id = RTE_MAX_ETHPORTS,
			.has_interrupts = !gateway->config->spin && !config->no_interrupts,
			.longest_sleep_us = PORT_SLEEP_UNLIMITED,
			.driver_lock = PTHREAD_MUTEX_INITIALIZER,
			.config = config,
		};
		return &gateway->ports[i];
	}
	log_cause("interface %s: %d devices are open already; remove some in one reload, and add "
		  "it in the next",
		  config->iface_name, CONFIG_MAX_PORTS);
	return NULL;
}

int
ports_open(struct gateway *gateway, const struct config_port *const *configs, unsigned int count)
{
	struct port *ports[CONFIG_MAX_PORTS];
	unsigned int claimed = 0;
	int ret = 0;

	while (claimed < count && ret == 0) {
		struct port *port = claim(gateway, configs[claimed]);

		if (port != NULL)
			ports[claimed++] = port;
		if (port == NULL || device_open(port, false) < 0 || configure(port) < 0)
			ret = -1;
	}
	if (ret == 0)
		ret = pools_provide(gateway, ports, claimed);
	for (unsigned int i = 0; i < claimed && ret == 0; i++) {
		ret = start(ports[i]);
		ports[i]->is_started = ret == 0;
	}
	while (ret < 0 && claimed > 0)
		port_close(ports[--claimed]);
	return ret;
}

struct port *
port_reopen(struct gateway *gateway, const struct config_port *config, const char *pool_name)
{
	struct port *port = claim(gateway, config);

	if (port == NULL)
		return NULL;
	if (device_open(port, true) == 0 && configure(port) == 0) {
		port->pool = rte_mempool_lookup(pool_name);
		port->is_started = pools_provide(gateway, &port, 1) == 0 && start(port) == 0;
	}
	if (port->is_started)
		return port;
	port_close(port);
	return NULL;
}
