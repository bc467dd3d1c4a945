/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

#include <ethdev_driver.h>
#include <rte_eth_ring.h>

#include "control/log_queue.h"
#include "datapath/forward.h"
#include "resolver/resolver.h"

#define RING_SIZE 2048

static const struct rte_ether_addr gateway_mac = {{2, 0, 0, 0, 0, 1}};
static struct rte_ring *to_gateway[RIG_PORTS], *from_gateway[RIG_PORTS];
struct gateway *rig;

static void
create_port(unsigned int port)
{
	char name[16];

	snprintf(name, sizeof(name), "to%u", port);
	to_gateway[port] = rte_ring_create(name, RING_SIZE, SOCKET_ID_ANY, 0);
	snprintf(name, sizeof(name), "from%u", port);
	from_gateway[port] = rte_ring_create(name, RING_SIZE, SOCKET_ID_ANY, 0);
	snprintf(name, sizeof(name), "%u", port);
	assert_int_equal(rte_eth_from_rings(name, &to_gateway[port], 1, &from_gateway[port], 1, 0),
			 port);
	/* The driver has no call that sets a MAC. */
	*rte_eth_devices[port].data->mac_addrs = gateway_mac;
}

void
rig_start(const char *config)
{
	for (unsigned int port = 0; port < RIG_PORTS; port++)
		create_port(port);
	rig = gateway_create(good_config(config));
	if (rig == NULL)
		abort();
	for (int second = 0; second < 5; second++) {
		rig_wait(1000);
		rig_discard_sent();
	}
}

int
rig_stop(void **state __rte_unused)
{
	struct rte_eth_dev_info info;
	uint16_t id;

	rig_discard_sent();
	rig_logged("");
	assert_int_equal(gateway_free(rig), 0);
	RTE_ETH_FOREACH_DEV(id) {
		assert_int_equal(rte_eth_dev_info_get(id, &info), 0);
		rte_dev_remove(info.device);
	}
	for (unsigned int port = 0; port < RIG_PORTS; port++) {
		rte_ring_free(to_gateway[port]);
		rte_ring_free(from_gateway[port]);
	}
	assert_true(rte_mempool_full(test_pool));
	return 0;
}

struct rte_ether_addr
mac_of(const char *host)
{
	const struct ip_addr addr = address(host);
	struct rte_ether_addr mac = {{2, 1}};

	memcpy(&mac.addr_bytes[2], &addr.words[ip_is_v6(&addr) ? 3 : 0], sizeof(addr.v4));
	return mac;
}

static struct rte_mbuf *
new_frame(const char *source, uint16_t ether_type, uint16_t size)
{
	struct rte_mbuf *m = new_mbuf();

	m->data_len = sizeof(struct rte_ether_hdr) + size;
	m->pkt_len = m->data_len;
	memset(frame_of(m), 0, m->data_len);
	frame_of(m)->ether = (struct rte_ether_hdr){gateway_mac, mac_of(source), htons(ether_type)};
	return m;
}

struct rte_mbuf *
sealed(struct rte_mbuf *m)
{
	struct rte_ipv4_hdr *ip = &frame_of(m)->ip;

	ip->hdr_checksum = 0;
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	return m;
}

struct rte_mbuf *
tagged(struct rte_mbuf *m, uint16_t vlan)
{
	m->vlan_tci = vlan;
	assert_int_equal(rte_vlan_insert(&m), 0);
	return m;
}

struct rte_mbuf *
udp_frame(const char *source, const char *destination, uint16_t ip_size)
{
	const struct ip_addr from = address(source), to = address(destination);
	struct rte_mbuf *m = new_frame(
		source, ip_is_v6(&from) ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4, ip_size);

	if (ip_is_v6(&from)) {
		ipv6_write_header(&frame_of(m)->ip6, &from, &to, IPPROTO_UDP, 64,
				  ip_size - sizeof(struct ipv6_header));
		return m;
	}
	frame_of(m)->ip = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = htons(ip_size),
		.time_to_live = 64,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = from.v4,
		.dst_addr = to.v4,
	};
	return sealed(m);
}

struct rte_mbuf *
arp_frame(uint16_t opcode, const char *sender, const char *target)
{
	struct rte_mbuf *m = new_frame(sender, RTE_ETHER_TYPE_ARP, sizeof(struct rte_arp_hdr));
	struct arp_message message = {
		.opcode = opcode, .sender_ip = address(sender).v4, .target_ip = address(target).v4};

	message.sender.mac = mac_of(sender);
	arp_encode(LINK_ETHERNET, &message, &frame_of(m)->ip);
	return m;
}

struct rte_mbuf *
nd_frame(const struct nd_message *message)
{
	struct rte_mbuf *m = new_frame(ip_addr_text(&message->source).text, RTE_ETHER_TYPE_IPV6, 0);

	rte_pktmbuf_append(m, nd_encode(LINK_ETHERNET, message, &frame_of(m)->ip6));
	return m;
}

void
rig_offer(unsigned int port, struct rte_mbuf *m)
{
	assert_int_equal(rte_ring_enqueue(to_gateway[port], m), 0);
}

void
rig_run(void)
{
	struct worker *worker = rig->workers[RESOLVER_WORKER];

	while (worker_round(worker) || worker->resolver_due <= worker->now || worker->has_submitted)
		continue;
}

void
rig_receive(unsigned int port, struct rte_mbuf *m)
{
	rig_offer(port, m);
	rig_run();
}

