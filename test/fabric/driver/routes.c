/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Partitions, and what a path's record says: SL, MTU, source LID and GRH. routes_test.sh makes the
 * fabric, and names in the environment the GID of a port that can carry only 1024 bytes.
 */

#include <arpa/inet.h>

#include "fixture.h"

struct partition_port {
	uint16_t id;
	rte_pmd_ipoib_peer_t self;
};

static rte_pmd_ipoib_peer_t
open_peer(uint16_t on, struct rte_pmd_ipoib_addr addr)
{
	rte_pmd_ipoib_peer_t peer;

	require(rte_pmd_ipoib_peer_open(on, &addr, &peer) == 0);
	return peer;
}

static struct rte_pmd_ipoib_peer_info
resolved(uint16_t on, rte_pmd_ipoib_peer_t peer)
{
	struct rte_pmd_ipoib_peer_info info;

	wait_until(rte_pmd_ipoib_peer_info_get(on, peer, &info) == 0 &&
		   info.state != RTE_PMD_IPOIB_PEER_RESOLVING);
	return info;
}

static struct partition_port
add_port(const char *name, const char *devargs)
{
	const uint16_t id = port_probe(name, devargs);

	port_configure(id, pool, DESCRIPTORS);
	port_start(id);
	return (struct partition_port){id, open_peer(id, port_info(id).addr)};
}

static void
send_on(uint16_t id, rte_pmd_ipoib_peer_t peer, uint32_t number)
{
	struct rte_mbuf *m = numbered_mbuf(peer, number, 64);

	wait_until(rte_eth_tx_burst(id, 0, &m, 1) == 1);
}

static void
expect_on(uint16_t id, uint32_t number)
{
	struct rte_mbuf *m;

	wait_until(rte_eth_rx_burst(id, 0, &m, 1) == 1);
	assert_memory_equal(rte_pktmbuf_mtod(m, void *), numbered_datagram(number, 64), 64);
	rte_pktmbuf_free(m);
}

static void
ports_in_different_partitions_of_one_adapter_stay_apart(void **state __rte_unused)
{
	const struct partition_port red = add_port("net_ipoib1", "framing=native,pkey=0x0011");
	const struct partition_port red_too = add_port("net_ipoib2", "framing=native,pkey=0x8011");
	const struct partition_port blue = add_port("net_ipoib3", "framing=native,pkey=0x8022");
	const rte_pmd_ipoib_peer_t across = open_peer(red.id, port_info(blue.id).addr);

	assert_int_equal(port_info(red.id).pkey, 0x8011);
	assert_int_equal(resolved(red.id, red.self).sl, 3);
	assert_int_equal(port_info(blue.id).mtu, 1020);
	assert_int_equal(port_info(blue.id).qkey, 0x1234);
	assert_int_equal(resolved(blue.id, blue.self).mtu, 1020);

	send_on(red.id, RTE_PMD_IPOIB_PEER_BROADCAST, 1);
	expect_on(red_too.id, 1);
	send_on(red.id, across, 2);
	wait_until(port_stats(red.id).opackets == 2);
	send_on(blue.id, blue.self, 3);
	expect_on(blue.id, 3);

	/* The adapter outlives the first of its ports. */
	port_remove(red_too.id);
	port_remove(blue.id);
	send_on(red.id, red.self, 4);
	expect_on(red.id, 4);
	port_remove(red.id);
}

static struct rte_pmd_ipoib_addr
narrow_port(void)
{
	struct rte_pmd_ipoib_addr addr = {.qpn = {0, 1, 0}};
	const char *gid = getenv("NARROW_GID");

	require(gid != NULL && inet_pton(AF_INET6, gid, addr.gid) == 1);
	return addr;
}

static void
a_limited_member_has_paths_to_full_members_only(void **state __rte_unused)
{
	const struct partition_port limited = add_port("net_ipoib1", "framing=native,pkey=0x8033");

	assert_int_equal(port_info(limited.id).pkey, 0x0033);
	assert_int_equal(resolved(limited.id, open_peer(limited.id, narrow_port())).state,
			 RTE_PMD_IPOIB_PEER_READY);
	assert_int_equal(resolved(limited.id, limited.self).state, RTE_PMD_IPOIB_PEER_UNREACHABLE);
	port_remove(limited.id);
}

static void
a_narrow_path_lowers_that_peers_mtu_alone(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t narrow = open_peer(port, narrow_port());

	/* First on the detour through control, then on the ring. */
	for (uint64_t round = 1; round <= 10; round++) {
		port_send(numbered_mbuf(narrow, 1, 1025));
		port_send(numbered_mbuf(narrow, 1, 1024));
		expect_xstat("tx_drop_oversize", round);
		wait_until(port_stats(port).opackets == round);
	}
	assert_int_equal(resolved(port, narrow).mtu, 1020);
	assert_int_equal(resolved(port, open_peer(port, port_info(port).addr)).mtu, 2044);
}

static void
the_links_speed_is_its_lanes_times_their_rate(void **state __rte_unused)
{
	struct rte_eth_dev_info info;
	struct rte_eth_link link;

	require(rte_eth_link_get(port, &link) == 0 && rte_eth_dev_info_get(port, &info) == 0);
	assert_int_equal(link.link_speed, RTE_ETH_SPEED_NUM_56G);
	assert_int_equal(info.speed_capa, RTE_ETH_LINK_SPEED_56G);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		native_test(ports_in_different_partitions_of_one_adapter_stay_apart),
		native_test(a_limited_member_has_paths_to_full_members_only),
		native_test(a_narrow_path_lowers_that_peers_mtu_alone),
		native_test(the_links_speed_is_its_lanes_times_their_rate),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
