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

/* To programs that outlive the fabric, its end looks like their adapter's failure. */
void hosts_shut_down(struct fabric *fabric);

#endif
