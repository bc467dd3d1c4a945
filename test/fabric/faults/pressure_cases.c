/* SPDX-License-Identifier: BSD-3-Clause */

/* Races, full rings, floods and replies from the wrong port. */

#include <sys/mman.h>

#include <infiniband/umad.h>
#include <rte_malloc.h>

#include "rc_host.h"
#include "rig.h"

#define MAX_CONNECTIONS 16
#define MAX_STATIONS 16384

/*
 * The kernel passes on any reply whose transaction ID is open. That is an agent's number and a
 * count, and both are still small here.
 */
static void
answer_in_the_sas_stead(const struct rte_pmd_ipoib_addr *asked_for)
{
	const int fd = umad_open_port("mlx5_2", 1);
	const int agent = umad_register(fd, 3, 2, 0, NULL);
	struct {
		struct ib_user_mad header;
		uint8_t bytes[256];
	} mad = {0};

	require(agent >= 0);
	unhex("01030281 00000000 0000000000000000 0035", mad.bytes);
	memcpy(mad.bytes + 64, asked_for->gid, sizeof(asked_for->gid));
	unhex("0077 0001 00000000 00 80 ffff 0000 84 90 92", mad.bytes + 96);
	umad_set_addr(&mad, adapters[A].lid, 1, 0, (int)0x80010000);
	for (int id = 0; id < 64 * 32; id++) {
		mad.bytes[11] = id / 32;
		mad.bytes[15] = id % 32;
		require(umad_send(fd, agent, &mad, sizeof(mad.bytes), 0, 0) == 0);
	}
	umad_close_port(fd);
}

static void
pressure_from_a_port_that_is_not_the_sa_is_ignored(void **state __rte_unused)
{
	struct end *a = end_open(A, NATIVE_UD, "");
	struct end *b = end_open(B, NATIVE_UD, "");
	const struct rte_pmd_ipoib_addr addr = port_info(b->port).addr;
	struct flow *flow;

	run("softib fault a sa-loss 100");
	flow = flow_open(a, b);
	pump_until(status_number(".nodes.a.sa_queries.path") >= 4);
	/* The query now waits for 2 s, and the SA has heard none of its tries. */
	run("softib fault a clear");
	answer_in_the_sas_stead(&addr);
	pump_until(port_xstat(a->port, "sa_ignored_replies") >= 4);
	flow->runs = true;
	pump_until(flow_peer(flow).state == RTE_PMD_IPOIB_PEER_READY);
	assert_int_equal(flow_peer(flow).lid, adapters[B].lid);
}

static void
pressure_of_a_dead_peers_full_ring_stops_no_other(void **state __rte_unused)
{
	struct end *a = end_open(A, NATIVE_RC, "");
	struct flow *living = flow_open(a, end_open(B, NATIVE_UD, ""));
	struct flow *dead = flow_open(a, end_open(C, NATIVE_RC, ""));
	const double give_up = now() + WAIT_SECONDS;

	living->runs = dead->runs = true;
	expect_traffic();
	living->runs = dead->runs = false;
	run("softib link c down");
	while (flow_peer(dead).state != RTE_PMD_IPOIB_PEER_UNREACHABLE) {
		require(now() < give_up);
		for (int i = 0; i < 300; i++)
			flow_send(dead);
		for (int i = 0; i < 200; i++)
			flow_send(living);
		pump_until(living->received == living->sent);
	}
	pump_until(port_stats(a->port).oerrors == dead->sent - dead->received);
	run("softib link c up");
	living->runs = dead->runs = true;
	expect_traffic();
}

static void
pressure_on_a_receiver_that_stops_polling_is_counted(void **state __rte_unused)
{
	pairs_open("");
	for (enum kind kind = 0; kind < KINDS; kind++) {
		ends[B][kind].is_polled = false;
		for (int i = 0; i < 300; i++)
			flow_send(&flows[A][kind]);
	}
	pump_until(port_stats(ends[B][NATIVE_UD].port).imissed > 0 &&
		   port_xstat(ends[A][NATIVE_RC].port, "tx_drop_connection_lost") > 0);
	for (enum kind kind = 0; kind < KINDS; kind++)
		ends[B][kind].is_polled = true;
	expect_recovery("polling again", now(), WAIT_SECONDS);
}

/* Both ends start afresh, and send until about the moment at which a path or a REP comes. */
static void
pressure_at_the_start_strands_no_packet(void **state __rte_unused)
{
	struct end *a = end_open(A, NATIVE_RC, "");
	struct end *b = end_open(B, NATIVE_RC, "");
	struct flow *both[] = {flow_open(a, b), flow_open(b, a)};
	uint64_t seed = 8;

	for (int round = 0; round < 40; round++) {
		require(rte_eth_dev_stop(a->port) == 0 && rte_eth_dev_stop(b->port) == 0);
		port_start(a->port);
		port_start(b->port);
		for (int left = 1 + round; left > 0; left--) {
			flow_send(both[0]);
			flow_send(both[1]);
			usleep(next_random(&seed) % 200);
		}
		pump_until(both[0]->received == both[0]->sent &&
			   both[1]->received == both[1]->sent);
	}
}

