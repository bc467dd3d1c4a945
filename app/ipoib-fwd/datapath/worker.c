/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/worker.h"

#include <rte_cycles.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "datapath/forward.h"
#include "datapath/icmp.h"
#include "datapath/resolver.h"
#include "datapath/target.h"

/* A port that takes nothing for this long is stuck, and what waits for it has become useless. */
#define TX_PATIENCE_MS 1000
#define IDLE_ROUNDS_BEFORE_SLEEP 64
#define FIRST_SLEEP_US 16
#define LONGEST_SLEEP_US 1000

struct backoff {
	unsigned int idle_rounds;
	unsigned int sleep_us;
};

uint64_t
worker_clock(void)
{
	return rte_get_timer_cycles() / (rte_get_timer_hz() / MS_PER_S);
}

struct worker *
worker_create(struct gateway *gateway, unsigned int index, unsigned int lcore)
{
	size_t size = sizeof(struct worker) + gateway->iface_count * sizeof(struct worker_iface);
	struct worker *worker = rte_zmalloc_socket("worker", size, 0, SOCKET_ID_ANY);

	if (worker == NULL)
		return NULL;
	worker->gateway = gateway;
	worker->index = index;
	worker->lcore = lcore;
	for (unsigned int i = 0; i < gateway->iface_count; i++) {
		worker->ifaces[i].iface = &gateway->ifaces[i];
		worker->ifaces[i].is_ipoib = gateway->ifaces[i].type == LINK_IPOIB;
	}
	icmp_limit_init(worker);
	worker->to_resolver = resolver_ring_create(index);
	if (worker->to_resolver == NULL) {
		rte_free(worker);
		return NULL;
	}
	return worker;
}

void
worker_free(struct worker *worker)
{
	for (unsigned int i = 0; i < worker->gateway->iface_count; i++)
		rte_pktmbuf_free_bulk(worker->ifaces[i].tx_backlog, worker->ifaces[i].tx_count);
	resolver_ring_free(worker->to_resolver);
	rte_free(worker);
}

void
workers_attach_ports(struct gateway *gateway)
{
	unsigned int first = 0; /* the worker that gets the next port's first queue */

	for (unsigned int i = 0; i < gateway->iface_count; i++) {
		const struct iface *iface = &gateway->ifaces[i];

		for (unsigned int turn = 0; turn < gateway->worker_count; turn++) {
			struct worker *worker =
				gateway->workers[(first + turn) % gateway->worker_count];
			struct worker_iface *port = &worker->ifaces[i];

			worker->ipoib_layout = gateway->ipoib_layout;
			port->mac = iface->mac;
			port->queue = turn % iface->queue_count;
			port->receives = turn < iface->queue_count;
		}
		first += iface->queue_count;
	}
}

/* Says how many packets the port took: none, if another lcore is using the queue. */
static uint16_t
offer_backlog(struct worker_iface *out)
{
	const struct iface *iface = out->iface;
	rte_spinlock_t *lock = iface->tx_locks != NULL ? &iface->tx_locks[out->queue].lock : NULL;
	uint16_t sent = 0, taken;

	if (lock != NULL && !rte_spinlock_trylock(lock))
		return 0;
	do {
		taken = rte_eth_tx_burst(iface->port_id, out->queue, out->tx_backlog + sent,
					 out->tx_count - sent);
		sent += taken;
	} while (taken > 0 && sent < out->tx_count);
	if (lock != NULL)
		rte_spinlock_unlock(lock);
	return sent;
}

void
worker_flush(struct worker *worker, struct worker_iface *out)
{
	uint16_t sent;

	if (out->tx_count == 0)
		return;
	sent = offer_backlog(out);
	if (likely(sent > 0)) {
		counter_add(&out->counters.events[COUNT_TX_PACKETS], sent);
		out->tx_count -= sent;
		out->tx_deadline = 0;
		for (uint16_t i = 0; i < out->tx_count; i++)
			out->tx_backlog[i] = out->tx_backlog[sent + i];
	} else if (out->tx_deadline == 0) {
		out->tx_deadline = worker->now + TX_PATIENCE_MS;
	} else if (worker->now >= out->tx_deadline) {
		counter_add(&out->counters.drops[DROP_TX_QUEUE_FULL], out->tx_count);
		rte_pktmbuf_free_bulk(out->tx_backlog, out->tx_count);
		out->tx_count = 0;
		out->tx_deadline = 0;
	}
	while (unlikely(out->spent_count > 0) && out->tx_count == 0)
		target_release(out->iface, out->spent_targets[--out->spent_count]);
}

/* Visits each queue once. Returns whether there was any work. */
static bool
poll_round(struct worker *worker)
{
	struct worker_iface *end = worker->ifaces + worker->gateway->iface_count;
	struct rte_mbuf *packets[BURST_SIZE];
	unsigned int work = 0;

	worker->now = worker_clock();
	for (struct worker_iface *in = worker->ifaces; in < end; in++) {
		uint16_t count;

		if (!in->receives)
			continue;
		count = rte_eth_rx_burst(in->iface->port_id, in->queue, packets, BURST_SIZE);
		if (count > 0)
			forward_burst(worker, in, packets, count);
		work += count;
	}
	if (worker->index == RESOLVER_WORKER)
		work += resolver_poll(worker->gateway->resolver);
	for (struct worker_iface *out = worker->ifaces; out < end; out++)
		worker_flush(worker, out);
	return work > 0;
}

/* Spins for a moment, since traffic comes in trains, and then sleeps longer each time. */
static void
back_off(struct backoff *backoff)
{
	if (backoff->idle_rounds < IDLE_ROUNDS_BEFORE_SLEEP) {
		backoff->idle_rounds++;
		backoff->sleep_us = FIRST_SLEEP_US;
		return;
	}
	rte_delay_us_sleep(backoff->sleep_us);
	backoff->sleep_us = RTE_MIN(2 * backoff->sleep_us, (unsigned int)LONGEST_SLEEP_US);
}

void
worker_run(struct worker *worker)
{
	struct gateway *gateway = worker->gateway;
	struct backoff backoff = {0};

	rte_rcu_qsbr_thread_register(gateway->rcu, worker->index);
	rte_rcu_qsbr_thread_online(gateway->rcu, worker->index);
	while (!gateway_is_stopping(gateway)) {
		bool busy = poll_round(worker);

		rte_rcu_qsbr_quiescent(gateway->rcu, worker->index);
		if (busy || gateway->config->spin)
			backoff.idle_rounds = 0;
		else
			back_off(&backoff);
	}
	rte_rcu_qsbr_thread_offline(gateway->rcu, worker->index);
	rte_rcu_qsbr_thread_unregister(gateway->rcu, worker->index);
}
