/* SPDX-License-Identifier: BSD-3-Clause */
/* CQEs, and the record in which the application says what it has read and asks for events. */
#include <errno.h>
#include <string.h>

#include "adapter/cq.h"
#include "adapter/host.h"
#include "mlx5.h"

#define RECORD_CONSUMED 0
#define RECORD_ARM 1
#define ARM_SEQUENCE_SHIFT 28
#define NO_SEQUENCE UINT32_MAX

/*
 * The doorbell that arms a CQ is shared by the whole context, so it can be overwritten unseen, and
 * the first request leaves the record's arm word 0. libmlx5 never reads that word. So it is kept at
 * this value, which no request has, and any other is a new request.
 */
#define ARM_TAKEN UINT32_MAX

int
mlx5_set_up_cq(const struct command *command, struct cq *cq, uint32_t entries)
{
	const struct mlx5_ib_create_cq_resp response = {.cqn = cq->object.handle};
	struct mlx5_ib_create_cq layout;
	int error;

	command_input(command, UVERBS_ATTR_UHW_IN, &layout, sizeof(layout));
	if (layout.cqe_size != 64 && layout.cqe_size != 128)
		return -EINVAL;
	if (layout.cqe_comp_en != 0)
		return -EOPNOTSUPP;
	cq->size = power_of_two_above(entries);
	cq->entry_size = layout.cqe_size;
	cq->ring = user_pointer(layout.buf_addr);
	cq->object.record = cq->record = user_pointer(layout.db_addr);
	error = host_pin(command->context, &cq->object, layout.buf_addr,
			 (uint64_t)cq->size * cq->entry_size, true);
	if (error != 0)
		return error;
	cq->record[RECORD_ARM] = ARM_TAKEN;
	cq->arm_sequence = NO_SEQUENCE;
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return 0;
}

uint32_t
mlx5_count_unpolled(struct context *context, const struct cq *cq)
{
	uint32_t consumed = be32toh(cq->record[RECORD_CONSUMED]) & CQ_INDEX_MASK;
	uint32_t unpolled = (cq->produced - consumed) & CQ_INDEX_MASK;

	if (unpolled > cq->size)
		violation(context, RULE_CQ_CONSUMER, NO_EVIDENCE,
			  "the record of CQ %u says %u CQEs were read, but %u were written",
			  cq->object.handle, consumed, cq->produced & CQ_INDEX_MASK);
	return unpolled;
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
cqe_set_status(struct mlx5_cqe64 *cqe, enum ibv_wc_status status)
{
	static const uint8_t syndromes[] = {
		[IBV_WC_LOC_LEN_ERR] = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
		[IBV_WC_LOC_PROT_ERR] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
		[IBV_WC_WR_FLUSH_ERR] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
		[IBV_WC_REM_INV_REQ_ERR] = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
		[IBV_WC_REM_OP_ERR] = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
		[IBV_WC_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
		[IBV_WC_RNR_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR,
	};

	((uint8_t *)cqe)[offsetof(struct mlx5_err_cqe, syndrome)] = syndromes[status];
}

/* The fields are in the second half of a 128-byte entry. */
static uint8_t *
next_entry(const struct cq *cq)
{
	return cq->ring + (size_t)((cq->produced & (cq->size - 1)) + 1) * cq->entry_size -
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

	if (cq->failed)
		return;
	if (mlx5_count_unpolled(context, cq) == cq->size)
		violation(context, RULE_CQ_OVERRUN, (struct evidence){NULL, cqe, sizeof(*cqe)},
			  "all %u entries of CQ %u are unread, and this CQE is due", cq->size,
			  cq->object.handle);
	memcpy(entry, cqe, last);
	/* Orders the packet's data and the CQE's fields before the byte that hands them over. */
	atomic_store_explicit((_Atomic uint8_t *)&entry[last], cqe->op_own | lap,
			      memory_order_release);
	cq_count_entry(cq, solicited);
}

void
cq_read_arm_record(struct cq *cq)
{
	uint32_t request, sequence;

	if (cq->record[RECORD_ARM] == ARM_TAKEN)
		return;
	request = be32toh(atomic_exchange(&cq->record[RECORD_ARM], ARM_TAKEN));
	sequence = request >> ARM_SEQUENCE_SHIFT;
	/* libmlx5 counts on after each event, so the same number repeats a request that was met. */
	if (!cq->armed && sequence == cq->arm_sequence)
		return;
	cq->arm_sequence = sequence;
	/* Any CQE that the application had not read when it asked is reason for the event. */
	cq_arm(cq, request & CQ_INDEX_MASK, (request & MLX5_CQ_DB_REQ_NOT_SOL) != 0);
}
