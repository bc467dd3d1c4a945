/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lets another thread take a queue away from its lcore, to reset it. The lcore never waits: while
 * the gate is closed, its bursts do nothing.
 *
 * The lcore stores `in_burst` and loads `state`, and the closer does the reverse, so each needs a
 * full barrier between the two. In a burst that would wait for all the application's stores. So the
 * closer has the kernel run that barrier for the lcores, with membarrier(2).
 */

#ifndef IPOIB_GATE_H
#define IPOIB_GATE_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_atomic.h>
#include <rte_branch_prediction.h>

enum ipoib_gate_state {
	IPOIB_GATE_CLOSED,
	IPOIB_GATE_OPEN,
	IPOIB_GATE_FENCED, /* open, but there is no membarrier(2) */
};

struct ipoib_gate {
	uint32_t in_burst;
	uint32_t state;
};

static inline void
ipoib_gate_leave(struct ipoib_gate *gate)
{
	/* Release: the burst's accesses to the queue come before the flag that gives it up. */
	__atomic_store_n(&gate->in_burst, 0, __ATOMIC_RELEASE);
}

static inline bool
ipoib_gate_enter(struct ipoib_gate *gate)
{
	__atomic_store_n(&gate->in_burst, 1, __ATOMIC_RELAXED);
	rte_compiler_barrier();
	if (likely(__atomic_load_n(&gate->state, __ATOMIC_ACQUIRE) == IPOIB_GATE_OPEN))
		return true;
	rte_smp_mb();
	if (__atomic_load_n(&gate->state, __ATOMIC_ACQUIRE) != IPOIB_GATE_CLOSED)
		return true;
	ipoib_gate_leave(gate);
	return false;
}

/* From inside a burst: this one is the last until the gate is opened again. */
static inline void
ipoib_gate_close_behind(struct ipoib_gate *gate)
{
	__atomic_store_n(&gate->state, IPOIB_GATE_CLOSED, __ATOMIC_RELAXED);
}

/* Returns once no burst is left that could have missed the caller's earlier stores. */
void ipoib_gate_await(const struct ipoib_gate *gate);
void ipoib_gate_close(struct ipoib_gate *gate);
void ipoib_gate_open(struct ipoib_gate *gate);

#endif /* IPOIB_GATE_H */
