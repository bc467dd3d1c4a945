/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethdev calls, one by one. */

#include <rte_bus_vdev.h>
#include <rte_cpuflags.h>
#include <rte_vect.h>

#include "adapters.h"
#include "linux_bytes.h"
#include "rc_fixture.h"

#define NATIVE NEAR "framing=native"

static const struct rte_eth_conf plain_conf;

static void
arrive(uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		verbs_host_send(host, 0, port_qpn(port), numbered_datagram(i, 100), 100);
}

static void
queues_start_and_stop_by_themselves(void **state __rte_unused)
{
	struct rte_eth_rxq_info rx;
	struct rte_eth_txq_info tx;
	rte_pmd_ipoib_peer_t peer;
	struct rte_mbuf *m;

	fixture_open(NATIVE);
	peer = ready_peer(0);
	require(rte_eth_dev_stop(port) == 0);
	require(rte_eth_rx_queue_setup(port, 0, 128, SOCKET_ID_ANY,
				       &(struct rte_eth_rxconf){.rx_deferred_start = 1},
				       pool) == 0);
	require(rte_eth_tx_queue_setup(port, 0, 64, SOCKET_ID_ANY,
				       &(struct rte_eth_txconf){.tx_deferred_start = 1}) == 0);
	port_start(port);
	for (int round = 0; round < 3; round++) {
		require(rte_eth_rx_queue_info_get(port, 0, &rx) == 0);
		require(rte_eth_tx_queue_info_get(port, 0, &tx) == 0);
		assert_true(rx.mp == pool && rx.nb_desc == 128 && rx.conf.rx_deferred_start);
		assert_true(tx.nb_desc == 64 && tx.conf.tx_deferred_start);
		assert_true(rx.queue_state == RTE_ETH_QUEUE_STATE_STOPPED &&
			    tx.queue_state == rx.queue_state);
		wait_until(rte_mempool_full(pool));
		m = numbered_mbuf(peer, 1, 100);
		assert_int_equal(rte_eth_tx_burst(port, 0, &m, 1), 0);

		assert_int_equal(rte_eth_dev_tx_queue_start(port, 0), 0);
		port_send(m);
		host_expect(numbered_datagram(1, 100), 100);
		assert_int_equal(rte_eth_rx_burst(port, 0, &m, 1), 0);
		assert_int_equal(rte_eth_dev_rx_queue_start(port, 0), 0);
		require(rte_eth_rx_queue_info_get(port, 0, &rx) == 0);
		assert_int_equal(rx.queue_state, RTE_ETH_QUEUE_STATE_STARTED);
		expect_native_traffic(peer);

		/* Either side goes on without the other. */
		assert_int_equal(rte_eth_dev_tx_queue_stop(port, 0), 0);
		arrive(1);
		port_expect(numbered_datagram(0, 100), 100);
		assert_int_equal(rte_eth_dev_rx_queue_stop(port, 0), 0);
	}
	assert_int_equal(port_stats(port).oerrors, 0);
}

static void
send_on_queue(uint16_t queue, rte_pmd_ipoib_peer_t peer)
{
	struct rte_mbuf *m = numbered_mbuf(peer, queue, 3000);

	wait_until(rte_eth_tx_burst(port, queue, &m, 1) == 1);
	far_expect(numbered_datagram(queue, 3000), 3000);
}

static struct rc_connection *
connect_to_queue(uint16_t queue)
{
	struct rte_pmd_ipoib_info info = port_info(port);
	const uint32_t first_qpn = port_qpn(port);
	unsigned int interface = 0;

	do {
		const struct rte_pmd_ipoib_addr addr = rc_host_addr(far, ++interface);

		require(rte_pmd_ipoib_addr_for_peer(port, &addr, &info.addr) == 0);
	} while ((rte_pmd_ipoib_qpn(info.addr.qpn) != first_qpn) != queue);
	return rc_host_connect(far, interface, &info, 0x10);
}

