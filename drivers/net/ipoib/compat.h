/* SPDX-License-Identifier: BSD-3-Clause */

/* The one place for what differs between DPDK's versions, from 22.11 on. */

#ifndef IPOIB_COMPAT_H
#define IPOIB_COMPAT_H

#include <pthread.h>

#include <rte_lcore.h>
#include <rte_thread.h>
#include <rte_version.h>

#define IPOIB_DPDK_SINCE(year, month) (RTE_VERSION >= RTE_VERSION_NUM(year, month, 0, 0))

#if IPOIB_DPDK_SINCE(23, 3)
#define ipoib_tel_add_unsigned rte_tel_data_add_dict_uint
#else
#define ipoib_tel_add_unsigned rte_tel_data_add_dict_u64
#endif

#if IPOIB_DPDK_SINCE(23, 11)
typedef uint32_t ipoib_thread_result_t;
#else
typedef void *ipoib_thread_result_t;
#endif

/* Starts a thread on the CPUs that no lcore polls on, if there are any. */
static inline int
ipoib_control_thread_create(pthread_t *thread, const char *name,
			    ipoib_thread_result_t (*run)(void *), void *context)
{
#if IPOIB_DPDK_SINCE(23, 11)
	rte_thread_t created = {0};
	const int ret = rte_thread_create_control(&created, name, run, context);

	*thread = (pthread_t)created.opaque_id;
	return ret;
#else
	return rte_ctrl_thread_create(thread, name, NULL, run, context);
#endif
}

/* A list of packet types once ended with RTE_PTYPE_UNKNOWN. Now its length is an output. */
#if IPOIB_DPDK_SINCE(24, 3)
#define IPOIB_PTYPE_COUNT_PARAMETER , size_t *type_count
#define IPOIB_SET_PTYPE_COUNT(count) (*type_count = (count))
#else
#define IPOIB_PTYPE_COUNT_PARAMETER
#define IPOIB_SET_PTYPE_COUNT(count)
#endif

/* From 25.07 on, DPDK's build ignores version.map, and searches the sources for this word. */
#ifndef RTE_EXPORT_SYMBOL
#define RTE_EXPORT_SYMBOL(symbol)
#endif

/* The queues' statistics were part of the port's. Now they are an output that may be NULL. */
#if IPOIB_DPDK_SINCE(25, 11)
typedef struct eth_queue_stats ipoib_eth_queue_stats_t;
#define IPOIB_QUEUE_STATS_PARAMETER , ipoib_eth_queue_stats_t *queue_stats
#define IPOIB_QUEUE_STATS(stats) queue_stats
typedef int ipoib_rx_queue_count_t;
#else
typedef struct rte_eth_stats ipoib_eth_queue_stats_t;
#define IPOIB_QUEUE_STATS_PARAMETER
#define IPOIB_QUEUE_STATS(stats) stats
typedef uint32_t ipoib_rx_queue_count_t;
#endif

/* A bus's operations are now told their bus. */
#if IPOIB_DPDK_SINCE(26, 7)
#define IPOIB_BUS_PROBE_PARAMETERS struct rte_bus *bus __rte_unused
#define IPOIB_BUS_FIND_PARAMETER const struct rte_bus *bus __rte_unused,
#else
#define IPOIB_BUS_PROBE_PARAMETERS void
#define IPOIB_BUS_FIND_PARAMETER
#endif

#endif /* IPOIB_COMPAT_H */
