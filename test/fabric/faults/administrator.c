/* SPDX-License-Identifier: BSD-3-Clause */

/* What the driver asks the subnet administrator, and how often. The port is on node n1. */

#include <errno.h>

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

	run_command("softib fault n1 clear && softib partitions own-limited.conf");
	wait_until(membership(n2) == RTE_PMD_IPOIB_MEMBER_FULL);
	wait_until(membership(n3) == RTE_PMD_IPOIB_MEMBER_UNKNOWN);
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

	require(rte_log_set_level_pattern("pmd.net.ipoib", RTE_LOG_NOTICE) == 0);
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

int
main(void)
{
	const struct CMUnitTest tests[] = {
		plain_test(membership_is_asked_for_on_demand_and_follows_the_partition),
		native_test(silence_is_noticed_on_an_idle_port),
	};

	return run_with_eal(tests, RTE_DIM(tests));
}
