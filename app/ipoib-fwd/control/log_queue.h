/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_LOG_QUEUE_H
#define FWD_CONTROL_LOG_QUEUE_H

/*
 * The log of a running gateway. One thread writes to standard error, so that a reader that stalls
 * holds up no other. Lines that find no room are counted, and the log says so when it flows again.
 */

#include <stdbool.h>
#include <stdint.h>

struct log_text {
	char text[256];
};

/* Lasts until the program exits. Logs the cause if it returns -1. */
int log_queue_start(void);

/* Waits until all is written, but gives up on a reader that takes nothing for a second. */
void log_queue_flush(void);

uint64_t log_dropped_lines(void);

/* Neither waits nor makes a system call. A control thread takes the line, and logs it. */
void log_from_lcore(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For one thread. False if there is none. */
bool log_take_from_lcores(struct log_text *line);

#endif /* FWD_CONTROL_LOG_QUEUE_H */
