/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_NEIGHBOR_INDEX_H
#define FWD_TABLES_NEIGHBOR_INDEX_H

/*
 * Finds a neighbour's adjacency by hashing. For any lcore, which may use the result until it next
 * reports a quiescent state.
 *
 * rte_hash costs more than all the rest of forwarding, so an array of hints stands before it: each
 * names the entry that was last added with that hash.
 */

#include <rte_hash.h>

#include "tables/neighbor.h"

/* The part of a neighbour that lcores read. */
struct neighbor_head {
	struct adjacency adjacency;
	struct neighbor_key key;
} __rte_cache_aligned;

struct neighbor_index {
	struct rte_hash *positions;
	struct neighbor_head *heads; /* by position; the last one is never used */
	uint32_t *hints;
	uint32_t hint_mask;
	uint32_t capacity;
};

const struct neighbor_index *neighbor_table_index(const struct neighbor_table *table);

/* Returns 0 or -ENOMEM. Either way, neighbor_index_free() undoes it. */
int neighbor_index_init(struct neighbor_index *index, uint32_t capacity, struct rte_rcu_qsbr *rcu);
void neighbor_index_free(struct neighbor_index *index);

/* For the resolver. Adding gives the position, or a negative errno. */
int neighbor_index_add(struct neighbor_index *index, const struct neighbor_key *key);
void neighbor_index_remove(struct neighbor_index *index, uint32_t position);

/* Here and below, an address is its 16 bytes. */
static inline uint32_t *
neighbor_hint(const struct neighbor_index *index, const uint8_t *addr, uint32_t iface)
{
	uint64_t halves[2];

	/* Multiplying by 2^64 over the golden ratio brings every bit into the top ones. */
	memcpy(halves, addr, sizeof(halves));
	halves[0] = (halves[0] + iface) * 0x9e3779b97f4a7c15;
	halves[1] = (halves[0] ^ rte_be_to_cpu_64(halves[1])) * 0x9e3779b97f4a7c15;
	return &index->hints[halves[1] >> 40 & index->hint_mask];
}

static inline struct neighbor_head *
neighbor_hinted(const struct neighbor_index *index, const uint32_t *hint)
{
	/* Orders the load of the hint before the loads of the key that it names. */
	return &index->heads[__atomic_load_n(hint, __ATOMIC_ACQUIRE)];
}

static inline bool
neighbor_head_is(const struct neighbor_head *head, uint32_t family, const uint8_t *addr,
		 uint32_t iface)
{
	return head->key.iface == iface && head->key.addr.family == family &&
	       memcmp(head->key.addr.bytes, addr, BYTES_IN_IPV6) == 0;
}

/* NULL if the neighbour is unknown. */
static inline struct adjacency *
neighbor_adjacency(const struct neighbor_index *index, const struct neighbor_key *key)
{
	struct neighbor_head *head =
		neighbor_hinted(index, neighbor_hint(index, key->addr.bytes, key->iface));
	int32_t position;

	if (likely(neighbor_head_is(head, key->addr.family, key->addr.bytes, key->iface)))
		return &head->adjacency;
	position = rte_hash_lookup(index->positions, key);
	return position < 0 ? NULL : &index->heads[position].adjacency;
}

#endif /* FWD_TABLES_NEIGHBOR_INDEX_H */
