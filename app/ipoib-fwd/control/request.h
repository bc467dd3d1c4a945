/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_REQUEST_H
#define FWD_CONTROL_REQUEST_H

/*
 * The control protocol. A request is {"command": NAME}. The reply is {NAME: [ROW, ...]} or
 * {"error": TEXT}, on one line.
 */

#include "gateway.h"

/* With its newline. */
#define REQUEST_MAX_SIZE 1024

/* Takes any bytes. Gives a reply for the caller to free, or NULL if memory is short. */
char *request_answer(const struct gateway *gateway, const char *request, size_t size,
		     size_t *reply_size);

#endif /* FWD_CONTROL_REQUEST_H */
