/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_MONITOR_H
#define FWD_MONITOR_H

/*
 * The thread that watches links and signals. Asking a driver for its link may block, and so may
 * logging a change, which is why no polling lcore does it.
 */

#include <pthread.h>

#include "gateway.h"

struct link_report {
	bool up;
	const char *state; /* "up", or what the link lacks */
	uint16_t mtu;
	struct link_text address;
};

struct monitor {
	struct gateway *gateway;
	pthread_t thread;
	struct link_report links[CONFIG_MAX_IFACES];
};

/* Call this before any thread exists, so that only the monitor ever takes these signals. */
void monitor_block_signals(void);

/* Publishes each link's state before it returns. Logs the cause if it returns -1. */
int monitor_start(struct monitor *monitor, struct gateway *gateway);

/* Waits for the thread, which ends when the gateway is stopped. */
void monitor_join(struct monitor *monitor);

#endif /* FWD_MONITOR_H */
