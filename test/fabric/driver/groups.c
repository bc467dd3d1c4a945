/* SPDX-License-Identifier: BSD-3-Clause */

/* Multicast: the three ways to listen, and sending to groups. The SA's records are the judge. */

#include <errno.h>

#include "fixture.h"

#define FULL_MEMBER 1
#define NON_MEMBER 2
#define SEND_ONLY 4

static struct rte_pmd_ipoib_addr
group_addr(const char *mgid)
{
	struct rte_pmd_ipoib_addr addr = {.qpn = {0xff, 0xff, 0xff}};

	unhex(mgid, addr.gid);
	return addr;
}

static int
is_joined(const char *mgid)
{
	const struct rte_pmd_ipoib_addr addr = group_addr(mgid);

	return rte_pmd_ipoib_group_is_joined(port, &addr);
}

static void
send_frame(const char *hex)
{
	uint8_t frame[256];

	port_send(mbuf_with(pool, frame, unhex(hex, frame)));
}

#define IPV4_GROUP(low) "ff12401bffff000000000000" low
#define IPV6_GROUP(low) "ff12601bffff0000" low

static void
the_api_joins_and_a_leave_spares_another_agent(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr group = group_addr(IPV4_GROUP("0f010101"));
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_mbuf *m;

	assert_int_equal(rte_pmd_ipoib_group_join(port, &group), 0);
	wait_until(is_joined(IPV4_GROUP("0f010101")) == 1);
	assert_int_equal(verbs_host_join_state(host, group.gid), FULL_MEMBER | NON_MEMBER);
	verbs_host_join_group(host, group.gid);

	/* The join outlasts a restart. */
	require(rte_eth_dev_stop(port) == 0);
	assert_int_equal(is_joined(IPV4_GROUP("0f010101")), 0);
	port_start(port);
	wait_until(is_joined(IPV4_GROUP("0f010101")) == 1);
	verbs_host_send(host, 1, BROADCAST_QPN, numbered_datagram(1, 64), 64);
	host_expect(numbered_datagram(1, 64), 64);
	m = port_receive();
	assert_int_equal(m->ol_flags, layout.rx_multicast);
	rte_pktmbuf_free(m);

	assert_int_equal(rte_pmd_ipoib_group_leave(port, &group), 0);
	verbs_host_send(host, 1, BROADCAST_QPN, numbered_datagram(2, 64), 64);
	host_expect(numbered_datagram(2, 64), 64);
	expect_native_traffic(peer);
	/* The host shares our port, and is still a member. */
	assert_int_equal(verbs_host_join_state(host, group.gid), FULL_MEMBER);
}

static void
only_this_links_groups_can_be_joined_and_only_so_many(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_info info = port_info(port);
	struct rte_pmd_ipoib_addr group = group_addr("ff12401b812300000000000000000001");
	rte_pmd_ipoib_peer_t peer;
	uint32_t joined = 0;

	assert_int_equal(rte_pmd_ipoib_group_join(port, &group), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_peer_open(port, &group, &peer), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_group_join(port, &info.addr), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_group_leave(port, &info.broadcast), -EINVAL);

	require(rte_eth_dev_stop(port) == 0);
	while (rte_pmd_ipoib_group_of_ipv4(&info, rte_cpu_to_be_32(0xef000000 + joined), &group) ==
		       0 &&
	       rte_pmd_ipoib_group_join(port, &group) == 0)
		joined++;
	assert_int_equal(joined, 4096);
	assert_int_equal(rte_pmd_ipoib_group_join(port, &group), -ENOSPC);
}

static bool
is_sent(rte_pmd_ipoib_peer_t peer)
{
	const struct rte_eth_stats before = port_stats(port);

	port_send(numbered_mbuf(peer, 1, 64));
	wait_until(port_stats(port).opackets + port_stats(port).oerrors >
		   before.opackets + before.oerrors);
	return port_stats(port).opackets > before.opackets;
}

