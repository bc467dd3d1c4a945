/* SPDX-License-Identifier: BSD-3-Clause */

/* The subnet manager, the links and the partitions change under steady traffic. */

#include "rig.h"

/* The times that are promised, with room for a loaded machine. */
#define REJOIN_LIMIT (2.0 + 8)
#define EVENT_LIMIT (3.0 + 7)
#define SILENCE_LIMIT (15.0 + 10)
#define REJOIN_PERIOD_LIMIT (10.0 + 10)
#define FULL_MEMBER 1

static bool
is_member(enum side side, const struct rte_pmd_ipoib_addr *group)
{
	return (verbs_host_join_state(&adapters[side], group->gid) & FULL_MEMBER) != 0;
}

static uint8_t
broadcast_join_state(enum side side)
{
	return verbs_host_join_state(&adapters[side], port_info(ends[side][0].port).broadcast.gid);
}

static bool
is_in_broadcast_group(enum side side)
{
	return (broadcast_join_state(side) & FULL_MEMBER) != 0;
}

/* The switches' old tables would hide a missing join, so the SA is asked. */
static void
expect_rejoin(const char *what)
{
	for (enum side side = A; side <= B; side++) {
		pump_until(is_in_broadcast_group(side));
		for (enum kind kind = 0; kind < KINDS; kind++)
			pump_until(is_member(side, &ends[side][kind].group));
	}
	printf("measured: %s: the SA had every group within %.2f s\n", what, now() - last_event);
	assert_true(now() - last_event < REJOIN_LIMIT);
}

static void
expect_links(enum side side, enum rte_pmd_ipoib_link_state state)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		pump_until(port_info(ends[side][kind].port).link_state == state);
}

static uint64_t
sum_of(enum side side, const char *xstat)
{
	uint64_t sum = 0;

	for (enum kind kind = 0; kind < KINDS; kind++)
		sum += port_xstat(ends[side][kind].port, xstat);
	return sum;
}

/* The adapter's ports share these counters. */
static uint64_t
sa_xstat(const char *name)
{
	return port_xstat(ends[A][0].port, name);
}

static void
await_timeouts(uint64_t count)
{
	const uint64_t before = sa_xstat("sa_timeouts");

	pump_until(sa_xstat("sa_timeouts") >= before + count);
}

static void
manager_stops_restarts_and_fails_over(void **state __rte_unused)
{
	pairs_open("");
	run("softib sm stop");
	/* A query that is given up must not take its path with it. */
	require(rte_pmd_ipoib_peer_refresh(ends[A][NATIVE_UD].port, flows[A][NATIVE_UD].peer) == 0);
	require(rte_pmd_ipoib_peer_refresh(ends[A][NATIVE_RC].port, flows[A][NATIVE_RC].peer) == 0);
	pump_until(sa_xstat("sa_timeouts") >= 8 && now() - flows[A][0].resumed > 4);
	run("softib sm start");
	expect_rejoin("SM start");
	run("softib sm restart");
	expect_rejoin("SM restart");
	for (int i = 0; i < 2; i++) {
		run("softib sm failover");
		expect_rejoin("SM failover");
	}
	expect_broadcasts();
	assert_int_equal(packets_lost(), 0);
	assert_int_equal(sum_of(A, "connections_closed") + sum_of(B, "connections_closed"), 0);
}

static void
manager_keeps_us_when_another_agent_leaves(void **state __rte_unused)
{
	unsigned long queries;
	double start;

	pairs_open("");
	/* By then the joins that follow a start closely have settled at their period. */
	start = now();
	queries = status_number(".nodes.a.sa_queries.path");
	pump_until(now() - start > 7);
	run("softib fault a leave");
	start = now();
	/* The port is still a non-member, which receives. */
	assert_int_not_equal(broadcast_join_state(A), 0);
	expect_broadcasts();
	pump_until(is_in_broadcast_group(A));
	printf("measured: another agent's leave: a full member again after %.2f s\n",
	       now() - start);
	assert_true(now() - start < REJOIN_PERIOD_LIMIT);
	assert_int_equal(packets_lost(), 0);
	/* All this while, peers that answer have cost the SA nothing. */
	assert_int_equal(status_number(".nodes.a.sa_queries.path"), queries);

	set_flows(A, false);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		ends[A][kind].is_polled = false;
		require(rte_eth_dev_stop(ends[A][kind].port) == 0);
	}
	pump_until(!is_member(A, &ends[A][0].group));
	assert_true(is_in_broadcast_group(A));
}

