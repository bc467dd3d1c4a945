/* SPDX-License-Identifier: BSD-3-Clause */

#include "config/intern.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_jhash.h>

static void *
item_at(const struct intern *set, uint32_t position)
{
	return (char *)set->items + position * set->item_size;
}

/* The slot that names the item, or else the empty one where it belongs. */
static uint32_t *
find_slot(const struct intern *set, const void *item)
{
	for (uint32_t at = rte_jhash_32b(item, set->key_size / sizeof(uint32_t), 0);; at++) {
		uint32_t *slot = &set->index[at & (2 * set->room - 1)];

		if (*slot == 0 || memcmp(item_at(set, *slot - 1), item, set->key_size) == 0)
			return slot;
	}
}

static int
grow(struct intern *set)
{
	uint32_t room = set->room == 0 ? 16 : 2 * set->room;
	void *items = reallocarray(set->items, room, set->item_size);

	if (items == NULL)
		return -ENOMEM;
	set->items = items;
	free(set->index);
	set->index = calloc(2 * room, sizeof(*set->index));
	if (set->index == NULL)
		return -ENOMEM;
	set->room = room;
	for (uint32_t i = 0; i < set->count; i++)
		*find_slot(set, item_at(set, i)) = i + 1;
	return 0;
}

int
intern_add(struct intern *set, const void *item)
{
	uint32_t *slot;

	if (set->count == set->room && grow(set) < 0)
		return -ENOMEM;
	slot = find_slot(set, item);
	if (*slot == 0) {
		memcpy(item_at(set, set->count), item, set->item_size);
		*slot = ++set->count;
	}
	return *slot - 1;
}

int
intern_find(const struct intern *set, const void *item)
{
	return set->index != NULL ? (int)*find_slot(set, item) - 1 : -1;
}
