/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/worker.h"

#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "datapath/burst.h"
#include "datapath/capture.h"
#include "datapath/forward.h"
#include "datapath/idle.h"
#include "datapath/relay.h"
#include "datapath/transmit.h"
#include "eal.h"
#include "resolver/resolver.h"
#include "tables/neighbor_index.h"

#define ERROR_BURST 50
/* Reading the clock costs as much as forwarding several packets, and these take microseconds. */
#define BUSY_ROUNDS_PER_TICK 32

uint64_t
worker_clock(void)
{
	return rte_get_tsc_cycles() / (rte_get_tsc_hz() / MS_PER_S);
}

struct worker *
worker_create(struct gateway *gateway, unsigned int index, unsigned int lcore)
{
	struct worker *worker =
		rte_zmalloc_socket("worker", sizeof(*worker), 0, rte_lcore_to_socket_id(lcore));

	if (worker == NULL)
		worker = rte_zmalloc("worker", sizeof(*worker), 0);
	if (worker != NULL)
		worker->to_resolver = resolver_ring_create(index);
	if (worker == NULL || worker->to_resolver == NULL) {
		rte_free(worker);
		eal_out_of_memory("the lcores' state");
		return NULL;
	}
	worker->gateway = gateway;
	worker->index = index;
	worker->lcore = lcore;
	worker->now = worker_clock();
	worker->resolver_due = UINT64_MAX;
	worker->ipoib_layout = gateway->ipoib_layout;
	worker->examine_ipv4 = burst_ipv4_path()->examine;
	if (idle_init(&worker->idle) < 0) {
		worker_free(worker);
		return NULL;
	}
	return worker;
}

void
worker_free(struct worker *worker)
{
	for (unsigned int i = 0; i < worker->sender_count; i++)
		rte_pktmbuf_free_bulk(worker->senders[i]->backlog, worker->senders[i]->count);
	relay_queue_free(&worker->relay);
	resolver_ring_free(worker->to_resolver);
	idle_fini(&worker->idle);
	rte_free(worker);
}

struct counters
workers_total(const struct gateway *gateway, const struct iface *iface)
{
	struct counters total = {0};

	for (unsigned int i = 0; i < gateway->worker_count; i++)
		counters_accumulate(&total, &gateway->workers[i]->ifaces[iface->index].counters);
	if (gateway->host_queues != NULL)
		total.drops[DROP_HOST_DOWN] = __atomic_load_n(
			&gateway->host_queues->refused[iface->index], __ATOMIC_RELAXED);
	return total;
}

static void
adopt_port(struct worker *worker, const struct plan *plan, const struct plan_port *attached)
{
	struct port *port = attached->port;
	struct worker_port *tx = &worker->ports[port->index];

	tx->port = port;
	tx->queue = worker->index % port->tx_queues;
	tx->keeps_alive = port->is_bond && port->rx_workers[0] == worker->index;
	worker->senders[worker->sender_count++] = tx;
	for (uint16_t queue = 0; queue < port->rx_queues; queue++) {
		if (port->rx_workers[queue] != worker->index)
			continue;
		worker->queues[worker->queue_count++] = (struct worker_queue){
			.port_id = port->id,
			.queue = queue,
			.port = port,
			.in = attached->vlans == NULL ? &worker->ifaces[attached->first->index]
						      : NULL,
			.is_sampled = queue == 0 && resolver_needs_samples(plan, attached->first),
		};
	}
}

static void
adopt_iface(struct worker *worker, const struct plan *plan, const struct iface *iface,
	    struct worker_iface *own)
{
	struct host_queues *queues = gateway_host_queues(worker->gateway);

	if (iface->config != NULL && own->iface != NULL && own->iface->config == NULL) {
		own->counters = (struct counters){0};
		if (queues != NULL)
			__atomic_store_n(&queues->refused[iface->index], 0, __ATOMIC_RELAXED);
	}
	own->iface = iface;
	own->tx = NULL;
	if (iface->config == NULL || iface->port == NULL)
		return;
	own->tx = &worker->ports[iface->port->index];
	relay_adopt(own);
	fair_limiter_set(&own->error_limiter, plan->config->icmp_error_rate, ERROR_BURST);
	fair_limiter_set(&own->too_big_limiter, plan->config->icmp_error_rate, UINT32_MAX);
	own->framing = iface->framing;
	own->templates[0] = link_template(worker, iface, RTE_ETHER_TYPE_IPV4);
	own->templates[1] = link_template(worker, iface, RTE_ETHER_TYPE_IPV6);
	own->examiner = (struct examiner){
		.adjacencies = plan->adjacencies,
		.ipv4 = iface->routes->ipv4,
		.sources = &plan->sources[iface->index],
		.own_hops = route_hop_values(plan, iface->index),
		.ipv4_limit = iface->routes->ipv4_limit,
		.unusual_flags = iface->framing == FRAMING_IPOIB ? worker->ipoib_layout.rx_multicast
								 : RTE_MBUF_F_RX_VLAN_STRIPPED,
		.mac = iface->port->mac,
		.is_ipoib = iface->framing == FRAMING_IPOIB,
		.has_ipv6 = iface->has_ipv6,
		.ipv6 = iface->routes->ipv6,
		.targets = plan->targets,
		.neighbors = worker->neighbors,
	};
}

