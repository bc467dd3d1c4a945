/* SPDX-License-Identifier: BSD-3-Clause */

/* What the gateway does with each kind of IPv6 packet. */

#include <rte_ethdev.h>

#include "cases.h"
#include "ports/monitor.h"

#define OWN "2001:db8:1::1"
#define FAR_OWN "2001:db8:2::1"
#define A6 "2001:db8:1::a"
#define B6 "2001:db8:2::b"
#define ND_SIZE 72

static int
set_up(void **state __rte_unused)
{
	rig_start(WEST_SECTION
		  "address = " OWN "/64\naddress = fe80::1/64\n" EAST_SECTION "address = " FAR_OWN
		  "/64\nmtu = 1280\n[routes]\nroute = 2001:db8:8000::/33 via fe80::fe dev east\n");
	rig_introduce(WEST, A6);
	return 0;
}

static struct nd_message
expect_nd(unsigned int port, uint8_t type, const char *target)
{
	struct nd_message message;

	assert_true(nd_decode(NULL, &rig_sent(port, ND_SIZE)->ip6, ND_SIZE, &message));
	assert_int_equal(message.type, type);
	assert_string_equal(ip_addr_text(&message.target).text, target);
	return message;
}

static struct rte_mbuf *
advertisement(const char *target, const char *mac_host, uint8_t flags)
{
	struct nd_message message = {ND_NEIGHBOR_ADVERT, flags,		  address(target),
				     ipv6_all_nodes,	 address(target), .has_link = true};

	message.link.addr.mac = mac_of(mac_host);
	return nd_frame(&message);
}

/* Sends a packet on WEST. The error goes back to its source. */
static void
expect_error(struct rte_mbuf *m, uint8_t type, uint8_t code, uint32_t value)
{
	const struct ipv6_header cause = frame_of(m)->ip6;
	const uint16_t size = RTE_MIN(88 + ntohs(cause.payload_length), MIN_IPV6_MTU),
		       icmp_size = size - sizeof(cause);
	const struct frame *error;
	rte_be32_t field = htonl(value);

	rig_receive(WEST, m);
	error = rig_sent(WEST, size);
	assert_memory_equal(error->ip6.destination, cause.source, BYTES_IN_IPV6);
	assert_int_equal(error->payload6[0] << 8 | error->payload6[1], type << 8 | code);
	assert_memory_equal(error->payload6 + 4, &field, sizeof(field));
	assert_int_equal(rte_ipv6_udptcp_cksum_verify((const struct rte_ipv6_hdr *)&error->ip6,
						      error->payload6),
			 0);
	assert_int_equal(ntohs(error->ip6.payload_length), icmp_size);
}

static struct rte_mbuf *
with_headers(const char *destination, uint8_t first, const char *headers, size_t size)
{
	struct rte_mbuf *m = udp_frame(A6, destination, 80);

	frame_of(m)->ip6.next_header = first;
	memcpy(frame_of(m)->payload6, headers, size);
	return m;
}

static void
resolves_and_then_forwards(void **state __rte_unused)
{
	static const char *const routes[][2] = {{B6, B6}, {"2001:db8:ffff::7", "fe80::fe"}};

	for (size_t i = 0; i < RTE_DIM(routes); i++) {
		const struct frame *frame;
		struct nd_message question;

		rig_receive(WEST, udp_frame(A6, routes[i][0], 100));
		question = expect_nd(EAST, ND_NEIGHBOR_SOLICIT, routes[i][1]);
		assert_true(question.has_link && ip_is_group(&question.destination));
		rig_answer(EAST, routes[i][1]);
		assert_int_equal(rig_sent(EAST, 100)->ip6.hop_limit, 63);
		rig_receive(WEST,
			    with_headers(routes[i][0], IPPROTO_HOPOPTS, "\x11\x00\xde\x04", 4));
		frame = rig_sent(EAST, 80);
		expect_for(frame, routes[i][1]);
		assert_int_equal(frame->ip6.hop_limit, 63);
	}
}

static void
only_an_overriding_advertisement_moves_a_host(void **state __rte_unused)
{
	expect_silent_drop(advertisement(A6, B6, 0), DROP_ND_BAD_SENDER);
	expect_silent_drop(advertisement("2001:db8:1::99", B6, ADVERT_OVERRIDE),
			   DROP_ND_OTHER_HOST);
	expect_silent_drop(advertisement(A6, B6, ADVERT_SOLICITED), DROP_ND_MALFORMED);
	rig_receive(WEST, advertisement(A6, B6, ADVERT_OVERRIDE));
	rig_receive(EAST, udp_frame(B6, A6, 48));
	expect_for(rig_sent(WEST, 48), B6);
}

