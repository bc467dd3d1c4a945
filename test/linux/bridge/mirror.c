/* SPDX-License-Identifier: BSD-3-Clause */
/* A mirror is the real QP behind one of the guest's. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bridge.h"

#define DATAGRAM_ROOM (sizeof(struct ibv_grh) + 4096)
#define CARRIED_ATTRIBUTES                                                                   \
	(IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY |   \
	 IBV_QP_SQ_PSN | IBV_QP_AV | IBV_QP_ACCESS_FLAGS | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
	 IBV_QP_PATH_MTU | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |            \
	 IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC)

struct mirror *
mirror_find(struct bridge *bridge, uint32_t qpn)
{
	struct mirror *mirror;

	LIST_FOREACH(mirror, &bridge->mirrors, link) {
		if (mirror->qp->qp_num == qpn)
			return mirror;
	}
	errx(EXIT_FAILURE, "the guest names QP %#x, which it does not have", qpn);
}

/* Its QP must be gone, or never have been made. */
static void
free_mirror(struct mirror *mirror)
{
	queue_close(&mirror->sends);
	queue_close(&mirror->receives);
	free(mirror);
}

static struct ibv_qp *
create_qp(struct bridge *bridge, struct mirror *mirror, const struct rhca_message *message)
{
	const struct rhca_create *create = &message->create;
	uint32_t room = create->transport == RHCA_RC ? RHCA_MAX_DATA : DATAGRAM_ROOM;
	struct ibv_qp_init_attr attributes = {
		.send_cq = bridge->cq,
		.recv_cq = bridge->cq,
		.srq = message->srqn != 0 ? srq_find(bridge, message->srqn)->verbs : NULL,
		.cap.max_send_wr = create->send_depth,
		.cap.max_recv_wr = create->receive_depth,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.qp_type = create->transport == RHCA_RC ? IBV_QPT_RC : IBV_QPT_UD,
		.sq_sig_all = 1,
	};

	if (!queue_open(&mirror->sends, bridge->pd, RHCA_SENT, create->send_depth, room) ||
	    !queue_open(&mirror->receives, bridge->pd, RHCA_RECEIVED, create->receive_depth, room))
		return NULL;
	return ibv_create_qp(bridge->pd, &attributes);
}

int
mirror_create(struct bridge *bridge, const struct rhca_message *message, uint32_t *qpn)
{
	struct mirror *mirror = calloc(1, sizeof(*mirror));

	if (mirror == NULL)
		return ENOMEM;
	mirror->qp = create_qp(bridge, mirror, message);
	if (mirror->qp == NULL) {
		int error = errno;

		free_mirror(mirror);
		return error;
	}
	LIST_INSERT_HEAD(&bridge->mirrors, mirror, link);
	*qpn = mirror->qp->qp_num;
	return 0;
}

static int
modify(struct mirror *mirror, const struct rhca_modify *change)
{
	struct ibv_qp_attr attributes = {
		.qp_state = change->state,
		.cur_qp_state = change->current_state,
		.pkey_index = change->pkey_index,
		.port_num = PORT_NUMBER,
		.qkey = change->qkey,
		.sq_psn = change->send_psn,
		.ah_attr = work_address(&change->address),
		.qp_access_flags = change->access,
		.dest_qp_num = change->remote_qpn,
		.rq_psn = change->receive_psn,
		.path_mtu = change->path_mtu,
		.timeout = change->timeout,
		.retry_cnt = change->retries,
		.rnr_retry = change->rnr_retries,
		.min_rnr_timer = change->rnr_timer,
		.max_rd_atomic = change->reads_out,
		.max_dest_rd_atomic = change->reads_in,
	};
	int error;

	if ((change->mask & ~CARRIED_ATTRIBUTES) != 0)
		return EOPNOTSUPP;
	error = ibv_modify_qp(mirror->qp, &attributes, change->mask);
	if (error == 0 && (change->mask & IBV_QP_STATE) != 0 && change->state == IBV_QPS_RESET) {
		queue_release_all(&mirror->sends);
		queue_release_all(&mirror->receives);
	}
	return error;
}

static int
query_state(struct mirror *mirror, uint32_t *state)
{
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr attributes;
	int error = ibv_query_qp(mirror->qp, &attributes, IBV_QP_STATE, &creation);

	if (error == 0)
		*state = attributes.qp_state;
	return error;
}

static int
destroy(struct mirror *mirror)
{
	int error = ibv_destroy_qp(mirror->qp);

	if (error == 0) {
		LIST_REMOVE(mirror, link);
		free_mirror(mirror);
	}
	return error;
}

int
mirror_call(struct bridge *bridge, const struct rhca_message *message, uint32_t *qp_state)
{
	struct mirror *mirror = mirror_find(bridge, message->qpn);
	union ibv_gid mgid;

	if (message->type == RHCA_MODIFY_QP)
		return modify(mirror, &message->modify);
	if (message->type == RHCA_QUERY_QP)
		return query_state(mirror, qp_state);
	if (message->type == RHCA_DESTROY_QP)
		return destroy(mirror);
	memcpy(mgid.raw, message->group.gid, sizeof(mgid.raw));
	if (message->type == RHCA_ATTACH)
		return ibv_attach_mcast(mirror->qp, &mgid, message->group.lid);
	return ibv_detach_mcast(mirror->qp, &mgid, message->group.lid);
}
