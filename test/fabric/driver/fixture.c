/* SPDX-License-Identifier: BSD-3-Clause */

#include "fixture.h"
#include "start_eal.h"

struct rte_mempool *pool;
uint16_t port;
struct verbs_host *host;
struct rte_pmd_ipoib_mbuf_layout layout;

void
fixture_open_with(const char *devargs, const struct rte_eth_conf *conf, uint16_t rx_queues,
		  uint16_t tx_queues)
{
	if (host == NULL)
		host = verbs_host_open(2, 1024);
	pool = pool_create("pool", conf->rxmode.offloads != 0 || rx_queues > 1 ? 16383 : 4095,
			   RTE_MBUF_DEFAULT_BUF_SIZE);
	port = port_probe("net_ipoib0", devargs);
	port_configure_with(port, conf, pool, rx_queues, tx_queues, DESCRIPTORS);
	port_start(port);
	require(rte_pmd_ipoib_mbuf_layout_get(&layout) == 0);
}

void
fixture_open(const char *devargs)
{
	fixture_open_with(devargs, &(struct rte_eth_conf){0}, 1, 1);
}

int
set_up_native(void **state __rte_unused)
{
	fixture_open("framing=native");
	return 0;
}

int
set_up_ethernet(void **state __rte_unused)
{
	fixture_open("mac=02:00:00:00:00:02");
	return 0;
}

static void
print_xstats(void)
{
	struct rte_eth_xstat_name names[256];
	struct rte_eth_xstat values[RTE_DIM(names)];
	const int count = rte_eth_xstats_get(port, values, RTE_DIM(values));

	rte_eth_xstats_get_names(port, names, RTE_DIM(names));
	for (int i = 0; i < count && count <= (int)RTE_DIM(values); i++)
		if (values[i].value != 0)
			printf(" %s=%" PRIu64, names[i].name, values[i].value);
	putchar('\n');
}

int
tear_down(void **state __rte_unused)
{
	/* For the log of a test that has failed. */
	print_xstats();
	port_remove(port);
	verbs_host_close(host);
	host = NULL;
	pool_destroy(pool);
	return 0;
}

int
run_with_eal(const struct CMUnitTest *tests, size_t count)
{
	int failures;

	cmocka_set_test_filter(getenv("TEST_FILTER"));
	start_eal();
	failures = _cmocka_run_group_tests("driver", tests, count, NULL, NULL);
	rte_eal_cleanup();
	return failures;
}

void
run_command(const char *command)
{
	assert_int_equal(system(command), 0);
}

const uint8_t *
numbered_datagram(uint32_t number, uint32_t len)
{
	static uint8_t bytes[65536] = {0x08, 0x00, 0x00, 0x00};
	uint64_t seed = number + 1;

	for (uint32_t i = 4; i < len; i++)
		bytes[i] = next_random(&seed);
	return bytes;
}

struct rte_mbuf *
mbuf_with(struct rte_mempool *from, const void *bytes, uint32_t len)
{
	struct rte_mbuf *first = NULL;

	do {
		struct rte_mbuf *m = rte_pktmbuf_alloc(from);
		uint16_t piece;

		require(m != NULL);
		piece = RTE_MIN(len, (uint32_t)rte_pktmbuf_tailroom(m));
		memcpy(rte_pktmbuf_append(m, piece), bytes, piece);
		bytes = RTE_PTR_ADD(bytes, piece);
		len -= piece;
		require(first == NULL || rte_pktmbuf_chain(first, m) == 0);
		first = first != NULL ? first : m;
	} while (len > 0);
	return first;
}

void
assert_packet_equal(const struct rte_mbuf *m, const void *bytes, uint32_t len)
{
	static uint8_t copy[65536];

	rte_mbuf_sanity_check(m, 1);
	assert_int_equal(m->pkt_len, len);
	require(memcmp(rte_pktmbuf_read(m, 0, len, copy), bytes, len) == 0);
}

unsigned int
verbs_objects(void)
{
	FILE *status = popen(
		"softib status --json | jq '[.nodes.n1.clients[] | .cq, .qp, .srq, .mr] | add'",
		"r");
	char line[32];

	require(status != NULL && fgets(line, sizeof(line), status) != NULL && pclose(status) == 0);
	return strtoul(line, NULL, 10);
}

