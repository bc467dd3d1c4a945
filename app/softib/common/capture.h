/* SPDX-License-Identifier: BSD-3-Clause */
/* Captures in pcap format. Wireshark reads InfiniBand frames only inside ERF records. */
#ifndef SOFTIB_CAPTURE_H
#define SOFTIB_CAPTURE_H

#include "util.h"

bool capture_begin(int fd);

/* One system call appends the record, so processes can share a file opened with O_APPEND. */
bool capture_frame(int fd, const uint8_t *frame, size_t size);

#endif
