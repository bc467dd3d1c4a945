/* SPDX-License-Identifier: BSD-3-Clause */

/* The receive burst, and the order in which it polls the rings of a queue that has several. */

#include "datapath/rc_receiver.h"

static __rte_noinline uint32_t
take_relayed(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	uint32_t received = 0;
	struct rte_mbuf *m;

	/* Before the ring is read, so that a packet that comes meanwhile sets the bit again. */
	ipoib_rxq_set_duty(rxq, IPOIB_RX_RELAYED, false);
	while (received < count && rte_ring_sc_dequeue(rxq->relayed, (void **)&m) == 0) {
		if (m->packet_type != RTE_PTYPE_UNKNOWN)
			ipoib_count(&rxq->counters, IPOIB_RX_BYTES, m->pkt_len);
		else if (!ipoib_rx_finish(rxq, m, NULL))
			continue;
		pkts[received++] = m;
	}
	if (received == count)
		ipoib_rxq_set_duty(rxq, IPOIB_RX_RELAYED, true);
	ipoib_count(&rxq->counters, IPOIB_RX_PACKETS, received);
	return received;
}

/* One that fills the burst goes to the back, so that it cannot starve the others. */
static __rte_noinline uint32_t
take_fostered(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	const unsigned int fosters = rxq->foster_count;
	uint32_t received = 0;

	for (unsigned int i = 0; i < fosters && received < count; i++) {
		struct ipoib_rxq *foster = rxq->fosters[rxq->next_foster];

		rxq->next_foster = rxq->next_foster + 1 == fosters ? 0 : rxq->next_foster + 1;
		if (!ipoib_gate_enter(&foster->gate))
			continue;
		received += foster->take(foster, pkts + received, count - received);
		ipoib_gate_leave(&foster->gate);
	}
	return received;
}

enum source {
	OWN_RING,
	FOSTERED,
	CONNECTED,
	SOURCE_COUNT,
};

static __rte_always_inline uint32_t
take_from(enum source source, uint32_t duties, struct ipoib_rxq *rxq, struct rte_mbuf **pkts,
	  uint32_t count)
{
	if (source == OWN_RING)
		return rxq->take(rxq, pkts, count);
	if (source == FOSTERED)
		return (duties & IPOIB_RX_FOSTERS) != 0 ? take_fostered(rxq, pkts, count) : 0;
	return (duties & IPOIB_RX_CONNECTIONS) != 0 ? ipoib_rc_receive(rxq, pkts, count) : 0;
}

static inline enum source
after(enum source source)
{
	return source + 1 == SOURCE_COUNT ? OWN_RING : source + 1;
}

/*
 * Datagrams come first, so that a flow stays in order as it moves onto a connection. But a source
 * that has filled every burst for a whole ring's worth has had its turn, and the next one leads.
 */
static inline void
note_full_burst(struct ipoib_rxq *rxq, enum source source, uint32_t count)
{
	rxq->full_run = (source == rxq->busy_source ? rxq->full_run : 0) + count;
	rxq->busy_source = source;
	if (rxq->full_run >= rxq->depth)
		rxq->first_source = after(source);
}

static __rte_noinline uint32_t
take_all(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	/* Acquire: a duty's bit is read before its means. */
	const uint32_t duties = __atomic_load_n(&rxq->duties, __ATOMIC_ACQUIRE);
	enum source source = rxq->first_source;
	uint32_t received = 0;

	if (unlikely((duties & IPOIB_RX_RELAYED) != 0))
		received = take_relayed(rxq, pkts, count);
	for (int left = SOURCE_COUNT; left > 0; left--) {
		received += take_from(source, duties, rxq, pkts + received, count - received);
		if (received == count) {
			note_full_burst(rxq, source, count);
			return received;
		}
		source = after(source);
	}
	rxq->first_source = OWN_RING;
	rxq->full_run = 0;
	return received;
}

uint16_t
ipoib_rx_burst(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct ipoib_rxq *rxq = queue;
	uint32_t received;

	if (unlikely(!ipoib_gate_enter(&rxq->gate)))
		return 0;
	if (likely(__atomic_load_n(&rxq->duties, __ATOMIC_RELAXED) == 0))
		received = rxq->take(rxq, pkts, count);
	else
		received = take_all(rxq, pkts, count);
	ipoib_gate_leave(&rxq->gate);
	return received;
}

static void
visit_foster(struct ipoib_rxq *foster, ipoib_cq_visitor *visit, void *context)
{
	if (!ipoib_gate_enter(&foster->gate))
		return;
	visit(&foster->cq, foster->posted - foster->completed, context);
	ipoib_gate_leave(&foster->gate);
}

static void
visit_connections(struct ipoib_rc_receiver *receiver, ipoib_cq_visitor *visit, void *context)
{
	if (!ipoib_gate_enter(&receiver->gate))
		return;
	/* All entries but the tail can be posted. */
	visit(&receiver->cq, receiver->entries - 1 - receiver->spent_count, context);
	ipoib_gate_leave(&receiver->gate);
}

void
ipoib_rxq_visit_cqs(struct ipoib_rxq *rxq, ipoib_cq_visitor *visit, void *context)
{
	if (!ipoib_gate_enter(&rxq->gate))
		return;
	visit(&rxq->cq, rxq->posted - rxq->completed, context);
	for (unsigned int i = 0; i < rxq->foster_count; i++)
		visit_foster(rxq->fosters[i], visit, context);
	if ((__atomic_load_n(&rxq->duties, __ATOMIC_ACQUIRE) & IPOIB_RX_CONNECTIONS) != 0)
		visit_connections(rxq->connections, visit, context);
	ipoib_gate_leave(&rxq->gate);
}

static void
add_waiting(struct ipoib_cq *cq, uint32_t posted __rte_unused, void *sum)
{
	if (cq->portable)
		ipoib_portable_fetch_received(cq);
	*(uint32_t *)sum += ipoib_cq_count(cq);
}

uint32_t
ipoib_rxq_waiting(struct ipoib_rxq *rxq)
{
	uint32_t sum = rte_ring_count(rxq->relayed);

	ipoib_rxq_visit_cqs(rxq, add_waiting, &sum);
	return sum;
}
