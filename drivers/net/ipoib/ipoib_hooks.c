/* SPDX-License-Identifier: BSD-3-Clause */

/* What control asks of the port's queues and of its ethdev. */

#include "datapath/datagram.h"
#include "datapath/rc_ends.h"
#include "datapath/traffic.h"
#include "ipoib_port.h"
#include "shared/log.h"

static struct ipoib_queues *
queues_of(void *owner)
{
	return &((struct ipoib_port *)owner)->queues;
}

static int
arm(void *owner, const struct ipoib_qp_keys *keys, uint32_t which)
{
	return ipoib_queues_arm(queues_of(owner), keys, which);
}

static int
recover(void *owner, const struct ipoib_qp_keys *keys, uint32_t which)
{
	return ipoib_queues_recover(queues_of(owner), keys, which);
}

static void
disarm(void *owner)
{
	ipoib_queues_disarm(queues_of(owner));
}

static void
await_bursts(void *owner)
{
	ipoib_queues_await(queues_of(owner));
}

static void
read_traffic(void *owner, struct ipoib_traffic *traffic, ipoib_sender_visitor *visit, void *context)
{
	ipoib_queues_read_traffic(queues_of(owner), traffic, visit, context);
}

static void
link_changed(void *owner, const struct rte_pmd_ipoib_info *info, uint32_t speed_mbps)
{
	struct ipoib_port *port = owner;
	struct ipoib_events *events = &port->events;
	const bool up = info->link_state == RTE_PMD_IPOIB_LINK_UP;
	const struct rte_eth_link status = {
		.link_speed = up ? speed_mbps : RTE_ETH_SPEED_NUM_NONE,
		.link_duplex = RTE_ETH_LINK_FULL_DUPLEX,
		.link_autoneg = RTE_ETH_LINK_AUTONEG,
		.link_status = up,
	};
	bool status_changed;

	if (up)
		ipoib_port_apply_mtu(port);
	status_changed = rte_eth_linkstatus_set(port->dev, &status) == 0;
	if (status_changed && up)
		ipoib_port_warn_of_small_mtu(port);
	events->link_changed |= status_changed && port->dev->data->dev_conf.intr_conf.lsc;
	events->port_changed |=
		events->callback != NULL && memcmp(info, &events->told, sizeof(*info)) != 0;
	events->told = *info;
	events->removed = port->adapter->failed && !events->told_of_removal;
	if (events->link_changed || events->port_changed || events->removed)
		ipoib_events_schedule(port);
}

static void
has_peer_news(void *owner)
{
	ipoib_events_schedule(owner);
}

static enum ipoib_counter
describe(struct ipoib_port *port, const struct rte_mbuf *m, struct ipoib_datagram *datagram)
{
	return ipoib_datagram_describe(&port->tables, port->queues.device.layout.peer_offset, m,
				       datagram);
}

static struct ipoib_packet_shape
measure(void *owner, const struct rte_mbuf *m)
{
	struct ipoib_datagram datagram;

	describe(owner, m, &datagram);
	return (struct ipoib_packet_shape){datagram.len, ipoib_datagram_may_connect(&datagram)};
}

static enum ipoib_counter
render(void *owner, const struct rte_mbuf *m, enum rte_pmd_ipoib_nd_form nd_form, uint8_t *bytes,
       uint32_t *len)
{
	struct ipoib_port *port = owner;
	struct ipoib_datagram datagram;
	enum ipoib_counter drop = describe(port, m, &datagram);

	datagram.nd_form = nd_form;
	if (drop == IPOIB_NO_DROP)
		drop = ipoib_datagram_copy(&port->tables, m, &datagram, bytes);
	*len = datagram.len;
	return drop;
}

static enum ipoib_counter
deliver(void *owner, const uint8_t *bytes, uint32_t len, const struct rte_pmd_ipoib_sender *sender)
{
	struct ipoib_queue_pair *first = queues_of(owner)->pairs[0];

	return first->receives ? ipoib_rxq_relay(&first->rxq, bytes, len, sender)
			       : IPOIB_RX_RELAY_FULL;
}

static struct rte_mbuf *
make_frame(void *owner, const uint8_t *frame, uint32_t len)
{
	struct rte_mempool *pool = queues_of(owner)->pairs[0]->rxq.pool;
	struct rte_mbuf *m = pool != NULL ? rte_pktmbuf_alloc(pool) : NULL;

	if (m == NULL || ipoib_mbuf_extend(m, frame, len))
		return m;
	rte_pktmbuf_free(m);
	return NULL;
}

static int
open_connections(void *owner, unsigned int max_connections)
{
	struct ipoib_port *port = owner;
	const uint32_t wanted = ipoib_port_wanted_message(port);
	int possible;

	if (port->tables.loopback_peer != RTE_PMD_IPOIB_PEER_NONE)
		return 0;
	possible = ipoib_rc_open(&port->queues, max_connections, wanted);
	if (possible > 0 && (uint32_t)possible < wanted)
		IPOIB_LOG(WARNING, ipoib_port_name(port),
			  "connections take %u bytes, not %u: the adapter scatters a packet over "
			  "%u mbufs at most, and half of the pool must hold 8 packets for each "
			  "queue. Use larger mbufs, or more",
			  possible - IPOIB_HDR_LEN, wanted - IPOIB_HDR_LEN,
			  port->queues.device.srq_segments);
	if (possible > 0)
		port->dev->data->scattered_rx = ipoib_port_takes_chains(port);
	return possible;
}

static void
close_connections(void *owner)
{
	ipoib_rc_close(queues_of(owner));
}

static struct ipoib_rc_end *
create_end(void *owner, const struct ipoib_rc_end_config *config, struct ibv_qp **qp)
{
	return ipoib_rc_end_create(queues_of(owner), config, qp);
}

const struct ipoib_link_hooks ipoib_port_hooks = {
	.arm = arm,
	.recover = recover,
	.disarm = disarm,
	.await_bursts = await_bursts,
	.read_traffic = read_traffic,
	.changed = link_changed,
	.has_peer_news = has_peer_news,
	.measure = measure,
	.render = render,
	.deliver = deliver,
	.make_frame = make_frame,
	.rc.open = open_connections,
	.rc.close = close_connections,
	.rc.create = create_end,
	.rc.destroy = ipoib_rc_end_destroy,
	.rc.status = ipoib_rc_end_status,
	.rc.has_arrivals = ipoib_rc_end_has_arrivals,
	.rc.attach = ipoib_rc_end_attach,
	.rc.lend = ipoib_rc_end_lend,
	.rc.recall = ipoib_rc_end_recall,
	.rc.send = ipoib_rc_end_send,
	.rc.reap = ipoib_rc_end_reap,
};
