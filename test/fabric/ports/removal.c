/* SPDX-License-Identifier: BSD-3-Clause */
/* The adapter vanishes, or turns to Ethernet, and comes back. */

#include <pthread.h>
#include <stdatomic.h>

#include "subject.h"

#define ROUNDS_AFTER_REMOVAL 500

static atomic_uint removals, rounds, heard;
static atomic_bool stop_traffic;

static int
note_removal(uint16_t port __rte_unused, enum rte_eth_event_type type __rte_unused,
	     void *argument __rte_unused, void *result __rte_unused)
{
	removals++;
	return 0;
}

static void
remove_adapter(void)
{
	removals = 0;
	require(rte_eth_dev_callback_register(subject.port, RTE_ETH_EVENT_INTR_RMV, note_removal,
					      NULL) == 0);
	assert_false(rte_eth_dev_is_removed(subject.port));
	softib("adapter subject remove");
	wait_until(removals > 0);
	wait_until(rte_eth_dev_callback_unregister(subject.port, RTE_ETH_EVENT_INTR_RMV,
						   note_removal, NULL) == 0);
	assert_true(rte_eth_dev_is_removed(subject.port));
}

static void *
run_traffic(void *argument)
{
	const uint32_t length = packet_length(*(const enum step *)argument);

	require(rte_thread_register() == 0);
	for (; !stop_traffic; rounds++) {
		heard |= end_run_bursts(&subject, length);
		end_run_bursts(&partner, length);
		usleep(50);
	}
	rte_thread_unregister();
	return NULL;
}

static void
lose_adapter_under_traffic(enum step step)
{
	struct rte_eth_link link;
	pthread_t thread;

	subject_bring_up(step);
	stop_traffic = false;
	heard = 0;
	require(pthread_create(&thread, NULL, run_traffic, &step) == 0);
	wait_until(heard == ALL_QUEUES);
	remove_adapter();
	rounds = 0;
	wait_until(rounds > ROUNDS_AFTER_REMOVAL);
	stop_traffic = true;
	pthread_join(thread, NULL);
	assert_int_equal(rte_eth_link_get_nowait(subject.port, &link), 0);
	assert_int_equal(link.link_status, RTE_ETH_LINK_DOWN);
	assert_int_equal(port_info(subject.port).link_state, RTE_PMD_IPOIB_LINK_DEVICE_ERROR);
	assert_int_equal(removals, 1);
}

static void
expect_it_to_work_again(void)
{
	subject_bring_up(CONNECTIONS);
	subject_tear_down();
}

static void
it_vanishes_under_datagrams(void **state __rte_unused)
{
	lose_adapter_under_traffic(DATAGRAMS);
	subject_tear_down();
	assert_true(subject_take(PROBE) < 0);
	softib("adapter subject insert");
	expect_it_to_work_again();
}

static void
it_vanishes_under_connections_and_returns_renamed(void **state __rte_unused)
{
	lose_adapter_under_traffic(CONNECTIONS);
	softib("adapter subject insert infiniband ibp59s0");
	subject_tear_down();
	subject_bring_up(CONNECTIONS);
	assert_string_equal(port_info(subject.port).ibdev, "ibp59s0");
	subject_tear_down();
}

/* The port cannot be revived, and says so. */
static void
it_vanishes_between_any_two_steps(void **state __rte_unused)
{
	for (enum step done = PROBE; done <= START; done++) {
		int error = 0;

		subject_bring_up(done);
		softib("adapter subject remove");
		wait_until(rte_eth_dev_is_removed(subject.port));
		softib("adapter subject insert");
		assert_int_equal(rte_eth_dev_stop(subject.port), 0);
		for (enum step step = RTE_MIN(done + 1, START); step <= START && error == 0; step++)
			error = subject_take(step);
		assert_true(error < 0);
		subject_tear_down();
	}
	expect_it_to_work_again();
}

static void
it_turns_to_ethernet_and_back(void **state __rte_unused)
{
	lose_adapter_under_traffic(CONNECTIONS);
	softib("adapter subject insert ethernet");
	subject_tear_down();
	assert_true(subject_take(PROBE) < 0);
	subject_tear_down();
	softib("adapter subject remove");
	softib("adapter subject insert infiniband");
	expect_it_to_work_again();
}

/* The argument is the kind of adapter. The last case needs one that has Ethernet. */
int
main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(it_vanishes_under_datagrams),
		cmocka_unit_test(it_vanishes_under_connections_and_returns_renamed),
		cmocka_unit_test(it_vanishes_between_any_two_steps),
		cmocka_unit_test(it_turns_to_ethernet_and_back),
	};

	return run_cases(cases, RTE_DIM(cases) - (argc > 1 && strcmp(argv[1], "hfi1") == 0));
}
