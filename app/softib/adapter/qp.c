/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs: creation, numbers and destruction. */
#include <errno.h>
#include <stdlib.h>

#include "buffers.h"
#include "command.h"
#include "doorbell.h"
#include "engine.h"
#include "events.h"
#include "host.h"

#define FIRST_QPN 0x100
#define LAST_QPN 0xfffffe
#define USER_INDEX_MASK 0xffffff

#define CREATE_FLAGS_SUPPORTED \
	(IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | IB_UVERBS_QP_CREATE_SQ_SIG_ALL)
#define MLX5_FLAGS_SUPPORTED \
	(MLX5_QP_FLAG_UAR_PAGE_INDEX | MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE)

/* Numbers keep rising, so that a restarted program does not get its old ones by luck. */
static bool
claim_number(struct context *context, struct qp *qp)
{
	struct adapter *adapter = context->adapter;

	for (unsigned int tries = 0; tries < MAX_QPS; tries++) {
		uint32_t qpn = FIRST_QPN + adapter->qpns_issued++ % (LAST_QPN - FIRST_QPN);
		uint32_t nobody = 0;

		if (atomic_compare_exchange_strong(&adapter->qp_owners[qpn % MAX_QPS], &nobody,
						   qpn << 8 | context->client_index)) {
			qp->qpn = qpn;
			context->qps_by_number[qpn % MAX_QPS] = qp;
			return true;
		}
	}
	return false;
}

static int
check_creation(const struct command *command, const struct mlx5_ib_create_qp *layout)
{
	uint64_t type = command_number(command, UVERBS_ATTR_CREATE_QP_TYPE);

	if ((type != IB_UVERBS_QPT_UD && type != IB_UVERBS_QPT_RC) ||
	    (command_number(command, UVERBS_ATTR_CREATE_QP_FLAGS) & ~CREATE_FLAGS_SUPPORTED) != 0 ||
	    command_has(command, UVERBS_ATTR_CREATE_QP_SOURCE_QPN) ||
	    (layout->flags & ~MLX5_FLAGS_SUPPORTED) != 0)
		return -EOPNOTSUPP;
	if (layout->sq_wqe_count > MAX_QUEUE_DEPTH || !powerof2(layout->sq_wqe_count) ||
	    layout->rq_wqe_count > MAX_QUEUE_DEPTH || !powerof2(layout->rq_wqe_count) ||
	    layout->rq_wqe_shift > (uint32_t)__builtin_ctz(MAX_RECEIVE_WQE_SIZE))
		return -EINVAL;
	return 0;
}

static void *
named_object(const struct command *command, enum object_type type, uint16_t attribute)
{
	return object_find(command->context, type, command_handle(command, attribute));
}

static bool
read_attributes(const struct command *command, const struct mlx5_ib_create_qp *layout,
		struct qp *qp)
{
	qp->connected = command_number(command, UVERBS_ATTR_CREATE_QP_TYPE) == IB_UVERBS_QPT_RC;
	/* The kernel applies scatter-to-CQE to connected QPs only. */
	qp->scatter_to_cqe = qp->connected && (layout->flags & MLX5_QP_FLAG_SCATTER_CQE) != 0;
	qp->create_flags = command_number(command, UVERBS_ATTR_CREATE_QP_FLAGS);
	qp->user_handle = command_number(command, UVERBS_ATTR_CREATE_QP_USER_HANDLE);
	qp->user_index = layout->uidx & USER_INDEX_MASK;
	qp->rq.shared = named_object(command, OBJECT_SRQ, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE);
	qp->pd = named_object(command, OBJECT_PD, UVERBS_ATTR_CREATE_QP_PD_HANDLE);
	qp->sq.cq = named_object(command, OBJECT_CQ, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE);
	qp->rq.cq = named_object(command, OBJECT_CQ, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE);
	qp->uar = object_find(command->context, OBJECT_UAR, layout->bfreg_index);
	command_input(command, UVERBS_ATTR_CREATE_QP_CAP, &qp->capacities, sizeof(qp->capacities));
	if (command_has(command, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE)) {
		if (qp->rq.shared == NULL || layout->rq_wqe_count != 0)
			return false;
		qp->capacities.max_recv_wr = qp->capacities.max_recv_sge = 0;
	}
	return qp->pd != NULL && qp->sq.cq != NULL && qp->rq.cq != NULL && qp->uar != NULL &&
	       qp->capacities.max_send_sge <= MAX_SEGMENTS &&
	       qp->capacities.max_recv_sge <= MAX_SEGMENTS;
}

