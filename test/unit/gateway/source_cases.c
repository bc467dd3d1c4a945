/* SPDX-License-Identifier: BSD-3-Clause */

/* Which source addresses an interface accepts, and which ranges are routed at all. */

#include "cases.h"
#include "tables/route.h"

#define QUIET "[forwarding]\nicmp_error_rate = 0\n"

enum {
	COMPUTE,
	STORAGE,
	UPLINK,
	SECOND_UPLINK
};

/* The first two interfaces and the third take the given keys. No port is opened. */
static struct plan *
site(const char *ipoib_keys, const char *uplink_keys)
{
	char text[2048];

	snprintf(
		text, sizeof(text),
		"[interface compute]\ndevice = net_ipoib0,pkey=1\naddress = 10.1.0.1/16\n"
		"address = 10.1.128.1/16\narp_source = 10.1.0.77\naddress = 2001:db8:1::1/64\n%s\n"
		"[interface storage]\ndevice = net_ipoib1,pkey=2\naddress = 10.2.0.1/24\n"
		"address = 240.2.0.1/24\naddress = 2001:db8:2::1/64\naddress = fe80::1/64\n%s\n"
		"[interface uplink]\ndevice = net_ring_0\naddress = 198.51.100.1/24\n"
		"address = 2001:db8:3::1/64\n%s\n"
		"[interface second]\ndevice = net_ring_1\naddress = 203.0.113.1/24\n"
		"[interface tenant]\ndevice = net_ipoib2,pkey=3\naddress = 10.9.0.1/16\ntable = t\n"
		"[routes]\nroute = 172.16.0.0/12 via 198.51.100.2\n"
		"route = 10.1.5.0/24 via 198.51.100.2\nroute = 10.1.6.0/24 via 10.1.0.6\n"
		"route = 10.3.0.0/16 via 10.1.0.3 via 10.2.0.3\n"
		"route = 2001:db8:1::5:0/112 via 2001:db8:3::2\nroute = ::/0 via 2001:db8:3::2\n",
		ipoib_keys, ipoib_keys, uplink_keys);
	return plan_create(good_config(text), NULL, NULL);
}

static void
free_site(struct plan *plan)
{
	struct config *config = (struct config *)plan->written;

	plan_free(plan);
	config_free(config);
}

static void
expect(const struct plan *plan, unsigned int iface, const char *source, enum drop verdict)
{
	const struct ip_addr addr = address(source);

	if (source_check(plan, plan->listed[iface], &addr, true) != verdict)
		fail_msg("%s on %s: expected %s", source, iface_name(plan->listed[iface]),
			 verdict == DROP_NONE ? "no drop" : drop_names[verdict]);
}

