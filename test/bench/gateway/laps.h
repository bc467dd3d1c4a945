/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The course of a run. In a lap both inboxes are filled, the router forwards them without a break,
 * and what it sent is checked. The first laps make every neighbour known. Then each line of the
 * file "turns" starts a round of measured laps, whose cycles per packet go to the file "results".
 * Both may be pipes, so that several routers take turns.
 */

#ifndef BENCH_LAPS_H
#define BENCH_LAPS_H

#include "scenario.h"
#include "side.h"

/* The folder is named after the case, and also holds the scenario, as "destinations". */
void laps_start(struct side sides[SIDES], const char *folder);

/* To be called whenever the router polls. */
void laps_advance(void);

#endif /* BENCH_LAPS_H */
