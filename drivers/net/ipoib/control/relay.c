/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "control/link.h"
#include "shared/log.h"
#include "wire/bytes.h"

/* A work request's ID is the index of its receive buffer, or this. */
#define SEND_ID IPOIB_RELAY_RECEIVES

struct relay_buffers {
	uint8_t sends[IPOIB_RELAY_SENDS][IPOIB_MAX_DATAGRAM];
	uint8_t receives[IPOIB_RELAY_RECEIVES][IPOIB_GRH_LEN + IPOIB_MAX_DATAGRAM];
};

static struct relay_buffers *
buffers_of(const struct ipoib_relay *relay)
{
	return (struct relay_buffers *)relay->buffers.bytes;
}

int
ipoib_relay_create(struct ipoib_link *link)
{
	struct ipoib_adapter *adapter = link->adapter;
	struct ipoib_relay *relay = &link->relay;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
		.cap.max_send_wr = IPOIB_RELAY_SENDS,
		.cap.max_recv_wr = IPOIB_RELAY_RECEIVES,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};

	relay->cq = ibv_create_cq(adapter->context, IPOIB_RELAY_SENDS + IPOIB_RELAY_RECEIVES, NULL,
				  adapter->completions, 0);
	if (relay->cq == NULL)
		return ipoib_log_pinning_failure(link->name, "create a completion queue", 0, errno);
	ibv_req_notify_cq(relay->cq, 0);
	attr.send_cq = relay->cq;
	attr.recv_cq = relay->cq;
	relay->qp = ibv_create_qp(adapter->control_pd != NULL ? adapter->control_pd : adapter->pd,
				  &attr);
	if (relay->qp == NULL)
		return ipoib_log_pinning_failure(link->name, "create a queue pair", 0, errno);
	link->tables->relay_qpn = relay->qp->qp_num;
	return ipoib_dma_area_create(&relay->buffers, &adapter->memory,
				     sizeof(struct relay_buffers));
}

void
ipoib_relay_destroy(struct ipoib_link *link)
{
	struct ipoib_relay *relay = &link->relay;

	if (relay->qp != NULL)
		ibv_destroy_qp(relay->qp);
	if (relay->cq != NULL)
		ibv_destroy_cq(relay->cq);
	ipoib_dma_area_destroy(&relay->buffers);
}

static int
post_receive(struct ipoib_relay *relay, uint64_t index)
{
	struct ibv_sge buffer = {
		.addr = (uintptr_t)buffers_of(relay)->receives[index],
		.length = sizeof(buffers_of(relay)->receives[index]),
		.lkey = relay->buffers.mr->lkey,
	};
	struct ibv_recv_wr request = {.wr_id = index, .sg_list = &buffer, .num_sge = 1};
	struct ibv_recv_wr *refused;

	return -ibv_post_recv(relay->qp, &request, &refused);
}

static void
complete_send(struct ipoib_link *link, bool sent)
{
	struct ipoib_relay *relay = &link->relay;
	const struct ipoib_relay_send *send = &relay->sends[relay->completed++ % IPOIB_RELAY_SENDS];

	ibv_destroy_ah(send->ah);
	if (sent) {
		ipoib_count(&link->tables->counters, IPOIB_TX_BYTES, send->bytes);
		ipoib_tables_count_sent_for(link->tables, send->queue, send->bytes);
	}
	ipoib_hold_settle(link, send->peer, send->mbufs,
			  sent ? IPOIB_TX_PACKETS : IPOIB_TX_COMPLETION_ERROR);
}

static void
complete_receive(struct ipoib_link *link, const struct ibv_wc *wc)
{
	struct ipoib_relay *relay = &link->relay;
	struct rte_pmd_ipoib_sender sender = {.lid = rte_cpu_to_be_16(wc->slid)};
	enum ipoib_counter drop = IPOIB_RX_QUEUE_RESET;

	ipoib_put_be(sender.qpn, sizeof(sender.qpn), wc->src_qp);
	if (relay->armed) {
		drop = link->hooks->deliver(link->owner,
					    buffers_of(relay)->receives[wc->wr_id] + IPOIB_GRH_LEN,
					    wc->byte_len - IPOIB_GRH_LEN, &sender);
		relay->failed |= post_receive(relay, wc->wr_id) != 0;
	}
	if (drop != IPOIB_NO_DROP)
		ipoib_count(&link->tables->counters, drop, 1);
}

