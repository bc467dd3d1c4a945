/* SPDX-License-Identifier: BSD-3-Clause */

/* Has verbs make the queues, and takes their rings over or sets portable ones up beside them. */

#include <errno.h>
#include <stdlib.h>

#include "datapath/rings.h"
#include "shared/log.h"

#define UD_WQE_BLOCKS 2
/* libmlx5 leaves room in each RC WQE for the largest operation, though we use only sends. */
#define RC_WQE_BLOCKS 11
#define CQ_ARM_RECORD 1

static int
failure(void)
{
	return errno != 0 ? -errno : -EIO;
}

static int
unexpected_shape(const struct ipoib_device *device)
{
	IPOIB_LOG(ERR, device->name,
		  "libmlx5 made rings of an unexpected shape. Unset any MLX5_* variables, or use "
		  "datapath=verbs");
	return -ENOTSUP;
}

/* A ring in ordinary memory. Its record, and a doorbell that leads nowhere, follow it. */
static void *
portable_ring(size_t len, volatile rte_be32_t **record)
{
	uint8_t *ring = aligned_alloc(RTE_CACHE_LINE_SIZE,
				      RTE_CACHE_LINE_ROUNDUP(len) + RTE_CACHE_LINE_SIZE);

	if (ring == NULL)
		return NULL;
	memset(ring, 0, len + RTE_CACHE_LINE_SIZE);
	*record = (volatile rte_be32_t *)(ring + len);
	return ring;
}

static int
create_portable_cq(struct ipoib_cq *cq, struct ibv_context *context,
		   struct ibv_comp_channel *channel)
{
	cq->verbs = ibv_create_cq(context, cq->size - 1, cq, channel, 0);
	if (cq->verbs == NULL)
		return failure();
	cq->cqes = portable_ring(cq->size * sizeof(*cq->cqes), &cq->record);
	if (cq->cqes == NULL)
		return -ENOMEM;
	for (uint32_t i = 0; i < cq->size; i++)
		cq->cqes[i].op_own = MLX5_CQE_INVALID << 4;
	return 0;
}

int
ipoib_cq_create(struct ipoib_cq *cq, const struct ipoib_device *device, uint32_t size,
		struct ibv_comp_channel *channel)
{
	struct ibv_context *context = device->memory->pd->context;
	/* The provider adds one entry. */
	struct ibv_cq_init_attr_ex attr = {
		.cqe = size - 1,
		.cq_context = cq,
		.channel = channel,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = device->domain,
	};
	/* The CQE size is given, or the environment could change it. */
	struct mlx5dv_cq_init_attr dv_attr = {
		.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
		.cqe_size = sizeof(struct mlx5_cqe64),
	};
	struct mlx5dv_cq ring = {0};

	*cq = (struct ipoib_cq){.size = size, .portable = !device->direct};
	if (cq->portable)
		return create_portable_cq(cq, context, channel);
	cq->verbs = ibv_cq_ex_to_cq(mlx5dv_create_cq(context, &attr, &dv_attr));
	if (cq->verbs == NULL)
		return failure();
	if (mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {cq->verbs, &ring}}, MLX5DV_OBJ_CQ) != 0 ||
	    ring.cqe_cnt != size || ring.cqe_size != sizeof(*cq->cqes))
		return unexpected_shape(device);
	cq->cqes = ring.buf;
	cq->record = ring.dbrec;
	cq->uar = ring.cq_uar;
	cq->number = ring.cqn;
	return 0;
}

void
ipoib_cq_destroy(struct ipoib_cq *cq)
{
	if (cq->verbs != NULL)
		ibv_destroy_cq(cq->verbs);
	if (cq->portable)
		free(cq->cqes);
	*cq = (struct ipoib_cq){0};
}

/* libmlx5 cannot do it for direct verbs, since it does not know how far we have read. */
void
ipoib_cq_request_event(struct ipoib_cq *cq)
{
	const uint32_t request = (cq->events & 3) << 28 | (cq->consumed & 0xffffff);

	if (cq->portable) {
		ibv_req_notify_cq(cq->verbs, 0);
		return;
	}
	cq->record[CQ_ARM_RECORD] = rte_cpu_to_be_32(request);
	/* Orders the store to the record before the store to the register. */
	rte_wmb();
	__atomic_store_n((volatile rte_be64_t *)RTE_PTR_ADD(cq->uar, MLX5_CQ_DOORBELL),
			 rte_cpu_to_be_64((uint64_t)request << 32 | cq->number), __ATOMIC_RELAXED);
	ipoib_flush_register();
}

int
ipoib_srq_create(struct ipoib_rq *rq, const struct ipoib_device *device, uint32_t size,
		 uint32_t segments)
{
	struct ibv_srq_init_attr attr = {.attr = {.max_wr = size - 1, .max_sge = segments}};
	struct mlx5dv_srq ring = {0};

	*rq = (struct ipoib_rq){
		.size = size,
		.stride = rte_align32pow2(1 + segments) * IPOIB_WQE_UNIT,
		.srq = ibv_create_srq(device->domain, &attr),
		.portable = !device->direct,
	};
	if (rq->srq == NULL)
		return failure();
	if (rq->portable) {
		rq->entries = portable_ring(size * rq->stride, &rq->record);
		return rq->entries != NULL ? 0 : -ENOMEM;
	}
	if (mlx5dv_init_obj(&(struct mlx5dv_obj){.srq = {rq->srq, &ring}}, MLX5DV_OBJ_SRQ) != 0 ||
	    ring.stride != rq->stride || ring.head != 0 || ring.tail < size - 1)
		return unexpected_shape(device);
	rq->entries = ring.buf;
	rq->record = ring.dbrec;
	return 0;
}

