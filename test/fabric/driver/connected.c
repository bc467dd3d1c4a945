/* SPDX-License-Identifier: BSD-3-Clause */

/* Connected mode in native framing: what is sent and received, and how. */

#include <rte_malloc.h>

#include "adapters.h"
#include "rc_fixture.h"

static const uint32_t sizes[] = {4,    32,   33,   68,	  2048,	 2049,
				 4224, 4225, 9004, 65152, 65153, LONGEST};

static void
every_size_is_sent_from_default_mbufs(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 1, 0);
	assert_int_equal(port_info(port).addr.flags, RTE_PMD_IPOIB_ADDR_FLAG_RC);
	peer = connected_peer(0);
	assert_int_equal(peer_info(peer).transport, RTE_PMD_IPOIB_TRANSPORT_RC);
	assert_int_equal(peer_info(peer).mtu, 65520);
	assert_int_equal(far->connections[0].remote_size, LONGEST);
	/* Over several laps, so that WQEs of every length straddle the ring's end. */
	for (uint32_t i = 0; i < 30 * RTE_DIM(sizes); i++) {
		const uint32_t len = sizes[i % RTE_DIM(sizes)];

		port_send(numbered_mbuf(peer, i, len));
		assert_int_not_equal(far_expect(numbered_datagram(i, len), len).interface, 0);
	}
	assert_int_equal(port_xstat(port, "tx_coalesced"), 30 * 3);
	port_send(numbered_mbuf(peer, 1, LONGEST + 1));
	expect_xstat("tx_drop_oversize", 1);
}

static void
a_chain_of_crumbs_is_coalesced_and_not_changed(void **state __rte_unused)
{
	const uint32_t len = 40000;
	rte_pmd_ipoib_peer_t peer;
	struct rte_mbuf *m;

	rc_fixture_open("framing=native", 1, 0);
	peer = connected_peer(0);
	m = mbuf_with(pool, numbered_datagram(5, len), 100);
	while (m->pkt_len < len)
		require(rte_pktmbuf_chain(m, mbuf_with(pool, numbered_datagram(5, len) + m->pkt_len,
						       100)) == 0);
	rte_pktmbuf_refcnt_update(m, 1);
	port_send(addressed(m, peer));
	far_expect(numbered_datagram(5, len), len);
	wait_until((rte_eth_tx_done_cleanup(port, 0, 0), rte_mbuf_refcnt_read(m) == 1));
	assert_int_equal(m->nb_segs, 400);
	assert_packet_equal(m, numbered_datagram(5, len), len);
	rte_pktmbuf_free(m);
}

static void
count_free(void *buffer __rte_unused, void *frees)
{
	__atomic_fetch_add((int *)frees, 1, __ATOMIC_RELAXED);
}

static struct rte_mbuf *
external_mbuf(void *buffer, uint16_t len, struct rte_mbuf_ext_shared_info *shared)
{
	struct rte_mbuf *m = mbuf_with(pool, "", 0);

	rte_pktmbuf_attach_extbuf(m, memcpy(buffer, numbered_datagram(len, len), len), 0, len,
				  shared);
	require(rte_pktmbuf_append(m, len) != NULL);
	return m;
}

static void
every_kind_of_mbuf_crosses_a_connection(void **state __rte_unused)
{
	static uint8_t unregistered[30000];
	uint8_t *registered = rte_malloc(NULL, 20000, 0);
	int frees = 0;
	struct rte_mbuf_ext_shared_info shared[] = {{count_free, &frees, 1},
						    {count_free, &frees, 1}};
	struct rte_mempool *late;
	struct rte_mbuf *kinds[5];
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 1, 0);
	peer = connected_peer(0);
	late = rte_pktmbuf_pool_create("late", 255, 0, 64, 1024, SOCKET_ID_ANY);
	require(late != NULL && registered != NULL);
	kinds[0] = mbuf_with(pool, numbered_datagram(100, 100), 100);
	kinds[1] = mbuf_with(late, numbered_datagram(200, 200), 200);
	kinds[2] = mbuf_with(late, numbered_datagram(9000, 9000), 9000);
	kinds[3] = external_mbuf(registered, 20000, &shared[0]);
	kinds[4] = external_mbuf(unregistered, sizeof(unregistered), &shared[1]);
	/* Each is sent as a clone, then shared, and at last given away. */
	for (size_t i = 0; i < 3 * RTE_DIM(kinds); i++) {
		const size_t round = i / RTE_DIM(kinds);
		struct rte_mbuf *m = kinds[i % RTE_DIM(kinds)];
		const uint32_t len = m->pkt_len;

		if (round == 0)
			m = rte_pktmbuf_clone(m, pool);
		require(m != NULL);
		rte_pktmbuf_refcnt_update(m, round == 1);
		port_send(addressed(m, peer));
		assert_int_not_equal(far_expect(numbered_datagram(len, len), len).interface, 0);
	}
	require(rte_eth_dev_stop(port) == 0);
	assert_int_equal(frees, RTE_DIM(shared));
	pool_destroy(late);
	rte_free(registered);
}

