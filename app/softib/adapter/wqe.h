/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads send WQEs, and accepts them only in the forms that libmlx5 writes. */
#ifndef SOFTIB_WQE_H
#define SOFTIB_WQE_H

#include "memory.h"

#define NO_ERROR 0 /* in place of a CQE's syndrome */
#define WQE_UNIT 16 /* a WQE's size is counted in these */

/* A WQE in one piece, even if it crossed the end of the ring. */
struct wqe {
	union {
		struct mlx5_wqe_ctrl_seg control;
		_Alignas(WQE_UNIT) uint8_t bytes[MAX_SEND_WQE_SIZE];
	};
	struct evidence evidence;
};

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

/* Takes the next WQE off the queue, and checks its control segment. */
void wqe_fetch(struct context *context, struct qp *qp, struct wqe *wqe);

/* Reads again a WQE that was fetched and has not completed. */
void wqe_recall(const struct qp *qp, uint16_t counter, struct wqe *wqe);

/* Writes a CQE if the WQE asks for one or has failed, and so hands back all WQEs up to it. */
void wqe_complete(struct context *context, struct qp *qp, const struct wqe *wqe, uint8_t syndrome);

/* Fills in the packet's destination from the address vector. */
void wqe_read_address(struct context *context, const struct wqe *wqe, struct packet *packet);

/* Checks the data segments, and finds the message. Inline data stays in the WQE. */
void wqe_find_message(struct context *context, const struct wqe *wqe, struct segments *message);

#endif
