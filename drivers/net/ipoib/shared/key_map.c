/* SPDX-License-Identifier: BSD-3-Clause */

#include <stddef.h>

#include "shared/key_map.h"

static struct ipoib_key_table
table_with(uint32_t bits)
{
	return (struct ipoib_key_table){IPOIB_KEY_MAP_SLOTS_BEFORE(bits), 64 - bits};
}

static bool
is_key(uint64_t key)
{
	return key != IPOIB_KEY_NEVER_USED && key != IPOIB_KEY_REMOVED;
}

/* The slot that holds the key, or else the first that could. */
static struct ipoib_key_slot *
slot_for(struct ipoib_key_map *map, struct ipoib_key_table table, uint64_t key)
{
	struct ipoib_key_slot *slot =
		&map->slots[table.first_slot + ipoib_key_home(key, table.shift)];
	struct ipoib_key_slot *vacant = NULL;

	for (unsigned int i = 0; i < IPOIB_KEY_MAP_REACH && is_key(key); i++, slot++) {
		if (slot->key == key)
			return slot;
		if (vacant == NULL && !is_key(slot->key))
			vacant = slot;
	}
	return vacant;
}

/* At a sixteenth full, few lookups need a second probe, which the vector loops are slow at. */
static void
grow_if_crowded(struct ipoib_key_map *map)
{
	const uint32_t bits = 64 - map->table.shift;
	struct ipoib_key_table larger = table_with(bits + 2);

	if (bits == IPOIB_KEY_MAP_LAST_BITS || map->count < 1u << (bits - 4))
		return;
	for (uint32_t i = map->table.first_slot; i < larger.first_slot; i++) {
		struct ipoib_key_slot *slot = slot_for(map, larger, map->slots[i].key);

		/* Homes lie further apart in the larger table, so every key finds a place. */
		if (slot != NULL)
			*slot = map->slots[i];
	}
	/* Release: the larger table is filled before readers are sent to it. */
	__atomic_store(&map->table, &larger, __ATOMIC_RELEASE);
}

void
ipoib_key_map_init(struct ipoib_key_map *map)
{
	map->table = table_with(IPOIB_KEY_MAP_FIRST_BITS);
}

bool
ipoib_key_map_set(struct ipoib_key_map *map, uint64_t key, uint64_t value)
{
	struct ipoib_key_slot *slot;

	grow_if_crowded(map);
	slot = slot_for(map, map->table, key);
	if (slot == NULL)
		return false;
	if (slot->key != key) {
		/* Otherwise a lookup of the key 0 could take the new value for its own. */
		__atomic_store_n(&slot->key, IPOIB_KEY_REMOVED, __ATOMIC_RELAXED);
		map->count++;
	}
	/* Release: the slot's former key is removed before this value appears. */
	__atomic_store_n(&slot->value, value, __ATOMIC_RELEASE);
	/* Release: the value is stored before the key that leads to it. */
	__atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
	return true;
}

void
ipoib_key_map_remove(struct ipoib_key_map *map, uint64_t key, uint64_t value)
{
	struct ipoib_key_slot *slot = slot_for(map, map->table, key);

	if (slot == NULL || slot->key != key || slot->value != value)
		return;
	__atomic_store_n(&slot->key, IPOIB_KEY_REMOVED, __ATOMIC_RELAXED);
	map->count--;
}
