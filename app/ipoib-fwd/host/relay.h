/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_RELAY_H
#define FWD_HOST_RELAY_H

/*
 * The thread that moves packets between the host queues and the twins. An lcore must not, because
 * the kernel does its own work within a write. The control thread may be busy for longer than VRRP
 * would wait.
 */

#include "gateway.h"
#include "host/vrrp.h"

struct relay;

/* Needs the gateway's host queues. Logs the cause if it returns NULL. */
struct relay *relay_start(struct gateway *gateway, struct vrrp_watch *vrrp);
/* Takes NULL too. */
void relay_stop(struct relay *relay);

/*
 * Replaces the twins' descriptors, which are listed by their interfaces' indexes, or are -1. Those
 * that are left out can be closed when it returns.
 */
void relay_set_twins(struct relay *relay, const int fds[IFACE_SLOTS]);

#endif /* FWD_HOST_RELAY_H */
