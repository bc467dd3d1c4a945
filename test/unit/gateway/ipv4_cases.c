/* SPDX-License-Identifier: BSD-3-Clause */

/* What the gateway does with each kind of IPv4 packet and ARP message. */

#include <netinet/ip_icmp.h>

#include <rte_ethdev.h>

#include "cases.h"
#include "ports/monitor.h"

#define ICMP_ERROR_HEADERS 28

static int
set_up(void **state __rte_unused)
{
	rig_start(WEST_SECTION EAST_SECTION "address = 198.18.0.1/15\nmtu = 1000\n"
					    "[routes]\nroute = 192.0.2.0/25 via 203.0.113.254\n"
					    "[forwarding]\nicmp_error_rate = 20\n");
	return 0;
}

/* Sends a packet from A. Gives the error's ICMP message. */
static const uint8_t *
expect_error(struct rte_mbuf *m, uint8_t type, uint8_t code, const char *from)
{
	const struct rte_ipv4_hdr cause = frame_of(m)->ip;
	uint16_t size = RTE_MIN(ICMP_ERROR_HEADERS + ntohs(cause.total_length), 576);
	const struct frame *error;

	rig_receive(WEST, m);
	error = rig_sent(WEST, size);
	expect_for(error, A);
	assert_int_equal(error->ip.src_addr, address(from).v4);
	assert_int_equal(error->payload[0], type);
	assert_int_equal(error->payload[1], code);
	assert_int_equal(rte_raw_cksum(error->payload, size - sizeof(cause)), 0xffff);
	assert_memory_equal(error->payload + 8 + offsetof(struct rte_ipv4_hdr, src_addr),
			    &cause.src_addr, 2 * sizeof(cause.src_addr));
	return error->payload;
}

/* A packet from A to B with one byte of its IP header, or of what follows, changed. */
static struct rte_mbuf *
with_byte(size_t offset, uint8_t value)
{
	struct rte_mbuf *m = udp_frame(A, B, 40);

	((uint8_t *)&frame_of(m)->ip)[offset] = value;
	return sealed(m);
}

/* Chains mbufs to a frame until it has this many bytes of IP, each of which tells its place. */
static struct rte_mbuf *
lengthened(struct rte_mbuf *m, uint32_t ip_size)
{
	for (uint32_t at = m->pkt_len - RTE_ETHER_HDR_LEN; at < ip_size;) {
		struct rte_mbuf *more = new_mbuf();
		uint8_t *byte = (uint8_t *)rte_pktmbuf_append(more, RTE_MIN(ip_size - at, 1999u));

		for (uint16_t i = 0; i < more->data_len; i++)
			byte[i] = at++ % 251;
		rte_pktmbuf_chain(m, more);
	}
	return m;
}

static void
resolves_and_then_forwards_on_each_kind_of_route(void **state __rte_unused)
{
	static const struct {
		const char *destination, *neighbor, *own;
	} routes[] = {
		{B, B, "203.0.113.1"},
		{"192.0.2.7", "203.0.113.254", "203.0.113.1"},
		{"198.19.1.2", "198.19.1.2", "198.18.0.1"},
	};

	for (size_t i = 0; i < RTE_DIM(routes); i++) {
		const struct frame *frame;
		struct arp_message request;

		rig_receive(WEST, udp_frame(A, routes[i].destination, 100));
		frame = rig_sent(EAST, sizeof(struct rte_arp_hdr));
		assert_true(rte_is_broadcast_ether_addr(&frame->ether.dst_addr));
		assert_true(arp_decode(LINK_ETHERNET, &frame->ip, sizeof(struct rte_arp_hdr),
				       &request));
		assert_int_equal(request.sender_ip, address(routes[i].own).v4);
		assert_int_equal(request.target_ip, address(routes[i].neighbor).v4);

		rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, routes[i].neighbor, routes[i].own));
		assert_int_equal(rig_sent(EAST, 100)->ip.time_to_live, 63);
		rig_receive(WEST, udp_frame(A, routes[i].destination, 1000));
		frame = rig_sent(EAST, 1000);
		expect_for(frame, routes[i].neighbor);
		assert_int_equal(frame->ip.time_to_live, 63);
	}
}

