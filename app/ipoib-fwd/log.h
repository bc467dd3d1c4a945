/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_LOG_H
#define FWD_LOG_H

#include <stdbool.h>
#include <stdio.h>

/* Where this thread's lines go in place of standard error, or NULL. See eal_divert_log(). */
extern __thread FILE *log_diversion;

/* What takes the text in place of standard error, or NULL. See log_queue_start(). */
extern void (*log_sink)(const char *text, size_t size);

/* Takes whole lines. */
void log_put(const char *text, size_t size);

void log_write(bool is_failure, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes one line to standard error. Polling lcores use log_from_lcore() instead. */
#define log_line(...) log_write(false, __VA_ARGS__)

/* Logs why something cannot be done. The second also yields -1 for the caller to return. */
#define log_cause(...) log_write(true, __VA_ARGS__)
#define log_failure(...) (log_cause(__VA_ARGS__), -1)

/* The last cause that this thread logged, so that a client can be told why its command failed. */
const char *log_last_failure(void);

#endif /* FWD_LOG_H */
