/* SPDX-License-Identifier: BSD-3-Clause */

/* The gateway's calls that DPDK changed in 23.11. */

#ifndef FWD_DPDK_COMPAT_H
#define FWD_DPDK_COMPAT_H

#include <pthread.h>

#include <rte_lcore.h>
#include <rte_thread.h>
#include <rte_version.h>

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)

typedef uint32_t thread_result_t;

static inline int
control_thread_create(pthread_t *thread, const char *name, rte_thread_func run, void *context)
{
	rte_thread_t created = {0};
	const int ret = rte_thread_create_control(&created, name, run, context);

	*thread = (pthread_t)created.opaque_id;
	return ret;
}

#else

typedef void *thread_result_t;

#define control_thread_create(thread, name, run, context) \
	rte_ctrl_thread_create(thread, name, NULL, run, context)
#define rte_eth_bond_member_add rte_eth_bond_slave_add
#define rte_eth_bond_member_remove rte_eth_bond_slave_remove
#define rte_eth_bond_members_get rte_eth_bond_slaves_get
#define rte_eth_bond_active_members_get rte_eth_bond_active_slaves_get
#define rte_eth_bond_8023ad_member_info rte_eth_bond_8023ad_slave_info

#endif

#endif /* FWD_DPDK_COMPAT_H */
