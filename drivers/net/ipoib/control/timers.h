/* SPDX-License-Identifier: BSD-3-Clause */

/* Timers on a clock that the caller advances, so that their users can be tested without one. */

#ifndef IPOIB_TIMERS_H
#define IPOIB_TIMERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* Times are in microseconds. */
#define IPOIB_MS(ms) (UINT64_C(1000) * (ms))
#define IPOIB_NEVER UINT64_MAX

/* All zero bytes make a timer that is not running. */
struct ipoib_timer {
	TAILQ_ENTRY(ipoib_timer) entry;
	struct ipoib_timers *timers; /* NULL unless it runs */
	uint64_t due;
	void (*expired)(struct ipoib_timer *timer);
};

struct ipoib_timers {
	TAILQ_HEAD(ipoib_timer_list, ipoib_timer) running; /* soonest first */
	uint64_t now;
};

static inline bool
ipoib_timer_is_running(const struct ipoib_timer *timer)
{
	return timer->timers != NULL;
}

void ipoib_timers_init(struct ipoib_timers *timers, uint64_t now);
/* Calls the timers that are due at `timers->now`. Returns when the next one is, or IPOIB_NEVER. */
uint64_t ipoib_timers_run(struct ipoib_timers *timers);

/* Starts the timer, or starts it anew. */
void ipoib_timer_start(struct ipoib_timers *timers, struct ipoib_timer *timer, uint64_t delay,
		       void (*expired)(struct ipoib_timer *timer));
void ipoib_timer_stop(struct ipoib_timer *timer);

#endif /* IPOIB_TIMERS_H */