void
worker_adopt(struct worker *worker)
{
	struct plan *plan = gateway_plan(worker->gateway);

	for (unsigned int i = 0; i < worker->sender_count; i++) {
		if (plan->ports[worker->senders[i]->port->index].port == NULL)
			transmit_abandon(worker, worker->senders[i], 0, DROP_LINK_DOWN);
	}
	worker->sender_count = 0;
	worker->queue_count = 0;
	for (unsigned int i = 0; i < RTE_DIM(plan->ports); i++) {
		if (plan->ports[i].port != NULL)
			adopt_port(worker, plan, &plan->ports[i]);
	}
	worker->neighbors = neighbor_table_index(worker->gateway->neighbors);
	worker->clamps_mss = plan->config->mss_ceiling != 0;
	for (unsigned int i = 0; i < IFACE_SLOTS; i++)
		adopt_iface(worker, plan, &plan->ifaces[i], &worker->ifaces[i]);
	/* Orders every use of the former plan before the store that lets it be freed. */
	__atomic_store_n(&worker->plan, plan, __ATOMIC_RELEASE);
}

static inline unsigned int
receive(struct worker *worker, struct worker_queue *queue)
{
	struct rte_mbuf *frames[BURST_SIZE];
	uint16_t count = rte_eth_rx_burst(queue->port_id, queue->queue, frames, BURST_SIZE);

	if (count == 0)
		return 0;
	if (unlikely(port_capture(queue->port) != NULL))
		capture_frames(worker, queue->port, frames, count, false);
	/* One burst a millisecond is enough to find the busy hosts soon. */
	if (unlikely(queue->is_sampled) && queue->sampled_at != worker->now) {
		queue->sampled_at = worker->now;
		resolver_sample_first_queue(worker, queue->in, frames, count);
	}
	if (queue->in != NULL)
		forward_burst(worker, queue->in, frames, count);
	else
		forward_tagged_burst(worker, &worker->plan->ports[queue->port->index], frames,
				     count);
	return count;
}

bool
worker_round(struct worker *worker)
{
	struct gateway *gateway = worker->gateway;
	unsigned int work = 0;

	if (unlikely(gateway_plan(gateway) != worker->plan))
		worker_adopt(worker);
	for (unsigned int i = 0; i < worker->queue_count; i++)
		work += receive(worker, &worker->queues[i]);
	if (unlikely(worker->relay.count > 0 && worker->relay.reviewed != worker->now))
		relay_review(worker);
	if (unlikely(worker->reassembly.count > 0))
		reassembly_expire(worker);
	if (unlikely(worker->has_submitted)) {
		worker->has_submitted = false;
		resolver_notify(gateway);
	}
	if (worker->index == RESOLVER_WORKER &&
	    unlikely(resolver_has_news(gateway) || worker->now >= worker->resolver_due))
		work += resolver_poll(gateway->resolver);
	for (unsigned int i = 0; i < worker->sender_count; i++) {
		if (worker->senders[i]->count > 0 || unlikely(worker->senders[i]->keeps_alive))
			transmit_flush(worker, worker->senders[i]);
	}
	return work > 0;
}

void
worker_run(struct worker *worker)
{
	struct gateway *gateway = worker->gateway;
	unsigned int busy_rounds = 0;

	rte_rcu_qsbr_thread_register(gateway->rcu, worker->index);
	rte_rcu_qsbr_thread_online(gateway->rcu, worker->index);
	while (!gateway_is_stopping(gateway)) {
		if (busy_rounds++ % BUSY_ROUNDS_PER_TICK == 0)
			worker->now = worker_clock();
		if (worker_round(worker)) {
			worker->idle.rounds = 0;
		} else if (!worker->plan->config->spin) {
			idle_rest(worker);
			busy_rounds = 0;
		}
		rte_rcu_qsbr_quiescent(gateway->rcu, worker->index);
	}
	rte_rcu_qsbr_thread_offline(gateway->rcu, worker->index);
	rte_rcu_qsbr_thread_unregister(gateway->rcu, worker->index);
}
