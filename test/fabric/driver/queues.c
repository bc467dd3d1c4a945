/* SPDX-License-Identifier: BSD-3-Clause */

/* Several queues: how peers are spread, and what happens to queue pairs that have no lcore. */

#include <pthread.h>

#include "linux_bytes.h"
#include "rc_fixture.h"

#define MAX_QUEUES 16
#define HOSTS 64

static const struct rte_eth_conf rss = {.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS};

static uint32_t
qpn_for(const struct rte_pmd_ipoib_addr *peer)
{
	struct rte_pmd_ipoib_addr own;

	require(rte_pmd_ipoib_addr_for_peer(port, peer, &own) == 0);
	return rte_pmd_ipoib_qpn(own.qpn);
}

/* Returns the queue on which the next packet arrives. */
static uint16_t
receive_any(uint16_t queues, struct rte_mbuf **m)
{
	uint16_t queue = 0;

	wait_until(rte_eth_rx_burst(port, queue = (queue + 1) % queues, m, 1) == 1);
	return queue;
}

static void
assert_even(const unsigned int *counts, uint16_t queues, unsigned int total)
{
	for (uint16_t queue = 0; queue < queues; queue++)
		assert_in_range(counts[queue], total / queues - 2, total / queues + 2);
}

static void
peers_spread_evenly_and_are_counted_by_queue(void **state __rte_unused)
{
	unsigned int counts[MAX_QUEUES] = {0};
	struct rte_eth_stats stats;

	host = verbs_host_open(HOSTS, 4);
	fixture_open_with(NEAR "framing=native", &rss, MAX_QUEUES, 3);
	for (unsigned int i = 0; i < HOSTS; i++) {
		const struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, i);
		struct rte_mbuf *m;

		verbs_host_send(host, i, qpn_for(&addr), numbered_datagram(i, 100), 100);
		counts[receive_any(MAX_QUEUES, &m)]++;
		assert_packet_equal(m, numbered_datagram(i, 100), 100);
		rte_pktmbuf_free(m);
	}
	assert_even(counts, MAX_QUEUES, HOSTS);
	stats = port_stats(port);
	for (uint16_t queue = 0; queue < MAX_QUEUES; queue++) {
		assert_int_equal(stats.q_ipackets[queue], counts[queue]);
		assert_int_equal(stats.q_ibytes[queue], 100 * counts[queue]);
	}
	assert_int_equal(port_xstat(port, "rx_q15_packets"), counts[15]);
	assert_int_equal(rte_eth_xstats_reset(port), 0);
	assert_int_equal(port_stats(port).q_ipackets[15] + port_stats(port).ipackets, 0);
}

static void
a_connection_arrives_where_its_peers_datagrams_do(void **state __rte_unused)
{
	unsigned int counts[4] = {0};

	rc_fixture_open("framing=native", 4, 3000);
	for (unsigned int i = 0; i < HOSTS; i++) {
		const struct rte_pmd_ipoib_addr addr = rc_host_addr(far, 1 + i);
		struct rte_pmd_ipoib_info info = port_info(port);
		struct rte_mbuf *m;
		uint16_t queue;

		require(rte_pmd_ipoib_addr_for_peer(port, &addr, &info.addr) == 0);
		rc_host_post_datagram(far, &info, numbered_datagram(1, 100), 100);
		far_send(rc_host_connect(far, 1 + i, &info, 0x10), numbered_datagram(2, 3000),
			 3000);
		queue = receive_any(4, &m);
		assert_int_equal(m->pkt_len, 100);
		rte_pktmbuf_free(m);
		rte_pktmbuf_free(port_receive_chain(queue));
		counts[queue]++;
	}
	assert_even(counts, 4, HOSTS);
}

static void
every_queue_pair_receives_whatever_the_configuration(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;
	uint32_t qpns[MAX_QUEUES];

	fixture_open_with(NEAR "framing=native", &rss, 3, MAX_QUEUES);
	peer = ready_peer(0);
	for (uint16_t queue = 0; queue < MAX_QUEUES; queue++) {
		struct rte_mbuf *m = numbered_mbuf(peer, queue, 100);

		assert_int_equal(rte_eth_tx_burst(port, queue, &m, 1), 1);
		qpns[queue] = host_expect(numbered_datagram(queue, 100), 100)->from_qpn;
		assert_int_equal(port_stats(port).q_opackets[queue], 1);
	}
	for (uint16_t rx_queues = 3; rx_queues > 0; rx_queues--) {
		for (uint16_t i = 0; i < MAX_QUEUES; i++) {
			struct rte_mbuf *m;

			verbs_host_send(host, 0, qpns[i], numbered_datagram(i, 100), 100);
			assert_int_equal(receive_any(rx_queues, &m), i % rx_queues);
			rte_pktmbuf_free(m);
		}
		require(rte_eth_dev_stop(port) == 0);
		port_configure_with(port, &rss, pool, rx_queues - 1, 1, 2048 >> rx_queues);
		port_start(port);
	}
	assert_int_equal(port_qpn(port), qpns[0]);
	port_send(numbered_mbuf(peer, 1, 100));
	host_expect(numbered_datagram(1, 100), 100);
}

