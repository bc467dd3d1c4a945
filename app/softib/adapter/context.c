/* SPDX-License-Identifier: BSD-3-Clause */
/* /dev/infiniband/uverbsN: the life of a context, and its table of objects. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine.h"
#include "events.h"
#include "host.h"
#include "mapping.h"
#include "model.h"

void *
object_create(struct context *context, enum object_type type, size_t size)
{
	uint32_t handle = context->first_free_handle;
	struct object *object;

	while (handle < MAX_OBJECTS && context->objects[handle] != NULL)
		handle++;
	object = handle < MAX_OBJECTS ? calloc(1, size) : NULL;
	if (object == NULL)
		return NULL;
	object->type = type;
	object->handle = handle;
	context->objects[handle] = object;
	context->first_free_handle = handle + 1;
	context->objects_end = MAX(context->objects_end, handle + 1);
	context->client->objects[type]++;
	return object;
}

void *
object_find(const struct context *context, enum object_type type, uint64_t handle)
{
	struct object *object = handle < MAX_OBJECTS ? context->objects[handle] : NULL;

	return object != NULL && object->type == type ? object : NULL;
}

int
object_find_unused(const struct context *context, enum object_type type, uint64_t handle,
		   struct object **object)
{
	*object = object_find(context, type, handle);
	if (*object == NULL)
		return -EINVAL;
	return (*object)->users == 0 ? 0 : -EBUSY;
}

void
object_destroy(struct context *context, struct object *object)
{
	context->model->release(context, object);
	mapping_destroy(context, object);
	host_unpin(context, object);
	context->objects[object->handle] = NULL;
	context->first_free_handle = MIN(context->first_free_handle, object->handle);
	context->client->objects[object->type]--;
	free(object);
}

static int
context_ioctl(struct file *file, unsigned long request, void *argument)
{
	int error;

	if (request != RDMA_VERBS_IOCTL)
		return -ENOTTY;
	adapter_lock();
	error = command_execute((struct context *)file, argument);
	adapter_unlock();
	return error;
}

/* libibverbs sends every command by ioctl once it has seen that work. */
static ssize_t
context_write(struct file *file __attribute__((unused)), const void *buffer __attribute__((unused)),
	      size_t size __attribute__((unused)))
{
	return -EOPNOTSUPP;
}

static int
context_backing(struct file *file, off_t offset, size_t length)
{
	struct context *context = (struct context *)file;
	int fd;

	if (context_is_orphaned(context))
		return -EIO;
	if (setup_fails(context->adapter, SETUP_MMAP))
		return -ENOMEM;
	adapter_lock();
	fd = mapping_backing(context, offset, length);
	adapter_unlock();
	return fd;
}

static void
free_context(struct context *context)
{
	for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
		lane_unmap(&context->transmitter.lanes[i]);
		lane_unmap(&context->inbound[i]);
	}
	if (context->transmitter.capture_fd >= 0)
		close(context->transmitter.capture_fd);
	if (context->subnet != MAP_FAILED)
		munmap(context->subnet, sizeof(*context->subnet));
	if (context->mappings_fd >= 0)
		close(context->mappings_fd);
	close(context->subnet_fd);
	channel_close(context->channel);
	free(context);
}

/*
 * ib_send_bw leaves a CQ behind and must still run, so CQs alone do not end the process. Nor does
 * anything once the adapter is gone, since a program may give up when its destroy calls fail.
 */
static void
check_for_leaks(struct context *context)
{
	const _Atomic uint32_t *live = context->client->objects;
	bool serious = live[OBJECT_PD] != 0; /* all but CQs keep their PD alive */
	char details[160];

	if (!serious && live[OBJECT_CQ] == 0)
		return;
	snprintf(details, sizeof(details),
		 "the device was closed with %u PD, %u MR, %u CQ, %u QP, %u SRQ and %u AH not "
		 "destroyed",
		 live[OBJECT_PD], live[OBJECT_MR], live[OBJECT_CQ], live[OBJECT_QP],
		 live[OBJECT_SRQ], live[OBJECT_AH]);
	if (serious && !context_is_orphaned(context))
		violation(context, RULE_LEAK, NO_EVIDENCE, "%s", details);
	report_violation(context, RULE_LEAK, details);
}

static void
context_release(struct file *file)
{
	struct context *context = (struct context *)file;

	check_for_leaks(context);
	engine_remove(context);
	adapter_lock();
	for (uint32_t handle = 0; handle < context->objects_end; handle++) {
		if (context->objects[handle] != NULL)
			object_destroy(context, context->objects[handle]);
	}
	events_release(context);
	adapter_unlock();
	free_context(context);
}

static void
context_abandon(struct file *file)
{
	close(((struct context *)file)->channel);
}

static const struct file_operations context_operations = {
	.ioctl = context_ioctl,
	.write = context_write,
	.backing = context_backing,
	.release = context_release,
	.abandon = context_abandon,
};

static int
start_context(struct context *context, const struct open_reply *place)
{
	int error;

	context->subnet = mmap(NULL, sizeof(*context->subnet), PROT_READ | PROT_WRITE, MAP_SHARED,
			       context->subnet_fd, 0);
	if (context->subnet == MAP_FAILED)
		return -ENOMEM;
	context->adapter = &context->subnet->adapters[place->adapter];
	context->model = context->adapter->kind == KIND_HFI1 ? &hfi1_model : &mlx5_model;
	context->client = &context->subnet->clients[place->client];
	context->client_index = place->client;
	/* So that a key taken to the wrong context is unlikely to be valid there. */
	context->key_variant = place->client * 37;
	context->mappings_fd = mapping_open();
	if (context->mappings_fd < 0)
		return context->mappings_fd;

	/* libibverbs insists on a character device. */
	context->file = (struct file){&context_operations, open("/dev/null", O_RDWR | O_CLOEXEC)};
	if (context->file.fd < 0)
		return -EMFILE;
	error = engine_add(context);
	if (error == 0) {
		error = file_install(&context->file);
		if (error != 0)
			engine_remove(context);
	}
	if (error != 0)
		close(context->file.fd);
	return error;
}

int
verbs_open(unsigned int device_number)
{
	struct open_reply place;
	struct message reply = make_message(0, &place, sizeof(place));
	struct context *context = calloc(1, sizeof(*context));
	int error;

	if (context == NULL)
		return -ENOMEM;
	error = context->channel = fabric_open(REQUEST_OPEN_VERBS, device_number, &reply);
	if (error < 0) {
		free(context);
		return error;
	}
	TAILQ_INIT(&context->qps);
	context->subnet_fd = reply.fd;
	context->mappings_fd = context->transmitter.capture_fd = -1;
	error = start_context(context, &place);
	if (error == 0)
		return context->file.fd;
	free_context(context);
	return error;
}
