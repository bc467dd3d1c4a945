/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_SERVER_H
#define FWD_CONTROL_SERVER_H

/*
 * Serves a listening socket. A client sends one request and gets one reply, after which the
 * connection is closed. The server never waits for any one client.
 */

#include <poll.h>

#include "gateway.h"

#define SERVER_MAX_CLIENTS 64
#define SERVER_FDS (SERVER_MAX_CLIENTS + 1)
#define SERVER_MAX_REQUEST 4096

struct control;

/* The further parts of a reply, which come in their own time. */
struct sequel {
	/* Gives the next bytes, which stay valid until the next call, or NULL at the end. */
	const void *(*next)(struct sequel *sequel, size_t *size);
	void (*free)(struct sequel *sequel);
};

struct reply {
	char *text; /* NULL if memory was short */
	size_t size;
	struct sequel *sequel;
};

struct protocol {
	const char *terminator; /* of a request */
	size_t max_request; /* a request of this size has been cut off */
	/* Takes any bytes. */
	struct reply (*answer)(struct control *control, const char *request, size_t size);
};

struct client {
	int fd; /* -1 in a free slot */
	uint64_t active_at; /* 0 in a free slot */
	size_t received;
	char request[SERVER_MAX_REQUEST];
	struct reply reply; /* has no text until the request is complete */
	const char *unsent;
	size_t unsent_size;
};

struct server {
	const struct protocol *protocol;
	struct control *control;
	int listener; /* may be -1 */
	uint64_t paused_until;
	uint64_t polled_at; /* clients are judged as of then, since the gateway may be slow too */
	struct client clients[SERVER_MAX_CLIENTS];
};

void server_init(struct server *server, const struct protocol *protocol, struct control *control,
		 int listener);
void server_hang_up(struct server *server);

/* Says what to poll for. Returns whether a reply waits for something else. */
bool server_prepare(struct server *server, struct pollfd fds[SERVER_FDS]);
void server_serve(struct server *server, const struct pollfd fds[SERVER_FDS]);

#endif /* FWD_CONTROL_SERVER_H */
