/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_errno.h>

#include "datapath/rc_ends.h"
#include "datapath/rc_receiver.h"
#include "datapath/rc_sender.h"
#include "shared/log.h"

struct ipoib_rc_end {
	struct ibv_qp *qp;
	struct ipoib_rxq *rxq;
	struct ipoib_rc_source source;
	struct ipoib_txq *txq; /* NULL, like the sender, if it only receives */
	struct ipoib_rc_sender *sender;
};

static int
create_copy_pool(struct ipoib_queues *queues)
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = IPOIB_RC_COPY_LEN};
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "ipoib_copies_%u", queues->port_id);
	queues->copy_pool = rte_mempool_create(
		name, IPOIB_RC_COPIES_PER_PORT, sizeof(struct rte_mbuf) + IPOIB_RC_COPY_LEN, 0,
		sizeof(layout), rte_pktmbuf_pool_init, &layout, rte_pktmbuf_init, NULL,
		queues->device.socket, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (queues->copy_pool != NULL)
		return 0;
	IPOIB_LOG(ERR, queues->device.name,
		  "no memory for connected mode's buffers, which take 5 MiB: %s. Give EAL more, "
		  "with -m",
		  rte_strerror(rte_errno));
	return -ENOMEM;
}

/* The arrays stay until the port closes, because the lcore may be reading them at any time. */
static int
prepare_txq(struct ipoib_queues *queues, struct ipoib_txq *txq, unsigned int max_connections)
{
	struct ipoib_tx_connections *connections = &txq->connections;
	const size_t count = rte_align32pow2(max_connections + 1);
	uintptr_t *senders;

	if (connections->senders != NULL)
		return 0;
	senders = calloc(count, sizeof(*senders) + sizeof(*connections->busy) + sizeof(bool));
	if (senders == NULL)
		return -ENOMEM;
	connections->busy = (uint16_t *)(senders + count);
	connections->is_busy = (bool *)(connections->busy + count);
	connections->busy_mask = count - 1;
	connections->max_segments = queues->device.send_segments;
	connections->copy_pool = queues->copy_pool;
	/* Release: all of that comes before the pointer that the lcore tests. */
	__atomic_store_n(&connections->senders, senders, __ATOMIC_RELEASE);
	return 0;
}

/* Half of a pool, shared among the receive queues that use it. */
static uint32_t
budget_of(const struct ipoib_queues *queues, const struct rte_mempool *pool)
{
	unsigned int users = 0;

	for (unsigned int i = 0; i < queues->device.tables->rx_queues; i++)
		users += queues->pairs[i]->rxq.pool == pool;
	return pool->size / 2 / RTE_MAX(users, 1u);
}

int
ipoib_rc_open(struct ipoib_queues *queues, unsigned int max_connections, uint32_t wanted)
{
	const struct ipoib_tables *tables = queues->device.tables;
	uint32_t possible = tables->rx_queues > 0 ? IPOIB_MAX_MESSAGE : 0;
	int ret = queues->copy_pool == NULL ? create_copy_pool(queues) : 0;

	for (unsigned int i = 0; ret == 0 && i < tables->qp_count; i++)
		ret = prepare_txq(queues, &queues->pairs[i]->txq, max_connections);
	for (unsigned int i = 0; ret == 0 && i < tables->rx_queues; i++) {
		struct ipoib_rxq *rxq = &queues->pairs[i]->rxq;

		ret = ipoib_rc_receiver_open(
			rxq, &queues->device,
			wanted != 0 ? wanted
				    : RTE_MIN(ipoib_pool_room(rxq->pool), IPOIB_MAX_MESSAGE),
			budget_of(queues, rxq->pool));
		if (ret == 0)
			possible = RTE_MIN(possible, rxq->connections->max_len);
	}
	if (ret != 0)
		ipoib_rc_close(queues);
	return ret != 0 ? ret : (int)possible;
}

void
ipoib_rc_close(struct ipoib_queues *queues)
{
	struct ipoib_tables *tables = queues->device.tables;

	for (unsigned int i = 0; i < tables->rx_queues; i++)
		ipoib_rc_receiver_close(&queues->pairs[i]->rxq, &tables->counters);
}

static int
create_qp(struct ipoib_rc_end *end, const struct ipoib_device *device, void *context)
{
	struct ipoib_rc_receiver *receiver = end->rxq->connections;
	struct ipoib_qp_shape shape = {&receiver->cq, &receiver->cq, .srq = receiver->rq.srq,
				       .context = context};
	int ret;

	if (end->txq == NULL)
		return ipoib_qp_create(&end->qp, device, &shape, NULL, NULL);
	end->sender =
		aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(sizeof(*end->sender)));
	if (end->sender == NULL)
		return -ENOMEM;
	memset(end->sender, 0, sizeof(*end->sender));
	end->sender->unacknowledged_mbufs = &device->tables->unacknowledged_mbufs;
	shape.send_cq = &end->sender->cq;
	shape.send_blocks = IPOIB_RC_BLOCKS;
	shape.send_segments = device->send_segments;
	ret = ipoib_cq_create(&end->sender->cq, device, IPOIB_RC_BLOCKS, NULL);
	return ret != 0 ? ret : ipoib_qp_create(&end->qp, device, &shape, &end->sender->sq, NULL);
}

