/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The driver's memory, and how long it takes to resolve new peers.
 *
 * Memory is the growth of the process's resident set, with the mbufs touched beforehand. That takes
 * in what the emulated adapter keeps for each queue, so the figures are upper bounds.
 */

#include <malloc.h>

#include <rte_cycles.h>

#include "bench.h"
#include "wait.h"

#define PEERS 10000
#define QUEUES 16

static double
resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[128];

	malloc_trim(0);
	require(file != NULL && fgets(line, sizeof(line), file) != NULL && fclose(file) == 0);
	return strtod(strchr(line, ' '), NULL) * getpagesize() / 1024;
}

static void
touch(struct rte_mempool *pool, void *context __rte_unused, void *mbuf,
      unsigned int index __rte_unused)
{
	memset(((struct rte_mbuf *)mbuf)->buf_addr, 0, rte_pktmbuf_data_room_size(pool));
}

static uint16_t
open_port(const char *name, const char *devargs, struct rte_mempool *pool, uint16_t queues)
{
	const uint16_t port = port_probe(name, devargs);

	port_configure_with(port, &(struct rte_eth_conf){.rxmode.mtu = 2044}, pool, queues, queues,
			    64);
	port_start(port);
	return port;
}

/*
 * A fabric has too few nodes for a port to each peer. So they all live on one port, and share its
 * path; or each has a port that does not exist, and so costs a query that the SA refuses.
 */
static void
resolve_peers(const char *name, uint16_t port, bool on_one_port)
{
	static rte_pmd_ipoib_peer_t peers[PEERS];
	const uint64_t start = rte_rdtsc();
	struct rte_pmd_ipoib_peer_info info;

	for (uint32_t i = 0; i < PEERS; i++) {
		struct rte_pmd_ipoib_addr addr = port_info(port).addr;

		memcpy(on_one_port ? &addr.qpn[1] : &addr.gid[12], &(uint16_t){i},
		       sizeof(uint16_t));
		addr.qpn[0] = 0x80;
		addr.gid[11] ^= !on_one_port;
		require(rte_pmd_ipoib_peer_open(port, &addr, &peers[i]) == 0);
	}
	for (uint32_t i = 0; i < PEERS; i++) {
		wait_until(rte_pmd_ipoib_peer_info_get(port, peers[i], &info) == 0 &&
			   info.state != RTE_PMD_IPOIB_PEER_RESOLVING);
		require((info.state == RTE_PMD_IPOIB_PEER_READY) == on_one_port);
	}
	printf("%s seconds %.3f\n", name, (double)(rte_rdtsc() - start) / rte_get_tsc_hz());
}

/* Each of one port's queues connects to each of the other's. */
static void
measure_connections(uint16_t from, uint16_t to, struct rte_mempool *pool)
{
	struct rte_pmd_ipoib_mbuf_layout layout;
	const double before = resident_kib();

	require(rte_pmd_ipoib_mbuf_layout_get(&layout) == 0);
	for (uint32_t seed = 0, found = 0; found < QUEUES; seed++) {
		static uint32_t qpns[QUEUES];
		struct rte_pmd_ipoib_addr addr = {.qpn = {0, 0, seed}};
		rte_pmd_ipoib_peer_t peer;
		uint32_t i = 0;

		require(rte_pmd_ipoib_addr_for_peer(to, &addr, &addr) == 0);
		while (i < found && qpns[i] != rte_pmd_ipoib_qpn(addr.qpn))
			i++;
		if (i < found)
			continue;
		qpns[found++] = rte_pmd_ipoib_qpn(addr.qpn);
		require(rte_pmd_ipoib_peer_open(from, &addr, &peer) == 0);
		for (uint16_t queue = 0; queue < QUEUES; queue++) {
			struct rte_mbuf *m = rte_pktmbuf_alloc(pool);

			require(m != NULL && rte_pktmbuf_append(m, DATAGRAM_LEN) != NULL);
			*rte_pmd_ipoib_mbuf_peer(m, &layout) = peer;
			wait_until(rte_eth_tx_burst(from, queue, &m, 1) == 1);
		}
		wait_until(port_xstat(from, "connections_opened") == found * QUEUES);
	}
	printf("connection_both_ends kib %.1f\n", (resident_kib() - before) / (QUEUES * QUEUES));
}

void
print_footprint(void)
{
	struct rte_mempool *pool = pool_create("footprint", 8191, RTE_MBUF_DEFAULT_BUF_SIZE);
	uint16_t ports[4];
	double start;
	double before;
	double port;

	rte_mempool_obj_iter(pool, touch, NULL);
	start = resident_kib();
	ports[0] = open_port("net_ipoib_peers", "ibdev=mlx5_0,framing=native", pool, 1);
	before = resident_kib();
	resolve_peers("resolve_10000_paths", ports[0], false);
	printf("peer_with_path kib %.2f\n", (resident_kib() - before) / PEERS);
	printf("port_with_10000_peers kib %.0f\n", resident_kib() - start);
	resolve_peers("resolve_10000_peers_on_one_port", ports[0], true);

	before = resident_kib();
	ports[1] =
		open_port("net_ipoib_one", "ibdev=mlx5_0,framing=native,mode=connected", pool, 1);
	port = resident_kib() - before;
	before = resident_kib();
	ports[2] = open_port("net_ipoib_from", "ibdev=mlx5_0,framing=native,mode=connected", pool,
			     QUEUES);
	printf("queue_pair kib %.0f\n", (resident_kib() - before - port) / (QUEUES - 1));
	ports[3] = open_port("net_ipoib_to", "ibdev=mlx5_0,framing=native,mode=connected", pool,
			     QUEUES);
	measure_connections(ports[2], ports[3], pool);
	for (size_t i = 0; i < RTE_DIM(ports); i++)
		port_remove(ports[i]);
	pool_destroy(pool);
}
