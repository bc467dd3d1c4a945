/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>

#include <rte_arp.h>

#include "check.h"
#include "packets.h"
#include "traffic.h"
#include "wait.h"

#define ROUND_US 5000
#define ROUNDS_PER_ANNOUNCEMENT 50
#define ROUNDS_PER_NEW_HANDLE 10
#define LONGEST_BURST 32
#define BROADCAST_MAC UINT64_C(0xffffffffffff)
#define GROUP_MAC rte_be_to_cpu_64(UINT64_C(0x01005e0101010000))

static struct lcore {
	pthread_t thread;
	unsigned int queue;
	uint64_t seed;
	_Atomic uint64_t rounds;
} lcores[QUEUES];

static atomic_bool is_running, is_announcing;

static bool
append(struct rte_mbuf *m, const uint8_t *bytes, uint32_t len)
{
	for (struct rte_mbuf *last = m;; last = last->next, m->nb_segs++) {
		const uint16_t piece = RTE_MIN(len, (uint32_t)rte_pktmbuf_tailroom(last));

		memcpy(rte_pktmbuf_append(m, piece), bytes, piece);
		bytes += piece;
		len -= piece;
		if (len == 0)
			return true;
		last->next = rte_pktmbuf_alloc(m->pool);
		if (last->next == NULL)
			return false;
	}
}

/* `to` is a handle or a MAC. Returns NULL while the pool is dry. */
static struct rte_mbuf *
frame(const struct node *node, uint64_t to, uint16_t ether_type, const void *bytes, uint32_t len)
{
	const struct rte_pmd_ipoib_hdr native = {rte_cpu_to_be_16(ether_type), 0};
	struct rte_ether_hdr ether = {.ether_type = native.ether_type};
	struct rte_mbuf *m = rte_pktmbuf_alloc(node->pool);

	if (m == NULL)
		return NULL;
	memcpy(&ether.dst_addr, &to, sizeof(ether.dst_addr));
	*rte_pmd_ipoib_mbuf_peer(m, &layout) = to;
	if (node->is_native)
		append(m, (const uint8_t *)&native, sizeof(native));
	else
		append(m, (const uint8_t *)&ether, sizeof(ether));
	if (append(m, bytes, len))
		return m;
	rte_pktmbuf_free(m);
	return NULL;
}

static void
transmit(struct node *node, unsigned int queue, struct rte_mbuf **burst, uint16_t count)
{
	const uint16_t accepted = rte_eth_tx_burst(node->port, queue, burst, count);

	node->accepted[queue] += accepted;
	rte_pktmbuf_free_bulk(burst + accepted, count - accepted);
}

static uint64_t
destination_of(const struct node *node, struct flow flow)
{
	if (flow.kind == BROADCAST)
		return node->is_native ? RTE_PMD_IPOIB_PEER_BROADCAST : BROADCAST_MAC;
	if (flow.kind == MULTICAST)
		return node->is_native ? node->group : GROUP_MAC;
	return node->neighbors[flow.to];
}

/* Mostly short bursts. A run to one peer is what the vector loops take. */
static void
send_burst(struct lcore *lcore, struct node *node)
{
	const uint32_t longest = next_random(&lcore->seed) % 16 == 0 ? LONGEST_BURST : 3;
	struct flow flow = {.from = node->index, .queue = lcore->queue, .to = node->index};
	struct rte_mbuf *burst[LONGEST_BURST];
	uint8_t bytes[CONNECTED_MTU];
	uint16_t count = 0;

	for (uint32_t left = next_random(&lcore->seed) % (longest + 1); left > 0; left--) {
		const uint32_t lot = next_random(&lcore->seed) % 32;
		uint64_t to;

		if (flow.to == node->index || lot % 8 == 7)
			flow.to =
				(node->index + 1 + next_random(&lcore->seed) % (NODES - 1)) % NODES;
		flow.kind = lot < FLOW_KINDS ? lot : UNICAST;
		to = destination_of(node, flow);
		if (to == 0)
			continue;
		burst[count] =
			frame(node, to, RTE_ETHER_TYPE_IPV4, bytes, packet_write(flow, bytes));
		count += burst[count] != NULL;
	}
	transmit(node, lcore->queue, burst, count);
}

