/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_ADDRESS_H
#define FWD_CONTROL_ADDRESS_H

/* Where the control socket is. The gateway and ipoibctl share this. */

#include <sys/un.h>

/* Given NULL, uses this user's default. Logs the cause if it returns -1. */
int control_address(const char *path, struct sockaddr_un *address);

#endif /* FWD_CONTROL_ADDRESS_H */
