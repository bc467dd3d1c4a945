/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_ADJACENCY_H
#define FWD_TABLES_ADJACENCY_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

/*
 * All that an lcore needs in order to send to one neighbour. The resolver writes it and the others
 * read it with no lock. It stands for the same IP address for as long as any lcore can be using
 * it, so a reader that races with a change gets that neighbour's old target or its new one.
 */
struct adjacency {
	uint64_t target; /* a peer handle on IPoIB; on Ethernet, a MAC in the first six bytes */
	uint16_t mtu; /* 0 while unresolved, so that one comparison tests size and readiness */
	uint8_t iface;
	bool used; /* set by senders, cleared by the resolver */
} __rte_aligned(16);

static inline void
adjacency_publish(struct adjacency *adj, uint64_t target, uint16_t mtu)
{
	__atomic_store_n(&adj->target, target, __ATOMIC_RELAXED);
	/* Orders the stores of target and iface before the store of the MTU that validates them. */
	__atomic_store_n(&adj->mtu, mtu, __ATOMIC_RELEASE);
}

/* The target stays, for a reader that has just seen the MTU. */
static inline void
adjacency_withdraw(struct adjacency *adj)
{
	__atomic_store_n(&adj->mtu, 0, __ATOMIC_RELAXED);
}

static inline uint16_t
adjacency_mtu(const struct adjacency *adj)
{
	/* Orders the load of the MTU before the loads of target and iface. */
	return __atomic_load_n(&adj->mtu, __ATOMIC_ACQUIRE);
}

/* Gives the target and marks the neighbour as in use. Valid after a non-zero adjacency_mtu(). */
static inline uint64_t
adjacency_use(struct adjacency *adj)
{
	/* Storing each time would make the lcores fight over the cache line. */
	if (unlikely(!__atomic_load_n(&adj->used, __ATOMIC_RELAXED)))
		__atomic_store_n(&adj->used, true, __ATOMIC_RELAXED);
	return __atomic_load_n(&adj->target, __ATOMIC_RELAXED);
}

/* Whether anything was sent since the last call. */
static inline bool
adjacency_take_used(struct adjacency *adj)
{
	return __atomic_exchange_n(&adj->used, false, __ATOMIC_RELAXED);
}

#endif /* FWD_TABLES_ADJACENCY_H */
