/* SPDX-License-Identifier: BSD-3-Clause */

/* Where ICMP errors come from and go to, who gets them in a flood, and pings in fragments. */

#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>

#include "cases.h"
#include "datapath/packet.h"

#define A6 "2001:db8:1::2"
#define OWN6 "2001:db8:1::1"
#define WEST_BOTH WEST_SECTION "address = " OWN6 "/64\n"
#define EAST_BOTH EAST_SECTION "address = 2001:db8:2::1/64\n"

static bool
is_ipv6(const struct rte_mbuf *m)
{
	return frame_of(m)->ether.ether_type == htons(RTE_ETHER_TYPE_IPV6);
}

static struct rte_mbuf *
expiring(const char *source, const char *destination)
{
	struct rte_mbuf *m = udp_frame(source, destination, 60);

	if (is_ipv6(m)) {
		frame_of(m)->ip6.hop_limit = 1;
		return m;
	}
	frame_of(m)->ip.time_to_live = 1;
	return sealed(m);
}

static void
an_error_borrows_a_source_that_will_be_routed(void **state __rte_unused)
{
	struct ip_addr source;

	rig_start("[interface west]\ndevice = net_ring_0\naddress = fe80::1/64\n" EAST_BOTH
		  "[routes]\nroute = 2001:db8:1::/48 via fe80::2 dev west\n");
	rig_introduce(WEST, "fe80::2");
	rig_receive(WEST, expiring(A6, "2001:db8:2::2"));
	source = header_source(&rig_sent(WEST, 108)->ip6);
	assert_string_equal(ip_addr_text(&source).text, "2001:db8:2::1");
}

/* The last byte of the MAC that a frame from WEST is sent to. */
static uint8_t
path_of(struct rte_mbuf *m)
{
	const uint16_t size = m->pkt_len - RTE_ETHER_HDR_LEN;

	rig_receive(WEST, is_ipv6(m) ? m : sealed(m));
	return rig_sent(EAST, size)->ether.dst_addr.addr_bytes[5];
}

static struct rte_mbuf *
with_ports(const char *source, const char *destination, uint16_t from, uint16_t to)
{
	struct rte_mbuf *m = udp_frame(source, destination, 60);
	const rte_be16_t ports[] = {htons(from), htons(to)};

	memcpy(is_ipv6(m) ? frame_of(m)->payload6 : frame_of(m)->payload, ports, sizeof(ports));
	return m;
}

/* Takes over its cause. */
static struct rte_mbuf *
too_big(const char *router, const char *sender, struct rte_mbuf *cause)
{
	struct rte_mbuf *m = udp_frame(router, sender, 120);
	uint8_t *icmp = is_ipv6(m) ? frame_of(m)->payload6 : frame_of(m)->payload;

	if (is_ipv6(m))
		frame_of(m)->ip6.next_header = IPPROTO_ICMPV6;
	else
		frame_of(m)->ip.next_proto_id = IPPROTO_ICMP;
	icmp[0] = is_ipv6(m) ? ICMP6_PACKET_TOO_BIG : ICMP_DEST_UNREACH;
	memcpy(icmp + ICMP_MINLEN, &frame_of(cause)->ip, 60);
	rte_pktmbuf_free(cause);
	return m;
}

static void
an_error_follows_the_flow_that_it_quotes(void **state __rte_unused)
{
	static const struct {
		const char *client, *router, *shared, *servers[2];
	} sites[] = {
		{A, "198.51.100.9", "192.0.2.80", {"203.0.113.10", "203.0.113.11"}},
		{A6, "2001:db8:1::9", "2001:db8:8::80", {"2001:db8:2::a", "2001:db8:2::b"}},
	};

	rig_start(WEST_BOTH EAST_BOTH
		  "[routes]\nroute = 192.0.2.80/32 via 203.0.113.10 via 203.0.113.11\n"
		  "route = 2001:db8:8::80/128 via 2001:db8:2::a via 2001:db8:2::b\n");
	for (size_t i = 0; i < RTE_DIM(sites); i++) {
		unsigned int on_first = 0;

		rig_introduce(EAST, sites[i].servers[0]);
		rig_introduce(EAST, sites[i].servers[1]);
		for (uint16_t port = 40000; port < 40100; port++) {
			const uint8_t path =
				path_of(with_ports(sites[i].client, sites[i].shared, port, 80));

			on_first += path == 10;
			assert_int_equal(path_of(too_big(sites[i].router, sites[i].shared,
							 with_ports(sites[i].shared,
								    sites[i].client, 80, port))),
					 path);
		}
		assert_in_range(on_first, 25, 75);
	}
}

static void
next_hops_get_flows_by_their_weights(void **state __rte_unused)
{
	unsigned int on_first = 0;

	rig_start(WEST_SECTION EAST_SECTION
		  "[routes]\nroute = default via 203.0.113.10 via 203.0.113.11\n");
	rig_introduce(EAST, "203.0.113.10");
	rig_introduce(EAST, "203.0.113.11");
	rig->config->hop_sets[0].weights[0] = 2;
	for (uint16_t port = 0; port < 2000; port++)
		on_first += path_of(with_ports(A, "192.0.2.1", port, 80)) == 10;
	assert_in_range(on_first, 1420, 1580);
}

