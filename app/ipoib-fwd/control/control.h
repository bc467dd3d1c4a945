/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_CONTROL_H
#define FWD_CONTROL_CONTROL_H

/*
 * The control thread. It takes signals, mirrors the kernel's routes, serves clients and applies
 * reloads, one thing at a time, so none of that needs a lock. Neither lcores nor the link thread
 * wait for it.
 */

#include <pthread.h>

#include "control/links.h"
#include "control/reattach.h"
#include "control/server.h"
#include "host/updates.h"

struct control {
	struct gateway *gateway;
	const char *config_path;
	uint64_t reloads;
	uint64_t failed_reloads;
	int signals;
	pthread_t thread;
	struct server commands;
	struct server metrics;
	struct host host;
	struct links links;
	struct updates updates;
	struct reattach reattach;
};

/* Call this before any thread exists, so that only the control thread ever takes the signals. */
void control_block_signals(void);

/* Takes the control socket, but not over. Logs the cause if it returns -1. */
int control_start(struct control *control, struct gateway *gateway, const char *config_path,
		  int listener);

/* Waits for the thread, which ends when it has stopped the gateway. */
void control_join(struct control *control);

/* Reads the config file again and applies it. If it returns -1, log_last_failure() says why. */
int control_reload(struct control *control);

#endif /* FWD_CONTROL_CONTROL_H */