static void
a_flood_of_datagrams_does_not_starve_connections(void **state __rte_unused)
{
	struct rte_mbuf *m;
	int polls = 0;

	rc_fixture_open("framing=native", 1, 3000);
	far_send(far_connect(0), numbered_datagram(1, 200), 200);
	do {
		verbs_host_send(host, 0, port_qpn(port), numbered_datagram(0, 100), 100);
		wait_until(rte_eth_rx_queue_count(port, 0) >= 2);
		m = port_receive();
		polls = m->pkt_len == 200 ? -polls : polls + 1;
		rte_pktmbuf_free(m);
	} while (polls > 0 && polls < 2 * DESCRIPTORS);
	assert_in_range(-polls, DESCRIPTORS - 1, DESCRIPTORS + 1);
}

/* Each thread has a queue of both ports, and sends one numbered flow from one to the other. */
#define THREADS 4
#define FLOW_LEN 20000
#define WINDOW 48

static struct flow {
	pthread_t thread;
	uint16_t to_port;
	uint16_t queue;
	uint16_t rx_queue;
	rte_pmd_ipoib_peer_t peer;
	uint32_t received;
} flows[THREADS];

static void
run_flow(struct flow *flow)
{
	const time_t give_up = time(NULL) + 4 * WAIT_SECONDS;
	uint32_t sent = 0;

	while (flow->received < FLOW_LEN && time(NULL) < give_up) {
		struct rte_mbuf *m;

		for (; sent - flow->received < WINDOW && sent < FLOW_LEN; sent++) {
			m = addressed(mbuf_with(pool, (uint32_t[]){8, sent}, 8), flow->peer);
			while (rte_eth_tx_burst(port, flow->queue, &m, 1) == 0)
				sched_yield();
		}
		for (; rte_eth_rx_burst(flow->to_port, flow->rx_queue, &m, 1) == 1;
		     flow->received++) {
			const uint32_t number = rte_pktmbuf_mtod(m, uint32_t *)[1];

			rte_pktmbuf_free(m);
			if (number != flow->received)
				return;
		}
		usleep(20);
	}
}

/* Only an lcore has a cache of mbufs. At the pool's ring, one preempted thread stalls them all. */
static void *
run_as_lcore(void *flow)
{
	if (rte_thread_register() == 0) {
		run_flow(flow);
		rte_thread_unregister();
	}
	return NULL;
}

/* Finds an address of each of the other port's queues, by asking as different peers. */
static void
aim_flows(uint16_t other)
{
	for (uint8_t i = 0, found = 0; found < THREADS; i++) {
		struct rte_pmd_ipoib_addr addr = {.qpn = {0, 1, i}};
		struct flow *flow = &flows[found];
		struct rte_mbuf *m;
		bool is_taken = false;

		*flow = (struct flow){.to_port = other, .queue = found};
		require(rte_pmd_ipoib_addr_for_peer(other, &addr, &addr) == 0);
		require(rte_pmd_ipoib_peer_open(port, &addr, &flow->peer) == 0);
		m = numbered_mbuf(flow->peer, 0, 8);
		wait_until(rte_eth_tx_burst(port, flow->queue, &m, 1) == 1);
		wait_until(rte_eth_rx_burst(other, flow->rx_queue = (flow->rx_queue + 1) % THREADS,
					    &m, 1) == 1);
		rte_pktmbuf_free(m);
		for (uint8_t j = 0; j < found; j++)
			is_taken |= flows[j].rx_queue == flow->rx_queue;
		if (addr.flags != 0)
			wait_until(peer_info(flow->peer).transport == RTE_PMD_IPOIB_TRANSPORT_RC);
		found += !is_taken;
	}
}

