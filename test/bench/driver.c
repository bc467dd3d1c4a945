/* SPDX-License-Identifier: BSD-3-Clause */

/* The cases that go through net_ipoib, as it is shipped. */

#include "bench.h"
#include "wait.h"

#define RING_SIZE 2048

struct driver_case {
	uint16_t port;
	struct rte_pmd_ipoib_mbuf_layout layout;
	rte_pmd_ipoib_peer_t peers[DESTINATIONS];
	struct rte_ether_addr macs[DESTINATIONS];
};

static uint16_t
counted_rx_burst(struct bench_case *bench, struct rte_mbuf **pkts, uint16_t count)
{
	return rte_eth_rx_burst(((struct driver_case *)bench->state)->port, 0, pkts, count);
}

static uint16_t
counted_tx_burst(struct bench_case *bench, struct rte_mbuf **pkts, uint16_t count)
{
	return rte_eth_tx_burst(((struct driver_case *)bench->state)->port, 0, pkts, count);
}

static struct driver_case *
open_port(struct bench_case *bench, const char *name, const char *devargs)
{
	struct driver_case *driver = calloc(1, sizeof(*driver));

	require(driver != NULL && rte_pmd_ipoib_mbuf_layout_get(&driver->layout) == 0);
	driver->port = port_probe(name, devargs);
	port_configure(driver->port, bench->pool, DESCRIPTORS);
	port_start(driver->port);
	bench->qpn = port_qpn(driver->port);
	bench->state = driver;
	return driver;
}

static void
close_port(struct bench_case *bench)
{
	struct driver_case *driver = bench->state;
	const struct rte_eth_stats stats = port_stats(driver->port);

	require(stats.ierrors + stats.oerrors + stats.imissed + stats.rx_nombuf == 0);
	require(port_xstat(driver->port, "tx_held") + port_xstat(driver->port, "tx_copied") == 0);
	port_remove(driver->port);
	free(driver);
}

static struct rte_mbuf *
receive_from(struct bench_case *bench, unsigned int from, const void *datagram, uint32_t len)
{
	struct rte_mbuf *m;

	verbs_host_send(bench->host, from, bench->qpn, datagram, len);
	wait_until(counted_rx_burst(bench, &m, 1) == 1);
	return m;
}

/* Returns whether the packet went on the ring, as opposed to through the control thread. */
static bool
send_to(struct bench_case *bench, const struct rte_mbuf *model, unsigned int to)
{
	const uint16_t port = ((struct driver_case *)bench->state)->port;
	const uint64_t held = port_xstat(port, "tx_held");
	struct rte_mbuf *m = rte_pktmbuf_copy(model, bench->pool, 0, UINT32_MAX);
	static struct verbs_packet packet;

	require(m != NULL);
	bench->ops->address(bench, m, 0, to);
	wait_until(counted_tx_burst(bench, &m, 1) == 1);
	wait_until(verbs_host_poll(bench->host, &packet));
	return port_xstat(port, "tx_held") == held;
}

/* Sends until every path is in use, and leaves the send ring at its start, so that runs repeat. */
static void
resolve_paths(struct bench_case *bench)
{
	const uint16_t port = ((struct driver_case *)bench->state)->port;
	struct rte_mbuf *model = receive_from(bench, 0, bench_datagram(0), DATAGRAM_LEN);

	for (unsigned int to = 0; to < DESTINATIONS; to++)
		wait_until(send_to(bench, model, to));
	for (unsigned int sent = DESTINATIONS; sent < RING_SIZE; sent++)
		require(send_to(bench, model, 0));
	rte_pktmbuf_free(model);
	rte_eth_stats_reset(port);
}

static void
open_native(struct bench_case *bench, struct verbs_host *host)
{
	struct driver_case *driver = open_port(bench, "net_ipoib0", "framing=native");

	for (unsigned int i = 0; i < DESTINATIONS; i++) {
		const struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, i);

		require(rte_pmd_ipoib_peer_open(driver->port, &addr, &driver->peers[i]) == 0);
	}
	resolve_paths(bench);
}

static void
address_native(struct bench_case *bench, struct rte_mbuf *m, unsigned int from, unsigned int to)
{
	const struct driver_case *driver = bench->state;

	require(rte_pmd_ipoib_qpn(rte_pmd_ipoib_mbuf_sender(m, &driver->layout)->qpn) ==
		bench->host->qps[from]->qp_num);
	*rte_pmd_ipoib_mbuf_peer(m, &driver->layout) = driver->peers[to];
}

static struct rte_ether_addr
source_of(struct rte_mbuf *m)
{
	const struct rte_ether_addr mac = rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->src_addr;

	rte_pktmbuf_free(m);
	return mac;
}

static void
open_ethernet(struct bench_case *bench, struct verbs_host *host)
{
	struct driver_case *driver = open_port(bench, "net_ipoib1", "");
	uint8_t arp[60] = {0};

	unhex("08060000 0020080014040001", arp);
	for (unsigned int i = 0; i < DESTINATIONS; i++) {
		const struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, i);

		memcpy(arp + 12, &addr, sizeof(addr));
		driver->macs[i] = source_of(receive_from(bench, i, arp, sizeof(arp)));
	}
	resolve_paths(bench);
}

static void
address_ethernet(struct bench_case *bench, struct rte_mbuf *m, unsigned int from, unsigned int to)
{
	const struct driver_case *driver = bench->state;
	struct rte_ether_hdr *frame = rte_pktmbuf_mtod(m, struct rte_ether_hdr *);

	require(m->pkt_len == 64 && rte_is_same_ether_addr(&frame->src_addr, &driver->macs[from]));
	frame->dst_addr = driver->macs[to];
}

const struct bench_ops native_ops = {open_native, close_port, counted_rx_burst, counted_tx_burst,
				     address_native};
const struct bench_ops ethernet_ops = {open_ethernet, close_port, counted_rx_burst,
				       counted_tx_burst, address_ethernet};
