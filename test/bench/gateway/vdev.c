/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * net_bench,folder=PATH: an Ethernet port that measures the router that polls it, from outside.
 * l3fwd gets two of them. The gateway gets one and a net_ipoib port, whose burst functions are then
 * wrapped. So for both, the cost is all that happens between the calls of the two functions here.
 */

#include <bus_vdev_driver.h>
#include <ethdev_vdev.h>

#include "check.h"
#include "laps.h"
#include "meter.h"

#define FOLDER_KEY "folder="

static struct side sides[SIDES];
static const char *folder;

static bool
is_up(uint16_t port)
{
	struct rte_eth_link link;

	return rte_eth_devices[port].data->dev_started &&
	       rte_eth_link_get_nowait(port, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

/* A real driver has just written the mbuf. The packet is made as near, for both routers alike. */
static void
warm(const struct rte_mbuf *m)
{
	const volatile uint8_t *bytes = rte_pktmbuf_mtod(m, const uint8_t *);

	(void)*(struct rte_mempool *const volatile *)&m->pool;
	(void)*(struct rte_mbuf *const volatile *)&m->next;
	(void)bytes[0];
	(void)bytes[m->data_len - 1];
}

static uint16_t
receive(void *queue, struct rte_mbuf **pkts, uint16_t room)
{
	struct box *inbox = &((struct side *)queue)->inbox;
	uint16_t count;

	meter_enter_burst();
	laps_advance();
	count = RTE_MIN(inbox->end - inbox->first,
			RTE_MIN((unsigned int)room, (unsigned int)BURST));
	for (uint16_t i = 0; i < count; i++) {
		pkts[i] = inbox->mbufs[inbox->first++];
		warm(pkts[i]);
	}
	if (inbox->first == inbox->end)
		inbox->first = inbox->end = 0;
	meter_leave_burst();
	return count;
}

static uint16_t
transmit(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct box *outbox = &((struct side *)queue)->outbox;

	meter_enter_burst();
	count = RTE_MIN((unsigned int)count, BOX_SIZE - outbox->end);
	for (uint16_t i = 0; i < count; i++)
		outbox->mbufs[outbox->end++] = pkts[i];
	meter_leave_burst();
	return count;
}

static void
take_over(struct side *side)
{
	static void *queues[SIDES][1];
	struct rte_eth_fp_ops *ops = &rte_eth_fp_ops[side->port];

	queues[side - sides][0] = side;
	ops->rxq.data = ops->txq.data = queues[side - sides];
	ops->rx_pkt_burst = receive;
	ops->tx_pkt_burst = transmit;
}

/* Starts the run once both ports are up. */
static uint16_t
receive_at_first(void *queue, struct rte_mbuf **pkts __rte_unused, uint16_t room __rte_unused)
{
	const uint16_t own = ((struct rte_eth_dev *)queue)->data->port_id;
	const uint16_t other = !own;

	if (!rte_eth_dev_is_valid_port(other) || !is_up(other))
		return 0;
	if (rte_eth_devices[other].rx_pkt_burst == receive_at_first) {
		side_open_ethernet(&sides[0], 0);
		side_open_ethernet(&sides[1], 1);
	} else {
		side_open_ethernet(&sides[0], own);
		side_open_ipoib(&sides[1], other);
	}
	take_over(&sides[0]);
	take_over(&sides[1]);
	laps_start(sides, folder);
	return 0;
}

static uint16_t
transmit_at_first(void *queue __rte_unused, struct rte_mbuf **pkts, uint16_t count)
{
	rte_pktmbuf_free_bulk(pkts, count);
	return count;
}

static int
get_info(struct rte_eth_dev *dev __rte_unused, struct rte_eth_dev_info *info)
{
	info->max_mac_addrs = 1;
	info->max_rx_pktlen = RTE_ETHER_MAX_LEN;
	info->max_rx_queues = 1;
	info->max_tx_queues = 1;
	/* l3fwd insists on these. No packet is marked as checked, so a router must still check. */
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_CHECKSUM;
	return 0;
}

static int
set_up_rx(struct rte_eth_dev *dev, uint16_t queue, uint16_t descriptors __rte_unused,
	  unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf __rte_unused,
	  struct rte_mempool *pool __rte_unused)
{
	dev->data->rx_queues[queue] = dev;
	return 0;
}

static int
set_up_tx(struct rte_eth_dev *dev, uint16_t queue, uint16_t descriptors __rte_unused,
	  unsigned int socket __rte_unused, const struct rte_eth_txconf *conf __rte_unused)
{
	dev->data->tx_queues[queue] = dev;
	return 0;
}

static int
update_link(struct rte_eth_dev *dev, int wait __rte_unused)
{
	dev->data->dev_link.link_status = RTE_ETH_LINK_UP;
	return 0;
}

static int
agree(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static const struct eth_dev_ops ops = {
	.dev_infos_get = get_info,
	.dev_configure = agree,
	.dev_start = agree,
	.dev_stop = agree,
	.dev_close = agree,
	.promiscuous_enable = agree,
	.allmulticast_enable = agree,
	.rx_queue_setup = set_up_rx,
	.tx_queue_setup = set_up_tx,
	.link_update = update_link,
};

static int
probe(struct rte_vdev_device *vdev)
{
	const char *devargs = rte_vdev_device_args(vdev);
	struct rte_eth_dev *dev = rte_eth_vdev_allocate(vdev, 0);

	/* Outside a test, cmocka reports a failed check only if it is told to abort. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	require(dev != NULL && dev->data->port_id < SIDES);
	require(strncmp(devargs, FOLDER_KEY, strlen(FOLDER_KEY)) == 0);
	folder = devargs + strlen(FOLDER_KEY);
	dev->data->mac_addrs = rte_malloc(NULL, sizeof(*dev->data->mac_addrs), 0);
	require(dev->data->mac_addrs != NULL);
	*dev->data->mac_addrs = (struct rte_ether_addr){{2, 0, 2, 0, 0, dev->data->port_id}};
	dev->dev_ops = &ops;
	dev->rx_pkt_burst = receive_at_first;
	dev->tx_pkt_burst = transmit_at_first;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static int
remove_device(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));

	return dev == NULL ? 0 : rte_eth_dev_release_port(dev);
}

static struct rte_vdev_driver driver = {.probe = probe, .remove = remove_device};

RTE_PMD_REGISTER_VDEV(net_bench, driver);
