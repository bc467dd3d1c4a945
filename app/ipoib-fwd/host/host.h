/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_HOST_H
#define FWD_HOST_HOST_H

/*
 * Host interfaces: keeps the twins as the config and the links say, and gives the lcores their
 * addresses. The control thread and the link thread share it, under the gateway's lock.
 */

#include <poll.h>

#include "host/fence.h"
#include "host/relay.h"
#include "host/twin.h"

/* Starts zeroed, but for the gateway. It opens nothing until a config has a twin. */
struct host {
	struct gateway *gateway;
	struct relay *relay;
	struct mnl_socket *requests;
	struct mnl_socket *news; /* of links and addresses, which so never wait behind routes */
	struct fence fence;
	struct vrrp_watch *vrrp;
	unsigned int twin_count;
	struct twin twins[2 * CONFIG_MAX_IFACES]; /* during a reload, those of both configs */
	bool twins_stale; /* they and their addresses must be read again */
	uint64_t next_repair; /* by worker_clock() */
	uint64_t overruns;
	struct mirror listed; /* the kernel's addresses on the twins; it has no routes */
	struct mirror addresses; /* those of them that the gateway uses */
	/* News for the control thread, which clears it. */
	bool addresses_changed;
	bool routes_stale;
};

/* Makes the twins that a config adds. Logs the cause if it returns -1. */
int host_open_twins(struct host *host, const struct config *config);
/* Brings the twins in line with the present plan. Call it after each host_open_twins(). */
void host_follow_config(struct host *host);
void host_close(struct host *host);

/* These need the lock. The first gives a descriptor that signals the next turn, or -1. */
int host_serve(struct host *host);
/* NULL if the present plan lacks the twin, as it may during a reload. */
const struct iface *host_iface_of(const struct host *host, const struct twin *twin);

#endif /* FWD_HOST_HOST_H */
