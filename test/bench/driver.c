/* SPDX-License-Identifier: BSD-3-Clause */

/* The rigs that go through net_ipoib, as it is shipped. */

#include <rte_vect.h>

#include "bench.h"
#include "wait.h"

struct driver_rig {
	uint16_t port;
	struct rte_pmd_ipoib_mbuf_layout layout;
	rte_pmd_ipoib_peer_t peers[DESTINATIONS];
	struct rte_ether_addr macs[DESTINATIONS];
};

static uint16_t
counted_rx_burst(struct rig *rig, struct rte_mbuf **pkts, uint16_t count)
{
	return rte_eth_rx_burst(((struct driver_rig *)rig->state)->port, 0, pkts, count);
}

static uint16_t
counted_tx_burst(struct rig *rig, struct rte_mbuf **pkts, uint16_t count)
{
	return rte_eth_tx_burst(((struct driver_rig *)rig->state)->port, 0, pkts, count);
}

static struct driver_rig *
open_port(struct rig *rig, const char *framing)
{
	static unsigned int ports;
	const uint16_t simd = rte_vect_get_max_simd_bitwidth();
	const char *more = rig->devargs != NULL ? rig->devargs : "";
	struct driver_rig *driver = calloc(1, sizeof(*driver));
	char devargs[128];
	char name[32];

	require(driver != NULL && rte_pmd_ipoib_mbuf_layout_get(&driver->layout) == 0);
	snprintf(name, sizeof(name), "net_ipoib%u", ports++);
	/* Under callgrind, the other cases take long enough for connections to be reaped. */
	snprintf(devargs, sizeof(devargs), "ibdev=%s,framing=%s,mode=%s,connection_idle=3600%s%s",
		 rig->ibdev != NULL ? rig->ibdev : "mlx5_0", framing,
		 rig->is_connected ? "connected" : "datagram", *more != '\0' ? "," : "", more);
	driver->port = port_probe(name, devargs);
	rte_vect_set_max_simd_bitwidth(rig->is_scalar ? RTE_VECT_SIMD_DISABLED : simd);
	port_configure_with(driver->port, &(struct rte_eth_conf){.rxmode.mtu = rig->longest - 4},
			    rig->pool, 1, 1, DESCRIPTORS);
	port_start(driver->port);
	rte_vect_set_max_simd_bitwidth(simd);
	rig->info = port_info(driver->port);
	rig->state = driver;
	return driver;
}

static void
close_port(struct rig *rig)
{
	const struct driver_rig *driver = rig->state;
	const struct rte_eth_stats stats = port_stats(driver->port);

	require(stats.ierrors + stats.oerrors + stats.imissed + stats.rx_nombuf == 0);
	require(port_xstat(driver->port, "tx_held") + port_xstat(driver->port, "tx_copied") == 0);
	port_remove(driver->port);
}

static struct rte_mbuf *
receive_from(struct rig *rig, unsigned int from, const void *datagram, uint32_t len)
{
	struct rte_mbuf *m;

	far_end_post(rig, from, datagram, len);
	far_end_flush(rig);
	wait_until(counted_rx_burst(rig, &m, 1) == 1);
	return m;
}

/* Returns whether the packet went on the ring that is to be measured. */
static bool
send_to(struct rig *rig, const struct rte_mbuf *model, unsigned int to)
{
	const uint16_t port = ((struct driver_rig *)rig->state)->port;
	const uint64_t held = port_xstat(port, "tx_held");
	const uint64_t connected = port_xstat(port, "tx_connected_packets");
	struct rte_mbuf *m = rte_pktmbuf_copy(model, rig->pool, 0, UINT32_MAX);
	static struct verbs_packet datagram;
	struct rc_packet packet;

	require(m != NULL);
	rig->ops->address(rig, m, 0, to);
	wait_until(counted_tx_burst(rig, &m, 1) == 1);
	if (!rig->is_connected)
		wait_until(verbs_host_poll(ud_host, &datagram));
	else if (port_xstat(port, "tx_connected_packets") == connected)
		return false;
	else
		wait_until(rc_host_poll(rc_host, &packet));
	return port_xstat(port, "tx_held") == held;
}

/* Sends until every path or connection is in use, and leaves the send ring empty. */
static void
reach_all(struct rig *rig)
{
	const uint16_t port = ((struct driver_rig *)rig->state)->port;
	struct rte_mbuf *model =
		receive_from(rig, 0, bench_datagram(0, DATAGRAM_LEN), DATAGRAM_LEN);

	for (unsigned int to = 0; rig->is_connected && to < DESTINATIONS; to++) {
		send_to(rig, model, to);
		wait_until(rc_host_serve(rc_host) && port_xstat(port, "connections_opened") > to);
	}
	for (unsigned int to = 0; to < DESTINATIONS; to++)
		wait_until(send_to(rig, model, to));
	rte_pktmbuf_free(model);
	wait_until(rte_eth_tx_done_cleanup(port, 0, 0) >= 0 &&
		   rte_eth_tx_descriptor_status(port, 0, DESCRIPTORS - 1) == RTE_ETH_TX_DESC_DONE);
	rte_eth_stats_reset(port);
}

static void
open_native(struct rig *rig)
{
	struct driver_rig *driver = open_port(rig, "native");

	for (unsigned int i = 0; i < DESTINATIONS; i++) {
		const struct rte_pmd_ipoib_addr addr = rig->is_connected
							       ? rc_host_addr(rc_host, 1 + i)
							       : verbs_host_addr(ud_host, i);

		require(rte_pmd_ipoib_peer_open(driver->port, &addr, &driver->peers[i]) == 0);
		if (rig->is_connected)
			rig->connections[i] = rc_host_connect(rc_host, 1 + i, &rig->info, 0x10);
	}
	reach_all(rig);
}

static void
address_native(struct rig *rig, struct rte_mbuf *m, unsigned int from, unsigned int to)
{
	const struct driver_rig *driver = rig->state;

	require(rte_pmd_ipoib_qpn(rte_pmd_ipoib_mbuf_sender(m, &driver->layout)->qpn) ==
		far_end_qpn(rig, from));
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
open_ethernet(struct rig *rig)
{
	struct driver_rig *driver = open_port(rig, "ethernet");
	uint8_t arp[60] = {0};

	unhex("08060000 0020080014040001", arp);
	for (unsigned int i = 0; i < DESTINATIONS; i++) {
		const struct rte_pmd_ipoib_addr addr = verbs_host_addr(ud_host, i);

		memcpy(arp + 12, &addr, sizeof(addr));
		driver->macs[i] = source_of(receive_from(rig, i, arp, sizeof(arp)));
	}
	reach_all(rig);
}

static void
address_ethernet(struct rig *rig, struct rte_mbuf *m, unsigned int from, unsigned int to)
{
	const struct driver_rig *driver = rig->state;
	struct rte_ether_hdr *frame = rte_pktmbuf_mtod(m, struct rte_ether_hdr *);

	require(m->pkt_len == 64 && rte_is_same_ether_addr(&frame->src_addr, &driver->macs[from]));
	frame->dst_addr = driver->macs[to];
}

const struct rig_ops native_ops = {open_native, close_port, counted_rx_burst, counted_tx_burst,
				   address_native};
const struct rig_ops ethernet_ops = {open_ethernet, close_port, counted_rx_burst, counted_tx_burst,
				     address_ethernet};
