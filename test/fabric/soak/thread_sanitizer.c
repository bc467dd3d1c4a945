/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ThreadSanitizer cannot see the locks and rings inside DPDK's libraries, which were built without
 * it. This shows it the order that they give, and no more. These functions stand in front of
 * theirs.
 */

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_malloc.h>
#include <rte_mempool.h>
#include <rte_vect.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

const char *__tsan_default_suppressions(void);
void __tsan_acquire(void *place);
void __tsan_release(void *place);

static pthread_mutex_t heap_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
/* The driver has one kind of alarm. */
static _Atomic rte_eal_alarm_callback alarm_callback;

/*
 * The adapter's copies stand for DMA, and its lock would order what no real adapter does. A ring's
 * count is read with volatile loads, and is only ever a hint.
 */
const char *
__tsan_default_suppressions(void)
{
	return "called_from_lib:libsoftib.so\nrace_top:rte_ring_count\n";
}

static int
enqueue(struct rte_mempool *pool, void *const *objects, unsigned int count)
{
	return rte_ring_mp_enqueue_bulk(pool->pool_data, objects, count, NULL) != 0 ? 0 : -ENOBUFS;
}

static int
dequeue(struct rte_mempool *pool, void **objects, unsigned int count)
{
	return rte_ring_mc_dequeue_bulk(pool->pool_data, objects, count, NULL) != 0 ? 0 : -ENOBUFS;
}

int
rte_eal_init(int argc, char **argv)
{
	const int ret = REAL(rte_eal_init)(argc, argv);

	for (uint32_t i = 0; i < rte_mempool_ops_table.num_ops; i++) {
		struct rte_mempool_ops *ops = &rte_mempool_ops_table.ops[i];

		if (strcmp(ops->name, "ring_mp_mc") == 0) {
			ops->enqueue = enqueue;
			ops->dequeue = dequeue;
		}
	}
	/* The vector loops read table entries with 16-byte loads, which C cannot call atomic. */
	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_DISABLED);
	return ret;
}

static void
run_alarm(void *argument)
{
	__tsan_acquire(argument);
	atomic_load_explicit(&alarm_callback, memory_order_relaxed)(argument);
	__tsan_release(argument);
}

int
rte_eal_alarm_set(uint64_t delay, rte_eal_alarm_callback callback, void *argument)
{
	atomic_store_explicit(&alarm_callback, callback, memory_order_relaxed);
	__tsan_release(argument);
	return REAL(rte_eal_alarm_set)(delay, run_alarm, argument);
}

int
rte_eal_alarm_cancel(rte_eal_alarm_callback callback __rte_unused, void *argument)
{
	const int ret = REAL(rte_eal_alarm_cancel)(run_alarm, argument);

	__tsan_acquire(argument);
	return ret;
}

/* A block that one thread has freed may go to any other, also as part of a pool. */
void *
rte_malloc_socket(const char *type, size_t size, unsigned int align, int socket)
{
	void *block;

	pthread_mutex_lock(&heap_lock);
	block = REAL(rte_malloc_socket)(type, size, align, socket);
	pthread_mutex_unlock(&heap_lock);
	return block;
}

void
rte_free(void *block)
{
	pthread_mutex_lock(&heap_lock);
	REAL(rte_free)(block);
	pthread_mutex_unlock(&heap_lock);
}

const struct rte_memzone *
rte_memzone_reserve_aligned(const char *name, size_t len, int socket, unsigned int flags,
			    unsigned int align)
{
	const struct rte_memzone *zone;

	pthread_mutex_lock(&heap_lock);
	zone = REAL(rte_memzone_reserve_aligned)(name, len, socket, flags, align);
	pthread_mutex_unlock(&heap_lock);
	return zone;
}

const struct rte_memzone *
rte_memzone_reserve(const char *name, size_t len, int socket, unsigned int flags)
{
	return rte_memzone_reserve_aligned(name, len, socket, flags, RTE_CACHE_LINE_SIZE);
}
