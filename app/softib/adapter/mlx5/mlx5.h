/* SPDX-License-Identifier: BSD-3-Clause */
/* A ConnectX-5, as libmlx5 sees it: rings in the application's memory, and doorbells. */
#ifndef SOFTIB_MLX5_H
#define SOFTIB_MLX5_H

#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "adapter/model.h"

#define MAX_QUEUE_DEPTH 32768
#define MAX_RECEIVE_WQE_SIZE 512
#define WQE_UNIT 16 /* a WQE's size is counted in these */

#define UAR_SIZE 4096
#define UAR_REGISTERS 2
#define UAR_FIRST_REGISTER 0x800
#define UAR_REGISTER_SIZE 512

/* A page of doorbell registers. Its users are QPs. */
struct uar {
	struct object object;
	LIST_ENTRY(uar) link;
	uint32_t found[UAR_REGISTERS][2]; /* the QPN in each half in this pass, or 0 */
};

/* Reads MLX5_SND_DBR or MLX5_RCV_DBR. */
static inline uint16_t
qp_posted(const struct qp *qp, unsigned int queue)
{
	return be32toh(qp->record[queue]);
}

static inline uint8_t
wqe_opcode(const struct mlx5_wqe_ctrl_seg *control)
{
	return be32toh(control->opmod_idx_opcode);
}

static inline uint16_t
wqe_counter(const struct mlx5_wqe_ctrl_seg *control)
{
	return be32toh(control->opmod_idx_opcode) >> 8;
}

static inline uint32_t
wqe_qpn(const struct mlx5_wqe_ctrl_seg *control)
{
	return be32toh(control->qpn_ds) >> 8;
}

static inline unsigned int
wqe_size(const struct mlx5_wqe_ctrl_seg *control)
{
	return (be32toh(control->qpn_ds) & 0xff) * WQE_UNIT;
}

/* Even a WQE that claims no size takes up its first WQEBB. */
static inline unsigned int
wqe_blocks(const struct mlx5_wqe_ctrl_seg *control)
{
	return MAX(howmany(wqe_size(control), MLX5_SEND_WQE_BB), 1);
}

static inline size_t
send_offset(const struct send_queue *sq, uint16_t counter)
{
	return (size_t)(counter & (sq->size - 1)) * MLX5_SEND_WQE_BB;
}

static inline const uint8_t *
send_block(const struct send_queue *sq, uint16_t counter)
{
	return sq->ring + send_offset(sq, counter);
}

static inline struct iovec
resolve_segment(struct context *context, const struct mlx5_wqe_data_seg *segment, bool writing,
		struct evidence wqe)
{
	const struct ibv_sge plain = {be64toh(segment->addr), be32toh(segment->byte_count),
				      be32toh(segment->lkey)};

	if (plain.length == 0)
		violation(context, RULE_WQE_EMPTY_SEGMENT, wqe,
			  "a data segment has length 0, which libmlx5 never writes");
	return memory_resolve(context, plain, writing, wqe);
}

/* Those that begin with mlx5_ are the operations of struct model. */

/* cq.c */
int mlx5_set_up_cq(const struct command *command, struct cq *cq, uint32_t entries);
uint32_t mlx5_count_unpolled(struct context *context, const struct cq *cq);
/* A CQE with the fields that every kind has. The rest is junk. */
struct mlx5_cqe64 cqe_for(const struct qp *qp, unsigned int kind, uint8_t wqe_opcode,
			  uint16_t counter);
void cqe_set_status(struct mlx5_cqe64 *cqe, enum ibv_wc_status status);
/* Scatter-to-CQE, for the CQE that is pushed next. The message may fill half of an entry. */
void cqe_embed(struct cq *cq, struct mlx5_cqe64 *cqe, const uint8_t *message, uint32_t length);
void cq_push(struct context *context, struct cq *cq, const struct mlx5_cqe64 *cqe, bool solicited);
/* Takes the request for notification that is in the CQ's record, if there is a new one. */
void cq_read_arm_record(struct cq *cq);

/* doorbell.c */
int command_alloc_uar(const struct command *command);
int command_destroy_uar(const struct command *command);
void mlx5_start_qp(struct qp *qp);
void mlx5_collect(struct context *context);
/* For a QP whose work is over: no thread can still be about to ring. */
void doorbell_check_none_missing(struct context *context, const struct qp *qp);

/* qp.c */
int mlx5_set_up_qp(const struct command *command, struct qp *qp);
void mlx5_empty_qp(struct context *context, struct qp *qp);
bool mlx5_qp_is_empty(const struct qp *qp);

/* receive.c */
unsigned int rq_count_posted(struct context *context, const struct qp *qp);
unsigned int mlx5_count_buffers(struct context *context, const struct qp *qp);
void mlx5_take_buffer(struct context *context, struct qp *qp);
void mlx5_find_buffer(struct context *context, const struct qp *qp, struct segments *buffer);
void mlx5_complete_buffer(struct context *context, struct qp *qp, const struct receipt *receipt);

/* srq.c */
int mlx5_set_up_srq(const struct command *command, struct srq *srq);
/* Checks what has been posted since the last call. Returns how many entries can be taken. */
unsigned int srq_collect(struct context *context, struct srq *srq);
uint16_t srq_take(struct srq *srq);
/* An entry that the adapter owns, as it was posted. */
const struct mlx5_wqe_srq_next_seg *srq_entry(const struct srq *srq, uint16_t index);
/* Checks that a taken entry is unchanged, and hands it back. */
void srq_release(struct context *context, struct srq *srq, uint16_t index);

/* wqe.c */
void mlx5_fetch_wqe(struct context *context, struct qp *qp, struct wqe *wqe);
void mlx5_recall_wqe(const struct qp *qp, uint16_t counter, struct wqe *wqe);
void mlx5_read_address(struct context *context, const struct wqe *wqe, struct packet *packet);
void mlx5_find_message(struct context *context, const struct wqe *wqe, struct segments *message);
void mlx5_complete_wqe(struct context *context, struct qp *qp, const struct wqe *wqe,
		       enum ibv_wc_status status);

#endif