static void
threads_share_nothing_and_no_flow_is_reordered(void **state)
{
	uint16_t other;

	fixture_open_with(*state, &rss, THREADS, THREADS);
	other = port_probe("net_ipoib1", *state);
	port_configure_with(other, &rss, pool, THREADS, 1, DESCRIPTORS);
	port_start(other);
	aim_flows(other);
	for (int i = 0; i < THREADS; i++)
		require(pthread_create(&flows[i].thread, NULL, run_as_lcore, &flows[i]) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(flows[i].thread, NULL);
	port_remove(other);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(flows[i].received, FLOW_LEN);
}

/* Ethernet framing, where the port is 192.0.2.2. */

static void
send_arp(const struct rte_ether_addr *to, const char *operation, const char *target_ip)
{
	uint8_t frame[42];

	unhex("ffffffffffff 020000000002 0806 0001080006040000 020000000002 c0000202 000000000000",
	      frame);
	if (to != NULL) {
		memcpy(frame, to, sizeof(*to));
		memcpy(frame + 32, to, sizeof(*to));
	}
	unhex(operation, frame + 21);
	unhex(target_ip, frame + 38);
	port_send(mbuf_with(pool, frame, sizeof(frame)));
}

static struct rte_mbuf *
hear_arp(unsigned int from, uint32_t to_qpn)
{
	const struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, from);
	uint8_t arp[60];

	unhex(LINUX_ARP_REQUEST, arp);
	memcpy(arp + 12, &addr, sizeof(addr));
	arp[35] = 10 + from;
	verbs_host_send(host, from, to_qpn, arp, sizeof(arp));
	return port_receive();
}

#define SPREAD_HOSTS 8

/* Four queues, and hosts that have each asked for the port's address and been told their own. */
static void
meet_hosts(uint32_t qpns[SPREAD_HOSTS])
{
	struct verbs_packet packet;

	host = verbs_host_open(SPREAD_HOSTS, 64);
	fixture_open_with(NEAR "mac=02:00:00:00:00:02", &rss, 4, 1);
	verbs_host_join(host);
	for (unsigned int i = 0; i < SPREAD_HOSTS; i++) {
		const struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, i);
		struct rte_mbuf *m = hear_arp(i, BROADCAST_QPN);

		send_arp(&rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->src_addr, "02", "c000020a");
		rte_pktmbuf_free(m);
		wait_until(verbs_host_poll(host, &packet) && !packet.has_grh);
		qpns[i] = rte_pmd_ipoib_qpn(packet.bytes + 13);
		assert_int_equal(qpns[i], qpn_for(&addr));
	}
}

static void
hear_ip(unsigned int from, uint32_t to_qpn)
{
	uint8_t ip[64] = {0};
	struct rte_mbuf *m;

	unhex("08000000 4500003c 00000000 40110000 c0000200 c0000202 04000400", ip);
	ip[19] = 10 + from;
	verbs_host_send(host, from, to_qpn, ip, sizeof(ip));
	receive_any(4, &m);
	rte_pktmbuf_free(m);
}

/* The next host whose queue is not the first. */
static unsigned int
next_off_the_first_queue(const uint32_t qpns[SPREAD_HOSTS], unsigned int i)
{
	for (; qpns[i] == port_qpn(port); i++)
		require(i + 1 < SPREAD_HOSTS);
	return i;
}

/* Gratuitous, which Linux obeys even right after a broadcast. */
static void
expect_told(unsigned int to, uint32_t qpn)
{
	struct verbs_packet packet;

	wait_until(verbs_host_poll(host, &packet) && !packet.has_grh);
	assert_int_equal(packet.to_qpn, host->qps[to]->qp_num);
	assert_hex_equal(packet.bytes, 12, "08060000 0020080014040002");
	assert_int_equal(rte_pmd_ipoib_qpn(packet.bytes + 13), qpn);
	assert_memory_equal(packet.bytes + 12, packet.bytes + 36, 24);
}

static void
every_request_names_who_asks(void **state __rte_unused)
{
	uint32_t qpns[SPREAD_HOSTS];
	struct verbs_packet packet;

	meet_hosts(qpns);
	for (int i = 0; i < 3; i++) {
		send_arp(NULL, "01", "c0000263");
		wait_until(verbs_host_poll(host, &packet));
		assert_int_equal(rte_pmd_ipoib_qpn(packet.bytes + 13), port_qpn(port));
		assert_hex_equal(packet.bytes + 32, 4, "c0000202");
	}
}

