/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "command.h"
#include "events.h"

static void
free_queue(struct event_queue *queue)
{
	LIST_REMOVE(queue, link);
	close(queue->reader);
	close(queue->writer);
	free(queue);
}

static bool
queue_in_use(const struct context *context, const struct event_queue *queue)
{
	const struct cq *cq;

	LIST_FOREACH(cq, &context->cqs, link) {
		if (cq->channel == queue)
			return true;
	}
	return queue == context->async_events;
}

/* The application frees a queue by closing it, which shows when the number is used again. */
static void
forget_closed_queue(struct context *context, int reused_fd)
{
	struct event_queue *queue = channel_by_fd(context, reused_fd);

	if (queue == NULL)
		return;
	queue->application_fd = -1;
	if (!queue_in_use(context, queue))
		free_queue(queue);
}

static struct event_queue *
create_queue(struct context *context)
{
	struct event_queue *queue;
	int ends[2], reader;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return NULL;
	reader = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
	queue = reader >= 0 ? malloc(sizeof(*queue)) : NULL;
	if (queue == NULL) {
		close(ends[0]);
		close(ends[1]);
		if (reader >= 0)
			close(reader);
		return NULL;
	}
	*queue = (struct event_queue){
		.application_fd = ends[0], .reader = reader, .writer = ends[1]};
	forget_closed_queue(context, ends[0]);
	LIST_INSERT_HEAD(&context->event_queues, queue, link);
	return queue;
}

/* The fabric writes port events itself, so they arrive whether or not the engine runs. */
int
command_alloc_async_events(const struct command *command)
{
	struct event_queue *queue = create_queue(command->context);
	struct message request = make_message(REQUEST_EVENTS, NULL, 0);
	int error;

	if (queue == NULL)
		return -EMFILE;
	request.fd = queue->writer;
	error = channel_call(command->context->channel, request, NULL);
	if (error != 0) {
		close(queue->application_fd);
		free_queue(queue);
		return error;
	}
	command->context->async_events = queue;
	command_output_handle(command, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE,
			      queue->application_fd);
	return 0;
}

int
command_create_channel(const struct command *command)
{
	struct event_queue *queue = create_queue(command->context);
	struct ib_uverbs_create_comp_channel_resp response;

	if (queue == NULL)
		return -EMFILE;
	response.fd = queue->application_fd;
	COMMAND_RESPOND(command, &response);
	return 0;
}

struct event_queue *
channel_by_fd(const struct context *context, int fd)
{
	struct event_queue *queue;

	LIST_FOREACH(queue, &context->event_queues, link) {
		if (queue->application_fd == fd)
			return queue;
	}
	return NULL;
}

static bool
post_event(struct event_queue *queue, const void *event, size_t size)
{
	return send(queue->writer, event, size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool
channel_notify(struct event_queue *channel, uint64_t cq_handle)
{
	const struct ib_uverbs_comp_event_desc event = {.cq_handle = cq_handle};

	return post_event(channel, &event, sizeof(event));
}

void
qp_deliver_events(struct context *context, struct qp *qp)
{
	while (qp->events_due != 0) {
		uint64_t rest = qp->events_due;
		const struct ib_uverbs_async_event_desc event = {
			.element = qp->user_handle,
			.event_type = take_lowest(&rest),
		};

		if (!post_event(context->async_events, &event, sizeof(event)))
			return;
		qp->events_due = rest;
		qp->events++;
	}
}

void
qp_raise_event(struct context *context, struct qp *qp, enum ibv_event_type type)
{
	qp->events_due |= BIT(type);
	qp_deliver_events(context, qp);
}

unsigned int
events_withdraw(struct event_queue *queue, uint64_t handle)
{
	/* A completion event is shorter, but starts with its object's handle too. */
	struct ib_uverbs_async_event_desc event;
	unsigned int withdrawn = 0;
	int queued = 0;

	/* Each queued event is read once. Those of other objects go to the back of the queue. */
	ioctl(queue->reader, FIONREAD, &queued);
	while (queued > 0) {
		ssize_t size = recv(queue->reader, &event, sizeof(event), MSG_DONTWAIT);

		if (size <= 0)
			break;
		if (event.element == handle)
			withdrawn++;
		else
			post_event(queue, &event, size);
		queued -= (int)size;
	}
	return withdrawn;
}

void
events_release(struct context *context)
{
	struct event_queue *queue, *next;

	for (queue = LIST_FIRST(&context->event_queues); queue != NULL; queue = next) {
		next = LIST_NEXT(queue, link);
		free_queue(queue);
	}
}
