/* SPDX-License-Identifier: BSD-3-Clause */

/* Connected mode when peers refuse, stall or die, and how the application learns of it. */

#include <rte_arp.h>
#include <rte_ip.h>

#include "linux_bytes.h"
#include "rc_fixture.h"

static uint32_t told_mtu;
static unsigned int port_events;

static void
on_event(uint16_t port_id, enum rte_pmd_ipoib_event event, rte_pmd_ipoib_peer_t peer,
	 void *context __rte_unused)
{
	struct rte_pmd_ipoib_peer_info info;

	if (event == RTE_PMD_IPOIB_EVENT_PORT)
		__atomic_fetch_add(&port_events, 1, __ATOMIC_RELAXED);
	else if (rte_pmd_ipoib_peer_info_get(port_id, peer, &info) == 0 && info.addr.gid[0] != 0xff)
		__atomic_store_n(&told_mtu, info.mtu, __ATOMIC_RELAXED);
}

static void
expect_told(uint32_t mtu)
{
	serve_until(__atomic_load_n(&told_mtu, __ATOMIC_RELAXED) == mtu);
}

static void
expect_by_ud(rte_pmd_ipoib_peer_t peer)
{
	port_send(numbered_mbuf(peer, 9, 2048));
	assert_int_equal(far_expect(numbered_datagram(9, 2048), 2048).interface, 0);
}

static bool
goes_by_rc(rte_pmd_ipoib_peer_t peer)
{
	port_send(numbered_mbuf(peer, 9, 100));
	return far_expect(numbered_datagram(9, 100), 100).interface != 0;
}

static void
a_refusing_peer_is_served_by_ud_and_asked_again_later(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 1, 0);
	assert_int_equal(rte_pmd_ipoib_event_callback_set(port, on_event, NULL), 0);
	far->manner = RC_REFUSE;
	peer = far_peer(0);
	expect_told(65520);
	port_send(numbered_mbuf(peer, 1, 9000));
	expect_told(2044);
	expect_xstat("tx_drop_oversize", 1);
	for (int i = 0; i < 50; i++)
		expect_by_ud(peer);
	/* A request for each packet would make 50. */
	assert_in_range(far->requests, 1, 5);
	assert_int_equal(peer_info(peer).mtu, 2044);

	far->manner = RC_ACCEPT;
	far->receive_size = 9004;
	wait_until(goes_by_rc(peer));
	expect_told(9000);
	port_send(numbered_mbuf(peer, 2, 9005));
	expect_xstat("tx_drop_oversize", 2);
	assert_int_equal(rte_pmd_ipoib_mode_set(port, RTE_PMD_IPOIB_MODE_DATAGRAM), 0);
	expect_told(2044);
	assert_int_equal(__atomic_load_n(&port_events, __ATOMIC_RELAXED), 1);
}

static void
a_silent_peer_gets_what_fits_meanwhile(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 1, 0);
	far->manner = RC_IGNORE;
	peer = far_peer(0);
	port_send(numbered_mbuf(peer, 1, 9000));
	expect_by_ud(peer);
	assert_int_equal(port_xstat(port, "connects_unanswered"), 0);
	serve_until(port_stats(port).oerrors == 1);
	serve_until(port_xstat(port, "connects_unanswered") == 1);
	assert_int_equal(far->requests, 8);
	expect_by_ud(peer);
	assert_int_equal(peer_info(peer).mtu, 2044);
}

static void
past_the_limit_peers_use_ud_until_one_is_reaped(void **state __rte_unused)
{
	struct rc_connection *incoming;
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native,max_connections=2,connection_idle=3", 1, 0);
	connected_peer(1);
	connected_peer(2);
	peer = far_peer(0);
	expect_by_ud(peer);
	serve_until(peer_info(peer).mtu == 2044);
	incoming = far_connect(1);
	assert_true(far_connect(2)->is_up);
	assert_int_equal(far_connect(3)->refusal, 1);
	assert_in_range(port_xstat(port, "connects_over_limit"), 2, 5);

	serve_until(far->disconnects >= 2);
	assert_true(port_xstat(port, "connections_reaped") >= 2);
	wait_until(goes_by_rc(peer));
	rc_host_disconnect(far, incoming);
	serve_until(port_xstat(port, "connections_closed") >= 3);
	assert_true(far_connect(3)->is_up);
}

