/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_LOG_H
#define FWD_LOG_H

/* Writes one line to standard error. Not for polling lcores, because it may block. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Logs why something cannot be done, and yields -1 for the caller to return. */
#define log_failure(...) (log_line(__VA_ARGS__), -1)

#endif /* FWD_LOG_H */
