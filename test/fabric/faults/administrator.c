/* SPDX-License-Identifier: BSD-3-Clause */

/* What the driver asks the subnet administrator, and how often. The port is on node n1. */

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <rte_cycles.h>

#include "../driver/fixture.h"

static unsigned long
number_from(const char *command)
{
	FILE *output = popen(command, "r");
	char line[32];

	require(output != NULL && fgets(line, sizeof(line), output) != NULL && pclose(output) == 0);
	return strtoul(line, NULL, 10);
}

#define queries(kind) number_from("softib status --json | jq -e .nodes.n1.sa_queries." kind)

static rte_pmd_ipoib_peer_t
peer_on_node(uint8_t number)
{
	struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, 0);
	rte_pmd_ipoib_peer_t peer;

	addr.gid[15] = number;
	require(rte_pmd_ipoib_peer_open(port, &addr, &peer) == 0);
	wait_until(peer_info(peer).state != RTE_PMD_IPOIB_PEER_RESOLVING);
	return peer;
}

#define membership(peer) rte_pmd_ipoib_peer_membership(port, peer)

static void
membership_is_asked_for_on_demand_and_follows_the_partition(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t n2, n3, absent;
	uint64_t timeouts;

	fixture_open("framing=native,pkey=0x11");
	n2 = peer_on_node(2);
	n3 = peer_on_node(3);
	absent = peer_on_node(99);
	assert_int_equal(membership(RTE_PMD_IPOIB_PEER_BROADCAST), -EINVAL);
	assert_int_equal(membership(RTE_PMD_IPOIB_PEER_NONE), -ENOENT);
	assert_int_equal(membership(n2), RTE_PMD_IPOIB_MEMBER_UNKNOWN);
	assert_int_equal(membership(absent), RTE_PMD_IPOIB_MEMBER_UNKNOWN);
	wait_until(membership(n2) == RTE_PMD_IPOIB_MEMBER_FULL);
	wait_until(membership(n3) == RTE_PMD_IPOIB_MEMBER_LIMITED);
	/* Another handle for the same port has the answer at once. */
	assert_int_equal(membership(peer_on_node(3)), RTE_PMD_IPOIB_MEMBER_LIMITED);

	/* Our port gets no event for this. */
	run_command("softib partitions swapped.conf");
	wait_until(membership(n2) == RTE_PMD_IPOIB_MEMBER_LIMITED);
	wait_until(membership(n3) == RTE_PMD_IPOIB_MEMBER_FULL);
	assert_int_equal(membership(absent), RTE_PMD_IPOIB_MEMBER_UNKNOWN);

	run_command("softib fault n1 sa-loss 100 && softib sm restart");
	timeouts = port_xstat(port, "sa_timeouts");
	wait_until(membership(n2) != RTE_PMD_IPOIB_MEMBER_LIMITED ||
		   port_xstat(port, "sa_timeouts") > timeouts + 24);
	assert_int_equal(membership(n2), RTE_PMD_IPOIB_MEMBER_LIMITED);
	assert_int_equal(membership(n3), RTE_PMD_IPOIB_MEMBER_UNKNOWN);

	run_command("softib fault n1 clear");
	wait_until(membership(n3) == RTE_PMD_IPOIB_MEMBER_FULL);
	run_command("softib partitions own-limited.conf");
	wait_until(membership(n2) == RTE_PMD_IPOIB_MEMBER_FULL);
	wait_until(membership(n3) == RTE_PMD_IPOIB_MEMBER_UNKNOWN);
}

static bool
stays_full_until(rte_pmd_ipoib_peer_t peer, time_t end)
{
	assert_int_equal(membership(peer), RTE_PMD_IPOIB_MEMBER_FULL);
	return time(NULL) > end;
}

