/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "datapath/queue_pair.h"
#include "shared/log.h"

#define FINISH_STEP_US 100
#define FINISH_STEPS 1000

/* A completion queue's channel is fixed for life, so it has one whether or not it is used. */
static int
create_channel(struct ipoib_rxq *rxq, const struct ipoib_device *device)
{
	rxq->channel = ibv_create_comp_channel(device->memory->pd->context);
	if (rxq->channel != NULL && fcntl(rxq->channel->fd, F_SETFL, O_NONBLOCK) == 0)
		return 0;
	return ipoib_log_failure(device->name, "create a completion channel", errno);
}

static int
create_rings(struct ipoib_queue_pair *pair, const struct ipoib_device *device)
{
	const struct ipoib_qp_shape shape = {
		.send_cq = &pair->txq.cq,
		.receive_cq = &pair->rxq.cq,
		.send_blocks = IPOIB_TX_SLOTS * pair->txq.slot_blocks,
		.send_segments = IPOIB_TX_MAX_SEGMENTS,
		.receives = IPOIB_RING_SIZE,
		.receive_segments = sizeof(struct ipoib_rx_wqe) / IPOIB_WQE_UNIT,
	};
	int ret = ipoib_cq_create(&pair->rxq.cq, device, IPOIB_RING_SIZE, pair->rxq.channel);

	if (ret == 0)
		ret = ipoib_cq_create(&pair->txq.cq, device, IPOIB_TX_SLOTS, NULL);
	if (ret != 0)
		return ipoib_log_pinning_failure(device->name, "create a completion queue", 0,
						 -ret);
	ret = ipoib_qp_create(&pair->qp, device, &shape, &pair->txq.sq, &pair->rxq.rq);
	return ret == 0 ? 0
			: ipoib_log_pinning_failure(device->name, "create a queue pair", 0, -ret);
}

int
ipoib_queue_pair_create(struct ipoib_queue_pair **created, const struct ipoib_device *device,
			unsigned int index)
{
	struct ipoib_queue_pair *pair = rte_zmalloc_socket("ipoib_queues", sizeof(*pair),
							   RTE_CACHE_LINE_SIZE, device->socket);
	int ret;

	if (pair == NULL)
		return ipoib_log_heap_failure(device->name, "allocate a queue");
	pair->device = device;
	ret = ipoib_rxq_init(&pair->rxq, device, index);
	if (ret == 0)
		ret = ipoib_txq_init(&pair->txq, device, index);
	if (ret == 0)
		ret = create_channel(&pair->rxq, device);
	if (ret == 0)
		ret = create_rings(pair, device);
	if (ret != 0) {
		ipoib_queue_pair_destroy(pair);
		return ret;
	}
	*created = pair;
	return 0;
}

void
ipoib_queue_pair_destroy(struct ipoib_queue_pair *pair)
{
	ipoib_qp_destroy(pair->qp, &pair->txq.sq, &pair->rxq.rq);
	ipoib_cq_destroy(&pair->txq.cq);
	ipoib_cq_destroy(&pair->rxq.cq);
	if (pair->rxq.channel != NULL)
		ibv_destroy_comp_channel(pair->rxq.channel);
	ipoib_rxq_fini(&pair->rxq);
	ipoib_txq_fini(&pair->txq);
	rte_free(pair);
}

static void
fetch_completions(struct ipoib_queue_pair *pair)
{
	if (pair->device->direct)
		return;
	ipoib_portable_fetch_received(&pair->rxq.cq);
	ipoib_portable_fetch_sent(&pair->txq.cq, &pair->txq.sq);
}

/* Returns false if the adapter takes too long. */
static bool
await_drain(struct ipoib_txq *txq)
{
	for (int step = 0; step < FINISH_STEPS; step++) {
		if (ipoib_txq_is_drained(txq))
			return true;
		rte_delay_us_sleep(FINISH_STEP_US);
	}
	return false;
}