static void
receive_on_queue(uint16_t queue, struct rc_connection *from)
{
	struct rte_mbuf *m;

	far_send(from, numbered_datagram(queue, 3000), 3000);
	m = port_receive_chain(queue);
	assert_packet_equal(m, numbered_datagram(queue, 3000), 3000);
	rte_pktmbuf_free(m);
}

static void
a_stopped_queue_ends_its_own_connections_alone(void **state __rte_unused)
{
	struct rc_connection *incoming[2];
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 2, 3000);
	peer = far_peer(0);
	for (uint16_t queue = 0; queue < 2; queue++) {
		send_on_queue(queue, peer);
		incoming[queue] = connect_to_queue(queue);
	}
	for (uint16_t queue = 0; queue < 2; queue++) {
		assert_int_equal(rte_eth_dev_rx_queue_stop(port, queue), 0);
		assert_int_equal(rte_eth_dev_tx_queue_stop(port, queue), 0);
		serve_until(far->disconnects == 2u * (queue + 1));
		assert_false(incoming[queue]->is_up);
		assert_int_not_equal(connect_to_queue(queue)->refusal, 0);
		send_on_queue(!queue, peer);
		receive_on_queue(!queue, incoming[!queue]);

		assert_int_equal(rte_eth_dev_rx_queue_start(port, queue), 0);
		assert_int_equal(rte_eth_dev_tx_queue_start(port, queue), 0);
		incoming[queue] = connect_to_queue(queue);
		send_on_queue(queue, peer);
		receive_on_queue(queue, incoming[queue]);
	}
	assert_int_equal(port_xstat(port, "connections_opened"), 4);
	assert_int_equal(port_stats(port).oerrors + port_stats(port).ierrors, 0);
}

static void
descriptors_show_what_waits(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;
	unsigned int mbufs;

	fixture_open(NATIVE);
	peer = ready_peer(0);
	assert_int_equal(rte_eth_rx_queue_count(port, 0), 0);
	arrive(5);
	wait_until(rte_eth_rx_queue_count(port, 0) == 5);
	assert_int_equal(rte_eth_rx_descriptor_status(port, 0, 4), RTE_ETH_RX_DESC_DONE);
	assert_int_equal(rte_eth_rx_descriptor_status(port, 0, 5), RTE_ETH_RX_DESC_AVAIL);
	rte_pktmbuf_free(port_receive());
	assert_int_equal(rte_eth_rx_descriptor_status(port, 0, DESCRIPTORS - 1),
			 RTE_ETH_RX_DESC_UNAVAIL);
	assert_int_equal(rte_eth_rx_descriptor_status(port, 0, DESCRIPTORS), -EINVAL);

	wait_until(rte_eth_tx_done_cleanup(port, 0, 0) == 1);
	mbufs = rte_mempool_avail_count(pool);
	pause_adapters(true);
	for (uint32_t i = 0; i < 10; i++)
		port_send(numbered_mbuf(peer, i, 100));
	assert_int_equal(rte_eth_tx_done_cleanup(port, 0, 0), 0);
	assert_int_equal(rte_eth_tx_descriptor_status(port, 0, DESCRIPTORS - 11),
			 RTE_ETH_TX_DESC_DONE);
	assert_int_equal(rte_eth_tx_descriptor_status(port, 0, DESCRIPTORS - 10),
			 RTE_ETH_TX_DESC_FULL);
	assert_int_equal(rte_eth_tx_descriptor_status(port, 0, DESCRIPTORS), -EINVAL);
	pause_adapters(false);
	for (uint32_t i = 0; i < 10; i++)
		host_expect(numbered_datagram(i, 100), 100);
	wait_until(rte_eth_tx_descriptor_status(port, 0, DESCRIPTORS - 1) == RTE_ETH_TX_DESC_DONE);
	assert_int_equal(rte_eth_tx_done_cleanup(port, 0, 3), 3);
	assert_int_equal(rte_eth_tx_done_cleanup(port, 0, 0), 7);
	assert_int_equal(rte_mempool_avail_count(pool), mbufs);
	port_send(numbered_mbuf(peer, 1, 100));
	host_expect(numbered_datagram(1, 100), 100);
}