static void
pressure_of_connection_requests_displaces_and_bars_nobody(void **state __rte_unused)
{
	struct end *a = end_open(A, NATIVE_RC, "max_connections=" RTE_STR(MAX_CONNECTIONS));
	struct flow *known = flow_open(end_open(C, NATIVE_RC, ""), a);
	const struct rte_pmd_ipoib_info info = port_info(a->port);
	struct rc_host *flooder = rc_host_open(8, 2100);
	struct flow *newcomer;
	unsigned long qps;

	known->runs = true;
	expect_traffic();
	qps = status_number("[.nodes.a.clients[].qp] | add");
	for (unsigned int i = 1; i <= 20 * MAX_CONNECTIONS; i++) {
		rc_host_connect(flooder, i, &info, 0x10);
		pump();
	}
	assert_true(port_xstat(a->port, "connects_over_limit") > 0);
	pump_until(status_number("[.nodes.a.clients[].qp] | add") < qps + MAX_CONNECTIONS);

	newcomer = flow_open(end_open(C, PORTABLE_RC, ""), a);
	newcomer->runs = true;
	expect_traffic();
	assert_int_equal(port_xstat(newcomer->from->port, "connects_refused"), 0);
	assert_int_equal(port_xstat(known->from->port, "connections_closed"), 0);
	rc_host_close(flooder);
}

/* A batch of requests, each with a new number at that place in the sender's link address. */
static void
flood(struct verbs_host *flooder, uint16_t port, size_t place)
{
	static uint32_t number;
	const struct rte_pmd_ipoib_addr own = verbs_host_addr(flooder, 0);
	const uint64_t before = port_stats(port).ipackets;
	uint8_t request[60] = {0};

	unhex("08060000 0020080014040001", request);
	memcpy(request + 12, &own, sizeof(own));
	unhex("c6336407", request + 32);
	unhex("c0000203", request + 56);
	for (int i = 0; i < VERBS_MAX_POSTED; i++, number++) {
		require(number < 10 * MAX_STATIONS);
		memcpy(request + 12 + place, (uint8_t[]){0x80 | number >> 16, number >> 8, number},
		       3);
		verbs_host_post(flooder, 0, port_qpn(port), request, sizeof(request));
	}
	verbs_host_flush(flooder);
	pump_until(port_stats(port).ipackets + port_xstat(port, "rx_drop_learn_backlog") >=
		   before + VERBS_MAX_POSTED);
}

/* The application answers each request, so every invented host is one that we send to. */
static void
pressure_of_arp_from_new_senders_starves_no_other_host(void **state __rte_unused)
{
	struct verbs_host *flooder = verbs_host_open(1, 8);
	struct end *newcomer = end_open(C, ETHERNET_UD, "");
	const struct end *a = &ends[A][ETHERNET_UD];
	uint64_t dropped;
	uint64_t sent;

	pairs_open("");
	set_flows(A, false);
	set_flows(B, false);
	while (port_xstat(a->port, "peers_evicted") < 100)
		flood(flooder, a->port, offsetof(struct rte_pmd_ipoib_addr, qpn));
	flows[A][ETHERNET_UD].runs = true;
	expect_traffic();
	flows[A][ETHERNET_UD].runs = false;

	/* Answers to invented ports wait for the SA. */
	run("softib fault a sa-loss 100");
	dropped = port_xstat(a->port, "tx_drop_hold_full");
	while (port_xstat(a->port, "tx_drop_hold_full") < dropped + 1000)
		flood(flooder, a->port, offsetof(struct rte_pmd_ipoib_addr, gid[10]));
	sent = port_xstat(a->port, "tx_held");
	send_arp(newcomer, a);
	pump_until(port_xstat(a->port, "tx_held") > sent);
	verbs_host_close(flooder);
}

static void
pressure_on_locked_memory_fails_a_start_at_any_chunk(void **state __rte_unused)
{
	const size_t len = RTE_PGSIZE_2M;
	uint8_t *area =
		mmap(NULL, 4 * len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char command[64];

	require(area != MAP_FAILED && rte_malloc_heap_create("chunks") == 0);
	for (size_t i = 0; i < 2; i++)
		require(rte_malloc_heap_memory_add("chunks", area + 2 * i * len, len, NULL, 0,
						   4096) == 0);
	/* An adapter registers EAL's own memory and the two chunks, at its first start. */
	for (enum side side = A; side < SIDES; side++) {
		struct end *end = end_create(side, NATIVE_UD, "");

		snprintf(command, sizeof(command), "softib fault %c setup %d", 'a' + side,
			 1 + side);
		run(command);
		assert_int_equal(rte_eth_dev_start(end->port), -ENOMEM);
		port_start(end->port);
		end->is_polled = true;
	}
	assert_int_equal(
		status_number("[.nodes[].setup_fault | select(.failed == \"reg_mr\")] | length"),
		SIDES);
	assert_int_equal(status_number("[.nodes[] | [.clients[].mr] | add] | unique | length"), 1);
	flow_open(&ends[C][NATIVE_UD], &ends[B][NATIVE_UD])->runs = true;
	expect_traffic();
}

const struct CMUnitTest pressure_cases[] = {
	rig_test(pressure_from_a_port_that_is_not_the_sa_is_ignored),
	rig_test(pressure_of_a_dead_peers_full_ring_stops_no_other),
	rig_test(pressure_on_a_receiver_that_stops_polling_is_counted),
	rig_test(pressure_at_the_start_strands_no_packet),
	rig_test(pressure_of_connection_requests_displaces_and_bars_nobody),
	rig_test(pressure_of_arp_from_new_senders_starves_no_other_host),
	rig_test(pressure_on_locked_memory_fails_a_start_at_any_chunk),
};
const size_t pressure_case_count = RTE_DIM(pressure_cases);
