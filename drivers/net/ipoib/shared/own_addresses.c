/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_jhash.h>

#include "shared/own_addresses.h"

uint64_t
ipoib_ipv6_tag(const uint8_t address[16])
{
	uint32_t words[4];
	uint32_t high = 0;
	uint32_t low = 0;

	memcpy(words, address, sizeof(words));
	rte_jhash_32b_2hashes(words, RTE_DIM(words), &high, &low);
	return (uint64_t)(high | 1) << 32 | low;
}

static unsigned int
index_of(const struct ipoib_own_addresses *own, uint64_t tag)
{
	unsigned int i = 0;

	while (i < IPOIB_OWN_ADDRESSES && __atomic_load_n(&own->tags[i], __ATOMIC_RELAXED) != tag)
		i++;
	return i;
}

unsigned int
ipoib_own_address_add(struct ipoib_own_addresses *own, uint64_t tag)
{
	unsigned int i = index_of(own, tag);

	if (i < IPOIB_OWN_ADDRESSES)
		return i;
	i = __atomic_fetch_add(&own->replaced, 1, __ATOMIC_RELAXED) % IPOIB_OWN_ADDRESSES;
	if (__atomic_load_n(&own->tags[i], __ATOMIC_RELAXED) != 0) {
		const unsigned int vacant = index_of(own, 0);

		i = vacant < IPOIB_OWN_ADDRESSES ? vacant : i;
	}
	__atomic_store_n(&own->tags[i], tag, __ATOMIC_RELAXED);
	return i;
}

void
ipoib_own_address_remove(struct ipoib_own_addresses *own, uint64_t tag)
{
	/* Two lcores may have added it at the same time. */
	for (unsigned int i; tag != 0 && (i = index_of(own, tag)) < IPOIB_OWN_ADDRESSES;)
		__atomic_store_n(&own->tags[i], 0, __ATOMIC_RELAXED);
}
