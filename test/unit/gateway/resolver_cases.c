/* SPDX-License-Identifier: BSD-3-Clause */

/* Rivals for an address, next hops that die, proxy ARP's limits, and shares of the resolver. */

#include <rte_ethdev.h>

#include "cases.h"
#include "ports/monitor.h"
#include "resolver/state.h"

#define OWN "198.51.100.1"
#define OWN6 "2001:db8::1"
#define SPARE "198.51.100.254"
#define RIVAL "198.51.100.66"
#define RIVAL_MAC "02:01:c6:33:64:42"
#define ROUTER "203.0.113.254"
#define ROUTER6 "2001:db8:2::fe"
#define FAR "198.51.100.77"
#define ARP_SIZE sizeof(struct rte_arp_hdr)
#define ND_SIZE 72
#define TWO_SIDES                                                                                \
	WEST_SECTION "proxy_arp = yes\n[interface east]\ndevice = net_ring_1\nproxy_arp = yes\n" \
		     "address = 198.51.100.200/24\n"

static struct rte_mbuf *
arp_from(const char *mac_host, uint16_t opcode, const char *sender, const char *target)
{
	struct rte_mbuf *m = arp_frame(opcode, sender, target);

	((struct rte_arp_hdr *)&frame_of(m)->ip)->arp_data.arp_sha = mac_of(mac_host);
	return m;
}

static struct rte_mbuf *
nd_from(const char *mac_host, uint8_t type, const char *source, const char *target)
{
	struct nd_message message = {type,
				     type == ND_NEIGHBOR_ADVERT ? ADVERT_OVERRIDE : 0,
				     address(source),
				     ipv6_all_nodes,
				     address(target),
				     .has_link = true};

	message.link.addr.mac = mac_of(mac_host);
	return nd_frame(&message);
}

static void
expect_broadcast(unsigned int port, const char *sender, const char *target)
{
	assert_true(rte_is_broadcast_ether_addr(
		&expect_arp(port, RTE_ARP_OP_REQUEST, sender, target)->ether.dst_addr));
}

static void
expect_advertised(const char *own)
{
	struct nd_message message;

	assert_true(nd_decode(NULL, &rig_sent(WEST, ND_SIZE)->ip6, ND_SIZE, &message));
	assert_string_equal(ip_addr_text(&message.target).text, own);
	assert_true(message.type == ND_NEIGHBOR_ADVERT && (message.flags & ADVERT_OVERRIDE) != 0);
	assert_true(ip_addr_equal(&message.destination, &ipv6_all_nodes));
}

static void
an_address_is_defended_at_once_and_then_every_ten_seconds(void **state __rte_unused)
{
	rig_start(WEST_SECTION);
	rig_receive(WEST, arp_from(RIVAL, RTE_ARP_OP_REQUEST, OWN, OWN));
	expect_broadcast(WEST, OWN, OWN);
	for (int i = 0; i < 99; i++) {
		rig_wait(100);
		expect_silent_drop(arp_from(RIVAL, RTE_ARP_OP_REPLY, OWN, A),
				   DROP_ARP_ADDRESS_CONFLICT);
	}
	assert_int_equal(rig_logged(RIVAL_MAC " claims the gateway's address " OWN), 1);
	rig_wait(100);
	expect_broadcast(WEST, OWN, OWN);
	rig_wait(30000);
	assert_int_equal(rig_discard_sent(), 0);
}

static void
an_ipv6_address_is_defended_too(void **state __rte_unused)
{
	rig_start(WEST_SECTION "address = " OWN6 "/64\n");
	rig_receive(WEST, nd_from(RIVAL, ND_NEIGHBOR_ADVERT, OWN6, OWN6));
	expect_advertised(OWN6);
	rig_wait(10000);
	rig_receive(WEST, nd_from(RIVAL, ND_NEIGHBOR_SOLICIT, OWN6, "2001:db8::7"));
	expect_advertised(OWN6);
	assert_int_equal(rig_logged(RIVAL_MAC " claims the gateway's address " OWN6), 2);
}

