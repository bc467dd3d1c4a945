/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * soak SECONDS SEED: random faults under traffic between five ports. Each kind of fault has its
 * turn at least once. The seed fixes the faults and their victims, but not the threads' timing.
 */

#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "../ports/usage.h"
#include "accounts.h"
#include "check.h"
#include "faults.h"
#include "packets.h"
#include "start_eal.h"
#include "traffic.h"

#define POOL_SIZE 2047
#define RECOVERY_LIMIT 60
/* A peer whose connections kept breaking is left on UD for up to 80 s. */
#define CONNECTION_LIMIT 120
/* Ended connections are remembered for a while. */
#define HEAP_SLACK (64 << 10)
/* Ethernet framing remembers each address that a peer has had, up to its limit on hosts. */
#define HEAP_PER_HOST 512

/* The sanitizers' allocators have it, and glibc's does not. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static unsigned long duration, first_seed;

static double
seconds_now(void)
{
	return (double)rte_get_timer_cycles() / rte_get_timer_hz();
}

static size_t
heap_in_use(void)
{
	if (__sanitizer_get_current_allocated_bytes != NULL)
		return __sanitizer_get_current_allocated_bytes();
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static unsigned int
count_silent_flows(bool long_ones_too, bool list)
{
	unsigned int silent = 0;

	for (enum flow_kind kind = 0; kind < FLOW_KINDS; kind++)
		if (kind != LONG_UNICAST || long_ones_too)
			silent += flows_silent(kind, list);
	return silent;
}

/* Returns how long it took until every queue reached every node again, in every way. */
static double
await_traffic(bool long_ones_too)
{
	const double start = seconds_now();

	flows_mark();
	while (count_silent_flows(long_ones_too, false) != 0) {
		if (seconds_now() - start > (long_ones_too ? CONNECTION_LIMIT : RECOVERY_LIMIT))
			fail_msg("%u flows have not recovered",
				 count_silent_flows(long_ones_too, true));
		usleep(10000);
	}
	traffic_announce(false);
	assert_int_equal(packets_reported(), 0);
	return seconds_now() - start;
}

static void
run_faults(void)
{
	const double start = seconds_now();
	uint64_t seed = first_seed * UINT64_C(0x9e3779b97f4a7c15) | 1;
	unsigned int episodes = 0, slow = 0;
	double longest = 0;

	do {
		double recovery;

		printf("%6.1f s: ", seconds_now() - start);
		faults_run_episode(&seed);
		recovery = await_traffic(false);
		printf("%10sall flows are back after %.2f s\n", "", recovery);
		longest = RTE_MAX(longest, recovery);
		slow += recovery > 1;
		episodes++;
	} while (!faults_are_even() || seconds_now() - start < duration);
	printf("\n%.0f s: %u faults in %u episodes\n", seconds_now() - start, faults_injected(),
	       episodes);
	printf("recovery took over 1 s in %u episodes, and %.1f s at most\n", slow, longest);
}

/* Connections come and go with the faults, so stopped ports are what can be compared. */
static struct usage
stop_and_measure(const char *when, size_t *heap)
{
	struct usage usage;

	traffic_announce(true);
	await_traffic(true);
	FOR_EACH_NODE(node) {
		node_stop(node);
		accounts_check(node);
	}
	usage = usage_now();
	*heap = heap_in_use();
	printf("%s: %u descriptors, %zu bytes of EAL's heap, %zu bytes of malloc()'s\n", when,
	       usage.descriptors, usage.dpdk_bytes, *heap);
	return usage;
}

static void
open_nodes(void)
{
	require(rte_pmd_ipoib_mbuf_layout_get(&layout) == 0);
	FOR_EACH_NODE(node) {
		char name[8];

		node->index = node - nodes;
		snprintf(name, sizeof(name), "n%u", node->index);
		node->pool = pool_create(name, POOL_SIZE, RTE_MBUF_DEFAULT_BUF_SIZE);
		node_attach(node);
	}
}

static void
close_nodes(void)
{
	FOR_EACH_NODE(node) {
		accounts_close(node);
		node_detach(node);
		pool_destroy(node->pool);
	}
	accounts_print();
	printf("%-32s %12" PRIu64 "\n", "arrived intact, and once", packets_intact());
}

static void
soak(void **state __rte_unused)
{
	size_t heap_before, heap_after;
	struct usage before, after;
	unsigned int hosts = 0;

	printf("seed %lu\n", first_seed);
	packets_init();
	open_nodes();
	traffic_start(first_seed);
	before = stop_and_measure("before", &heap_before);
	FOR_EACH_NODE(node)
		node_start(node);
	await_traffic(false);
	run_faults();
	after = stop_and_measure("after", &heap_after);
	FOR_EACH_NODE(node)
		hosts += node_known_hosts(node);
	printf("Ethernet framing remembers %u addresses\n", hosts);
	traffic_stop();
	close_nodes();

	assert_int_equal(packets_reported(), 0);
	assert_int_equal(after.descriptors, before.descriptors);
	assert_int_equal(after.dpdk_blocks, before.dpdk_blocks);
	assert_in_range(heap_after, 0, heap_before + HEAP_SLACK + HEAP_PER_HOST * hosts);
	assert_true(accounts_total("tx_connected_packets") > 0);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(soak)};
	int failures;

	if (argc != 3) {
		fputs("Usage: soak SECONDS SEED\n", stderr);
		return EXIT_FAILURE;
	}
	duration = strtoul(argv[1], NULL, 10);
	first_seed = strtoul(argv[2], NULL, 10);
	setvbuf(stdout, NULL, _IOLBF, 0);
	/* A failed test could not return, since the lcores still run. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	start_eal();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failures;
}