static void
sending_creates_no_group_and_its_join_ends_when_idle(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr group = group_addr(IPV6_GROUP("0000000000000077"));
	rte_pmd_ipoib_peer_t peer;

	require(rte_pmd_ipoib_peer_open(port, &group, &peer) == 0);
	assert_false(is_sent(peer));
	assert_false(is_sent(peer));
	expect_xstat("tx_drop_no_group", 2);
	assert_int_equal(verbs_host_join_state(host, group.gid), 0);

	verbs_host_join_group(host, group.gid);
	wait_until(is_sent(peer));
	assert_true(host_expect(numbered_datagram(1, 64), 64)->has_grh);
	assert_int_equal(verbs_host_join_state(host, group.gid), FULL_MEMBER | SEND_ONLY);
	/* Sending is not listening. */
	assert_int_equal(is_joined(IPV6_GROUP("0000000000000077")), 0);

	wait_until(peer_info(peer).state == RTE_PMD_IPOIB_PEER_RESOLVING);
	wait_until(verbs_host_join_state(host, group.gid) == FULL_MEMBER);
	assert_true(is_sent(peer));
	host_expect(numbered_datagram(1, 64), 64);
	require(rte_eth_dev_stop(port) == 0);
	wait_until(verbs_host_join_state(host, group.gid) == FULL_MEMBER);
}

static void
a_listed_mac_joins_its_likely_groups_and_any_other_that_exists(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr unlikely = group_addr(IPV4_GROUP("08020304"));
	struct rte_ether_addr macs[65];

	verbs_host_join_group(host, unlikely.gid);
	unhex("01005e020304 3333000000fb 3333ff123456 0180c200000e", macs);
	assert_int_equal(rte_eth_dev_set_mc_addr_list(port, macs, 4), 0);
	wait_until(is_joined(IPV4_GROUP("00020304")) && is_joined(IPV4_GROUP("0f020304")) &&
		   is_joined(IPV4_GROUP("0f820304")) && is_joined(IPV4_GROUP("08020304")) &&
		   is_joined(IPV6_GROUP("00000000000000fb")) &&
		   is_joined(IPV6_GROUP("00000001ff123456")));
	assert_int_equal(verbs_host_join_state(host, group_addr(IPV4_GROUP("01020304")).gid), 0);

	assert_int_equal(rte_eth_dev_set_mc_addr_list(port, macs + 1, 1), 0);
	assert_int_equal(is_joined(IPV4_GROUP("0f020304")), 0);
	assert_int_equal(is_joined(IPV6_GROUP("00000000000000fb")), 1);
	for (size_t i = 0; i < RTE_DIM(macs); i++)
		macs[i] = macs[1];
	assert_int_equal(rte_eth_dev_set_mc_addr_list(port, macs, 65), -ENOSPC);
	assert_int_equal(rte_eth_dev_set_mc_addr_list(port, NULL, 0), 0);
	assert_int_equal(is_joined(IPV6_GROUP("00000000000000fb")), 0);
}

#define IGMP_TO(mac, ip) mac "020000000002 0800 46c00020 00004000 01020000 c0000202" ip "94040000"
#define UDP_TO_GROUP "4500001c 00000000 01110000 c0000201 e9858607 00010001 00080000"

