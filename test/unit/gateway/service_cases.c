/* SPDX-License-Identifier: BSD-3-Clause */

/* Equal-cost routes, tenants, the MSS clamp, proxy ARP and the DHCP relay. */

#include <rte_tcp.h>
#include <rte_udp.h>

#include "cases.h"
#include "wire/dhcp.h"

#define FLOWS 600
#define ARP_SIZE sizeof(struct rte_arp_hdr)
#define DHCP_SIZE 300

static const char *const routers[] = {"203.0.113.10", "203.0.113.11", "203.0.113.12"};

/* Notes the last byte of the MAC that each flow goes to, and counts the flows by router. */
static void
send_flows(uint8_t *paths, unsigned int *counts)
{
	memset(counts, 0, RTE_DIM(routers) * sizeof(*counts));
	for (uint16_t flow = 0; flow < FLOWS; flow++) {
		struct rte_mbuf *m = udp_frame(A, "192.0.2.1", 40);

		memcpy(frame_of(m)->payload, &flow, sizeof(flow));
		rig_receive(WEST, m);
		paths[flow] = rig_sent(EAST, 40)->ether.dst_addr.addr_bytes[5] - 10;
		counts[paths[flow] % RTE_DIM(routers)]++;
	}
}

static void
keep_alive(size_t first_router, int seconds)
{
	while (seconds-- > 0) {
		rig_wait(1000);
		for (size_t i = first_router; i < RTE_DIM(routers); i++)
			rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, routers[i], "203.0.113.1"));
	}
	rig_discard_sent();
}

static void
flows_spread_and_only_those_of_a_dead_hop_move(void **state __rte_unused)
{
	uint8_t before[FLOWS], after[FLOWS];
	unsigned int counts[RTE_DIM(routers)];

	rig_start(WEST_SECTION EAST_SECTION
		  "[routes]\nroute = default via 203.0.113.10 via 203.0.113.11 via 203.0.113.12\n");
	keep_alive(0, 1);
	send_flows(before, counts);
	for (size_t i = 0; i < RTE_DIM(routers); i++)
		assert_in_range(counts[i], FLOWS / 4, FLOWS * 5 / 12);
	keep_alive(1, 5);
	send_flows(after, counts);
	assert_int_equal(counts[0], 0);
	for (int flow = 0; flow < FLOWS; flow++)
		assert_true(before[flow] == 0 || after[flow] == before[flow]);
	keep_alive(0, 1);
	send_flows(after, counts);
	assert_memory_equal(after, before, sizeof(before));
}

static uint16_t
vlan_of(const struct frame *frame)
{
	assert_int_equal(frame->ether.ether_type, htons(RTE_ETHER_TYPE_VLAN));
	return ntohs(((const struct rte_vlan_hdr *)&frame->ip)->vlan_tci);
}

static void
tenants_with_the_same_addresses_stay_apart(void **state __rte_unused)
{
	uint16_t size;

	rig_start(
		"[interface red]\ndevice = net_ring_0\nvlan = 10\ntable = red\naddress = "
		"198.51.100.1/24\n"
		"[interface blue]\ndevice = net_ring_0\nvlan = 20\ntable = blue\naddress = "
		"198.51.100.1/24\n"
		"[interface red-far]\ndevice = net_ring_1\ntable = red\naddress = 203.0.113.1/24\n"
		"[interface blue-far]\ndevice = net_ring_1\nvlan = 21\ntable = blue\naddress = "
		"203.0.113.1/24\n"
		"[interface other]\ndevice = net_ring_2\naddress = "
		"192.0.2.1/24\n[forwarding]\nicmp_error_rate = 0\n");
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, B, "203.0.113.1"));
	rig_sent(EAST, ARP_SIZE);
	rig_receive(EAST, tagged(arp_frame(RTE_ARP_OP_REQUEST, B, "203.0.113.1"), 21));
	assert_int_equal(vlan_of(rig_sent(EAST, ARP_SIZE + 4)), 21);
	for (int i = 0; i < 20; i++)
		rig_offer(WEST, tagged(udp_frame(A, B, 40), i % 2 ? 0xe000 | 10 : 20));
	rig_run();
	for (int i = 0; i < 10; i++)
		assert_int_equal(vlan_of(rig_next(EAST, &size)), 21);
	for (int i = 0; i < 10; i++)
		expect_for(rig_next(EAST, &size), B);
	expect_silent_drop(tagged(udp_frame(A, "192.0.2.2", 40), 10), DROP_NO_ROUTE);
	expect_silent_drop(tagged(udp_frame(A, "192.0.2.1", 40), 10), DROP_NO_ROUTE);
	expect_silent_drop(tagged(tagged(udp_frame(A, B, 40), 20), 10), DROP_UNKNOWN_ETHERTYPE);
	expect_silent_drop(tagged(udp_frame(A, B, 40), 21), DROP_UNKNOWN_VLAN);
	expect_silent_drop(udp_frame(A, B, 40), DROP_UNKNOWN_VLAN);
}

