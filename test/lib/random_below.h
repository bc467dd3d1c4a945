/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_RANDOM_BELOW_H
#define TEST_RANDOM_BELOW_H

#include <stdint.h>
#include <stdlib.h>

/* The same sequence in every run. A limit of 0 gives 0. */
static inline uint32_t
random_below(uint64_t limit)
{
	static unsigned short state[3] = {4391, 4755, 4390};

	return (uint32_t)jrand48(state) * limit >> 32;
}

#endif /* TEST_RANDOM_BELOW_H */
