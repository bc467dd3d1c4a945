/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_WATCH_H
#define FWD_HOST_WATCH_H

/*
 * Follows the kernel's news. Routes have a socket of their own, so that an address which VRRP has
 * moved never waits behind them.
 */

#include "host/netlink.h"
#include "tables/mirror.h"

struct watch {
	struct mirror *mirror;
	struct mnl_socket *requests;
	struct mnl_socket *link_news; /* and addresses' */
	struct mnl_socket *route_news;
	/* The news sets these. */
	bool twins_stale; /* they and their addresses must be read again */
	bool routes_stale; /* until watch_resync() */
	bool changed; /* the mirror has */
	uint64_t resyncs;
	uint64_t overruns;
};

/* Logs the cause if it returns -1. Either way, watch_close() undoes it. */
int watch_open(struct watch *watch, struct mirror *mirror);
void watch_close(struct watch *watch);

void watch_read_links(struct watch *watch);
void watch_read_routes(struct watch *watch);

/*
 * Reads all routes afresh. Returns 0, or a negative errno and leaves them as they were. They stay
 * stale if the kernel's answer may have been incomplete.
 */
int watch_resync(struct watch *watch);

#endif /* FWD_HOST_WATCH_H */
