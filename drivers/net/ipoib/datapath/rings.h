/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The rings that the burst functions work on, which always have mlx5's layout. With direct verbs
 * they are the adapter's own. Otherwise they lie in ordinary memory, and portable.c carries their
 * entries to and from classic verbs. So all adapters share one datapath, with all its checks.
 */

#ifndef IPOIB_RINGS_H
#define IPOIB_RINGS_H

#include <infiniband/mlx5dv.h>
#include <rte_atomic.h>
#include <rte_byteorder.h>

#include "datapath/device.h"

/* Descriptors are refilled and freed this many at a time. */
#define IPOIB_BATCH 32u
/* Vector loops take this many packets at a time. */
#define IPOIB_QUAD 4u
/* A WQE's size is given in units of 16 bytes. */
#define IPOIB_WQE_UNIT 16u
#define IPOIB_UNITS_PER_BLOCK (MLX5_SEND_WQE_BB / IPOIB_WQE_UNIT)

struct ipoib_cq {
	struct mlx5_cqe64 *cqes;
	volatile rte_be32_t *record;
	uint32_t consumed;
	uint32_t size;

	struct ibv_cq *verbs;
	bool portable;
	uint32_t produced; /* portable only */
	void *uar;
	uint32_t number;
	uint32_t events;
};

struct ipoib_sq {
	uint8_t *blocks;
	volatile rte_be32_t *record;
	volatile uint64_t *doorbell;
	uint32_t size; /* in basic blocks */
	uint32_t qpn;

	/* Portable only. */
	struct ibv_qp *portable;
	struct ibv_ah *const *address_handles; /* NULL on a connection */
	uint16_t handed_over;
	uint16_t retired;
	uint16_t last_request; /* the latest that verbs has taken, */
	bool is_busy; /* until its completion is read */
	bool refused; /* verbs has turned a request down, and so the queue has failed */
};

/* A queue pair's own, or a shared one, whose entries start with a link to the next. */
struct ipoib_rq {
	uint8_t *entries;
	volatile rte_be32_t *record;
	uint32_t size;
	uint32_t stride;
	struct ibv_srq *srq;

	/* Portable only. */
	struct ibv_qp *qp;
	bool portable;
	uint16_t handed_over;
	uint16_t next_shared;
};

struct ipoib_qp_shape {
	struct ipoib_cq *send_cq;
	struct ipoib_cq *receive_cq;
	uint32_t send_blocks; /* 0 if it only receives */
	uint32_t send_segments;
	struct ibv_srq *srq; /* for a connection; NULL for UD, which has these two: */
	uint32_t receives;
	uint32_t receive_segments;
	void *context;
};

/* Sizes are powers of two. These return 0 or a negative errno; destroying is safe either way. */
int ipoib_cq_create(struct ipoib_cq *cq, const struct ipoib_device *device, uint32_t size,
		    struct ibv_comp_channel *channel);
void ipoib_cq_destroy(struct ipoib_cq *cq);
int ipoib_srq_create(struct ipoib_rq *rq, const struct ipoib_device *device, uint32_t size,
		     uint32_t segments);
void ipoib_srq_destroy(struct ipoib_rq *rq);
/* `rq` is NULL for a connection, and `sq` for one that only receives. */
int ipoib_qp_create(struct ibv_qp **qp, const struct ipoib_device *device,
		    const struct ipoib_qp_shape *shape, struct ipoib_sq *sq, struct ipoib_rq *rq);
void ipoib_qp_destroy(struct ibv_qp *qp, struct ipoib_sq *sq, struct ipoib_rq *rq);
/* For a queue pair that has just been reset. */
void ipoib_qp_rewind(struct ipoib_sq *sq, struct ipoib_rq *rq);
/* For a send queue that has been flushed, and is to go on from where it stands. */
void ipoib_sq_forget_failure(struct ipoib_sq *sq);
/* Asks for an event on the channel as soon as a completion is unread. */
void ipoib_cq_request_event(struct ipoib_cq *cq);

/* portable.c. The first two pass on what the record covers; the others fill the ring. */
void ipoib_portable_send(struct ipoib_sq *sq, struct ipoib_cq *cq);
void ipoib_portable_post(struct ipoib_rq *rq);
void ipoib_portable_fetch_sent(struct ipoib_cq *cq, struct ipoib_sq *sq);
void ipoib_portable_fetch_received(struct ipoib_cq *cq);

/* For a ring's next batch: rings outgrow the caches, and a fence waits for each store's miss. */
static __rte_always_inline void
ipoib_prefetch(const void *start, size_t len)
{
#pragma GCC unroll 64
	for (size_t i = 0; i < len; i += RTE_CACHE_LINE_SIZE)
		__builtin_prefetch((const uint8_t *)start + i);
}