/* The second has another private size, and very likely the first one's address. */
static void
pools_come_and_go_under_fast_free(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	fixture_open_with(
		NATIVE,
		&(struct rte_eth_conf){.txmode.offloads = RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE}, 1, 1);
	peer = ready_peer(0);
	for (uint16_t private_size = 0; private_size <= 64; private_size += 64) {
		struct rte_mempool *late =
			rte_pktmbuf_pool_create("late", 255, 0, private_size, 512, SOCKET_ID_ANY);

		for (int burst = 0; burst < 5; burst++) {
			struct rte_mbuf *pkts[16];

			for (uint32_t i = 0; i < RTE_DIM(pkts); i++)
				pkts[i] = addressed(mbuf_with(late, numbered_datagram(i, 100), 100),
						    peer);
			assert_int_equal(rte_eth_tx_burst(port, 0, pkts, RTE_DIM(pkts)),
					 RTE_DIM(pkts));
			for (uint32_t i = 0; i < RTE_DIM(pkts); i++)
				host_expect(numbered_datagram(i, 100), 100);
		}
		wait_until(rte_eth_tx_done_cleanup(port, 0, 0) >= 0 && rte_mempool_full(late));
		rte_mempool_free(late);
	}
}

static void
long_datagrams_are_scattered_over_small_mbufs(void **state __rte_unused)
{
	const struct rte_eth_conf conf = {.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER};
	struct rte_eth_rxq_info info;
	uint16_t mtu;

	fixture_open(NATIVE);
	require(rte_eth_dev_stop(port) == 0 && rte_eth_dev_configure(port, 0, 0, &conf) == 0);
	pool_destroy(pool);
	pool = pool_create("small", 1023, RTE_PKTMBUF_HEADROOM + 500);
	port_configure_with(port, &conf, pool, 1, 1, 64);
	port_start(port);
	require(rte_eth_dev_get_mtu(port, &mtu) == 0 &&
		rte_eth_rx_queue_info_get(port, 0, &info) == 0);
	assert_true(mtu == 2044 && info.scattered_rx);
	for (uint32_t first = 480; first < 2048; first += 32) {
		for (uint32_t len = first + 1; len <= first + 32; len++)
			verbs_host_send(host, 0, port_qpn(port), numbered_datagram(len, len), len);
		for (uint32_t len = first + 1; len <= first + 32; len++) {
			struct rte_mbuf *m = port_receive_chain(0);

			assert_packet_equal(m, numbered_datagram(len, len), len);
			assert_int_equal(m->nb_segs, (len + 499) / 500);
			rte_pktmbuf_free(m);
		}
	}
	verbs_host_send(host, 0, port_qpn(port), numbered_datagram(0, 2049), 2049);
	expect_xstat("rx_drop_oversize", 1);
}

static void
frames_have_a_type_and_the_present_mac(void **state __rte_unused)
{
	static const struct {
		const char *datagram;
		uint32_t type;
	} samples[] = {
		{LINUX_ARP_REQUEST, RTE_PTYPE_L2_ETHER_ARP},
		{LINUX_ECHO_REQUEST, RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN},
		{LINUX_NEIGHBOR_ADVERTISEMENT, RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV6_EXT_UNKNOWN},
	};
	struct rte_ether_addr mac = {{2, 0, 0, 0, 0, 0}};
	uint32_t types[8];

	fixture_open(NEAR "framing=ethernet");
	assert_int_equal(rte_eth_dev_get_supported_ptypes(port, RTE_PTYPE_L3_MASK, types, 8), 2);
	for (size_t i = 0; i < 2 * RTE_DIM(samples); i++) {
		uint8_t bytes[256];
		struct rte_mbuf *m;

		mac.addr_bytes[5]++;
		assert_int_equal(rte_eth_dev_default_mac_addr_set(port, &mac), 0);
		verbs_host_send(host, 0, port_qpn(port), bytes,
				unhex(samples[i % RTE_DIM(samples)].datagram, bytes));
		m = port_receive();
		assert_int_equal(m->packet_type, samples[i % RTE_DIM(samples)].type);
		assert_memory_equal(rte_pktmbuf_mtod(m, void *), &mac, sizeof(mac));
		rte_pktmbuf_free(m);
	}
}

