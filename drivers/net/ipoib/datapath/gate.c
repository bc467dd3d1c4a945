/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/membarrier.h>

#include <rte_cycles.h>

#include "datapath/gate.h"
#include "shared/log.h"

#define YIELDS 1000
#define NAP_US 100
#define NAPS_BEFORE_WARNING 10000

static pthread_once_t asked = PTHREAD_ONCE_INIT;
static bool kernel_fences;

static void
ask_kernel(void)
{
	kernel_fences = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0) == 0;
}

/* Linux can since 4.14, unless a sandbox forbids it. */
static bool
can_fence_lcores(void)
{
	pthread_once(&asked, ask_kernel);
	return kernel_fences;
}

/*
 * The wait cannot be given up, since the lcore would go on in a ring that is being reset. It turns
 * to sleeping, because a yield does not let in an lcore of lower priority on the same CPU.
 */
static void
await_end_of_burst(const struct ipoib_gate *gate)
{
	for (uint64_t tries = 0; __atomic_load_n(&gate->in_burst, __ATOMIC_ACQUIRE); tries++) {
		if (tries < YIELDS)
			sched_yield();
		else
			rte_delay_us_sleep(NAP_US);
		if (tries == YIELDS + NAPS_BEFORE_WARNING)
			IPOIB_LOG(WARNING, "net_ipoib",
				  "an lcore has been inside one burst for over a second, and the "
				  "port waits for it. Do not stop or cancel a polling thread, nor "
				  "stop a port from its signal handler");
	}
}

void
ipoib_gate_await(const struct ipoib_gate *gate)
{
	/* The caller's stores come before the load of in_burst, so one side sees the other. */
	rte_smp_mb();
	/* Once registered, this fails only while the kernel is out of memory. */
	while (can_fence_lcores() &&
	       syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0) != 0)
		sched_yield();
	await_end_of_burst(gate);
}

void
ipoib_gate_close(struct ipoib_gate *gate)
{
	__atomic_store_n(&gate->state, IPOIB_GATE_CLOSED, __ATOMIC_RELAXED);
	ipoib_gate_await(gate);
}

void
ipoib_gate_open(struct ipoib_gate *gate)
{
	/* Release: the queue is set up before the state that lets its lcore in. */
	__atomic_store_n(&gate->state, can_fence_lcores() ? IPOIB_GATE_OPEN : IPOIB_GATE_FENCED,
			 __ATOMIC_RELEASE);
}
