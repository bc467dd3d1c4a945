/* SPDX-License-Identifier: BSD-3-Clause */
/* A mirror is the real QP behind one of the guest's, with a buffer for each work request. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bridge.h"

#define DATAGRAM_ROOM (sizeof(struct ibv_grh) + 4096)
#define CARRIED_ATTRIBUTES                                                                 \
	(IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | \
	 IBV_QP_SQ_PSN)

struct slot {
	struct ibv_ah *ah; /* of a send that has not completed */
	uint8_t bytes[DATAGRAM_ROOM];
};

struct queue {
	struct slot *slots;
	uint32_t depth;
	uint64_t posted;
	uint64_t completed;
};

struct mirror {
	LIST_ENTRY(mirror) link;
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct queue sends;
	struct queue receives;
	struct slot slots[];
};

static struct mirror *
find_mirror(struct bridge *bridge, uint32_t qpn)
{
	struct mirror *mirror;

	LIST_FOREACH(mirror, &bridge->mirrors, link) {
		if (mirror->qp->qp_num == qpn)
			return mirror;
	}
	errx(EXIT_FAILURE, "the guest names QP %#x, which it does not have", qpn);
}

static struct slot *
claim_slot(struct queue *queue)
{
	if (queue->posted - queue->completed == queue->depth)
		errx(EXIT_FAILURE, "the guest overran a queue of %u entries", queue->depth);
	return &queue->slots[queue->posted++ % queue->depth];
}

/* The slot's bytes stay valid until the next one is claimed. */
static struct slot *
release_oldest_slot(struct queue *queue)
{
	struct slot *slot = &queue->slots[queue->completed++ % queue->depth];

	if (slot->ah != NULL)
		ibv_destroy_ah(slot->ah);
	slot->ah = NULL;
	return slot;
}

static void
discard_work(struct mirror *mirror)
{
	while (mirror->sends.completed < mirror->sends.posted)
		release_oldest_slot(&mirror->sends);
	mirror->receives.completed = mirror->receives.posted;
}

/* Its QP must be gone, or never have been made. */
static void
free_mirror(struct mirror *mirror)
{
	discard_work(mirror);
	if (mirror->cq != NULL)
		ibv_destroy_cq(mirror->cq);
	if (mirror->mr != NULL)
		ibv_dereg_mr(mirror->mr);
	free(mirror);
}

static struct ibv_qp *
create_qp(struct bridge *bridge, struct mirror *mirror)
{
	uint32_t slots = mirror->sends.depth + mirror->receives.depth;
	struct ibv_qp_init_attr attributes = {
		.cap.max_send_wr = mirror->sends.depth,
		.cap.max_recv_wr = mirror->receives.depth,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
	};

	mirror->mr = ibv_reg_mr(bridge->pd, mirror->slots, slots * sizeof(struct slot),
				IBV_ACCESS_LOCAL_WRITE);
	if (mirror->mr == NULL)
		return NULL;
	mirror->cq = ibv_create_cq(bridge->verbs, slots, mirror, bridge->completions, 0);
	if (mirror->cq == NULL)
		return NULL;
	ibv_req_notify_cq(mirror->cq, 0);
	attributes.send_cq = attributes.recv_cq = mirror->cq;
	return ibv_create_qp(bridge->pd, &attributes);
}

int
mirror_create(struct bridge *bridge, const struct rhca_create *create, uint32_t *qpn)
{
	struct mirror *mirror;

	if (MAX(create->send_depth, create->receive_depth) > RHCA_MAX_DEPTH)
		return EINVAL;
	mirror = calloc(1, sizeof(*mirror) + (create->send_depth + create->receive_depth) *
						     sizeof(struct slot));
	if (mirror == NULL)
		return ENOMEM;
	mirror->sends.slots = mirror->slots;
	mirror->sends.depth = create->send_depth;
	mirror->receives.slots = mirror->slots + create->send_depth;
	mirror->receives.depth = create->receive_depth;
	mirror->qp = create_qp(bridge, mirror);
	if (mirror->qp == NULL) {
		int error = errno;

		free_mirror(mirror);
		return error;
	}
	LIST_INSERT_HEAD(&bridge->mirrors, mirror, link);
	*qpn = mirror->qp->qp_num;
	return 0;
}

static int
modify(struct mirror *mirror, const struct rhca_modify *change)
{
	struct ibv_qp_attr attributes = {
		.qp_state = change->state,
		.cur_qp_state = change->current_state,
		.pkey_index = change->pkey_index,
		.port_num = PORT_NUMBER,
		.qkey = change->qkey,
		.sq_psn = change->send_psn,
	};
	int error;

	if ((change->mask & ~CARRIED_ATTRIBUTES) != 0)
		return EOPNOTSUPP;
	error = ibv_modify_qp(mirror->qp, &attributes, change->mask);
	if (error == 0 && (change->mask & IBV_QP_STATE) != 0 && change->state == IBV_QPS_RESET)
		discard_work(mirror);
	return error;
}

