/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A UAR page is plain memory here. The engine polls its registers and empties each one that it
 * has read, so every value found is a new doorbell.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "command.h"
#include "doorbell.h"
#include "strict.h"
#include "wqe.h"

/* A thread can be preempted between record and doorbell, and a process stopped: both must pass. */
#define MISSING_AFTER_NS (2 * NS_PER_S)
#define MISSING_AFTER_PASSES 500

/* The application maps the page too, and may unmap it while the engine is reading. */
static int
map_page(struct uar *uar)
{
	int error;

	uar->fd = memfd_create("softib-uar", MFD_CLOEXEC);
	if (uar->fd < 0)
		return -errno;
	if (ftruncate(uar->fd, getpagesize()) == 0) {
		uar->page = mmap(NULL, UAR_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, uar->fd, 0);
		if (uar->page != MAP_FAILED)
			return 0;
	}
	error = -errno;
	close(uar->fd);
	return error;
}

int
command_alloc_uar(const struct command *command)
{
	struct uar *uar = object_create(command->context, OBJECT_UAR, sizeof(*uar));
	const uint32_t length = UAR_SIZE;
	uint64_t offset;
	int error;

	if (uar == NULL)
		return -ENOMEM;
	error = map_page(uar);
	if (error != 0) {
		object_destroy(command->context, &uar->object);
		return error;
	}
	/* libmlx5 gives all QPs on a non-cached page the same register. */
	uar->shared = command_number(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE) ==
		      MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC;
	LIST_INSERT_HEAD(&command->context->uars, uar, link);
	offset = (uint64_t)uar->object.handle * getpagesize();
	command_output_handle(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, uar->object.handle);
	command_output(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
	command_output(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length, sizeof(length));
	command_output(command, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &uar->object.handle,
		       sizeof(uar->object.handle));
	return 0;
}

static void
free_uar(struct context *context, struct uar *uar)
{
	LIST_REMOVE(uar, link);
	munmap(uar->page, UAR_SIZE);
	close(uar->fd);
	object_destroy(context, &uar->object);
}

int
command_destroy_uar(const struct command *command)
{
	struct object *uar;
	int error = object_find_unused(command->context, OBJECT_UAR,
				       command_handle(command, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE),
				       &uar);

	if (error == 0)
		free_uar(command->context, (struct uar *)uar);
	return error;
}

int
uar_backing(const struct context *context, off_t offset, size_t length)
{
	const struct uar *uar = object_find(context, OBJECT_UAR, offset / getpagesize());

	return uar != NULL && length == UAR_SIZE ? uar->fd : -EINVAL;
}

void
uars_release(struct context *context)
{
	while (!LIST_EMPTY(&context->uars))
		free_uar(context, LIST_FIRST(&context->uars));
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
		/* A register's halves are used in turn, so the older doorbell can be read second.
		 */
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

static void
read_register(struct context *context, struct uar *uar, unsigned int number, unsigned int half)
{
	_Atomic uint64_t *word =
		(void *)(uar->page + UAR_FIRST_REGISTER + number * UAR_REGISTER_SIZE +
			 half * UAR_REGISTER_SIZE / 2);
	union {
		struct mlx5_wqe_ctrl_seg control;
		uint64_t value;
	} doorbell;
	struct qp *qp, *previous;

	if (*word == 0)
		return;
	doorbell.value = atomic_exchange(word, 0);
	qp = qp_by_number(context, wqe_qpn(&doorbell.control));
	if (qp == NULL || qp->uar != uar)
		violation(context, RULE_DOORBELL_MISMATCH,
			  (struct evidence){NULL, &doorbell, sizeof(doorbell.value)},
			  "the doorbell names QP 0x%06x, which does not use this register's page",
			  wqe_qpn(&doorbell.control));
	previous = qp_by_number(context, uar->last_qpn[number]);
	if (previous != NULL && previous != qp)
		uar->shared = true;
	uar->last_qpn[number] = qp->qpn;
	accept_doorbell(context, qp, &doorbell.control);
}

static _Noreturn void
report_missing(struct context *context, const struct qp *qp)
{
	violation(context, RULE_DOORBELL_MISSING, qp_evidence(qp),
		  "the record covers WQEs for which no doorbell was rung");
}

static void
watch_record(struct context *context, struct qp *qp)
{
	uint16_t posted = qp_posted(qp, MLX5_SND_DBR);
	struct send_queue *sq = &qp->sq;

	/* libmlx5 clears the record only after the QP has gone to RESET. */
	if (posted == sq->rung || qp->state == IBV_QPS_RESET)
		return;
	if (qp->uar->shared)
		release_wqes(context, qp, posted);
	else if (sq->unrung_passes++ == 0)
		sq->unrung_since = now_ns();
	else if (sq->unrung_passes > MISSING_AFTER_PASSES &&
		 now_ns() - sq->unrung_since > MISSING_AFTER_NS)
		report_missing(context, qp);
}

void
doorbells_collect(struct context *context)
{
	struct uar *uar;
	struct qp *qp;

	LIST_FOREACH(uar, &context->uars, link) {
		if (uar->object.users > UAR_REGISTERS)
			uar->shared = true;
		for (unsigned int i = 0; i < 2 * UAR_REGISTERS; i++)
			read_register(context, uar, i / 2, i % 2);
	}
	TAILQ_FOREACH(qp, &context->qps, link)
		watch_record(context, qp);
}

void
doorbell_check_none_missing(struct context *context, const struct qp *qp)
{
	if (qp->state != IBV_QPS_RESET && qp_posted(qp, MLX5_SND_DBR) != qp->sq.rung)
		report_missing(context, qp);
}