static void
release(struct ipoib_rc_end *end)
{
	struct ipoib_rc_sender *sender = end->sender;

	ipoib_qp_destroy(end->qp, sender != NULL ? &sender->sq : NULL, NULL);
	if (sender != NULL) {
		ipoib_count(&end->rxq->tables->counters, IPOIB_TX_CONNECTION_LOST,
			    ipoib_rc_sender_abandon(sender));
		ipoib_cq_destroy(&sender->cq);
	}
	free(sender);
	free(end);
}

struct ipoib_rc_end *
ipoib_rc_end_create(struct ipoib_queues *queues, const struct ipoib_rc_end_config *config,
		    struct ibv_qp **qp)
{
	struct ipoib_rc_end *end = calloc(1, sizeof(*end));
	int ret;

	if (end == NULL)
		return NULL;
	end->rxq = &queues->pairs[config->rx_queue]->rxq;
	end->txq = config->sends ? &queues->pairs[config->tx_queue]->txq : NULL;
	ret = create_qp(end, &queues->device, config->context);
	if (ret != 0) {
		release(end);
		errno = -ret;
		return NULL;
	}
	end->source = (struct ipoib_rc_source){
		.qpn = end->qp->qp_num, .sender = config->peer, .grh.sgid = config->peer_gid};
	ipoib_rc_source_add(end->rxq, &end->source);
	*qp = end->qp;
	return end;
}

void
ipoib_rc_end_reap(struct ipoib_rc_end *end)
{
	if (end->sender != NULL)
		ipoib_rc_sender_reap(end->sender);
}

void
ipoib_rc_end_destroy(struct ipoib_rc_end *end)
{
	ipoib_rc_end_reap(end);
	ipoib_rc_source_remove(end->rxq, &end->source);
	release(end);
}

struct ipoib_rc_status
ipoib_rc_end_status(const struct ipoib_rc_end *end)
{
	struct ipoib_rc_status status = {
		.heard = __atomic_load_n(&end->source.heard, __ATOMIC_RELAXED)};

	if (end->sender != NULL) {
		status.posted = __atomic_load_n(&end->sender->posted, __ATOMIC_RELAXED);
		status.completed = __atomic_load_n(&end->sender->completed, __ATOMIC_RELAXED);
		status.broken = __atomic_load_n(&end->sender->broken, __ATOMIC_RELAXED);
	}
	return status;
}

bool
ipoib_rc_end_has_arrivals(struct ipoib_rc_end *end)
{
	return ipoib_rc_source_has_arrivals(end->rxq, &end->source);
}

void
ipoib_rc_end_attach(struct ipoib_rc_end *end, uint16_t remote, uint32_t max_len)
{
	end->sender->remote = remote;
	end->sender->max_len = max_len;
}

static uintptr_t *
entry_of(const struct ipoib_rc_end *end)
{
	return &end->txq->connections.senders[end->sender->remote];
}

void
ipoib_rc_end_lend(struct ipoib_rc_end *end)
{
	/* Release: our last use of the sender comes before the lcore's first. */
	__atomic_store_n(entry_of(end), (uintptr_t)end->sender + IPOIB_RC_OFFERED,
			 __ATOMIC_RELEASE);
}

void
ipoib_rc_end_recall(struct ipoib_rc_end *end, bool backlog)
{
	const uintptr_t before = __atomic_exchange_n(entry_of(end), backlog ? IPOIB_RC_BACKLOG : 0,
						     __ATOMIC_ACQ_REL);

	/* An lcore that has given a broken one back may be in that same burst still. */
	if ((before & IPOIB_RC_UNUSABLE) == 0)
		ipoib_gate_await(&end->txq->gate);
}

enum ipoib_rc_outcome
ipoib_rc_end_send(struct ipoib_rc_end *end, struct rte_mbuf *m)
{
	struct ipoib_tables *tables = end->txq->tables;
	struct ipoib_key_range range = {0};
	const struct ipoib_rc_holder holder = {end->txq, &range, &tables->counters};
	const uint32_t posted = end->sender->posted;
	const uint32_t bytes = m->pkt_len;
	struct ipoib_datagram datagram;
	enum ipoib_rc_outcome outcome;

	/* This can fail only in finding the peer, which is settled. */
	ipoib_datagram_describe(tables, end->txq->peer_offset, m, &datagram);
	outcome = ipoib_rc_sender_post(end->sender, &holder, m, &datagram);
	if (end->sender->posted != posted) {
		ipoib_rc_sender_ring(end->sender);
		ipoib_tables_count_sent_for(tables, end->txq->index, bytes);
	}
	return outcome;
}