static void
every_size_is_received_in_as_few_mbufs_as_hold_it(void **state __rte_unused)
{
	struct rc_connection *connection;

	rc_fixture_open("framing=native", 1, 0);
	connection = far_connect(7);
	assert_int_equal(connection->remote_size, LONGEST);
	for (uint32_t i = 0; i < 30 * RTE_DIM(sizes); i++) {
		const uint32_t len = sizes[i % RTE_DIM(sizes)];
		struct rte_mbuf *m;

		far_send(connection, numbered_datagram(i, len), len);
		m = port_receive_chain(0);
		assert_packet_equal(m, numbered_datagram(i, len), len);
		assert_int_equal(m->nb_segs, 1 + (len + 127) / 2176);
		assert_int_equal(rte_pmd_ipoib_qpn(rte_pmd_ipoib_mbuf_sender(m, &layout)->qpn),
				 connection->interface);
		assert_int_equal(rte_be_to_cpu_16(rte_pmd_ipoib_mbuf_sender(m, &layout)->lid),
				 far->lid);
		rte_pktmbuf_free(m);
	}
	assert_int_equal(port_xstat(port, "rx_connected_packets"), 30 * RTE_DIM(sizes));
}

static void
no_more_is_announced_than_is_posted(void **state __rte_unused)
{
	struct rc_connection *connection;
	uint16_t mtu;

	rc_fixture_open("framing=native", 1, 9000);
	connection = far_connect(0);
	assert_int_equal(connection->remote_size, 9004);
	far_send(connection, numbered_datagram(1, 9005), 9005);
	expect_xstat("rx_drop_oversize", 1);
	/* What overruns the buffers breaks that connection, and no other. */
	rc_host_post(far, connection, numbered_datagram(1, 20000), 20000);
	assert_false(rc_host_flush(far));
	expect_xstat("rx_drop_completion_error", 1);
	serve_until(far->disconnects == 1);

	connection = far_connect(0);
	assert_int_equal(rte_eth_dev_set_mtu(port, 30000), 0);
	serve_until(!connection->is_up);
	connection = far_connect(0);
	assert_int_equal(connection->remote_size, 30004);
	far_send(connection, numbered_datagram(2, 30004), 30004);
	rte_pktmbuf_free(port_receive_chain(0));

	/* 31 mbufs of 1024 bytes, the first with its headroom. */
	rte_eth_dev_stop(port);
	pool = (rte_eth_dev_configure(port, 0, 0, &(struct rte_eth_conf){0}), pool_destroy(pool),
		pool_create("small", 4095, 1024));
	port_configure_with(port, &(struct rte_eth_conf){.rxmode.mtu = 65520}, pool, 1, 1,
			    DESCRIPTORS);
	port_start(port);
	assert_int_equal(far_connect(0)->remote_size, 31 * 1024 - 128);
	assert_int_equal(rte_eth_dev_get_mtu(port, &mtu), 0);
	assert_int_equal(mtu, 31 * 1024 - 128 - 4);
	assert_int_equal(rte_eth_dev_set_mtu(port, 40000), -EINVAL);
}

static void
an_application_that_takes_no_chains_gets_none(void **state __rte_unused)
{
	far = rc_host_open(8, LONGEST);
	fixture_open(NEAR "framing=native,mode=connected");
	assert_int_equal(far_connect(0)->remote_size, 2048);
}

static void
the_first_long_packets_leave_in_order_with_no_further_call(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 1, 0);
	peer = far_peer(0);
	/* More than the connection's ring holds. */
	for (uint32_t i = 0; i < 40; i++)
		port_send(numbered_mbuf(peer, i, 60000));
	for (uint32_t i = 0; i < 40; i++)
		far_expect(numbered_datagram(i, 60000), 60000);
	wait_until(port_stats(port).q_opackets[0] == 40);
	assert_int_equal(port_stats(port).oerrors, 0);
}