static void
send_arp(struct node *node, uint64_t to, const void *arp, uint32_t len)
{
	struct rte_mbuf *m = frame(node, to, RTE_ETHER_TYPE_ARP, arp, len);

	transmit(node, 0, &m, m != NULL);
}

/* The broadcast draws all peers to the first queue, and the replies spread them again. */
static void
announce_natively(struct node *node)
{
	struct rte_pmd_ipoib_arp arp = {
		.hardware = RTE_BE16(RTE_PMD_IPOIB_ARP_HRD),
		.protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.hardware_len = sizeof(arp.sender),
		.protocol_len = sizeof(arp.sender_ip),
		.opcode = RTE_BE16(RTE_ARP_OP_REQUEST),
		.sender = port_info(node->port).addr,
		.sender_ip = ip_of_node(node->index),
		.target_ip = ip_of_node(node->index),
	};

	send_arp(node, RTE_PMD_IPOIB_PEER_BROADCAST, &arp, sizeof(arp));
	arp.opcode = RTE_BE16(RTE_ARP_OP_REPLY);
	for (unsigned int i = 0; i < NODES; i++) {
		const rte_pmd_ipoib_peer_t peer = node->neighbors[i];
		struct rte_pmd_ipoib_peer_info info;

		if (rte_pmd_ipoib_peer_info_get(node->port, peer, &info) != 0)
			continue;
		rte_pmd_ipoib_addr_for_peer(node->port, &info.addr, &arp.sender);
		arp.target = arp.sender;
		send_arp(node, peer, &arp, sizeof(arp));
	}
}

static void
announce(struct node *node)
{
	const struct rte_arp_hdr arp = {
		.arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
		.arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.arp_hlen = RTE_ETHER_ADDR_LEN,
		.arp_plen = sizeof(rte_be32_t),
		.arp_opcode = RTE_BE16(RTE_ARP_OP_REQUEST),
		.arp_data.arp_sip = ip_of_node(node->index),
		.arp_data.arp_tip = ip_of_node(node->index),
	};

	if (node->is_native)
		announce_natively(node);
	else
		send_arp(node, BROADCAST_MAC, &arp, sizeof(arp));
}

/* The other lcore may be sending to the old handle, or replacing it too. NULL keeps the address. */
static void
replace_handle(struct lcore *lcore, struct node *node, unsigned int neighbor,
	       const struct rte_pmd_ipoib_addr *addr)
{
	rte_pmd_ipoib_peer_t old = node->neighbors[neighbor];
	struct rte_pmd_ipoib_peer_info info;
	const bool is_open = rte_pmd_ipoib_peer_info_get(node->port, old, &info) == 0;
	rte_pmd_ipoib_peer_t fresh;

	if (addr == NULL ? !is_open : is_open && memcmp(addr, &info.addr, sizeof(*addr)) == 0)
		return;
	if (rte_pmd_ipoib_peer_open(node->port, addr != NULL ? addr : &info.addr, &fresh) != 0)
		return;
	if (!atomic_compare_exchange_strong(&node->neighbors[neighbor], &old, fresh))
		old = fresh;
	rte_pmd_ipoib_peer_release(node->port, old);
	node->released[lcore->queue][next_random(&lcore->seed) % REMEMBERED_HANDLES] = old;
}

/* Its slot may be another peer's by now. Whoever gets this packet reports it. */
static void
use_released_handle(struct lcore *lcore, struct node *node)
{
	const struct flow to_nobody = {UNICAST, node->index, lcore->queue, node->index};
	const rte_pmd_ipoib_peer_t released =
		node->released[lcore->queue][next_random(&lcore->seed) % REMEMBERED_HANDLES];
	struct rte_pmd_ipoib_peer_info info;
	uint8_t bytes[CONNECTED_MTU];
	struct rte_mbuf *m;

	if (released == RTE_PMD_IPOIB_PEER_NONE)
		return;
	require(rte_pmd_ipoib_peer_info_get(node->port, released, &info) == -ENOENT);
	m = frame(node, released, RTE_ETHER_TYPE_IPV4, bytes, packet_write(to_nobody, bytes));
	transmit(node, lcore->queue, &m, m != NULL);
}

