/* SPDX-License-Identifier: BSD-3-Clause */

#include <stddef.h>

#include "shared/key_map.h"

/* The slot that holds the key, or else the first that could. */
static struct ipoib_key_slot *
slot_for(struct ipoib_key_map *map, uint64_t key)
{
	struct ipoib_key_slot *slot = &map->slots[ipoib_key_home(key)];
	struct ipoib_key_slot *vacant = NULL;

	if (key == IPOIB_KEY_NEVER_USED || key == IPOIB_KEY_REMOVED)
		return NULL;
	for (unsigned int i = 0; i < IPOIB_KEY_MAP_REACH; i++, slot++) {
		if (slot->key == key)
			return slot;
		if (vacant == NULL &&
		    (slot->key == IPOIB_KEY_NEVER_USED || slot->key == IPOIB_KEY_REMOVED))
			vacant = slot;
	}
	return vacant;
}

bool
ipoib_key_map_set(struct ipoib_key_map *map, uint64_t key, uint64_t value)
{
	struct ipoib_key_slot *slot = slot_for(map, key);

	if (slot == NULL)
		return false;
	/* Release: the slot's former key is removed before this value appears. */
	__atomic_store_n(&slot->value, value, __ATOMIC_RELEASE);
	/* Release: the value is stored before the key that leads to it. */
	__atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
	return true;
}

void
ipoib_key_map_remove(struct ipoib_key_map *map, uint64_t key, uint64_t value)
{
	struct ipoib_key_slot *slot = slot_for(map, key);

	if (slot != NULL && slot->key == key && slot->value == value)
		__atomic_store_n(&slot->key, IPOIB_KEY_REMOVED, __ATOMIC_RELAXED);
}
