/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Shared receive queues, on which connected mode receives. */
#include "hca.h"

static int
create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct rhca_message message = {
		.type = RHCA_CREATE_SRQ,
		.create.receive_depth = init->attr.max_wr,
	};
	int error;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (init->attr.max_sge > RHCA_MAX_SEGMENTS)
		return -EINVAL;
	error = rhca_channel_call(&to_rhca(ib->device)->channel, &message);
	if (error != 0)
		return error;
	to_rhca_srq(ib)->number = message.srqn;
	rhca_queue_init(&to_rhca_srq(ib)->receives, init->attr.max_wr);
	return 0;
}

static int
destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct rhca_message message = {.type = RHCA_DESTROY_SRQ, .srqn = to_rhca_srq(ib)->number};
	int error = rhca_channel_call(&to_rhca(ib->device)->channel, &message);

	if (error == 0)
		rhca_queue_discard(to_rhca(ib->device), &to_rhca_srq(ib)->receives);
	return error;
}

const struct ib_device_ops rhca_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	INIT_RDMA_OBJ_SIZE(ib_srq, rhca_srq, ib),
};