static void
the_applications_reports_are_followed_even_while_the_link_is_down(void **state __rte_unused)
{
	uint8_t bytes[256];
	struct rte_mbuf *m;

	wait_until(is_joined(IPV4_GROUP("00000001")) && is_joined(IPV6_GROUP("0000000000000001")));
	run_command("softib link n1 down");
	wait_until(port_info(port).link_state != RTE_PMD_IPOIB_LINK_UP);
	send_frame(IGMP_TO("01005e058607", "e9858607") "16000000 e9858607");
	expect_xstat("tx_drop_link_down", 1);
	run_command("softib link n1 up");
	wait_until(is_joined(IPV4_GROUP("09858607")));

	/* Both ways, the group comes from the IP header, whose top bits the MAC lacks. */
	verbs_host_join_group(host, group_addr(IPV4_GROUP("09858607")).gid);
	verbs_host_send(host, 1, BROADCAST_QPN, bytes, unhex("08000000" UDP_TO_GROUP, bytes));
	host_expect(bytes, 32);
	m = port_receive();
	assert_hex_equal(rte_pktmbuf_mtod(m, void *), 6, "01005e058607");
	rte_pktmbuf_free(m);
	for (int i = 0; i < 20; i++) {
		send_frame("01005e058607 020000000002 0800" UDP_TO_GROUP);
		host_expect(bytes, 32);
	}
	/* None has come back: the host's next packet is the first to be received. */
	verbs_host_send(host, 1, port_qpn(port), bytes, 32);
	m = port_receive();
	assert_hex_equal(rte_pktmbuf_mtod(m, void *), 6, "020000000002");
	rte_pktmbuf_free(m);
	assert_int_equal(port_xstat(port, "rx_drop_own_multicast"), 0);

	send_frame(IGMP_TO("01005e000002", "e0000002") "17000000 e9858607");
	wait_until(!is_joined(IPV4_GROUP("09858607")));
}

#define RECORD_FROM(host)                                            \
	"01005e000016 0200000000" host                               \
	"0800 46c00020 00004000 01020000 c0000202 e0000016 94040000" \
	"22000000 00000001"

/* Reports are read in order, so once a later one has had its effect, this one has too. */
static void
report_and_wait(const char *frame)
{
	send_frame(frame);
	send_frame(RECORD_FROM("02") "04000000 ef0000ff");
	wait_until(is_joined(IPV4_GROUP("0f0000ff")));
	send_frame(RECORD_FROM("02") "03000000 ef0000ff");
	wait_until(!is_joined(IPV4_GROUP("0f0000ff")));
}

static void
a_group_is_left_with_its_last_listener(void **state __rte_unused)
{
	send_frame(RECORD_FROM("0a") "04000000 ef000001");
	send_frame(RECORD_FROM("0b") "04000000 ef000001");
	wait_until(is_joined(IPV4_GROUP("0f000001")));
	report_and_wait(RECORD_FROM("0a") "03000000 ef000001");
	assert_true(is_joined(IPV4_GROUP("0f000001")));
	report_and_wait(RECORD_FROM("0b") "03000000 ef000001");
	assert_false(is_joined(IPV4_GROUP("0f000001")));
}

static void
a_group_is_left_with_its_last_source(void **state __rte_unused)
{
	send_frame(RECORD_FROM("0a") "05000002 e8000001 c0000208 c0000209");
	wait_until(is_joined(IPV4_GROUP("08000001")));
	report_and_wait(RECORD_FROM("0a") "06000001 e8000001 c0000208");
	assert_true(is_joined(IPV4_GROUP("08000001")));
	report_and_wait(RECORD_FROM("0a") "06000001 e8000001 c0000209");
	assert_false(is_joined(IPV4_GROUP("08000001")));
}

static void
reports_to_one_group_cannot_take_all_the_room_for_held_packets(void **state __rte_unused)
{
	run_command("softib sm stop");
	for (int i = 0; i < 300; i++)
		send_frame(IGMP_TO("01005e000016", "e0000016") "22000000 00000000");
	expect_xstat("tx_drop_hold_full", 300 - HELD_PER_PEER);
	run_command("softib sm start");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		native_test(the_api_joins_and_a_leave_spares_another_agent),
		native_test(only_this_links_groups_can_be_joined_and_only_so_many),
		native_test(sending_creates_no_group_and_its_join_ends_when_idle),
		ethernet_test(a_listed_mac_joins_its_likely_groups_and_any_other_that_exists),
		ethernet_test(the_applications_reports_are_followed_even_while_the_link_is_down),
		ethernet_test(a_group_is_left_with_its_last_listener),
		ethernet_test(a_group_is_left_with_its_last_source),
		ethernet_test(reports_to_one_group_cannot_take_all_the_room_for_held_packets),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