static void
trims_padding_with_and_without_options(void **state __rte_unused)
{
	rig_introduce(EAST, B);
	for (uint8_t version_ihl = 0x45; version_ihl <= 0x46; version_ihl++) {
		struct rte_mbuf *m = with_byte(0, version_ihl);

		rte_pktmbuf_append(m, 6);
		rig_receive(WEST, m);
		expect_for(rig_sent(EAST, 40), B);
	}
}

static void
names_each_fault_of_a_frame(void **state __rte_unused)
{
	struct rte_mbuf *m;

	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	expect_silent_drop(with_byte(0, 0x65), DROP_IP_BAD_HEADER);
	expect_silent_drop(with_byte(0, 0x44), DROP_IP_BAD_HEADER);
	expect_silent_drop(with_byte(0, 0x4b), DROP_IP_BAD_LENGTH);
	expect_silent_drop(with_byte(3, 41), DROP_IP_BAD_LENGTH);
	expect_silent_drop(with_byte(3, 19), DROP_IP_BAD_LENGTH);
	expect_silent_drop(udp_frame("127.0.0.1", B, 40), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame("0.0.0.0", B, 40), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame("224.0.0.1", B, 40), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame(A, "127.0.0.1", 40), DROP_MARTIAN_DESTINATION);
	expect_silent_drop(udp_frame(A, "240.0.0.1", 40), DROP_MARTIAN_DESTINATION);
	expect_silent_drop(udp_frame(A, "224.0.0.1", 40), DROP_NOT_UNICAST);
	expect_silent_drop(udp_frame(A, "255.255.255.255", 40), DROP_NOT_UNICAST);
	expect_silent_drop(udp_frame(A, "203.0.113.255", 40), DROP_NOT_UNICAST);

	m = udp_frame(A, B, 40);
	frame_of(m)->ip.packet_id++;
	expect_silent_drop(m, DROP_IP_BAD_CHECKSUM);
	m = udp_frame(A, B, 40);
	frame_of(m)->ether.dst_addr = mac_of(B);
	expect_silent_drop(m, DROP_OTHER_HOST);
	m = udp_frame(A, B, 40);
	memset(&frame_of(m)->ether.dst_addr, 0xff, RTE_ETHER_ADDR_LEN);
	expect_silent_drop(m, DROP_NOT_UNICAST);
	m = udp_frame(A, B, 40);
	frame_of(m)->ether.ether_type = htons(RTE_ETHER_TYPE_IPV6);
	expect_silent_drop(m, DROP_UNKNOWN_ETHERTYPE);
	m = udp_frame(A, B, 40);
	rte_pktmbuf_trim(m, 41);
	expect_silent_drop(m, DROP_FRAME_TOO_SHORT);
	expect_silent_drop(tagged(udp_frame(A, B, 40), 7), DROP_UNKNOWN_ETHERTYPE);
	expect_silent_drop(lengthened(udp_frame(A, B, 40), 70000), DROP_FRAME_TOO_LONG);
}

static void
answers_with_icmp_errors(void **state __rte_unused)
{
	struct rte_mbuf *too_big = udp_frame(A, B, 1001);
	const uint8_t *icmp;

	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	expect_error(with_byte(8, 1), ICMP_TIME_EXCEEDED, ICMP_EXC_TTL, "198.51.100.1");
	expect_error(with_byte(8, 0), ICMP_TIME_EXCEEDED, ICMP_EXC_TTL, "198.51.100.1");
	expect_error(udp_frame(A, "192.0.2.128", 41), ICMP_DEST_UNREACH, ICMP_NET_UNREACH,
		     "198.51.100.1");
	expect_error(udp_frame(A, "203.0.113.1", 40), ICMP_DEST_UNREACH, ICMP_PORT_UNREACH,
		     "203.0.113.1");
	frame_of(too_big)->ip.fragment_offset = htons(RTE_IPV4_HDR_DF_FLAG);
	icmp = expect_error(sealed(too_big), ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, "198.51.100.1");
	assert_int_equal(icmp[6] << 8 | icmp[7], 1000);

	rte_eth_dev_set_link_down(EAST);
	monitor_poll(rig);
	expect_error(udp_frame(A, "203.0.113.3", 40), ICMP_DEST_UNREACH, ICMP_HOST_UNREACH,
		     "198.51.100.1");
	assert_int_equal(rig_counters(EAST)->drops[DROP_LINK_DOWN], 1);
}

