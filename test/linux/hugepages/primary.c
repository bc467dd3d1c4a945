/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include <rte_eal.h>

#include "hugepages.h"

int
main(int argc, char **argv)
{
	int failures;

	if (rte_eal_init(argc, argv) < 0)
		return EXIT_FAILURE;
	failures = test_memory("framing=native,datapath=mlx5");
	failures += test_memory("framing=native,datapath=verbs");
	failures += test_processes();
	rte_eal_cleanup();
	return failures;
}
