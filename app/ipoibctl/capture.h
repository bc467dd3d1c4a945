/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIBCTL_CAPTURE_H
#define IPOIBCTL_CAPTURE_H

#include <stdio.h>

/*
 * Copies the gateway's pcap stream to a file, until that many packets (unless 0), SIGINT or
 * SIGTERM. Only whole packets are written. Logs the cause if it returns -1.
 */
int capture_copy(int fd, FILE *out, unsigned long limit);

#endif /* IPOIBCTL_CAPTURE_H */
