/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends every kind of packet between two adapters. headers_test.sh makes a fabric in which no key,
 * index or class has its usual value, and has tshark read the headers.
 */

#include "rc_fixture.h"

#define BURST 32
#define CHAINED_LEN 3000

struct side {
	uint16_t port;
	rte_pmd_ipoib_peer_t peer;
};

static struct side
open_side(const char *name, const char *device, const char *mode)
{
	const struct rte_eth_conf conf = {.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER};
	struct side side;
	char devargs[128];

	snprintf(devargs, sizeof(devargs), "ibdev=%s,framing=native,pkey=0x8011,mode=%s", device,
		 mode);
	side.port = port_probe(name, devargs);
	port_configure_with(side.port, &conf, pool, 1, 1, DESCRIPTORS);
	port_start(side.port);
	return side;
}

static void
introduce(struct side *side, const struct side *other)
{
	const struct rte_pmd_ipoib_addr addr = port_info(other->port).addr;

	require(rte_pmd_ipoib_peer_open(side->port, &addr, &side->peer) == 0);
}

static void
carry(uint16_t from, uint16_t to, rte_pmd_ipoib_peer_t peer, uint16_t count, uint32_t len)
{
	struct rte_mbuf *burst[BURST];
	uint16_t sent = 0;

	for (uint16_t i = 0; i < count; i++)
		burst[i] = numbered_mbuf(peer, i, len);
	wait_until((sent += rte_eth_tx_burst(from, 0, burst + sent, count - sent)) == count);
	for (uint16_t i = 0; i < count; i++) {
		struct rte_mbuf *m;

		wait_until(rte_eth_rx_burst(to, 0, &m, 1) == 1);
		assert_packet_equal(m, numbered_datagram(i, len), len);
		rte_pktmbuf_free(m);
	}
}

/* Through control while the way is new, and then through each of the loops. */
static void
carry_every_kind(const struct side *from, const struct side *to, uint32_t first_len)
{
	uint64_t held;

	do {
		held = port_xstat(from->port, "tx_held");
		carry(from->port, to->port, from->peer, 1, first_len);
	} while (port_xstat(from->port, "tx_held") != held);
	carry(from->port, to->port, from->peer, BURST, 100);
	carry(from->port, to->port, from->peer, 1, 100);
	carry(from->port, to->port, from->peer, 1, CHAINED_LEN);
	carry(from->port, to->port, RTE_PMD_IPOIB_PEER_BROADCAST, BURST, 100);
}

static void
exchange(const char *mode, uint32_t first_len)
{
	struct side near, other;

	pool = pool_create("pool", 32767, RTE_MBUF_DEFAULT_BUF_SIZE);
	near = open_side("net_ipoib0", "mlx5_0", mode);
	other = open_side("net_ipoib1", "mlx5_1", mode);
	require(rte_pmd_ipoib_mbuf_layout_get(&layout) == 0);
	introduce(&near, &other);
	introduce(&other, &near);
	carry_every_kind(&near, &other, first_len);
	carry_every_kind(&other, &near, first_len);
	port_remove(near.port);
	port_remove(other.port);
	pool_destroy(pool);
}

static void
traffic_in_datagram_mode(void **state __rte_unused)
{
	exchange("datagram", 100);
}

/* A packet that is too long for UD waits for the connection. */
static void
traffic_in_connected_mode(void **state __rte_unused)
{
	exchange("connected", 5000);
}

/* OpenSM's first path has the base LIDs, but a peer may choose any other. */
static void
a_connection_answers_from_the_lid_that_was_asked(void **state __rte_unused)
{
	struct rte_pmd_ipoib_info info;

	rc_fixture_open("framing=native", 1, 0);
	info = port_info(port);
	info.lid += 3;
	far_send(rc_host_connect(far, 0, &info, 0x10), numbered_datagram(1, 100), 100);
	port_expect(numbered_datagram(1, 100), 100);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(traffic_in_datagram_mode),
		cmocka_unit_test(traffic_in_connected_mode),
		rc_test(a_connection_answers_from_the_lid_that_was_asked),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
