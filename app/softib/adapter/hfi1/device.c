/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "hfi1.h"

static int
set_up_context(const struct command *command __attribute__((unused)))
{
	return 0;
}

/* Whatever the engine must act on comes by a system call. */
static void
collect(struct context *context __attribute__((unused)))
{
}

static void
release(struct context *context __attribute__((unused)), struct object *object)
{
	if (object->type == OBJECT_QP) {
		free(((struct qp *)object)->sq.ring);
		free(((struct qp *)object)->rq.held);
	}
}

static const struct method methods[] = {
	{OLDER_COMMAND, IB_USER_VERBS_CMD_POST_SEND, command_post_send, NOT_SETUP, false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, command_request_notification, NOT_SETUP,
	 false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_CREATE_AH, command_create_ah, SETUP_AH, false},
	{UVERBS_OBJECT_AH, UVERBS_METHOD_AH_DESTROY, command_destroy_ah, NOT_SETUP, true},
	{0},
};

/* The limits are the defaults of the hfi1 module's parameters, but for an SRQ's depth. */
const struct model hfi1_model = {
	.limits.queue_depth = 0x3fff,
	.limits.segments = 0x60,
	.limits.srq_segments = MAX_SEGMENTS,
	.limits.cq_entries = 0x2ffff,
	.limits.qps_per_group = 16,
	.limits.path_mtu = OPA_MTU_10240,
	.keeps_buffer_after_long_datagram = true,
	.flushes_receives_once = true,
	.methods = methods,
	.set_up_context = set_up_context,
	.set_up_cq = hfi1_set_up_cq,
	.set_up_qp = hfi1_set_up_qp,
	.set_up_srq = hfi1_set_up_srq,
	.release = release,
	.collect = collect,
	.empty_qp = hfi1_empty_qp,
	.qp_is_empty = hfi1_qp_is_empty,
	.count_unpolled = hfi1_count_unpolled,
	.fetch_wqe = hfi1_fetch_wqe,
	.recall_wqe = hfi1_recall_wqe,
	.read_address = hfi1_read_address,
	.find_message = hfi1_find_message,
	.complete_wqe = hfi1_complete_wqe,
	.count_buffers = hfi1_count_buffers,
	.take_buffer = hfi1_take_buffer,
	.find_buffer = hfi1_find_buffer,
	.complete_buffer = hfi1_complete_buffer,
};