static void
expiry_spares_only_a_full_member_in_use(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t busy = peer_on_node(2);
	const rte_pmd_ipoib_peer_t idle = peer_on_node(3);
	time_t end;

	wait_until(membership(busy) == RTE_PMD_IPOIB_MEMBER_FULL);
	wait_until(membership(idle) == RTE_PMD_IPOIB_MEMBER_FULL);
	run_command("softib fault n1 sa-loss 100");
	/* The answer's lifetime, a query that is given up, and the start of the next. */
	end = time(NULL) + 20;
	wait_until(stays_full_until(busy, end));
	assert_int_equal(membership(idle), RTE_PMD_IPOIB_MEMBER_UNKNOWN);
	run_command("softib fault n1 clear");
	wait_until(membership(idle) == RTE_PMD_IPOIB_MEMBER_FULL);
}

static void
on_event(uint16_t port_id, enum rte_pmd_ipoib_event event, rte_pmd_ipoib_peer_t peer __rte_unused,
	 void *told)
{
	if (event == RTE_PMD_IPOIB_EVENT_PORT)
		__atomic_store_n((int *)told, rte_pmd_ipoib_sa_answers(port_id), __ATOMIC_RELAXED);
}

static void
silence_is_noticed_on_an_idle_port(void **state __rte_unused)
{
	static int told = -1;

	rte_log_set_global_level(RTE_LOG_NOTICE);
	assert_int_equal(rte_pmd_ipoib_sa_answers(port), 1);
	require(rte_pmd_ipoib_event_callback_set(port, on_event, &told) == 0);
	/* Those that the SA answers are no news. */
	wait_until(queries("other") > 0);
	run_command("softib sm stop");
	wait_until(__atomic_load_n(&told, __ATOMIC_RELAXED) == 0);
	assert_int_equal(port_info(port).link_state, RTE_PMD_IPOIB_LINK_UP);
	run_command("softib sm start");
	wait_until(__atomic_load_n(&told, __ATOMIC_RELAXED) == 1);
}

static struct rte_pmd_ipoib_addr
group_number(uint32_t number)
{
	const struct rte_pmd_ipoib_info info = port_info(port);
	struct rte_pmd_ipoib_addr group;

	require(rte_pmd_ipoib_group_of_ipv4(&info, rte_cpu_to_be_32(0xe8020300 + number), &group) ==
		0);
	return group;
}

static struct rte_pmd_ipoib_addr
joined(uint16_t port_id, uint32_t number)
{
	const struct rte_pmd_ipoib_addr group = group_number(number);

	require(rte_pmd_ipoib_group_join(port_id, &group) == 0);
	wait_until(rte_pmd_ipoib_group_is_joined(port_id, &group) == 1);
	return group;
}

#define join_state(group) verbs_host_join_state(host, (group).gid)

static bool
stays_joined_for_joins(const struct rte_pmd_ipoib_addr *group, unsigned long joins)
{
	assert_int_equal(port_info(port).link_state, RTE_PMD_IPOIB_LINK_UP);
	assert_int_equal(rte_pmd_ipoib_group_is_joined(port, group), 1);
	return queries("join") >= joins;
}

static void
refusals_take_nothing_down_unless_they_last(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr group = joined(port, 1);
	unsigned long joins;

	run_command("softib fault n1 sa-refuse 3");
	joins = queries("join");
	wait_until(stays_joined_for_joins(&group, joins + 5));
	run_command("softib fault n1 sa-refuse 1000");
	wait_until(port_info(port).link_state == RTE_PMD_IPOIB_LINK_NO_GROUP);
	run_command("softib fault n1 clear");
	wait_until(rte_pmd_ipoib_group_is_joined(port, &group) == 1);
}

/* Leaves go in order, so this one shows that any earlier one has been made. */
static void
await_earlier_leaves(void)
{
	const struct rte_pmd_ipoib_addr group = joined(port, 99);

	require(rte_pmd_ipoib_group_leave(port, &group) == 0);
	wait_until(join_state(group) == 0);
}

