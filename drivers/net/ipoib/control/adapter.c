/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "control/adapter.h"
#include "shared/log.h"

static LIST_HEAD(, ipoib_adapter) adapters = LIST_HEAD_INITIALIZER(adapters);
static pthread_mutex_t adapters_lock = PTHREAD_MUTEX_INITIALIZER;

/* Otherwise libibverbs leaks each object that is destroyed after its adapter was removed. */
RTE_INIT(allow_destroy_after_removal)
{
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 0);
}

/*
 * libmlx5 copies a whole WQE into a doorbell register, under a lock that the lcores do not take
 * when they ring the same one. A thread domain has a register to itself. An adapter may have none.
 */
static int
create_control_domain(struct ipoib_adapter *adapter)
{
	struct ibv_parent_domain_init_attr parent = {.pd = adapter->pd};

	adapter->control_td = ibv_alloc_td(adapter->context, &(struct ibv_td_init_attr){0});
	if (adapter->control_td == NULL)
		return errno == ENOMEM
			       ? ipoib_log_failure(adapter->name, "create a thread domain", errno)
			       : 0;
	parent.td = adapter->control_td;
	adapter->control_pd = ibv_alloc_parent_domain(adapter->context, &parent);
	return adapter->control_pd != NULL
		       ? 0
		       : ipoib_log_failure(adapter->name, "create a thread domain", errno);
}

static int
open_verbs(struct ipoib_adapter *adapter)
{
	int ret;

	adapter->context = ipoib_rdma_device_open(adapter->device);
	if (adapter->context == NULL)
		return ipoib_log_failure(adapter->name, "open the device", errno);
	adapter->pd = ibv_alloc_pd(adapter->context);
	if (adapter->pd == NULL)
		return ipoib_log_failure(adapter->name, "allocate a protection domain", errno);
	ipoib_memory_keys_init(&adapter->memory, adapter->pd, adapter->name);
	adapter->completions = ibv_create_comp_channel(adapter->context);
	if (adapter->completions == NULL)
		return ipoib_log_failure(adapter->name, "create a completion channel", errno);
	ret = ipoib_ib_port_read(adapter->context, adapter->port_number, &adapter->port);
	return ret == 0 ? 0 : ipoib_log_failure(adapter->name, "read the port's state", -ret);
}

static void
destroy(struct ipoib_adapter *adapter)
{
	ipoib_event_loop_stop(adapter);
	ipoib_sa_agent_close(adapter);
	if (adapter->leaves.claims_fd >= 0)
		close(adapter->leaves.claims_fd);
	if (adapter->completions != NULL)
		ibv_destroy_comp_channel(adapter->completions);
	if (adapter->control_pd != NULL)
		ibv_dealloc_pd(adapter->control_pd);
	if (adapter->control_td != NULL)
		ibv_dealloc_td(adapter->control_td);
	if (adapter->pd != NULL) {
		ipoib_memory_keys_fini(&adapter->memory);
		ibv_dealloc_pd(adapter->pd);
	}
	if (adapter->context != NULL)
		ibv_close_device(adapter->context);
	rte_free(adapter->counters);
	free(adapter);
}

static int
create(const struct ipoib_rdma_port *port, struct ipoib_adapter **created)
{
	struct ipoib_adapter *adapter = calloc(1, sizeof(*adapter));
	int ret;

	if (adapter == NULL)
		return -ENOMEM;
	rte_strlcpy(adapter->device, port->device, sizeof(adapter->device));
	snprintf(adapter->name, sizeof(adapter->name), "%s port %u", port->device, port->number);
	adapter->port_number = port->number;
	adapter->is_mlx4 = port->is_mlx4;
	adapter->umad_fd = -1;
	adapter->leaves.claims_fd = -1;
	adapter->counters = rte_zmalloc("ipoib_counters", sizeof(*adapter->counters), 0);
	ret = adapter->counters != NULL
		      ? open_verbs(adapter)
		      : ipoib_log_heap_failure(adapter->name, "allocate counters");
	if (ret == 0)
		ret = create_control_domain(adapter);
	if (ret == 0)
		ret = ipoib_sa_agent_open(adapter);
	if (ret == 0) {
		adapter->leaves.claims_fd = ipoib_claims_open(adapter);
		ret = RTE_MIN(adapter->leaves.claims_fd, 0);
	}
	if (ret == 0) {
		ret = ipoib_event_loop_start(adapter);
		if (ret != 0)
			ipoib_log_failure(adapter->name, "start the control thread", -ret);
	}
	if (ret != 0) {
		destroy(adapter);
		return ret;
	}
	LIST_INSERT_HEAD(&adapters, adapter, entry);
	*created = adapter;
	return 0;
}

int
ipoib_adapter_get(const struct ipoib_rdma_port *port, struct ipoib_adapter **found)
{
	struct ipoib_adapter *adapter;
	int ret = 0;

	pthread_mutex_lock(&adapters_lock);
	LIST_FOREACH(adapter, &adapters, entry)
		if (strcmp(adapter->device, port->device) == 0 &&
		    adapter->port_number == port->number &&
		    !__atomic_load_n(&adapter->failed, __ATOMIC_RELAXED))
			break;
	if (adapter == NULL)
		ret = create(port, &adapter);
	if (adapter != NULL)
		adapter->users++;
	pthread_mutex_unlock(&adapters_lock);
	*found = adapter;
	return ret;
}

void
ipoib_adapter_put(struct ipoib_adapter *adapter)
{
	if (adapter == NULL)
		return;
	pthread_mutex_lock(&adapters_lock);
	if (--adapter->users == 0) {
		LIST_REMOVE(adapter, entry);
		ipoib_leaves_finish(adapter);
		destroy(adapter);
	}
	pthread_mutex_unlock(&adapters_lock);
}
