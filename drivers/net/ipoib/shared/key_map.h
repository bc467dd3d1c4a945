/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A map from one word to another, with one writer and lock-free readers. Ethernet framing looks
 * up every packet in one, and rte_hash would cost more than all the rest of the driver.
 * Entries never move, so a key that stays in the map is always found.
 */

#ifndef IPOIB_KEY_MAP_H
#define IPOIB_KEY_MAP_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_branch_prediction.h>

#define IPOIB_KEY_MAP_BITS 17
/* How far from its home slot a key may lie. This bounds the cost of a miss. */
#define IPOIB_KEY_MAP_REACH 32

#define IPOIB_KEY_NEVER_USED UINT64_C(0)
#define IPOIB_KEY_REMOVED UINT64_MAX

struct ipoib_key_slot {
	uint64_t key;
	uint64_t value;
};

/* All zero bytes make an empty map. */
struct ipoib_key_map {
	struct ipoib_key_slot slots[(1 << IPOIB_KEY_MAP_BITS) + IPOIB_KEY_MAP_REACH];
};

static inline uint32_t
ipoib_key_home(uint64_t key)
{
	/* Fibonacci hashing. The fold helps keys whose varying bytes are the top ones. */
	return (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - IPOIB_KEY_MAP_BITS);
}

/* Returns 0 if the key is absent. */
static inline uint64_t
ipoib_key_map_get(const struct ipoib_key_map *map, uint64_t key)
{
	const struct ipoib_key_slot *slot = &map->slots[ipoib_key_home(key)];

	for (unsigned int i = 0; i < IPOIB_KEY_MAP_REACH; i++, slot++) {
		/* Acquire: the key is read before the value that was stored ahead of it. */
		uint64_t found = __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE);

		if (likely(found == key)) {
			/* Acquire: the value is read before the check that the slot kept its key.
			 */
			uint64_t value = __atomic_load_n(&slot->value, __ATOMIC_ACQUIRE);

			return likely(__atomic_load_n(&slot->key, __ATOMIC_RELAXED) == key) ? value
											    : 0;
		}
		if (found == IPOIB_KEY_NEVER_USED)
			break;
	}
	return 0;
}

/* Adds or replaces. Returns false if there is no free slot within reach. */
bool ipoib_key_map_set(struct ipoib_key_map *map, uint64_t key, uint64_t value);
/* Removes the key if it still has this value. */
void ipoib_key_map_remove(struct ipoib_key_map *map, uint64_t key, uint64_t value);

#endif /* IPOIB_KEY_MAP_H */