static void
a_neighbor_that_moves_is_logged_at_a_limited_rate(void **state __rte_unused)
{
	rig_start(WEST_SECTION "address = " OWN6 "/64\n");
	rig_introduce(WEST, "2001:db8::2");
	rig_receive(WEST, nd_from(RIVAL, ND_NEIGHBOR_ADVERT, "2001:db8::2", "2001:db8::2"));
	assert_int_equal(rig_logged("2001:db8::2 has moved from 02:01:00:00:00:02 to " RIVAL_MAC),
			 1);
	rig_introduce(WEST, A);
	for (int i = 0; i < 100; i++)
		rig_receive(WEST, arp_from(i % 2 == 0 ? RIVAL : A, RTE_ARP_OP_REQUEST, A, A));
	assert_in_range(rig_logged(A " has moved"), 1, 10);
	assert_int_equal(rig_counters(WEST)->events[COUNT_NEIGHBORS_MOVED], 101);
	rig_wait(1000);
	rig_receive(WEST, arp_from(RIVAL, RTE_ARP_OP_REQUEST, A, A));
	assert_int_equal(rig_logged("lines like the next were left out"), 1);
}

static void
broadcasts_come_from_the_arp_source(void **state __rte_unused)
{
	rig_start(WEST_SECTION "arp_source = " SPARE "\n" EAST_SECTION);
	rig_introduce(EAST, B);
	rig_receive(EAST, udp_frame(B, A, 40));
	expect_broadcast(WEST, SPARE, A);
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REPLY, A, SPARE));
	expect_for(rig_sent(WEST, 40), A);
	assert_int_equal(rig_neighbor(WEST, A)->state, NEIGHBOR_REACHABLE);

	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, "0.0.0.0", SPARE));
	expect_arp(WEST, RTE_ARP_OP_REPLY, SPARE, "0.0.0.0");
	rig_receive(WEST, arp_from(RIVAL, RTE_ARP_OP_REQUEST, SPARE, SPARE));
	expect_broadcast(WEST, SPARE, SPARE);
	assert_int_equal(rig_logged("claims the gateway's address " SPARE), 1);
	rig_receive(EAST, udp_frame(B, SPARE, 40));
	expect_for(rig_sent(EAST, 68), B);
	assert_null(rig_neighbor(WEST, SPARE));
}

static void
a_lone_next_hop_is_logged_when_it_dies_and_when_it_returns(void **state __rte_unused)
{
	rig_start(WEST_SECTION EAST_SECTION
		  "address = 2001:db8:2::1/64\n[routes]\nroute = default via " ROUTER
		  "\nroute = ::/0 via " ROUTER6 "\n");
	rig_answer(EAST, ROUTER);
	rig_answer(EAST, ROUTER6);
	rig_logged("");
	/* They send, but do not receive. */
	for (int second = 1; second <= 8; second++) {
		rig_wait(1000);
		rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, ROUTER, "203.0.113.1"));
		rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, ROUTER, ROUTER));
		rig_receive(EAST, nd_from(ROUTER6, ND_NEIGHBOR_SOLICIT, ROUTER6, "2001:db8:2::1"));
		rig_receive(EAST, nd_from(ROUTER6, ND_NEIGHBOR_ADVERT, ROUTER6, ROUTER6));
		assert_int_equal(rig_logged("does not answer"), second == 4 ? 2 : 0);
	}
	assert_int_equal(rig_neighbor(EAST, ROUTER)->state, NEIGHBOR_FAILED);
	assert_int_equal(rig_neighbor(EAST, ROUTER6)->state, NEIGHBOR_FAILED);
	rig_answer(EAST, ROUTER);
	assert_int_equal(rig_logged("interface east: next hop " ROUTER " answers again"), 1);
}

