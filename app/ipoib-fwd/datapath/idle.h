/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_IDLE_H
#define FWD_DATAPATH_IDLE_H

/* How an lcore without traffic sleeps: until a receive interrupt, or else for a growing time. */

#include "datapath/worker.h"

/* Logs the cause if it returns -1. Either way, idle_fini() undoes it. */
int idle_init(struct idle_state *idle);
void idle_fini(struct idle_state *idle);

/* PORT_SLEEP_UNLIMITED if each of its ports would wake it. */
uint32_t idle_longest_sleep_us(const struct worker *worker);

/* For a worker whose last round found nothing. */
void idle_rest(struct worker *worker);

/* Makes a worker see soon what the caller has stored. For any thread. */
void idle_wake(struct worker *worker);

/* Returns once a worker is out of the wait that it may be in, and done with its events. */
void idle_end_wait(struct worker *worker);

#endif /* FWD_DATAPATH_IDLE_H */
