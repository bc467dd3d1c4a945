/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIBCTL_CLIENT_H
#define IPOIBCTL_CLIENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Gives a connection to the gateway, or logs why there is none and gives -1. */
int client_connect(const char *socket_path);

/* A reply that is being read. Its rows come one by one, so any number take the same memory. */
struct answer {
	FILE *in;
	json_t *error; /* the gateway's, if it has refused */
	size_t rows;
	bool is_whole; /* once the last row has been read */
};

/*
 * Takes over a connection and a request, and reads up to the first row. Logs why it cannot if it
 * returns -1. With more_follows it reads nothing past the reply's line.
 */
int client_ask(struct answer *answer, int fd, json_t *request, bool more_follows);

/* Gives the next row. After the last it gives NULL, and logs it if the reply was cut off. */
json_t *client_next_row(struct answer *answer);

void client_close(struct answer *answer);

#endif /* IPOIBCTL_CLIENT_H */