/* Offers one packet for each peer in a burst. The first peer's may be turned down, but no other. */
static void
send_beside(rte_pmd_ipoib_peer_t troubled, rte_pmd_ipoib_peer_t on_rc, rte_pmd_ipoib_peer_t on_ud,
	    uint32_t number)
{
	struct rte_mbuf *first = numbered_mbuf(troubled, 0, 3000);
	struct rte_mbuf *pkts[] = {first, numbered_mbuf(on_rc, number, 3000),
				   numbered_mbuf(on_ud, number, 100)};
	const uint16_t accepted = rte_eth_tx_burst(port, 0, pkts, RTE_DIM(pkts));

	if (accepted != RTE_DIM(pkts)) {
		assert_int_equal(accepted, 2);
		assert_ptr_equal(pkts[2], first);
		rte_pktmbuf_free(first);
	}
	far_expect(numbered_datagram(number, 3000), 3000);
	host_expect(numbered_datagram(number, 100), 100);
}

static void
a_stalled_peer_blocks_nobody(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t stalled;
	rte_pmd_ipoib_peer_t on_rc;
	rte_pmd_ipoib_peer_t on_ud;
	uint32_t number = 0;

	rc_fixture_open("framing=native", 1, 9000);
	on_ud = ready_peer(0);
	on_rc = connected_peer(0);
	far->manner = RC_STALL;
	stalled = far_peer(1);
	wait_until((send_beside(stalled, on_rc, on_ud, ++number),
		    port_xstat(port, "tx_drop_connection_full") > 10));
	assert_true(number > 255);
}

static void
a_killed_peer_harms_nobody_and_is_reconnected(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t victim;
	rte_pmd_ipoib_peer_t on_rc;
	rte_pmd_ipoib_peer_t on_ud;
	struct rc_packet packet;
	unsigned int mbufs;
	uint32_t number = 0;

	rc_fixture_open("framing=native", 1, 9000);
	on_ud = ready_peer(0);
	victim = connected_peer(1);
	on_rc = connected_peer(0);
	wait_until(rte_eth_tx_done_cleanup(port, 0, 0) >= 0 &&
		   rte_eth_tx_descriptor_status(port, 0, DESCRIPTORS - 1) == RTE_ETH_TX_DESC_DONE);
	mbufs = rte_mempool_avail_count(pool);
	rc_host_kill(&far->connections[0]);
	far->manner = RC_IGNORE;
	wait_until((send_beside(victim, on_rc, on_ud, ++number),
		    port_xstat(port, "connections_broken") == 1));
	far->manner = RC_ACCEPT;
	serve_until(port_xstat(port, "tx_drop_connection_lost") > 0);
	/* Whatever was held for the new connection comes first. */
	port_send(numbered_mbuf(victim, 1, 4000));
	serve_until(rc_host_poll(far, &packet) && packet.len == 4000);
	serve_until((rte_eth_tx_done_cleanup(port, 0, 0), rte_mempool_avail_count(pool) >= mbufs));
}

static void
mbufs_return_though_the_application_never_transmits_again(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peers[2];
	unsigned int mbufs;

	rc_fixture_open("framing=native", 1, 9000);
	mbufs = rte_mempool_avail_count(pool);
	peers[0] = connected_peer(1);
	peers[1] = connected_peer(2);
	rc_host_kill(&far->connections[0]);
	for (int i = 0; i < 20; i++)
		port_send(numbered_mbuf(peers[i % 2], 1, 3000));
	serve_until(rte_mempool_avail_count(pool) == mbufs);
	serve_until(port_xstat(port, "tx_drop_connection_lost") == 10);
}

