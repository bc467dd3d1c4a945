/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SOFTIB_UTIL_H
#define SOFTIB_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_IN_A_SECOND UINT64_C(1000000000)

static inline uint64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_IN_A_SECOND + now.tv_nsec;
}

/* Removes the lowest member from a set that is not empty, and returns it. */
static inline unsigned int
take_lowest(uint64_t *set)
{
	unsigned int member = __builtin_ctzll(*set);

	*set &= *set - 1;
	return member;
}

/* For a number from 1 to 2^31 - 1. */
static inline uint32_t
power_of_two_above(uint32_t number)
{
	return 2U << (31 - __builtin_clz(number));
}

/* Some editors start a UTF-8 file with one. */
static inline size_t
byte_order_mark_length(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";

	return strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

static inline bool
all_zero(const void *bytes, size_t length)
{
	const uint8_t *byte = bytes;
	uint8_t seen = 0;

	for (size_t i = 0; i < length; i++)
		seen |= byte[i];
	return seen == 0;
}

#endif
