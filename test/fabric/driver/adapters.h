/* SPDX-License-Identifier: BSD-3-Clause */

/* Stops softib's adapters in this process, and runs them by hand until they are idle. */

#ifndef TEST_ADAPTERS_H
#define TEST_ADAPTERS_H

#include <dlfcn.h>
#include <stdbool.h>

#include "check.h"
#include "softib_step.h"

static inline void
pause_adapters(bool paused)
{
	__typeof__(softib_engine_pause) *pause = dlsym(RTLD_DEFAULT, "softib_engine_pause");

	require(pause != NULL);
	pause(paused);
}

static inline void
run_adapters(void)
{
	__typeof__(softib_step) *step = dlsym(RTLD_DEFAULT, "softib_step");

	require(step != NULL);
	step();
}

#endif /* TEST_ADAPTERS_H */