/* Linux gives no link address in its answer to a unicast solicitation. */
static void
a_dead_ipv6_next_hop_that_is_asked_back_returns_at_once(void **state __rte_unused)
{
	const struct nd_message answer = {.type = ND_NEIGHBOR_ADVERT,
					  .flags = ADVERT_SOLICITED,
					  .source = address(ROUTER6),
					  .destination = address("2001:db8:2::1"),
					  .target = address(ROUTER6)};

	rig_start(WEST_SECTION EAST_SECTION
		  "address = 2001:db8:2::1/64\n[routes]\nroute = ::/0 via " ROUTER6 "\n");
	rig_wait(5000);
	rig_receive(EAST, nd_frame(&answer));
	assert_int_equal(rig_counters(EAST)->drops[DROP_ND_BAD_SENDER], 1);
	rig_receive(EAST, nd_from(ROUTER6, ND_NEIGHBOR_SOLICIT, ROUTER6, "2001:db8:2::1"));
	assert_true(rig_neighbor(EAST, ROUTER6)->is_dead);
	rig_receive(EAST, nd_frame(&answer));
	assert_int_equal(rig_neighbor(EAST, ROUTER6)->state, NEIGHBOR_REACHABLE);
}

static void
a_known_host_behind_a_dead_link_draws_an_error(void **state __rte_unused)
{
	rig_start(WEST_SECTION EAST_SECTION);
	rig_introduce(WEST, A);
	rig_introduce(EAST, B);
	rte_eth_dev_set_link_down(EAST);
	monitor_poll(rig);
	rig_run();
	rig_receive(WEST, udp_frame(A, B, 40));
	expect_for(rig_sent(WEST, 68), A);
	assert_int_equal(rig_counters(EAST)->drops[DROP_LINK_DOWN], 1);
	rte_eth_dev_set_link_up(EAST);
	monitor_poll(rig);
	rig_run();
	rig_discard_sent();
	rig_receive(WEST, udp_frame(A, B, 40));
	expect_for(rig_sent(EAST, 40), B);
}

static void
a_host_that_moves_across_may_keep_its_address(void **state __rte_unused)
{
	rig_start(TWO_SIDES);
	rig_introduce(EAST, FAR);
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, "0.0.0.0", FAR));
	expect_for(expect_arp(EAST, RTE_ARP_OP_REQUEST, "198.51.100.200", FAR), FAR);
	rig_answer(EAST, FAR);
	expect_arp(WEST, RTE_ARP_OP_REPLY, FAR, "0.0.0.0");

	rig_receive(WEST, arp_from(FAR, RTE_ARP_OP_REQUEST, "0.0.0.0", FAR));
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, FAR));
	rig_wait(4000);
	assert_int_equal(rig_counters(WEST)->events[COUNT_PROXY_ARP_REPLIES_SENT], 1);
}

/* As a switch between the two ports would, for broadcasts. */
static void
pass_across(unsigned int from, unsigned int to)
{
	const struct frame *frame;
	uint16_t size;

	while ((frame = rig_next(from, &size)) != NULL) {
		struct rte_mbuf *m = new_mbuf();

		size += sizeof(frame->ether);
		memcpy(rte_pktmbuf_append(m, size), frame, size);
		rig_receive(to, m);
	}
}

static void
two_sides_on_one_link_stand_in_for_nobody(void **state __rte_unused)
{
	const uint64_t *events;

	rig_start(TWO_SIDES);
	events = rig_counters(WEST)->events;
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, FAR));
	pass_across(EAST, WEST);
	rig_answer(EAST, FAR);
	assert_int_equal(rig_logged("interfaces west and east are on one link"), 1);
	for (int second = 0; second < 100; second++) {
		rig_wait(1000);
		pass_across(EAST, WEST);
		rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, FAR));
		rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, "198.51.100.200"));
		assert_int_equal(rig_discard_sent(), 0);
	}
	assert_int_equal(events[COUNT_PROXY_ARP_REPLIES_SENT] + rig_logged(""), 0);

	/* The switch parts them. */
	rig_wait(40000);
	rig_receive(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, FAR));
	rig_answer(EAST, FAR);
	assert_int_equal(events[COUNT_PROXY_ARP_REPLIES_SENT], 1);
}

static struct ip_text
numbered(const char *base, unsigned int number)
{
	const struct ip_addr addr = ip_addr_v4(htonl(ntohl(address(base).v4) + number));

	return ip_addr_text(&addr);
}

/* Takes what a port has sent. Says how often that asked everybody for a host or, given NULL, any.
 */
