/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_UPDATES_H
#define FWD_HOST_UPDATES_H

/* On the control thread: brings the mirror's changes into use, many in one plan. */

#include <poll.h>

#include "host/host.h"
#include "host/watch.h"

struct updates {
	struct host *host;
	struct watch watch;
	/* By worker_clock(). The first two are 0 while there is nothing to do. */
	uint64_t update_due;
	uint64_t resync_due;
	uint64_t next_update; /* the earliest for routes */
	uint64_t next_resync;
	uint64_t count;
	uint64_t last_ms; /* how long the last took */
	struct merger_skip logged_skip;
};

void updates_init(struct updates *updates, struct host *host);
/* At the start: uses the routes that have stayed on the twins. */
void updates_catch_up(struct updates *updates);

/* Fills in what to poll. Returns whether work is waiting for its time. */
bool updates_prepare(struct updates *updates, struct pollfd *fd);
void updates_serve(struct updates *updates, const struct pollfd *fd);

/* Whether the lcores use all that has been heard from the kernel. */
bool updates_are_current(const struct updates *updates);
/* How often the kernel's messages were lost. */
uint64_t updates_overruns(const struct updates *updates);

#endif /* FWD_HOST_UPDATES_H */
