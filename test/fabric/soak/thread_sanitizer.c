/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ThreadSanitizer cannot see the locks and rings inside DPDK's libraries, which were built without
 * it. This shows it the order that they give, and no more. The linker sends the calls here.
 */

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_malloc.h>
#include <rte_mempool.h>
#include <rte_vect.h>

#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name

WRAPPED(rte_eal_init);
WRAPPED(rte_eal_alarm_set);
WRAPPED(rte_eal_alarm_cancel);
WRAPPED(rte_zmalloc_socket);
WRAPPED(rte_free);
const char *__tsan_default_suppressions(void);
void __tsan_acquire(void *place);
void __tsan_release(void *place);

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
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
__wrap_rte_eal_init(int argc, char **argv)
{
	const int ret = __real_rte_eal_init(argc, argv);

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
__wrap_rte_eal_alarm_set(uint64_t delay, rte_eal_alarm_callback callback, void *argument)
{
	atomic_store_explicit(&alarm_callback, callback, memory_order_relaxed);
	__tsan_release(argument);
	return __real_rte_eal_alarm_set(delay, run_alarm, argument);
}

int
__wrap_rte_eal_alarm_cancel(rte_eal_alarm_callback callback __rte_unused, void *argument)
{
	const int ret = __real_rte_eal_alarm_cancel(run_alarm, argument);

	__tsan_acquire(argument);
	return ret;
}

void *
__wrap_rte_zmalloc_socket(const char *type, size_t size, unsigned int align, int socket)
{
	void *block;

	pthread_mutex_lock(&heap_lock);
	block = __real_rte_zmalloc_socket(type, size, align, socket);
	pthread_mutex_unlock(&heap_lock);
	return block;
}

void
__wrap_rte_free(void *block)
{
	pthread_mutex_lock(&heap_lock);
	__real_rte_free(block);
	pthread_mutex_unlock(&heap_lock);
}
