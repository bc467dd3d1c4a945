/* SPDX-License-Identifier: BSD-3-Clause */

/* Paths, held packets, link state and the port's life cycle. The port is on node n1. */

#include <errno.h>
#include <sys/resource.h>

#include "fixture.h"
#include "start_eal.h"

static void
held_packets_leave_in_order_with_no_further_burst(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	run_command("softib sm stop");
	peer = peer_at(verbs_host_addr(host, 0));
	for (uint32_t i = 0; i < HELD_PER_PEER + 2; i++)
		port_send(numbered_mbuf(peer, i, 100 + i));
	assert_int_equal(peer_info(peer).state, RTE_PMD_IPOIB_PEER_RESOLVING);
	assert_int_equal(port_xstat(port, "tx_held"), HELD_PER_PEER);
	assert_int_equal(port_xstat(port, "tx_drop_hold_full"), 2);
	/* Releasing the handle does not lose what was accepted. */
	assert_int_equal(rte_pmd_ipoib_peer_release(port, peer), 0);

	run_command("softib sm start");
	for (uint32_t i = 0; i < HELD_PER_PEER; i++)
		host_expect(numbered_datagram(i, 100 + i), 100 + i);
	wait_until(port_stats(port).opackets == HELD_PER_PEER);
}

static void
a_stream_is_not_reordered_as_it_leaves_the_detour(void **state __rte_unused)
{
	/* The path is known, so nothing is dropped. Each new handle still starts on the detour. */
	const rte_pmd_ipoib_peer_t keeps_path = ready_peer(0);

	for (int round = 0; round < 40; round++) {
		const rte_pmd_ipoib_peer_t peer = peer_at(verbs_host_addr(host, 0));
		uint32_t i = 0;

		for (; i < HELD_PER_PEER; i++)
			port_send(numbered_mbuf(peer, i, 64));
		wait_until(peer_info(peer).state == RTE_PMD_IPOIB_PEER_READY);
		for (; i < 600; i++)
			port_send(numbered_mbuf(peer, i, 64));
		for (i = 0; i < 600; i++)
			host_expect(numbered_datagram(i, 64), 64);
		assert_int_equal(rte_pmd_ipoib_peer_release(port, peer), 0);
	}
	assert_in_range(port_xstat(port, "tx_held"), 1, 40 * 3 * HELD_PER_PEER);
	expect_native_traffic(keeps_path);
}

static void
a_new_interface_on_a_known_port_has_its_path_checked(void **state __rte_unused)
{
	struct rte_pmd_ipoib_addr on_n2 = verbs_host_addr(host, 0);
	rte_pmd_ipoib_peer_t first;

	on_n2.gid[15]++;
	first = peer_at(on_n2);
	wait_until(peer_info(first).state == RTE_PMD_IPOIB_PEER_READY);
	/* Our port gets no event for this. */
	run_command("softib link n2 down");
	on_n2.qpn[2]++;
	peer_at(on_n2);
	wait_until(peer_info(first).state == RTE_PMD_IPOIB_PEER_UNREACHABLE);
	run_command("softib link n2 up");
}

static void
a_passing_lack_of_descriptors_does_not_fail_the_port(void **state __rte_unused)
{
	struct rlimit limit;

	require(rte_eth_dev_stop(port) == 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0);
	/* Starting reads the P_Key table from files. poll() too is bound by this limit. */
	require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, limit.rlim_max}) == 0);
	assert_int_equal(rte_eth_dev_start(port), 0);
	require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	wait_until(port_info(port).link_state == RTE_PMD_IPOIB_LINK_UP);
	expect_native_traffic(ready_peer(0));
}

static void
dead_peers_stall_nobody(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t dead = RTE_PMD_IPOIB_PEER_NONE;

	for (uint32_t i = 0; i < 500; i++) {
		dead = peer_without_path(i);
		port_send(numbered_mbuf(dead, i, 64));
	}
	expect_native_traffic(peer_at(verbs_host_addr(host, 0)));
	expect_xstat("tx_drop_no_path", 500);
	assert_int_equal(peer_info(dead).state, RTE_PMD_IPOIB_PEER_UNREACHABLE);
	port_send(numbered_mbuf(dead, 0, 64));
	expect_xstat("tx_drop_no_path", 501);
}

static void
without_an_sm_known_paths_work_and_held_packets_are_bounded(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t known = ready_peer(0);

	run_command("softib sm stop");
	assert_int_equal(rte_pmd_ipoib_peer_refresh(port, known), 0);
	for (uint32_t i = 0; i < 1100; i++)
		port_send(numbered_mbuf(peer_without_path(i), i, 64));
	assert_int_equal(port_xstat(port, "tx_drop_hold_full"), 100);
	wait_until(port_stats(port).oerrors == 1100);
	assert_true(port_xstat(port, "tx_drop_hold_timeout") > 0);
	assert_true(port_xstat(port, "sa_timeouts") > 0);
	expect_native_traffic(known);
	assert_int_equal(port_info(port).link_state, RTE_PMD_IPOIB_LINK_UP);
	run_command("softib sm start");
}

/* More are lost than all the driver's agents hold. The kernel keeps each for 30 s. */
static void
lost_queries_do_not_hold_up_later_ones(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peers[32];

	run_command("softib fault n1 sa-loss 100");
	for (uint32_t round = 0; round < 40; round++) {
		const uint64_t queries = port_xstat(port, "sa_queries");

		for (uint32_t i = 0; i < RTE_DIM(peers); i++)
			peers[i] = peer_without_path(round * RTE_DIM(peers) + i);
		wait_until(port_xstat(port, "sa_queries") >= queries + RTE_DIM(peers));
		for (uint32_t i = 0; i < RTE_DIM(peers); i++)
			assert_int_equal(rte_pmd_ipoib_peer_release(port, peers[i]), 0);
	}
	run_command("softib fault n1 clear");
	expect_native_traffic(ready_peer(0));
}