static unsigned int
broadcasts_for(unsigned int port, const char *host)
{
	const struct frame *frame;
	struct arp_message arp;
	unsigned int count = 0;
	uint16_t size;

	while ((frame = rig_next(port, &size)) != NULL)
		count += rte_is_broadcast_ether_addr(&frame->ether.dst_addr) &&
			 arp_decode(LINK_ETHERNET, &frame->ip, size, &arp) &&
			 (host == NULL || arp.target_ip == address(host).v4);
	return count;
}

static void
a_next_hop_that_is_long_dead_is_asked_seldom_unless_routes_avoid_it(void **state __rte_unused)
{
	rig_start(WEST_SECTION EAST_SECTION
		  "[interface north]\ndevice = net_ring_2\naddress = 192.0.2.1/24\n"
		  "[routes]\nroute = 10.1.0.0/16 via " ROUTER "\n"
		  "route = 10.2.0.0/16 via 192.0.2.8 via 192.0.2.9\n");
	rig_wait(20000);
	assert_int_equal(broadcasts_for(EAST, ROUTER), 20);
	rig_wait(20000);
	rig_discard_sent();
	rig_wait(300000);
	assert_int_equal(broadcasts_for(EAST, ROUTER), 30);
	assert_int_equal(broadcasts_for(NORTH, "192.0.2.8"), 300);
	rig_receive(WEST, udp_frame(A, "10.1.0.1", 40));
	assert_int_equal(broadcasts_for(EAST, ROUTER), 1);
	rig_answer(EAST, ROUTER);
	expect_for(rig_sent(EAST, 40), ROUTER);
}

/* 10,000 addresses a second. */
static void
scan_for(unsigned int ms)
{
	static unsigned int scanned;

	for (; ms > 0; ms -= 10) {
		rig_wait(10);
		for (int i = 0; i < 100; i++)
			rig_receive(WEST, udp_frame(A, numbered("198.18.1.0", scanned++).text, 40));
	}
}

static void
a_scan_leaves_requests_for_everybody_else(void **state __rte_unused)
{
	const char *known = "198.18.0.7";

	rig_start(WEST_SECTION "[interface east]\ndevice = net_ring_1\naddress = 198.18.0.1/15\n"
			       "[interface north]\ndevice = net_ring_2\naddress = 192.0.2.1/24\n"
			       "[forwarding]\nicmp_error_rate = 0\n");
	rig_introduce(EAST, known);
	for (int second = 0; second < 2; second++) {
		scan_for(1000);
		assert_in_range(broadcasts_for(EAST, NULL), 900, second == 0 ? 2010 : 1100);
	}
	rig_receive(WEST, udp_frame("198.51.100.3", "198.18.0.9", 40));
	assert_int_equal(broadcasts_for(EAST, "198.18.0.9"), 1);
	rig_receive(WEST, udp_frame(A, "192.0.2.9", 40));
	assert_int_equal(broadcasts_for(NORTH, "192.0.2.9"), 1);
	resolver_request_probe(rig->resolver, &rig_neighbor(EAST, known)->key);
	scan_for(1100);
	assert_int_equal(broadcasts_for(EAST, known), 1);
	/* The scanner's packets have come and gone, and the other sender's still waits. */
	rig_discard_sent();
	rig_answer(EAST, "198.18.0.9");
	expect_for(rig_sent(EAST, 40), "198.18.0.9");
}

static void
one_host_cannot_fill_the_neighbor_table(void **state __rte_unused)
{
	rig_start(WEST_SECTION EAST_SECTION "[neighbors]\nlimit = 64\n");
	for (unsigned int i = 10; i < 100; i++) {
		const struct ip_text host = numbered("203.0.113.0", i);

		rig_receive(EAST, arp_from(B, RTE_ARP_OP_REQUEST, host.text, "203.0.113.1"));
		rig_receive(WEST, udp_frame(A, host.text, 40));
	}
	rig_discard_sent();
	rig_introduce(WEST, A);
	rig_introduce(EAST, "203.0.113.200");
	rig_receive(WEST, udp_frame(A, "203.0.113.200", 40));
	expect_for(rig_sent(EAST, 40), "203.0.113.200");
	rig_receive(EAST, udp_frame("203.0.113.200", A, 40));
	expect_for(rig_sent(WEST, 40), A);
}

