/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "host.h"
#include "srq.h"
#include "strict.h"

/* Neither size is passed. The kernel works them out as libmlx5 did. */
static int
set_up(const struct command *command, const struct mlx5_ib_create_srq *layout, struct srq *srq)
{
	uint64_t entries = command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_WR);
	uint64_t segments = command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_SGE);
	size_t bytes;

	srq->pd = object_find(command->context, OBJECT_PD,
			      command_handle(command, UVERBS_ATTR_CREATE_SRQ_PD_HANDLE));
	if (srq->pd == NULL || entries == 0 || entries >= MAX_QUEUE_DEPTH ||
	    segments > MAX_SRQ_SEGMENTS)
		return -EINVAL;
	srq->size = power_of_two_above(entries);
	srq->entry_size = power_of_two_above(MAX(segments, 1)) * sizeof(struct mlx5_wqe_data_seg);
	srq->ring = user_pointer(layout->buf_addr);
	srq->object.record = srq->record = user_pointer(layout->db_addr);
	bytes = (size_t)srq->size * srq->entry_size;
	srq->as_posted = malloc(bytes);
	srq->owned = calloc(srq->size, sizeof(*srq->owned));
	if (srq->as_posted == NULL || srq->owned == NULL)
		return -ENOMEM;
	return host_pin(command->context, &srq->object, layout->buf_addr, bytes, false);
}

static void
free_srq(struct context *context, struct srq *srq)
{
	free(srq->as_posted);
	free(srq->owned);
	object_destroy(context, &srq->object);
}

static void
describe(const struct command *command, const struct srq *srq)
{
	const struct mlx5_ib_create_srq_resp response = {.srqn = srq->object.handle};
	const uint32_t segments = srq->entry_size / sizeof(struct mlx5_wqe_data_seg) - 1;
	const uint32_t entries = srq->size - 1;

	command_output_handle(command, UVERBS_ATTR_CREATE_SRQ_HANDLE, srq->object.handle);
	command_output(command, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, &entries, sizeof(entries));
	command_output(command, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, &segments, sizeof(segments));
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
}

int
command_create_srq(const struct command *command)
{
	struct context *context = command->context;
	struct mlx5_ib_create_srq layout;
	struct srq *srq;
	int error;

	command_input(command, UVERBS_ATTR_UHW_IN, &layout, sizeof(layout));
	if (command_number(command, UVERBS_ATTR_CREATE_SRQ_TYPE) != IB_UVERBS_SRQT_BASIC ||
	    layout.flags != 0)
		return -EOPNOTSUPP;
	srq = object_create(context, OBJECT_SRQ, sizeof(*srq));
	if (srq == NULL)
		return -ENOMEM;
	error = set_up(command, &layout, srq);
	if (error != 0) {
		free_srq(context, srq);
		return error;
	}
	srq->pd->users++;
	LIST_INSERT_HEAD(&context->srqs, srq, link);
	describe(command, srq);
	return 0;
}

int
command_destroy_srq(const struct command *command)
{
	const struct ib_uverbs_destroy_srq_resp response = {0};
	struct object *object;
	struct srq *srq;
	int error = object_find_unused(command->context, OBJECT_SRQ,
				       command_handle(command, UVERBS_ATTR_DESTROY_SRQ_HANDLE),
				       &object);

	if (error != 0)
		return error;
	srq = (struct srq *)object;
	srq_collect(command->context, srq);
	srq->pd->users--;
	LIST_REMOVE(srq, link);
	free_srq(command->context, srq);
	command_output(command, UVERBS_ATTR_DESTROY_SRQ_RESP, &response, sizeof(response));
	return 0;
}

const struct mlx5_wqe_srq_next_seg *
srq_entry(const struct srq *srq, uint16_t index)
{
	return (const void *)(srq->as_posted + (size_t)index * srq->entry_size);
}

/* libmlx5 never posts the list's tail, so a posted entry always leads to one that is free. */
static void
accept_entry(struct context *context, struct srq *srq)
{
	const uint16_t index = srq->next_to_post;
	const size_t offset = (size_t)index * srq->entry_size;
	const struct mlx5_wqe_srq_next_seg *header =
		memcpy(srq->as_posted + offset, srq->ring + offset, srq->entry_size);
	const struct evidence entry = {NULL, header, srq->entry_size};
	const uint16_t next = be16toh(header->next_wqe_index);

	srq->owned[index] = true;
	if (!all_zero(header->rsvd0, sizeof(header->rsvd0)) || header->signature != 0 ||
	    !all_zero(header->rsvd1, sizeof(header->rsvd1)))
		violation(context, RULE_WQE_RESERVED, entry,
			  "the signature or reserved bytes of SRQ entry %u are set", index);
	if (next >= srq->size)
		violation(context, RULE_SRQ_LINK, entry,
			  "SRQ entry %u leads to entry %u, but the ring has only %u", index, next,
			  srq->size);
	if (srq->owned[next])
		violation(context, RULE_SRQ_LINK, entry,
			  "SRQ entry %u leads to entry %u, which is posted and has not completed",
			  index, next);
	srq->next_to_post = next;
	srq->posted++;
}

unsigned int
srq_collect(struct context *context, struct srq *srq)
{
	const uint16_t record = be32toh(*srq->record);
	const uint16_t fresh = record - srq->posted, available = record - srq->taken;

	if (available >= srq->size || fresh > available)
		violation(context, RULE_RECEIVE_OVERRUN, NO_EVIDENCE,
			  "the record of an SRQ of %u entries went from %u to %u, with %u taken",
			  srq->size, srq->posted, record, srq->taken);
	while (srq->posted != record)
		accept_entry(context, srq);
	return available;
}

uint16_t
srq_take(struct srq *srq)
{
	uint16_t index = srq->next_to_take;

	srq->next_to_take = be16toh(srq_entry(srq, index)->next_wqe_index);
	srq->taken++;
	return index;
}

void
srq_release(struct context *context, struct srq *srq, uint16_t index)
{
	const uint8_t *entry = srq->ring + (size_t)index * srq->entry_size;

	if (memcmp(entry, srq_entry(srq, index), srq->entry_size) != 0)
		violation(context, RULE_WQE_OVERWRITTEN,
			  (struct evidence){NULL, entry, srq->entry_size},
			  "SRQ entry %u was changed before it completed", index);
	srq->owned[index] = false;
}
