/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading an mlx5 completion queue. */

#ifndef IPOIB_MLX5_CQ_H
#define IPOIB_MLX5_CQ_H

#include <infiniband/mlx5dv.h>
#include <rte_atomic.h>
#include <rte_byteorder.h>

/*
 * The size of every ring. A queue pair cannot be resized, and must outlive reconfiguration because
 * peers have cached its number. So a queue with fewer descriptors just keeps fewer in use.
 */
#define IPOIB_RING_SIZE 2048u
#define IPOIB_RING_MASK (IPOIB_RING_SIZE - 1)
/* Descriptors are refilled, signalled and freed this many at a time. */
#define IPOIB_BATCH 32u
#define IPOIB_MIN_DESCRIPTORS (2 * IPOIB_BATCH)
/* A flush completes every descriptor, and a completion queue holds one less than its size. */
#define IPOIB_MAX_IN_USE (IPOIB_RING_SIZE - IPOIB_BATCH)

struct ipoib_cq {
	const struct mlx5_cqe64 *cqes;
	volatile rte_be32_t *record;
	uint32_t consumed;
};

/* The adapter flips a CQE's owner bit on each lap of the ring. */
static inline uint8_t
ipoib_cq_owner(const struct ipoib_cq *cq)
{
	return (cq->consumed & IPOIB_RING_SIZE) != 0;
}

static inline uint8_t
ipoib_cqe_op_own(const struct mlx5_cqe64 *cqe)
{
	return *(const volatile uint8_t *)&cqe->op_own;
}

static inline uint8_t
ipoib_cqe_opcode(const struct mlx5_cqe64 *cqe)
{
	return cqe->op_own >> 4;
}

static inline uint8_t
ipoib_cqe_syndrome(const struct mlx5_cqe64 *cqe)
{
	return ((const struct mlx5_err_cqe *)cqe)->syndrome;
}

/* The next completion, or NULL. It stays the next until the caller counts it as consumed. */
static inline const struct mlx5_cqe64 *
ipoib_cq_peek(const struct ipoib_cq *cq)
{
	const struct mlx5_cqe64 *cqe = &cq->cqes[cq->consumed & IPOIB_RING_MASK];
	uint8_t op_own = ipoib_cqe_op_own(cqe);

	/* A fresh ring has the first lap's owner bit, and an invalid opcode to tell it by. */
	if ((op_own & MLX5_CQE_OWNER_MASK) != ipoib_cq_owner(cq) || op_own >> 4 == MLX5_CQE_INVALID)
		return NULL;
	/* Orders the load of the owner bit before the loads of the CQE's other fields. */
	rte_io_rmb();
	return cqe;
}

static inline void
ipoib_cq_acknowledge(struct ipoib_cq *cq)
{
	/* Orders the loads of the CQEs before the store that lets the adapter overwrite them. */
	rte_io_rmb();
	*cq->record = rte_cpu_to_be_32(cq->consumed & 0xffffff);
}

#endif /* IPOIB_MLX5_CQ_H */