static void
assert_burst_mode(const char *expected)
{
	struct rte_eth_burst_mode mode;

	require(rte_eth_rx_burst_mode_get(port, 0, &mode) == 0);
	assert_string_equal(mode.info, expected);
	require(rte_eth_tx_burst_mode_get(port, 0, &mode) == 0);
	assert_string_equal(mode.info, expected);
}

static void
the_port_describes_its_adapter_and_its_bursts(void **state __rte_unused)
{
	const char *devargs = getenv("TEST_DEVARGS");
	const bool is_portable = devargs != NULL && strstr(devargs, "verbs") != NULL;
	struct ibv_device_attr device;
	struct rte_eth_dev_info info;
	struct rte_eth_link link;
	char version[64];

	fixture_open(NATIVE);
	require(ibv_query_device(host->context, &device) == 0);
	assert_int_equal(rte_eth_dev_fw_version_get(port, version, 2), strlen(device.fw_ver) + 1);
	assert_int_equal(rte_eth_dev_fw_version_get(port, version, sizeof(version)), 0);
	assert_string_equal(version, device.fw_ver);
	require(rte_eth_link_get(port, &link) == 0 && rte_eth_dev_info_get(port, &info) == 0);
	assert_true(link.link_speed == 100000 && info.speed_capa == RTE_ETH_LINK_SPEED_100G);
	assert_int_equal(rte_eth_dev_get_supported_ptypes(port, RTE_PTYPE_ALL_MASK, NULL, 0), 0);
#ifdef RTE_ARCH_X86_64
	if (!is_portable && rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) == 1)
		assert_burst_mode("Vector AVX2, native framing");
#endif
	require(rte_eth_dev_stop(port) == 0 &&
		rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_128) == 0);
	port_start(port);
	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_256);
	assert_burst_mode(is_portable ? "Portable verbs, native framing"
				      : "Scalar, native framing");
	expect_native_traffic(ready_peer(0));
}

static unsigned int link_changes;
static unsigned int removals;

/* The port is closed in the callback, as applications do. */
static int
on_event(uint16_t port_id, enum rte_eth_event_type event, void *context __rte_unused,
	 void *result __rte_unused)
{
	if (event == RTE_ETH_EVENT_INTR_RMV && rte_eth_dev_is_removed(port_id) &&
	    rte_eth_dev_stop(port_id) == 0 && rte_eth_dev_close(port_id) == 0)
		__atomic_fetch_add(&removals, 1, __ATOMIC_RELEASE);
	if (event == RTE_ETH_EVENT_INTR_LSC)
		__atomic_fetch_add(&link_changes, 1, __ATOMIC_RELEASE);
	return 0;
}

static void
expect_link_event(uint16_t port_id, unsigned int count, bool up)
{
	struct rte_eth_link link;

	wait_until(__atomic_load_n(&link_changes, __ATOMIC_ACQUIRE) == count);
	require(rte_eth_link_get_nowait(port_id, &link) == 0);
	assert_int_equal(link.link_status, up);
}

