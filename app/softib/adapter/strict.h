/* SPDX-License-Identifier: BSD-3-Clause */
/* What hardware would answer with an error completion, or with silence, ends the process here. */
#ifndef SOFTIB_STRICT_H
#define SOFTIB_STRICT_H

#include "context.h"

/* What to dump. Either part may be missing. */
struct evidence {
	const struct qp *qp;
	const void *bytes;
	size_t size;
};

#define NO_EVIDENCE ((struct evidence){0})

static inline struct evidence
qp_evidence(const struct qp *qp)
{
	return (struct evidence){.qp = qp};
}

/* Counts and prints, but lets the process go on. */
void report_violation(struct context *context, enum rule rule, const char *details);

_Noreturn PRINTF_LIKE(4, 5) void violation(struct context *context, enum rule rule,
					   struct evidence evidence, const char *format, ...);

#endif
