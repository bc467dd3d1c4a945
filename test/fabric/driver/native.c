/* SPDX-License-Identifier: BSD-3-Clause */

/* Native framing: what arrives, what is dropped and why, and the rings' wrap. */

#include <errno.h>

#include "fixture.h"

static void
the_link_takes_its_values_from_the_fabric(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_info info = port_info(port);
	struct rte_eth_link link;
	uint16_t mtu;

	assert_int_equal(info.qkey, VERBS_QKEY);
	assert_int_equal(info.pkey, 0xffff);
	assert_int_equal(info.mtu, 2044);
	assert_int_equal(info.lid, host->lid);
	assert_memory_equal(info.addr.gid, host->gid.raw, 16);
	assert_int_equal(info.addr.flags, 0);
	assert_string_equal(info.ibdev, "mlx5_0");
	assert_int_equal(rte_eth_dev_get_mtu(port, &mtu), 0);
	assert_int_equal(mtu, 2044);
	assert_int_equal(rte_eth_link_get(port, &link), 0);
	assert_int_equal(link.link_status, RTE_ETH_LINK_UP);
	assert_int_equal(link.link_speed, RTE_ETH_SPEED_NUM_100G);
	assert_int_equal(rte_pmd_ipoib_info_get(port + 1, &(struct rte_pmd_ipoib_info){0}),
			 -ENODEV);
}

static void
every_size_up_to_the_mtu_crosses_in_one_mbuf(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_eth_stats stats;
	uint64_t packets = 0;
	uint64_t bytes = 0;

	for (uint32_t len = 4; len <= 2048; len += len < 80 || len > 2030 ? 1 : 13) {
		port_send(numbered_mbuf(peer, len, len));
		assert_int_equal(host_expect(numbered_datagram(len, len), len)->from_qpn,
				 port_qpn(port));
		verbs_host_send(host, 0, port_qpn(port), numbered_datagram(len, len), len);
		port_expect(numbered_datagram(len, len), len);
		packets++;
		bytes += len;
	}
	stats = port_stats(port);
	assert_int_equal(stats.opackets, packets);
	assert_int_equal(stats.ipackets, packets);
	assert_int_equal(stats.obytes, bytes);
	assert_int_equal(stats.ibytes, bytes);
	assert_int_equal(stats.ierrors + stats.oerrors + port_xstat(port, "tx_copied"), 0);
}

static void
expect_metadata(unsigned int qp, uint32_t to_qpn, uint64_t flags)
{
	const struct rte_pmd_ipoib_sender *sender;
	struct rte_mbuf *m;

	verbs_host_send(host, qp, to_qpn, numbered_datagram(1, 60), 60);
	m = port_receive();
	sender = rte_pmd_ipoib_mbuf_sender(m, &layout);
	assert_int_equal(rte_be_to_cpu_16(sender->lid), host->lid);
	assert_int_equal(rte_pmd_ipoib_qpn(sender->qpn), host->qps[qp]->qp_num);
	assert_int_equal(m->ol_flags, flags);
	rte_pktmbuf_free(m);
}

static void
mbufs_name_the_sender_and_the_kind_of_destination(void **state __rte_unused)
{
	verbs_host_join(host);
	expect_metadata(0, BROADCAST_QPN, layout.rx_multicast | layout.rx_broadcast);
	expect_metadata(1, port_qpn(port), 0);
}

static void
a_broadcast_reaches_others_and_its_echo_is_dropped(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;
	struct rte_mbuf *m;

	fixture_open_with("framing=native", &(struct rte_eth_conf){0}, 1, 2);
	peer = ready_peer(0);
	verbs_host_join(host);
	/* The adapter keeps the first queue's own broadcasts from it, but not another queue's. */
	port_send(numbered_mbuf(RTE_PMD_IPOIB_PEER_BROADCAST, 1, 60));
	assert_true(host_expect(numbered_datagram(1, 60), 60)->has_grh);
	expect_native_traffic(peer);
	assert_int_equal(port_xstat(port, "rx_drop_own_multicast"), 0);

	m = numbered_mbuf(RTE_PMD_IPOIB_PEER_BROADCAST, 3, 60);
	assert_int_equal(rte_eth_tx_burst(port, 1, &m, 1), 1);
	host_expect(numbered_datagram(3, 60), 60);
	expect_xstat("rx_drop_own_multicast", 1);
	assert_int_equal(port_stats(port).ierrors, 0);
}

static void
oversize_and_runt_packets_are_counted_and_harm_nothing(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	static const uint32_t lengths[] = {2049, 3000, 4096, 0, 3};
	struct rte_mbuf *long_packet = numbered_mbuf(peer, 1, 2048);

	/* More than a ringful, so that every entry and its neighbours in the pool get one. */
	for (uint32_t round = 0; round < DESCRIPTORS / 2; round++) {
		for (size_t i = 0; i < RTE_DIM(lengths); i++)
			verbs_host_send(host, 0, port_qpn(port), numbered_datagram(0, 4096),
					lengths[i]);
		expect_native_traffic(peer);
	}
	expect_xstat("rx_drop_oversize", 3 * DESCRIPTORS / 2);
	expect_xstat("rx_drop_runt", DESCRIPTORS);
	assert_int_equal(port_stats(port).ierrors, 5 * DESCRIPTORS / 2);

	require(rte_pktmbuf_prepend(long_packet, 1) != NULL);
	port_send(long_packet);
	port_send(numbered_mbuf(peer, 1, 3));
	port_send(numbered_mbuf(peer, 1, 0));
	expect_xstat("tx_drop_oversize", 1);
	expect_xstat("tx_drop_runt", 2);
	assert_int_equal(port_stats(port).oerrors, 3);
	expect_xstat("queue_recoveries", 0);
	expect_native_traffic(peer);
}

