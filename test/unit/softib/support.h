/* SPDX-License-Identifier: BSD-3-Clause */
/* cmocka, and random numbers that are the same on every run. */
#ifndef SOFTIB_TEST_SUPPORT_H
#define SOFTIB_TEST_SUPPORT_H

#include "check.h"
#include "random_below.h"

#define CASE(name) static void name(void **state __attribute__((unused)))

static inline void
random_fill(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = random_below(256);
}

#endif
