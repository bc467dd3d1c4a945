/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>

#include "command.h"

typedef int command_handler(const struct command *command);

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

static const struct {
	uint32_t number;
	command_handler *handler;
} older_commands[] = {
	{IB_USER_VERBS_CMD_QUERY_DEVICE, command_query_device},
	{IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
	 command_query_device_ex},
	{IB_USER_VERBS_CMD_ALLOC_PD, command_alloc_pd},
	{IB_USER_VERBS_CMD_DEALLOC_PD, command_dealloc_pd},
	{IB_USER_VERBS_CMD_REG_MR, command_reg_mr},
	{IB_USER_VERBS_CMD_DEREG_MR, command_dereg_mr},
	{IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, command_create_channel},
	{IB_USER_VERBS_CMD_MODIFY_QP, command_modify_qp},
	{IB_USER_VERBS_CMD_QUERY_QP, command_query_qp},
	{IB_USER_VERBS_CMD_ATTACH_MCAST, command_attach_mcast},
	{IB_USER_VERBS_CMD_DETACH_MCAST, command_detach_mcast},
};

static int
invoke_older_command(const struct command *command)
{
	uint64_t number = command_number(command, UVERBS_ATTR_WRITE_CMD);

	/* This is also the answer to the empty command with which libibverbs probes for ioctls. */
	if (!command_has(command, UVERBS_ATTR_CORE_IN))
		return -ENOSPC;
	for (size_t i = 0; i < ARRAY_SIZE(older_commands); i++) {
		if (older_commands[i].number == number)
			return older_commands[i].handler(command);
	}
	return -EOPNOTSUPP;
}

static const struct {
	uint16_t object;
	uint16_t method;
	command_handler *handler;
} methods[] = {
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, invoke_older_command},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, command_get_context},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT, command_query_port},
	{UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, command_alloc_async_events},
	{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, command_create_cq},
	{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY, command_destroy_cq},
	{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, command_create_qp},
	{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY, command_destroy_qp},
	{UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE, command_create_srq},
	{UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_DESTROY, command_destroy_srq},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, command_alloc_uar},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, command_destroy_uar},
};

int
command_execute(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	const struct command command = {.context = context, .header = header};

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (methods[i].object == header->object_id &&
		    methods[i].method == header->method_id)
			return methods[i].handler(&command);
	}
	/* This errno makes libibverbs try sysfs or an older command instead. */
	return -EPROTONOSUPPORT;
}
