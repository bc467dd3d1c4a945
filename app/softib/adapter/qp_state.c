/* SPDX-License-Identifier: BSD-3-Clause */
/* The state machine of queue pairs, and the attributes that its transitions set. */
#include <errno.h>

#include <linux/capability.h>

#include "engine.h"
#include "host.h"
#include "model.h"
#include "queues.h"
#include "reliable.h"

#define LAST_TIMER_CODE 31
#define MAX_RETRIES 7
#define MIGRATION (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)

#define UD_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)
#define UD_RUNNING (IBV_QP_CUR_STATE | IBV_QP_QKEY)
#define RC_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define RC_RESPONDER                                                     \
	(IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
	 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define RC_REQUESTER                                                            \
	(IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | \
	 IBV_QP_MAX_QP_RD_ATOMIC)
#define RC_RUNNING (IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER)

/* What Linux allows, but for SQD and path migration. Any other state may go to RESET or ERR. */
static const struct {
	bool connected;
	enum ibv_qp_state from, to;
	uint32_t required, optional;
} transitions[] = {
	{false, IBV_QPS_RESET, IBV_QPS_INIT, UD_INIT, 0},
	{false, IBV_QPS_INIT, IBV_QPS_INIT, 0, UD_INIT},
	{false, IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
	{false, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, UD_RUNNING},
	{false, IBV_QPS_RTS, IBV_QPS_RTS, 0, UD_RUNNING},
	{false, IBV_QPS_SQE, IBV_QPS_RTS, 0, UD_RUNNING},
	{true, IBV_QPS_RESET, IBV_QPS_INIT, RC_INIT, 0},
	{true, IBV_QPS_INIT, IBV_QPS_INIT, 0, RC_INIT},
	{true, IBV_QPS_INIT, IBV_QPS_RTR, RC_RESPONDER, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS},
	{true, IBV_QPS_RTR, IBV_QPS_RTS, RC_REQUESTER, RC_RUNNING},
	{true, IBV_QPS_RTS, IBV_QPS_RTS, 0, RC_RUNNING},
};

static bool
transition_allowed(const struct qp *qp, enum ibv_qp_state to, uint32_t mask)
{
	mask &= ~IBV_QP_STATE;
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return mask == 0 && (qp->state != IBV_QPS_RESET || to == IBV_QPS_RESET);
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		if (transitions[i].connected == qp->connected && transitions[i].from == qp->state &&
		    transitions[i].to == to)
			return (mask & ~transitions[i].optional) == transitions[i].required;
	}
	return false;
}

/* Linux cuts a timer or a retry count to the width of its field. Here that is an error. */
static bool
values_in_range(const struct model *model, const struct qp *qp,
		const struct ib_uverbs_modify_qp *request)
{
	const struct {
		uint32_t attribute, value, lowest, highest;
	} ranges[] = {
		{IBV_QP_CUR_STATE, request->cur_qp_state, qp->state, qp->state},
		{IBV_QP_PORT, request->port_num, 1, 1},
		{IBV_QP_PKEY_INDEX, request->pkey_index, 0, PKEY_TABLE_SIZE - 1},
		{IBV_QP_AV, request->dest.port_num, 1, 1},
		{IBV_QP_PATH_MTU, request->path_mtu, IBV_MTU_256, model->limits.path_mtu},
		{IBV_QP_DEST_QPN, request->dest_qp_num, 0, MULTICAST_QPN},
		{IBV_QP_MIN_RNR_TIMER, request->min_rnr_timer, 0, LAST_TIMER_CODE},
		{IBV_QP_TIMEOUT, request->timeout, 0, LAST_TIMER_CODE},
		{IBV_QP_RETRY_CNT, request->retry_cnt, 0, MAX_RETRIES},
		{IBV_QP_RNR_RETRY, request->rnr_retry, 0, RNR_RETRY_FOREVER},
		{IBV_QP_MAX_QP_RD_ATOMIC, request->max_rd_atomic, 0, MAX_READS_IN_FLIGHT},
		{IBV_QP_MAX_DEST_RD_ATOMIC, request->max_dest_rd_atomic, 0, MAX_READS_IN_FLIGHT},
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		if ((request->attr_mask & ranges[i].attribute) != 0 &&
		    (ranges[i].value < ranges[i].lowest || ranges[i].value > ranges[i].highest))
			return false;
	}
	return true;
}

static int
check_modification(const struct context *context, const struct qp *qp,
		   const struct ib_uverbs_modify_qp *request, enum ibv_qp_state to)
{
	uint32_t mask = request->attr_mask;

	if (to == IBV_QPS_SQD || (qp->connected && (mask & MIGRATION) != 0))
		return -EOPNOTSUPP;
	if (!transition_allowed(qp, to, mask) || !values_in_range(context->model, qp, request))
		return -EINVAL;
	if ((mask & IBV_QP_AV) != 0 && (request->dest.is_global ? request->dest.sgid_index != 0
								: context->adapter->grh_required))
		return -EINVAL;
	if ((mask & IBV_QP_QKEY) != 0 && (request->qkey & QKEY_CONTROLLED) != 0 &&
	    !host_capable(CAP_NET_RAW))
		return -EPERM;
	if (to != IBV_QPS_RESET && to != IBV_QPS_ERR && setup_fails(context->adapter, SETUP_MODIFY))
		return -ENOMEM;
	return 0;
}

/* Attributes that a transition requires come together, so one stands for them all. */
static void
apply_attributes(struct qp *qp, const struct ib_uverbs_modify_qp *request)
{
	struct connection_settings *settings = &qp->settings;
	uint32_t mask = request->attr_mask;

	if ((mask & IBV_QP_PKEY_INDEX) != 0)
		qp->pkey_index = request->pkey_index;
	if ((mask & IBV_QP_QKEY) != 0)
		qp->qkey = request->qkey;
	if ((mask & IBV_QP_SQ_PSN) != 0)
		qp->sq.psn = request->sq_psn;
	if ((mask & IBV_QP_ACCESS_FLAGS) != 0)
		settings->access = request->qp_access_flags;
	if ((mask & IBV_QP_MIN_RNR_TIMER) != 0)
		settings->rnr_timer = request->min_rnr_timer;
	if ((mask & IBV_QP_AV) != 0) {
		settings->path = request->dest;
		/* hfi1 takes Omni-Path's larger codes, and cuts them to what the link carries. */
		settings->mtu = MIN(request->path_mtu, IBV_MTU_4096);
		settings->peer_qpn = request->dest_qp_num;
		settings->reads_in = request->max_dest_rd_atomic;
		qp->responder.expected_psn = request->rq_psn & PSN_MASK;
	}
	if ((mask & IBV_QP_TIMEOUT) != 0) {
		settings->timeout = request->timeout;
		settings->retries = request->retry_cnt;
		settings->rnr_retries = request->rnr_retry;
		settings->reads_out = request->max_rd_atomic;
		requester_start(qp, request->sq_psn);
	}
}

static void
change_state(struct context *context, struct qp *qp, enum ibv_qp_state to)
{
	if (to == IBV_QPS_RESET) {
		context->model->empty_qp(context, qp);
		qp->rq.consumed = 0;
		qp->rq.holds_entry = qp->rq.flushed = qp->rq.supply.flowing = false;
		qp->sq.retired = qp->sq.executed = qp->sq.rung = 0;
		qp->requester = (struct requester){0};
		qp->responder = (struct responder){0};
	} else if (qp->state == IBV_QPS_RESET) {
		if (!context->model->qp_is_empty(qp))
			violation(context, RULE_QP_STATE, qp_evidence(qp),
				  "work was posted to a QP in RESET");
		if (context->model->start_qp != NULL)
			context->model->start_qp(qp);
	}
	qp->state = to;
	qp->state_set_at = now_ns();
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
	if (!engine_catch_up(command->context, qp))
		return -EIO;
	to = (request.attr_mask & IBV_QP_STATE) != 0 ? request.qp_state : qp->state;
	error = check_modification(command->context, qp, &request, to);
	if (error != 0)
		return error;
	apply_attributes(qp, &request);
	change_state(command->context, qp, to);
	return 0;
}

static struct ib_uverbs_query_qp_resp
describe(const struct port *port, const struct qp *qp)
{
	return (struct ib_uverbs_query_qp_resp){
		.dest = qp->settings.path,
		.max_send_wr = qp->capacities.max_send_wr,
		.max_recv_wr = qp->capacities.max_recv_wr,
		.max_send_sge = qp->capacities.max_send_sge,
		.max_recv_sge = qp->capacities.max_recv_sge,
		.max_inline_data = qp->capacities.max_inline_data,
		.qkey = qp->qkey,
		.rq_psn = qp->responder.expected_psn,
		.sq_psn = qp->sq.psn & PSN_MASK,
		.dest_qp_num = qp->settings.peer_qpn,
		.qp_access_flags = qp->settings.access,
		.pkey_index = qp->pkey_index,
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.path_mtu = qp->connected ? qp->settings.mtu : port->mtu,
		.max_rd_atomic = qp->settings.reads_out,
		.max_dest_rd_atomic = qp->settings.reads_in,
		.min_rnr_timer = qp->settings.rnr_timer,
		.port_num = 1,
		.timeout = qp->settings.timeout,
		.retry_cnt = qp->settings.retries,
		.rnr_retry = qp->settings.rnr_retries,
		.sq_sig_all = (qp->create_flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL) != 0,
	};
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
	response = describe(&command->context->adapter->port, qp);
	COMMAND_RESPOND(command, &response);
	return 0;
}
