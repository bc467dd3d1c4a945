/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads send WQEs, and accepts them only in the forms that libmlx5 writes. */
#ifndef SOFTIB_WQE_H
#define SOFTIB_WQE_H

#include "strict.h"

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

/* Checks that the WQEs executed since the last completion are unchanged, and hands them back. */
void wqe_retire(struct context *context, struct qp *qp);

/* Fills in the packet's destination from the address vector. */
void wqe_read_address(struct context *context, const struct wqe *wqe, struct packet *packet);

/* Copies the payload, which may be up to MAX_PAYLOAD bytes. Returns its length. */
uint32_t wqe_gather(struct context *context, const struct wqe *wqe, uint8_t *payload);

#endif
