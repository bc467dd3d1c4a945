/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A UAR page is plain memory here. The engine polls its registers and empties each one that it
 * has read, so every value found is a new doorbell. An adapter sees every store, but here a QP's
 * doorbell can be erased by that of another with the same register.
 */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "adapter/engine.h"
#include "adapter/mapping.h"
#include "mlx5.h"

/* A thread can be preempted between record and doorbell, and a process stopped: both must pass. */
#define MISSING_AFTER_NS (2 * NS_IN_A_SECOND)
#define MISSING_AFTER_PASSES 500

int
command_alloc_uar(const struct command *command)
{
	struct uar *uar = object_create(command->context, OBJECT_UAR, sizeof(*uar));
	const uint32_t length = UAR_SIZE;
	uint64_t offset;
	int error;

	if (uar == NULL)
		return -ENOMEM;
	error = mapping_create(command->context, &uar->object, UAR_SIZE);
	if (error != 0) {
		object_destroy(command->context, &uar->object);
		return error;
	}
	LIST_INSERT_HEAD(&command->context->uars, uar, link);
	offset = mapping_offset(&uar->object);
	command_output_handle(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, uar->object.handle);
	command_output(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
	command_output(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length, sizeof(length));
	command_output(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &uar->object.handle,
		       sizeof(uar->object.handle));
	return 0;
}

/*
 * Linux keeps a page working while it is mapped, and libmlx5 depends on that: when it fails to map
 * a new page, it destroys the first one by mistake. So pages last as long as their context.
 */
int
command_destroy_uar(const struct command *command)
{
	uint64_t handle = command_handle(command, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE);

	return object_find(command->context, OBJECT_UAR, handle) != NULL ? 0 : -EINVAL;
}

/*
 * The kernel is told only a QP's page, so libmlx5 is asked for the register, as a driver would ask.
 * In a program that has libmlx5 linked in statically, it may be any.
 */
void
mlx5_start_qp(struct qp *qp)
{
	void *library = dlopen("libmlx5.so.1", RTLD_LAZY | RTLD_NOLOAD);
	__typeof__(mlx5dv_init_obj) *describe;
	struct mlx5dv_qp rings = {0};
	struct mlx5dv_obj objects = {.qp = {user_pointer(qp->user_handle), &rings}};

	qp->registers = BIT(UAR_REGISTERS) - 1;
	if (library == NULL)
		return;
	describe = dlsym(library, "mlx5dv_init_obj");
	if (describe(&objects, MLX5DV_OBJ_QP) == 0)
		qp->registers = BIT(((uintptr_t)rings.bf.reg % UAR_SIZE - UAR_FIRST_REGISTER) /
				    UAR_REGISTER_SIZE);
	dlclose(library);
}

/* Returns what was written there since the last call, or 0. */
static uint64_t
take_register(const struct uar *uar, size_t offset)
{
	_Atomic uint64_t *word = (void *)((uint8_t *)uar->object.mapping + offset);

	return *word != 0 ? atomic_exchange(word, 0) : 0;
}

static void
release_wqes(struct context *context, struct qp *qp, uint16_t end)
{
	if (qp->state < IBV_QPS_RTS)
		violation(context, RULE_QP_STATE, qp_evidence(qp), "a send was posted before RTS");
	if ((uint16_t)(end - qp->sq.retired) > qp->sq.size)
		violation(context, RULE_SEND_OVERRUN, qp_evidence(qp),
			  "the send queue holds more than one ring of WQEBBs that have not "
			  "completed");
	work_done.doorbells++;
	work_done.wqe_bytes += (uint16_t)(end - qp->sq.rung) * MLX5_SEND_WQE_BB;
	qp->sq.rung = end;
	qp->sq.unrung_passes = 0;
}

/* A doorbell is the first 8 bytes of the last WQE that was posted. */
static void
accept_doorbell(struct context *context, struct qp *qp, const struct mlx5_wqe_ctrl_seg *doorbell)
{
	const struct evidence evidence = {qp, doorbell, sizeof(uint64_t)};
	uint16_t counter = wqe_counter(doorbell), rung = qp->sq.rung;
	uint16_t unrung = qp_posted(qp, MLX5_SND_DBR) - rung;

	if (qp->sq.size == 0)
		violation(context, RULE_DOORBELL_MISMATCH, evidence, "the QP has no send queue");
	if ((uint16_t)(counter - rung) >= unrung) {
		/* A register's halves take turns, so the older doorbell can be read second. */
		if ((uint16_t)(rung - 1 - counter) < qp->sq.size)
			return;
		violation(context, RULE_DOORBELL_EARLY, evidence,
			  "the doorbell names WQEBB %u, which the record does not cover yet",
			  counter);
	}
	if (memcmp(doorbell, send_block(&qp->sq, counter), sizeof(uint64_t)) != 0)
		violation(context, RULE_DOORBELL_MISMATCH, evidence,
			  "the doorbell differs from the start of the WQE at WQEBB %u", counter);
	if ((uint16_t)(counter - rung) + wqe_blocks(doorbell) > unrung)
		violation(context, RULE_DOORBELL_EARLY, evidence,
			  "the record ends inside the WQE at WQEBB %u", counter);
	release_wqes(context, qp, counter + wqe_blocks(doorbell));
}

/* Returns the QPN that has rung there, or 0. */
static uint32_t
read_register(struct context *context, struct uar *uar, unsigned int number, unsigned int half)
{
	union {
		struct mlx5_wqe_ctrl_seg control;
		uint64_t value;
	} doorbell;
	struct qp *qp;

	doorbell.value = take_register(uar, UAR_FIRST_REGISTER + number * UAR_REGISTER_SIZE +
						    half * UAR_REGISTER_SIZE / 2);
	if (doorbell.value == 0)
		return 0;
	qp = qp_by_number(context, wqe_qpn(&doorbell.control));
	if (qp == NULL || qp->uar != &uar->object)
		violation(context, RULE_DOORBELL_MISMATCH,
			  (struct evidence){NULL, &doorbell, sizeof(doorbell.value)},
			  "the doorbell names QP 0x%06x, which does not use this register's page",
			  wqe_qpn(&doorbell.control));
	accept_doorbell(context, qp, &doorbell.control);
	return qp->qpn;
}

static _Noreturn void
report_missing(struct context *context, const struct qp *qp)
{
	violation(context, RULE_DOORBELL_MISSING, qp_evidence(qp),
		  "the record covers WQEs for which no doorbell was rung");
}

/*
 * A record is written before its doorbell and read after the registers. So the pass that finds the
 * doorbell that has erased another also finds the other's record.
 */
static bool
may_be_erased(const struct qp *qp)
{
	const struct uar *uar = (const struct uar *)qp->uar;

	for (unsigned int i = 0; i < 2 * UAR_REGISTERS; i++) {
		const uint32_t found = uar->found[i / 2][i % 2];

		if ((qp->registers & BIT(i / 2)) != 0 && found != 0 && found != qp->qpn)
			return true;
	}
	return false;
}

static void
watch_record(struct context *context, struct qp *qp)
{
	uint16_t posted = qp_posted(qp, MLX5_SND_DBR);
	struct send_queue *sq = &qp->sq;

	if (posted == sq->rung)
		return;
	if (may_be_erased(qp))
		release_wqes(context, qp, posted);
	else if (sq->unrung_passes++ == 0)
		sq->unrung_since = now_ns();
	else if (sq->unrung_passes > MISSING_AFTER_PASSES &&
		 now_ns() - sq->unrung_since > MISSING_AFTER_NS)
		report_missing(context, qp);
}

/* One register serves all CQs, so a doorbell may stand for earlier ones that it has erased. */
static void
read_cq_register(struct context *context, const struct uar *uar)
{
	const uint64_t doorbell = take_register(uar, MLX5_CQ_DOORBELL);
	const uint32_t number = be64toh(doorbell);
	struct cq *cq;

	if (doorbell == 0)
		return;
	if (object_find(context, OBJECT_CQ, number) == NULL)
		violation(context, RULE_DOORBELL_MISMATCH,
			  (struct evidence){NULL, &doorbell, sizeof(doorbell)},
			  "the doorbell arms CQ %u, which does not exist", number);
	LIST_FOREACH(cq, &context->notifying_cqs, link)
		cq_read_arm_record(cq);
}

void
mlx5_collect(struct context *context)
{
	struct uar *uar;
	struct srq *srq;
	struct qp *qp;

	LIST_FOREACH(uar, &context->uars, link) {
		for (unsigned int i = 0; i < 2 * UAR_REGISTERS; i++)
			uar->found[i / 2][i % 2] = read_register(context, uar, i / 2, i % 2);
		read_cq_register(context, uar);
	}
	TAILQ_FOREACH(qp, &context->qps, link) {
		/* libmlx5 clears the record only after the QP has gone to RESET. */
		if (qp->state == IBV_QPS_RESET)
			continue;
		watch_record(context, qp);
		rq_count_posted(context, qp);
	}
	LIST_FOREACH(srq, &context->srqs, link)
		srq_collect(context, srq);
}

void
doorbell_check_none_missing(struct context *context, const struct qp *qp)
{
	if (qp->state != IBV_QPS_RESET && qp_posted(qp, MLX5_SND_DBR) != qp->sq.rung)
		report_missing(context, qp);
}
