/* SPDX-License-Identifier: BSD-3-Clause */

#include "shared/ud_qp.h"

static int
move_to(struct ibv_qp *qp, enum ibv_qp_state state, int more_attributes)
{
	struct ibv_qp_attr attr = {.qp_state = state};

	return -ibv_modify_qp(qp, &attr, IBV_QP_STATE | more_attributes);
}

int
ipoib_ud_qp_bind(struct ibv_qp *qp, const struct ipoib_qp_keys *keys)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.qkey = keys->qkey,
		.pkey_index = keys->pkey_index,
		.port_num = keys->port,
	};

	return -ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_QKEY | IBV_QP_PKEY_INDEX | IBV_QP_PORT);
}

int
ipoib_ud_qp_activate(struct ibv_qp *qp)
{
	int ret = move_to(qp, IBV_QPS_RTR, 0);

	return ret != 0 ? ret : move_to(qp, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

int
ipoib_ud_qp_flush(struct ibv_qp *qp)
{
	return qp->state == IBV_QPS_RESET ? 0 : move_to(qp, IBV_QPS_ERR, 0);
}

int
ipoib_ud_qp_reset(struct ibv_qp *qp)
{
	return qp->state == IBV_QPS_RESET ? 0 : move_to(qp, IBV_QPS_RESET, 0);
}
