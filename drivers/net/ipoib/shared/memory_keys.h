/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The memory that an adapter may read and write, and its keys. Registration happens at start, on
 * EAL's memory events and in dma_map. Burst functions only look keys up, without a lock.
 */

#ifndef IPOIB_MEMORY_KEYS_H
#define IPOIB_MEMORY_KEYS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#include "shared/latch.h"

#define IPOIB_MAX_KEY_RANGES 2048

struct ipoib_key_range {
	uintptr_t start;
	uintptr_t end;
	uint32_t lkey;
};

struct ipoib_registration;

struct ipoib_key_entry {
	IPOIB_LATCH(struct ipoib_key_range) range; /* empty in an unused entry */
	struct ipoib_registration *registration;
};

struct ipoib_memory_keys {
	uint32_t generation; /* changes when memory goes: ranges cached before then are void */
	uint32_t entry_count;
	struct ibv_pd *pd;
	const char *name;
	bool follows_eal;
	pthread_mutex_t lock; /* among writers; taken inside EAL's memory lock */
	struct ipoib_key_entry entries[IPOIB_MAX_KEY_RANGES];
};

/* A buffer of the driver's own, registered by itself. */
struct ipoib_dma_area {
	uint8_t *bytes;
	struct ibv_mr *mr;
};

static inline bool
ipoib_key_range_covers(const struct ipoib_key_range *range, uintptr_t start, size_t len)
{
	return start >= range->start && start + len <= range->end;
}

static inline uint32_t
ipoib_memory_keys_generation(const struct ipoib_memory_keys *keys)
{
	/* Acquire: the generation is read before the entries that it speaks for. */
	return __atomic_load_n(&keys->generation, __ATOMIC_ACQUIRE);
}

void ipoib_memory_keys_init(struct ipoib_memory_keys *keys, struct ibv_pd *pd, const char *name);
void ipoib_memory_keys_fini(struct ipoib_memory_keys *keys);
/* Registers EAL's memory, now and as it grows. After a failure, a later call does the rest. */
int ipoib_memory_keys_follow_eal(struct ipoib_memory_keys *keys);
/* The application's own memory. Ports share the table, so maps of the same range are counted. */
int ipoib_memory_keys_map(struct ipoib_memory_keys *keys, void *start, size_t len);
void ipoib_memory_keys_unmap(struct ipoib_memory_keys *keys, const void *start, size_t len);
/* Finds one range that holds the whole buffer. */
bool ipoib_memory_keys_find(const struct ipoib_memory_keys *keys, uintptr_t start, size_t len,
			    struct ipoib_key_range *range);

/* Registers memory outside the table. Logs a failure, and sets errno. */
struct ibv_mr *ipoib_memory_register(const struct ipoib_memory_keys *keys, void *start, size_t len);
int ipoib_dma_area_create(struct ipoib_dma_area *area, const struct ipoib_memory_keys *keys,
			  size_t len);
void ipoib_dma_area_destroy(struct ipoib_dma_area *area);

#endif /* IPOIB_MEMORY_KEYS_H */
