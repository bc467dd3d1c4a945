/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>

#include "model.h"

static struct ib_uverbs_attr *
find_attribute(const struct command *command, uint16_t id)
{
	for (unsigned int i = 0; i < command->header->num_attrs; i++) {
		if (command->header->attrs[i].attr_id == id)
			return &command->header->attrs[i];
	}
	return NULL;
}

bool
command_has(const struct command *command, uint16_t id)
{
	return find_attribute(command, id) != NULL;
}

void
command_input(const struct command *command, uint16_t id, void *value, size_t size)
{
	const struct ib_uverbs_attr *attribute = find_attribute(command, id);
	bool is_inline;

	memset(value, 0, size);
	if (attribute == NULL)
		return;
	is_inline = attribute->len <= sizeof(attribute->data);
	memcpy(value, is_inline ? &attribute->data : user_pointer(attribute->data),
	       MIN(size, attribute->len));
}

const void *
command_input_in_place(const struct command *command, uint16_t id, size_t *size)
{
	const struct ib_uverbs_attr *attribute = find_attribute(command, id);

	*size = attribute != NULL && attribute->len > sizeof(attribute->data) ? attribute->len : 0;
	return *size != 0 ? user_pointer(attribute->data) : NULL;
}

uint64_t
command_number(const struct command *command, uint16_t id)
{
	uint64_t number;

	_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "shorter numbers fill the low bytes");
	command_input(command, id, &number, sizeof(number));
	return number;
}

uint64_t
command_handle(const struct command *command, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = find_attribute(command, id);

	return attribute != NULL ? attribute->data : UINT64_MAX;
}

size_t
command_room(const struct command *command, uint16_t id, size_t size)
{
	const struct ib_uverbs_attr *attribute = find_attribute(command, id);

	return attribute != NULL ? MIN(size, attribute->len) : 0;
}

void
command_output(const struct command *command, uint16_t id, const void *value, size_t size)
{
	struct ib_uverbs_attr *attribute = find_attribute(command, id);

	if (attribute == NULL)
		return;
	memset(user_pointer(attribute->data), 0, attribute->len);
	memcpy(user_pointer(attribute->data), value, MIN(size, attribute->len));
	attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
}

void
command_output_handle(const struct command *command, uint16_t id, uint64_t handle)
{
	struct ib_uverbs_attr *attribute = find_attribute(command, id);

	if (attribute != NULL)
		attribute->data = handle;
}

/* clang-format off */
static const struct method common_methods[] = {
	{OLDER_COMMAND, IB_USER_VERBS_CMD_QUERY_DEVICE, command_query_device, NOT_SETUP, false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
	 command_query_device_ex, NOT_SETUP, false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_ALLOC_PD, command_alloc_pd, SETUP_PD, false},
	{UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY, command_dealloc_pd, NOT_SETUP, true},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_REG_MR, command_reg_mr, SETUP_MR, false},
	{UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY, command_dereg_mr, NOT_SETUP, true},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, command_create_channel,
	 SETUP_CHANNEL, false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_MODIFY_QP, command_modify_qp, NOT_SETUP, false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_QUERY_QP, command_query_qp, NOT_SETUP, false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_ATTACH_MCAST, command_attach_mcast, SETUP_ATTACH, false},
	{OLDER_COMMAND, IB_USER_VERBS_CMD_DETACH_MCAST, command_detach_mcast, NOT_SETUP, true},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, command_get_context, NOT_SETUP, false},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT, command_query_port, NOT_SETUP, false},
	{UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, command_alloc_async_events,
	 SETUP_EVENTS, false},
	{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, command_create_cq, SETUP_CQ, false},
	{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY, command_destroy_cq, NOT_SETUP, true},
	{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, command_create_qp, SETUP_QP, false},
	{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY, command_destroy_qp, NOT_SETUP, true},
	{UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE, command_create_srq, SETUP_SRQ, false},
	{UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_DESTROY, command_destroy_srq, NOT_SETUP, true},
	{0},
};
/* clang-format on */

static const struct method *
find_method(const struct method *method, uint16_t object, uint32_t number)
{
	while (method->handler != NULL && (method->object != object || method->number != number))
		method++;
	return method->handler != NULL ? method : NULL;
}

static int
run_method(const struct command *command, uint16_t object, uint32_t number)
{
	struct context *context = command->context;
	const struct method *method = find_method(context->model->methods, object, number)
					      ?: find_method(common_methods, object, number);

	if (context_is_orphaned(context)) {
		if (method != NULL && method->releases)
			method->handler(command);
		return -EIO;
	}
	/* The second errno makes libibverbs try sysfs or an older command instead. */
	if (method == NULL)
		return object == OLDER_COMMAND ? -EOPNOTSUPP : -EPROTONOSUPPORT;
	if (method->call != NOT_SETUP && setup_fails(context->adapter, method->call))
		return -ENOMEM;
	return method->handler(command);
}

int
command_execute(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	const struct command command = {.context = context, .header = header};

	if (header->object_id != UVERBS_OBJECT_DEVICE ||
	    header->method_id != UVERBS_METHOD_INVOKE_WRITE)
		return run_method(&command, header->object_id, header->method_id);
	/* This is also the answer to the empty command with which libibverbs probes for ioctls. */
	if (!command_has(&command, UVERBS_ATTR_CORE_IN))
		return -ENOSPC;
	return run_method(&command, OLDER_COMMAND, command_number(&command, UVERBS_ATTR_WRITE_CMD));
}
