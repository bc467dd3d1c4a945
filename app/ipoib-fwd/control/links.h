/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_LINKS_H
#define FWD_CONTROL_LINKS_H

/*
 * The link thread. It does all that a failover waits for: it watches the links, sets the twins'
 * carriers, and gives the lcores the addresses that have moved. So the control thread may be slow.
 */

#include "host/host.h"

struct links {
	struct host *host;
	pthread_t thread;
	bool stopping;
	int news; /* an eventfd, which it signals when the control thread has work */
};

/* Does the first turn itself. Logs the cause if it returns -1. */
int links_start(struct links *links, struct host *host);
/* The lcores must still be running. */
void links_stop(struct links *links);

#endif /* FWD_CONTROL_LINKS_H */
