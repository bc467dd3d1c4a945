/* SPDX-License-Identifier: BSD-3-Clause */
/* The list that runs through an SRQ's ring. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "adapter/host.h"
#include "mlx5.h"

/* Neither size is passed. The kernel works them out as libmlx5 did. */
int
mlx5_set_up_srq(const struct command *command, struct srq *srq)
{
	const struct mlx5_ib_create_srq_resp response = {.srqn = srq->object.handle};
	uint64_t segments = command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_SGE);
	struct mlx5_ib_create_srq layout;
	size_t bytes;

	command_input(command, UVERBS_ATTR_UHW_IN, &layout, sizeof(layout));
	if (layout.flags != 0)
		return -EOPNOTSUPP;
	srq->size = power_of_two_above(command_number(command, UVERBS_ATTR_CREATE_SRQ_MAX_WR));
	srq->entry_size = power_of_two_above(MAX(segments, 1)) * sizeof(struct mlx5_wqe_data_seg);
	srq->ring = user_pointer(layout.buf_addr);
	srq->object.record = srq->record = user_pointer(layout.db_addr);
	bytes = (size_t)srq->size * srq->entry_size;
	srq->as_posted = malloc(bytes);
	srq->owned = calloc(srq->size, sizeof(*srq->owned));
	if (srq->as_posted == NULL || srq->owned == NULL)
		return -ENOMEM;
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return host_pin(command->context, &srq->object, layout.buf_addr, bytes, false);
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