static void
what_arrived_before_a_disconnect_is_delivered_however_late(void **state __rte_unused)
{
	struct rc_connection *connection;

	rc_fixture_open("framing=native", 1, 0);
	connection = far_connect(0);
	for (uint32_t i = 0; i < 10; i++)
		far_send(connection, numbered_datagram(i, 100), 100);
	rc_host_disconnect(far, connection);
	serve_until(port_xstat(port, "connections_closed") == 1);
	assert_true(far_connect(1)->is_up);
	for (uint32_t i = 0; i < 10; i++)
		port_expect(numbered_datagram(i, 100), 100);
}

/* Ethernet framing, where the port is 192.0.2.2 and the peer 192.0.2.1. */

static struct rte_ether_addr
hear_arp_of(struct rte_pmd_ipoib_addr addr)
{
	const struct rte_pmd_ipoib_info info = port_info(port);
	struct rte_pmd_ipoib_peer_info known;
	rte_pmd_ipoib_peer_t peer;
	struct rte_ether_addr mac;
	struct rte_mbuf *m;
	uint8_t arp[60];

	unhex(LINUX_ARP_REQUEST, arp);
	memcpy(arp + 12, &addr, sizeof(addr));
	rc_host_post_datagram(far, &info, arp, sizeof(arp));
	require(rc_host_flush(far));
	m = port_receive();
	mac = rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->src_addr;
	rte_pktmbuf_free(m);
	wait_until(rte_pmd_ipoib_peer_of_mac(port, &mac, &peer) == 0 &&
		   rte_pmd_ipoib_peer_info_get(port, peer, &known) == 0 &&
		   known.addr.flags == addr.flags);
	return mac;
}

static struct rte_ether_addr
hear_arp(uint8_t flags)
{
	struct rte_pmd_ipoib_addr addr = rc_host_addr(far, 0);

	addr.flags = flags;
	return hear_arp_of(addr);
}

/* Returns the datagram that the frame should become. */
static const uint8_t *
send_ip(struct rte_ether_addr to, bool is_ipv6, uint32_t ip_len)
{
	static uint8_t frame[14 + 65520];

	memcpy(frame + 10, numbered_datagram(ip_len, ip_len + 4), ip_len + 4);
	unhex(is_ipv6 ? "000000000000 020000000002 86dd 60000000 00001140" LINK_LOCAL_B LINK_LOCAL_A
		      : "000000000000 020000000002 0800 45000000 00004000 40110000 c0000202 "
			"c0000201 04000400",
	      frame);
	memcpy(frame, &to, sizeof(to));
	port_send(mbuf_with(pool, frame, 14 + ip_len));
	unhex(is_ipv6 ? "86dd0000" : "08000000", frame + 10);
	return frame + 10;
}

static void
expect_too_big(struct rte_ether_addr from, bool is_ipv6, uint16_t mtu)
{
	struct rte_mbuf *m;
	uint8_t *ip;

	serve_until(rte_eth_rx_queue_count(port, 0) > 0);
	m = port_receive();
	ip = rte_pktmbuf_mtod_offset(m, uint8_t *, 14);
	assert_memory_equal(&rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->src_addr, &from,
			    sizeof(from));
	assert_int_equal(m->pkt_len, 14 + (is_ipv6 ? 1280 : 576));
	ip += is_ipv6 ? 40 : 20;
	assert_hex_equal(ip, 2, is_ipv6 ? "0200" : "0304");
	assert_int_equal(ip[6] << 8 | ip[7], mtu);
	rte_pktmbuf_free(m);
}

