/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#include "datapath/pool_keys.h"
#include "shared/log.h"

struct survey {
	struct ipoib_pool_keys *keys;
	const struct ipoib_memory_keys *memory;
	int error;
};

static const struct ipoib_key_range *
range_of(const struct ipoib_pool_keys *keys, const struct rte_mbuf *m)
{
	for (uint32_t i = keys->count; i > 0; i--)
		if (ipoib_key_range_covers(&keys->ranges[i - 1], (uintptr_t)m->buf_addr,
					   m->buf_len))
			return &keys->ranges[i - 1];
	return NULL;
}

uint32_t
ipoib_pool_keys_lkey(const struct ipoib_pool_keys *keys, const struct rte_mbuf *m)
{
	const struct ipoib_key_range *range = range_of(keys, m);

	/* Only a buffer that the application has swapped can lack one. The adapter reports it. */
	return likely(range != NULL) ? range->lkey : MLX5_INVALID_LKEY;
}

static int
make_room(struct ipoib_pool_keys *keys)
{
	struct ipoib_key_range *ranges;
	struct ibv_mr **mrs;

	ranges = reallocarray(keys->ranges, keys->count + 1, sizeof(*ranges));
	if (ranges == NULL)
		return -ENOMEM;
	keys->ranges = ranges;
	mrs = reallocarray(keys->own_mrs, keys->count + 1, sizeof(struct ibv_mr *));
	if (mrs == NULL)
		return -ENOMEM;
	keys->own_mrs = mrs;
	return 0;
}

/* For a pool outside EAL's memory, and for a buffer that straddles two registrations. */
static int
register_chunk_of(const struct ipoib_memory_keys *memory, const struct rte_mempool *pool,
		  const struct rte_mbuf *m, struct ipoib_key_range *range, struct ibv_mr **mr)
{
	const struct rte_mempool_memhdr *chunk;

	STAILQ_FOREACH(chunk, &pool->mem_list, next) {
		range->start = (uintptr_t)chunk->addr;
		range->end = range->start + chunk->len;
		if (!ipoib_key_range_covers(range, (uintptr_t)m->buf_addr, m->buf_len))
			continue;
		*mr = ipoib_memory_register(memory, chunk->addr, chunk->len);
		if (*mr == NULL)
			return -errno;
		range->lkey = (*mr)->lkey;
		return 0;
	}
	IPOIB_LOG(ERR, memory->name,
		  "the external buffers of pool %s are not registered. "
		  "Call rte_dev_dma_map() on them before the port starts",
		  pool->name);
	return -EFAULT;
}

static void
survey_mbuf(struct rte_mempool *pool, void *context, void *object, unsigned int index __rte_unused)
{
	struct survey *survey = context;
	struct ipoib_pool_keys *keys = survey->keys;
	const struct rte_mbuf *m = object;
	struct rte_mbuf direct;
	struct ipoib_key_range range;
	struct ibv_mr *mr = NULL;

	/* An mbuf in use may be attached to another's buffer. What counts is its own. */
	if ((rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF) == 0) {
		direct.buf_addr = rte_mbuf_buf_addr(object, pool);
		direct.buf_len = rte_pktmbuf_data_room_size(pool);
		m = &direct;
	}
	if (survey->error != 0 || range_of(keys, m) != NULL)
		return;
	survey->error = make_room(keys);
	if (survey->error == 0 &&
	    !ipoib_memory_keys_find(survey->memory, (uintptr_t)m->buf_addr, m->buf_len, &range))
		survey->error = register_chunk_of(survey->memory, pool, m, &range, &mr);
	if (survey->error != 0)
		return;
	keys->ranges[keys->count] = range;
	keys->own_mrs[keys->count++] = mr;
}

int
ipoib_pool_keys_init(struct ipoib_pool_keys *keys, struct rte_mempool *pool,
		     const struct ipoib_memory_keys *memory)
{
	struct survey survey = {.keys = keys, .memory = memory};

	*keys = (struct ipoib_pool_keys){0};
	if (rte_mempool_obj_iter(pool, survey_mbuf, &survey) == 0) {
		IPOIB_LOG(ERR, memory->name,
			  "pool %s has no mbufs. Populate it before the port starts", pool->name);
		return -EINVAL;
	}
	if (survey.error != 0)
		ipoib_pool_keys_fini(keys);
	return survey.error;
}

void
ipoib_pool_keys_fini(struct ipoib_pool_keys *keys)
{
	for (uint32_t i = 0; i < keys->count; i++)
		if (keys->own_mrs[i] != NULL)
			ibv_dereg_mr(keys->own_mrs[i]);
	free(keys->ranges);
	free(keys->own_mrs);
	*keys = (struct ipoib_pool_keys){0};
}
