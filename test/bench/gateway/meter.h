/* SPDX-License-Identifier: BSD-3-Clause */

/* Adds up what the forwarding thread spends outside its ports' burst functions. */

#ifndef BENCH_METER_H
#define BENCH_METER_H

#include <stdbool.h>
#include <stdint.h>

/* The first and the last thing that a burst function does. */
void meter_enter_burst(void);
void meter_leave_burst(void);

/* Only from inside a burst function. */
void meter_run(bool on);

/* Returns the cycles since the last call. Under callgrind it also leaves a dump. */
int64_t meter_read(const char *name, unsigned int packets);

#endif /* BENCH_METER_H */
