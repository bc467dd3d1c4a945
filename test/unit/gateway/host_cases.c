/* SPDX-License-Identifier: BSD-3-Clause */

/* The way to the kernel and back, on the rig. The cases stand in for the thread at its far end. */

#include <rte_tcp.h>
#include <rte_udp.h>

#include "cases.h"
#include "resolver/resolver.h"

#define OWN "198.51.100.1"
#define OWN6 "2001:db8::1"
#define WEST_TWIN WEST_SECTION "address = " OWN6 "/64\nhost_interface = west\n"
#define VRRP 112
#define BGP 179
#define BFD 3784

/* Empties a queue, and says how many packets it held. */
static unsigned int
take_up(enum host_class kind)
{
	struct host_queue *queue = &rig->host_queues->up[kind];
	struct host_packet *packet;
	unsigned int count = 0;

	for (; (packet = host_ring_take(queue->full)) != NULL; count++) {
		assert_int_equal(packet->iface, WEST);
		host_queue_give_back(queue, packet);
	}
	return count;
}

static void
expect_up(unsigned int port, struct rte_mbuf *m, enum host_class expected)
{
	rig_receive(port, m);
	for (enum host_class kind = 0; kind < HOST_CLASSES; kind++)
		assert_int_equal(take_up(kind), kind == expected);
}

static void
send_bytes_down(const void *bytes, uint32_t length)
{
	struct host_packet *packet = host_ring_take(rig->host_queues->down.empty);

	if (packet == NULL)
		abort();
	packet->iface = WEST;
	packet->length = length;
	memcpy(packet->bytes, bytes, length);
	host_ring_put(rig->host_queues->down.full, packet);
	resolver_notify(rig);
	rig_run();
}

static void
send_down(struct rte_mbuf *m)
{
	send_bytes_down(&frame_of(m)->ip, m->pkt_len - sizeof(struct rte_ether_hdr));
	rte_pktmbuf_free(m);
}

static struct rte_mbuf *
advert(const char *destination, uint8_t ttl)
{
	struct rte_mbuf *m = udp_frame(A, destination, 40);

	frame_of(m)->ip.next_proto_id = VRRP;
	frame_of(m)->ip.time_to_live = ttl;
	return sealed(m);
}

static struct rte_mbuf *
segment(const char *source, uint16_t from, const char *destination, uint16_t to, uint8_t flags)
{
	struct rte_mbuf *m = udp_frame(source, destination, 60);

	frame_of(m)->ip.next_proto_id = IPPROTO_TCP;
	*(struct rte_tcp_hdr *)frame_of(m)->payload =
		(struct rte_tcp_hdr){htons(from), htons(to), .tcp_flags = flags};
	return sealed(m);
}

static struct rte_mbuf *
bfd(const char *source, const char *destination)
{
	struct rte_mbuf *m = udp_frame(source, destination, 80);

	((struct rte_udp_hdr *)frame_of(m)->payload6)->dst_port = htons(BFD);
	return m;
}

static void
only_what_is_the_kernels_goes_up(void **state __rte_unused)
{
	struct rte_mbuf *fragment = udp_frame(A, OWN, 100);

	rig_start(WEST_TWIN EAST_SECTION "[forwarding]\nicmp_error_rate = 0\n");
	expect_up(WEST, udp_frame(A, OWN, 40), HOST_OTHER);
	expect_up(WEST, udp_frame("2001:db8::2", OWN6, 60), HOST_OTHER);
	expect_up(EAST, udp_frame(B, OWN, 40), HOST_OTHER);
	frame_of(fragment)->ip.fragment_offset = htons(RTE_IPV4_HDR_MF_FLAG);
	expect_up(WEST, sealed(fragment), HOST_OTHER);
	expect_up(WEST, advert("224.0.0.18", 255), HOST_VRRP);
	expect_up(WEST, advert(OWN, 255), HOST_VRRP);
	expect_up(WEST, advert(OWN, 254), HOST_OTHER);
	assert_int_equal(rig_counters(WEST)->events[COUNT_TO_HOST], 6);
	assert_int_equal(rig_all_drops(), 0);

	expect_silent_drop(udp_frame(A, "203.0.113.1", 40), DROP_LOCAL_NO_SERVICE);
	expect_silent_drop(udp_frame("203.0.113.1", OWN, 40), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame(OWN6, OWN6, 60), DROP_MARTIAN_SOURCE);
	expect_silent_drop(advert("224.0.0.19", 255), DROP_NOT_UNICAST);
	expect_up(EAST, advert("224.0.0.18", 255), HOST_CLASSES);
}

