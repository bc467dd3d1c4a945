/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_ADJACENCY_H
#define FWD_TABLES_ADJACENCY_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

/* The gaps between a gate's fields let adjacency_admits() test them all in one comparison. */
#define GATE_MTU_MASK 0xffffu
#define GATE_USED (1u << 17)
#define GATE_IFACE_SHIFT 18

/*
 * All that an lcore needs in order to send to one neighbour. The resolver writes it and the others
 * read it with no lock. It stands for the same IP address for as long as any lcore can be using
 * it, so a reader that races with a change gets that neighbour's old target or its new one.
 */
struct adjacency {
	uint64_t target; /* a peer handle on IPoIB; on Ethernet, a MAC in the first six bytes */
	/* The MTU, which is 0 while unresolved; a mark that senders set; and the interface. */
	uint32_t gate;
} __rte_aligned(16);

static inline uint32_t
adjacency_gate(const struct adjacency *adj)
{
	/* Orders the load of the gate before the load of the target. */
	return __atomic_load_n(&adj->gate, __ATOMIC_ACQUIRE);
}

static inline uint16_t
gate_mtu(uint32_t gate)
{
	return gate & GATE_MTU_MASK;
}

static inline unsigned int
gate_iface(uint32_t gate)
{
	return gate >> GATE_IFACE_SHIFT;
}

static inline uint16_t
adjacency_mtu(const struct adjacency *adj)
{
	return gate_mtu(adjacency_gate(adj));
}

static inline uint32_t
gate_key(unsigned int iface)
{
	return iface << GATE_IFACE_SHIFT | GATE_USED;
}

/* Valid after a gate that had an MTU. */
static inline uint64_t
adjacency_target(const struct adjacency *adj)
{
	return __atomic_load_n(&adj->target, __ATOMIC_RELAXED);
}

static inline void
adjacency_mark_used(struct adjacency *adj)
{
	/* Storing each time would make the lcores fight over the cache line. */
	if (unlikely((adjacency_gate(adj) & GATE_USED) == 0))
		__atomic_fetch_or(&adj->gate, GATE_USED, __ATOMIC_RELAXED);
}

/*
 * Whether the neighbour is resolved, is on the key's interface and takes a packet of this length;
 * if so, it is marked as in use. Any other case borrows from the upper bits or leaves some set.
 */
static inline bool
adjacency_admits(struct adjacency *adj, uint32_t key, uint32_t length)
{
	uint32_t spare = adjacency_gate(adj) - key - length;

	if (likely(spare <= GATE_MTU_MASK))
		return true;
	if (((adjacency_gate(adj) | GATE_USED) - key - length) > GATE_MTU_MASK)
		return false;
	adjacency_mark_used(adj);
	return true;
}

/* The rest is for the resolver. A mark that is lost in a race is set again by the next packet. */

static inline void
adjacency_publish(struct adjacency *adj, unsigned int iface, uint64_t target, uint16_t mtu)
{
	uint32_t gate = iface << GATE_IFACE_SHIFT | (adjacency_gate(adj) & GATE_USED) | mtu;

	__atomic_store_n(&adj->target, target, __ATOMIC_RELAXED);
	/* Orders the store of the target before the store of the MTU that validates it. */
	__atomic_store_n(&adj->gate, gate, __ATOMIC_RELEASE);
}

/* The target stays, for a reader that has just seen the MTU. */
static inline void
adjacency_withdraw(struct adjacency *adj)
{
	__atomic_store_n(&adj->gate, 0, __ATOMIC_RELAXED);
}

/* Whether anything was sent since the last call. */
static inline bool
adjacency_take_used(struct adjacency *adj)
{
	return (adjacency_gate(adj) & GATE_USED) != 0 &&
	       (__atomic_fetch_and(&adj->gate, ~GATE_USED, __ATOMIC_RELAXED) & GATE_USED) != 0;
}

#endif /* FWD_TABLES_ADJACENCY_H */
