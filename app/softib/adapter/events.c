/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "command.h"
#include "engine.h"
#include "events.h"

static void
detach_queue(struct event_queue *queue)
{
	LIST_REMOVE(queue, link);
	close(queue->reader);
	close(queue->writer);
	queue->context = NULL;
	queue->users = 0;
}

/* A queue lasts until both the application and the context's objects have let go of it. */
static void
free_if_unused(struct event_queue *queue)
{
	if (queue->file.fd >= 0 || queue->users != 0)
		return;
	if (queue->context != NULL)
		detach_queue(queue);
	free(queue);
}

void
channel_drop_user(struct event_queue *channel)
{
	channel->users--;
	free_if_unused(channel);
}

static ssize_t
queue_read(struct file *file, void *buffer, size_t size)
{
	ssize_t length = recv(file->fd, buffer, size, 0);

	if (length <= 0)
		return length == 0 ? -EIO : -errno;
	return length;
}

static void
queue_release(struct file *file)
{
	adapter_lock();
	file->fd = -1;
	free_if_unused((struct event_queue *)file);
	adapter_unlock();
}

static const struct file_operations queue_operations = {
	.read = queue_read,
	.release = queue_release,
};

/* The fabric writes port events itself, so they arrive whether or not the engine runs. */
static int
publish_queue(struct context *context, struct event_queue *queue, bool for_port_events)
{
	struct message request = make_message(REQUEST_EVENTS, NULL, 0);
	int error = queue->reader >= 0 ? 0 : -EMFILE;

	request.fd = queue->writer;
	if (error == 0 && for_port_events)
		error = channel_call(context->channel, request, NULL);
	return error != 0 ? error : file_install(&queue->file);
}

static int
create_queue(struct context *context, bool for_port_events, struct event_queue **created)
{
	struct event_queue *queue = calloc(1, sizeof(*queue));
	int ends[2], error;

	if (queue == NULL)
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		free(queue);
		return -EMFILE;
	}
	queue->file = (struct file){&queue_operations, ends[0]};
	queue->context = context;
	queue->reader = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
	queue->writer = ends[1];
	LIST_INSERT_HEAD(&context->event_queues, queue, link);
	error = publish_queue(context, queue, for_port_events);
	if (error == 0) {
		*created = queue;
		return 0;
	}
	close(ends[0]);
	detach_queue(queue);
	free(queue);
	return error;
}

int
command_alloc_async_events(const struct command *command)
{
	struct context *context = command->context;
	int error = create_queue(context, true, &context->async_events);

	if (error != 0)
		return error;
	context->async_events->users++;
	command_output_handle(command, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE,
			      context->async_events->file.fd);
	return 0;
}

int
command_create_channel(const struct command *command)
{
	struct ib_uverbs_create_comp_channel_resp response;
	struct event_queue *queue;
	int error = create_queue(command->context, false, &queue);

	if (error != 0)
		return error;
	response.fd = queue->file.fd;
	COMMAND_RESPOND(command, &response);
	return 0;
}

struct event_queue *
channel_by_fd(const struct context *context, int fd)
{
	struct event_queue *queue;

	LIST_FOREACH(queue, &context->event_queues, link) {
		if (queue->file.fd == fd)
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

void
qp_fail_receive_cq(struct context *context, struct qp *qp)
{
	const struct ib_uverbs_async_event_desc event = {
		.element = qp->rq.cq->user_handle,
		.event_type = IBV_EVENT_CQ_ERR,
	};

	qp->rq.cq->failed = true;
	qp->state = IBV_QPS_ERR;
	if (post_event(context->async_events, &event, sizeof(event)))
		qp->rq.cq->async_events++;
	else
		context->adapter->drops[DROP_EVENT_QUEUE_FULL]++;
	qp_raise_event(context, qp, IBV_EVENT_QP_FATAL);
}

unsigned int
events_withdraw(struct event_queue *queue, uint64_t handle)
{
	/* A completion event is shorter, but starts with its object's handle too. */
	struct ib_uverbs_async_event_desc event;
	unsigned int withdrawn = 0;
	int queued = 0;

	/* The others could not be put back. */
	if (context_is_orphaned(queue->context))
		return 0;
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

/* The fabric ends the asynchronous ones itself, after it has told of the adapter's end. */
void
events_end(struct context *context)
{
	struct event_queue *queue;

	LIST_FOREACH(queue, &context->event_queues, link) {
		if (queue != context->async_events)
			shutdown(queue->writer, SHUT_RDWR);
	}
}

void
events_release(struct context *context)
{
	struct event_queue *queue, *next;

	for (queue = LIST_FIRST(&context->event_queues); queue != NULL; queue = next) {
		next = LIST_NEXT(queue, link);
		detach_queue(queue);
		free_if_unused(queue);
	}
}
