/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdatomic.h>

#include "rig_rc.h"

#define FIRST_PSN 0xfffffd

struct ibv_srq *
rig_create_srq(struct ibv_pd *pd, uint32_t entries, uint32_t segments)
{
	struct ibv_srq_init_attr attributes = {.attr = {.max_wr = entries, .max_sge = segments}};

	return ibv_create_srq(pd, &attributes);
}

void
rig_init_rc(struct ibv_qp *qp)
{
	struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT, .port_num = 1};

	REQUIRE(ibv_modify_qp(qp, &init,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_ACCESS_FLAGS) == 0);
}

struct ibv_qp *
rig_create_rc(const struct rig *rig, struct ibv_cq *send_cq, struct ibv_cq *receive_cq,
	      struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attributes = {
		.send_cq = send_cq,
		.recv_cq = receive_cq,
		.srq = srq,
		.cap = {RIG_DEPTH, RIG_DEPTH, RIG_SEND_SEGMENTS, .max_recv_sge = 2},
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *qp = ibv_create_qp(rig->pd, &attributes);

	REQUIRE(qp != NULL);
	rig_init_rc(qp);
	return qp;
}

struct ibv_qp_attr
rig_rc_settings(const struct rig *rig)
{
	return (struct ibv_qp_attr){
		.ah_attr = {.dlid = rig->port.lid, .port_num = 1},
		.path_mtu = IBV_MTU_1024,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.min_rnr_timer = 1,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

int
rig_to_rtr(struct ibv_qp *qp, const struct ibv_qp *peer, struct ibv_qp_attr settings)
{
	settings.qp_state = IBV_QPS_RTR;
	settings.dest_qp_num = peer->qp_num;
	return ibv_modify_qp(qp, &settings, RIG_TO_RTR);
}

int
rig_to_rts(struct ibv_qp *qp, struct ibv_qp_attr settings)
{
	settings.qp_state = IBV_QPS_RTS;
	return ibv_modify_qp(qp, &settings,
			     IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				     IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

void
rig_connect(struct ibv_qp *qp, const struct ibv_qp *peer, struct ibv_qp_attr settings)
{
	REQUIRE(rig_to_rtr(qp, peer, settings) == 0 && rig_to_rts(qp, settings) == 0);
}

void
rig_post_segments(struct ibv_qp *qp, uint64_t id, struct ibv_sge *segments, int count)
{
	struct ibv_recv_wr request = {.wr_id = id, .sg_list = segments, .num_sge = count}, *bad;

	if (qp->srq != NULL)
		REQUIRE(ibv_post_srq_recv(qp->srq, &request, &bad) == 0);
	else
		REQUIRE(ibv_post_recv(qp, &request, &bad) == 0);
}

struct rig_rc_wqe
rig_rc_wqe(const struct rig *rig, const struct ibv_qp *qp, uint16_t counter, uint32_t length)
{
	struct rig_rc_wqe wqe = {0};

	mlx5dv_set_ctrl_seg(&wqe.control, counter, MLX5_OPCODE_SEND, 0, qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE, 2, 0, 0);
	mlx5dv_set_data_seg(&wqe.data[0], length, rig->mr->lkey, (uintptr_t)rig->outgoing);
	return wqe;
}

void
rig_post_rc_wqe(const struct mlx5dv_qp *rings, uint16_t counter, const struct rig_rc_wqe *wqe)
{
	((struct rig_rc_wqe *)rings->sq.buf)[counter % rings->sq.wqe_cnt] = *wqe;
	rig_write_record(rings, MLX5_SND_DBR, counter + 1);
	rig_ring(rings, wqe);
}

struct mlx5dv_srq
rig_srq_ring(struct ibv_srq *srq)
{
	struct mlx5dv_srq ring = {0};
	struct mlx5dv_obj objects = {.srq = {srq, &ring}};

	REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_SRQ) == 0);
	return ring;
}

struct mlx5_wqe_srq_next_seg *
rig_srq_entry(const struct mlx5dv_srq *ring, uint16_t index)
{
	return (void *)((uint8_t *)ring->buf + (size_t)index * ring->stride);
}

void
rig_fill_srq_entry(const struct rig *rig, const struct mlx5dv_srq *ring, uint16_t index)
{
	mlx5dv_set_data_seg((void *)(rig_srq_entry(ring, index) + 1), RIG_SLOT, rig->mr->lkey,
			    (uintptr_t)rig->slots + (size_t)index * RIG_SLOT);
}

void
rig_write_srq_record(const struct mlx5dv_srq *ring, uint16_t count)
{
	atomic_store((_Atomic __be32 *)ring->dbrec, htobe32(count));
}
