/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/neighbor_index.h"

#include <rte_malloc.h>

#define HINTS_PER_ENTRY 4

int
neighbor_index_init(struct neighbor_index *index, uint32_t capacity, struct rte_rcu_qsbr *rcu)
{
	const struct rte_hash_parameters parameters = {
		.name = "neighbors",
		.entries = capacity,
		.key_len = sizeof(struct neighbor_key),
		.socket_id = SOCKET_ID_ANY,
		.extra_flag =
			RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF | RTE_HASH_EXTRA_FLAGS_EXT_TABLE,
	};
	/* A removed key's position is given out again only once every reader has moved on. */
	struct rte_hash_rcu_config reclaim = {.v = rcu, .mode = RTE_HASH_QSBR_MODE_DQ};
	uint32_t hints = rte_align32pow2(HINTS_PER_ENTRY * capacity);

	*index = (struct neighbor_index){
		.positions = rte_hash_create(&parameters),
		.heads = rte_calloc("neighbors", capacity + 1, sizeof(*index->heads), 0),
		.hints = rte_calloc("neighbors", hints, sizeof(*index->hints), 0),
		.hint_mask = hints - 1,
		.capacity = capacity,
	};
	if (index->positions == NULL || index->heads == NULL || index->hints == NULL ||
	    rte_hash_rcu_qsbr_add(index->positions, &reclaim) != 0)
		return -ENOMEM;
	for (uint32_t i = 0; i < hints; i++)
		index->hints[i] = capacity;
	return 0;
}

void
neighbor_index_free(struct neighbor_index *index)
{
	rte_free(index->hints);
	rte_free(index->heads);
	rte_hash_free(index->positions);
}

int
neighbor_index_add(struct neighbor_index *index, const struct neighbor_key *key)
{
	int32_t position = rte_hash_add_key(index->positions, key);

	if (position < 0)
		return position;
	index->heads[position].key = *key;
	/* Orders the stores of the key before the store of the hint that names it. */
	__atomic_store_n(neighbor_hint(index, key->addr.bytes, key->iface), position,
			 __ATOMIC_RELEASE);
	return position;
}

void
neighbor_index_remove(struct neighbor_index *index, uint32_t position)
{
	const struct neighbor_key *key = &index->heads[position].key;
	uint32_t *hint = neighbor_hint(index, key->addr.bytes, key->iface);

	if (*hint == position)
		__atomic_store_n(hint, index->capacity, __ATOMIC_RELAXED);
	rte_hash_del_key(index->positions, key);
}
