/* SPDX-License-Identifier: BSD-3-Clause */

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <rte_pause.h>
#include <valgrind/valgrind.h>

#include "check.h"
#include "emulator.h"

enum wish {
	NO_WISH,
	STEP_NEAR,
	JOB_DONE,
};

static __typeof__(softib_step_port) *step_port;
static __typeof__(softib_engine_pause) *pause_adapters;
static __typeof__(softib_work_done) *read_work;
static cpu_set_t all_cores;

static struct {
	bool has_thread;
	pthread_t thread;
	sem_t start;
	void (*job)(void *); /* NULL ends the thread */
	void *argument;
	uint16_t lid;
	uint16_t near_lid;
	unsigned int near_work;
	_Atomic enum wish wish;
} far;

bool
emulator_find(void)
{
	step_port = dlsym(RTLD_DEFAULT, "softib_step_port");
	pause_adapters = dlsym(RTLD_DEFAULT, "softib_engine_pause");
	read_work = dlsym(RTLD_DEFAULT, "softib_work_done");
	return step_port != NULL && pause_adapters != NULL && read_work != NULL;
}

struct softib_work
emulator_work(void)
{
	return read_work();
}

/* It sleeps between jobs, since the two cores may be threads of one. */
static void *
run_jobs(void *unused __rte_unused)
{
	for (;;) {
		require(sem_wait(&far.start) == 0);
		if (far.job == NULL)
			return NULL;
		far.job(far.argument);
		far.wish = JOB_DONE;
	}
}

void
emulator_take_over(uint16_t far_lid)
{
	cpu_set_t others;
	cpu_set_t own;

	pause_adapters(true);
	far.lid = far_lid;
	require(sched_getaffinity(0, sizeof(all_cores), &all_cores) == 0);
	CPU_ZERO(&own);
	CPU_SET(sched_getcpu(), &own);
	CPU_XOR(&others, &all_cores, &own);
	require(sched_setaffinity(0, sizeof(own), &own) == 0);
	/* Instructions are the same wherever the far end runs. */
	far.has_thread = CPU_COUNT(&others) > 0 && !RUNNING_ON_VALGRIND;
	if (far.has_thread)
		require(sem_init(&far.start, 0, 0) == 0 &&
			pthread_create(&far.thread, NULL, run_jobs, NULL) == 0 &&
			pthread_setaffinity_np(far.thread, sizeof(others), &others) == 0);
}

void
emulator_let_go(void)
{
	far.job = NULL;
	if (far.has_thread)
		require(sem_post(&far.start) == 0 && pthread_join(far.thread, NULL) == 0 &&
			sem_destroy(&far.start) == 0);
	require(sched_setaffinity(0, sizeof(all_cores), &all_cores) == 0);
	pause_adapters(false);
}

/* It spins, because a core that went idle could be given to another program. */
void
emulator_run_far(uint16_t near_lid, void (*job)(void *), void *argument)
{
	far.near_lid = near_lid;
	if (!far.has_thread) {
		job(argument);
		return;
	}
	far.job = job;
	far.argument = argument;
	far.wish = NO_WISH;
	require(sem_post(&far.start) == 0);
	for (enum wish wish; (wish = far.wish) != JOB_DONE; rte_pause()) {
		if (wish == STEP_NEAR) {
			far.near_work = step_port(near_lid);
			far.wish = NO_WISH;
		}
	}
}

static unsigned int
step_near(void)
{
	if (!far.has_thread)
		return step_port(far.near_lid);
	for (far.wish = STEP_NEAR; far.wish != NO_WISH;)
		rte_pause();
	return far.near_work;
}

void
emulator_settle(void)
{
	step_near();
	while (step_port(far.lid) != 0 && step_near() != 0)
		;
}