static void
poll_completions(struct ipoib_link *link)
{
	struct ipoib_relay *relay = &link->relay;
	struct ibv_wc wcs[IPOIB_RELAY_SENDS + IPOIB_RELAY_RECEIVES];
	/* One call empties the queue. What comes later raises another event. */
	const int count = ibv_poll_cq(relay->cq, RTE_DIM(wcs), wcs);

	relay->failed |= count < 0;
	for (const struct ibv_wc *wc = wcs; wc < wcs + RTE_MAX(count, 0); wc++) {
		relay->failed |= wc->status != IBV_WC_SUCCESS;
		if (wc->wr_id == SEND_ID)
			complete_send(link, wc->status == IBV_WC_SUCCESS);
		else if (wc->status == IBV_WC_SUCCESS)
			complete_receive(link, wc);
		else if (wc->status != IBV_WC_WR_FLUSH_ERR)
			ipoib_count(&link->tables->counters, IPOIB_RX_COMPLETION_ERROR, 1);
	}
}

static enum ipoib_counter
post_send(struct ipoib_link *link, struct ipoib_peer *peer, const struct rte_mbuf *m,
	  unsigned int queue)
{
	struct ipoib_relay *relay = &link->relay;
	const uint32_t slot = relay->posted % IPOIB_RELAY_SENDS;
	uint8_t *bytes = buffers_of(relay)->sends[slot];
	struct ibv_sge buffer = {.addr = (uintptr_t)bytes, .lkey = relay->buffers.mr->lkey};
	struct ibv_send_wr request = {
		.wr_id = SEND_ID,
		.opcode = IBV_WR_SEND,
		.sg_list = &buffer,
		.num_sge = 1,
		.wr.ud.remote_qpn = rte_pmd_ipoib_qpn(peer->addr.qpn),
		.wr.ud.remote_qkey = link->keys.qkey,
	};
	enum ipoib_counter drop =
		link->hooks->render(link->owner, m, peer->nd_form, bytes, &buffer.length);
	struct ibv_send_wr *refused;

	if (drop != IPOIB_NO_DROP)
		return drop;
	if (buffer.length > peer->destination->route.mtu)
		return IPOIB_TX_OVERSIZE;
	/* A handle for each packet, so that the route may change while this one is in flight. */
	request.wr.ud.ah = ibv_create_ah(link->adapter->pd, &peer->destination->ah_attr);
	if (request.wr.ud.ah == NULL)
		return IPOIB_TX_NO_MEMORY;
	if (ibv_post_send(relay->qp, &request, &refused) != 0) {
		ibv_destroy_ah(request.wr.ud.ah);
		relay->failed = true;
		return IPOIB_TX_COMPLETION_ERROR;
	}
	relay->sends[slot] =
		(struct ipoib_relay_send){peer, request.wr.ud.ah, m->pkt_len, m->nb_segs, queue};
	relay->posted++;
	return IPOIB_NO_DROP;
}

static void
send_held(struct ipoib_link *link, struct ipoib_peer *peer, struct rte_mbuf *m, unsigned int queue)
{
	const struct ipoib_packet_shape shape = link->hooks->measure(link->owner, m);
	const uint32_t mbufs = m->nb_segs;
	enum ipoib_counter drop;

	if (shape.may_connect)
		ipoib_remote_connect(link, peer, queue);
	if (shape.len > peer->destination->route.mtu) {
		ipoib_remote_send(link, peer, queue, m);
		ipoib_hold_pass_on(link, peer);
		return;
	}
	drop = post_send(link, peer, m, queue);
	rte_pktmbuf_free(m);
	if (drop != IPOIB_NO_DROP)
		ipoib_hold_settle(link, peer, mbufs, drop);
}

bool
ipoib_relay_service(struct ipoib_link *link)
{
	struct ipoib_relay *relay = &link->relay;
	struct ipoib_peer *peer;
	unsigned int queue;
	struct rte_mbuf *m;

	if (!relay->armed)
		return true;
	poll_completions(link);
	while (!relay->failed && relay->posted - relay->completed < IPOIB_RELAY_SENDS &&
	       (m = ipoib_hold_take(link, &peer, &queue)) != NULL)
		send_held(link, peer, m, queue);
	ipoib_hold_trim(link);
	return !relay->failed;
}

void
ipoib_relay_disarm(struct ipoib_link *link)
{
	struct ipoib_relay *relay = &link->relay;

	relay->armed = false;
	ipoib_qp_flush(relay->qp);
	poll_completions(link);
	ipoib_qp_reset(relay->qp);
	/* Most providers remove the completions that came in between, but hfi1's keeps them. */
	poll_completions(link);
	while (relay->completed != relay->posted)
		complete_send(link, false);
	relay->failed = false;
}

int
ipoib_relay_arm(struct ipoib_link *link)
{
	struct ipoib_relay *relay = &link->relay;
	int ret;

	ipoib_relay_disarm(link);
	ret = ipoib_ud_qp_bind(relay->qp, &link->keys);
	for (uint64_t index = 0; ret == 0 && index < IPOIB_RELAY_RECEIVES; index++)
		ret = post_receive(relay, index);
	if (ret == 0)
		ret = ipoib_ud_qp_activate(relay->qp);
	relay->armed = ret == 0;
	return ret;
}