struct rte_mbuf *
addressed(struct rte_mbuf *m, rte_pmd_ipoib_peer_t peer)
{
	*rte_pmd_ipoib_mbuf_peer(m, &layout) = peer;
	return m;
}

struct rte_mbuf *
numbered_mbuf(rte_pmd_ipoib_peer_t peer, uint32_t number, uint32_t len)
{
	return addressed(mbuf_with(pool, numbered_datagram(number, len), len), peer);
}

struct rte_pmd_ipoib_peer_info
peer_info(rte_pmd_ipoib_peer_t peer)
{
	struct rte_pmd_ipoib_peer_info info;

	require(rte_pmd_ipoib_peer_info_get(port, peer, &info) == 0);
	return info;
}

/* The state turns "ready" just before the direct way opens, so a packet is the only proof. */
static bool
sends_directly(rte_pmd_ipoib_peer_t peer)
{
	const uint64_t held = port_xstat(port, "tx_held");
	const uint64_t sent = port_stats(port).opackets;

	port_send(numbered_mbuf(peer, 0, 64));
	host_expect(numbered_datagram(0, 64), 64);
	wait_until(port_stats(port).opackets == sent + 1);
	return port_xstat(port, "tx_held") == held;
}

rte_pmd_ipoib_peer_t
peer_at(struct rte_pmd_ipoib_addr addr)
{
	rte_pmd_ipoib_peer_t peer;

	require(rte_pmd_ipoib_peer_open(port, &addr, &peer) == 0);
	return peer;
}

rte_pmd_ipoib_peer_t
peer_without_path(uint32_t number)
{
	struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, 0);

	addr.gid[8] ^= 0xf0;
	memcpy(addr.gid + 12, &number, sizeof(number));
	return peer_at(addr);
}

rte_pmd_ipoib_peer_t
ready_peer(unsigned int qp)
{
	const rte_pmd_ipoib_peer_t peer = peer_at(verbs_host_addr(host, qp));

	wait_until(sends_directly(peer));
	rte_eth_stats_reset(port);
	return peer;
}

void
port_send(struct rte_mbuf *m)
{
	wait_until(rte_eth_tx_burst(port, 0, &m, 1) == 1);
}

struct rte_mbuf *
port_receive_chain(uint16_t queue)
{
	struct rte_mbuf *m;

	wait_until(rte_eth_rx_burst(port, queue, &m, 1) == 1);
	rte_mbuf_sanity_check(m, 1);
	assert_int_equal(m->port, port);
	return m;
}

struct rte_mbuf *
port_receive(void)
{
	struct rte_mbuf *m = port_receive_chain(0);

	assert_int_equal(m->nb_segs, 1);
	return m;
}

void
port_expect(const void *bytes, uint32_t len)
{
	struct rte_mbuf *m = port_receive();

	assert_int_equal(m->pkt_len, len);
	assert_memory_equal(rte_pktmbuf_mtod(m, void *), bytes, len);
	rte_pktmbuf_free(m);
}

const struct verbs_packet *
host_expect(const void *bytes, uint32_t len)
{
	static struct verbs_packet packet;

	wait_until(verbs_host_poll(host, &packet));
	assert_int_equal(packet.len, len);
	assert_memory_equal(packet.bytes, bytes, len);
	return &packet;
}

static uint64_t
xstat_after_polling(const char *name)
{
	struct rte_mbuf *m;

	assert_int_equal(rte_eth_rx_burst(port, 0, &m, 1), 0);
	rte_eth_tx_burst(port, 0, &m, 0);
	return port_xstat(port, name);
}

void
expect_xstat(const char *name, uint64_t value)
{
	wait_until(xstat_after_polling(name) >= value);
	assert_int_equal(port_xstat(port, name), value);
}

void
expect_native_traffic(rte_pmd_ipoib_peer_t peer)
{
	port_send(numbered_mbuf(peer, 77, 100));
	host_expect(numbered_datagram(77, 100), 100);
	verbs_host_send(host, 0, port_qpn(port), numbered_datagram(78, 100), 100);
	port_expect(numbered_datagram(78, 100), 100);
}
