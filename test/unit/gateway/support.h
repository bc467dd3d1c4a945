/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef GATEWAY_TEST_SUPPORT_H
#define GATEWAY_TEST_SUPPORT_H

#include <rte_mbuf.h>

#include "check.h"
#include "config/config.h"
#include "random_below.h"
#include "start_eal.h"

struct ip_addr address(const char *text);

/* NULL after a mistake. */
struct config *read_config(const char *text, size_t size, struct config_error *error);
/* Fails the test after a mistake. */
struct config *good_config(const char *text);

/* Changes a few bytes and may cut the end off. Returns the new size. */
size_t mutate(void *bytes, size_t size);

/* A cmocka group's set-up and tear-down: EAL with no devices, and test_pool. */
extern struct rte_mempool *test_pool;
int start_eal_and_pool(void **state);
int stop_eal(void **state);

/* Fails the test if the pool is empty. */
struct rte_mbuf *new_mbuf(void);

#endif /* GATEWAY_TEST_SUPPORT_H */