static bool
is_settled(uint32_t *received, uint32_t *next, uint32_t sent)
{
	struct rc_packet packet;

	for (; rc_host_poll(far, &packet); ++*received) {
		assert_true(packet.len >= *next);
		*next = packet.len + 1;
	}
	return *received + port_stats(port).oerrors == sent;
}

/* Each packet's length is its number. A busy machine may stall the ring, and so drop some. */
static void
later_long_packets_wait_behind_the_backlog(void **state __rte_unused)
{
	enum {
		PACKETS = 250
	};
	rte_pmd_ipoib_peer_t peer;
	uint32_t received = 0;
	uint32_t next = 0;

	rc_fixture_open("framing=native", 1, 0);
	peer = far_peer(0);
	wait_until(peer_info(peer).state == RTE_PMD_IPOIB_PEER_READY);
	for (uint32_t i = 0; i < PACKETS; i++) {
		struct rte_mbuf *m = numbered_mbuf(peer, i, 30000 + i);

		/* The peer hears the request only once a backlog of several rings has built up. */
		if (i < 120)
			port_send(m);
		else
			serve_until(peer_info(peer).transport == RTE_PMD_IPOIB_TRANSPORT_RC &&
				    rte_eth_tx_burst(port, 0, &m, 1) == 1);
	}
	serve_until(is_settled(&received, &next, PACKETS));
	assert_int_equal(port_xstat(port, "tx_drop_hold_full"), 0);
	assert_true(received > 0);
}

static void
arp_groups_and_plain_peers_stay_on_ud(void **state __rte_unused)
{
	uint8_t arp[60] = {0x08, 0x06};
	rte_pmd_ipoib_peer_t plain;
	rte_pmd_ipoib_peer_t peer;

	rc_fixture_open("framing=native", 1, 0);
	verbs_host_join(host);
	plain = ready_peer(1);
	peer = connected_peer(0);
	for (int i = 0; i < 2; i++) {
		port_send(numbered_mbuf(peer, 1, 60));
		assert_int_not_equal(far_expect(numbered_datagram(1, 60), 60).interface, 0);
	}
	port_send(addressed(mbuf_with(pool, arp, sizeof(arp)), peer));
	assert_int_equal(far_expect(arp, sizeof(arp)).interface, 0);
	port_send(numbered_mbuf(RTE_PMD_IPOIB_PEER_BROADCAST, 2, 100));
	host_expect(numbered_datagram(2, 100), 100);
	assert_int_equal(peer_info(plain).mtu, 2044);
	port_send(numbered_mbuf(plain, 3, 2049));
	expect_xstat("tx_drop_oversize", 1);
	expect_native_traffic(plain);
	assert_int_equal(far->requests, 1);
}

static void
both_service_prefixes_work_both_ways(void **state __rte_unused)
{
	struct rte_pmd_ipoib_info info;
	struct rc_connection *connection;

	rc_fixture_open("framing=native", 1, 0);
	info = port_info(port);
	far->manner = RC_ONLY_RFC_PREFIX;
	connected_peer(0);
	assert_int_equal(far->requests, 2);
	/* And data is taken before the RTU. */
	far->withholds_rtu = true;
	connection = rc_host_connect(far, 0, &info, 0x01);
	far_send(connection, numbered_datagram(1, 100), 100);
	port_expect(numbered_datagram(1, 100), 100);
	assert_int_equal(rc_host_connect(far, 0, &info, 0x02)->refusal, 8);
	info.pkey = 0x8123;
	assert_int_equal(rc_host_connect(far, 0, &info, 0x10)->refusal, 8);
}

