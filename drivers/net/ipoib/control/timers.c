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

/* The last timer that is due no later. There may be thousands, so this starts at the nearer end. */
static struct ipoib_timer *
last_due_by(struct ipoib_timers *timers, uint64_t due)
{
	struct ipoib_timer *first = TAILQ_FIRST(&timers->running);
	struct ipoib_timer *last = TAILQ_LAST(&timers->running, ipoib_timer_list);

	if (first == NULL || due < first->due)
		return NULL;
	if (due < last->due && due - first->due < last->due - due) {
		while (TAILQ_NEXT(first, entry)->due <= due)
			first = TAILQ_NEXT(first, entry);
		return first;
	}
	while (last->due > due)
		last = TAILQ_PREV(last, ipoib_timer_list, entry);
	return last;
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
	earlier = last_due_by(timers, timer->due);
	if (earlier != NULL)
		TAILQ_INSERT_AFTER(&timers->running, earlier, timer, entry);
	else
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