static int
query_state(struct mirror *mirror, uint32_t *state)
{
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr attributes;
	int error = ibv_query_qp(mirror->qp, &attributes, IBV_QP_STATE, &creation);

	if (error == 0)
		*state = attributes.qp_state;
	return error;
}

static int
destroy(struct mirror *mirror)
{
	int error = ibv_destroy_qp(mirror->qp);

	if (error == 0) {
		LIST_REMOVE(mirror, link);
		free_mirror(mirror);
	}
	return error;
}

int
mirror_call(struct bridge *bridge, const struct rhca_message *message, uint32_t *qp_state)
{
	struct mirror *mirror = find_mirror(bridge, message->qpn);
	union ibv_gid mgid;

	if (message->type == RHCA_MODIFY_QP)
		return modify(mirror, &message->modify);
	if (message->type == RHCA_QUERY_QP)
		return query_state(mirror, qp_state);
	if (message->type == RHCA_DESTROY_QP)
		return destroy(mirror);
	memcpy(mgid.raw, message->group.gid, sizeof(mgid.raw));
	if (message->type == RHCA_ATTACH)
		return ibv_attach_mcast(mirror->qp, &mgid, message->group.lid);
	return ibv_detach_mcast(mirror->qp, &mgid, message->group.lid);
}

static struct ibv_ah *
create_ah(struct ibv_pd *pd, const struct rhca_address *address)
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
	return ibv_create_ah(pd, &attributes);
}

static int
post_send(struct mirror *mirror, const struct rhca_send *send, const void *data, uint32_t size)
{
	struct slot *slot = claim_slot(&mirror->sends);
	struct ibv_sge segment = {(uintptr_t)slot->bytes, size, mirror->mr->lkey};
	struct ibv_send_wr *refused, wr = {
					     .wr_id = RHCA_SENT,
					     .sg_list = &segment,
					     .num_sge = 1,
					     .opcode = IBV_WR_SEND,
					     .wr.ud.remote_qpn = send->remote_qpn,
					     .wr.ud.remote_qkey = send->remote_qkey,
				     };

	if (size > sizeof(slot->bytes))
		return EMSGSIZE;
	memcpy(slot->bytes, data, size);
	wr.wr.ud.ah = slot->ah = create_ah(mirror->qp->pd, &send->address);
	return slot->ah != NULL ? ibv_post_send(mirror->qp, &wr, &refused) : errno;
}

/* With no more room than the guest has, so that the adapter finds what is too long for it. */
static int
post_receive(struct mirror *mirror, uint32_t room)
{
	struct slot *slot = claim_slot(&mirror->receives);
	struct ibv_sge segment = {(uintptr_t)slot->bytes, MIN(room, sizeof(slot->bytes)),
				  mirror->mr->lkey};
	struct ibv_recv_wr *refused,
		wr = {.wr_id = RHCA_RECEIVED, .sg_list = &segment, .num_sge = 1};

	return ibv_post_recv(mirror->qp, &wr, &refused);
}

void
mirror_post(struct bridge *bridge, const struct rhca_message *message, const void *data)
{
	struct mirror *mirror = find_mirror(bridge, message->qpn);

	if (message->type == RHCA_POST_SEND)
		errno = post_send(mirror, &message->send, data, message->data_size);
	else
		errno = post_receive(mirror, message->receive_room);
	if (errno != 0)
		err(EXIT_FAILURE, "cannot post to QP %#x", message->qpn);
}

/* After an error the opcode is not valid, so wr_id holds the type of the message to send. */
static void
forward_completion(struct bridge *bridge, struct mirror *mirror, const struct ibv_wc *wc)
{
	bool sent = wc->wr_id == RHCA_SENT;
	const struct slot *slot = release_oldest_slot(sent ? &mirror->sends : &mirror->receives);
	struct rhca_message message = {
		.type = wc->wr_id,
		.qpn = mirror->qp->qp_num,
		.completion.status = wc->status,
	};

	if (!sent && wc->status == IBV_WC_SUCCESS) {
		message.data_size = wc->byte_len;
		message.completion.source_qpn = wc->src_qp;
		message.completion.source_lid = wc->slid;
		message.completion.sl = wc->sl;
		message.completion.path_bits = wc->dlid_path_bits;
		message.completion.has_grh = (wc->wc_flags & IBV_WC_GRH) != 0;
	}
	channel_write(bridge->guest, &message, slot->bytes);
}

void
mirror_forward_completions(struct bridge *bridge)
{
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *mirror;
	int count;

	if (ibv_get_cq_event(bridge->completions, &cq, &mirror) != 0)
		err(EXIT_FAILURE, "cannot read a completion event");
	ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(cq, 0);
	while ((count = ibv_poll_cq(cq, 1, &wc)) > 0)
		forward_completion(bridge, mirror, &wc);
	if (count < 0)
		errx(EXIT_FAILURE, "cannot poll a CQ");
}
