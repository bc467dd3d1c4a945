/* SPDX-License-Identifier: BSD-3-Clause */

#include "gateway.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_launch.h>
#include <rte_malloc.h>

#include "check/device.h"
#include "datapath/idle.h"
#include "eal.h"
#include "log.h"
#include "ports/monitor.h"
#include "resolver/resolver.h"
#include "tables/readdress.h"

#define INSTALL_POLL_US 500

static int
create_lcore_state(struct gateway *gateway)
{
	unsigned int lcore;

	RTE_LCORE_FOREACH(lcore) {
		struct worker *worker = worker_create(gateway, gateway->worker_count, lcore);

		if (worker == NULL)
			return -1;
		gateway->workers[gateway->worker_count++] = worker;
	}
	gateway->rcu = rte_zmalloc("rcu", rte_rcu_qsbr_get_memsize(RTE_MAX_LCORE), 0);
	gateway->resolver = resolver_create(gateway);
	if (gateway->rcu == NULL || rte_rcu_qsbr_init(gateway->rcu, RTE_MAX_LCORE) != 0 ||
	    gateway->resolver == NULL)
		return eal_out_of_memory("the lcores' state");
	gateway->neighbors = neighbor_table_create(&gateway->config->neighbors, gateway->rcu,
						   &resolver_neighbor_ops, gateway->resolver);
	return gateway->neighbors == NULL ? eal_out_of_memory("the neighbour table") : 0;
}

int
gateway_need_host_queues(struct gateway *gateway)
{
	/* Orders the queues' set-up before the store that shows them to the lcores. */
	if (gateway->host_queues == NULL)
		__atomic_store_n(&gateway->host_queues, host_queues_create(), __ATOMIC_RELEASE);
	return gateway->host_queues != NULL ? 0 : -1;
}

struct plan *
gateway_new_plan(struct gateway *gateway, const struct config *config)
{
	if (config_find_twin(config, NULL) != NULL && gateway_need_host_queues(gateway) < 0)
		return NULL;
	return plan_create(config, &gateway->mirror, gateway_plan(gateway));
}

int
gateway_attach_ports(struct gateway *gateway, struct plan *plan, const bool *left_out)
{
	for (unsigned int i = 0; i < plan->config->port_count; i++) {
		struct port *port = port_find(gateway, &plan->config->ports[i]);

		if (port != NULL && (left_out == NULL || !left_out[port->index]) &&
		    plan_attach(plan, i, port) < 0)
			return log_failure("out of memory");
	}
	return 0;
}

static bool
all_use(const struct gateway *gateway, const struct plan *plan)
{
	for (unsigned int i = 0; i < gateway->worker_count; i++) {
		if (worker_plan(gateway->workers[i]) != plan)
			return false;
	}
	return true;
}

struct plan *
gateway_install(struct gateway *gateway, struct plan *plan)
{
	struct plan *former;

	gateway_lock(gateway);
	former = gateway_plan(gateway);
	/* An address may have moved while the plan was being built. */
	if (gateway->newest_addresses != NULL)
		plan = plan_readdress(plan, gateway->newest_addresses);
	for (unsigned int i = 0; i < RTE_DIM(plan->ports); i++) {
		if (plan->ports[i].port != NULL)
			plan->ports[i].port->config =
				&plan->written->ports[plan->ports[i].first->config->port];
	}
	monitor_update_groups(former, plan);
	resolver_offer_plan(gateway->resolver, plan);
	while (!all_use(gateway, plan)) {
		for (unsigned int i = 0; i < gateway->worker_count; i++) {
			if (gateway->running)
				idle_wake(gateway->workers[i]);
			else
				worker_round(gateway->workers[i]);
		}
		if (gateway->running)
			rte_delay_us_sleep(INSTALL_POLL_US);
	}
	gateway_unlock(gateway);
	return former;
}

void
gateway_await_lcores(struct gateway *gateway)
{
	uint64_t token = rte_rcu_qsbr_start(gateway->rcu);

	/* The library's own wait would spin, perhaps on an lcore's CPU. */
	while (rte_rcu_qsbr_check(gateway->rcu, token, false) == 0)
		rte_delay_us_sleep(INSTALL_POLL_US);
}

static int
start(struct gateway *gateway)
{
	const struct config *config = gateway->config;
	const struct config_port *ports[CONFIG_MAX_PORTS];
	struct plan *plan;

	if (rte_pmd_ipoib_mbuf_layout_get(&gateway->ipoib_layout) < 0)
		return log_failure("mbufs have no room left for the IPoIB driver's fields");
	for (unsigned int i = 0; i < config->port_count; i++)
		ports[i] = &config->ports[i];
	if (create_lcore_state(gateway) < 0)
		return -1;
	if (ports_open(gateway, ports, config->port_count) < 0) {
		const struct finding cause = device_explain(ports, config->port_count);

		return cause.verdict == FAULT ? log_failure("%s", cause.text) : -1;
	}
	plan = gateway_new_plan(gateway, config);
	if (plan == NULL || gateway_attach_ports(gateway, plan, NULL) < 0) {
		plan_free(plan);
		return -1;
	}
	gateway_install(gateway, plan);
	monitor_poll(gateway);
	return 0;
}

struct gateway *
gateway_create(struct config *config)
{
	struct gateway *gateway = rte_zmalloc("gateway", sizeof(*gateway), 0);

	if (gateway == NULL) {
		eal_out_of_memory("the gateway's state");
		config_free(config);
		return NULL;
	}
	gateway->config = config;
	gateway->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	gateway->port_events = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (start(gateway) < 0) {
		gateway_free(gateway);
		return NULL;
	}
	return gateway;
}

unsigned int
gateway_free(struct gateway *gateway)
{
	unsigned int missing;

	/* Peer handles end with their ports, and ports wake workers until closed. */
	neighbor_table_free(gateway->neighbors);
	for (unsigned int i = 0; i < RTE_DIM(gateway->ports); i++) {
		if (gateway->ports[i].is_open)
			port_close(&gateway->ports[i]);
	}
	for (unsigned int i = 0; i < gateway->worker_count; i++)
		worker_free(gateway->workers[i]);
	missing = pools_free(&gateway->pools);
	resolver_free(gateway->resolver);
	plan_free(gateway->plan);
	config_free(gateway->config);
	mirror_clear_routes(&gateway->mirror.routes);
	host_queues_free(gateway->host_queues);
	if (gateway->port_events >= 0)
		close(gateway->port_events);
	rte_free(gateway->rcu);
	rte_free(gateway);
	return missing;
}

static int
run_lcore(void *context)
{
	struct gateway *gateway = context;

	for (unsigned int i = 0; i < gateway->worker_count; i++) {
		if (gateway->workers[i]->lcore == rte_lcore_id())
			worker_run(gateway->workers[i]);
	}
	return 0;
}

void
gateway_run(struct gateway *gateway)
{
	rte_eal_mp_remote_launch(run_lcore, gateway, CALL_MAIN);
	rte_eal_mp_wait_lcore();
}

void
gateway_stop(struct gateway *gateway)
{
	__atomic_store_n(&gateway->stopping, true, __ATOMIC_RELAXED);
	for (unsigned int i = 0; i < gateway->worker_count; i++)
		idle_wake(gateway->workers[i]);
}
