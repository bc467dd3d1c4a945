/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <rte_malloc.h>

#include "datapath/datagram.h"
#include "ipoib_port.h"
#include "ipoib_port_choice.h"
#include "shared/log.h"

static const char *
name_of(const struct ipoib_port *port)
{
	return port->dev->data->name;
}

static int
arm(void *owner, const struct ipoib_qp_keys *keys)
{
	struct ipoib_port *port = owner;

	return ipoib_queue_pair_arm(port->queues, name_of(port), keys);
}

static void
disarm(void *owner)
{
	struct ipoib_port *port = owner;

	ipoib_queue_pair_disarm(port->queues);
}

/* The largest IP packet that both the link and the receive queue's mbufs can hold. */
static uint16_t
possible_mtu(const struct ipoib_port *port, uint16_t link_mtu)
{
	const struct ipoib_rxq *rxq = &port->queues->rxq;

	return rxq->pool == NULL ? link_mtu
				 : RTE_MIN((uint32_t)link_mtu, rxq->room - IPOIB_HDR_LEN);
}

static void
apply_mtu(struct ipoib_port *port, uint16_t link_mtu)
{
	uint16_t mtu = possible_mtu(port, link_mtu);

	if (port->mtu_limit != 0)
		mtu = RTE_MIN(mtu, port->mtu_limit);
	port->dev->data->mtu = mtu;
	ipoib_rxq_set_mtu(&port->queues->rxq, mtu);
}

static void
warn_of_small_mtu(const struct ipoib_port *port, uint16_t link_mtu)
{
	const uint16_t possible = possible_mtu(port, link_mtu);

	if (port->mtu_limit > link_mtu)
		IPOIB_LOG(WARNING, name_of(port),
			  "the MTU is %u, not %u: the broadcast group allows no more. Raise it "
			  "with mtu=5 "
			  "in the subnet manager's partition file",
			  link_mtu, port->mtu_limit);
	if (possible < link_mtu && (port->mtu_limit == 0 || port->mtu_limit > possible))
		IPOIB_LOG(WARNING, name_of(port),
			  "the link's MTU is %u, but packets over %u bytes do not fit the receive "
			  "queue's "
			  "mbufs and will be dropped. Use a pool with a data room of %u "
			  "(--mbuf-size in "
			  "testpmd)",
			  link_mtu, possible, RTE_PKTMBUF_HEADROOM + IPOIB_HDR_LEN + link_mtu);
}

static void
link_changed(void *owner, const struct rte_pmd_ipoib_info *info, uint32_t speed_mbps)
{
	struct ipoib_port *port = owner;
	const bool up = info->link_state == RTE_PMD_IPOIB_LINK_UP;
	const struct rte_eth_link status = {
		.link_speed = up ? speed_mbps : RTE_ETH_SPEED_NUM_NONE,
		.link_duplex = RTE_ETH_LINK_FULL_DUPLEX,
		.link_autoneg = RTE_ETH_LINK_AUTONEG,
		.link_status = up,
	};

	if (up)
		apply_mtu(port, info->mtu);
	if (rte_eth_linkstatus_set(port->dev, &status) == 0 && up)
		warn_of_small_mtu(port, info->mtu);
}

static enum ipoib_counter
render(void *owner, const struct rte_mbuf *m, enum rte_pmd_ipoib_nd_form nd_form, uint8_t *bytes,
       uint32_t *len)
{
	struct ipoib_port *port = owner;
	struct ipoib_datagram datagram;
	enum ipoib_counter drop =
		ipoib_datagram_describe(&port->tables, port->queues->txq.peer_offset, m, &datagram);

	datagram.nd_form = nd_form;
	if (drop == IPOIB_NO_DROP)
		drop = ipoib_datagram_copy(&port->tables, m, &datagram, bytes);
	*len = datagram.len;
	return drop;
}

