/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIBCTL_CLIENT_H
#define IPOIBCTL_CLIENT_H

#include <jansson.h>

/* Sends a command to the gateway. Gives its reply, or logs why there is none and gives NULL. */
json_t *client_ask(const char *socket_path, const char *command);

#endif /* IPOIBCTL_CLIENT_H */
