/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "cq.h"
#include "events.h"
#include "model.h"

static int
check_creation(const struct command *command, uint64_t entries, struct event_queue **channel)
{
	if (entries == 0 || entries > command->context->model->limits.cq_entries ||
	    command_number(command, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR) != 0)
		return -EINVAL;
	if (command_number(command, UVERBS_ATTR_CREATE_CQ_FLAGS) != 0)
		return -EOPNOTSUPP;
	if (!command_has(command, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL))
		return 0;
	*channel = channel_by_fd(command->context,
				 command_handle(command, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL));
	return *channel != NULL ? 0 : -EBADF;
}

int
command_create_cq(const struct command *command)
{
	struct context *context = command->context;
	uint32_t entries = command_number(command, UVERBS_ATTR_CREATE_CQ_CQE);
	struct event_queue *channel = NULL;
	int error = check_creation(command, entries, &channel);
	struct cq *cq;

	if (error != 0)
		return error;
	cq = object_create(context, OBJECT_CQ, sizeof(*cq));
	if (cq == NULL)
		return -ENOMEM;
	error = context->model->set_up_cq(command, cq, entries);
	if (error != 0) {
		object_destroy(context, &cq->object);
		return error;
	}

	cq->channel = channel;
	cq->user_handle = command_number(command, UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
	if (channel != NULL) {
		channel->users++;
		LIST_INSERT_HEAD(&context->notifying_cqs, cq, link);
	}
	entries = cq->size - 1;
	command_output_handle(command, UVERBS_ATTR_CREATE_CQ_HANDLE, cq->object.handle);
	command_output(command, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &entries, sizeof(entries));
	return 0;
}

int
command_destroy_cq(const struct command *command)
{
	struct context *context = command->context;
	struct ib_uverbs_destroy_cq_resp response = {0};
	struct object *object;
	struct cq *cq;
	int error =
		object_find_unused(context, OBJECT_CQ,
				   command_handle(command, UVERBS_ATTR_DESTROY_CQ_HANDLE), &object);

	if (error != 0)
		return error;
	cq = (struct cq *)object;
	if (!context_is_orphaned(context)) {
		context->model->collect(context);
		context->model->count_unpolled(context, cq);
	}
	if (cq->channel != NULL) {
		/* libibverbs waits until the application has acknowledged this many. */
		response.comp_events_reported =
			cq->events - events_withdraw(cq->channel, cq->user_handle);
		LIST_REMOVE(cq, link);
		channel_drop_user(cq->channel);
	}
	if (cq->async_events > 0)
		response.async_events_reported =
			cq->async_events - events_withdraw(context->async_events, cq->user_handle);
	object_destroy(context, object);
	command_output(command, UVERBS_ATTR_DESTROY_CQ_RESP, &response, sizeof(response));
	return 0;
}

void
cq_notify(struct cq *cq)
{
	uint32_t fresh = ((cq->solicited_only ? cq->solicited_end : cq->produced) - cq->armed_at) &
			 CQ_INDEX_MASK;

	if (!cq->armed || fresh == 0 || fresh > CQ_INDEX_MASK / 2)
		return;
	if (channel_notify(cq->channel, cq->user_handle)) {
		cq->armed = false;
		cq->events++;
	}
}
