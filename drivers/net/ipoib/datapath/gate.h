/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lets another thread take a queue away from its lcore, to reset it. The lcore never waits: while
 * the gate is closed, its bursts do nothing.
 */

#ifndef IPOIB_GATE_H
#define IPOIB_GATE_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include <rte_atomic.h>
#include <rte_branch_prediction.h>

struct ipoib_gate {
	uint32_t in_burst;
	uint32_t open;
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
	/* Full barrier: in_burst is stored before open is loaded. Closing does the reverse. */
	__atomic_store_n(&gate->in_burst, 1, __ATOMIC_SEQ_CST);
	if (likely(__atomic_load_n(&gate->open, __ATOMIC_SEQ_CST)))
		return true;
	ipoib_gate_leave(gate);
	return false;
}

/* From inside a burst: this one is the last until the gate is opened again. */
static inline void
ipoib_gate_close_behind(struct ipoib_gate *gate)
{
	__atomic_store_n(&gate->open, 0, __ATOMIC_RELAXED);
}

/* Returns once no burst is left that could have missed the caller's earlier stores. */
static inline void
ipoib_gate_await(const struct ipoib_gate *gate)
{
	/* Those stores come before the load of in_burst, so one side sees the other. */
	rte_smp_mb();
	while (__atomic_load_n(&gate->in_burst, __ATOMIC_SEQ_CST))
		sched_yield();
}

static inline void
ipoib_gate_close(struct ipoib_gate *gate)
{
	__atomic_store_n(&gate->open, 0, __ATOMIC_SEQ_CST);
	ipoib_gate_await(gate);
}

static inline void
ipoib_gate_open(struct ipoib_gate *gate)
{
	/* Release: the queue is set up before the flag that lets its lcore in. */
	__atomic_store_n(&gate->open, 1, __ATOMIC_RELEASE);
}

#endif /* IPOIB_GATE_H */