static void
learn(struct lcore *lcore, struct node *node, const uint8_t *bytes)
{
	const struct rte_pmd_ipoib_arp *native = (const void *)bytes;
	const struct rte_arp_hdr *ether = (const void *)bytes;
	const rte_be32_t ip = node->is_native ? native->sender_ip : ether->arp_data.arp_sip;
	const uint32_t neighbor = rte_be_to_cpu_32(ip) - rte_be_to_cpu_32(ip_of_node(0));
	uint64_t mac = 0;

	if (neighbor >= NODES || neighbor == node->index) {
		packet_report(node, "is ARP from no other node");
	} else if (node->is_native) {
		replace_handle(lcore, node, neighbor, &native->sender);
	} else {
		memcpy(&mac, &ether->arp_data.arp_sha, sizeof(ether->arp_data.arp_sha));
		node->neighbors[neighbor] = mac;
	}
}

static void
take(struct lcore *lcore, struct node *node, const struct rte_mbuf *m)
{
	const uint32_t header =
		node->is_native ? sizeof(struct rte_pmd_ipoib_hdr) : sizeof(struct rte_ether_hdr);
	const uint8_t *type = rte_pktmbuf_mtod_offset(
		m, uint8_t *, node->is_native ? 0 : offsetof(struct rte_ether_hdr, ether_type));
	const uint32_t len = m->pkt_len - header;
	uint8_t copy[CONNECTED_MTU];
	const uint8_t *bytes = len <= sizeof(copy) ? rte_pktmbuf_read(m, header, len, copy) : NULL;

	if (bytes == NULL)
		packet_report(node, "has a wrong length");
	else if ((type[0] << 8 | type[1]) == RTE_ETHER_TYPE_ARP)
		learn(lcore, node, bytes);
	/* In Ethernet framing, the driver answers a packet that is too long with ICMP. */
	else if (node->is_native ||
		 bytes[offsetof(struct rte_ipv4_hdr, next_proto_id)] != IPPROTO_ICMP)
		packet_check(node, bytes, len);
}

static void
serve(struct lcore *lcore, struct node *node, uint64_t round)
{
	struct rte_mbuf *burst[LONGEST_BURST];
	uint16_t count;

	do {
		count = rte_eth_rx_burst(node->port, lcore->queue, burst, RTE_DIM(burst));
		node->received[lcore->queue] += count;
		for (uint16_t i = 0; i < count; i++)
			take(lcore, node, burst[i]);
		rte_pktmbuf_free_bulk(burst, count);
	} while (count == RTE_DIM(burst));
	if (lcore->queue == 0 && round % ROUNDS_PER_ANNOUNCEMENT == 0 && is_announcing)
		announce(node);
	if (node->is_native && round % ROUNDS_PER_NEW_HANDLE == 0)
		replace_handle(lcore, node, next_random(&lcore->seed) % NODES, NULL);
	if (node->is_native && round % ROUNDS_PER_NEW_HANDLE == ROUNDS_PER_NEW_HANDLE / 2)
		use_released_handle(lcore, node);
	send_burst(lcore, node);
	if (next_random(&lcore->seed) % 256 == 0)
		rte_eth_tx_done_cleanup(node->port, lcore->queue, 0);
}

static void *
run_lcore(void *argument)
{
	struct lcore *lcore = argument;

	require(rte_thread_register() == 0);
	for (uint64_t round = 0; is_running; lcore->rounds = ++round) {
		FOR_EACH_NODE(node)
			if (node->is_polled)
				serve(lcore, node, round);
		usleep(ROUND_US);
	}
	rte_thread_unregister();
	return NULL;
}

void
traffic_start(uint64_t seed)
{
	is_running = true;
	for (unsigned int queue = 0; queue < QUEUES; queue++) {
		lcores[queue].queue = queue;
		lcores[queue].seed = seed << 8 | (queue + 1);
		require(pthread_create(&lcores[queue].thread, NULL, run_lcore, &lcores[queue]) ==
			0);
	}
}

void
traffic_stop(void)
{
	is_running = false;
	for (unsigned int queue = 0; queue < QUEUES; queue++)
		pthread_join(lcores[queue].thread, NULL);
}

void
traffic_await_lcores(void)
{
	for (unsigned int queue = 0; queue < QUEUES; queue++) {
		const uint64_t round = lcores[queue].rounds;

		wait_until(lcores[queue].rounds > round);
	}
}

void
traffic_announce(bool on)
{
	is_announcing = on;
}