static void
frames_follow_the_peers_flag_and_too_big_ones_are_answered(void **state __rte_unused)
{
	struct rc_connection *connection;
	struct rte_ether_addr mac;
	struct rte_mbuf *m;

	rc_fixture_open("mac=02:00:00:00:00:02", 1, 0);
	mac = hear_arp(0);
	for (int is_ipv6 = 0; is_ipv6 < 2; is_ipv6++) {
		send_ip(mac, is_ipv6, 2045);
		expect_too_big(mac, is_ipv6, 2044);
		assert_int_equal(far_expect(send_ip(mac, is_ipv6, 2044), 2048).interface, 0);
	}
	far->receive_size = 40004;
	hear_arp(RTE_PMD_IPOIB_ADDR_FLAG_RC);
	send_ip(mac, false, 65520);
	expect_too_big(mac, false, 40000);
	for (int i = 0; i < 8; i++) {
		const uint32_t len = i < 4 ? 40000 : 100;

		assert_int_not_equal(far_expect(send_ip(mac, i % 2, len), len + 4).interface, 0);
	}
	assert_int_equal(port_xstat(port, "too_big_answers"), 3);
	assert_int_equal(port_xstat(port, "tx_drop_oversize"), 3);

	connection = far_connect(0);
	for (uint32_t len = 100; len <= LONGEST; len += LONGEST - 100) {
		far_send(connection, numbered_datagram(3, len), len);
		m = port_receive_chain(0);
		assert_memory_equal(rte_pktmbuf_mtod_offset(m, void *, 6), &mac, sizeof(mac));
		assert_int_equal(m->packet_type,
				 RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN);
		rte_pktmbuf_adj(m, 14);
		assert_packet_equal(m, numbered_datagram(3, len) + 4, len - 4);
		rte_pktmbuf_free(m);
	}
}

static void
a_switch_is_announced_for_the_addresses_that_are_still_ours(void **state __rte_unused)
{
	struct verbs_packet packet;
	struct rte_ether_addr mac;
	uint8_t frame[64];

	rc_fixture_open("mac=02:00:00:00:00:02", 1, 0);
	verbs_host_join(host);
	mac = hear_arp(0);
	for (uint8_t last = 1; last <= 2; last++) {
		unhex("000000000000 020000000002 0806 0001080006040002 020000000002 c0000200"
		      "000000000000 c0000209",
		      frame);
		memcpy(frame, &mac, sizeof(mac));
		frame[31] = last;
		port_send(mbuf_with(pool, frame, 42));
		serve_until(rc_host_poll(far, &(struct rc_packet){0}));
	}
	/* The peer claims 192.0.2.1. */
	hear_arp(0);
	for (int connected = 0; connected < 2; connected++) {
		assert_int_equal(rte_pmd_ipoib_mode_set(port, connected), 0);
		wait_until(verbs_host_poll(host, &packet));
		assert_int_equal(packet.bytes[12], connected ? RTE_PMD_IPOIB_ADDR_FLAG_RC : 0);
		assert_hex_equal(packet.bytes + 32, 4, "c0000202");
		assert_hex_equal(packet.bytes + 56, 4, "c0000202");
	}
}

static void
a_shared_frame_crosses_a_connection_untouched(void **state __rte_unused)
{
	struct rte_ether_addr mac;
	uint8_t frame[14 + 9000];

	rc_fixture_open("mac=02:00:00:00:00:02", 1, 0);
	mac = hear_arp(RTE_PMD_IPOIB_ADDR_FLAG_RC);
	far_expect(send_ip(mac, false, 9000), 9004);
	for (uint32_t ip_len = 100; ip_len <= 9000; ip_len += 8900) {
		const uint8_t *datagram = send_ip(mac, false, ip_len);
		struct rte_mbuf *m;

		far_expect(datagram, ip_len + 4);
		memcpy(frame, &mac, sizeof(mac));
		unhex("020000000002 0800", frame + 6);
		memcpy(frame + 14, datagram + 4, ip_len);
		m = mbuf_with(pool, frame, 14 + ip_len);
		port_send(rte_pktmbuf_clone(m, pool));
		rte_pktmbuf_refcnt_update(m, 1);
		port_send(m);
		for (int i = 0; i < 2; i++)
			assert_int_not_equal(far_expect(datagram, ip_len + 4).interface, 0);
		assert_packet_equal(m, frame, 14 + ip_len);
		rte_pktmbuf_free(m);
	}
}

