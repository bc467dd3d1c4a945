/* SPDX-License-Identifier: BSD-3-Clause */

/* What peers that do not answer may keep of the application's mbufs, and of each other's room. */

#include "rc_fixture.h"

#define DEAD_PEERS 20
#define LONG_LEN 60000
#define LONG_MBUFS 30

static rte_pmd_ipoib_peer_t
peer_at(struct rte_pmd_ipoib_addr addr)
{
	rte_pmd_ipoib_peer_t peer;

	require(rte_pmd_ipoib_peer_open(port, &addr, &peer) == 0);
	return peer;
}

static rte_pmd_ipoib_peer_t
peer_without_path(uint8_t number)
{
	struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, 0);

	addr.gid[8] ^= 0xf0;
	addr.gid[15] = number;
	return peer_at(addr);
}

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
		plain_test(peers_without_paths_leave_room_for_another),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
