/* SPDX-License-Identifier: BSD-3-Clause */
/* Posts the guest's work requests, and passes their completions back. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bridge.h"

struct ibv_ah_attr
work_address(const struct rhca_address *address)
{
	struct ibv_ah_attr attributes = {
		.grh.flow_label = address->flow_label,
		.grh.hop_limit = address->hop_limit,
		.grh.traffic_class = address->traffic_class,
		.dlid = address->lid,
		.sl = address->sl,
		.src_path_bits = address->path_bits,
		.static_rate = address->static_rate,
		.is_global = address->has_grh,
		.port_num = PORT_NUMBER,
	};

	memcpy(attributes.grh.dgid.raw, address->gid, sizeof(address->gid));
	return attributes;
}

static int
post_send(struct mirror *mirror, const struct rhca_send *send, const void *data, uint32_t size)
{
	struct slot *slot = queue_claim(&mirror->sends);
	struct ibv_sge segment = {(uintptr_t)slot->bytes, size, mirror->sends.mr->lkey};
	struct ibv_send_wr wr = {
		.wr_id = (uintptr_t)slot,
		.sg_list = &segment,
		.num_sge = size > 0,
		.opcode = IBV_WR_SEND,
	};
	struct ibv_send_wr *refused;

	if (size > mirror->sends.room)
		return EMSGSIZE;
	memcpy(slot->bytes, data, size);
	if (mirror->qp->qp_type == IBV_QPT_UD) {
		struct ibv_ah_attr address = work_address(&send->address);

		wr.wr.ud.ah = slot->ah = ibv_create_ah(mirror->qp->pd, &address);
		if (slot->ah == NULL)
			return errno;
		wr.wr.ud.remote_qpn = send->remote_qpn;
		wr.wr.ud.remote_qkey = send->remote_qkey;
	}
	return ibv_post_send(mirror->qp, &wr, &refused);
}

/* With no more room than the guest has, so that the adapter finds what is too long for it. */
static int
post_receive(struct bridge *bridge, const struct rhca_message *message)
{
	struct srq *srq = message->srqn != 0 ? srq_find(bridge, message->srqn) : NULL;
	struct mirror *mirror = srq == NULL ? mirror_find(bridge, message->qpn) : NULL;
	struct queue *queue = srq != NULL ? &srq->receives : &mirror->receives;
	struct slot *slot = queue_claim(queue);
	struct ibv_sge segment = {(uintptr_t)slot->bytes, MIN(message->receive_room, queue->room),
				  queue->mr->lkey};
	struct ibv_recv_wr wr = {.wr_id = (uintptr_t)slot, .sg_list = &segment, .num_sge = 1};
	struct ibv_recv_wr *refused;

	slot->tag = message->tag;
	if (srq != NULL)
		return ibv_post_srq_recv(srq->verbs, &wr, &refused);
	return ibv_post_recv(mirror->qp, &wr, &refused);
}

void
work_post(struct bridge *bridge, const struct rhca_message *message, const void *data)
{
	if (message->type == RHCA_POST_SEND)
		errno = post_send(mirror_find(bridge, message->qpn), &message->send, data,
				  message->data_size);
	else
		errno = post_receive(bridge, message);
	if (errno != 0)
		err(EXIT_FAILURE, "cannot post to QP %#x, SRQ %u", message->qpn, message->srqn);
}

static void
forward(struct bridge *bridge, const struct ibv_wc *wc)
{
	struct slot *slot = (struct slot *)(uintptr_t)wc->wr_id;
	struct rhca_message message = {
		.type = slot->queue->completion,
		.qpn = wc->qp_num,
		.tag = slot->tag,
		.completion.status = wc->status,
	};

	if (message.type == RHCA_RECEIVED && wc->status == IBV_WC_SUCCESS) {
		message.data_size = wc->byte_len;
		message.completion.source_qpn = wc->src_qp;
		message.completion.source_lid = wc->slid;
		message.completion.sl = wc->sl;
		message.completion.path_bits = wc->dlid_path_bits;
		message.completion.has_grh = (wc->wc_flags & IBV_WC_GRH) != 0;
	}
	channel_write(bridge->guest, &message, slot->bytes);
	queue_release(slot);
}

bool
work_forward_completion(struct bridge *bridge)
{
	struct ibv_wc wc;
	int count = ibv_poll_cq(bridge->cq, 1, &wc);

	if (count < 0)
		errx(EXIT_FAILURE, "cannot poll the CQ");
	if (count > 0)
		forward(bridge, &wc);
	return count > 0;
}

void
work_forward_all_completions(struct bridge *bridge)
{
	while (work_forward_completion(bridge))
		continue;
}

void
work_take_cq_event(struct bridge *bridge)
{
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(bridge->completions, &cq, &context) != 0)
		err(EXIT_FAILURE, "cannot read a completion event");
	ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(cq, 0);
	bridge->cq_needs_polling = true;
}
