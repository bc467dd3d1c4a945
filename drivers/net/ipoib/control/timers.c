/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/timers.h"

void
ipoib_timers_init(struct ipoib_timers *timers, uint64_t now)
{
	TAILQ_INIT(&timers->running);
	timers->now = now;
}

void
ipoib_timer_stop(struct ipoib_timer *timer)
{
	if (!ipoib_timer_is_running(timer))
		return;
	TAILQ_REMOVE(&timer->timers->running, timer, entry);
	timer->timers = NULL;
}

void
ipoib_timer_start(struct ipoib_timers *timers, struct ipoib_timer *timer, uint64_t delay,
		  void (*expired)(struct ipoib_timer *timer))
{
	struct ipoib_timer *earlier;

	ipoib_timer_stop(timer);
	timer->timers = timers;
	timer->due = timers->now + delay;
	timer->expired = expired;
	/* Timers that run in large numbers share a delay, so their place is near the end. */
	TAILQ_FOREACH_REVERSE(earlier, &timers->running, ipoib_timer_list, entry) {
		if (earlier->due <= timer->due) {
			TAILQ_INSERT_AFTER(&timers->running, earlier, timer, entry);
			return;
		}
	}
	TAILQ_INSERT_HEAD(&timers->running, timer, entry);
}

uint64_t
ipoib_timers_run(struct ipoib_timers *timers)
{
	struct ipoib_timer *timer;

	while ((timer = TAILQ_FIRST(&timers->running)) != NULL && timer->due <= timers->now) {
		ipoib_timer_stop(timer);
		timer->expired(timer);
	}
	return timer == NULL ? IPOIB_NEVER : timer->due;
}
