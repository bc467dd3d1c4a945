/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_malloc.h>

#include "datapath/rc_receiver.h"
#include "shared/log.h"

/* With fewer, a burst from one peer would find the ring empty at once. */
#define MIN_ENTRIES 8u

static void
plan(struct ipoib_rc_receiver *receiver, const struct ipoib_rxq *rxq, uint32_t max_segments,
     uint32_t wanted, uint32_t budget)
{
	const uint32_t buffer_len = rte_pktmbuf_data_room_size(rxq->pool);
	const uint32_t room = ipoib_pool_room(rxq->pool);
	const uint32_t needed =
		wanted <= room ? 1 : 1 + (wanted - room + buffer_len - 1) / buffer_len;
	const uint32_t allowed = RTE_MIN(needed, max_segments);

	receiver->room = room;
	receiver->segments = RTE_MIN(allowed, RTE_MAX(budget / MIN_ENTRIES, 1u));
	receiver->max_len = RTE_MIN(wanted, room + (receiver->segments - 1) * buffer_len);
	receiver->entries =
		RTE_MIN(rxq->depth + 1, RTE_MAX(budget / receiver->segments, MIN_ENTRIES));
	receiver->refill_at = RTE_MIN(IPOIB_BATCH, receiver->entries / MIN_ENTRIES);
}

static bool
write_entry(struct ipoib_rxq *rxq, struct ipoib_rc_receiver *receiver, uint32_t entry)
{
	struct mlx5_wqe_data_seg *segments = ipoib_rc_segments_of(receiver, entry);
	struct rte_mbuf **more = ipoib_rc_more_of(receiver, entry);

	mlx5dv_set_data_seg(&segments[0], receiver->room, rxq->keys.ranges[0].lkey, 0);
	for (uint32_t i = 1; i < receiver->segments; i++) {
		more[i - 1] = rte_mbuf_raw_alloc(rxq->pool);
		if (more[i - 1] == NULL)
			return false;
		ipoib_rc_point_at_more(rxq, &segments[i], more[i - 1]);
	}
	if (1 + receiver->segments < receiver->rq.stride / IPOIB_WQE_UNIT)
		mlx5dv_set_data_seg(&segments[receiver->segments], 0, MLX5_INVALID_LKEY, 0);
	return true;
}

static int
fill(struct ipoib_rxq *rxq, struct ipoib_rc_receiver *receiver, const char *name)
{
	bool filled = true;

	for (uint32_t entry = 0; filled && entry < receiver->entries; entry++) {
		filled = write_entry(rxq, receiver, entry);
		if (entry != receiver->tail)
			receiver->spent[receiver->spent_count++] = entry;
	}
	if (filled)
		return 0;
	IPOIB_LOG(ERR, name,
		  "pool %s has too few free mbufs for connected mode, which posts %u on receive "
		  "queue %u. Make the pool larger, or the MTU or the queue smaller",
		  rxq->pool->name, receiver->entries * receiver->segments, rxq->index);
	return -ENOMEM;
}

static int
set_up(struct ipoib_rxq *rxq, struct ipoib_rc_receiver *receiver, const struct ipoib_device *device)
{
	const uint32_t size = rte_align32pow2(receiver->entries);
	int ret;

	receiver->more = calloc(receiver->entries * receiver->segments, sizeof(struct rte_mbuf *));
	if (receiver->more == NULL)
		return -ENOMEM;
	ret = ipoib_cq_create(&receiver->cq, device, size, rxq->channel);
	if (ret == 0)
		ret = ipoib_srq_create(&receiver->rq, device, size, receiver->segments);
	if (ret != 0)
		return ipoib_log_pinning_failure(device->name, "create a shared receive queue", 0,
						 -ret);
	return fill(rxq, receiver, device->name);
}

static void
destroy(struct ipoib_rxq *rxq)
{
	struct ipoib_rc_receiver *receiver = rxq->connections;

	ipoib_srq_destroy(&receiver->rq);
	ipoib_cq_destroy(&receiver->cq);
	for (uint32_t i = 0; i < receiver->entries; i++)
		if (receiver->firsts[i] != NULL)
			rte_mempool_put(rxq->pool, receiver->firsts[i]);
	for (uint32_t i = 0; receiver->more != NULL && i < receiver->entries * receiver->segments;
	     i++)
		if (receiver->more[i] != NULL)
			rte_mempool_put(rxq->pool, receiver->more[i]);
	free(receiver->more);
	rte_free(receiver);
	rxq->connections = NULL;
}

