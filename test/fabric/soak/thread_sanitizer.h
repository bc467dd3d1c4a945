/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Comes before every source of the build under ThreadSanitizer, which ignores fences and DPDK's
 * own memory model. It makes DPDK's inline rings state their order in C11's terms.
 */
#ifndef SOAK_THREAD_SANITIZER_H
#define SOAK_THREAD_SANITIZER_H

#define RTE_USE_C11_MEM_MODEL 1

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wtsan"
#endif

#include <rte_config.h>
#include <rte_pause.h>

/* A producer publishes the entries of the one that it has waited for, too. */
#define rte_wait_until_equal_32(word, value, order) \
	rte_wait_until_equal_32(word, value, __ATOMIC_ACQUIRE)

#endif /* SOAK_THREAD_SANITIZER_H */