void
rig_receive_while_busy(unsigned int iface, struct rte_mbuf *m)
{
	struct worker *worker = rig->workers[RESOLVER_WORKER];

	forward_burst(worker, &worker->ifaces[rig->plan->listed[iface]->index], &m, 1);
}

void
rig_wait(unsigned int ms)
{
	for (rig_run(); ms > 0; ms -= RTE_MIN(ms, 10u)) {
		rig->workers[RESOLVER_WORKER]->now += RTE_MIN(ms, 10u);
		rig_run();
	}
}

const struct frame *
rig_next(unsigned int port, uint16_t *size)
{
	static struct frame copy;
	struct rte_mbuf *m;

	if (rte_ring_dequeue(from_gateway[port], (void **)&m) < 0)
		return NULL;
	assert_int_equal(m->pkt_len, m->data_len);
	assert_memory_equal(&frame_of(m)->ether.src_addr, &gateway_mac, sizeof(gateway_mac));
	memcpy(&copy, frame_of(m), m->data_len);
	*size = m->data_len - sizeof(copy.ether);
	rte_pktmbuf_free(m);
	return &copy;
}

const struct frame *
rig_sent(unsigned int port, uint16_t size)
{
	uint16_t found = 0;
	const struct frame *frame = rig_next(port, &found);

	assert_int_equal(found, size);
	if (frame == NULL)
		abort();
	assert_int_equal(rig_discard_sent(), 0);
	return frame;
}

unsigned int
rig_discard_sent(void)
{
	unsigned int count = 0;
	void *m;

	for (unsigned int port = 0; port < RIG_PORTS; port++) {
		for (; rte_ring_dequeue(from_gateway[port], &m) == 0; count++)
			rte_pktmbuf_free(m);
	}
	return count;
}

void
rig_introduce(unsigned int port, const char *host)
{
	const struct ip_addr addr = address(host);
	const struct ip_addr *own = iface_source_for(rig->plan->listed[port], &addr);
	struct nd_message question = {ND_NEIGHBOR_SOLICIT, 0, addr, *own, *own, .has_link = true};
	const struct neighbor_info *known = rig_neighbor(port, host);
	/* A next hop that has been given up is asked back. */
	const unsigned int replies = known != NULL && known->is_dead ? 2 : 1;

	question.link.addr.mac = mac_of(host);
	rig_receive(port, ip_is_v6(&addr)
				  ? nd_frame(&question)
				  : arp_frame(RTE_ARP_OP_REQUEST, host, ip_addr_text(own).text));
	assert_int_equal(rig_discard_sent(), replies);
	rig_answer(port, host);
}

void
rig_answer(unsigned int port, const char *host)
{
	const struct ip_addr addr = address(host);
	const struct ip_addr *own = iface_source_for(rig->plan->listed[port], &addr);
	struct nd_message answer = {
		ND_NEIGHBOR_ADVERT, ADVERT_SOLICITED | ADVERT_OVERRIDE, addr, *own, addr,
		.has_link = true};

	answer.link.addr.mac = mac_of(host);
	rig_receive(port, ip_is_v6(&addr)
				  ? nd_frame(&answer)
				  : arp_frame(RTE_ARP_OP_REPLY, host, ip_addr_text(own).text));
}

unsigned int
rig_logged(const char *text)
{
	struct log_text line;
	unsigned int count = 0;

	while (log_take_from_lcores(&line))
		count += strstr(line.text, text) != NULL;
	return count;
}

const struct counters *
rig_counters(unsigned int iface)
{
	return &rig->workers[RESOLVER_WORKER]->ifaces[rig->plan->listed[iface]->index].counters;
}

uint64_t
rig_all_drops(void)
{
	uint64_t sum = 0;

	for (unsigned int iface = 0; iface < rig->config->iface_count; iface++) {
		for (int reason = 0; reason < DROP_COUNT; reason++)
			sum += rig_counters(iface)->drops[reason];
	}
	return sum;
}

const struct neighbor_info *
rig_neighbor(unsigned int iface, const char *host)
{
	return neighbor_find(
		rig->neighbors,
		&(struct neighbor_key){address(host), rig->plan->listed[iface]->index});
}

void
expect_for(const struct frame *frame, const char *neighbor)
{
	const struct rte_ether_addr mac = mac_of(neighbor);

	assert_memory_equal(&frame->ether.dst_addr, &mac, sizeof(mac));
	if (frame->ether.ether_type == htons(RTE_ETHER_TYPE_IPV4))
		assert_int_equal(rte_raw_cksum(&frame->ip, rte_ipv4_hdr_len(&frame->ip)), 0xffff);
}

const struct frame *
expect_arp(unsigned int port, uint16_t opcode, const char *sender, const char *target)
{
	const struct frame *frame = rig_sent(port, sizeof(struct rte_arp_hdr));
	struct arp_message message;

	assert_true(arp_decode(LINK_ETHERNET, &frame->ip, sizeof(struct rte_arp_hdr), &message));
	assert_int_equal(message.opcode, opcode);
	assert_int_equal(message.sender_ip, address(sender).v4);
	assert_int_equal(message.target_ip, address(target).v4);
	return frame;
}

void
expect_silent_drop(struct rte_mbuf *m, enum drop reason)
{
	uint64_t before = rig_counters(WEST)->drops[reason];

	rig_receive(WEST, m);
	if (rig_counters(WEST)->drops[reason] != before + 1)
		fail_msg("not counted as %s", drop_names[reason]);
	assert_int_equal(rig_discard_sent(), 0);
}
