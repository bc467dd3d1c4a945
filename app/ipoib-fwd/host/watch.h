/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_WATCH_H
#define FWD_HOST_WATCH_H

/* Keeps the mirror's routes as the kernel has them. */

#include "host/netlink.h"
#include "tables/mirror.h"

/* Starts zeroed, but for the mirror. The first watch_resync() opens its sockets. */
struct watch {
	struct mirror *mirror;
	struct mnl_socket *news;
	bool stale; /* until watch_resync() */
	bool changed; /* the mirror has */
	uint64_t resyncs;
	uint64_t overruns;
};

void watch_close(struct watch *watch);

/* For when the socket of news can be read. */
void watch_read(struct watch *watch);

/*
 * Reads all routes afresh. Returns 0, or a negative errno and leaves them as they were. They stay
 * stale if the kernel's answer may have been incomplete.
 */
int watch_resync(struct watch *watch);

#endif /* FWD_HOST_WATCH_H */