static void
a_generator_sends_the_same_buffer_on_a_connection(void **state __rte_unused)
{
	struct rte_mempool *buffers =
		rte_pktmbuf_pool_create("generator", 1, 0, 0, 512, SOCKET_ID_ANY);
	struct rte_ether_addr mac;

	rc_fixture_open("mac=02:00:00:00:00:02", 1, 0);
	mac = hear_arp(RTE_PMD_IPOIB_ADDR_FLAG_RC);
	far_expect(send_ip(mac, false, 9000), 9004);
	for (int is_ipv6 = 0; is_ipv6 < 2; is_ipv6++) {
		const uint8_t *datagram = send_ip(mac, is_ipv6, 100);
		uint8_t frame[14 + 100];
		struct rte_mbuf *m;

		far_expect(datagram, 104);
		memcpy(frame, &mac, sizeof(mac));
		unhex(is_ipv6 ? "020000000002 86dd" : "020000000002 0800", frame + 6);
		memcpy(frame + 14, datagram + 4, 100);
		m = mbuf_with(buffers, frame, sizeof(frame));
		for (int round = 0; round < 5; round++) {
			port_send(m);
			far_expect(datagram, 104);
			wait_until(rte_eth_tx_done_cleanup(port, 0, 0) >= 0 &&
				   rte_mempool_get(buffers, (void **)&m) == 0);
			assert_packet_equal(m, frame, sizeof(frame));
		}
		rte_pktmbuf_free(m);
	}
	assert_true(port_xstat(port, "tx_connected_packets") > 10);
	require(rte_eth_dev_stop(port) == 0);
	pool_destroy(buffers);
}

/* A sibling has named the peer's LID and QPN in ARP, under a GID of its own. */
static void
a_connection_is_not_ascribed_to_another_function_with_its_lid_and_qpn(void **state __rte_unused)
{
	struct rte_pmd_ipoib_addr addr;
	struct rc_connection *connection;
	struct rte_ether_addr sibling;

	rc_fixture_open("mac=02:00:00:00:00:02", 1, 0);
	addr = rc_host_addr(far, 0);
	addr.gid[12] ^= 0x40;
	sibling = hear_arp_of(addr);
	connection = far_connect(0);
	for (int i = 0; i < 3; i++) {
		struct rte_ether_addr mac;
		struct rte_mbuf *m;

		far_send(connection, numbered_datagram(3, 100), 100);
		m = port_receive();
		mac = rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->src_addr;
		rte_pktmbuf_free(m);
		assert_memory_not_equal(&mac, &sibling, sizeof(mac));
		far_expect(send_ip(mac, false, 100), 104);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		rc_test(a_refusing_peer_is_served_by_ud_and_asked_again_later),
		rc_test(a_silent_peer_gets_what_fits_meanwhile),
		rc_test(past_the_limit_peers_use_ud_until_one_is_reaped),
		rc_test(a_stalled_peer_blocks_nobody),
		rc_test(a_killed_peer_harms_nobody_and_is_reconnected),
		rc_test(mbufs_return_though_the_application_never_transmits_again),
		rc_test(what_arrived_before_a_disconnect_is_delivered_however_late),
		rc_test(frames_follow_the_peers_flag_and_too_big_ones_are_answered),
		rc_test(a_switch_is_announced_for_the_addresses_that_are_still_ours),
		rc_test(a_shared_frame_crosses_a_connection_untouched),
		rc_test(a_generator_sends_the_same_buffer_on_a_connection),
		rc_test(a_connection_is_not_ascribed_to_another_function_with_its_lid_and_qpn),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
