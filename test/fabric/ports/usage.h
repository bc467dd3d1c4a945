/* SPDX-License-Identifier: BSD-3-Clause */
/* What the process holds, as the kernel, DPDK and softib count it. */

#ifndef TEST_PORTS_USAGE_H
#define TEST_PORTS_USAGE_H

#include <stdbool.h>
#include <stddef.h>

#include <rte_mempool.h>

struct usage {
	unsigned int descriptors;
	unsigned int threads;
	unsigned int dpdk_blocks;
	size_t dpdk_bytes;
};

struct usage usage_now(void);

/* Also fails if an mbuf is missing, or if anything is open or was leaked on the subject adapter. */
void expect_usage(const struct usage *before, const struct rte_mempool *pool);

__rte_format_printf(1, 2) void softib(const char *format, ...);

/* The call that the armed set-up fault has failed, or "". Valid until the next call. */
const char *failed_call(void);

#endif /* TEST_PORTS_USAGE_H */
