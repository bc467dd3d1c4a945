/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_errno.h>
#include <rte_fbarray.h>
#include <rte_memory.h>

#include "shared/log.h"
#include "shared/memory_keys.h"

#define EVENT_CALLBACK_NAME "net_ipoib"

/*
 * When part of a region is freed, posted descriptors may still use its key for the rest. So the
 * region stays registered until no entry is left of it.
 */
struct ipoib_registration {
	struct ibv_mr *mr;
	unsigned int entries;
	unsigned int maps; /* how many ports were given it with dma_map; 0 for EAL's memory */
};

void
ipoib_memory_keys_init(struct ipoib_memory_keys *keys, struct ibv_pd *pd, const char *name)
{
	keys->pd = pd;
	keys->name = name;
	pthread_mutex_init(&keys->lock, NULL);
}

/*
 * Some hosts receive at the full rate only with relaxed PCIe ordering, and an adapter without it
 * ignores the flag. DPDK's net_mlx5 asks for it on all CPUs but these two, which gain nothing.
 */
static unsigned int
access_flags(void)
{
#ifdef RTE_ARCH_X86
	if (__builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell"))
		return IBV_ACCESS_LOCAL_WRITE;
#endif
	return IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING;
}

struct ibv_mr *
ipoib_memory_register(const struct ipoib_memory_keys *keys, void *start, size_t len)
{
	struct ibv_mr *mr = ibv_reg_mr(keys->pd, start, len, access_flags());

	if (mr == NULL)
		errno = -ipoib_log_pinning_failure(keys->name, "register memory", len, errno);
	return mr;
}

bool
ipoib_memory_keys_find(const struct ipoib_memory_keys *keys, uintptr_t start, size_t len,
		       struct ipoib_key_range *range)
{
	uint32_t count = __atomic_load_n(&keys->entry_count, __ATOMIC_RELAXED);

	for (uint32_t i = 0; i < count; i++) {
		struct ipoib_key_range candidate;

		IPOIB_LATCH_READ(&keys->entries[i].range, &candidate);
		if (ipoib_key_range_covers(&candidate, start, len)) {
			*range = candidate;
			return true;
		}
	}
	return false;
}

static bool
add_entry(struct ipoib_memory_keys *keys, struct ipoib_registration *registration, uintptr_t start,
	  uintptr_t end)
{
	const struct ipoib_key_range range = {start, end, registration->mr->lkey};
	uint32_t i = 0;

	while (i < keys->entry_count && keys->entries[i].registration != NULL)
		i++;
	if (i == IPOIB_MAX_KEY_RANGES) {
		IPOIB_LOG(ERR, keys->name,
			  "memory lies in more than %d pieces, and packets in the others will be "
			  "copied. Reserve it in one piece with EAL's --socket-mem",
			  IPOIB_MAX_KEY_RANGES);
		return false;
	}
	keys->entries[i].registration = registration;
	registration->entries++;
	IPOIB_LATCH_WRITE(&keys->entries[i].range, &range);
	if (i == keys->entry_count)
		__atomic_store_n(&keys->entry_count, i + 1, __ATOMIC_RELAXED);
	return true;
}

static void
drop_if_unused(struct ipoib_registration *registration)
{
	if (registration->entries != 0)
		return;
	ibv_dereg_mr(registration->mr);
	free(registration);
}

static int
add_registration(struct ipoib_memory_keys *keys, void *start, size_t len, unsigned int maps)
{
	struct ipoib_registration *registration = calloc(1, sizeof(*registration));
	bool added;

	if (registration == NULL)
		return -ENOMEM;
	registration->mr = ipoib_memory_register(keys, start, len);
	if (registration->mr == NULL) {
		int error = errno;

		free(registration);
		return -error;
	}
	registration->maps = maps;
	added = add_entry(keys, registration, (uintptr_t)start, (uintptr_t)start + len);
	drop_if_unused(registration);
	return added ? 0 : -ENOSPC;
}

static int
add_eal_memory(struct ipoib_memory_keys *keys, void *start, size_t len)
{
	struct ipoib_key_range range;
	int ret = 0;

	pthread_mutex_lock(&keys->lock);
	if (!ipoib_memory_keys_find(keys, (uintptr_t)start, len, &range))
		ret = add_registration(keys, start, len, 0);
	pthread_mutex_unlock(&keys->lock);
	return ret;
}

static void
cut_from_entry(struct ipoib_memory_keys *keys, struct ipoib_key_entry *entry, uintptr_t start,
	       uintptr_t end)
{
	struct ipoib_registration *registration = entry->registration;
	struct ipoib_key_range range;

	IPOIB_LATCH_READ(&entry->range, &range);
	if (range.end <= start || range.start >= end)
		return;
	if (range.start < start && range.end > end)
		add_entry(keys, registration, end, range.end);
	if (range.start < start) {
		range.end = start;
	} else if (range.end > end) {
		range.start = end;
	} else {
		range = (struct ipoib_key_range){0};
		entry->registration = NULL;
		registration->entries--;
	}
	IPOIB_LATCH_WRITE(&entry->range, &range);
	drop_if_unused(registration);
}

/* Mapped memory and EAL's may overlap, and each keeps its key when the other goes. */
static void
cut(struct ipoib_memory_keys *keys, const void *start, size_t len, bool mapped)
{
	for (uint32_t i = 0; i < keys->entry_count; i++) {
		struct ipoib_key_entry *entry = &keys->entries[i];

		if (entry->registration != NULL && (entry->registration->maps != 0) == mapped)
			cut_from_entry(keys, entry, (uintptr_t)start, (uintptr_t)start + len);
	}
	/* Release: the entries are cut before the generation tells lcores to read them again. */
	__atomic_store_n(&keys->generation, keys->generation + 1, __ATOMIC_RELEASE);
}

static struct ipoib_registration *
mapping_of(const struct ipoib_memory_keys *keys, const void *start, size_t len)
{
	for (uint32_t i = 0; i < keys->entry_count; i++) {
		struct ipoib_registration *registration = keys->entries[i].registration;
		struct ipoib_key_range range;

		IPOIB_LATCH_READ(&keys->entries[i].range, &range);
		if (registration != NULL && registration->maps != 0 &&
		    range.start == (uintptr_t)start && range.end - range.start == len)
			return registration;
	}
	return NULL;
}

int
ipoib_memory_keys_map(struct ipoib_memory_keys *keys, void *start, size_t len)
{
	struct ipoib_registration *mapping;
	int ret = 0;

	pthread_mutex_lock(&keys->lock);
	mapping = mapping_of(keys, start, len);
	if (mapping != NULL)
		mapping->maps++;
	else
		ret = add_registration(keys, start, len, 1);
	pthread_mutex_unlock(&keys->lock);
	return ret;
}

void
ipoib_memory_keys_unmap(struct ipoib_memory_keys *keys, const void *start, size_t len)
{
	struct ipoib_registration *mapping;

	pthread_mutex_lock(&keys->lock);
	mapping = mapping_of(keys, start, len);
	if (mapping != NULL && mapping->maps > 1)
		mapping->maps--;
	else
		cut(keys, start, len, true);
	pthread_mutex_unlock(&keys->lock);
}

static void
remove_eal_memory(struct ipoib_memory_keys *keys, const void *start, size_t len)
{
	pthread_mutex_lock(&keys->lock);
	cut(keys, start, len, false);
	pthread_mutex_unlock(&keys->lock);
}

static void
on_memory_event(enum rte_mem_event event, const void *start, size_t len, void *keys)
{
	/* A failure was logged. Packets in that memory are then copied, and counted. */
	if (event == RTE_MEM_EVENT_ALLOC)
		add_eal_memory(keys, RTE_PTR_ADD(start, 0), len);
	else
		remove_eal_memory(keys, start, len);
}

struct walk {
	struct ipoib_memory_keys *keys;
	int error;
};

static int
add_memseg_list(const struct rte_memseg_list *list, void *context)
{
	struct rte_fbarray *pages = RTE_PTR_ADD(&list->memseg_arr, 0);
	struct walk *walk = context;
	int next = 0;

	/* Memory that is external and no heap is the application's to announce, with dma_map. */
	if (list->external && !list->heap)
		return 0;
	while (walk->error == 0 && (next = rte_fbarray_find_next_used(pages, next)) >= 0) {
		const struct rte_memseg *first = rte_fbarray_get(pages, next);
		int count = rte_fbarray_find_contig_used(pages, next);

		walk->error = add_eal_memory(walk->keys, first->addr, count * list->page_sz);
		next += count;
	}
	return walk->error != 0;
}

int
ipoib_memory_keys_follow_eal(struct ipoib_memory_keys *keys)
{
	struct walk walk = {.keys = keys};

	if (keys->follows_eal)
		return 0;
	/* Events first, so that nothing slips between them and the walk. Fixed memory has none. */
	if (rte_mem_event_callback_register(EVENT_CALLBACK_NAME, on_memory_event, keys) != 0 &&
	    rte_errno != ENOTSUP && rte_errno != EEXIST) {
		IPOIB_LOG(ERR, keys->name, "cannot follow EAL's memory: %s",
			  rte_strerror(rte_errno));
		return -rte_errno;
	}
	rte_memseg_list_walk(add_memseg_list, &walk);
	keys->follows_eal = walk.error == 0;
	return walk.error;
}

void
ipoib_memory_keys_fini(struct ipoib_memory_keys *keys)
{
	rte_mem_event_callback_unregister(EVENT_CALLBACK_NAME, keys);
	cut(keys, NULL, SIZE_MAX, false);
	cut(keys, NULL, SIZE_MAX, true);
	pthread_mutex_destroy(&keys->lock);
}

int
ipoib_dma_area_create(struct ipoib_dma_area *area, const struct ipoib_memory_keys *keys, size_t len)
{
	/* Whole pages of its own, because verbs hides registered pages from forked children. */
	void *bytes = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		return ipoib_log_failure(keys->name, "allocate buffers", errno);
	area->mr = ipoib_memory_register(keys, bytes, len);
	if (area->mr == NULL) {
		int error = errno;

		munmap(bytes, len);
		return -error;
	}
	area->bytes = bytes;
	return 0;
}

void
ipoib_dma_area_destroy(struct ipoib_dma_area *area)
{
	size_t len;

	if (area->mr == NULL)
		return;
	len = area->mr->length;
	ibv_dereg_mr(area->mr);
	munmap(area->bytes, len);
	*area = (struct ipoib_dma_area){0};
}
