/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>

#include <rte_cycles.h>
#include <valgrind/callgrind.h>

#include "meter.h"

static bool is_running;
static uint64_t left_at;
static int64_t cycles;

void
meter_enter_burst(void)
{
	uint64_t now;

	if (!is_running)
		return;
	now = rte_rdtsc_precise();
	/* Less what the reading itself costs, taken under the same conditions. */
	cycles += (int64_t)(now - left_at) - (int64_t)(rte_rdtsc_precise() - now);
	CALLGRIND_TOGGLE_COLLECT;
}

void
meter_leave_burst(void)
{
	if (!is_running)
		return;
	CALLGRIND_TOGGLE_COLLECT;
	left_at = rte_rdtsc_precise();
}

void
meter_run(bool on)
{
	is_running = on;
	if (on)
		CALLGRIND_START_INSTRUMENTATION;
}

int64_t
meter_read(const char *name, unsigned int packets)
{
	const int64_t total = cycles;
	char label[128];

	snprintf(label, sizeof(label), "case %s %u", name, packets);
	CALLGRIND_DUMP_STATS_AT(label);
	cycles = 0;
	return total;
}
