/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_SERVER_H
#define FWD_CONTROL_SERVER_H

/*
 * The thread that serves the control socket. A client sends one line and gets one reply, after
 * which the connection is closed. The thread never waits for any one client.
 */

#include <pthread.h>

#include "control/request.h"

#define SERVER_MAX_CLIENTS 16

struct client {
	int fd; /* -1 in a free slot */
	uint64_t deadline;
	size_t received;
	char request[REQUEST_MAX_SIZE];
	char *reply; /* NULL until the request is complete */
	size_t reply_size;
	size_t sent;
};

struct server {
	const struct gateway *gateway;
	int listener;
	pthread_t thread;
	struct client clients[SERVER_MAX_CLIENTS];
};

/* Logs the cause if it returns -1. */
int server_start(struct server *server, const struct gateway *gateway, int listener);

/* Waits for the thread, which ends when the gateway is stopped. */
void server_join(struct server *server);

#endif /* FWD_CONTROL_SERVER_H */
