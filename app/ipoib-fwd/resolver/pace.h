/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_RESOLVER_PACE_H
#define FWD_RESOLVER_PACE_H

/*
 * A limit on events a second that takes one word, and runs on the workers' clock. Callers may be
 * allowed different bursts of one pace: the difference is then a reserve for the favoured ones.
 */

#include <stdbool.h>

#include <rte_cycles.h>

struct pace {
	uint64_t paid_until; /* in nanoseconds */
};

struct pace_limit {
	uint32_t rate;
	uint32_t burst;
};

/* The pace as it would be after so many more events. The rate is not 0. */
static inline uint64_t
pace_after(const struct pace *pace, struct pace_limit limit, uint32_t events, uint64_t now)
{
	return RTE_MAX(pace->paid_until, now * (NS_PER_S / MS_PER_S)) +
	       (uint64_t)events * (NS_PER_S / limit.rate);
}

static inline bool
pace_has_room(const struct pace *pace, struct pace_limit limit, uint32_t events, uint64_t now)
{
	return limit.rate > 0 && pace_after(pace, limit, events, now) <=
					 pace_after(&(struct pace){0}, limit, limit.burst, now);
}

/* Counts the events if there is room for them. */
static inline bool
pace_take(struct pace *pace, struct pace_limit limit, uint32_t events, uint64_t now)
{
	if (!pace_has_room(pace, limit, events, now))
		return false;
	pace->paid_until = pace_after(pace, limit, events, now);
	return true;
}

#endif /* FWD_RESOLVER_PACE_H */