static void
the_link_follows_the_cable(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_eth_link link;

	run_command("softib link n1 down");
	wait_until(peer_info(peer).state == RTE_PMD_IPOIB_PEER_RESOLVING);
	assert_int_equal(port_info(port).link_state, RTE_PMD_IPOIB_LINK_PORT_DOWN);
	assert_int_equal(rte_eth_link_get_nowait(port, &link), 0);
	assert_int_equal(link.link_status, RTE_ETH_LINK_DOWN);
	port_send(numbered_mbuf(peer, 1, 64));
	expect_xstat("tx_drop_link_down", 1);

	run_command("softib link n1 up");
	wait_until(rte_eth_link_get_nowait(port, &link) == 0 &&
		   link.link_status == RTE_ETH_LINK_UP);
	expect_native_traffic(peer);
}

static void
paths_follow_a_new_lid(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);

	run_command("softib lid n1 40");
	host->to_lid = 40;
	wait_until(peer_info(peer).lid == 40 && port_info(port).lid == 40);
	expect_native_traffic(peer);
}

static void
a_connection_can_be_opened_with_no_packet(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;
	uint16_t other;

	fixture_open("framing=native,mode=connected");
	other = port_probe("net_ipoib1", "framing=native,mode=connected");
	port_configure(other, pool, DESCRIPTORS);
	port_start(other);
	peer = peer_at(port_info(other).addr);
	wait_until(peer_info(peer).state == RTE_PMD_IPOIB_PEER_READY);
	assert_int_equal(peer_info(peer).transport, RTE_PMD_IPOIB_TRANSPORT_UD);
	assert_int_equal(rte_pmd_ipoib_peer_connect(port, peer, 1), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_peer_connect(port, RTE_PMD_IPOIB_PEER_NONE, 0), -ENOENT);
	assert_int_equal(rte_pmd_ipoib_peer_connect(port, peer, 0), 0);
	wait_until(peer_info(peer).transport == RTE_PMD_IPOIB_TRANSPORT_RC);
	port_remove(other);
}

static void
expect_recovery(rte_pmd_ipoib_peer_t peer, const char *xstat, uint64_t recoveries)
{
	expect_xstat("queue_recoveries", recoveries);
	assert_int_equal(port_xstat(port, xstat), 1);
	expect_native_traffic(peer);
}

static void
a_queue_recovers_from_an_error_completion(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	char command[64];

	snprintf(command, sizeof(command), "softib fault n1 send-error %u", port_qpn(port));
	run_command(command);
	port_send(numbered_mbuf(peer, 1, 64));
	expect_recovery(peer, "tx_drop_completion_error", 1);

	snprintf(command, sizeof(command), "softib fault n1 recv-error %u", port_qpn(port));
	run_command(command);
	verbs_host_send(host, 0, port_qpn(port), numbered_datagram(1, 64), 64);
	expect_recovery(peer, "rx_drop_completion_error", 2);
}

static void
stop_returns_every_mbuf_and_keeps_the_qpn(void **state __rte_unused)
{
	static const uint16_t sizes[] = {64, 2048, 96, 1024};
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	const uint32_t qpn = port_qpn(port);

	for (size_t i = 0; i < 3 * RTE_DIM(sizes); i++) {
		/* Leave something everywhere: unread, sent but not freed, and waiting for a path.
		 */
		verbs_host_send(host, 0, qpn, numbered_datagram(i, 64), 64);
		port_send(numbered_mbuf(peer, i, 64));
		host_expect(numbered_datagram(i, 64), 64);
		port_send(numbered_mbuf(peer_without_path(i), i, 64));
		require(rte_eth_dev_stop(port) == 0);
		assert_int_equal(rte_mempool_avail_count(pool), pool->size);
		assert_int_equal(port_info(port).link_state, RTE_PMD_IPOIB_LINK_STOPPED);
		assert_int_equal(port_xstat(port, "rx_drop_queue_reset"), i + 1);

		port_configure(port, pool, sizes[i % RTE_DIM(sizes)]);
		port_start(port);
		assert_int_equal(port_qpn(port), qpn);
		for (int j = 0; j < 100; j++)
			expect_native_traffic(peer);
	}
}

static void
close_gives_back_all_that_probe_and_start_took(void **state)
{
	int descriptors = 0;
	size_t memory = 0;

	for (int round = 0; round < 4; round++) {
		tear_down(state);
		if (round == 0) {
			descriptors = count_entries("/proc/self/fd");
			memory = eal_memory_in_use();
		}
		assert_int_equal(count_entries("/proc/self/fd"), descriptors);
		assert_int_equal(eal_memory_in_use(), memory);
		set_up_native(state);
		expect_native_traffic(ready_peer(0));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		native_test(a_stream_is_not_reordered_as_it_leaves_the_detour),
		native_test(a_new_interface_on_a_known_port_has_its_path_checked),
		native_test(a_passing_lack_of_descriptors_does_not_fail_the_port),
		plain_test(a_connection_can_be_opened_with_no_packet),
		native_test(dead_peers_stall_nobody),
		native_test(a_queue_recovers_from_an_error_completion),
		native_test(stop_returns_every_mbuf_and_keeps_the_qpn),
		native_test(close_gives_back_all_that_probe_and_start_took),
		native_test(held_packets_leave_in_order_with_no_further_burst),
		native_test(lost_queries_do_not_hold_up_later_ones),
		native_test(the_link_follows_the_cable),
		native_test(paths_follow_a_new_lid),
		native_test(without_an_sm_known_paths_work_and_held_packets_are_bounded),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