static void
withholds_errors_where_rfc_1812_does(void **state __rte_unused)
{
	struct rte_mbuf *m;

	rig_introduce(WEST, A);
	m = udp_frame(A, "192.0.2.128", 40);
	frame_of(m)->ip.fragment_offset = htons(1);
	expect_silent_drop(sealed(m), DROP_NO_ROUTE);
	m = udp_frame(A, "192.0.2.128", 40);
	frame_of(m)->ip.next_proto_id = IPPROTO_ICMP;
	frame_of(m)->payload[0] = ICMP_DEST_UNREACH;
	expect_silent_drop(sealed(m), DROP_NO_ROUTE);
	expect_silent_drop(udp_frame("198.51.100.255", "192.0.2.128", 40), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame("198.51.100.1", "192.0.2.128", 40), DROP_MARTIAN_SOURCE);
}

static void
limits_the_rate_of_errors(void **state __rte_unused)
{
	const uint64_t *events = rig_counters(WEST)->events;
	struct rte_mbuf *too_big = udp_frame(A, B, 1001);

	rig_introduce(WEST, A);
	for (int i = 0; i < 1000; i++)
		rig_receive(WEST, with_byte(8, 1));
	assert_in_range(rig_discard_sent(), 20, 500);
	assert_int_equal(events[COUNT_ICMP_ERRORS_SENT] + events[COUNT_ICMP_ERRORS_LIMITED], 1000);

	/* Path MTU discovery has an allowance of its own. */
	rig_introduce(EAST, B);
	frame_of(too_big)->ip.fragment_offset = htons(RTE_IPV4_HDR_DF_FLAG);
	expect_error(sealed(too_big), ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, "198.51.100.1");
}

static struct rte_mbuf *
echo_request(uint8_t option_words)
{
	struct rte_mbuf *m = udp_frame(A, "203.0.113.1", 31 + 4 * option_words);

	frame_of(m)->ip.version_ihl += option_words;
	frame_of(m)->ip.next_proto_id = IPPROTO_ICMP;
	memcpy(frame_of(m)->payload + 4 * option_words,
	       "\x08\x00\x33\x9a\x00\x01\x00\x02"
	       "abc",
	       11);
	return sealed(m);
}

static void
answers_pings(void **state __rte_unused)
{
	struct rte_mbuf *m;

	rig_introduce(WEST, A);
	for (uint8_t option_words = 0; option_words <= 2; option_words++) {
		const struct frame *reply;

		rig_receive(WEST, echo_request(option_words));
		reply = rig_sent(WEST, 31);
		expect_for(reply, A);
		assert_int_equal(reply->ip.src_addr, address("203.0.113.1").v4);
		assert_memory_equal(reply->payload,
				    "\x00\x00\x3b\x9a\x00\x01\x00\x02"
				    "abc",
				    11);
	}
	m = echo_request(0);
	frame_of(m)->payload[10]++;
	expect_silent_drop(m, DROP_ICMP_MALFORMED);
	m = echo_request(0);
	frame_of(m)->ip.fragment_offset = htons(RTE_IPV4_HDR_MF_FLAG);
	expect_silent_drop(sealed(m), DROP_LOCAL_FRAGMENT);
}