static void
a_session_is_one_that_the_kernel_speaks_in(void **state __rte_unused)
{
	const uint8_t ack = RTE_TCP_ACK_FLAG, syn = RTE_TCP_SYN_FLAG;

	rig_start(WEST_TWIN);
	send_down(segment(OWN, BGP, A, 5000, syn | ack));
	send_down(segment(OWN, BGP, A, 5000, RTE_TCP_RST_FLAG | ack));
	expect_up(WEST, segment(A, 5000, OWN, BGP, ack), HOST_OTHER);
	send_down(segment(OWN, BGP, A, 5000, RTE_TCP_PSH_FLAG | ack));
	expect_up(WEST, segment(A, 5000, OWN, BGP, ack), HOST_SESSION);
	expect_up(WEST, segment(A, 5001, OWN, BGP, ack), HOST_OTHER);
	expect_up(WEST, segment("198.51.100.3", 5000, OWN, BGP, ack), HOST_OTHER);

	send_down(segment(OWN, 6000, A, BGP, syn));
	expect_up(WEST, segment(A, BGP, OWN, 6000, syn | ack), HOST_SESSION);
	send_down(segment(OWN, 22, A, 7000, RTE_TCP_PSH_FLAG | ack));
	expect_up(WEST, segment(A, 7000, OWN, 22, ack), HOST_OTHER);

	expect_up(WEST, bfd("2001:db8::2", OWN6), HOST_OTHER);
	send_down(bfd(OWN6, "2001:db8::2"));
	expect_up(WEST, bfd("2001:db8::2", OWN6), HOST_SESSION);
}

/* The kernel takes nothing meanwhile, and the flood is aimed at BGP's own port. */
static void
a_flood_harms_neither_routing_nor_forwarding(void **state __rte_unused)
{
	const unsigned int flood = 20000, share = HOST_QUEUE_SIZE * 4 / 5 + 1;
	const uint64_t *drops;

	rig_start(WEST_TWIN EAST_SECTION "[host]\nrate = 300\n");
	drops = rig_counters(WEST)->drops;
	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	send_down(segment(OWN, 6000, A, BGP, RTE_TCP_SYN_FLAG));
	rig_sent(WEST, 60);
	for (unsigned int i = 0; i < flood; i++) {
		rig_receive(WEST, segment(A, 10000 + i, OWN, BGP, RTE_TCP_SYN_FLAG));
		if (i % 100 != 0)
			continue;
		rig_receive(WEST, advert("224.0.0.18", 255));
		rig_receive(WEST, segment(A, BGP, OWN, 6000, RTE_TCP_ACK_FLAG));
		rig_receive(WEST, udp_frame(A, B, 40));
		expect_for(rig_sent(EAST, 40), B);
	}
	assert_int_equal(take_up(HOST_VRRP), flood / 100);
	assert_int_equal(take_up(HOST_SESSION), flood / 100);
	assert_int_equal(take_up(HOST_OTHER), share);
	assert_int_equal(drops[DROP_HOST_RATE_LIMITED] + drops[DROP_HOST_QUEUE_FULL],
			 flood - share);
	assert_true(drops[DROP_HOST_RATE_LIMITED] > drops[DROP_HOST_QUEUE_FULL]);
}

static void
a_flood_leaves_other_hosts_their_way_to_the_kernel(void **state __rte_unused)
{
	rig_start(WEST_TWIN "[host]\nrate = 300\n");
	for (int i = 0; i < 10; i++) {
		const uint64_t *limited = &rig_counters(WEST)->drops[DROP_HOST_RATE_LIMITED];

		for (const uint64_t before = *limited; *limited < before + 100; take_up(HOST_OTHER))
			rig_receive(WEST, udp_frame(A, OWN, 40));
		expect_up(WEST, udp_frame("198.51.100.3", OWN, 40), HOST_OTHER);
	}
}

