/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_SYNTAX_H
#define FWD_CONFIG_SYNTAX_H

/* The INI syntax: lines, comments, sections and keys. It knows none of their meanings. */

#include <errno.h>

#include "config/config.h"

#define BLANKS " \t"

/* Each returns 0, or reports a mistake with config_mistake(). They may change their strings. */
struct syntax_handlers {
	int (*section)(void *context, unsigned int line, char *title);
	int (*key)(void *context, unsigned int line, const char *key, char *value);
};

/* Stops at the first mistake. Returns 0 or -EINVAL. */
int syntax_read(FILE *file, const struct syntax_handlers *handlers, void *context,
		struct config_error *error);

void config_error_set(struct config_error *error, unsigned int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Describes a mistake, and yields -EINVAL for the caller to return. */
#define config_mistake(...) (config_error_set(__VA_ARGS__), -EINVAL)

#endif /* FWD_CONFIG_SYNTAX_H */