static void
learns_only_from_arp_that_concerns_it(void **state __rte_unused)
{
	struct rte_mbuf *m;

	expect_silent_drop(arp_frame(RTE_ARP_OP_REQUEST, A, "198.51.100.3"), DROP_ARP_OTHER_HOST);
	expect_silent_drop(arp_frame(RTE_ARP_OP_REQUEST, A, "203.0.113.1"), DROP_ARP_OTHER_HOST);
	expect_silent_drop(arp_frame(RTE_ARP_OP_REPLY, B, "198.51.100.1"), DROP_ARP_BAD_SENDER);
	expect_silent_drop(arp_frame(RTE_ARP_OP_REVREQUEST, A, A), DROP_ARP_MALFORMED);
	m = arp_frame(RTE_ARP_OP_REQUEST, A, "198.51.100.1");
	((struct rte_arp_hdr *)&frame_of(m)->ip)->arp_data.arp_sha.addr_bytes[0] = 1;
	expect_silent_drop(m, DROP_ARP_BAD_SENDER);
	assert_null(rig_neighbor(WEST, A));

	/* An announcement moves a known host to another MAC. */
	rig_introduce(EAST, B);
	m = arp_frame(RTE_ARP_OP_REQUEST, B, B);
	((struct rte_arp_hdr *)&frame_of(m)->ip)->arp_data.arp_sha = mac_of("203.0.113.77");
	rig_receive(EAST, m);
	rig_receive(WEST, udp_frame(A, B, 40));
	expect_for(rig_sent(EAST, 40), "203.0.113.77");
}

static void
defends_its_address_against_a_host_that_has_none(void **state __rte_unused)
{
	const struct rte_ether_addr asker = mac_of("0.0.0.0");
	const struct frame *frame;
	struct arp_message reply;

	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, "0.0.0.0", "198.51.100.1"));
	frame = rig_sent(WEST, sizeof(struct rte_arp_hdr));
	assert_memory_equal(&frame->ether.dst_addr, &asker, sizeof(asker));
	assert_true(arp_decode(LINK_ETHERNET, &frame->ip, sizeof(struct rte_arp_hdr), &reply));
	assert_int_equal(reply.opcode, RTE_ARP_OP_REPLY);
	assert_int_equal(reply.sender_ip, address("198.51.100.1").v4);
	assert_null(rig_neighbor(WEST, "0.0.0.0"));
}

static void
a_full_port_costs_bounded_mbufs_for_a_bounded_time(void **state __rte_unused)
{
	const uint64_t *drops;

	/* With no next hop, whose probes would be dropped too. */
	rig_start(WEST_SECTION EAST_SECTION);
	drops = &rig_counters(EAST)->drops[DROP_TX_QUEUE_FULL];
	rig_introduce(EAST, B);
	while (*drops < 5)
		rig_receive(WEST, udp_frame(A, B, 40));
	rig_wait(990);
	assert_int_equal(*drops, 5);
	rig_wait(10);
	assert_int_equal(*drops, 5 + TX_BACKLOG);
}

static void
a_full_port_keeps_chains_by_their_mbufs(void **state __rte_unused)
{
	const uint64_t *drops = &rig_counters(EAST)->drops[DROP_TX_QUEUE_FULL];
	struct worker *worker = rig->workers[RESOLVER_WORKER];

	rig_introduce(EAST, B);
	worker->ports[EAST].port->takes_chains = true;
	while (worker->ports[EAST].count == 0)
		rig_receive(WEST, udp_frame(A, B, 40));
	while (*drops == 0) {
		struct rte_mbuf *m = udp_frame(A, B, 40);

		frame_of(m)->ip.total_length = htons(100);
		rig_receive(WEST, lengthened(sealed(m), 100));
	}
	assert_int_equal(worker->ports[EAST].count, TX_BACKLOG / 2);
}