static enum ipoib_counter
deliver(void *owner, const uint8_t *datagram, uint32_t len,
	const struct rte_pmd_ipoib_sender *sender)
{
	struct ipoib_port *port = owner;

	return ipoib_rxq_relay(&port->queues->rxq, datagram, len, sender);
}

static const struct ipoib_link_hooks link_hooks = {
	.arm = arm,
	.disarm = disarm,
	.changed = link_changed,
	.render = render,
	.deliver = deliver,
};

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
set_up(struct ipoib_port *port, const struct ipoib_devargs *devargs)
{
	const int socket = port->dev->data->numa_node;
	struct ipoib_rdma_port chosen;
	int ret = ipoib_choose_port(name_of(port), devargs, &chosen);

	if (ret == 0)
		ret = ipoib_adapter_get(&chosen, &port->adapter);
	if (ret != 0)
		return ret;
	ret = ipoib_tables_init(&port->tables, devargs->framing, &port->adapter->waker, socket);
	if (ret == 0)
		ret = init_addresses(port, devargs, chosen.port_guid);
	if (ret != 0) {
		IPOIB_LOG(ERR, name_of(port),
			  "no memory for the port's tables, which take up to 7 MiB. Give EAL more, "
			  "with -m");
		return ret;
	}
	ret = ipoib_queue_pair_create(&port->queues, name_of(port), &port->tables,
				      &port->adapter->memory, socket);
	if (ret != 0)
		return ret;
	return ipoib_link_create(
		&(struct ipoib_link_config){
			.name = name_of(port),
			.adapter = port->adapter,
			.tables = &port->tables,
			.qp = port->queues->qp,
			.pkey = devargs->pkey,
			.hooks = &link_hooks,
			.owner = port,
		},
		&port->link);
}

int
ipoib_port_open(struct rte_eth_dev *dev, const struct ipoib_devargs *devargs)
{
	struct ipoib_port *port = ipoib_port_of(dev);
	int ret;

	port->dev = dev;
	ret = set_up(port, devargs);
	if (ret != 0)
		ipoib_port_close(port);
	return ret;
}

void
ipoib_port_close(struct ipoib_port *port)
{
	ipoib_link_destroy(port->link);
	ipoib_queue_pair_destroy(port->queues);
	ipoib_tables_fini(&port->tables);
	ipoib_adapter_put(port->adapter);
	*port = (struct ipoib_port){.dev = port->dev};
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
	IPOIB_LOG(NOTICE, name_of(port), "started with address %s; waiting for the link (%s)", addr,
		  rte_pmd_ipoib_link_state_name(info.link_state));
}

int
ipoib_port_start(struct ipoib_port *port)
{
	int ret = ipoib_memory_keys_follow_eal(&port->adapter->memory);

	if (ret == 0)
		ret = ipoib_queue_pair_start(port->queues);
	if (ret != 0)
		return ret;
	ipoib_link_start(port->link);
	/* Many applications transmit as soon as the port has started. */
	ipoib_link_await(port->link);
	log_address(port);
	return 0;
}

void
ipoib_port_stop(struct ipoib_port *port)
{
	ipoib_link_stop(port->link);
	ipoib_queue_pair_stop(port->queues);
}

int
ipoib_port_limit_mtu(struct ipoib_port *port, uint16_t limit)
{
	const struct ipoib_link *link = port->link;
	uint16_t possible;
	int ret = 0;

	ipoib_adapter_lock(port->adapter);
	possible = possible_mtu(port, link->info.mtu);
	if (ipoib_link_is_up(link) && limit > possible) {
		IPOIB_LOG(ERR, name_of(port),
			  "cannot set MTU %u: the broadcast group allows %u, and the receive "
			  "queue's mbufs "
			  "%u",
			  limit, link->info.mtu, possible_mtu(port, UINT16_MAX));
		ret = -EINVAL;
	} else {
		port->mtu_limit = limit;
		if (ipoib_link_is_up(link))
			apply_mtu(port, link->info.mtu);
	}
	ipoib_adapter_unlock(port->adapter);
	return ret;
}
