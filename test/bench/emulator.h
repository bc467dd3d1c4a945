/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * When and where the emulated fabric works. A real adapter and the hosts behind it take nothing
 * from the measured core's caches. So the far end, with its hundreds of queue pairs, works on
 * another core, and only the measured port's own adapter on this one.
 */

#ifndef BENCH_EMULATOR_H
#define BENCH_EMULATOR_H

#include <stdbool.h>
#include <stdint.h>

#include "softib_step.h"

bool emulator_find(void);
/* Between these two, adapters work only when told to, and the caller stays on its core. */
void emulator_take_over(uint16_t far_lid);
void emulator_let_go(void);
/* Runs the far end's `job`, and serves the adapter at `near_lid` for it meanwhile. */
void emulator_run_far(uint16_t near_lid, void (*job)(void *), void *argument);
/* For such a job: returns once neither adapter has work left. */
void emulator_settle(void);
struct softib_work emulator_work(void);

#endif /* BENCH_EMULATOR_H */
