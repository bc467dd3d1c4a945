/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/transmit.h"

#include <rte_ethdev.h>

#include "datapath/capture.h"
#include "datapath/link.h"
#include "datapath/packet.h"
#include "tables/target.h"

/* A port, or a peer behind it, that is full for this long is stuck. */
#define TX_PATIENCE_MS 1000
#define MAX_URGENT 64

/* How many of a backlog's first packets may stay. Chains for a stalled peer could empty a pool. */
static uint16_t
count_within_limit(const struct worker_port *tx)
{
	unsigned int mbufs = 0;
	uint16_t count = 0;

	while (count < tx->count && (mbufs += tx->backlog[count]->nb_segs) <= TX_BACKLOG)
		count++;
	return count;
}

/* Says how many packets the port took: none, if another lcore is using the queue. */
static uint16_t
offer(struct worker_port *tx)
{
	const struct port *port = tx->port;
	rte_spinlock_t *lock = port->tx_locks != NULL ? &port->tx_locks[tx->queue].lock : NULL;
	uint16_t sent = 0, taken;

	if (lock != NULL && !rte_spinlock_trylock(lock)) {
		if (count_within_limit(tx) == tx->count)
			return 0;
		/* With a full backlog the alternative to waiting would be to drop. */
		rte_spinlock_lock(lock);
	}
	do {
		taken = rte_eth_tx_burst(port->id, tx->queue, tx->backlog + sent, tx->count - sent);
		sent += taken;
	} while (taken > 0 && sent < tx->count);
	if (lock != NULL)
		rte_spinlock_unlock(lock);
	return sent;
}

static void
on_empty(struct worker_port *tx)
{
	tx->count = 0;
	tx->offered = 0;
	tx->urgent = 0;
	tx->deadline = 0;
	while (unlikely(tx->spent_count > 0))
		target_release(tx->port, tx->spent_targets[--tx->spent_count]);
}

void
transmit_abandon(struct worker *worker, struct worker_port *tx, uint16_t kept, enum drop reason)
{
	const struct plan_port *port = &worker->plan->ports[tx->port->index];

	while (tx->count > kept) {
		struct rte_mbuf *m = tx->backlog[--tx->count];
		const struct iface *owner = link_iface_of(port, m);

		worker_drop(&worker->ifaces[(owner != NULL ? owner : port->first)->index], m,
			    reason);
	}
	tx->offered = tx->count;
	tx->urgent = RTE_MIN(tx->urgent, tx->count);
	if (tx->count == 0)
		on_empty(tx);
}

/*
 * A driver may take later packets and leave those for one full connection. Cutting the rest down
 * keeps room for new packets, so that a stalled peer does not hold up the others.
 */
static __rte_noinline void
keep_refused(struct worker *worker, struct worker_port *tx, uint16_t sent)
{
	tx->count -= sent;
	tx->urgent -= RTE_MIN(tx->urgent, sent);
	memmove(tx->backlog, tx->backlog + sent, tx->count * sizeof(struct rte_mbuf *));
	if (tx->deadline == 0)
		tx->deadline = worker->now + TX_PATIENCE_MS;
	transmit_abandon(worker, tx, worker->now >= tx->deadline ? 0 : count_within_limit(tx),
			 DROP_TX_QUEUE_FULL);
}

void
transmit_flush(struct worker *worker, struct worker_port *tx)
{
	uint16_t sent;

	if (unlikely(port_capture(tx->port) != NULL))
		capture_frames(worker, tx->port, tx->backlog + tx->offered, tx->count - tx->offered,
			       true);
	sent = offer(tx);
	if (likely(sent == tx->count))
		on_empty(tx);
	else
		keep_refused(worker, tx, sent);
}

/*
 * ARP, and what no router has passed on: ND, VRRP and BFD. Also the kernel's routing protocols,
 * which mark their packets as network control.
 */
static bool
is_urgent(const struct rte_mbuf *m, uint16_t ether_type)
{
	return ether_type == RTE_ETHER_TYPE_ARP || packet_hop_limit(m) == ON_LINK_HOP_LIMIT ||
	       (packet_origin(m) == ORIGIN_KERNEL && packet_dscp(m) >= IPTOS_CLASS_CS6);
}

/* A congested port loses the end of its backlog, which would make live routers seem dead. */
static void
move_last_to_front(struct worker *worker, struct worker_port *tx)
{
	struct rte_mbuf **place = tx->backlog + tx->urgent;
	struct rte_mbuf *m = tx->backlog[tx->count - 1];

	memmove(place + 1, place, (tx->count - 1 - tx->urgent) * sizeof(struct rte_mbuf *));
	*place = m;
	tx->urgent++;
	tx->offered++;
	if (unlikely(port_capture(tx->port) != NULL))
		capture_frames(worker, tx->port, place, 1, true);
}

void
transmit_packet(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
		uint16_t ether_type, uint64_t target)
{
	const enum framing framing = out->iface->framing;
	const bool goes_first = is_urgent(m, ether_type);
	struct link_template template;

	if (out->tx == NULL) {
		worker_drop(out, m, DROP_LINK_DOWN);
		return;
	}
	/* A port's own mbufs hold its largest frame in one piece. */
	if (m->nb_segs > 1 && !out->tx->port->takes_chains) {
		struct rte_mbuf *chain = m;

		m = rte_pktmbuf_copy(chain, out->tx->port->pool, 0, UINT32_MAX);
		rte_pktmbuf_free(chain);
	}
	if (m == NULL || rte_pktmbuf_prepend(m, link_header_size(framing)) == NULL) {
		worker_drop(out, m, DROP_NO_MBUF);
		return;
	}
	template = link_template(worker, out->iface, ether_type);
	link_write(&template, framing, m,
		   rte_pktmbuf_mtod_offset(m, uint8_t *, link_header_size(framing)), target);
	*transmit_reserve(worker, out->tx) = m;
	transmit_commit(out, 1);
	if (goes_first && out->tx->offered > 0 && out->tx->urgent < MAX_URGENT)
		move_last_to_front(worker, out->tx);
}

void
transmit_to_address(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
		    uint16_t ether_type, const union link_addr *link)
{
	struct worker_port *tx = out->tx;
	uint64_t target;

	if (tx->spent_count == SPENT_TARGETS)
		transmit_flush(worker, tx);
	if (tx->spent_count == SPENT_TARGETS || target_open(tx->port, link, &target) < 0) {
		worker_drop(out, m, DROP_NO_PEER_HANDLE);
		return;
	}
	transmit_packet(worker, out, m, ether_type, target);
	tx->spent_targets[tx->spent_count++] = target;
}
