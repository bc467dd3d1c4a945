/* SPDX-License-Identifier: BSD-3-Clause */
/* Each call that sets a port up fails in its turn, from probing to the first connections. */

#include <stdio.h>

#include <infiniband/verbs.h>

#include "subject.h"

#define MOST_CALLS 1000

static unsigned int first_call, stride;

/* Calls are counted from the first step. Returns whether a step reported the fault. */
static bool
run_round(enum step first, enum step last, unsigned int call, bool retry)
{
	bool reported = false;

	if (first != PROBE)
		subject_bring_up(first - 1);
	softib("fault subject setup %u", call);
	for (enum step step = first; step <= last; step++) {
		const int error = subject_take(step);

		if (error == 0)
			continue;
		assert_true(error < 0 && !reported);
		assert_string_not_equal(failed_call(), "");
		reported = true;
		if (!retry)
			break;
		assert_int_equal(subject_take(step), 0);
	}
	softib("fault subject clear");
	subject_tear_down();
	return reported;
}

static void
fail_each_call(enum step first, enum step last)
{
	for (unsigned int call = first_call; call < MOST_CALLS; call += stride) {
		const bool reported = run_round(first, last, call, true);
		const char *name = failed_call();

		if (name[0] == '\0')
			return;
		printf("call %u is %s, and fails %s\n", call, name,
		       reported ? "a step" : "no step");
		if (reported)
			run_round(first, last, call, false);
	}
	fail_msg("the set-up never ends");
}

static void
datagram_mode_leaks_nothing_and_a_retry_works(void **state __rte_unused)
{
	fail_each_call(PROBE, DATAGRAMS);
}

/* It has a count of its own, since the first packets take a varying number of address handles. */
static void
connected_mode_leaks_nothing_and_a_retry_works(void **state __rte_unused)
{
	fail_each_call(CONNECTED_MODE, CONNECTIONS);
}

/* The arguments are the first call to fail, and how far it is to the next. */
int
main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(datagram_mode_leaks_nothing_and_a_retry_works),
		cmocka_unit_test(connected_mode_leaks_nothing_and_a_retry_works),
	};

	if (argc != 3)
		return EXIT_FAILURE;
	first_call = strtoul(argv[1], NULL, 10);
	stride = strtoul(argv[2], NULL, 10);
	setlinebuf(stdout);
	return run_cases(cases, RTE_DIM(cases));
}