static void
expect_lid(enum side from, uint16_t lid)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		pump_until(flow_peer(&flows[from][kind]).lid == lid);
}

/* The flows run both ways, so each change is ours for some and the peer's for the others. */
static void
events_tell_of_new_lids_and_flaps(void **state __rte_unused)
{
	pairs_open("");
	run("softib lid a 40");
	expect_recovery("a new LID", last_event, EVENT_LIMIT);
	run("softib lid b 41");
	expect_recovery("a new LID", last_event, EVENT_LIMIT);

	for (int i = 0; i < 5; i++) {
		run("softib link b down && softib link b up");
		expect_recovery("a short flap", last_event, EVENT_LIMIT);
	}
	run("softib link b down");
	expect_links(B, RTE_PMD_IPOIB_LINK_PORT_DOWN);
	pump_until(flow_peer(&flows[A][NATIVE_RC]).state == RTE_PMD_IPOIB_PEER_UNREACHABLE);
	run("softib link b up");
	expect_recovery("a long flap", last_event, EVENT_LIMIT);
	expect_rejoin("a long flap");

	for (int trunk = 0; trunk < 2; trunk++) {
		const double start = now();

		run(trunk == 0 ? "softib trunk 1 down"
			       : "softib trunk 1 up && softib trunk 2 down");
		expect_recovery("a failed trunk", start, EVENT_LIMIT);
	}
	run("softib trunk 2 up");
	expect_broadcasts();
}

static void
events_come_with_a_new_manager_whose_first_answers_are_lost(void **state __rte_unused)
{
	uint16_t old_lid;

	pairs_open("");
	old_lid = port_info(ends[B][0].port).lid;
	run("softib sm stop && softib lid b 50 && softib fault a sa-loss 100 && softib sm start");
	await_timeouts(40);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		assert_int_equal(flow_peer(&flows[A][kind]).state, RTE_PMD_IPOIB_PEER_READY);
		assert_int_equal(flow_peer(&flows[A][kind]).lid, old_lid);
	}
	run("softib fault a clear");
	expect_recovery("lost path replies", now(), EVENT_LIMIT);
}

static void
silence_tells_of_a_peers_new_lid(void **state __rte_unused)
{
	const struct flow *frames = &flows[B][ETHERNET_UD];

	pairs_open("");
	run("softib lid b 60 --quiet");
	expect_recovery("a new LID with no event, traffic both ways", last_event, SILENCE_LIMIT);
	/* With no ARP since, and so only from the path. */
	pump_until(rte_is_same_ether_addr(&frames->source, &flows[A][ETHERNET_UD].mac));

	set_flows(B, false);
	run("softib lid b 61 --quiet");
	expect_recovery("a new LID with no event, traffic one way", last_event, SILENCE_LIMIT);
}

/* With no traffic, nothing else could have the path asked for. */
static void
silence_is_not_needed_after_arp_or_a_refresh(void **state __rte_unused)
{
	const struct flow *native = &flows[A][NATIVE_UD];
	const struct flow *frames = &flows[A][ETHERNET_UD];
	unsigned long queries;

	pairs_open("");
	set_flows(A, false);
	set_flows(B, false);
	run("softib fault a sa-delay 3000");
	queries = status_number(".nodes.a.sa_queries.path");
	require(rte_pmd_ipoib_peer_refresh(native->from->port, native->peer) == 0);
	pump_until(status_number(".nodes.a.sa_queries.path") > queries);
	/* The answer with the old LID is on its way, and later tries are lost. */
	run("softib fault a sa-loss 100 && softib lid b 70 --quiet");
	require(rte_pmd_ipoib_peer_refresh(native->from->port, native->peer) == 0);
	await_timeouts(1);
	pump_until(status_number(".nodes.a.sa_queries.path") >= queries + 4);
	run("softib fault a clear");
	pump_until(flow_peer(native).lid == 70);

	assert_int_not_equal(flow_peer(frames).lid, 70);
	send_arp(frames->to, frames->from);
	pump_until(flow_peer(frames).lid == 70);
}

