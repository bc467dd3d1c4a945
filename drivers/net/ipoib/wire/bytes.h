/* SPDX-License-Identifier: BSD-3-Clause */

/* Big-endian fields of any width and alignment. */

#ifndef IPOIB_WIRE_BYTES_H
#define IPOIB_WIRE_BYTES_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t
ipoib_get_be(const uint8_t *bytes, size_t len)
{
	uint64_t value = 0;

	for (size_t i = 0; i < len; i++)
		value = value << 8 | bytes[i];
	return value;
}

static inline void
ipoib_put_be(uint8_t *bytes, size_t len, uint64_t value)
{
	for (size_t i = len; i > 0; i--, value >>= 8)
		bytes[i - 1] = (uint8_t)value;
}

#endif /* IPOIB_WIRE_BYTES_H */