static void
answers_with_errors(void **state __rte_unused)
{
	struct rte_mbuf *m = udp_frame(A6, B6, 60);

	rig_introduce(EAST, B6);
	rig_introduce(WEST, "fe80::a");
	frame_of(m)->ip6.hop_limit = 1;
	expect_error(m, ICMP6_TIME_EXCEEDED, 0, 0);
	expect_error(udp_frame(A6, B6, 1281), ICMP6_PACKET_TOO_BIG, 0, 1280);
	expect_error(udp_frame(A6, "2001:db8:7::1", 60), ICMP6_DST_UNREACH,
		     ICMP6_DST_UNREACH_NOROUTE, 0);
	expect_error(udp_frame("fe80::a", B6, 60), ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_BEYONDSCOPE,
		     0);
	expect_error(udp_frame(A6, FAR_OWN, 60), ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT, 0);
	expect_error(with_headers(OWN, IPPROTO_DSTOPTS, "\xfd\x00", 2), ICMP6_PARAM_PROB,
		     ICMP6_PARAMPROB_NEXTHEADER, 40);
	expect_error(with_headers(OWN, IPPROTO_DSTOPTS, "\x11\x00\x9e\x04", 4), ICMP6_PARAM_PROB,
		     ICMP6_PARAMPROB_OPTION, 42);
	expect_error(with_headers(OWN, IPPROTO_ROUTING, "\x11\x00\x00\x01", 4), ICMP6_PARAM_PROB,
		     ICMP6_PARAMPROB_HEADER, 42);
}

static void
drops_in_silence_what_deserves_no_error(void **state __rte_unused)
{
	struct rte_mbuf *m = udp_frame(A6, B6, 60);

	rig_introduce(EAST, B6);
	frame_of(m)->ip6.payload_length = htons(21);
	expect_silent_drop(m, DROP_IP_BAD_LENGTH);
	expect_silent_drop(udp_frame("::", B6, 60), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame("::ffff:192.0.2.1", B6, 60), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame("ff02::1", B6, 60), DROP_MARTIAN_SOURCE);
	expect_silent_drop(udp_frame(A6, "::1", 60), DROP_MARTIAN_DESTINATION);
	expect_silent_drop(udp_frame(A6, "fe80::fe", 60), DROP_MARTIAN_DESTINATION);
	expect_silent_drop(udp_frame(A6, "ff0e::1", 60), DROP_NOT_UNICAST);
	expect_silent_drop(
		with_headers("2001:db8:7::1", IPPROTO_DSTOPTS, "\x3a\0\0\0\0\0\0\0\x01", 9),
		DROP_NO_ROUTE);
	expect_silent_drop(with_headers(OWN, IPPROTO_DSTOPTS, "\x11\x00\x5e\x04", 4),
			   DROP_IPV6_BAD_EXTENSION);
	expect_silent_drop(with_headers(OWN, IPPROTO_DSTOPTS, "\x11\x09", 2),
			   DROP_IPV6_BAD_EXTENSION);
	expect_silent_drop(with_headers(OWN, IPPROTO_FRAGMENT, "\x11\0\0\x01", 4),
			   DROP_LOCAL_FRAGMENT);
}

static struct rte_mbuf *
echo_request(const char *destination)
{
	struct rte_mbuf *m =
		with_headers(destination, IPPROTO_DSTOPTS, "\x3a\0\0\0\0\0\0\0\x80\0\0\0ping", 16);

	icmp6_seal(&frame_of(m)->ip6, frame_of(m)->payload6 + 8, 32);
	return m;
}

static void
answers_pings_behind_extension_headers(void **state __rte_unused)
{
	static const char *const asked[][2] = {
		{OWN, OWN}, {FAR_OWN, FAR_OWN}, {"fe80::1", "fe80::1"}, {"ff02::1", OWN}};

	for (size_t i = 0; i < RTE_DIM(asked); i++) {
		const struct frame *reply;

		rig_receive(WEST, echo_request(asked[i][0]));
		reply = rig_sent(WEST, 72);
		assert_memory_equal(reply->ip6.source, address(asked[i][1]).bytes, BYTES_IN_IPV6);
		assert_int_equal(reply->payload6[0], ICMP6_ECHO_REPLY);
		assert_memory_equal(reply->payload6 + 4, "ping", 4);
		assert_int_equal(rte_ipv6_udptcp_cksum_verify(
					 (const struct rte_ipv6_hdr *)&reply->ip6, reply->payload6),
				 0);
	}
}

