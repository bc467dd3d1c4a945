/* SPDX-License-Identifier: BSD-3-Clause */

/* What peers that do not answer may keep of the application's mbufs, and of each other's room. */

#include "rc_fixture.h"

#define DEAD_PEERS 20
#define LONG_LEN 60000
#define LONG_MBUFS 30

/* Sends so many packets to each peer, and returns the most mbufs that the port had of them. */
static unsigned int
flood(const rte_pmd_ipoib_peer_t peers[DEAD_PEERS], unsigned int packets, uint32_t len)
{
	const unsigned int before = rte_mempool_in_use_count(pool);
	unsigned int most = before;

	for (unsigned int i = 0; i < DEAD_PEERS * packets; i++) {
		port_send(numbered_mbuf(peers[i % DEAD_PEERS], 0, len));
		most = RTE_MAX(most, rte_mempool_in_use_count(pool));
	}
	return most - before;
}

static void
chains_that_wait_for_paths_take_a_quarter_of_the_pool(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peers[DEAD_PEERS];

	rc_fixture_open("framing=native", 1, 0);
	run_command("softib sm stop");
	for (int i = 0; i < DEAD_PEERS; i++)
		peers[i] = peer_without_path(i);
	assert_in_range(flood(peers, 15, LONG_LEN), 1, pool->size / 4 + LONG_MBUFS);
	wait_until(port_stats(port).oerrors == DEAD_PEERS * 15);
	run_command("softib sm start");
}

static void
chains_that_wait_for_connections_leave_room_for_another_peer(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peers[DEAD_PEERS];
	rte_pmd_ipoib_peer_t live;
	unsigned int before;

	rc_fixture_open("framing=native", 1, 0);
	far->manner = RC_IGNORE;
	for (int i = 0; i < DEAD_PEERS; i++) {
		peers[i] = far_peer(1 + i);
		wait_until(peer_info(peers[i]).state == RTE_PMD_IPOIB_PEER_READY);
	}
	before = rte_mempool_in_use_count(pool);
	assert_in_range(flood(peers, 15, LONG_LEN), 1, pool->size / 4 + LONG_MBUFS);
	wait_until(rte_mempool_in_use_count(pool) - before < pool->size / 4 * 3 / 4);

	/* The far host hears no request until this loop ends, so these wait with the others. */
	live = far_peer(0);
	wait_until(peer_info(live).state == RTE_PMD_IPOIB_PEER_READY);
	for (uint32_t i = 0; i < 3; i++)
		port_send(numbered_mbuf(live, i, LONG_LEN - 1));
	far->manner = RC_ACCEPT;
	for (uint32_t i = 0; i < 3; i++) {
		struct rc_packet packet;

		serve_until(rc_host_poll(far, &packet) && packet.len == LONG_LEN - 1);
		require(memcmp(packet.bytes, numbered_datagram(i, packet.len), packet.len) == 0);
	}
}

/* No ring fills: each peer gets 20 packets, of the 31 that it would take. */
static void
stalled_connections_take_no_more_chains_once_they_have_their_share(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peers[DEAD_PEERS];
	rte_pmd_ipoib_peer_t live;
	unsigned int before;

	rc_fixture_open("framing=native", 1, 0);
	live = connected_peer(0);
	far->manner = RC_STALL;
	for (int i = 0; i < DEAD_PEERS; i++) {
		peers[i] = far_peer(1 + i);
		port_send(numbered_mbuf(peers[i], 0, 3000));
		serve_until(peer_info(peers[i]).transport == RTE_PMD_IPOIB_TRANSPORT_RC);
	}
	before = rte_mempool_in_use_count(pool);
	for (int round = 0; round < 20; round++) {
		const uint64_t next = rte_get_timer_cycles() + rte_get_timer_hz() / 25;

		flood(peers, 1, LONG_LEN);
		port_send(numbered_mbuf(live, round, LONG_LEN));
		far_expect(numbered_datagram(round, LONG_LEN), LONG_LEN);
		/* 500 packets a second in all, or fewer. */
		wait_until(rte_get_timer_cycles() > next);
	}
	assert_in_range(rte_mempool_in_use_count(pool) - before, 1, pool->size / 2);
	assert_true(port_xstat(port, "tx_drop_connection_full") > 0);
}

static void
peers_without_paths_leave_room_for_another(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peers[DEAD_PEERS];
	rte_pmd_ipoib_peer_t live;
	unsigned int before;

	fixture_open(NEAR "framing=native");
	run_command("softib sm stop");
	for (int i = 0; i < DEAD_PEERS; i++)
		peers[i] = peer_without_path(i);
	before = rte_mempool_in_use_count(pool);
	flood(peers, HELD_PER_PEER, 64);
	wait_until(rte_mempool_in_use_count(pool) - before < 750);
	assert_int_equal(
		port_xstat(port, "tx_drop_no_path") + port_xstat(port, "tx_drop_hold_timeout"), 0);

	live = peer_at(verbs_host_addr(host, 0));
	for (uint32_t i = 0; i < 20; i++)
		port_send(numbered_mbuf(live, i, 64));
	run_command("softib sm start");
	for (uint32_t i = 0; i < 20; i++)
		host_expect(numbered_datagram(i, 64), 64);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		rc_test(chains_that_wait_for_connections_leave_room_for_another_peer),
		rc_test(chains_that_wait_for_paths_take_a_quarter_of_the_pool),
		rc_test(stalled_connections_take_no_more_chains_once_they_have_their_share),
		plain_test(peers_without_paths_leave_room_for_another),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
