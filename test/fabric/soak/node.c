/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_ip.h>

#include "check.h"
#include "ipoib_port.h"
#include "node.h"
#include "traffic.h"

#define DESCRIPTORS 128
#define FREE_PEER_SLOTS 64

struct node nodes[NODES] = {
	{"framing=native", .is_native = true},
	{"framing=ethernet", .is_native = false},
	{"framing=native,mode=connected", .is_native = true, .connects = true},
	{"framing=ethernet,mode=connected", .connects = true},
	{"framing=native,mode=connected,datapath=verbs", .is_native = true, .connects = true},
};
struct rte_pmd_ipoib_mbuf_layout layout;

static struct ipoib_tables *
tables_of(const struct node *node)
{
	return &ipoib_port_of(&rte_eth_devices[node->port])->tables;
}

/* Otherwise a released handle's slot would wait for 65,000 others before it is used again. */
static void
make_slots_scarce(const struct node *node)
{
	struct rte_ring *free_slots = tables_of(node)->peers.free_slots;
	uint32_t slot;

	while (rte_ring_count(free_slots) > FREE_PEER_SLOTS)
		rte_ring_dequeue_elem(free_slots, &slot, sizeof(slot));
}

unsigned int
node_known_hosts(const struct node *node)
{
	const struct ipoib_port *port = ipoib_port_of(&rte_eth_devices[node->port]);
	unsigned int count;

	ipoib_adapter_lock(port->adapter);
	count = port->link->stations.count;
	ipoib_adapter_unlock(port->adapter);
	return count;
}

uint32_t
node_any_qpn(const struct node *node, uint32_t random)
{
	const uint32_t queue = random % (QUEUES + 1);

	return queue < QUEUES ? tables_of(node)->qpns[queue] : tables_of(node)->relay_qpn;
}

static int
note_removal(uint16_t port __rte_unused, enum rte_eth_event_type type __rte_unused, void *node,
	     void *result __rte_unused)
{
	((struct node *)node)->was_removed = true;
	return 0;
}

/* As an application would, so that EAL's interrupt thread reads the tables too. */
static void
look_at_change(uint16_t port, enum rte_pmd_ipoib_event event __rte_unused,
	       rte_pmd_ipoib_peer_t peer, void *context __rte_unused)
{
	struct rte_pmd_ipoib_peer_info info;

	rte_pmd_ipoib_peer_info_get(port, peer, &info);
}

static void
join_group(struct node *node)
{
	const struct rte_pmd_ipoib_info info = port_info(node->port);
	struct rte_pmd_ipoib_addr group;

	require(rte_pmd_ipoib_group_of_ipv4(&info, RTE_BE32(GROUP_IP), &group) == 0);
	require(rte_pmd_ipoib_group_join(node->port, &group) == 0);
	require(!node->is_native || rte_pmd_ipoib_peer_open(node->port, &group, &node->group) == 0);
	node->guid = ipoib_gid_guid(ipoib_addr_gid(&info.addr));
}

void
node_attach(struct node *node)
{
	const struct rte_eth_conf conf = {
		.rxmode.mtu = node->connects ? CONNECTED_MTU : 0,
		.rxmode.offloads = node->connects ? RTE_ETH_RX_OFFLOAD_SCATTER : 0,
	};
	char name[RTE_ETH_NAME_MAX_LEN];
	char devargs[128];

	snprintf(name, sizeof(name), "net_ipoib%u", node->index);
	snprintf(devargs, sizeof(devargs), "ibdev=mlx5_%u,pkey=%#x,%s", node->index, SOAK_PKEY,
		 node->devargs);
	node->port = port_probe(name, devargs);
	node->was_removed = false;
	memset(node->released, 0, sizeof(node->released));
	for (unsigned int i = 0; i < NODES; i++)
		node->neighbors[i] = 0;
	for (unsigned int queue = 0; queue < QUEUES; queue++)
		node->accepted[queue] = node->received[queue] = 0;
	require(rte_eth_dev_callback_register(node->port, RTE_ETH_EVENT_INTR_RMV, note_removal,
					      node) == 0);
	require(rte_pmd_ipoib_event_callback_set(node->port, look_at_change, NULL) == 0);
	if (node->is_native)
		make_slots_scarce(node);
	port_configure_with(node->port, &conf, node->pool, QUEUES, QUEUES, DESCRIPTORS);
	join_group(node);
	node_start(node);
	traffic_announce(true);
}

void
node_start(struct node *node)
{
	require(rte_eth_dev_start(node->port) == 0);
	node->is_polled = true;
}

void
node_stop(struct node *node)
{
	node->is_polled = false;
	traffic_await_lcores();
	require(rte_eth_dev_stop(node->port) == 0);
	assert_int_equal(rte_mempool_avail_count(node->pool), node->pool->size);
}

void
node_detach(struct node *node)
{
	while (rte_eth_dev_callback_unregister(node->port, RTE_ETH_EVENT_INTR_RMV, note_removal,
					       node) == -EAGAIN)
		sched_yield();
	port_remove(node->port);
}