static uint16_t
another_port(const char *devargs)
{
	const uint16_t other = port_probe("net_ipoib1", devargs);

	port_configure(other, pool, DESCRIPTORS);
	port_start(other);
	return other;
}

static void
leaving_waits_for_the_last_port_and_precedes_closing(void **state)
{
	const uint16_t other = another_port("framing=native");
	const struct rte_pmd_ipoib_addr group = joined(port, 1);
	struct rte_pmd_ipoib_addr last;

	joined(other, 1);
	require(rte_pmd_ipoib_group_leave(port, &group) == 0);
	await_earlier_leaves();
	assert_int_not_equal(join_state(group), 0);
	port_remove(other);
	wait_until(join_state(group) == 0);

	last = joined(port, 2);
	tear_down(state);
	set_up_native(state);
	assert_int_equal(join_state(last), 0);
}

static void
leaving_spares_an_agent_that_joined_earlier(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr group = group_number(3);

	verbs_host_join_group(host, group.gid);
	joined(port, 3);
	require(rte_pmd_ipoib_group_leave(port, &group) == 0);
	await_earlier_leaves();
	assert_int_equal(join_state(group), 1);
}

static void
leaving_spares_an_agent_that_joined_a_moment_ago(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr group = joined(port, 4);

	require(rte_pmd_ipoib_group_leave(port, &group) == 0);
	verbs_host_join_group(host, group.gid);
	await_earlier_leaves();
	assert_int_equal(join_state(group), 1);
}

/* What becomes of the driver's next join of one group, once the test has let it go on. */
static struct {
	struct rte_pmd_ipoib_addr group;
	bool is_lost;
	bool is_awaited;
	bool is_stopped;
} next_join;

int
umad_send(int fd, int agent, void *umad, int length, int timeout_ms, int retries)
{
	__typeof__(umad_send) *real = dlsym(RTLD_NEXT, __func__);
	const struct umad_sa_packet *mad = umad_get_mad(umad);

	if (__atomic_load_n(&next_join.is_awaited, __ATOMIC_ACQUIRE) &&
	    mad->mad_hdr.method == UMAD_METHOD_SET &&
	    memcmp(mad->data, next_join.group.gid, sizeof(next_join.group.gid)) == 0) {
		__atomic_store_n(&next_join.is_awaited, false, __ATOMIC_RELAXED);
		__atomic_store_n(&next_join.is_stopped, true, __ATOMIC_RELEASE);
		while (__atomic_load_n(&next_join.is_stopped, __ATOMIC_ACQUIRE))
			usleep(1000);
		if (next_join.is_lost)
			return 0;
	}
	return real(fd, agent, umad, length, timeout_ms, retries);
}

static void
start_joining(uint32_t number, bool is_lost)
{
	next_join.group = group_number(number);
	next_join.is_lost = is_lost;
	__atomic_store_n(&next_join.is_awaited, true, __ATOMIC_RELEASE);
	require(rte_pmd_ipoib_group_join(port, &next_join.group) == 0);
}

static void
overtake_the_join_and_outlast_the_leave(void)
{
	wait_until(__atomic_load_n(&next_join.is_stopped, __ATOMIC_ACQUIRE));
	verbs_host_join_group(host, next_join.group.gid);
	__atomic_store_n(&next_join.is_stopped, false, __ATOMIC_RELEASE);
	wait_until(rte_pmd_ipoib_group_is_joined(port, &next_join.group) == 1);
	/* Closing the last port waits for its leaves. */
	port_remove(port);
	port = port_probe("net_ipoib0", "framing=native");
	assert_int_equal(join_state(next_join.group), 1);
}

static void
leaving_spares_an_agent_that_joined_while_our_join_was_lost(void **state __rte_unused)
{
	start_joining(6, true);
	overtake_the_join_and_outlast_the_leave();
}

static void
leaving_spares_an_agent_that_joined_upon_the_same_event(void **state __rte_unused)
{
	run_command("softib link n1 down");
	wait_until(port_info(port).link_state != RTE_PMD_IPOIB_LINK_UP);
	start_joining(7, false);
	run_command("softib link n1 up");
	overtake_the_join_and_outlast_the_leave();
}

