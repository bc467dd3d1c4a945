/* SPDX-License-Identifier: BSD-3-Clause */

#include "cases.h"

int
main(void)
{
	int failed;

	if (start_eal_and_pool(NULL) < 0)
		return 1;
	failed = run_ipv4_cases() + run_ipv6_cases() + run_source_cases() + run_icmp_cases() +
		 run_service_cases() + run_reload_cases() + run_host_cases() + run_mirror_cases() +
		 run_request_cases() + run_resolver_cases() + run_shortage_cases();
	return stop_eal(NULL) < 0 || failed > 0;
}
