/* SPDX-License-Identifier: BSD-3-Clause */

/* cmocka, and small things that tests share. */

#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <dirent.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* cmocka's assertions do not tell the static analyser that they end the test. */
#define require(condition)                                    \
	do {                                                  \
		if (!(condition)) {                           \
			fail_msg("required: %s", #condition); \
			abort();                              \
		}                                             \
	} while (0)

/* Reads hexadecimal digits, with any spaces between. Returns the number of bytes. */
static inline size_t
unhex(const char *text, void *buffer)
{
	uint8_t *bytes = buffer;
	size_t len = 0;

	for (text += strspn(text, " "); *text != '\0'; text += 2 + strspn(text + 2, " "))
		bytes[len++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
	return len;
}

#define assert_hex_equal(bytes, len, hex)                     \
	do {                                                  \
		uint8_t expected_[512];                       \
                                                              \
		assert_int_equal(len, unhex(hex, expected_)); \
		assert_memory_equal(bytes, expected_, len);   \
	} while (0)

/* A seeded generator (xorshift64*), so that a property test fails the same way every time. */
static inline uint32_t
next_random(uint64_t *state)
{
	*state ^= *state >> 12;
	*state ^= *state << 25;
	*state ^= *state >> 27;
	return *state * UINT64_C(0x2545f4914f6cdd1d) >> 32;
}

/* Overwrites a few bytes, which finds more than wholly random input does. */
static inline void
damage(uint64_t *seed, void *buffer, size_t len)
{
	for (uint32_t left = next_random(seed) % 4; left > 0 && len > 0; left--)
		((uint8_t *)buffer)[next_random(seed) % len] = next_random(seed);
}

/* A copy with nothing after it, so that ASan sees a read past its end. */
static inline void *
exact_copy(const void *bytes, size_t len)
{
	void *copy = malloc(len > 0 ? len : 1);

	require(copy != NULL);
	return memcpy(copy, bytes, len);
}

static inline unsigned int
count_entries(const char *folder)
{
	DIR *entries = opendir(folder);
	unsigned int count = 0;

	require(entries != NULL);
	while (readdir(entries) != NULL)
		count++;
	closedir(entries);
	return count;
}

#endif /* TEST_CHECK_H */