/* The stream is checked where it arrives, on whichever transport. */
static void
a_hundred_switches_lose_and_repeat_nothing(void **state __rte_unused)
{
	static bool arrived[20000];
	struct rc_connection *connection;
	rte_pmd_ipoib_peer_t peer;
	uint32_t on_ud = 0;
	uint32_t count = 0;
	uint32_t sent = 0;

	rc_fixture_open("framing=native", 1, 0);
	peer = connected_peer(0);
	connection = far_connect(0);
	for (int switches = 1; switches <= 100; switches++) {
		const bool connected = switches % 2 == 0;

		for (int i = 0; i < 100; i++, sent++) {
			struct rte_mbuf *m = numbered_mbuf(peer, 0, 64);

			*rte_pktmbuf_mtod_offset(m, uint32_t *, 4) = sent;
			port_send(m);
			if (i == 50)
				assert_int_equal(rte_pmd_ipoib_mode_set(port, connected), 0);
		}
		assert_int_equal(port_info(port).addr.flags,
				 connected ? RTE_PMD_IPOIB_ADDR_FLAG_RC : 0);
		for (struct rc_packet packet; count < sent; count++) {
			uint32_t number;

			serve_until(rc_host_poll(far, &packet));
			memcpy(&number, packet.bytes + 4, sizeof(number));
			require(number < sent && !arrived[number]);
			arrived[number] = true;
			on_ud += packet.interface == 0;
		}
		serve_until(peer_info(peer).transport == connected);
		/* A peer that has not heard is still served, at its full size. */
		far_send(connection, numbered_datagram(switches, 5000), 5000);
		rte_pktmbuf_free(port_receive_chain(0));
	}
	assert_in_range(on_ud, 4000, 8000);
	assert_int_equal(port_stats(port).oerrors, 0);
	assert_int_equal(port_xstat(port, "connections_opened"), 51);
}

static void
ports_of_two_partitions_share_the_agent(void **state __rte_unused)
{
	const char *const names[] = {"net_ipoib1", "net_ipoib2"};
	const uint32_t len = 2040;
	rte_pmd_ipoib_peer_t peers[2];
	uint16_t ports[2];

	rc_fixture_open("framing=native", 1, 3000);
	connected_peer(0);
	for (int i = 0; i < 2; i++) {
		ports[i] = port_probe(names[i], NEAR "framing=native,mode=connected,pkey=0x0123");
		port_configure(ports[i], pool, 64);
		port_start(ports[i]);
	}
	for (int i = 0; i < 2; i++) {
		const struct rte_pmd_ipoib_addr other = port_info(ports[1 - i]).addr;

		require(rte_pmd_ipoib_peer_open(ports[i], &other, &peers[i]) == 0);
	}
	/* Their requests cross. */
	while (port_xstat(ports[0], "rx_connected_packets") == 0 ||
	       port_xstat(ports[1], "rx_connected_packets") == 0) {
		struct rte_mbuf *m;

		for (int i = 0; i < 2; i++) {
			m = numbered_mbuf(peers[i], i, len);
			wait_until(rte_eth_tx_burst(ports[i], 0, &m, 1) == 1);
		}
		for (int i = 0; i < 2; i++) {
			wait_until(rte_eth_rx_burst(ports[1 - i], 0, &m, 1) == 1);
			assert_packet_equal(m, numbered_datagram(i, len), len);
			rte_pktmbuf_free(m);
		}
		require(port_stats(ports[0]).ipackets < 100000);
	}
	port_remove(ports[0]);
	port_remove(ports[1]);
	assert_true(far_connect(0)->is_up);
}

/* On a busy machine a request or a held packet may time out. A later packet then asks again. */
static bool
has_connected(rte_pmd_ipoib_peer_t peer)
{
	rc_host_poll(far, &(struct rc_packet){0});
	if (peer_info(peer).transport == RTE_PMD_IPOIB_TRANSPORT_RC)
		return true;
	port_send(numbered_mbuf(peer, 0, 64));
	return false;
}

static void
many_connections_leave_nothing_behind(void **state __rte_unused)
{
	enum {
		PEERS = 256
	};
	struct rc_connection *incoming[PEERS];
	rte_pmd_ipoib_peer_t peers[PEERS];
	struct rc_packet packet;
	unsigned int objects;
	unsigned int mbufs;

	/* On a busy machine the first would be idle for a minute before the last is up. */
	rc_fixture_open("framing=native,connection_idle=3600", 1, 3000);
	objects = verbs_objects();
	mbufs = rte_mempool_avail_count(pool);
	for (int i = 0; i < PEERS; i++) {
		peers[i] = far_peer(i);
		port_send(numbered_mbuf(peers[i], 0, 64));
	}
	for (int i = 0; i < PEERS; i++)
		serve_until(has_connected(peers[i]));
	for (int i = 0; i < PEERS; i++)
		incoming[i] = far_connect(i);
	serve_until(rc_host_live(far) == 2 * PEERS);
	for (int i = 0; i < PEERS; i++) {
		port_send(numbered_mbuf(peers[i], i, 2500));
		serve_until(rc_host_poll(far, &packet) && packet.len != 64);
		assert_true(packet.len == 2500 && packet.interface == incoming[i]->interface);
		assert_memory_equal(packet.bytes, numbered_datagram(i, 2500), 2500);
		far_send(incoming[i], numbered_datagram(i, 100), 100);
		port_expect(numbered_datagram(i, 100), 100);
	}
	assert_int_equal(rte_pmd_ipoib_mode_set(port, RTE_PMD_IPOIB_MODE_DATAGRAM), 0);
	serve_until(far->disconnects == PEERS);
	for (unsigned int i = 0; i < far->count; i++)
		rc_host_disconnect(far, &far->connections[i]);
	serve_until(verbs_objects() == objects);
	require(rte_eth_dev_tx_queue_stop(port, 0) == 0);
	/* Spent entries are posted again a batch at a time. */
	assert_in_range(rte_mempool_avail_count(pool), mbufs, mbufs + 31);
}