static uint16_t
mss_after(unsigned int from, const char *source, const char *destination, uint8_t flags)
{
	struct rte_mbuf *m = udp_frame(source, destination, 44);
	const struct frame *frame;

	frame_of(m)->ip.next_proto_id = IPPROTO_TCP;
	memcpy(frame_of(m)->payload + 12, (uint8_t[]){0x60, flags, [8] = 2, 4, 0x23, 0x00}, 12);
	rig_receive(from, sealed(m));
	frame = rig_sent(from == WEST ? EAST : WEST, 44);
	return frame->payload[22] << 8 | frame->payload[23];
}

static void
clamps_the_mss_to_the_narrower_side(void **state __rte_unused)
{
	rig_start(WEST_SECTION "mtu = 9000\n" EAST_SECTION
			       "mtu = 2044\n[forwarding]\nmss_clamp = yes\n");
	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	assert_int_equal(mss_after(WEST, A, B, RTE_TCP_SYN_FLAG), 2004);
	assert_int_equal(mss_after(EAST, B, A, RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG), 2004);
	assert_int_equal(mss_after(WEST, A, B, RTE_TCP_ACK_FLAG), 8960);
}

static void
relays_within_an_interface_as_configured(void **state __rte_unused)
{
	const char *other = "198.51.100.3";

	rig_start(WEST_SECTION "relay = no\n" EAST_SECTION "relay = yes\n");
	rig_introduce(WEST, A);
	rig_introduce(WEST, other);
	rig_receive(WEST, udp_frame(A, other, 40));
	expect_for(rig_sent(WEST, 68), A);
	assert_int_equal(rig_counters(WEST)->drops[DROP_RELAY_REFUSED], 1);
	expect_silent_drop(arp_frame(RTE_ARP_OP_REQUEST, "198.51.100.4", other),
			   DROP_ARP_OTHER_HOST);
	rig_receive(EAST, udp_frame(B, other, 40));
	expect_for(rig_sent(WEST, 40), other);

	other = "203.0.113.3";
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, B, other));
	expect_arp(EAST, RTE_ARP_OP_REQUEST, "203.0.113.1", other);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, other, "203.0.113.1"));
	expect_arp(EAST, RTE_ARP_OP_REPLY, other, B);
	rig_receive(EAST, udp_frame(B, other, 40));
	expect_for(rig_sent(EAST, 40), other);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, "0.0.0.0", other));
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, other, other));
	assert_int_equal(rig_discard_sent(), 0);
}