static int
set_up(const struct command *command, const struct mlx5_ib_create_qp *layout, struct qp *qp)
{
	size_t receive_bytes = (size_t)layout->rq_wqe_count << layout->rq_wqe_shift;
	size_t send_bytes = (size_t)layout->sq_wqe_count * MLX5_SEND_WQE_BB;
	int error;

	if (!read_attributes(command, layout, qp))
		return -EINVAL;
	qp->object.record = qp->record = user_pointer(layout->db_addr);
	qp->rq.ring = user_pointer(layout->buf_addr);
	qp->rq.size = layout->rq_wqe_count;
	qp->rq.entry_size = 1U << layout->rq_wqe_shift;
	qp->sq.ring = qp->rq.ring + receive_bytes;
	qp->sq.size = layout->sq_wqe_count;
	/* A QP that only receives, from an SRQ, has nothing but its record. */
	if (receive_bytes + send_bytes == 0)
		error = host_pin(command->context, &qp->object, layout->db_addr, 1, false);
	else
		error = host_pin(command->context, &qp->object, layout->buf_addr,
				 receive_bytes + send_bytes, false);
	if (error != 0)
		return error;
	qp->sq.as_executed = malloc(MAX(send_bytes, 1));
	return qp->sq.as_executed != NULL && claim_number(command->context, qp) ? 0 : -ENOMEM;
}

static void
count_users(struct qp *qp, int change)
{
	qp->pd->users += change;
	qp->sq.cq->object.users += change;
	qp->rq.cq->object.users += change;
	qp->uar->object.users += change;
	if (qp->rq.shared != NULL)
		qp->rq.shared->object.users += change;
}

int
command_create_qp(const struct command *command)
{
	struct context *context = command->context;
	const struct mlx5_ib_create_qp_resp response = {0};
	struct mlx5_ib_create_qp layout;
	struct qp *qp;
	int error;

	command_input(command, UVERBS_ATTR_UHW_IN, &layout, sizeof(layout));
	error = check_creation(command, &layout);
	if (error != 0)
		return error;
	qp = object_create(context, OBJECT_QP, sizeof(*qp));
	if (qp == NULL)
		return -ENOMEM;
	error = set_up(command, &layout, qp);
	if (error != 0) {
		free(qp->sq.as_executed);
		object_destroy(context, &qp->object);
		return error;
	}

	count_users(qp, 1);
	context->connected_qps += qp->connected;
	TAILQ_INSERT_HEAD(&context->qps, qp, link);
	client_wake(context->client);
	command_output_handle(command, UVERBS_ATTR_CREATE_QP_HANDLE, qp->object.handle);
	command_output(command, UVERBS_ATTR_CREATE_QP_RESP_CAP, &qp->capacities,
		       sizeof(qp->capacities));
	command_output(command, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, &qp->qpn, sizeof(qp->qpn));
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return 0;
}

int
command_destroy_qp(const struct command *command)
{
	struct context *context = command->context;
	struct ib_uverbs_destroy_qp_resp response = {0};
	struct qp *qp = named_object(command, OBJECT_QP, UVERBS_ATTR_DESTROY_QP_HANDLE);

	if (qp == NULL)
		return -EINVAL;
	if (qp->attachments != 0)
		return -EBUSY;
	engine_catch_up(context, qp);
	doorbell_check_none_missing(context, qp);
	buffers_abandon(context, qp);
	/* libibverbs waits until the application has acknowledged this many. */
	if (qp->events > 0)
		response.events_reported =
			qp->events - events_withdraw(context->async_events, qp->user_handle);
	context->adapter->qp_owners[qp->qpn % MAX_QPS] = 0;
	context->qps_by_number[qp->qpn % MAX_QPS] = NULL;
	count_users(qp, -1);
	context->connected_qps -= qp->connected;
	TAILQ_REMOVE(&context->qps, qp, link);
	free(qp->sq.as_executed);
	object_destroy(context, &qp->object);
	command_output(command, UVERBS_ATTR_DESTROY_QP_RESP, &response, sizeof(response));
	return 0;
}
