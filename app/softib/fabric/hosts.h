/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel's part on each node: opening device files, and telling programs of port changes. */
#ifndef SOFTIB_HOSTS_H
#define SOFTIB_HOSTS_H

#include "fabric.h"

/* Gives a new connection its role, and sends the reply unless it returns a negative errno. */
int host_open(struct fabric *fabric, struct connection *connection, const struct message *request);
void host_release(struct fabric *fabric, struct connection *connection);

/* Brings sysfs up to date with the ports, then raises the verbs events for what changed. */
void hosts_publish(struct fabric *fabric);

/* Writes changed counters to sysfs when that is due. Returns when to call again, or UINT64_MAX. */
uint64_t hosts_service(struct fabric *fabric);
void hosts_note_counters(struct fabric *fabric);

/* Takes the adapter from its programs, as Linux does when a device is unbound or unplugged. */
void host_lose_adapter(struct fabric *fabric, struct hca *hca);

/* To programs that outlive the fabric, its end looks like their adapter's failure. */
void hosts_shut_down(struct fabric *fabric);

#endif