/* Otherwise a flow that follows traffic to many peers would empty the pool while it waits. */
static void
a_few_bursts_free_what_many_connections_have_sent(void **state __rte_unused)
{
	enum {
		PEERS = 128,
		BURSTS = 20
	};
	rte_pmd_ipoib_peer_t peers[PEERS];

	rc_fixture_open("framing=native,connection_idle=3600", 1, 3000);
	for (int i = 0; i < PEERS; i++)
		peers[i] = connected_peer(i);
	pause_adapters(true);
	for (int i = 0; i < PEERS; i++)
		port_send(numbered_mbuf(peers[i], 0, 64));
	pause_adapters(false);
	for (int i = 0; i < PEERS; i++)
		far_expect(numbered_datagram(0, 64), 64);
	/* This comes behind all the acknowledgements. */
	far_send(far_connect(0), numbered_datagram(1, 64), 64);
	port_expect(numbered_datagram(1, 64), 64);

	for (int i = 0; i < BURSTS; i++)
		port_send(numbered_mbuf(peers[0], 2, 64));
	assert_in_range(rte_eth_tx_done_cleanup(port, 0, 0), 0, BURSTS + 1);
}

static void
a_peer_whose_held_packets_have_not_left_holds_up_no_other(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t late;
	rte_pmd_ipoib_peer_t other;
	struct rte_mbuf *pkts[2];
	struct rte_mbuf *refused;
	uint16_t accepted;

	rc_fixture_open("framing=native", 1, 0);
	other = ready_peer(0);
	/* Its path arrives while the adapter sends nothing, so all stay in control's hands. */
	run_command("softib sm stop");
	late = far_peer(0);
	for (uint32_t i = 0; i < HELD_PER_PEER; i++)
		port_send(numbered_mbuf(late, i, 64));
	pause_adapters(true);
	run_command("softib sm start");
	wait_until(peer_info(late).state == RTE_PMD_IPOIB_PEER_READY);
	refused = pkts[0] = numbered_mbuf(late, HELD_PER_PEER, 64);
	pkts[1] = numbered_mbuf(other, 0, 64);
	accepted = rte_eth_tx_burst(port, 0, pkts, RTE_DIM(pkts));
	pause_adapters(false);
	assert_int_equal(accepted, 1);
	assert_ptr_equal(pkts[1], refused);

	host_expect(numbered_datagram(0, 64), 64);
	port_send(refused);
	for (uint32_t i = 0; i <= HELD_PER_PEER; i++)
		far_expect(numbered_datagram(i, 64), 64);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		rc_test(every_size_is_sent_from_default_mbufs),
		rc_test(a_chain_of_crumbs_is_coalesced_and_not_changed),
		rc_test(every_kind_of_mbuf_crosses_a_connection),
		rc_test(every_size_is_received_in_as_few_mbufs_as_hold_it),
		rc_test(no_more_is_announced_than_is_posted),
		rc_test(an_application_that_takes_no_chains_gets_none),
		rc_test(the_first_long_packets_leave_in_order_with_no_further_call),
		rc_test(later_long_packets_wait_behind_the_backlog),
		rc_test(arp_groups_and_plain_peers_stay_on_ud),
		rc_test(both_service_prefixes_work_both_ways),
		rc_test(a_hundred_switches_lose_and_repeat_nothing),
		rc_test(ports_of_two_partitions_share_the_agent),
		rc_test(many_connections_leave_nothing_behind),
		rc_test(a_few_bursts_free_what_many_connections_have_sent),
		rc_test(a_peer_whose_held_packets_have_not_left_holds_up_no_other),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
