/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

#include "datapath/forward.h"
#include "datapath/resolver.h"

static const char config_text[] = "[interface west]\n"
				  "device = net_null0,note=\"\\\xff\n"
				  "address = 198.51.100.1/24\n"
				  "[interface east]\n"
				  "device = net_null1\n"
				  "address = 203.0.113.1/24\n"
				  "address = 198.18.0.1/15\n"
				  "mtu = 1000\n"
				  "[routes]\n"
				  "route = 192.0.2.0/25 via 203.0.113.254\n"
				  "[forwarding]\n"
				  "icmp_error_rate = 10\n";
static const struct rte_ether_addr gateway_mac = {{2, 0, 0, 0, 0, 1}};

/* As if another lcore had every queue, so that no worker ever calls a port. */
static struct tx_queue_lock taken = {{1}};

struct gateway *rig;
static struct config *config;

int
rig_set_up(void **state __rte_unused)
{
	config = good_config(config_text);
	rig = gateway_create(config);
	if (rig == NULL)
		return -1;
	rig->pool = test_pool;
	for (unsigned int i = 0; i < rig->iface_count; i++) {
		rig->ifaces[i].mac = gateway_mac;
		rig->ifaces[i].queue_count = 1;
		rig->ifaces[i].tx_locks = &taken;
		iface_publish_link(&rig->ifaces[i], true, config_iface_mtu(&config->ifaces[i]));
	}
	workers_attach_ports(rig);
	resolver_poll(rig->resolver);
	/* One announcement for each address. */
	return rig_discard_sent() == 3 ? 0 : -1;
}

int
rig_tear_down(void **state __rte_unused)
{
	gateway_free(rig);
	config_free(config);
	assert_true(rte_mempool_full(test_pool));
	return 0;
}

struct rte_ether_addr
mac_of(const char *host)
{
	const struct ip_addr addr = address(host);
	struct rte_ether_addr mac = {{2, 1}};

	memcpy(&mac.addr_bytes[2], &addr.v4, sizeof(addr.v4));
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
udp_frame(const char *source, const char *destination, uint16_t ip_size)
{
	struct rte_mbuf *m = new_frame(source, RTE_ETHER_TYPE_IPV4, ip_size);

	frame_of(m)->ip = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = htons(ip_size),
		.time_to_live = 64,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = address(source).v4,
		.dst_addr = address(destination).v4,
	};
	return sealed(m);
}

struct rte_mbuf *
arp_frame(uint16_t opcode, const char *sender, const char *target)
{
	struct rte_mbuf *m = new_frame(sender, RTE_ETHER_TYPE_ARP, sizeof(struct rte_arp_hdr));
	struct arp_message message = {
		.opcode = opcode,
		.sender_ip = address(sender).v4,
		.target_ip = address(target).v4,
	};

	message.sender.mac = mac_of(sender);
	arp_encode(LINK_ETHERNET, &message, &frame_of(m)->ip);
	return m;
}

static struct worker_iface *
port(unsigned int iface)
{
	return &rig->workers[RESOLVER_WORKER]->ifaces[iface];
}

void
rig_receive(unsigned int iface, struct rte_mbuf *m)
{
	forward_burst(rig->workers[RESOLVER_WORKER], port(iface), &m, 1);
	/* Twice, because what the resolver does may give it another job. */
	resolver_poll(rig->resolver);
	resolver_poll(rig->resolver);
}

const struct ipv4_frame *
rig_sent(unsigned int iface, uint16_t size)
{
	static uint8_t copy[RTE_MBUF_DEFAULT_DATAROOM] __rte_aligned(2);
	const struct rte_mbuf *m = port(iface)->tx_backlog[0];

	assert_int_equal(port(iface)->tx_count, 1);
	assert_int_equal(m->data_len, sizeof(struct rte_ether_hdr) + size);
	assert_int_equal(m->pkt_len, m->data_len);
	assert_memory_equal(&frame_of(m)->ether.src_addr, &gateway_mac, sizeof(gateway_mac));
	memcpy(copy, frame_of(m), m->data_len);
	assert_int_equal(rig_discard_sent(), 1);
	return (const struct ipv4_frame *)copy;
}

unsigned int
rig_discard_sent(void)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < rig->iface_count; i++) {
		rte_pktmbuf_free_bulk(port(i)->tx_backlog, port(i)->tx_count);
		count += port(i)->tx_count;
		port(i)->tx_count = 0;
	}
	return count;
}

void
rig_introduce(unsigned int iface, const char *host)
{
	const char *gateway = iface == WEST ? "198.51.100.1" : "203.0.113.1";

	rig_receive(iface, arp_frame(RTE_ARP_OP_REQUEST, host, gateway));
	rig_sent(iface, sizeof(struct rte_arp_hdr));
}

const struct counters *
rig_counters(unsigned int iface)
{
	return &port(iface)->counters;
}
