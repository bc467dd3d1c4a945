/* SPDX-License-Identifier: BSD-3-Clause */
/* Each call that sets a port up fails in its turn, from probing to the first connections. */

#include <stdio.h>

#include <infiniband/verbs.h>

#include "subject.h"

#define MOST_CALLS 1000

static unsigned int first_call, stride;

/*
 * DPDK's mlx4 and mlx5 plugins call this as they load. libibverbs then reads /proc/PID/smaps for
 * each ring that it makes or frees, which would be most of this program's time.
 */
int
ibv_fork_init(void)
{
	return 0;
}

/* Returns the step that reported the fault, or STEP_COUNT if the driver got over it alone. */
static enum step
run_round(unsigned int call, bool retry)
{
	enum step failed = STEP_COUNT;

	softib("fault subject setup %u", call);
	for (enum step step = PROBE; step < STEP_COUNT; step++) {
		const int error = subject_take(step);

		if (error == 0)
			continue;
		assert_true(error < 0 && failed == STEP_COUNT);
		assert_string_not_equal(failed_call(), "");
		failed = step;
		if (!retry)
			break;
		assert_int_equal(subject_take(step), 0);
	}
	softib("fault subject clear");
	subject_tear_down();
	return failed;
}

static void
nothing_leaks_and_a_retry_works(void **state __rte_unused)
{
	for (unsigned int call = first_call; call < MOST_CALLS; call += stride) {
		const enum step failed = run_round(call, true);
		const char *name = failed_call();

		if (name[0] == '\0')
			return;
		printf("call %u is %s, and fails %s\n", call, name,
		       failed != STEP_COUNT ? "a step" : "no step");
		if (failed != STEP_COUNT)
			run_round(call, false);
	}
	fail_msg("the set-up never ends");
}

/* The arguments are the first call to fail, and how far it is to the next. */
int
main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {cmocka_unit_test(nothing_leaks_and_a_retry_works)};

	if (argc != 3)
		return EXIT_FAILURE;
	first_call = strtoul(argv[1], NULL, 10);
	stride = strtoul(argv[2], NULL, 10);
	setlinebuf(stdout);
	return run_cases(cases, RTE_DIM(cases));
}