int
ipoib_rc_receiver_open(struct ipoib_rxq *rxq, const struct ipoib_device *device, uint32_t wanted,
		       uint32_t budget)
{
	struct ipoib_rc_receiver *receiver = rte_zmalloc_socket(
		"ipoib_srq", sizeof(*receiver), RTE_CACHE_LINE_SIZE, device->socket);
	int ret;

	if (receiver == NULL)
		return ipoib_log_heap_failure(device->name, "allocate a shared receive queue");
	rxq->connections = receiver;
	plan(receiver, rxq, device->srq_segments, wanted, budget);
	ret = set_up(rxq, receiver, device);
	if (ret != 0) {
		destroy(rxq);
		return ret;
	}
	ipoib_rc_refill(rxq);
	ipoib_gate_open(&receiver->gate);
	ipoib_rxq_set_duty(rxq, IPOIB_RX_CONNECTIONS, true);
	ipoib_rxq_nudge(rxq);
	return 0;
}

void
ipoib_rc_receiver_close(struct ipoib_rxq *rxq, struct ipoib_counters *counters)
{
	struct ipoib_rc_receiver *receiver = rxq->connections;
	const struct mlx5_cqe64 *cqe;

	if (receiver == NULL)
		return;
	ipoib_rxq_set_duty(rxq, IPOIB_RX_CONNECTIONS, false);
	ipoib_gate_await(&rxq->gate);
	for (; (cqe = ipoib_cq_peek(&receiver->cq)) != NULL; receiver->cq.consumed++)
		ipoib_count(counters, IPOIB_RX_QUEUE_RESET,
			    ipoib_cqe_opcode(cqe) != MLX5_CQE_RESP_ERR);
	/* The mbufs that spent entries once had are the application's. */
	receiver->firsts[receiver->tail] = NULL;
	for (uint32_t i = 0; i < receiver->spent_count; i++)
		receiver->firsts[receiver->spent[i]] = NULL;
	destroy(rxq);
}

void
ipoib_rc_source_add(struct ipoib_rxq *rxq, struct ipoib_rc_source *source)
{
	struct ipoib_rc_source **bucket = ipoib_rc_bucket_of(rxq->connections, source->qpn);

	source->next = *bucket;
	/* Release: the source is filled in before the lcore can reach it. */
	__atomic_store_n(bucket, source, __ATOMIC_RELEASE);
}

static void
take_from_lcore(struct ipoib_rc_receiver *receiver)
{
	ipoib_gate_close(&receiver->gate);
	/* Destroying a queue pair would take its completions out of the provider's ring. */
	if (receiver->cq.portable)
		ipoib_portable_fetch_received(&receiver->cq);
}

static void
give_back(struct ipoib_rxq *rxq)
{
	ipoib_gate_open(&rxq->connections->gate);
	ipoib_rxq_nudge(rxq);
}

void
ipoib_rc_source_remove(struct ipoib_rxq *rxq, struct ipoib_rc_source *source)
{
	struct ipoib_rc_source **link = ipoib_rc_bucket_of(rxq->connections, source->qpn);

	take_from_lcore(rxq->connections);
	while (*link != source)
		link = &(*link)->next;
	*link = source->next;
	give_back(rxq);
}

bool
ipoib_rc_source_has_arrivals(struct ipoib_rxq *rxq, const struct ipoib_rc_source *source)
{
	const struct ipoib_cq *cq = &rxq->connections->cq;
	const struct mlx5_cqe64 *cqe;
	uint32_t index;

	take_from_lcore(rxq->connections);
	for (index = cq->consumed; (cqe = ipoib_cq_at(cq, index)) != NULL; index++)
		if (ipoib_cqe_qpn(cqe) == source->qpn)
			break;
	give_back(rxq);
	return cqe != NULL;
}