static void
the_application_can_lower_the_mtu_but_not_raise_it(void **state __rte_unused)
{
	assert_int_equal(rte_eth_dev_set_mtu(port, 2045), -EINVAL);
	assert_int_equal(rte_eth_dev_set_mtu(port, 1500), 0);
	verbs_host_send(host, 0, port_qpn(port), numbered_datagram(1, 1505), 1505);
	verbs_host_send(host, 0, port_qpn(port), numbered_datagram(2, 1504), 1504);
	port_expect(numbered_datagram(2, 1504), 1504);
	expect_xstat("rx_drop_oversize", 1);
}

static void
a_bad_handle_reaches_nobody(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t released = ready_peer(1);
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	const struct rte_pmd_ipoib_addr nobody = {0};
	rte_pmd_ipoib_peer_t unused;

	assert_int_equal(rte_pmd_ipoib_peer_open(port, &nobody, &unused), -EINVAL);
	assert_int_equal(rte_pmd_ipoib_peer_release(port, released), 0);
	assert_int_equal(rte_pmd_ipoib_peer_release(port, released), -ENOENT);
	port_send(numbered_mbuf(released, 1, 64));
	port_send(numbered_mbuf(RTE_PMD_IPOIB_PEER_NONE, 2, 64));
	port_send(numbered_mbuf(peer + 0x10000, 3, 64));
	expect_xstat("tx_drop_unknown_peer", 3);
	expect_native_traffic(peer);
}

static void
a_dry_pool_is_counted_and_traffic_resumes(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	struct rte_mbuf *hoard = NULL;
	struct rte_mbuf *m;

	while ((m = rte_pktmbuf_alloc(pool)) != NULL) {
		m->next = hoard;
		hoard = m;
	}
	for (int i = 0; i < DESCRIPTORS; i++) {
		verbs_host_send(host, 0, port_qpn(port), numbered_datagram(i, 64), 64);
		m = port_receive();
		m->next = hoard;
		hoard = m;
	}
	assert_true(port_stats(port).rx_nombuf > 0);
	for (; hoard != NULL; hoard = m) {
		m = hoard->next;
		hoard->next = NULL;
		rte_pktmbuf_free(hoard);
	}
	assert_int_equal(rte_eth_rx_burst(port, 0, &m, 1), 0);
	expect_native_traffic(peer);
}

static uint32_t
wrap_test_len(uint32_t number)
{
	return 4 + number * 7 % 300;
}

/* Mostly plain packets, with a shared mbuf now and then, so that both kinds of batch occur. */
static uint32_t
send_numbered(rte_pmd_ipoib_peer_t peer, uint32_t first, uint32_t count)
{
	struct rte_mbuf *pkts[64];
	uint32_t sent;

	for (uint32_t i = 0; i < count; i++) {
		pkts[i] = numbered_mbuf(peer, first + i, wrap_test_len(first + i));
		if ((first + i) % 97 == 0) {
			struct rte_mbuf *clone = rte_pktmbuf_clone(pkts[i], pool);

			require(clone != NULL);
			rte_pktmbuf_free(pkts[i]);
			pkts[i] = addressed(clone, peer);
		}
	}
	sent = rte_eth_tx_burst(port, 0, pkts, count);
	rte_pktmbuf_free_bulk(pkts + sent, count - sent);
	return sent;
}

static void
traffic_stays_whole_and_in_order_past_the_counters_wrap(void **state __rte_unused)
{
	/* Twice round the receive counter, and four times round the send counter. */
	const uint32_t total = 2 * 65536 + 1000;
	const struct rte_pmd_ipoib_info self = port_info(port);
	rte_pmd_ipoib_peer_t peer;
	uint32_t received = 0;
	uint64_t seed = 9;
	uint32_t sent = 0;

	require(rte_pmd_ipoib_peer_open(port, &self.addr, &peer) == 0);
	while (received < total) {
		struct rte_mbuf *pkts[64];
		uint16_t count;

		/* Never more in flight than the receive ring surely has room for. */
		while (sent < total && sent - received <= 64) {
			const uint32_t burst = 1 + next_random(&seed) % 64;
			uint32_t accepted;

			wait_until((accepted = send_numbered(peer, sent,
							     RTE_MIN(burst, total - sent))) > 0);
			sent += accepted;
		}
		wait_until((count = rte_eth_rx_burst(port, 0, pkts, 1 + next_random(&seed) % 64)) >
			   0);
		for (uint16_t i = 0; i < count; i++, received++) {
			const uint32_t len = wrap_test_len(received);

			assert_int_equal(pkts[i]->pkt_len, len);
			assert_memory_equal(rte_pktmbuf_mtod(pkts[i], void *),
					    numbered_datagram(received, len), len);
		}
		rte_pktmbuf_free_bulk(pkts, count);
	}
	assert_int_equal(port_stats(port).opackets, total);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		native_test(the_link_takes_its_values_from_the_fabric),
		native_test(every_size_up_to_the_mtu_crosses_in_one_mbuf),
		native_test(mbufs_name_the_sender_and_the_kind_of_destination),
		plain_test(a_broadcast_reaches_others_and_its_echo_is_dropped),
		native_test(oversize_and_runt_packets_are_counted_and_harm_nothing),
		native_test(the_application_can_lower_the_mtu_but_not_raise_it),
		native_test(a_bad_handle_reaches_nobody),
		native_test(a_dry_pool_is_counted_and_traffic_resumes),
		native_test(traffic_stays_whole_and_in_order_past_the_counters_wrap),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
