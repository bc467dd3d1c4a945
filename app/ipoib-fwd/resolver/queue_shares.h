/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_RESOLVER_QUEUE_SHARES_H
#define FWD_RESOLVER_QUEUE_SHARES_H

/*
 * Keeps a queue from being filled by one tenant, interface or sender. Each may have only a multiple
 * of the room that is free, so whoever floods it leaves some for the others. For any thread.
 */

#include <rte_jhash.h>

#include "tables/plan.h"

#define QUEUE_SENDERS 1024
/* Alone, a sender gets 4/5 of a queue, an interface 8/9, and a tenant 16/17. */
#define QUEUE_SENDER_MULTIPLE 4
#define QUEUE_IFACE_MULTIPLE 8
#define QUEUE_TENANT_MULTIPLE 16

struct queue_claim {
	uint16_t tenant;
	uint16_t iface;
	uint16_t sender;
	uint16_t amount;
};

struct queue_shares {
	uint16_t total;
	uint16_t tenants[CONFIG_MAX_TABLES];
	uint16_t ifaces[IFACE_SLOTS];
	uint16_t senders[QUEUE_SENDERS];
};

/* The sender is any 32-bit words that tell it from the others on its interface. */
static inline struct queue_claim
queue_claim_for(const struct iface *iface, const void *sender, uint32_t size, uint16_t amount)
{
	return (struct queue_claim){iface->config->table, iface->index,
				    rte_jhash(sender, size, iface->index) % QUEUE_SENDERS, amount};
}

static inline void
queue_shares_add(struct queue_shares *shares, struct queue_claim claim, int amount)
{
	__atomic_fetch_add(&shares->total, amount, __ATOMIC_RELAXED);
	__atomic_fetch_add(&shares->tenants[claim.tenant], amount, __ATOMIC_RELAXED);
	__atomic_fetch_add(&shares->ifaces[claim.iface], amount, __ATOMIC_RELAXED);
	__atomic_fetch_add(&shares->senders[claim.sender], amount, __ATOMIC_RELAXED);
}

static inline int
queue_share(const uint16_t *count)
{
	return __atomic_load_n(count, __ATOMIC_RELAXED);
}

/* Threads that take at the same moment may together exceed the room. */
static inline bool
queue_shares_take(struct queue_shares *shares, struct queue_claim claim, int room)
{
	const int left = room - queue_share(&shares->total) - claim.amount;

	if (queue_share(&shares->senders[claim.sender]) > QUEUE_SENDER_MULTIPLE * left ||
	    queue_share(&shares->ifaces[claim.iface]) > QUEUE_IFACE_MULTIPLE * left ||
	    queue_share(&shares->tenants[claim.tenant]) > QUEUE_TENANT_MULTIPLE * left)
		return false;
	queue_shares_add(shares, claim, claim.amount);
	return true;
}

static inline void
queue_shares_give_back(struct queue_shares *shares, struct queue_claim claim)
{
	queue_shares_add(shares, claim, -claim.amount);
}

#endif /* FWD_RESOLVER_QUEUE_SHARES_H */
