/* SPDX-License-Identifier: BSD-3-Clause */

#include "log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static __thread char last_failure[1024];
__thread FILE *log_diversion;

void
log_write(bool is_failure, const char *format, ...)
{
	char text[sizeof(last_failure)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(log_diversion != NULL ? log_diversion : stderr, "%s: %s\n",
		program_invocation_short_name, text);
	if (is_failure)
		memcpy(last_failure, text, sizeof(text));
}

const char *
log_last_failure(void)
{
	return last_failure;
}
