/* SPDX-License-Identifier: BSD-3-Clause */

/* The one place for DPDK calls that differ between its versions. */

#ifndef IPOIB_COMPAT_H
#define IPOIB_COMPAT_H

#include <pthread.h>

#include <rte_lcore.h>
#include <rte_telemetry.h>
#include <rte_version.h>

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
#error "net_ipoib needs DPDK 22.11 to 23.07: later ones have another API for control threads"
#endif

#if RTE_VERSION >= RTE_VERSION_NUM(23, 3, 0, 0)
#define ipoib_tel_add_unsigned rte_tel_data_add_dict_uint
#else
#define ipoib_tel_add_unsigned rte_tel_data_add_dict_u64
#endif

/* Starts a thread on the CPUs that no lcore polls on, if there are any. */
static inline int
ipoib_control_thread_create(pthread_t *thread, const char *name, void *(*run)(void *),
			    void *context)
{
	return rte_ctrl_thread_create(thread, name, NULL, run, context);
}

#endif /* IPOIB_COMPAT_H */