/* The adapter flips a CQE's owner bit on each lap of the ring. */
static inline uint8_t
ipoib_cq_owner(uint32_t index, uint32_t size)
{
	return (index & size) != 0;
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

static inline uint32_t
ipoib_cqe_qpn(const struct mlx5_cqe64 *cqe)
{
	return rte_be_to_cpu_32(cqe->sop_drop_qpn) & 0xffffff;
}

/* A fresh ring has the first lap's owner bit, and an invalid opcode to tell it by. */
static inline bool
ipoib_cqe_has_come(uint8_t op_own, uint8_t owner)
{
	return (op_own & MLX5_CQE_OWNER_MASK) == owner && op_own >> 4 != MLX5_CQE_INVALID;
}

/* The completion with this number, or NULL if it has not come yet. */
static inline const struct mlx5_cqe64 *
ipoib_cqe_at(const struct mlx5_cqe64 *cqes, uint32_t size, uint32_t index)
{
	const struct mlx5_cqe64 *cqe = &cqes[index & (size - 1)];

	if (!ipoib_cqe_has_come(ipoib_cqe_op_own(cqe), ipoib_cq_owner(index, size)))
		return NULL;
	/* Orders the load of the owner bit before the loads of the CQE's other fields. */
	rte_io_rmb();
	return cqe;
}

static inline const struct mlx5_cqe64 *
ipoib_cq_at(const struct ipoib_cq *cq, uint32_t index)
{
	return ipoib_cqe_at(cq->cqes, cq->size, index);
}

/* The next completion, or NULL. It stays the next until the caller counts it as consumed. */
static inline const struct mlx5_cqe64 *
ipoib_cq_peek(const struct ipoib_cq *cq)
{
	return ipoib_cq_at(cq, cq->consumed);
}

static inline uint32_t
ipoib_cq_count(const struct ipoib_cq *cq)
{
	uint32_t count = 0;

	while (ipoib_cq_at(cq, cq->consumed + count) != NULL)
		count++;
	return count;
}

static inline void
ipoib_cq_acknowledge(struct ipoib_cq *cq)
{
	/* Orders the loads of the CQEs before the store that lets the adapter overwrite them. */
	rte_io_rmb();
	*cq->record = rte_cpu_to_be_32(cq->consumed & 0xffffff);
}

static inline void
ipoib_rq_hand_over(struct ipoib_rq *rq, uint32_t posted)
{
	/* Orders the stores to the entries before the store to the record that hands them over. */
	rte_io_wmb();
	*rq->record = rte_cpu_to_be_32(posted & 0xffff);
}

static inline void *
ipoib_sq_block(const struct ipoib_sq *sq, uint32_t block)
{
	return sq->blocks + (size_t)(block & (sq->size - 1)) * MLX5_SEND_WQE_BB;
}

static inline uint32_t
ipoib_blocks_for(uint32_t units)
{
	return (units + IPOIB_UNITS_PER_BLOCK - 1) / IPOIB_UNITS_PER_BLOCK;
}

static inline uint32_t
ipoib_wqe_units(const struct mlx5_wqe_ctrl_seg *ctrl)
{
	return rte_be_to_cpu_32(ctrl->qpn_ds) & 0x3f;
}

static inline struct mlx5_wqe_ctrl_seg
ipoib_wqe_ctrl(const struct ipoib_sq *sq, uint16_t block, uint32_t units)
{
	return (struct mlx5_wqe_ctrl_seg){
		.opmod_idx_opcode = rte_cpu_to_be_32((uint32_t)block << 8 | MLX5_OPCODE_SEND),
		.qpn_ds = rte_cpu_to_be_32(sq->qpn << 8 | units),
	};
}

static inline void
ipoib_data_seg_write(struct mlx5_wqe_data_seg *segment, uint32_t len, rte_be32_t lkey,
		     const void *bytes)
{
	/* Volatile, or the compiler spends more on merging the stores than they cost. */
	*(volatile rte_be32_t *)&segment->byte_count = rte_cpu_to_be_32(len);
	*(volatile rte_be32_t *)&segment->lkey = lkey;
	segment->addr = rte_cpu_to_be_64((uintptr_t)bytes);
}

/* Copies whole blocks, since a WQE that passes the ring's end goes on at its start. */
static inline void
ipoib_sq_write(const struct ipoib_sq *sq, uint32_t block, const void *wqe, uint32_t blocks)
{
	for (uint32_t i = 0; i < blocks; i++)
		memcpy(ipoib_sq_block(sq, block + i), (const uint8_t *)wqe + i * MLX5_SEND_WQE_BB,
		       MLX5_SEND_WQE_BB);
}

/*
 * Pushes a store to a register out of its write-combining buffer, as rdma-core's
 * mmio_flush_writes() does. On arm64, rte_wmb() would only order it.
 */
static inline void
ipoib_flush_register(void)
{
#ifdef RTE_ARCH_ARM64
	__asm__ volatile("dsb st" ::: "memory");
#else
	rte_wmb();
#endif
}

/* The first half of a doorbell. Several queues may do this, and then share one rte_wmb(). */
static inline void
ipoib_sq_hand_over(struct ipoib_sq *sq, uint32_t end)
{
	/* Orders the stores to the WQEs and the packets before the store to the record. */
	rte_io_wmb();
	*sq->record = rte_cpu_to_be_32(end & 0xffff);
}

/* The second half. rte_wmb() must lie between, as the register is write-combining memory. */
static inline void
ipoib_sq_ring(struct ipoib_sq *sq, const void *last_wqe)
{
	uint64_t ctrl;

	memcpy(&ctrl, last_wqe, sizeof(ctrl));
	/* In one piece, since queue pairs of other threads may have the same register. */
	__atomic_store_n(sq->doorbell, ctrl, __ATOMIC_RELAXED);
	ipoib_flush_register();
}

#endif /* IPOIB_RINGS_H */
