/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "strict.h"

static const char *const rule_names[] = {STRICTNESS_RULES(AS_NAME)};

static const char *const state_names[] = {
	[IBV_QPS_RESET] = "RESET", [IBV_QPS_INIT] = "INIT", [IBV_QPS_RTR] = "RTR",
	[IBV_QPS_RTS] = "RTS",	   [IBV_QPS_SQD] = "SQD",   [IBV_QPS_SQE] = "SQE",
	[IBV_QPS_ERR] = "ERR",
};

/* Not through stdio: the application may hold its lock while it waits for the adapter. */
static void
dump_qp(const struct qp *qp)
{
	dprintf(STDERR_FILENO,
		"  QP 0x%06x in state %s\n"
		"  send queue of %u blocks: rung %u, executed %u, completed %u\n"
		"  receive queue of %u entries: consumed %u\n",
		qp->qpn, state_names[qp->state], qp->sq.size, qp->sq.rung, qp->sq.executed,
		qp->sq.retired, qp->rq.size, qp->rq.consumed);
	if (qp->record != NULL)
		dprintf(STDERR_FILENO, "  doorbell record: receive %u, send %u\n",
			be32toh(qp->record[0]), be32toh(qp->record[1]));
}

static void
dump_bytes(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (i % 16 == 0)
			dprintf(STDERR_FILENO, "  %04zx:", i);
		dprintf(STDERR_FILENO, "%s%02x%s", i % 4 == 0 ? " " : "", bytes[i],
			i % 16 == 15 || i + 1 == size ? "\n" : "");
	}
}

void
report_violation(struct context *context, enum rule rule, const char *details)
{
	context->adapter->violations[rule]++;
	dprintf(STDERR_FILENO, "softib: violation of rule %s by %s: %s\n", rule_names[rule],
		program_invocation_short_name, details);
}

void
violation(struct context *context, enum rule rule, struct evidence evidence, const char *format,
	  ...)
{
	char details[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(details, sizeof(details), format, arguments);
	va_end(arguments);
	report_violation(context, rule, details);
	if (evidence.qp != NULL)
		dump_qp(evidence.qp);
	dump_bytes(evidence.bytes, evidence.size);
	abort();
}