static void
fragments_a_long_chain_and_keeps_its_place_in_the_flow(void **state __rte_unused)
{
	struct rte_mbuf *m = udp_frame(A, B, sizeof(struct rte_ipv4_hdr));
	uint32_t at = sizeof(struct rte_ipv4_hdr);
	const struct frame *frame;
	uint16_t size;

	rig_introduce(EAST, B);
	frame_of(m)->ip.total_length = htons(65520);
	rig_offer(WEST, udp_frame(A, B, 41));
	rig_offer(WEST, lengthened(sealed(m), 65525));
	rig_receive(WEST, udp_frame(A, B, 42));
	assert_true(rig_next(EAST, &size) != NULL && size == 41);
	while (at < 65520 && (frame = rig_next(EAST, &size)) != NULL) {
		uint16_t offset = (at - sizeof(frame->ip)) / 8;

		expect_for(frame, B);
		assert_true(size <= 1000 && size == ntohs(frame->ip.total_length) &&
			    frame->ip.time_to_live == 63);
		for (size_t i = 0; i < size - sizeof(frame->ip); i++)
			assert_int_equal(frame->payload[i], at++ % 251);
		assert_int_equal(ntohs(frame->ip.fragment_offset),
				 offset | (at < 65520 ? RTE_IPV4_HDR_MF_FLAG : 0));
	}
	assert_int_equal(at, 65520);
	rig_sent(EAST, 42);
}

static struct rte_mbuf *
with_options(const char *options, uint8_t size)
{
	struct rte_mbuf *m = udp_frame(A, B, 60);

	frame_of(m)->ip.version_ihl += size / 4;
	memcpy(frame_of(m)->payload, options, size);
	return sealed(m);
}

static void
handles_options(void **state __rte_unused)
{
	const struct frame *frame;

	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	rig_receive(WEST, with_options("\x01\x07\x07\x04\0\0\0\0\x44\x04\x05\x00", 12));
	frame = rig_sent(EAST, 60);
	expect_for(frame, B);
	assert_memory_equal(frame->payload, "\x01\x07\x07\x08\xcb\x00\x71\x01\x44\x04\x05\x10", 12);
	expect_error(with_options("\x83\x07\x04\xcb\x00\x71\x09\x00", 8), ICMP_DEST_UNREACH,
		     ICMP_SR_FAILED, "198.51.100.1");
	assert_int_equal(expect_error(with_options("\x01\x99\x00\x00", 4), ICMP_PARAMETERPROB, 0,
				      "198.51.100.1")[4],
			 21);
}

static uint64_t
dropped_sent_or_held(void)
{
	uint64_t count = rig_all_drops() + rte_mempool_in_use_count(test_pool);

	for (int i = 0; i < REASSEMBLY_SLOTS; i++)
		count += rig->workers[RESOLVER_WORKER]->reassembly.slots[i].fragments;
	return count;
}

static void
a_damaged_packet_is_sent_held_or_counted(void **state __rte_unused)
{
	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	for (int round = 0; round < 20000; round++) {
		uint64_t before = dropped_sent_or_held();
		struct rte_mbuf *m =
			round % 2 ? echo_request(1)
				  : with_options("\x44\x0c\x05\x01\0\0\0\0\0\0\0\0", round % 4 * 6);

		m->data_len = mutate(frame_of(m), m->data_len);
		m->pkt_len = m->data_len;
		rig_receive(WEST, random_below(4) > 0 ? sealed(m) : m);
		assert_true(dropped_sent_or_held() > before);
		rig_discard_sent();
	}
}

int
run_ipv4_cases(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(resolves_and_then_forwards_on_each_kind_of_route,
						set_up, rig_stop),
		cmocka_unit_test_setup_teardown(trims_padding_with_and_without_options, set_up,
						rig_stop),
		cmocka_unit_test_setup_teardown(names_each_fault_of_a_frame, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(answers_with_icmp_errors, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(withholds_errors_where_rfc_1812_does, set_up,
						rig_stop),
		cmocka_unit_test_setup_teardown(limits_the_rate_of_errors, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(answers_pings, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(learns_only_from_arp_that_concerns_it, set_up,
						rig_stop),
		cmocka_unit_test_setup_teardown(defends_its_address_against_a_host_that_has_none,
						set_up, rig_stop),
		RIG_TEST(a_full_port_costs_bounded_mbufs_for_a_bounded_time),
		cmocka_unit_test_setup_teardown(
			fragments_a_long_chain_and_keeps_its_place_in_the_flow, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(a_full_port_keeps_chains_by_their_mbufs, set_up,
						rig_stop),
		cmocka_unit_test_setup_teardown(handles_options, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(a_damaged_packet_is_sent_held_or_counted, set_up,
						rig_stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