static void
stands_in_only_for_hosts_that_are_on_the_other_side(void **state __rte_unused)
{
	const char *far = "198.51.100.77";

	rig_start(WEST_SECTION "proxy_arp = yes\n[interface east]\ndevice = net_ring_1\naddress = "
			       "198.51.100.1/24\n"
			       "proxy_arp = yes\n[interface north]\ndevice = net_ring_2\naddress = "
			       "203.0.113.1/24\n");
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, far));
	expect_arp(EAST, RTE_ARP_OP_REQUEST, "198.51.100.1", far);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, far, "198.51.100.1"));
	expect_arp(WEST, RTE_ARP_OP_REPLY, far, A);
	rig_receive(WEST, udp_frame(A, far, 40));
	expect_for(rig_sent(EAST, 40), far);
	rig_receive(EAST, udp_frame(far, A, 40));
	expect_for(rig_sent(WEST, 40), A);
	rig_answer(WEST, A);
	expect_silent_drop(arp_frame(RTE_ARP_OP_REQUEST, "198.51.100.3", A), DROP_ARP_OTHER_HOST);
	expect_silent_drop(arp_frame(RTE_ARP_OP_REQUEST, "198.51.100.3", B), DROP_ARP_OTHER_HOST);

	/* The host moves and says so, and a packet from outside finds one that is on the second
	 * side. */
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, far, far));
	assert_null(rig_neighbor(EAST, far));
	rig_receive(NORTH, udp_frame(B, "198.51.100.88", 40));
	assert_int_equal(rig_discard_sent(), 2);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, "198.51.100.88", "198.51.100.1"));
	expect_for(rig_sent(EAST, 40), "198.51.100.88");

	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, "198.51.100.99"));
	rig_wait(4000);
	assert_int_equal(rig_counters(WEST)->events[COUNT_PROXY_ARP_REPLIES_SENT], 1);
}

static struct dhcp_header *
dhcp_of(const struct frame *frame)
{
	return (struct dhcp_header *)(frame->payload + sizeof(struct rte_udp_hdr));
}

static struct rte_mbuf *
dhcp_frame(const char *source, const char *destination, struct dhcp_header header)
{
	const struct rte_udp_hdr udp = {htons(DHCP_CLIENT_PORT), htons(DHCP_SERVER_PORT),
					htons(DHCP_SIZE - 20), 0};
	struct rte_mbuf *m = udp_frame(source, destination, DHCP_SIZE);

	memcpy(frame_of(m)->payload, &udp, sizeof(udp));
	memcpy(mempcpy(dhcp_of(frame_of(m)), &header, sizeof(header)),
	       "\x63\x82\x53\x63\x3d\x02\xff\x01", 8);
	return m;
}

static const struct frame *
relayed(unsigned int port, struct rte_mbuf *m, const char *destination, uint16_t udp_port)
{
	const struct frame *frame;

	rig_receive(port == WEST ? EAST : WEST, m);
	frame = rig_sent(port, DHCP_SIZE);
	assert_int_equal(frame->ip.dst_addr, address(destination).v4);
	assert_int_equal(frame->payload[2] << 8 | frame->payload[3], udp_port);
	assert_int_equal(rte_ipv4_udptcp_cksum_verify(&frame->ip, frame->payload), 0);
	assert_int_equal(dhcp_of(frame)->relay_ip, address("198.51.100.1").v4);
	assert_memory_equal(dhcp_of(frame) + 1, "\x63\x82\x53\x63\x3d\x02\xff\x01", 8);
	return frame;
}

static void
relays_dhcp_both_ways(void **state __rte_unused)
{
	struct dhcp_header request = {.op = DHCP_OP_REQUEST},
			   reply = {DHCP_OP_REPLY, 1, 6, .your_ip = address(A).v4};
	const struct rte_ether_addr client = mac_of(A);

	rig_start(WEST_SECTION "dhcp_relay = " B "\n" EAST_SECTION);
	rig_introduce(EAST, B);
	assert_int_equal(
		dhcp_of(relayed(EAST, dhcp_frame("0.0.0.0", "255.255.255.255", request), B, 67))
			->hops,
		1);
	reply.relay_ip = address("198.51.100.1").v4;
	memcpy(reply.client_hardware, &client, sizeof(client));
	expect_for(relayed(WEST, dhcp_frame(B, "198.51.100.1", reply), A, 68), A);
	reply.hardware_length = 0;
	assert_true(rte_is_broadcast_ether_addr(
		&relayed(WEST, dhcp_frame(B, "198.51.100.1", reply), "255.255.255.255", 68)
			 ->ether.dst_addr));
	expect_silent_drop(dhcp_frame(A, "198.51.100.1", reply), DROP_DHCP_UNKNOWN_SERVER);
	request.hops = 16;
	expect_silent_drop(dhcp_frame("0.0.0.0", "255.255.255.255", request),
			   DROP_DHCP_TOO_MANY_HOPS);

	request.hops = 0;
	for (int round = 0; round < 10000; round++) {
		struct rte_mbuf *m = round % 2 ? dhcp_frame(B, "198.51.100.1", reply)
					       : dhcp_frame("0.0.0.0", "255.255.255.255", request);
		uint64_t before = rig_all_drops();

		mutate(frame_of(m)->payload, 40);
		rig_receive(round % 2 ? EAST : WEST, m);
		assert_true(rig_discard_sent() + rig_all_drops() > before);
	}
}