static void
leaving_can_be_turned_off(void **state __rte_unused)
{
	const uint16_t other = another_port("framing=native,leave_groups=off");
	const struct rte_pmd_ipoib_addr group = joined(other, 5);

	port_remove(other);
	await_earlier_leaves();
	assert_int_equal(join_state(group), 1);
}

/* The script checks that OpenSM has logged no error. */
static void
searching_finds_a_group_without_joining_absent_ones(void **state __rte_unused)
{
	const struct rte_pmd_ipoib_addr group = group_number(4);
	const struct rte_pmd_ipoib_addr absent = group_number(77);
	struct rte_ether_addr mac = {{0x01, 0x00, 0x5e, 0x02, 0x03, 0x04}};
	rte_pmd_ipoib_peer_t peer;

	require(rte_pmd_ipoib_peer_open(port, &absent, &peer) == 0);
	port_send(numbered_mbuf(peer, 1, 64));
	expect_xstat("tx_drop_no_group", 1);
	assert_int_equal(rte_eth_dev_set_mc_addr_list(port, &mac, 1), 0);
	wait_until(queries("group") > 2 * 29UL);
	verbs_host_join_group(host, group.gid);
	wait_until(rte_pmd_ipoib_group_is_joined(port, &group) == 1);
}

static void
load_after_an_event_is_that_of_the_paths_in_use(void **state __rte_unused)
{
	enum {
		IDLE_PATHS = 100
	};
	rte_pmd_ipoib_peer_t peer;
	unsigned long before;

	/* At this rate, one idle path a second is asked for. Ours is the last in turn. */
	fixture_open("framing=native,sa_rate=100");
	for (int i = 0; i < IDLE_PATHS; i++)
		peer_on_node(100 + i);
	peer = ready_peer(0);
	/* Two joins lie over a second apart, and a path that was refused waits that long. */
	before = queries("join");
	wait_until(queries("join") >= before + 2);
	before = queries("path");
	run_command("softib lid n1 40");
	host->to_lid = 40;
	wait_until(port_info(port).lid == 40 && queries("path") > before + 1);
	assert_int_not_equal(peer_info(peer).lid, 40);
	port_send(numbered_mbuf(peer, 1, 64));
	wait_until(peer_info(peer).lid == 40);
	assert_in_range(queries("path") - before, 1, IDLE_PATHS / 2);
}

static void
idle_paths_are_all_asked_for_once_one_has_changed(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer;

	/* At this rate, one idle path a second is asked for. Our own turn is minutes away. */
	fixture_open("framing=native,sa_rate=127");
	peer_on_node(2);
	for (int i = 0; i < 120; i++)
		peer_on_node(100 + i);
	peer = ready_peer(0);
	run_command("softib lid n1 50");
	wait_until(peer_info(peer).lid == 50);
}

/* Whether the SA gave the new LID before the driver could have stopped waiting for it. */
static bool
sends_after_a_move(rte_pmd_ipoib_peer_t peer, uint16_t lid)
{
	const unsigned long before = queries("path");
	char command[32];
	uint64_t start;

	snprintf(command, sizeof(command), "softib lid n1 %u", lid);
	run_command(command);
	host->to_lid = lid;
	wait_until(port_info(port).lid == lid && queries("path") > before + 1);
	start = rte_get_timer_cycles();
	port_send(numbered_mbuf(peer, lid, 64));
	wait_until(peer_info(peer).lid == lid);
	return rte_get_timer_cycles() - start < rte_get_timer_hz() / 5;
}

/* The peer's membership shows when the event has come. */
static void
restart_the_manager_unheard(rte_pmd_ipoib_peer_t peer)
{
	run_command("softib fault n1 clear");
	wait_until(membership(peer) == RTE_PMD_IPOIB_MEMBER_FULL);
	run_command("softib fault n1 sa-loss 100 && softib sm restart");
	wait_until(membership(peer) == RTE_PMD_IPOIB_MEMBER_UNKNOWN);
}

