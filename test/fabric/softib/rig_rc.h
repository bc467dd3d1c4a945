/* SPDX-License-Identifier: BSD-3-Clause */
/* RC QPs and SRQs for the test programs. Connections loop back to the rig's own port. */
#ifndef SOFTIB_TEST_RIG_RC_H
#define SOFTIB_TEST_RIG_RC_H

#include "rig.h"

#define RIG_SEND_SEGMENTS 30
#define RIG_SRQ_SEGMENTS 31

#define RIG_TO_RTR                                                                      \
	(IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
	 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)

struct rig_rc_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_data_seg data[3];
};

struct ibv_srq *rig_create_srq(struct ibv_pd *pd, uint32_t entries, uint32_t segments);

/* Leaves the QP in INIT. The SRQ may be NULL. */
struct ibv_qp *rig_create_rc(const struct rig *rig, struct ibv_cq *send_cq,
			     struct ibv_cq *receive_cq, struct ibv_srq *srq);
void rig_init_rc(struct ibv_qp *qp);

/* A path MTU of 1024, PSNs that are about to wrap, no timeout and endless RNR retries. */
struct ibv_qp_attr rig_rc_settings(const struct rig *rig);

int rig_to_rtr(struct ibv_qp *qp, const struct ibv_qp *peer, struct ibv_qp_attr settings);
int rig_to_rts(struct ibv_qp *qp, struct ibv_qp_attr settings);
void rig_connect(struct ibv_qp *qp, const struct ibv_qp *peer, struct ibv_qp_attr settings);

/* Posts to the QP's SRQ if it has one. */
void rig_post_segments(struct ibv_qp *qp, uint64_t id, struct ibv_sge *segments, int count);

/* A signalled send of the rig's outgoing bytes, and the three steps that post it. */
struct rig_rc_wqe rig_rc_wqe(const struct rig *rig, const struct ibv_qp *qp, uint16_t counter,
			     uint32_t length);
void rig_post_rc_wqe(const struct mlx5dv_qp *rings, uint16_t counter, const struct rig_rc_wqe *wqe);

struct mlx5dv_srq rig_srq_ring(struct ibv_srq *srq);

/* The entry's one data segment follows the header. */
struct mlx5_wqe_srq_next_seg *rig_srq_entry(const struct mlx5dv_srq *ring, uint16_t index);
void rig_fill_srq_entry(const struct rig *rig, const struct mlx5dv_srq *ring, uint16_t index);
void rig_write_srq_record(const struct mlx5dv_srq *ring, uint16_t count);

#endif