static struct rte_mbuf *
offer(const char *source, const char *named_server)
{
	const struct dhcp_header reply = {DHCP_OP_REPLY, .relay_ip = address("198.51.100.1").v4};
	struct rte_mbuf *m = dhcp_frame(source, "198.51.100.1", reply);
	const struct ip_addr id = address(named_server);

	memcpy(mempcpy((uint8_t *)(dhcp_of(frame_of(m)) + 1) + 8, "\0\x36\x04", 3), id.bytes, 4);
	return m;
}

static void
relays_a_reply_only_from_where_its_server_is(void **state __rte_unused)
{
	const char *real = "203.0.113.3";

	rig_start(WEST_SECTION "dhcp_relay = " B "\n" EAST_SECTION
			       "[interface north]\ndevice = net_ring_2\naddress = 192.0.2.1/24\n");
	relayed(WEST, offer(real, B), "255.255.255.255", 68);
	relayed(WEST, offer(B, real), "255.255.255.255", 68);
	rig_receive(EAST, offer(real, real));
	assert_int_equal(rig_counters(EAST)->drops[DROP_DHCP_UNKNOWN_SERVER], 1);
	expect_silent_drop(offer(B, B), DROP_DHCP_WRONG_INTERFACE);
	expect_silent_drop(offer(A, B), DROP_DHCP_WRONG_INTERFACE);
	rig_receive(NORTH, offer(B, B));
	assert_int_equal(rig_counters(NORTH)->drops[DROP_DHCP_WRONG_INTERFACE], 1);
	for (int round = 0; round < 10000; round++) {
		struct rte_mbuf *m = offer(real, B);
		uint64_t before = rig_all_drops();

		mutate(dhcp_of(frame_of(m)) + 1, 20);
		rig_receive(EAST, m);
		assert_int_equal(rig_discard_sent() + rig_all_drops(), before + 1);
	}
}

/* Both ask with the same transaction and no hardware address before either is answered. */
static void
relays_dhcp_replies_to_the_interface_that_asked(void **state __rte_unused)
{
	const struct dhcp_header request = {.op = DHCP_OP_REQUEST};
	const unsigned int clients[] = {WEST, NORTH};
	struct dhcp_header replies[RTE_DIM(clients)];

	rig_start(WEST_SECTION "dhcp_relay = " B "\n" EAST_SECTION "[interface north]\n"
			       "device = net_ring_2\naddress = 192.0.2.1/24\ndhcp_relay = " B "\n");
	rig_introduce(EAST, B);
	for (size_t i = 0; i < RTE_DIM(clients); i++) {
		rig_receive(clients[i], dhcp_frame("0.0.0.0", "255.255.255.255", request));
		replies[i] = *dhcp_of(rig_sent(EAST, DHCP_SIZE));
		replies[i].op = DHCP_OP_REPLY;
	}
	for (size_t i = RTE_DIM(clients); i-- > 0;) {
		const struct ip_addr relay = ip_addr_v4(replies[i].relay_ip);

		rig_receive(EAST, dhcp_frame(B, ip_addr_text(&relay).text, replies[i]));
		assert_true(rte_is_broadcast_ether_addr(
			&rig_sent(clients[i], DHCP_SIZE)->ether.dst_addr));
	}
}

int
run_service_cases(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(flows_spread_and_only_those_of_a_dead_hop_move),
		RIG_TEST(tenants_with_the_same_addresses_stay_apart),
		RIG_TEST(clamps_the_mss_to_the_narrower_side),
		RIG_TEST(relays_within_an_interface_as_configured),
		RIG_TEST(stands_in_only_for_hosts_that_are_on_the_other_side),
		RIG_TEST(relays_dhcp_both_ways),
		RIG_TEST(relays_a_reply_only_from_where_its_server_is),
		RIG_TEST(relays_dhcp_replies_to_the_interface_that_asked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
