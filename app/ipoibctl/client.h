/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIBCTL_CLIENT_H
#define IPOIBCTL_CLIENT_H

#include <jansson.h>
#include <stdbool.h>

/* Gives a connection to the gateway, or logs why there is none and gives -1. */
int client_connect(const char *socket_path);

/*
 * Takes over a request and sends it. Gives the reply, or logs why there is none and gives NULL.
 * With more_follows it reads nothing past the reply's line.
 */
json_t *client_ask(int fd, json_t *request, bool more_follows);

#endif /* IPOIBCTL_CLIENT_H */
