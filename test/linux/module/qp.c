/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Queue pairs. The host's adapter numbers them, holds their state and judges each change. */
#include "hca.h"

static int
call_about(struct ib_qp *qp, struct rhca_message *message)
{
	message->qpn = qp->qp_num;
	return rhca_channel_call(&to_rhca(qp->device)->channel, message);
}

static int
transport_of(enum ib_qp_type type)
{
	switch (type) {
	case IB_QPT_GSI:
		return RHCA_GSI;
	case IB_QPT_UD:
		return RHCA_UD;
	case IB_QPT_RC:
		return RHCA_RC;
	default:
		return -EOPNOTSUPP;
	}
}

static int
create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attributes, struct ib_udata *udata)
{
	const struct ib_qp_cap *capacities = &attributes->cap;
	const int transport = transport_of(attributes->qp_type);
	const u32 receive_depth = attributes->srq != NULL ? 0 : capacities->max_recv_wr;
	struct rhca_message message = {
		.type = RHCA_CREATE_QP,
		.srqn = attributes->srq != NULL ? to_rhca_srq(attributes->srq)->number : 0,
		.create.transport = transport,
		.create.send_depth = capacities->max_send_wr,
		.create.receive_depth = receive_depth,
	};
	struct rhca *hca = to_rhca(ib->device);
	struct rhca_qp *qp = to_rhca_qp(ib);
	int error;

	if (transport < 0 || attributes->create_flags != 0)
		return -EOPNOTSUPP;
	if (max(capacities->max_send_sge, capacities->max_recv_sge) > RHCA_MAX_SEGMENTS)
		return -EINVAL;
	error = rhca_channel_call(&hca->channel, &message);
	if (error != 0)
		return error;

	ib->qp_num = message.qpn;
	qp->signals_all = attributes->sq_sig_type == IB_SIGNAL_ALL_WR;
	rhca_queue_init(&qp->sends, capacities->max_send_wr);
	rhca_queue_init(&qp->receives, receive_depth);
	spin_lock_irq(&hca->lock);
	list_add(&qp->link, &hca->qps);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static void
discard_work(struct ib_qp *qp)
{
	rhca_queue_discard(to_rhca(qp->device), &to_rhca_qp(qp)->sends);
	rhca_queue_discard(to_rhca(qp->device), &to_rhca_qp(qp)->receives);
	rhca_cq_forget(qp->send_cq, qp);
	rhca_cq_forget(qp->recv_cq, qp);
}

static int
modify_qp(struct ib_qp *qp, struct ib_qp_attr *attributes, int mask, struct ib_udata *udata)
{
	struct rhca_message message = {
		.type = RHCA_MODIFY_QP,
		.modify.mask = mask,
		.modify.state = attributes->qp_state,
		.modify.current_state = attributes->cur_qp_state,
		.modify.qkey = attributes->qkey,
		.modify.send_psn = attributes->sq_psn,
		.modify.pkey_index = attributes->pkey_index,
		.modify.address = rhca_address_of(&attributes->ah_attr),
		.modify.access = attributes->qp_access_flags,
		.modify.remote_qpn = attributes->dest_qp_num,
		.modify.receive_psn = attributes->rq_psn,
		.modify.path_mtu = attributes->path_mtu,
		.modify.timeout = attributes->timeout,
		.modify.retries = attributes->retry_cnt,
		.modify.rnr_retries = attributes->rnr_retry,
		.modify.rnr_timer = attributes->min_rnr_timer,
		.modify.reads_out = attributes->max_rd_atomic,
		.modify.reads_in = attributes->max_dest_rd_atomic,
	};
	int error = call_about(qp, &message);

	if (error == 0 && (mask & IB_QP_STATE) != 0 && attributes->qp_state == IB_QPS_RESET)
		discard_work(qp);
	return error;
}

/* IPoIB asks after a failed send, to find out whether it must restart the send queue. */
static int
query_qp(struct ib_qp *qp, struct ib_qp_attr *attributes, int mask, struct ib_qp_init_attr *init)
{
	struct rhca_message message = {.type = RHCA_QUERY_QP};
	int error = mask == IB_QP_STATE ? call_about(qp, &message) : -EOPNOTSUPP;

	if (error == 0)
		attributes->qp_state = message.reply.qp_state;
	return error;
}

/* The reply is the last message about this QP, so after it no handler can be using the QP. */
static int
destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	struct rhca_message message = {.type = RHCA_DESTROY_QP};
	struct rhca *hca = to_rhca(qp->device);
	int error = call_about(qp, &message);

	if (error != 0)
		return error;
	spin_lock_irq(&hca->lock);
	list_del(&to_rhca_qp(qp)->link);
	spin_unlock_irq(&hca->lock);
	discard_work(qp);
	return 0;
}

static int
call_about_group(struct ib_qp *qp, enum rhca_type type, const union ib_gid *gid, u16 lid)
{
	struct rhca_message message = {.type = type, .group.lid = lid};

	memcpy(message.group.gid, gid->raw, sizeof(message.group.gid));
	return call_about(qp, &message);
}

static int
attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return call_about_group(qp, RHCA_ATTACH, gid, lid);
}

static int
detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return call_about_group(qp, RHCA_DETACH, gid, lid);
}

struct rhca_qp *
rhca_qp_find(struct rhca *hca, u32 qpn)
{
	struct rhca_qp *qp, *found = NULL;
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	list_for_each_entry(qp, &hca->qps, link) {
		if (qp->ib.qp_num == qpn)
			found = qp;
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return found;
}

const struct ib_device_ops rhca_qp_ops = {
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_qp, rhca_qp, ib),
};
