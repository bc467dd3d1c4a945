/* SPDX-License-Identifier: BSD-3-Clause */

/* What must not disturb a flow that is resolved: reloads, and load. */

#include "cases.h"
#include "control/reload.h"
#include "log.h"
#include "sizing.h"

#define BASE WEST_SECTION EAST_SECTION
#define CROWD 10000

static int
reload(const char *config)
{
	struct config *read = good_config(config);
	int ret = reload_check(rig, read);

	if (ret == 0)
		ret = reload_apply(rig, read);
	else
		config_free(read);
	rig_run();
	rig_discard_sent();
	return ret;
}

static void
expect_forwarded(const char *destination, unsigned int port, const char *neighbor)
{
	rig_receive(WEST, udp_frame(A, destination, 40));
	expect_for(rig_sent(port, 40), neighbor);
}

static void
a_reload_keeps_neighbors_and_counters(void **state __rte_unused)
{
	rig_start(BASE "[forwarding]\nicmp_error_rate = 0\n");
	rig_introduce(EAST, B);
	expect_silent_drop(udp_frame(A, "192.0.2.1", 40), DROP_NO_ROUTE);
	assert_int_equal(
		reload("[interface north]\ndevice = net_ring_2\naddress = 198.18.0.1/16\n" BASE
		       "[routes]\nroute = default via " B "\n"),
		0);
	assert_int_equal(rig_counters(1)->drops[DROP_NO_ROUTE], 1);
	expect_forwarded(B, EAST, B);
	expect_forwarded("192.0.2.1", EAST, B);
	rig_receive(NORTH, arp_frame(RTE_ARP_OP_REQUEST, "198.18.7.7", "198.18.0.1"));
	rig_discard_sent();
	expect_forwarded("198.18.7.7", NORTH, "198.18.7.7");

	/* An interface goes with a packet held for it, and a neighbour's address becomes our own.
	 */
	rig_receive(WEST, udp_frame(A, "198.18.9.9", 40));
	assert_int_equal(reload(BASE "address = " B "/24\n[forwarding]\nicmp_error_rate = 0\n"), 0);
	assert_null(rig_neighbor(EAST, B));
	expect_silent_drop(udp_frame(A, B, 40), DROP_LOCAL_NO_SERVICE);
	expect_silent_drop(udp_frame(A, "198.18.7.7", 40), DROP_NO_ROUTE);
}

static void
a_reload_that_fails_changes_nothing(void **state __rte_unused)
{
	static const char *const cases[][2] = {
		{WEST_SECTION "[interface a]\ndevice = net_ring_2\naddress = 192.0.2.1/24\n"
			      "[interface b]\ndevice = net_bogus0\naddress = 198.18.0.1/24\n",
		 "no driver for 'net_bogus0'"},
		{WEST_SECTION "[eal]\noptions = -l 1\n", "[eal] can change only at a restart"},
		{WEST_SECTION "[neighbors]\nlimit = 9\n", "'limit'"},
	};

	rig_start(BASE);
	rig_introduce(EAST, B);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(reload(cases[i][0]), -1);
		assert_non_null(strstr(log_last_failure(), cases[i][1]));
		assert_false(rig->ports[NORTH].is_open);
		expect_forwarded(B, EAST, B);
	}
}

static void
a_renamed_interface_keeps_all_that_it_had(void **state __rte_unused)
{
	const struct iface *renamed;

	rig_start(BASE "address = 2001:db8::1/64\n");
	rig_introduce(EAST, B);
	expect_forwarded(B, EAST, B);
	/* The two even swap their names. */
	assert_int_equal(reload("[interface east]\ndevice = net_ring_0\naddress = 198.51.100.1/24\n"
				"[interface west]\ndevice = vdev:net_ring_1\n"
				"address = 203.0.113.1/24\naddress = 2001:db8::1/64\n"),
			 0);
	renamed = plan_find_iface(gateway_plan(rig), "west");
	assert_int_equal(renamed->index, EAST);
	assert_int_equal(iface_address_status(renamed, 1), ADDRESS_USABLE);
	assert_non_null(rig_neighbor(EAST, B));
	expect_forwarded(B, EAST, B);
}

