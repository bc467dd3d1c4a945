/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_EAL_H
#define TEST_EAL_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_common.h>
#include <rte_eal.h>

/* Starts EAL on one core, with no hugepages, devices or shared files. */
static inline void
start_eal(void)
{
	char words[][16] = {"test",	   "--no-huge",	     "-m",	    "256", "--no-pci",
			    "--no-shconf", "--no-telemetry", "--log-level", "5",   "--lcores",
			    "0@(0-1)"};
	char *argv[RTE_DIM(words)];

	for (size_t i = 0; i < RTE_DIM(words); i++)
		argv[i] = words[i];
	if (rte_eal_init(RTE_DIM(words), argv) < 0) {
		fputs("cannot start EAL\n", stderr);
		exit(EXIT_FAILURE);
	}
}

#endif /* TEST_EAL_H */