static void
ipoib_wants_a_route_back_by_default(void **state __rte_unused)
{
	struct plan *plan = site("", "");
	const struct ip_addr link_local = address("169.254.7.7");

	expect(plan, COMPUTE, "10.1.0.2", DROP_NONE);
	expect(plan, COMPUTE, "10.1.6.2", DROP_NONE);
	expect(plan, COMPUTE, "2001:db8:1::2", DROP_NONE);
	expect(plan, COMPUTE, "10.3.0.1", DROP_NONE);
	expect(plan, STORAGE, "10.3.0.1", DROP_NONE);
	expect(plan, COMPUTE, "10.2.0.2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, COMPUTE, "10.1.5.2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, COMPUTE, "192.0.2.2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, COMPUTE, "2001:db8:2::2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, COMPUTE, "2001:db8:7::2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, COMPUTE, "169.254.7.7", DROP_SOURCE_CHECK_FAILED);
	assert_int_equal(source_check(plan, plan->listed[COMPUTE], &link_local, false), DROP_NONE);
	free_site(plan);
}

static void
ethernet_refuses_only_the_fabrics_subnets_by_default(void **state __rte_unused)
{
	struct plan *plan = site("", "");

	expect(plan, UPLINK, "192.0.2.2", DROP_NONE);
	expect(plan, UPLINK, "203.0.113.2", DROP_NONE);
	expect(plan, UPLINK, "10.9.0.2", DROP_NONE);
	expect(plan, UPLINK, "10.3.0.2", DROP_NONE);
	expect(plan, UPLINK, "10.1.5.2", DROP_NONE);
	expect(plan, SECOND_UPLINK, "10.1.5.2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, UPLINK, "10.1.6.2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, UPLINK, "10.2.0.2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, UPLINK, "2001:db8:2::2", DROP_SOURCE_CHECK_FAILED);
	free_site(plan);
}

static void
the_key_chooses_the_check_but_never_admits_an_own_address(void **state __rte_unused)
{
	struct plan *plan = site("source_check = loose", "source_check = strict");

	expect(plan, COMPUTE, "172.16.0.2", DROP_NONE);
	expect(plan, COMPUTE, "192.0.2.2", DROP_SOURCE_CHECK_FAILED);
	expect(plan, UPLINK, "172.16.0.2", DROP_NONE);
	expect(plan, UPLINK, "203.0.113.2", DROP_SOURCE_CHECK_FAILED);
	free_site(plan);

	plan = site("source_check = no", "source_check = no");
	expect(plan, COMPUTE, "192.0.2.2", DROP_NONE);
	expect(plan, UPLINK, "10.2.0.2", DROP_NONE);
	expect(plan, UPLINK, "10.2.0.1", DROP_MARTIAN_SOURCE);
	expect(plan, UPLINK, "198.51.100.1", DROP_MARTIAN_SOURCE);
	expect(plan, COMPUTE, "2001:db8:3::1", DROP_MARTIAN_SOURCE);
	expect(plan, COMPUTE, "10.1.0.77", DROP_MARTIAN_SOURCE);
	expect(plan, STORAGE, "fe80::1", DROP_MARTIAN_SOURCE);
	expect(plan, COMPUTE, "fe80::1", DROP_BEYOND_SCOPE);
	free_site(plan);
}

static void
either_side_of_a_shared_subnet_is_a_route_back(void **state __rte_unused)
{
	struct plan *plan = plan_create(
		good_config("[interface a]\ndevice = net_ipoib0\naddress = 10.1.0.1/16\n"
			    "proxy_arp = yes\n[interface b]\ndevice = net_ring_0\n"
			    "address = 10.1.7.1/24\nproxy_arp = yes\n"),
		NULL, NULL);

	expect(plan, 0, "10.1.7.2", DROP_NONE);
	expect(plan, 1, "10.1.7.2", DROP_NONE);
	expect(plan, 1, "10.1.8.2", DROP_SOURCE_CHECK_FAILED);
	free_site(plan);
}

static void
expect_accepted(const struct plan *plan, const struct iface *iface, uint32_t family,
		ip_number_t number)
{
	const rte_be64_t halves[] = {rte_cpu_to_be_64(number >> 64), rte_cpu_to_be_64(number)};
	const struct ip_addr addr =
		family == AF_INET ? ip_addr_v4(htonl(number)) : ip_addr_v6((const uint8_t *)halves);

	if (source_check(plan, iface, &addr, true) != DROP_NONE)
		fail_msg("%s is in a range of %s", ip_addr_text(&addr).text, iface_name(iface));
}

/* Mistakes would show at a range's ends, or near the addresses that the config names. */
static void
expect_sound_ranges(const struct plan *plan, const struct iface *iface)
{
	static const char *const landmarks[] = {
		"10.1.0.0",	"10.1.5.0",	"10.1.6.0",	"10.1.128.0",	   "10.1.255.0",
		"10.2.0.0",	"198.51.100.0", "203.0.113.0",	"240.2.0.0",	   "127.0.0.0",
		"2001:db8:1::", "2001:db8:2::", "2001:db8:3::", "2001:db8:1::5:0", "fe80::"};
	const struct source_ranges *ranges = &plan->sources[iface->index];

	for (const struct ipv4_range *r = ranges->ipv4; r < ranges->ipv4 + ranges->ipv4_count;
	     r++) {
		expect_accepted(plan, iface, AF_INET, r->first);
		expect_accepted(plan, iface, AF_INET, r->first + r->span);
	}
	for (const struct ipv6_range *r = ranges->ipv6; r < ranges->ipv6 + ranges->ipv6_count;
	     r++) {
		expect_accepted(plan, iface, AF_INET6, r->first);
		expect_accepted(plan, iface, AF_INET6, r->first + r->span);
	}
	for (size_t i = 0; i < RTE_DIM(landmarks) * 256; i++) {
		struct ip_addr addr = address(landmarks[i / 256]);

		addr.bytes[ip_bits(&addr) / 8 - 1] = i % 256;
		if (ip_is_v6(&addr) && source_ranges_have_ipv6(ranges, addr.bytes))
			expect_accepted(plan, iface, AF_INET6, ipv6_number(addr.bytes));
		if (!ip_is_v6(&addr) && source_ranges_have_ipv4(ranges, addr.v4))
			expect_accepted(plan, iface, AF_INET, ntohl(addr.v4));
	}
}

static void
the_fast_loops_ranges_hold_usual_sources_and_no_refused_one(void **state __rte_unused)
{
	static const char *const keys[] = {"", "source_check = strict", "source_check = loose",
					   "source_check = no"};

	for (size_t i = 0; i < RTE_DIM(keys); i++) {
		struct plan *plan = site(keys[i], keys[i]);
		const struct source_ranges *ranges = plan->sources;

		for (unsigned int iface = 0; iface < plan->config->iface_count; iface++)
			expect_sound_ranges(plan, plan->listed[iface]);
		assert_true(source_ranges_have_ipv4(&ranges[COMPUTE], address("10.1.9.2").v4));
		assert_true(
			source_ranges_have_ipv6(&ranges[STORAGE], address("2001:db8:2::2").bytes));
		assert_true(i > 0 ||
			    source_ranges_have_ipv4(&ranges[UPLINK], address("192.0.2.2").v4));
		free_site(plan);
	}
}

/* Sends a whole burst, so that the vector loop sees it. One packet in it has the odd source. */
static unsigned int
forwarded_of_a_burst(const char *source, const char *odd_source, const char *destination)
{
	for (unsigned int i = 0; i < BURST_SIZE; i++)
		rig_offer(WEST, udp_frame(i == 13 ? odd_source : source, destination, 60));
	rig_run();
	return rig_discard_sent();
}

static void
a_refused_source_costs_its_burst_nothing_else(void **state __rte_unused)
{
	const char *a6 = "2001:db8:1::2", *b6 = "2001:db8:2::2";

	rig_start(WEST_SECTION "address = 2001:db8:1::1/64\nsource_check = strict\n" EAST_SECTION
			       "address = 2001:db8:2::1/64\n"
			       "[routes]\nroute = 10.0.0.0/8 via " A "\n"
			       "route = 10.9.0.0/16 via " B
			       "\nroute = 2001:db8:9:9::/64 via 2001:db8:2::2\n"
			       "route = 2001:db8:9::/48 via 2001:db8:1::2\n");
	rig_introduce(EAST, B);
	rig_introduce(EAST, b6);
	assert_int_equal(forwarded_of_a_burst(A, "10.0.0.1", B), BURST_SIZE);
	assert_int_equal(forwarded_of_a_burst(a6, "2001:db8:9::1", b6), BURST_SIZE);
	assert_int_equal(forwarded_of_a_burst("10.8.0.1", "10.9.0.1", B), BURST_SIZE - 1);
	assert_int_equal(forwarded_of_a_burst("2001:db8:9::1", "2001:db8:9:9::1", b6),
			 BURST_SIZE - 1);
	assert_int_equal(forwarded_of_a_burst(A, "198.51.100.1", B), BURST_SIZE - 1);
	assert_int_equal(forwarded_of_a_burst(a6, "2001:db8:1::1", b6), BURST_SIZE - 1);
	assert_int_equal(rig_counters(WEST)->drops[DROP_SOURCE_CHECK_FAILED], 2);
	assert_int_equal(rig_counters(WEST)->drops[DROP_MARTIAN_SOURCE], 2);
	expect_silent_drop(udp_frame("192.0.2.1", "198.51.100.1", 60), DROP_SOURCE_CHECK_FAILED);
}

static void
reserved_ranges_are_routed_only_where_they_are_named(void **state __rte_unused)
{
	const char *a6 = "2001:db8:1::2", *b6 = "fec0:0:0:2::2";

	rig_start(WEST_SECTION
		  "address = 2001:db8:1::1/64\n" EAST_SECTION "address = fec0:0:0:2::1/64\n"
		  "[routes]\nroute = default via " B "\nroute = 128.0.0.0/1 via " B "\n"
		  "route = 240.1.0.0/16 via " B "\nroute = 255.0.0.0/8 via " B "\n"
		  "route = default via fec0:0:0:2::2\nroute = fed0::/16 via fec0:0:0:2::2\n"
		  "route = 8000::/1 via fec0:0:0:2::2\n");
	rig_introduce(EAST, B);
	rig_introduce(EAST, b6);
	assert_int_equal(forwarded_of_a_burst(A, "240.1.0.9", "240.1.2.3"), BURST_SIZE);
	assert_int_equal(forwarded_of_a_burst(A, "240.2.0.9", "255.1.2.3"), BURST_SIZE - 1);
	assert_int_equal(forwarded_of_a_burst(a6, "fed0::9", b6), BURST_SIZE);
	assert_int_equal(forwarded_of_a_burst(a6, "fee0::9", "fed0::1"), BURST_SIZE - 1);
	assert_int_equal(forwarded_of_a_burst(A, A, "240.2.0.1"), 0);
	assert_int_equal(forwarded_of_a_burst(a6, a6, "fec0::1"), 0);
	assert_int_equal(forwarded_of_a_burst(a6, a6, "fe80::9"), 0);
	assert_int_equal(forwarded_of_a_burst(a6, a6, "::ffff:0:1"), 0);
	assert_int_equal(rig_counters(WEST)->drops[DROP_MARTIAN_DESTINATION], 4 * BURST_SIZE);
	assert_int_equal(forwarded_of_a_burst(A, A, "239.0.0.1"), 0);
	assert_int_equal(forwarded_of_a_burst(A, A, "255.255.255.255"), 0);
	assert_int_equal(forwarded_of_a_burst(a6, a6, "ff0e::1"), 0);
	assert_int_equal(rig_counters(WEST)->drops[DROP_NOT_UNICAST], 3 * BURST_SIZE);
}

static struct rte_mbuf *
stripped(struct rte_mbuf *m, uint16_t tag)
{
	m->ol_flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	m->vlan_tci = tag;
	return m;
}

static void
a_priority_tag_is_no_vlan(void **state __rte_unused)
{
	const uint16_t priority = 5 << 13;

	rig_start(WEST_SECTION "address = 2001:db8:1::1/64\n" EAST_SECTION
			       "address = 2001:db8:2::1/64\n" QUIET);
	rig_introduce(EAST, B);
	rig_introduce(EAST, "2001:db8:2::2");
	rig_receive(WEST, tagged(arp_frame(RTE_ARP_OP_REQUEST, A, "198.51.100.1"), priority));
	expect_for(rig_sent(WEST, sizeof(struct rte_arp_hdr)), A);
	rig_receive(WEST, tagged(udp_frame(A, B, 40), priority));
	expect_for(rig_sent(EAST, 40), B);
	rig_receive(WEST, tagged(udp_frame("2001:db8:1::2", "2001:db8:2::2", 60), 0));
	rig_sent(EAST, 60);
	for (unsigned int i = 0; i < BURST_SIZE; i++)
		rig_offer(WEST, stripped(udp_frame(A, B, 40), priority | i % 2));
	rig_run();
	assert_int_equal(rig_discard_sent(), BURST_SIZE / 2);
	assert_int_equal(rig_counters(WEST)->drops[DROP_UNKNOWN_ETHERTYPE], BURST_SIZE / 2);
}

int
run_source_cases(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ipoib_wants_a_route_back_by_default),
		cmocka_unit_test(ethernet_refuses_only_the_fabrics_subnets_by_default),
		cmocka_unit_test(the_key_chooses_the_check_but_never_admits_an_own_address),
		cmocka_unit_test(either_side_of_a_shared_subnet_is_a_route_back),
		cmocka_unit_test(the_fast_loops_ranges_hold_usual_sources_and_no_refused_one),
		RIG_TEST(a_refused_source_costs_its_burst_nothing_else),
		RIG_TEST(reserved_ranges_are_routed_only_where_they_are_named),
		RIG_TEST(a_priority_tag_is_no_vlan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