static void
the_estimate_covers_the_memory_that_is_taken(void **state __rte_unused)
{
	static const char *const files[] = {
		BASE,
		BASE "mtu = 9000\nrx_descriptors = 4096\n",
		BASE "[neighbors]\nlimit = 100000\n",
	};

	for (size_t i = 0; i < RTE_DIM(files); i++) {
		const size_t before = eal_memory_in_use();
		unsigned long mib;

		rig_start(files[i]);
		mib = (eal_memory_in_use() - before) >> 20;
		assert_in_range(sizing_of(rig->config, 1, false).mib, mib + 1, mib * 3 / 2 + 16);
		rig_stop(NULL);
	}
}

static struct ip_text
host(unsigned int number)
{
	const struct ip_addr addr = ip_addr_v4(htonl(ntohl(address("198.18.0.0").v4) + number));

	return ip_addr_text(&addr);
}

/* Takes what EAST sent. Hosts below the limit answer ARP. Counts the packets to B and to others. */
static void
play_hosts(unsigned int live_limit, unsigned int *to_b, unsigned int *to_crowd)
{
	const struct frame *frame;
	struct arp_message arp;
	uint16_t size;

	while ((frame = rig_next(EAST, &size)) != NULL) {
		if (!arp_decode(LINK_ETHERNET, &frame->ip, size, &arp))
			++*(frame->ip.dst_addr == address(B).v4 ? to_b : to_crowd);
		else if (arp.target_ip == address(B).v4)
			rig_offer(EAST, arp_frame(RTE_ARP_OP_REPLY, B, "203.0.113.1"));
		else if ((ntohl(arp.target_ip) & UINT16_MAX) < live_limit)
			rig_offer(EAST, arp_frame(RTE_ARP_OP_REPLY,
						  host(ntohl(arp.target_ip) & UINT16_MAX).text,
						  "198.18.0.1"));
	}
	rig_discard_sent();
}

/* The first 10,000 hosts of the scan answer. B's entry ages and is probed meanwhile. */
static void
a_scan_of_a_whole_subnet_costs_a_flow_nothing(void **state __rte_unused)
{
	unsigned int sent = 0, to_b = 0, to_crowd = 0;
	size_t memory;

	rig_start(BASE "address = 198.18.0.1/16\n[neighbors]\nreachable_time = 2s\nsolicit_rate = "
		       "1000000\n");
	rig_introduce(EAST, B);
	memory = eal_memory_in_use();
	for (unsigned int number = 2; number < UINT16_MAX; number++) {
		rig_offer(WEST, udp_frame(A, host(number).text, 40));
		if (number % 128 != 0)
			continue;
		rig_offer(WEST, udp_frame(A, B, 40));
		sent++;
		rig_wait(10);
		play_hosts(2 + CROWD, &to_b, &to_crowd);
	}
	rig_run();
	assert_int_equal(to_b, sent);
	assert_int_equal(to_crowd, CROWD);
	assert_in_range(rte_mempool_in_use_count(test_pool), 1, CONFIG_MAX_HELD);
	assert_int_equal(eal_memory_in_use(), memory);
	assert_int_equal(rig_counters(EAST)->drops[DROP_RESOLVER_BUSY], 0);
}

int
run_reload_cases(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_reload_keeps_neighbors_and_counters),
		RIG_TEST(a_reload_that_fails_changes_nothing),
		RIG_TEST(a_renamed_interface_keeps_all_that_it_had),
		cmocka_unit_test(the_estimate_covers_the_memory_that_is_taken),
		RIG_TEST(a_scan_of_a_whole_subnet_costs_a_flow_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
