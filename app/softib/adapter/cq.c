/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>

#include "command.h"
#include "cq.h"
#include "events.h"
#include "host.h"
#include "strict.h"

#define RECORD_CONSUMED 0
#define RECORD_ARM 1
#define INDEX_MASK 0xffffff

/*
 * The doorbell that arms a CQ is shared by the whole context, so it can be overwritten unseen, and
 * the first request leaves the record's arm word 0. libmlx5 never reads that word. So it is kept at
 * this value, which no request has, and any other is a new request.
 */
#define ARM_TAKEN UINT32_MAX

static int
check_creation(const struct command *command, const struct mlx5_ib_create_cq *layout,
	       uint64_t entries)
{
	if (entries == 0 || entries >= MAX_CQ_ENTRIES ||
	    command_number(command, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR) != 0 ||
	    (layout->cqe_size != 64 && layout->cqe_size != 128))
		return -EINVAL;
	if (layout->cqe_comp_en != 0 || command_number(command, UVERBS_ATTR_CREATE_CQ_FLAGS) != 0)
		return -EOPNOTSUPP;
	return 0;
}

int
command_create_cq(const struct command *command)
{
	struct context *context = command->context;
	uint32_t entries = command_number(command, UVERBS_ATTR_CREATE_CQ_CQE);
	struct mlx5_ib_create_cq_resp response = {0};
	struct event_queue *channel = NULL;
	struct mlx5_ib_create_cq layout;
	struct cq *cq;
	int error;

	command_input(command, UVERBS_ATTR_UHW_IN, &layout, sizeof(layout));
	error = check_creation(command, &layout, entries);
	if (error != 0)
		return error;
	if (command_has(command, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL)) {
		channel = channel_by_fd(
			context, command_handle(command, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL));
		if (channel == NULL)
			return -EBADF;
	}
	cq = object_create(context, OBJECT_CQ, sizeof(*cq));
	if (cq == NULL)
		return -ENOMEM;
	cq->size = power_of_two_above(entries);
	cq->entry_size = layout.cqe_size;
	cq->ring = user_pointer(layout.buf_addr);
	cq->object.record = cq->record = user_pointer(layout.db_addr);
	error = host_pin(context, &cq->object, layout.buf_addr, (uint64_t)cq->size * cq->entry_size,
			 true);
	if (error != 0) {
		object_destroy(context, &cq->object);
		return error;
	}

	cq->channel = channel;
	cq->user_handle = command_number(command, UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
	cq->record[RECORD_ARM] = ARM_TAKEN;
	LIST_INSERT_HEAD(&context->cqs, cq, link);
	entries = cq->size - 1;
	response.cqn = cq->object.handle;
	command_output_handle(command, UVERBS_ATTR_CREATE_CQ_HANDLE, cq->object.handle);
	command_output(command, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &entries, sizeof(entries));
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return 0;
}

static uint32_t
count_unpolled(struct context *context, const struct cq *cq)
{
	uint32_t consumed = be32toh(cq->record[RECORD_CONSUMED]) & INDEX_MASK;
	uint32_t unpolled = (cq->produced - consumed) & INDEX_MASK;

	if (unpolled > cq->size)
		violation(context, RULE_CQ_CONSUMER, NO_EVIDENCE,
			  "the record of CQ %u says %u CQEs were read, but %u were written",
			  cq->object.handle, consumed, cq->produced & INDEX_MASK);
	return unpolled;
}

int
command_destroy_cq(const struct command *command)
{
	struct ib_uverbs_destroy_cq_resp response = {0};
	struct object *object;
	struct cq *cq;
	int error =
		object_find_unused(command->context, OBJECT_CQ,
				   command_handle(command, UVERBS_ATTR_DESTROY_CQ_HANDLE), &object);

	if (error != 0)
		return error;
	cq = (struct cq *)object;
	count_unpolled(command->context, cq);
	/* libibverbs waits until the application has acknowledged this many. */
	if (cq->channel != NULL)
		response.comp_events_reported =
			cq->events - events_withdraw(cq->channel, cq->user_handle);
	LIST_REMOVE(cq, link);
	object_destroy(command->context, object);
	command_output(command, UVERBS_ATTR_DESTROY_CQ_RESP, &response, sizeof(response));
	return 0;
}

void
cqs_release(struct context *context)
{
	struct cq *cq, *next;

	for (cq = LIST_FIRST(&context->cqs); cq != NULL; cq = next) {
		next = LIST_NEXT(cq, link);
		object_destroy(context, &cq->object);
	}
	LIST_INIT(&context->cqs);
}

struct mlx5_cqe64
cqe_for(const struct qp *qp, unsigned int kind, uint8_t wqe_opcode, uint16_t counter)
{
	struct mlx5_cqe64 cqe;

	memset(&cqe, JUNK, sizeof(cqe));
	cqe.srqn_uidx = htobe32(qp->user_index);
	cqe.sop_drop_qpn = htobe32((uint32_t)wqe_opcode << 24 | qp->qpn);
	cqe.wqe_counter = htobe16(counter);
	cqe.op_own = kind << 4;
	return cqe;
}

void
cqe_set_syndrome(struct mlx5_cqe64 *cqe, uint8_t syndrome)
{
	((uint8_t *)cqe)[offsetof(struct mlx5_err_cqe, syndrome)] = syndrome;
}

/* The fields are in the second half of a 128-byte entry. */
static uint8_t *
next_entry(const struct cq *cq)
{
	return cq->ring + (size_t)(cq->produced % cq->size + 1) * cq->entry_size -
	       sizeof(struct mlx5_cqe64);
}

void
cqe_embed(struct cq *cq, struct mlx5_cqe64 *cqe, const uint8_t *message, uint32_t length)
{
	bool fits_in_fields = length <= sizeof(*cqe) / 2;

	memcpy(fits_in_fields ? (uint8_t *)cqe : next_entry(cq) - sizeof(*cqe), message, length);
	cqe->op_own |= fits_in_fields ? MLX5_INLINE_SCATTER_32 : MLX5_INLINE_SCATTER_64;
}

void
cq_push(struct context *context, struct cq *cq, const struct mlx5_cqe64 *cqe, bool solicited)
{
	uint8_t *entry = next_entry(cq);
	const size_t last = offsetof(struct mlx5_cqe64, op_own);
	uint8_t lap = (cq->produced & cq->size) != 0;

	if (count_unpolled(context, cq) == cq->size)
		violation(context, RULE_CQ_OVERRUN, (struct evidence){NULL, cqe, sizeof(*cqe)},
			  "all %u entries of CQ %u are unread, and this CQE is due", cq->size,
			  cq->object.handle);
	memcpy(entry, cqe, last);
	/* Orders the packet's data and the CQE's fields before the byte that hands them over. */
	atomic_store_explicit((_Atomic uint8_t *)&entry[last], cqe->op_own | lap,
			      memory_order_release);
	cq->produced++;
	if (solicited)
		cq->solicited_end = cq->produced;
}

void
cq_notify(struct context *context, struct cq *cq)
{
	uint32_t fresh;

	if (cq->channel == NULL)
		return;
	if (cq->record[RECORD_ARM] != ARM_TAKEN) {
		uint32_t request = be32toh(atomic_exchange(&cq->record[RECORD_ARM], ARM_TAKEN));

		cq->armed = true;
		cq->solicited_only = (request & MLX5_CQ_DB_REQ_NOT_SOL) != 0;
		cq->armed_at = request & INDEX_MASK;
	}
	/* Any CQE that the application had not read when it asked is reason for the event. */
	fresh = ((cq->solicited_only ? cq->solicited_end : cq->produced) - cq->armed_at) &
		INDEX_MASK;
	if (!cq->armed || fresh == 0 || fresh > INDEX_MASK / 2)
		return;
	cq->armed = false;
	if (channel_notify(cq->channel, cq->user_handle))
		cq->events++;
	else
		context->adapter->drops[DROP_EVENT_QUEUE_FULL]++;
}
