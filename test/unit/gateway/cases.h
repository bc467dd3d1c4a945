/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef GATEWAY_TEST_CASES_H
#define GATEWAY_TEST_CASES_H

/* The parts of router_test. Each returns how many of its tests failed. */

#include "rig.h"

int run_ipv4_cases(void);
int run_ipv6_cases(void);
int run_source_cases(void);
int run_icmp_cases(void);
int run_service_cases(void);
int run_reload_cases(void);
int run_host_cases(void);
int run_mirror_cases(void);
int run_request_cases(void);
int run_resolver_cases(void);
int run_shortage_cases(void);

#endif /* GATEWAY_TEST_CASES_H */
