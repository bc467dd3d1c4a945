/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A map from one word to another, with one writer and lock-free readers. Ethernet framing looks
 * up every packet in one, and rte_hash would cost more than all the rest of the driver.
 *
 * It starts small, so that a few hundred keys stay in a few pages, and grows by copying into the
 * next larger of its tables. A table that is left behind stays as it was for late readers, and
 * entries never move within one. So a key that stays in the map is always found.
 */

#ifndef IPOIB_KEY_MAP_H
#define IPOIB_KEY_MAP_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_branch_prediction.h>

/* How far from its home slot a key may lie. This bounds the cost of a miss. */
#define IPOIB_KEY_MAP_REACH 32
/* Each table is four times as large as the one before. */
#define IPOIB_KEY_MAP_FIRST_BITS 11
#define IPOIB_KEY_MAP_LAST_BITS 17
/* Room for the tables up to, but not including, the one with this many bits. */
#define IPOIB_KEY_MAP_SLOTS_BEFORE(bits)                         \
	(((1 << (bits)) - (1 << IPOIB_KEY_MAP_FIRST_BITS)) / 3 + \
	 ((bits)-IPOIB_KEY_MAP_FIRST_BITS) / 2 * IPOIB_KEY_MAP_REACH)

/* Fibonacci hashing. */
#define IPOIB_KEY_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
#define IPOIB_KEY_NEVER_USED UINT64_C(0)
#define IPOIB_KEY_REMOVED UINT64_MAX

struct ipoib_key_slot {
	uint64_t key;
	uint64_t value;
};

struct ipoib_key_table {
	uint32_t first_slot;
	uint32_t shift;
};

struct ipoib_key_map {
	struct ipoib_key_table table __attribute__((aligned(8))); /* the one in use */
	uint32_t count;
	struct ipoib_key_slot slots[IPOIB_KEY_MAP_SLOTS_BEFORE(IPOIB_KEY_MAP_LAST_BITS + 2)]
		__attribute__((aligned(16)));
};

/* Good for one burst. It has every key that was set before it was taken. */
struct ipoib_key_view {
	const struct ipoib_key_slot *slots;
	uint32_t shift;
};

static inline struct ipoib_key_view
ipoib_key_map_view(const struct ipoib_key_map *map)
{
	struct ipoib_key_table table;

	/* Acquire: the choice of table is read before the slots that were filled ahead of it. */
	__atomic_load(&map->table, &table, __ATOMIC_ACQUIRE);
	return (struct ipoib_key_view){&map->slots[table.first_slot], table.shift};
}

static inline uint64_t
ipoib_key_home(uint64_t key, uint32_t shift)
{
	return key * IPOIB_KEY_MULTIPLIER >> shift;
}

/* Returns 0 if the key is absent. */
static inline uint64_t
ipoib_key_view_get(struct ipoib_key_view view, uint64_t key)
{
	const struct ipoib_key_slot *slot = &view.slots[ipoib_key_home(key, view.shift)];

	for (unsigned int left = IPOIB_KEY_MAP_REACH;; slot++) {
		/* Acquire: the key is read before the value that was stored ahead of it. */
		uint64_t found = __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE);

		if (likely(found == key)) {
			/* Acquire: the value is read before the key is checked again. */
			uint64_t value = __atomic_load_n(&slot->value, __ATOMIC_ACQUIRE);

			return likely(__atomic_load_n(&slot->key, __ATOMIC_RELAXED) == key) ? value
											    : 0;
		}
		if (found == IPOIB_KEY_NEVER_USED || --left == 0)
			return 0;
	}
}

static inline uint64_t
ipoib_key_map_get(const struct ipoib_key_map *map, uint64_t key)
{
	return ipoib_key_view_get(ipoib_key_map_view(map), key);
}

/* The map's memory must be all zero. */
void ipoib_key_map_init(struct ipoib_key_map *map);
/* Adds or replaces. Returns false if there is no free slot within reach. */
bool ipoib_key_map_set(struct ipoib_key_map *map, uint64_t key, uint64_t value);
/* Removes the key if it still has this value. */
void ipoib_key_map_remove(struct ipoib_key_map *map, uint64_t key, uint64_t value);

#endif /* IPOIB_KEY_MAP_H */
