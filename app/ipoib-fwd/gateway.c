/* SPDX-License-Identifier: BSD-3-Clause */

#include "gateway.h"

#include <stdlib.h>

#include <rte_launch.h>
#include <rte_malloc.h>

#include "datapath/resolver.h"
#include "datapath/worker.h"
#include "eal.h"
#include "log.h"

static int
create_tables(struct gateway *gateway)
{
	gateway->rcu = rte_zmalloc("rcu", rte_rcu_qsbr_get_memsize(RTE_MAX_LCORE), 0);
	if (gateway->rcu == NULL || rte_rcu_qsbr_init(gateway->rcu, RTE_MAX_LCORE) != 0)
		return eal_out_of_memory("the lcores' state");
	gateway->resolver = resolver_create(gateway);
	if (gateway->resolver == NULL)
		return eal_out_of_memory("the lcores' state");
	gateway->neighbors = neighbor_table_create(&gateway->config->neighbors, gateway->rcu,
						   &resolver_neighbor_ops, gateway->resolver);
	if (gateway->neighbors == NULL)
		return eal_out_of_memory("the neighbour table");
	gateway->routes = route_table_create("main", gateway->config, gateway->neighbors);
	if (gateway->routes == NULL)
		return eal_out_of_memory("the routing table");
	for (unsigned int i = 0; i < gateway->iface_count; i++)
		gateway->ifaces[i].routes = gateway->routes;
	return 0;
}

static int
create_workers(struct gateway *gateway)
{
	unsigned int lcore;

	RTE_LCORE_FOREACH(lcore) {
		struct worker *worker = worker_create(gateway, gateway->worker_count, lcore);

		if (worker == NULL)
			return eal_out_of_memory("the lcores' state");
		gateway->workers[gateway->worker_count++] = worker;
	}
	return 0;
}

struct gateway *
gateway_create(const struct config *config)
{
	struct gateway *gateway = calloc(1, sizeof(*gateway));

	if (gateway == NULL) {
		log_line("out of memory");
		return NULL;
	}
	gateway->config = config;
	gateway->iface_count = config->iface_count;
	for (unsigned int i = 0; i < config->iface_count; i++) {
		gateway->ifaces[i] = (struct iface){
			.config = &config->ifaces[i],
			.type = config->ifaces[i].type,
			.index = i,
			.port_id = RTE_MAX_ETHPORTS,
		};
	}
	if (create_workers(gateway) < 0 || create_tables(gateway) < 0) {
		gateway_free(gateway);
		return NULL;
	}
	return gateway;
}

void
gateway_free_datapath(struct gateway *gateway)
{
	route_table_free(gateway->routes);
	gateway->routes = NULL;
	neighbor_table_free(gateway->neighbors);
	gateway->neighbors = NULL;
	while (gateway->worker_count > 0)
		worker_free(gateway->workers[--gateway->worker_count]);
}

void
gateway_free(struct gateway *gateway)
{
	gateway_free_datapath(gateway);
	rte_free(gateway->resolver);
	rte_free(gateway->rcu);
	free(gateway);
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
