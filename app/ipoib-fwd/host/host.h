/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_HOST_H
#define FWD_HOST_HOST_H

/*
 * Host interfaces, on the control thread: it keeps the twins as the config and the links say, and
 * brings the mirror's changes into use, many in one plan.
 */

#include <poll.h>

#include "host/relay.h"
#include "host/twin.h"
#include "host/watch.h"

#define HOST_FDS 2

/* Starts zeroed, but for the gateway. It opens nothing until a config has a twin. */
struct host {
	struct gateway *gateway;
	struct relay *relay;
	struct watch watch;
	unsigned int twin_count;
	struct twin twins[2 * CONFIG_MAX_IFACES]; /* during a reload, those of both configs */
	/* By worker_clock(). The first two are 0 while there is nothing to do. */
	uint64_t update_due;
	uint64_t resync_due;
	uint64_t next_update; /* the earliest for routes */
	uint64_t next_resync;
	uint64_t next_repair;
	uint64_t updates;
	uint64_t update_ms; /* how long the last took */
	struct merger_skip logged_skip;
};

/* Makes the twins that a config adds. Logs the cause if it returns -1. */
int host_open_twins(struct host *host, const struct config *config);
/* Brings the twins in line with the gateway's config. Call it after each host_open_twins(). */
void host_follow_config(struct host *host);
/* At the start: uses the routes that have stayed on the twins, and only then gives them a carrier.
 */
void host_catch_up(struct host *host);
void host_close(struct host *host);

/* Fills in what to poll. Returns whether work is waiting for its time. */
bool host_prepare(const struct host *host, struct pollfd fds[HOST_FDS]);
void host_serve(struct host *host, const struct pollfd fds[HOST_FDS]);

/* Whether the lcores use all that has been heard from the kernel. */
bool host_is_current(const struct host *host);

#endif /* FWD_HOST_HOST_H */