/* The script checks in the capture that nothing left with the key that took our index. */
static void
partition_goes_and_returns_at_another_index(void **state __rte_unused)
{
	pairs_open("pkey=0x11");
	run("softib capture partition.pcap && softib partitions gone.conf");
	expect_links(A, RTE_PMD_IPOIB_LINK_NO_PKEY);
	run("softib partitions other.conf");
	assert_int_equal(status_number(".nodes.a.pkeys | index(\"0x8022\")"), 1);
	pump_until(sum_of(A, "tx_drop_link_down") > 500);
	/* OpenSM gives a key its old index back for as long as it remembers it. */
	run("softib sm restart && softib partitions both.conf");
	expect_recovery("the partition is back", last_event, EVENT_LIMIT);
	assert_int_equal(status_number(".nodes.a.pkeys | index(\"0x8011\")"), 2);
	expect_rejoin("the partition is back");
	run("softib capture off");

	run("softib partitions b-limited.conf");
	pump_until(port_info(ends[B][0].port).pkey == 0x0011);
	expect_traffic();
	expect_broadcasts();
	run("softib partitions all-limited.conf");
	for (enum kind kind = 0; kind < KINDS; kind++)
		pump_until(flow_peer(&flows[A][kind]).state == RTE_PMD_IPOIB_PEER_UNREACHABLE);
	run("softib partitions b-limited.conf");
	expect_recovery("a full member again", last_event, EVENT_LIMIT);
	expect_lid(A, port_info(ends[B][0].port).lid);
}

/* After the flap every join, path and connection must be made anew. */
static void
expect_to_resolve_despite(const char *faults)
{
	const uint64_t queries = sa_xstat("sa_queries");
	double start;

	run("softib link a down");
	expect_links(A, RTE_PMD_IPOIB_LINK_PORT_DOWN);
	run(faults);
	start = now();
	run("softib link a up");
	expect_links(A, RTE_PMD_IPOIB_LINK_UP);
	for (enum kind kind = 0; kind < KINDS; kind++)
		pump_until(rte_pmd_ipoib_group_is_joined(ends[A][kind].port, &ends[A][kind].group));
	expect_recovery(faults, last_event, 2 * WAIT_SECONDS);
	/* There are 22 things to ask for, and each is tried 4 times in a round of 3.75 s. */
	printf("measured: %.1f queries a second\n",
	       (sa_xstat("sa_queries") - queries) / (now() - start));
	assert_true(sa_xstat("sa_queries") - queries < 100 + 40 * (now() - start));
	run("softib fault a clear");
}

static void
sa_loses_mads_or_is_busy(void **state __rte_unused)
{
	pairs_open("");
	expect_to_resolve_despite("softib fault a sa-loss 30 && softib fault a cm-loss 30");
	expect_to_resolve_despite("softib fault a sa-busy 50");
}

static void
late_answers_outlast_a_querys_tries(void **state __rte_unused)
{
	pairs_open("");
	expect_to_resolve_despite("softib fault a sa-delay 4000");
}

const struct CMUnitTest fabric_cases[] = {
	rig_test(manager_stops_restarts_and_fails_over),
	rig_test(manager_keeps_us_when_another_agent_leaves),
	rig_test(events_tell_of_new_lids_and_flaps),
	rig_test(events_come_with_a_new_manager_whose_first_answers_are_lost),
	rig_test(silence_tells_of_a_peers_new_lid),
	rig_test(silence_is_not_needed_after_arp_or_a_refresh),
	rig_test(partition_goes_and_returns_at_another_index),
	rig_test(sa_loses_mads_or_is_busy),
	rig_test(late_answers_outlast_a_querys_tries),
};
const size_t fabric_case_count = RTE_DIM(fabric_cases);