static void
stale_paths_hold_packets_for_the_answer_but_not_for_long(void **state __rte_unused)
{
	struct verbs_packet packet;
	rte_pmd_ipoib_peer_t peer;
	uint16_t lid = 60;

	/* At this rate, one idle path a second is asked for. Ours is the last in turn. */
	fixture_open("framing=native,sa_rate=127");
	for (int i = 0; i < 30; i++)
		peer_on_node(100 + i);
	peer = ready_peer(0);
	while (!sends_after_a_move(peer, lid))
		assert_in_range(++lid, 60, 70);
	wait_until(verbs_host_poll(host, &packet) &&
		   memcmp(packet.bytes, numbered_datagram(lid, 64), 64) == 0);

	restart_the_manager_unheard(peer);
	expect_native_traffic(peer);

	/* More than may be held. */
	restart_the_manager_unheard(peer);
	rte_eth_stats_reset(port);
	for (uint32_t i = 0; i < 2 * HELD_PER_PEER; i++)
		port_send(numbered_mbuf(peer, i, 64));
	expect_xstat("tx_good_packets", 2UL * HELD_PER_PEER);
}

static unsigned int pkey_reads;
static unsigned int gid_reads;

int
ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	__typeof__(ibv_query_pkey) *real = dlsym(RTLD_NEXT, __func__);

	__atomic_fetch_add(&pkey_reads, 1, __ATOMIC_RELAXED);
	return real(context, port_num, index, pkey);
}

int
ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	__typeof__(ibv_query_gid) *real = dlsym(RTLD_NEXT, __func__);

	__atomic_fetch_add(&gid_reads, 1, __ATOMIC_RELAXED);
	return real(context, port_num, index, gid);
}

static void
load_of_a_missing_partition_is_no_reading_of_p_keys(void **state __rte_unused)
{
	const uint16_t other = port_probe("net_ipoib1", "pkey=0x22");
	unsigned int pkeys, gids;

	port_configure(other, pool, DESCRIPTORS);
	require(rte_eth_dev_start(other) == 0);
	pkeys = __atomic_load_n(&pkey_reads, __ATOMIC_RELAXED);
	gids = __atomic_load_n(&gid_reads, __ATOMIC_RELAXED);
	wait_until(__atomic_load_n(&gid_reads, __ATOMIC_RELAXED) >= gids + 3);
	assert_true(pkeys > 0);
	assert_int_equal(__atomic_load_n(&pkey_reads, __ATOMIC_RELAXED), pkeys);
	assert_int_equal(port_info(other).link_state, RTE_PMD_IPOIB_LINK_NO_PKEY);
	port_remove(other);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		plain_test(membership_is_asked_for_on_demand_and_follows_the_partition),
		native_test(expiry_spares_only_a_full_member_in_use),
		native_test(silence_is_noticed_on_an_idle_port),
		native_test(refusals_take_nothing_down_unless_they_last),
		native_test(leaving_waits_for_the_last_port_and_precedes_closing),
		native_test(leaving_spares_an_agent_that_joined_earlier),
		native_test(leaving_spares_an_agent_that_joined_a_moment_ago),
		native_test(leaving_spares_an_agent_that_joined_while_our_join_was_lost),
		native_test(leaving_spares_an_agent_that_joined_upon_the_same_event),
		native_test(leaving_can_be_turned_off),
		native_test(searching_finds_a_group_without_joining_absent_ones),
		native_test(load_of_a_missing_partition_is_no_reading_of_p_keys),
		plain_test(load_after_an_event_is_that_of_the_paths_in_use),
		plain_test(idle_paths_are_all_asked_for_once_one_has_changed),
		plain_test(stale_paths_hold_packets_for_the_answer_but_not_for_long),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
