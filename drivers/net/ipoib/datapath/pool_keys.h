/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory keys of all buffers of one mempool, settled before any of them is posted. */

#ifndef IPOIB_POOL_KEYS_H
#define IPOIB_POOL_KEYS_H

#include "datapath/pool.h"
#include "shared/memory_keys.h"

struct ipoib_pool_keys {
	uint32_t count;
	struct ipoib_key_range *ranges;
	struct ibv_mr **own_mrs; /* beside each range; NULL where the adapter's table had it */
};

/* Registers what the adapter's table lacks. Logs a failure. */
int ipoib_pool_keys_init(struct ipoib_pool_keys *keys, struct rte_mempool *pool,
			 const struct ipoib_memory_keys *memory);
void ipoib_pool_keys_fini(struct ipoib_pool_keys *keys);
/* For an mbuf of that pool. */
uint32_t ipoib_pool_keys_lkey(const struct ipoib_pool_keys *keys, const struct rte_mbuf *m);

#endif /* IPOIB_POOL_KEYS_H */