static void
only_a_host_on_the_wrong_queue_is_told_its_own_and_seldom(void **state __rte_unused)
{
	uint32_t qpns[SPREAD_HOSTS];
	unsigned int stubborn;
	struct verbs_packet packet;
	unsigned int other;
	uint64_t start;

	meet_hosts(qpns);
	stubborn = next_off_the_first_queue(qpns, 0);
	other = next_off_the_first_queue(qpns, stubborn + 1);
	start = rte_get_timer_cycles();
	send_arp(NULL, "01", "c0000263");
	/* Broadcasts arrive on the first queue, whoever sends them. */
	for (unsigned int i = 0; i < SPREAD_HOSTS; i++) {
		hear_ip(i, BROADCAST_QPN);
		hear_ip(i, qpns[i]);
	}
	wait_until((hear_ip(stubborn, port_qpn(port)), port_xstat(port, "tx_announcements") >= 2));
	assert_true(rte_get_timer_cycles() - start > 0.9 * rte_get_timer_hz());
	expect_told(stubborn, qpns[stubborn]);
	expect_told(stubborn, qpns[stubborn]);

	hear_ip(other, port_qpn(port));
	wait_until(verbs_host_poll(host, &packet) && packet.to_qpn == host->qps[other]->qp_num);
	assert_int_equal(rte_pmd_ipoib_qpn(packet.bytes + 13), qpns[other]);
}

static void
an_ipv6_host_is_told_its_queue_after_an_advertisement_to_all(void **state __rte_unused)
{
	uint32_t qpns[SPREAD_HOSTS];
	struct rte_pmd_ipoib_addr addr;
	struct verbs_packet packet;
	uint8_t bytes[128];
	unsigned int i;
	size_t len;

	host = verbs_host_open(SPREAD_HOSTS, 8);
	fixture_open_with(NEAR "mac=02:00:00:00:00:02", &rss, 4, 1);
	for (i = 0; i < SPREAD_HOSTS; i++) {
		addr = verbs_host_addr(host, i);
		qpns[i] = qpn_for(&addr);
	}
	i = next_off_the_first_queue(qpns, 0);
	addr = verbs_host_addr(host, i);
	len = unhex("333300000001 020000000002 86dd 60000000 00203aff" LINK_LOCAL_B
		    "ff020000000000000000000000000001 88000000 a0000000" LINK_LOCAL_B
		    "0201 020000000002",
		    bytes);
	port_send(mbuf_with(pool, bytes, len));
	len = unhex(LINUX_NEIGHBOR_SOLICITATION, bytes);
	memcpy(bytes + len - sizeof(addr), &addr, sizeof(addr));
	verbs_host_send(host, i, port_qpn(port), bytes, len);
	rte_pktmbuf_free(port_receive());

	wait_until(verbs_host_poll(host, &packet));
	assert_int_equal(packet.to_qpn, host->qps[i]->qp_num);
	/* It overrides, and says again that the port is a router. */
	assert_int_equal(packet.bytes[44], 0x88);
	assert_hex_equal(packet.bytes + 48, 24, "a0000000" LINK_LOCAL_B "02030000");
	assert_int_equal(rte_pmd_ipoib_qpn(packet.bytes + 73), qpns[i]);
}

static void
a_host_with_many_queues_keeps_one_mac(void **state __rte_unused)
{
	struct rte_mbuf *m;
	struct rte_ether_addr mac;
	uint8_t ip[64];

	host = verbs_host_open(8, 8);
	fixture_open(NEAR "mac=02:00:00:00:00:02");
	m = hear_arp(0, port_qpn(port));
	mac = rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->src_addr;
	rte_pktmbuf_free(m);
	wait_until(rte_pmd_ipoib_peer_of_mac(port, &mac, &(rte_pmd_ipoib_peer_t){0}) == 0);
	for (unsigned int i = 0; i < 24; i++) {
		unhex("08000000 4500003c 00000000 40110000 c000020a c0000202 04000400", ip);
		verbs_host_send(host, i % 8, port_qpn(port), ip, sizeof(ip));
		m = port_receive();
		assert_memory_equal(rte_pktmbuf_mtod_offset(m, void *, 6), &mac, sizeof(mac));
		rte_pktmbuf_free(m);
	}
}

int
main(void)
{
	static char datagram[] = NEAR "framing=native";
	static char connected[] = NEAR "framing=native,mode=connected";
	const struct CMUnitTest tests[] = {
		plain_test(peers_spread_evenly_and_are_counted_by_queue),
		rc_test(a_connection_arrives_where_its_peers_datagrams_do),
		plain_test(every_queue_pair_receives_whatever_the_configuration),
		rc_test(a_flood_of_datagrams_does_not_starve_connections),
		{"threads_on_ud", threads_share_nothing_and_no_flow_is_reordered, NULL, tear_down,
		 datagram},
		{"threads_on_rc", threads_share_nothing_and_no_flow_is_reordered, NULL, tear_down,
		 connected},
		plain_test(every_request_names_who_asks),
		plain_test(only_a_host_on_the_wrong_queue_is_told_its_own_and_seldom),
		plain_test(an_ipv6_host_is_told_its_queue_after_an_advertisement_to_all),
		plain_test(a_host_with_many_queues_keeps_one_mac),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