static void
reset(struct ipoib_queue_pair *pair)
{
	ipoib_gate_close(&pair->rxq.gate);
	ipoib_gate_close(&pair->txq.gate);
	pair->is_armed = false;
	/* A failure that the other side has reported meanwhile needs no second reset. */
	__atomic_fetch_and(&pair->device->tables->failed_queues, ~RTE_BIT32(pair->txq.index),
			   __ATOMIC_RELAXED);
	/*
	 * A reset would cut the flush short, and hide which packets were not sent. Both fail only
	 * if the adapter is gone, and then it uses no buffer either.
	 */
	if (ipoib_qp_flush(pair->qp) == 0)
		await_drain(&pair->txq);
	/* Some providers drop a queue pair's completions as they reset it, and others keep them. */
	fetch_completions(pair);
	ipoib_qp_reset(pair->qp);
	fetch_completions(pair);
	ipoib_rxq_reclaim(&pair->rxq);
	ipoib_txq_reclaim(&pair->txq);
	pair->txq.posted = 0;
	pair->txq.completed = 0;
	pair->txq.reported = 0;
	ipoib_qp_rewind(&pair->txq.sq, &pair->rxq.rq);
}

void
ipoib_queue_pair_disarm(struct ipoib_queue_pair *pair)
{
	reset(pair);
	if (pair->transmits)
		ipoib_gate_open(&pair->txq.gate);
}

int
ipoib_queue_pair_arm(struct ipoib_queue_pair *pair, const struct ipoib_qp_keys *keys)
{
	int ret;

	ipoib_gate_close(&pair->rxq.gate);
	ipoib_gate_close(&pair->txq.gate);
	if (pair->rxq.syndrome != 0 || pair->txq.syndrome != 0)
		IPOIB_LOG(WARNING, pair->device->name,
			  "resetting QP 0x%06x after an error completion "
			  "(receive syndrome 0x%02x, send syndrome 0x%02x)",
			  pair->qp->qp_num, pair->rxq.syndrome, pair->txq.syndrome);
	reset(pair);
	ipoib_txq_arm(&pair->txq, keys->qkey);
	ret = ipoib_ud_qp_bind(pair->qp, keys);
	if (ret == 0 && pair->receives)
		ret = ipoib_rxq_arm(&pair->rxq, keys, pair->device->memory);
	if (ret == 0)
		ret = ipoib_ud_qp_activate(pair->qp);
	if (ret != 0) {
		reset(pair);
		return ret;
	}
	pair->is_armed = true;
	if (pair->transmits)
		ipoib_gate_open(&pair->txq.gate);
	return 0;
}

/* A failed send leaves the receive queue running, which a reset would empty. */
bool
ipoib_queue_pair_resume(struct ipoib_queue_pair *pair)
{
	struct ipoib_txq *txq = &pair->txq;

	ipoib_gate_close(&txq->gate);
	if (!ipoib_ud_qp_has_send_error(pair->qp))
		return false;
	if (!await_drain(txq) || ipoib_ud_qp_resume(pair->qp) != 0)
		return false;
	IPOIB_LOG(WARNING, pair->device->name,
		  "restarting the send queue of QP 0x%06x after an error completion (syndrome "
		  "0x%02x)",
		  pair->qp->qp_num, txq->syndrome);
	ipoib_txq_reclaim(txq);
	ipoib_sq_forget_failure(&txq->sq);
	ipoib_txq_arm(txq, txq->qkey);
	if (pair->transmits)
		ipoib_gate_open(&txq->gate);
	return true;
}

void
ipoib_queue_pair_finish_sending(struct ipoib_queue_pair *pair)
{
	struct ipoib_txq *txq = &pair->txq;

	ipoib_gate_close(&txq->gate);
	for (int step = 0; step < FINISH_STEPS && txq->syndrome == 0; step++) {
		const bool has_sent_all = ipoib_txq_in_flight(txq) == 0;

		ipoib_txq_clean_up(txq, UINT32_MAX);
		if (has_sent_all)
			return;
		rte_delay_us_sleep(FINISH_STEP_US);
	}
}
