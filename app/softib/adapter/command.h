/* SPDX-License-Identifier: BSD-3-Clause */
/* The uverbs commands, as libibverbs sends them through RDMA_VERBS_IOCTL. */
#ifndef SOFTIB_COMMAND_H
#define SOFTIB_COMMAND_H

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "context.h"

struct command {
	struct context *context;
	struct ib_uverbs_ioctl_hdr *header;
};

/* Stands for the object of a command that is older than the ioctl, and is only wrapped in it. */
#define OLDER_COMMAND UINT16_MAX

struct method {
	uint16_t object;
	uint32_t number;
	int (*handler)(const struct command *command);
	enum setup_call call; /* how "softib fault" counts it */
	bool releases; /* it undoes another, which is recorded even once the adapter is gone */
};

int command_execute(struct context *context, struct ib_uverbs_ioctl_hdr *header);

bool command_has(const struct command *command, uint16_t id);

/* Copies an input attribute, and zeroes whatever the caller did not send. */
void command_input(const struct command *command, uint16_t id, void *value, size_t size);
uint64_t command_number(const struct command *command, uint16_t id);

/* An object's handle or a descriptor. UINT64_MAX if the attribute is missing. */
uint64_t command_handle(const struct command *command, uint16_t id);

/* An input of more than 8 bytes, where it lies. NULL if there is none. */
const void *command_input_in_place(const struct command *command, uint16_t id, size_t *size);

/* How much of an output of this size the caller has room for. */
size_t command_room(const struct command *command, uint16_t id, size_t size);
void command_output(const struct command *command, uint16_t id, const void *value, size_t size);
void command_output_handle(const struct command *command, uint16_t id, uint64_t handle);

/* The older commands carry one request and one response structure. */
#define COMMAND_REQUEST(command, request) \
	command_input(command, UVERBS_ATTR_CORE_IN, request, sizeof(*(request)))
#define COMMAND_RESPOND(command, response) \
	command_output(command, UVERBS_ATTR_CORE_OUT, response, sizeof(*(response)))

/* Each returns 0 or a negative errno. */
int command_get_context(const struct command *command);
int command_query_device(const struct command *command);
int command_query_device_ex(const struct command *command);
int command_query_port(const struct command *command);
int command_alloc_async_events(const struct command *command);
int command_create_channel(const struct command *command);
int command_alloc_pd(const struct command *command);
int command_dealloc_pd(const struct command *command);
int command_reg_mr(const struct command *command);
int command_dereg_mr(const struct command *command);
int command_create_cq(const struct command *command);
int command_destroy_cq(const struct command *command);
int command_create_qp(const struct command *command);
int command_destroy_qp(const struct command *command);
int command_modify_qp(const struct command *command);
int command_query_qp(const struct command *command);
int command_create_srq(const struct command *command);
int command_destroy_srq(const struct command *command);
int command_attach_mcast(const struct command *command);
int command_detach_mcast(const struct command *command);

#endif
