/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_jhash.h>

#include "shared/key_map.h"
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

bool
ipoib_own_address_introduce(struct ipoib_own_addresses *own, rte_be32_t address)
{
	for (unsigned int i = 0; address != 0 && i < IPOIB_OWN_ADDRESSES; i++) {
		rte_be32_t found = __atomic_load_n(&own->introduced[i], __ATOMIC_RELAXED);

		if (found == 0 &&
		    __atomic_compare_exchange_n(&own->introduced[i], &found, address, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return true;
		if (found == address)
			break;
	}
	return false;
}

static size_t
place_of(rte_be32_t target)
{
	return ipoib_key_home(rte_be_to_cpu_32(target), 64 - IPOIB_OPEN_QUESTION_BITS);
}

void
ipoib_question_remember(struct ipoib_own_addresses *own, rte_be32_t target, rte_be32_t asker)
{
	__atomic_store_n(&own->questions[place_of(target)], (uint64_t)target << 32 | asker,
			 __ATOMIC_RELAXED);
	__atomic_store_n(&own->last_asker, asker, __ATOMIC_RELAXED);
}

rte_be32_t
ipoib_question_asker(const struct ipoib_own_addresses *own, rte_be32_t target)
{
	const uint64_t entry = __atomic_load_n(&own->questions[place_of(target)], __ATOMIC_RELAXED);

	return entry >> 32 == target ? (rte_be32_t)entry
				     : __atomic_load_n(&own->last_asker, __ATOMIC_RELAXED);
}
