/* SPDX-License-Identifier: BSD-3-Clause */

#include "check/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct finding
finding_of(enum verdict verdict, const char *format, ...)
{
	struct finding finding = {.verdict = verdict};
	va_list args;

	va_start(args, format);
	vsnprintf(finding.text, sizeof(finding.text), format, args);
	va_end(args);
	return finding;
}

struct finding
finding_at(struct finding finding, unsigned int line)
{
	if (line == 0 || strstr(finding.text, "(line ") != NULL)
		return finding;
	return finding_of(finding.verdict, "%s (line %u)", finding.text, line);
}
