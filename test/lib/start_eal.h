/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_START_EAL_H
#define TEST_START_EAL_H

#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_common.h>
#include <rte_eal.h>
#include <rte_malloc.h>

/* Starts EAL with one lcore, on any of two CPUs, and with no hugepages, devices or shared files. */
static inline void
start_eal(void)
{
	char words[][40] = {"test",	   "--no-huge",	     "-m256",	      "--no-pci",
			    "--no-shconf", "--no-telemetry", "--log-level=5", "lcores"};
	int cpus[] = {sched_getcpu(), sched_getcpu()};
	char *argv[RTE_DIM(words)];
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				cpus[found++] = cpu;
	snprintf(words[RTE_DIM(words) - 1], sizeof(words[0]), "--lcores=0@(%d,%d)", cpus[0],
		 cpus[1]);
	for (size_t i = 0; i < RTE_DIM(words); i++)
		argv[i] = words[i];
	if (rte_eal_init(RTE_DIM(words), argv) < 0) {
		fputs("cannot start EAL\n", stderr);
		exit(EXIT_FAILURE);
	}
}

static inline size_t
eal_memory_in_use(void)
{
	struct rte_malloc_socket_stats stats;

	if (rte_malloc_get_socket_stats(0, &stats) != 0)
		abort();
	return stats.heap_allocsz_bytes;
}

#endif /* TEST_START_EAL_H */