void
ipoib_srq_destroy(struct ipoib_rq *rq)
{
	if (rq->srq != NULL)
		ibv_destroy_srq(rq->srq);
	if (rq->portable)
		free(rq->entries);
	*rq = (struct ipoib_rq){0};
}

/*
 * As Linux does, has the adapter keep a queue pair's own multicast from it. Verbs cannot be asked
 * whether the adapter can. Where it cannot, the echo is dropped on receipt, like that of the port's
 * other queue pairs.
 */
static struct ibv_qp *
create_ud_qp(struct ibv_qp_init_attr_ex attr)
{
	struct ibv_qp_init_attr_ex without_echo = attr;
	struct ibv_qp *qp;

	without_echo.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	without_echo.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	qp = ibv_create_qp_ex(attr.pd->context, &without_echo);
	return qp != NULL ? qp : ibv_create_qp_ex(attr.pd->context, &attr);
}

static struct ibv_qp *
create_verbs_qp(const struct ipoib_device *device, const struct ipoib_qp_shape *shape)
{
	const bool connected = shape->srq != NULL;
	/* libmlx5 makes the ring from a number of its largest WQEs. Ours are mostly smaller. */
	const uint32_t blocks_per_request = !connected	     ? UD_WQE_BLOCKS
					    : device->direct ? RC_WQE_BLOCKS
							     : 1;
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = shape->context,
		.send_cq = shape->send_cq->verbs,
		.recv_cq = shape->receive_cq->verbs,
		.srq = shape->srq,
		.cap.max_send_wr = RTE_MAX(shape->send_blocks / blocks_per_request, 1u),
		.cap.max_recv_wr = shape->receives,
		.cap.max_send_sge = RTE_MAX(shape->send_segments, 1u),
		.cap.max_recv_sge = shape->receive_segments,
		.cap.max_inline_data = connected ? 0 : device->inline_limit,
		.qp_type = connected ? IBV_QPT_RC : IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = device->domain,
	};
	/* Otherwise a short message would land in its CQE, and not in its mbuf. */
	struct mlx5dv_qp_init_attr dv_attr = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE,
	};

	if (!connected)
		return create_ud_qp(attr);
	return device->direct ? mlx5dv_create_qp(attr.pd->context, &attr, &dv_attr)
			      : ibv_create_qp_ex(attr.pd->context, &attr);
}

static int
take_rings(struct ibv_qp *qp, const struct ipoib_device *device, struct ipoib_sq *sq,
	   struct ipoib_rq *rq)
{
	struct mlx5dv_qp rings = {0};

	if (mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {qp, &rings}}, MLX5DV_OBJ_QP) != 0 ||
	    rings.sq.stride != MLX5_SEND_WQE_BB || rings.sq.wqe_cnt < sq->size)
		return unexpected_shape(device);
	if (rq != NULL) {
		if (rings.sq.wqe_cnt != sq->size || rings.rq.wqe_cnt != rq->size ||
		    rings.rq.stride != rq->stride)
			return unexpected_shape(device);
		rq->entries = rings.rq.buf;
		rq->record = &rings.dbrec[MLX5_RCV_DBR];
	}
	sq->size = rings.sq.wqe_cnt;
	sq->blocks = rings.sq.buf;
	sq->record = &rings.dbrec[MLX5_SND_DBR];
	sq->doorbell = rings.bf.reg;
	return 0;
}

static int
make_portable_rings(struct ibv_qp *qp, const struct ipoib_device *device, struct ipoib_sq *sq,
		    struct ipoib_rq *rq)
{
	sq->portable = qp;
	sq->blocks = portable_ring(sq->size * MLX5_SEND_WQE_BB, &sq->record);
	if (sq->blocks == NULL)
		return -ENOMEM;
	sq->doorbell = (volatile uint64_t *)sq->record + 1;
	if (rq == NULL)
		return 0;
	sq->address_handles = device->tables->address_handles;
	rq->qp = qp;
	rq->portable = true;
	rq->entries = portable_ring(rq->size * rq->stride, &rq->record);
	return rq->entries != NULL ? 0 : -ENOMEM;
}

int
ipoib_qp_create(struct ibv_qp **qp, const struct ipoib_device *device,
		const struct ipoib_qp_shape *shape, struct ipoib_sq *sq, struct ipoib_rq *rq)
{
	*qp = create_verbs_qp(device, shape);
	if (*qp == NULL)
		return failure();
	if (sq == NULL)
		return 0;
	*sq = (struct ipoib_sq){.size = shape->send_blocks, .qpn = (*qp)->qp_num};
	if (rq != NULL)
		*rq = (struct ipoib_rq){.size = shape->receives,
					.stride = shape->receive_segments * IPOIB_WQE_UNIT};
	return (device->direct ? take_rings : make_portable_rings)(*qp, device, sq, rq);
}

void
ipoib_qp_destroy(struct ibv_qp *qp, struct ipoib_sq *sq, struct ipoib_rq *rq)
{
	if (qp != NULL)
		ibv_destroy_qp(qp);
	if (sq != NULL && sq->portable != NULL)
		free(sq->blocks);
	if (rq != NULL && rq->portable)
		free(rq->entries);
}

void
ipoib_sq_forget_failure(struct ipoib_sq *sq)
{
	sq->handed_over = rte_be_to_cpu_32(*sq->record);
	sq->retired = sq->handed_over;
	sq->is_busy = false;
	sq->refused = false;
}

void
ipoib_qp_rewind(struct ipoib_sq *sq, struct ipoib_rq *rq)
{
	*sq->record = 0;
	*rq->record = 0;
	rq->handed_over = 0;
	ipoib_sq_forget_failure(sq);
}