static void
one_sender_or_interface_cannot_fill_the_resolvers_ring(void **state __rte_unused)
{
	const uint64_t *busy;
	uint64_t before;

	rig_start(WEST_SECTION EAST_SECTION);
	busy = &rig_counters(EAST)->drops[DROP_RESOLVER_BUSY];
	for (unsigned int i = 0; i < RESOLVER_RING_SIZE; i++) {
		rig_receive_while_busy(WEST, udp_frame(A, "203.0.113.9", 40));
		rig_receive_while_busy(EAST, arp_frame(RTE_ARP_OP_REQUEST, B, "203.0.113.1"));
	}
	before = *busy;
	rig_receive_while_busy(WEST, udp_frame("198.51.100.3", "203.0.113.8", 40));
	rig_receive_while_busy(EAST, arp_frame(RTE_ARP_OP_REQUEST, "203.0.113.3", "203.0.113.1"));
	assert_true(before > RESOLVER_RING_SIZE && *busy == before);

	for (unsigned int i = 0; i < 200; i++)
		rig_receive_while_busy(
			EAST, arp_frame(RTE_ARP_OP_REQUEST, numbered("203.0.113.10", i).text, B));
	assert_true(*busy > before);
	rig_receive_while_busy(WEST, arp_frame(RTE_ARP_OP_REQUEST, A, OWN));
	rig_run();
	assert_non_null(rig_neighbor(WEST, A));
}

/* Has a queue pair on one InfiniBand port claim new link addresses. Says how many it may. */
static unsigned int
claim_links(uint8_t qpn, unsigned int count)
{
	struct worker *worker = rig->workers[RESOLVER_WORKER];
	const struct neighbor_key key = {address(A), WEST};
	struct rte_mbuf *m = new_mbuf();
	unsigned int allowed = 0;

	*rte_pmd_ipoib_mbuf_sender(m, &worker->ipoib_layout) =
		(struct rte_pmd_ipoib_sender){.lid = htons(7), .qpn = {0, 1, qpn}};
	worker->ifaces[WEST].framing = FRAMING_IPOIB;
	for (unsigned int i = 0; i < count; i++)
		allowed += budget_allows_link(rig->resolver, &key,
					      &(union link_addr){.ipoib.qpn = {qpn, i >> 8, i}}, m);
	worker->ifaces[WEST].framing = FRAMING_ETHERNET;
	rte_pktmbuf_free(m);
	return allowed;
}

static void
a_virtual_function_cannot_lock_out_the_others_of_its_port(void **state __rte_unused)
{
	rig_start(WEST_SECTION);
	assert_int_equal(claim_links(1, 1000), 100);
	for (uint8_t qpn = 2; qpn < 128; qpn++)
		assert_int_equal(claim_links(qpn, 1), 1);
}

int
run_resolver_cases(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_address_is_defended_at_once_and_then_every_ten_seconds),
		RIG_TEST(an_ipv6_address_is_defended_too),
		RIG_TEST(a_neighbor_that_moves_is_logged_at_a_limited_rate),
		RIG_TEST(broadcasts_come_from_the_arp_source),
		RIG_TEST(a_lone_next_hop_is_logged_when_it_dies_and_when_it_returns),
		RIG_TEST(a_dead_ipv6_next_hop_that_is_asked_back_returns_at_once),
		RIG_TEST(a_known_host_behind_a_dead_link_draws_an_error),
		RIG_TEST(a_host_that_moves_across_may_keep_its_address),
		RIG_TEST(two_sides_on_one_link_stand_in_for_nobody),
		RIG_TEST(a_next_hop_that_is_long_dead_is_asked_seldom_unless_routes_avoid_it),
		RIG_TEST(a_scan_leaves_requests_for_everybody_else),
		RIG_TEST(a_virtual_function_cannot_lock_out_the_others_of_its_port),
		RIG_TEST(one_host_cannot_fill_the_neighbor_table),
		RIG_TEST(one_sender_or_interface_cannot_fill_the_resolvers_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
