/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_INTERN_H
#define FWD_CONFIG_INTERN_H

/* A growing array that holds each item once. An item is known by its first key_size bytes. */

#include <stddef.h>
#include <stdint.h>

struct intern {
	size_t item_size;
	size_t key_size;
	void *items; /* the caller frees this and index */
	uint32_t *index; /* a hash table of positions plus one, with twice as many slots as room */
	uint32_t count;
	uint32_t room;
};

/* Gives the item's position, or -ENOMEM. */
int intern_add(struct intern *set, const void *item);

/* Gives the item's position, or -1. */
int intern_find(const struct intern *set, const void *item);

#endif /* FWD_CONFIG_INTERN_H */
