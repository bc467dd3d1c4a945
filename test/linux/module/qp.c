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
create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attributes, struct ib_udata *udata)
{
	const struct ib_qp_cap *capacities = &attributes->cap;
	struct rhca_message message = {
		.type = RHCA_CREATE_QP,
		.create.transport = attributes->qp_type == IB_QPT_GSI ? RHCA_GSI : RHCA_UD,
		.create.send_depth = capacities->max_send_wr,
		.create.receive_depth = capacities->max_recv_wr,
	};
	struct rhca *hca = to_rhca(ib->device);
	struct rhca_qp *qp = to_rhca_qp(ib);
	int error;

	if ((attributes->qp_type != IB_QPT_GSI && attributes->qp_type != IB_QPT_UD) ||
	    attributes->create_flags != 0)
		return -EOPNOTSUPP;
	if (max(capacities->max_send_sge, capacities->max_recv_sge) > RHCA_MAX_SEGMENTS)
		return -EINVAL;
	error = rhca_channel_call(&hca->channel, &message);
	if (error != 0)
		return error;

	ib->qp_num = message.qpn;
	qp->signals_all = attributes->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_LIST_HEAD(&qp->sends.posted);
	qp->sends.room = capacities->max_send_wr;
	INIT_LIST_HEAD(&qp->receives.posted);
	qp->receives.room = capacities->max_recv_wr;
	spin_lock_irq(&hca->lock);
	list_add(&qp->link, &hca->qps);
	spin_unlock_irq(&hca->lock);
	return 0;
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
	};
	int error = call_about(qp, &message);

	if (error == 0 && (mask & IB_QP_STATE) != 0 && attributes->qp_state == IB_QPS_RESET)
		rhca_work_discard(to_rhca_qp(qp));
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
	rhca_work_discard(to_rhca_qp(qp));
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