/* Bounces WEST's link. Gives the gateway's probe for OWN. */
static struct nd_message
test_addresses_again(void)
{
	const struct ip_addr own = address(OWN);
	struct nd_message message, probe = {0};
	const struct frame *frame;
	uint16_t size;

	rte_eth_dev_set_link_down(WEST);
	monitor_poll(rig);
	rig_run();
	rte_eth_dev_set_link_up(WEST);
	monitor_poll(rig);
	rig_run();
	while ((frame = rig_next(WEST, &size)) != NULL) {
		if (nd_decode(NULL, &frame->ip6, size, &message) &&
		    ip_addr_equal(&message.target, &own))
			probe = message;
	}
	assert_true(probe.has_nonce && ip_is_unspecified(&probe.source));
	return probe;
}

static void
detects_a_duplicate_but_not_its_own_echo(void **state __rte_unused)
{
	const struct iface *west = rig->plan->listed[WEST];
	struct nd_message probe = test_addresses_again();

	expect_silent_drop(nd_frame(&probe), DROP_ND_OWN_ECHO);
	expect_silent_drop(echo_request(OWN), DROP_ADDRESS_NOT_USABLE);
	rig_wait(4000);
	assert_int_equal(iface_address_status(west, 1), ADDRESS_USABLE);
	rig_discard_sent();

	probe.nonce[0]++;
	rig_receive(WEST, nd_frame(&probe));
	assert_true(ip_addr_equal(
		&ipv6_all_nodes,
		(struct ip_addr[]){expect_nd(WEST, ND_NEIGHBOR_ADVERT, OWN).destination}));

	test_addresses_again();
	expect_silent_drop(advertisement(OWN, B6, ADVERT_OVERRIDE), DROP_ND_ADDRESS_CONFLICT);
	rig_wait(4000);
	assert_int_equal(iface_address_status(west, 1), ADDRESS_DUPLICATE);
	assert_int_equal(iface_address_status(west, 2), ADDRESS_USABLE);
	rig_wait(2000);
	assert_int_equal(iface_address_status(west, 1), ADDRESS_USABLE);
}

static void
keeps_each_version_in_order_in_a_mixed_burst(void **state __rte_unused)
{
	uint16_t last[2] = {0}, size;
	const struct frame *frame;
	unsigned int count = 0;

	rig_introduce(EAST, B);
	rig_introduce(EAST, B6);
	for (uint16_t i = 0; i < 200; i++)
		rig_offer(WEST,
			  random_below(2) ? udp_frame(A, B, 100 + i) : udp_frame(A6, B6, 100 + i));
	for (rig_run(); (frame = rig_next(EAST, &size)) != NULL; count++) {
		bool is_ipv6 = frame->ether.ether_type == htons(RTE_ETHER_TYPE_IPV6);

		expect_for(frame, is_ipv6 ? B6 : B);
		assert_true(size > last[is_ipv6]);
		last[is_ipv6] = size;
	}
	assert_int_equal(count, 200);
}

static void
a_damaged_packet_is_sent_held_or_counted(void **state __rte_unused)
{
	rig_introduce(EAST, B6);
	for (int round = 0; round < 20000; round++) {
		uint64_t before = rig_all_drops() + rte_mempool_in_use_count(test_pool);
		struct rte_mbuf *m = echo_request(round % 2 ? OWN : B6);

		m->data_len = mutate(frame_of(m), m->data_len);
		m->pkt_len = m->data_len;
		rig_receive(WEST, m);
		assert_true(rig_all_drops() + rte_mempool_in_use_count(test_pool) > before ||
			    rig_discard_sent() > 0);
		rig_discard_sent();
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, rig_stop)

int
run_ipv6_cases(void)
{
	const struct CMUnitTest tests[] = {
		TEST(resolves_and_then_forwards),
		TEST(only_an_overriding_advertisement_moves_a_host),
		TEST(answers_with_errors),
		TEST(drops_in_silence_what_deserves_no_error),
		TEST(answers_pings_behind_extension_headers),
		TEST(detects_a_duplicate_but_not_its_own_echo),
		TEST(keeps_each_version_in_order_in_a_mixed_burst),
		TEST(a_damaged_packet_is_sent_held_or_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
