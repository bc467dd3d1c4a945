/* SPDX-License-Identifier: BSD-3-Clause */

/* What the datapath knows of mbuf pools. */

#ifndef IPOIB_POOL_H
#define IPOIB_POOL_H

#include <rte_mbuf.h>

static inline const char *
ipoib_pool_handler(const struct rte_mempool *pool)
{
	return rte_mempool_get_ops(pool->ops_index)->name;
}

/*
 * Whether the control thread, which is no lcore, may free mbufs to this pool. No flag says so, but
 * these handlers are known to have one producer, or to keep state for their own threads only.
 */
static inline bool
ipoib_pool_takes_from_any_thread(const struct rte_mempool *pool)
{
	static const char *const others[] = {"ring_sp_sc", "ring_sp_mc", "bucket", "vpp",
					     "vpp-no-cache"};

	for (size_t i = 0; i < RTE_DIM(others); i++)
		if (strcmp(ipoib_pool_handler(pool), others[i]) == 0)
			return false;
	return true;
}

/* The same for allocating too. */
static inline bool
ipoib_pool_serves_any_thread(const struct rte_mempool *pool)
{
	return ipoib_pool_takes_from_any_thread(pool) &&
	       strcmp(ipoib_pool_handler(pool), "ring_mp_sc") != 0;
}

/* In a fresh mbuf, after its headroom. */
static inline uint32_t
ipoib_pool_room(struct rte_mempool *pool)
{
	return rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;
}

/* From a direct mbuf to its buffer. */
static inline uint32_t
ipoib_pool_buffer_offset(struct rte_mempool *pool)
{
	return sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(pool);
}

/* For a constant multiple of four. The moves are as wide as the caller's target allows. */
static __rte_always_inline void
ipoib_pointers_copy(void *to, const void *from, uint32_t count)
{
	typedef uintptr_t four
		__attribute__((vector_size(4 * sizeof(void *)), aligned(1), may_alias));

#pragma GCC unroll 8
	for (uint32_t i = 0; i < count / 4; i++)
		((four *)to)[i] = ((const four *)from)[i];
}

/* rte_mempool_get_bulk() reverses the pointers one by one, at many times the cost of this copy. */
static __rte_always_inline bool
ipoib_pool_take(struct rte_mempool *pool, struct rte_mbuf **mbufs, uint32_t count)
{
#ifndef RTE_LIBRTE_MEMPOOL_DEBUG
	struct rte_mempool_cache *cache = rte_mempool_default_cache(pool, rte_lcore_id());

	if (likely(cache != NULL && cache->len >= count)) {
		cache->len -= count;
		ipoib_pointers_copy(mbufs, &cache->objs[cache->len], count);
		return true;
	}
#endif
	return rte_mempool_get_bulk(pool, (void **)mbufs, count) == 0;
}

static __rte_always_inline void
ipoib_pool_give(struct rte_mempool *pool, struct rte_mbuf *const *mbufs, uint32_t count)
{
#ifndef RTE_LIBRTE_MEMPOOL_DEBUG
	struct rte_mempool_cache *cache = rte_mempool_default_cache(pool, rte_lcore_id());

	if (likely(cache != NULL && cache->len + count <= cache->flushthresh)) {
		ipoib_pointers_copy(&cache->objs[cache->len], mbufs, count);
		cache->len += count;
		return;
	}
#endif
	rte_mempool_put_bulk(pool, (void *const *)mbufs, count);
}

/* Whether the mbuf is one piece that nobody else refers to, with a buffer of its own. */
static inline bool
ipoib_mbuf_is_simple(const struct rte_mbuf *m)
{
	const uint16_t wanted[] = {1, 1};

	RTE_BUILD_BUG_ON(offsetof(struct rte_mbuf, nb_segs) !=
			 offsetof(struct rte_mbuf, refcnt) + 2);
	return memcmp((const char *)m + offsetof(struct rte_mbuf, refcnt), wanted,
		      sizeof(wanted)) == 0 &&
	       RTE_MBUF_DIRECT(m);
}

#endif /* IPOIB_POOL_H */
