/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs: creation, numbers and destruction. */
#include <errno.h>

#include "engine.h"
#include "events.h"
#include "model.h"

#define FIRST_QPN 0x100
#define LAST_QPN 0xfffffe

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

/* If the adapter was taken out and put back, the place may have a new owner. */
static void
release_number(struct context *context, const struct qp *qp)
{
	uint32_t owner = qp->qpn << 8 | context->client_index;

	atomic_compare_exchange_strong(&context->adapter->qp_owners[qp->qpn % MAX_QPS], &owner, 0);
	context->qps_by_number[qp->qpn % MAX_QPS] = NULL;
}

static void *
named_object(const struct command *command, enum object_type type, uint16_t attribute)
{
	return object_find(command->context, type, command_handle(command, attribute));
}

static bool
read_attributes(const struct command *command, struct qp *qp)
{
	const struct limits *limits = &command->context->model->limits;

	qp->create_flags = command_number(command, UVERBS_ATTR_CREATE_QP_FLAGS);
	qp->user_handle = command_number(command, UVERBS_ATTR_CREATE_QP_USER_HANDLE);
	qp->rq.shared = named_object(command, OBJECT_SRQ, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE);
	qp->pd = named_object(command, OBJECT_PD, UVERBS_ATTR_CREATE_QP_PD_HANDLE);
	qp->sq.cq = named_object(command, OBJECT_CQ, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE);
	qp->rq.cq = named_object(command, OBJECT_CQ, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE);
	command_input(command, UVERBS_ATTR_CREATE_QP_CAP, &qp->capacities, sizeof(qp->capacities));
	if (command_has(command, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE)) {
		if (qp->rq.shared == NULL)
			return false;
		qp->capacities.max_recv_wr = qp->capacities.max_recv_sge = 0;
	}
	return qp->pd != NULL && qp->sq.cq != NULL && qp->rq.cq != NULL &&
	       qp->capacities.max_send_sge <= limits->segments &&
	       qp->capacities.max_recv_sge <= limits->segments;
}

static int
set_up(const struct command *command, struct qp *qp)
{
	uint64_t type = command_number(command, UVERBS_ATTR_CREATE_QP_TYPE);
	int error;

	if ((type != IB_UVERBS_QPT_UD && type != IB_UVERBS_QPT_RC) ||
	    command_has(command, UVERBS_ATTR_CREATE_QP_SOURCE_QPN))
		return -EOPNOTSUPP;
	qp->connected = type == IB_UVERBS_QPT_RC;
	if (!read_attributes(command, qp))
		return -EINVAL;
	error = command->context->model->set_up_qp(command, qp);
	if (error != 0)
		return error;
	return claim_number(command->context, qp) ? 0 : -ENOMEM;
}

static void
count_users(struct qp *qp, int change)
{
	qp->pd->users += change;
	qp->sq.cq->object.users += change;
	qp->rq.cq->object.users += change;
	if (qp->uar != NULL)
		qp->uar->users += change;
	if (qp->rq.shared != NULL)
		qp->rq.shared->object.users += change;
}

int
command_create_qp(const struct command *command)
{
	struct context *context = command->context;
	struct qp *qp = object_create(context, OBJECT_QP, sizeof(*qp));
	int error;

	if (qp == NULL)
		return -ENOMEM;
	error = set_up(command, qp);
	if (error != 0) {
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
	if (engine_catch_up(context, qp))
		context->model->empty_qp(context, qp);
	/* libibverbs waits until the application has acknowledged this many. */
	if (qp->events > 0)
		response.events_reported =
			qp->events - events_withdraw(context->async_events, qp->user_handle);
	release_number(context, qp);
	count_users(qp, -1);
	context->connected_qps -= qp->connected;
	TAILQ_REMOVE(&context->qps, qp, link);
	object_destroy(context, &qp->object);
	command_output(command, UVERBS_ATTR_DESTROY_QP_RESP, &response, sizeof(response));
	return 0;
}
