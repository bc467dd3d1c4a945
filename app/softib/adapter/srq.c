/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues: creation and destruction. */
#include <errno.h>

#include "model.h"

static int
set_up(const struct command *command, struct srq *srq)
{
	const struct model *model = command->context->model;
	uint64_t entries = command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_WR);

	if (command_number(command, UVERBS_ATTR_CREATE_SRQ_TYPE) != IB_UVERBS_SRQT_BASIC)
		return -EOPNOTSUPP;
	srq->pd = object_find(command->context, OBJECT_PD,
			      command_handle(command, UVERBS_ATTR_CREATE_SRQ_PD_HANDLE));
	if (srq->pd == NULL || entries == 0 || entries >= model->limits.queue_depth ||
	    command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_SGE) > model->limits.srq_segments)
		return -EINVAL;
	return model->set_up_srq(command, srq);
}

int
command_create_srq(const struct command *command)
{
	struct context *context = command->context;
	struct srq *srq = object_create(context, OBJECT_SRQ, sizeof(*srq));
	uint32_t entries, segments;
	int error;

	if (srq == NULL)
		return -ENOMEM;
	error = set_up(command, srq);
	if (error != 0) {
		object_destroy(context, &srq->object);
		return error;
	}
	srq->pd->users++;
	LIST_INSERT_HEAD(&context->srqs, srq, link);
	/* Either kind has one spare entry, and in each entry a header as large as a segment. */
	entries = srq->size - 1;
	segments = srq->entry_size / sizeof(struct ibv_sge) - 1;
	command_output_handle(command, UVERBS_ATTR_CREATE_SRQ_HANDLE, srq->object.handle);
	command_output(command, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, &entries, sizeof(entries));
	command_output(command, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, &segments, sizeof(segments));
	return 0;
}

int
command_destroy_srq(const struct command *command)
{
	struct context *context = command->context;
	const struct ib_uverbs_destroy_srq_resp response = {0};
	struct object *object;
	struct srq *srq;
	int error = object_find_unused(context, OBJECT_SRQ,
				       command_handle(command, UVERBS_ATTR_DESTROY_SRQ_HANDLE),
				       &object);

	if (error != 0)
		return error;
	srq = (struct srq *)object;
	if (!context_is_orphaned(context))
		context->model->collect(context);
	srq->pd->users--;
	LIST_REMOVE(srq, link);
	object_destroy(context, object);
	command_output(command, UVERBS_ATTR_DESTROY_SRQ_RESP, &response, sizeof(response));
	return 0;
}
