/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Runs the target that FUZZ_TARGET names under libFuzzer, or lists the targets. Its seeds are
 * written to the folder FUZZ_CORPUS, and the run ends after FUZZ_SECONDS of CPU time.
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "target.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target;

static void
write_seed(struct bytes seed)
{
	static unsigned int count;
	char *path;
	FILE *file;

	CHECK(asprintf(&path, "%s/seed-%u", getenv("FUZZ_CORPUS"), count++) > 0);
	file = fopen(path, "we");
	CHECK(file != NULL);
	CHECK(fwrite(seed.data, 1, seed.size, file) == seed.size);
	CHECK(fclose(file) == 0);
	free(path);
}

/* libFuzzer's own limit is on the wall clock. At this signal it prints its figures, and ends. */
static void
limit_cpu_time(time_t seconds)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
	timer_t timer;

	CHECK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL) == 0);
}

int
LLVMFuzzerInitialize(int *argc __attribute__((unused)), char ***argv __attribute__((unused)))
{
	const char *seconds = getenv("FUZZ_SECONDS");

	target = fuzz_find_target(getenv("FUZZ_TARGET"));
	if (getenv("FUZZ_CORPUS") != NULL)
		fuzz_each_seed(target, write_seed);
	if (target->start != NULL)
		target->start();
	if (seconds != NULL)
		limit_cpu_time(strtol(seconds, NULL, 10));
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target->run(data, size);
	return 0;
}
