/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_common.h>

#include "shared/qp_states.h"

/* The code for 5.12 ms: how long a peer waits when it finds no buffer. */
#define RNR_TIMER 18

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

bool
ipoib_ud_qp_has_send_error(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr;

	return ibv_query_qp(qp, &attr, IBV_QP_STATE, &unused) == 0 && attr.qp_state == IBV_QPS_SQE;
}

int
ipoib_ud_qp_resume(struct ibv_qp *qp)
{
	return move_to(qp, IBV_QPS_RTS, 0);
}

int
ipoib_rc_qp_connect(struct ibv_qp *qp, const struct ipoib_qp_keys *keys,
		    const struct ipoib_rc_terms *terms)
{
	static const struct {
		enum ibv_qp_state state;
		int attributes;
	} steps[] = {
		{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
		{IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
		{IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				      IBV_QP_MAX_QP_RD_ATOMIC},
	};
	/* With no access flags, the peer can neither read nor write our memory. */
	struct ibv_qp_attr attr = {
		.pkey_index = keys->pkey_index,
		.port_num = keys->port,
		.ah_attr = terms->path,
		.path_mtu = terms->mtu_code,
		.dest_qp_num = terms->remote_qpn,
		.rq_psn = terms->receive_psn,
		.min_rnr_timer = RNR_TIMER,
		.sq_psn = terms->send_psn,
		.timeout = IPOIB_RC_ACK_TIMEOUT,
		.retry_cnt = IPOIB_RC_RETRIES,
		.rnr_retry = RTE_MIN(terms->rnr_retries, IPOIB_RC_RNR_RETRIES),
	};
	int ret = 0;

	for (size_t i = 0; ret == 0 && i < RTE_DIM(steps); i++) {
		attr.qp_state = steps[i].state;
		ret = -ibv_modify_qp(qp, &attr, IBV_QP_STATE | steps[i].attributes);
	}
	return ret;
}

int
ipoib_qp_flush(struct ibv_qp *qp)
{
	return qp->state == IBV_QPS_RESET ? 0 : move_to(qp, IBV_QPS_ERR, 0);
}

int
ipoib_qp_reset(struct ibv_qp *qp)
{
	return qp->state == IBV_QPS_RESET ? 0 : move_to(qp, IBV_QPS_RESET, 0);
}