static void
a_hotplugged_port_reports_its_link_and_its_removal(void **state __rte_unused)
{
	uint16_t other;

	fixture_open(NATIVE);
	assert_int_equal(rte_dev_probe("net_ipoib7,ibdev=mlx5_1"), 0);
	require(rte_eth_dev_get_port_by_name("net_ipoib7", &other) == 0);
	rte_eth_dev_callback_register(other, RTE_ETH_EVENT_INTR_LSC, on_event, NULL);
	rte_eth_dev_callback_register(other, RTE_ETH_EVENT_INTR_RMV, on_event, NULL);
	port_configure_with(other, &(struct rte_eth_conf){.intr_conf = {.lsc = 1, .rmv = 1}}, pool,
			    1, 1, 64);
	port_start(other);
	expect_link_event(other, 1, true);
	run_command("softib link far down");
	expect_link_event(other, 2, false);
	run_command("softib link far up");
	expect_link_event(other, 3, true);
	run_command("softib adapter far remove");
	wait_until(__atomic_load_n(&removals, __ATOMIC_ACQUIRE) == 1);
	assert_int_equal(rte_vdev_uninit("net_ipoib7"), 0);
	run_command("softib adapter far insert");
	expect_native_traffic(ready_peer(0));
}

/* Returns whether the queue woke within the time. */
static bool
sleep_on_queue(int ms, void (*cause)(void))
{
	struct rte_epoll_event event;
	int woken;

	assert_int_equal(rte_eth_dev_rx_intr_enable(port, 0), 0);
	if (cause != NULL)
		cause();
	woken = rte_epoll_wait(RTE_EPOLL_PER_THREAD, &event, 1, ms);
	assert_int_equal(rte_eth_dev_rx_intr_disable(port, 0), 0);
	return woken == 1;
}

static uint32_t target_qpn;
static struct rc_connection *connection;

static void
send_datagram(void)
{
	verbs_host_send(host, 0, target_qpn, numbered_datagram(0, 100), 100);
}

static void
send_on_connection(void)
{
	far_send(connection, numbered_datagram(0, 100), 100);
}

static void
expect_wake_up(void (*cause)(void))
{
	for (int round = 0; round < 6; round++) {
		/* An earlier request may bring one event too many, but not a stream of them. */
		assert_false(sleep_on_queue(0, NULL) && sleep_on_queue(0, NULL) &&
			     sleep_on_queue(0, NULL));
		assert_true(sleep_on_queue(1000 * WAIT_SECONDS, cause));
		port_expect(numbered_datagram(0, 100), 100);
	}
}

static void
an_interrupt_comes_from_every_ring_of_a_queue(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;
	struct rte_mbuf *m;

	far = rc_host_open(8, 2100);
	fixture_open_with(NATIVE ",mode=connected", &(struct rte_eth_conf){.intr_conf.rxq = 1}, 1,
			  2);
	assert_int_equal(
		rte_eth_dev_rx_intr_ctl_q(port, 0, RTE_EPOLL_PER_THREAD, RTE_INTR_EVENT_ADD, NULL),
		0);
	peer = ready_peer(0);
	target_qpn = port_qpn(port);
	expect_wake_up(send_datagram);
	/* What came before the request counts too. */
	send_datagram();
	wait_until(rte_eth_rx_queue_count(port, 0) == 1);
	assert_true(sleep_on_queue(1000 * WAIT_SECONDS, NULL));
	port_expect(numbered_datagram(0, 100), 100);

	m = numbered_mbuf(peer, 1, 100);
	assert_int_equal(rte_eth_tx_burst(port, 1, &m, 1), 1);
	target_qpn = host_expect(numbered_datagram(1, 100), 100)->from_qpn;
	expect_wake_up(send_datagram);
	connection = far_connect(0);
	expect_wake_up(send_on_connection);

	require(rte_eth_dev_stop(port) == 0);
	port_configure(port, pool, 64);
	port_start(port);
	assert_int_equal(rte_eth_dev_rx_intr_enable(port, 0), -ENOTSUP);
}

