/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs: creation, numbers and the state machine. */
#include <errno.h>
#include <stdlib.h>

#include <linux/capability.h>

#include "command.h"
#include "doorbell.h"
#include "engine.h"
#include "host.h"
#include "queues.h"
#include "strict.h"

#define FIRST_QPN 0x100
#define LAST_QPN 0xfffffe
#define USER_INDEX_MASK 0xffffff

#define CREATE_FLAGS_SUPPORTED \
	(IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | IB_UVERBS_QP_CREATE_SQ_SIG_ALL)
/* The kernel applies scatter-to-CQE to connected QPs only. */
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
	if (command_number(command, UVERBS_ATTR_CREATE_QP_TYPE) != IB_UVERBS_QPT_UD ||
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

static int
set_up(const struct command *command, const struct mlx5_ib_create_qp *layout, struct qp *qp)
{
	size_t receive_bytes = (size_t)layout->rq_wqe_count << layout->rq_wqe_shift;
	size_t send_bytes = (size_t)layout->sq_wqe_count * MLX5_SEND_WQE_BB;
	int error;

	qp->pd = named_object(command, OBJECT_PD, UVERBS_ATTR_CREATE_QP_PD_HANDLE);
	qp->sq.cq = named_object(command, OBJECT_CQ, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE);
	qp->rq.cq = named_object(command, OBJECT_CQ, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE);
	qp->uar = object_find(command->context, OBJECT_UAR, layout->bfreg_index);
	command_input(command, UVERBS_ATTR_CREATE_QP_CAP, &qp->capacities, sizeof(qp->capacities));
	if (qp->pd == NULL || qp->sq.cq == NULL || qp->rq.cq == NULL || qp->uar == NULL ||
	    qp->capacities.max_send_sge > MAX_SEGMENTS ||
	    qp->capacities.max_recv_sge > MAX_SEGMENTS)
		return -EINVAL;

	qp->create_flags = command_number(command, UVERBS_ATTR_CREATE_QP_FLAGS);
	qp->user_index = layout->uidx & USER_INDEX_MASK;
	qp->object.record = qp->record = user_pointer(layout->db_addr);
	qp->rq.ring = user_pointer(layout->buf_addr);
	qp->rq.size = layout->rq_wqe_count;
	qp->rq.entry_size = 1U << layout->rq_wqe_shift;
	qp->sq.ring = qp->rq.ring + receive_bytes;
	qp->sq.size = layout->sq_wqe_count;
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
	LIST_INSERT_HEAD(&context->qps, qp, link);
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
	const struct ib_uverbs_destroy_qp_resp response = {0};
	struct qp *qp = named_object(command, OBJECT_QP, UVERBS_ATTR_DESTROY_QP_HANDLE);

	if (qp == NULL)
		return -EINVAL;
	if (qp->attachments != 0)
		return -EBUSY;
	engine_catch_up(context, qp);
	doorbell_check_none_missing(context, qp);
	context->adapter->qp_owners[qp->qpn % MAX_QPS] = 0;
	context->qps_by_number[qp->qpn % MAX_QPS] = NULL;
	count_users(qp, -1);
	LIST_REMOVE(qp, link);
	free(qp->sq.as_executed);
	object_destroy(context, &qp->object);
	command_output(command, UVERBS_ATTR_DESTROY_QP_RESP, &response, sizeof(response));
	return 0;
}

/* The UD rows of the kernel's qp_state_table, but for SQD. Any state may go to RESET or ERR. */
static const struct {
	enum ibv_qp_state from, to;
	uint32_t required, optional;
} transitions[] = {
	{IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0},
	{IBV_QPS_INIT, IBV_QPS_INIT, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
	{IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
	{IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_CUR_STATE | IBV_QP_QKEY},
	{IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY},
	{IBV_QPS_SQE, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY},
};

static bool
transition_allowed(enum ibv_qp_state from, enum ibv_qp_state to, uint32_t mask)
{
	mask &= ~IBV_QP_STATE;
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return mask == 0 && (from != IBV_QPS_RESET || to == IBV_QPS_RESET);
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		if (transitions[i].from == from && transitions[i].to == to)
			return (mask & ~transitions[i].optional) == transitions[i].required;
	}
	return false;
}

static int
check_modification(const struct qp *qp, const struct ib_uverbs_modify_qp *request,
		   enum ibv_qp_state to)
{
	uint32_t mask = request->attr_mask;

	if (to == IBV_QPS_SQD)
		return -EOPNOTSUPP;
	if (!transition_allowed(qp->state, to, mask) ||
	    ((mask & IBV_QP_CUR_STATE) != 0 && request->cur_qp_state != qp->state) ||
	    ((mask & IBV_QP_PORT) != 0 && request->port_num != 1) ||
	    ((mask & IBV_QP_PKEY_INDEX) != 0 && request->pkey_index >= PKEY_TABLE_SIZE))
		return -EINVAL;
	if ((mask & IBV_QP_QKEY) != 0 && (request->qkey & QKEY_CONTROLLED) != 0 &&
	    !host_capable(CAP_NET_RAW))
		return -EPERM;
	return 0;
}

static void
change_state(struct context *context, struct qp *qp, enum ibv_qp_state to)
{
	if (to == IBV_QPS_RESET) {
		doorbell_check_none_missing(context, qp);
		qp->sq.retired = qp->sq.executed = qp->sq.rung = 0;
		qp->rq.consumed = 0;
		qp->rq.flowing = false;
	} else if (qp->state == IBV_QPS_RESET &&
		   (qp_posted(qp, MLX5_SND_DBR) != 0 || qp_posted(qp, MLX5_RCV_DBR) != 0)) {
		violation(context, RULE_QP_STATE, qp_evidence(qp),
			  "work was posted to a QP in RESET");
	}
	qp->state = to;
	if (to == IBV_QPS_ERR)
		engine_catch_up(context, qp);
}

int
command_modify_qp(const struct command *command)
{
	struct ib_uverbs_modify_qp request;
	enum ibv_qp_state to;
	struct qp *qp;
	int error;

	COMMAND_REQUEST(command, &request);
	qp = object_find(command->context, OBJECT_QP, request.qp_handle);
	if (qp == NULL)
		return -EINVAL;
	engine_catch_up(command->context, qp);
	to = (request.attr_mask & IBV_QP_STATE) != 0 ? request.qp_state : qp->state;
	error = check_modification(qp, &request, to);
	if (error != 0)
		return error;
	if ((request.attr_mask & IBV_QP_PKEY_INDEX) != 0)
		qp->pkey_index = request.pkey_index;
	if ((request.attr_mask & IBV_QP_QKEY) != 0)
		qp->qkey = request.qkey;
	if ((request.attr_mask & IBV_QP_SQ_PSN) != 0)
		qp->sq.psn = request.sq_psn;
	change_state(command->context, qp, to);
	return 0;
}

int
command_query_qp(const struct command *command)
{
	struct ib_uverbs_query_qp_resp response;
	struct ib_uverbs_query_qp request;
	const struct qp *qp;

	COMMAND_REQUEST(command, &request);
	qp = object_find(command->context, OBJECT_QP, request.qp_handle);
	if (qp == NULL)
		return -EINVAL;
	response = (struct ib_uverbs_query_qp_resp){
		.max_send_wr = qp->capacities.max_send_wr,
		.max_recv_wr = qp->capacities.max_recv_wr,
		.max_send_sge = qp->capacities.max_send_sge,
		.max_recv_sge = qp->capacities.max_recv_sge,
		.max_inline_data = qp->capacities.max_inline_data,
		.qkey = qp->qkey,
		.sq_psn = qp->sq.psn & 0xffffff,
		.pkey_index = qp->pkey_index,
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.path_mtu = command->context->adapter->port.mtu,
		.port_num = 1,
		.sq_sig_all = (qp->create_flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL) != 0,
	};
	COMMAND_RESPOND(command, &response);
	return 0;
}
