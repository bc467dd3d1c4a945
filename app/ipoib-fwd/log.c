/* SPDX-License-Identifier: BSD-3-Clause */

#include "log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void
log_line(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}