static void
each_limit_has_its_counter(void **state __rte_unused)
{
	rig_start(WEST_TWIN "[host]\nrate = 0\nrouting_rate = 1\n");
	expect_silent_drop(udp_frame(A, OWN, 40), DROP_HOST_RATE_LIMITED);
	for (int i = 0; i < 100; i++)
		rig_receive(WEST, advert("224.0.0.18", 255));
	assert_in_range(take_up(HOST_VRRP), 1, 30);
	assert_in_range(rig_counters(WEST)->drops[DROP_HOST_ROUTING_LIMITED], 70, 99);
	send_bytes_down((const uint8_t[9000]){0}, 9000);
	assert_int_equal(rig_counters(WEST)->drops[DROP_HOST_TOO_LONG], 1);
	send_down(udp_frame(OWN, "224.0.0.18", 1501));
	assert_int_equal(rig_counters(WEST)->drops[DROP_TOO_BIG], 1);
	send_down(udp_frame(OWN, "192.0.2.1", 40));
	assert_int_equal(rig_counters(WEST)->drops[DROP_NO_ROUTE], 1);
}

static void
expect_sent_to(const char *source, const char *destination, const char *mac)
{
	send_down(udp_frame(source, destination, 60));
	assert_memory_equal(&rig_sent(WEST, 60)->ether.dst_addr, mac, RTE_ETHER_ADDR_LEN);
}

static void
the_kernels_packets_leave_as_they_are(void **state __rte_unused)
{
	const struct frame *frame;

	rig_start(WEST_TWIN EAST_SECTION);
	rig_introduce(EAST, B);
	send_down(udp_frame(OWN, B, 40));
	frame = rig_sent(EAST, 40);
	expect_for(frame, B);
	assert_int_equal(frame->ip.time_to_live, 64);
	expect_sent_to(OWN, "224.0.0.18", "\x01\x00\x5e\x00\x00\x12");
	expect_sent_to(OWN, "233.252.0.1", "\x01\x00\x5e\x7c\x00\x01");
	expect_sent_to(OWN, "198.51.100.255", "\xff\xff\xff\xff\xff\xff");
	expect_sent_to(OWN6, "ff02::12", "\x33\x33\x00\x00\x00\x12");
}

static void
routing_protocols_and_arp_pass_a_full_ports_backlog(void **state __rte_unused)
{
	struct rte_mbuf *keepalive = segment(OWN, 6000, A, BGP, RTE_TCP_ACK_FLAG);
	const struct frame *frame;
	uint16_t size;

	rig_start(WEST_TWIN EAST_SECTION);
	rig_introduce(WEST, A);
	while (rig_counters(WEST)->drops[DROP_TX_QUEUE_FULL] == 0)
		rig_receive(EAST, udp_frame(B, A, 100));
	frame_of(keepalive)->ip.type_of_service = IPTOS_CLASS_CS6;
	send_down(advert("224.0.0.18", 255));
	send_down(segment(OWN, 22, A, 7000, RTE_TCP_ACK_FLAG));
	send_down(sealed(keepalive));
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, OWN));
	rig_discard_sent();
	rig_run();
	assert_true((frame = rig_next(WEST, &size)) != NULL && frame->ip.next_proto_id == VRRP);
	assert_true((frame = rig_next(WEST, &size)) != NULL && frame->ip.type_of_service != 0);
	assert_true(rig_next(WEST, &size) != NULL && size == sizeof(struct rte_arp_hdr));
	assert_int_equal(rig_discard_sent(), TX_BACKLOG - 3);
}

/* The tear-down finds any mbuf that is lost, and the sanitizers any overrun. */
static void
any_bytes_from_a_twin_are_sent_or_counted(void **state __rte_unused)
{
	rig_start(WEST_TWIN);
	for (int round = 0; round < 5000; round++) {
		struct rte_mbuf *m = round % 2 == 0 ? segment(OWN, BGP, "224.0.0.18", 1, 0)
						    : bfd(OWN6, "ff02::12");
		size_t size = mutate(&frame_of(m)->ip, m->pkt_len - sizeof(struct rte_ether_hdr));

		send_bytes_down(&frame_of(m)->ip, size);
		rte_pktmbuf_free(m);
		rig_discard_sent();
	}
	assert_int_equal(rig_counters(WEST)->events[COUNT_FROM_HOST], 5000);
	assert_in_range(rig_all_drops(), 500, 4900);
}

int
run_host_cases(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(only_what_is_the_kernels_goes_up),
		RIG_TEST(a_session_is_one_that_the_kernel_speaks_in),
		RIG_TEST(a_flood_harms_neither_routing_nor_forwarding),
		RIG_TEST(a_flood_leaves_other_hosts_their_way_to_the_kernel),
		RIG_TEST(each_limit_has_its_counter),
		RIG_TEST(the_kernels_packets_leave_as_they_are),
		RIG_TEST(routing_protocols_and_arp_pass_a_full_ports_backlog),
		RIG_TEST(any_bytes_from_a_twin_are_sent_or_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
