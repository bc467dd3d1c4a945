/* SPDX-License-Identifier: BSD-3-Clause */
/* cmocka, and random numbers that are the same on every run. */
#ifndef SOFTIB_TEST_SUPPORT_H
#define SOFTIB_TEST_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define CASE(name) static void name(void **state __attribute__((unused)))

static inline uint32_t
random_below(uint64_t limit)
{
	static unsigned short seed[] = {0x50f7, 0x1b, 0x2044};

	return (uint32_t)jrand48(seed) * limit >> 32;
}

static inline void
random_fill(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = random_below(256);
}

#endif