static void
each_queue_has_an_interrupt_of_its_own(void **state __rte_unused)
{
	struct rte_epoll_event events[2];
	rte_pmd_ipoib_peer_t peer;
	struct rte_mbuf *m;

	fixture_open_with(NATIVE, &(struct rte_eth_conf){.intr_conf.rxq = 1}, 2, 2);
	peer = ready_peer(0);
	for (uintptr_t queue = 0; queue < 2; queue++) {
		require(rte_eth_dev_rx_intr_ctl_q(port, queue, RTE_EPOLL_PER_THREAD,
						  RTE_INTR_EVENT_ADD, (void *)queue) == 0);
		require(rte_eth_dev_rx_intr_enable(port, queue) == 0);
	}
	for (int queue = 1; queue >= 0; queue--) {
		m = numbered_mbuf(peer, 1, 100);
		assert_int_equal(rte_eth_tx_burst(port, queue, &m, 1), 1);
		target_qpn = host_expect(numbered_datagram(1, 100), 100)->from_qpn;
		send_datagram();
		assert_int_equal(
			rte_epoll_wait(RTE_EPOLL_PER_THREAD, events, 2, 1000 * WAIT_SECONDS), 1);
		assert_int_equal((uintptr_t)events[0].epdata.data, queue);
		require(rte_eth_dev_rx_intr_disable(port, queue) == 0);
		rte_pktmbuf_free(port_receive_chain(queue));
	}
}

static void
loopback_returns_any_frame_and_nothing_else(void **state __rte_unused)
{
	struct rte_mbuf *m;

	fixture_open_with(NEAR "framing=ethernet", &(struct rte_eth_conf){.lpbk_mode = 1}, 2, 2);
	arrive(1);
	expect_xstat("rx_drop_not_looped_back", 1);
	for (uint32_t len = 14; len <= 2048; len += 113) {
		m = mbuf_with(pool, numbered_datagram(len, len), len);
		wait_until(rte_eth_tx_burst(port, len % 2, &m, 1) == 1);
		m = port_receive_chain(len % 2);
		assert_packet_equal(m, numbered_datagram(len, len), len);
		rte_pktmbuf_free(m);
	}
	require(rte_eth_dev_stop(port) == 0);
	port_configure_with(port, &plain_conf, pool, 1, 1, 64);
	port_start(port);
	arrive(1);
	m = port_receive();
	assert_int_equal(m->pkt_len, 110);
	rte_pktmbuf_free(m);
}

static void
groups_are_listed(void **state __rte_unused)
{
	struct rte_pmd_ipoib_group_info groups[4];

	fixture_open(NEAR "framing=ethernet");
	assert_int_equal(rte_pmd_ipoib_groups_get(port, NULL, 0), 3);
	wait_until(rte_pmd_ipoib_groups_get(port, groups, 2) == 3 &&
		   groups[1].state == RTE_PMD_IPOIB_PEER_READY);
	assert_hex_equal(groups[0].addr.gid, 16, BROADCAST_MGID);
	assert_true(groups[0].mlid >= 0xc000 && groups[1].mlid != groups[0].mlid &&
		    groups[1].listening);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		plain_test(queues_start_and_stop_by_themselves),
		rc_test(a_stopped_queue_ends_its_own_connections_alone),
		plain_test(descriptors_show_what_waits),
		plain_test(pools_come_and_go_under_fast_free),
		plain_test(long_datagrams_are_scattered_over_small_mbufs),
		plain_test(frames_have_a_type_and_the_present_mac),
		plain_test(the_port_describes_its_adapter_and_its_bursts),
		rc_test(an_interrupt_comes_from_every_ring_of_a_queue),
		plain_test(each_queue_has_an_interrupt_of_its_own),
		plain_test(loopback_returns_any_frame_and_nothing_else),
		plain_test(groups_are_listed),
		plain_test(a_hotplugged_port_reports_its_link_and_its_removal),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
