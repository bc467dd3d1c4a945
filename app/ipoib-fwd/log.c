/* SPDX-License-Identifier: BSD-3-Clause */

#include "log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static __thread char last_failure[1024];
__thread FILE *log_diversion;
void (*log_sink)(const char *text, size_t size);

void
log_put(const char *text, size_t size)
{
	void (*sink)(const char *, size_t) = __atomic_load_n(&log_sink, __ATOMIC_ACQUIRE);

	if (log_diversion == NULL && sink != NULL)
		sink(text, size);
	else
		fwrite(text, 1, size, log_diversion != NULL ? log_diversion : stderr);
}

void
log_write(bool is_failure, const char *format, ...)
{
	char text[sizeof(last_failure)], line[sizeof(text) + 64];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_put(line, sprintf(line, "%.60s: %s\n", program_invocation_short_name, text));
	if (is_failure)
		memcpy(last_failure, text, sizeof(text));
}

const char *
log_last_failure(void)
{
	return last_failure;
}
