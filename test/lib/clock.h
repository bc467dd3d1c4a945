/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_CLOCK_H
#define TEST_CLOCK_H

#include "control/timers.h"

/* Moves the driver's clock on, and runs each timer at the very time that it is due. */
static inline void
let_time_pass(struct ipoib_timers *timers, uint64_t time)
{
	const uint64_t end = timers->now + time;
	uint64_t due;

	while ((due = ipoib_timers_run(timers)) <= end)
		timers->now = due;
	timers->now = end;
}

#endif /* TEST_CLOCK_H */