static void
a_flood_takes_no_errors_from_other_hosts(void **state __rte_unused)
{
	const char *quiet = "198.51.100.3";

	rig_start(WEST_SECTION EAST_SECTION "[forwarding]\nicmp_error_rate = 100\n");
	rig_introduce(WEST, A);
	rig_introduce(WEST, quiet);
	rig_introduce(EAST, B);
	for (int probe = 0; probe < 10; probe++) {
		const uint64_t *limited = &rig_counters(WEST)->events[COUNT_ICMP_ERRORS_LIMITED];

		for (const uint64_t before = *limited; *limited < before + 100; rig_discard_sent())
			rig_receive(WEST, expiring(A, B));
		rig_receive(WEST, expiring(quiet, B));
		expect_for(rig_sent(WEST, 88), quiet);
		rig_receive(EAST, expiring(B, A));
		expect_for(rig_sent(EAST, 88), B);
	}
}

#define PING_SIZE 5000
#define PIECE 1200

static uint8_t ping[PING_SIZE];

static void
write_ping(bool ipv6)
{
	const struct ip_addr from = address(A6), to = address(OWN6);
	struct ipv6_header ip;
	uint16_t sum;

	for (size_t i = 0; i < sizeof(ping); i++)
		ping[i] = i < 4 ? 0 : i % 251;
	ping[0] = ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO;
	sum = ~rte_raw_cksum(ping, sizeof(ping));
	memcpy(ping + 2, &sum, sizeof(sum));
	ipv6_write_header(&ip, &from, &to, IPPROTO_ICMPV6, 64, sizeof(ping));
	if (ipv6)
		icmp6_seal(&ip, ping, sizeof(ping));
}

static struct rte_mbuf *
piece_of_ping(bool ipv6, uint16_t start)
{
	const uint16_t size = RTE_MIN(PIECE, PING_SIZE - start);
	const bool more = start + size < PING_SIZE;
	const struct ip6_frag header = {IPPROTO_ICMPV6, 0, htons(start | more), 7};
	struct rte_mbuf *m =
		ipv6 ? udp_frame(A6, OWN6, 48 + size) : udp_frame(A, "198.51.100.1", 20 + size);

	if (ipv6) {
		frame_of(m)->ip6.next_header = IPPROTO_FRAGMENT;
		memcpy(mempcpy(frame_of(m)->payload6, &header, sizeof(header)), ping + start, size);
		return m;
	}
	frame_of(m)->ip.next_proto_id = IPPROTO_ICMP;
	frame_of(m)->ip.fragment_offset = htons(start / 8 | (more ? RTE_IPV4_HDR_MF_FLAG : 0));
	memcpy(frame_of(m)->payload, ping + start, size);
	return sealed(m);
}

static void
expect_reply_in_pieces(bool ipv6)
{
	const size_t headers = ipv6 ? 48 : 20;
	uint8_t reply[PING_SIZE] = {0};
	const struct frame *frame;
	size_t at = 0;
	uint16_t size;

	while ((frame = rig_next(WEST, &size)) != NULL) {
		assert_in_range(at + size - headers, at + 1, sizeof(reply));
		memcpy(reply + at, (const uint8_t *)&frame->ip + headers, size - headers);
		at += size - headers;
	}
	assert_int_equal(at, sizeof(reply));
	assert_int_equal(reply[0], ipv6 ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY);
	assert_memory_equal(reply + 4, ping + 4, sizeof(reply) - 4);
}

static void
a_ping_in_fragments_is_answered_or_counted(void **state __rte_unused)
{
	const uint64_t *drops;

	rig_start(WEST_BOTH "[neighbors]\nreachable_time = 1000s\n");
	drops = &rig_counters(WEST)->drops[DROP_LOCAL_FRAGMENT];
	rig_introduce(WEST, A);
	rig_introduce(WEST, A6);
	for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
		const uint64_t before = *drops;

		write_ping(ipv6);
		for (int i = 0; i < 5; i++)
			rig_receive(WEST, piece_of_ping(ipv6, (3 + 2 * i) % 5 * PIECE));
		expect_reply_in_pieces(ipv6);

		rig_receive(WEST, piece_of_ping(ipv6, 0));
		rig_receive(WEST, piece_of_ping(ipv6, 8));
		assert_int_equal(*drops, before + 2);
		rig_receive(WEST, piece_of_ping(ipv6, PIECE));
		rig_wait(2000);
		assert_int_equal(*drops, before + 3);
	}
	for (int round = 0; round < 20000; round++) {
		struct rte_mbuf *m = piece_of_ping(round / 100 % 2, random_below(5) * PIECE);

		if (random_below(4) == 0)
			mutate(is_ipv6(m) ? frame_of(m)->payload6 : (uint8_t *)&frame_of(m)->ip + 2,
			       6);
		rig_receive(WEST, is_ipv6(m) ? m : sealed(m));
		rig_discard_sent();
	}
	rig_wait(2000);
	assert_int_equal(rig->workers[0]->reassembly.count, 0);
}

int
run_icmp_cases(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_error_borrows_a_source_that_will_be_routed),
		RIG_TEST(an_error_follows_the_flow_that_it_quotes),
		RIG_TEST(next_hops_get_flows_by_their_weights),
		RIG_TEST(a_flood_takes_no_errors_from_other_hosts),
		RIG_TEST(a_ping_in_fragments_is_answered_or_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
