/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_LISTENER_H
#define FWD_CONTROL_LISTENER_H

/* The control socket's file, which only its owner and root can connect to. */

#include <sys/un.h>

struct listener {
	int fd;
	struct sockaddr_un address;
};

/* Given NULL, uses the default path. Logs the cause if it returns -1. */
int listener_open(struct listener *listener, const char *path);
void listener_close(struct listener *listener);

#endif /* FWD_CONTROL_LISTENER_H */
