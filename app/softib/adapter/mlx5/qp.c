/* SPDX-License-Identifier: BSD-3-Clause */
/* Where libmlx5 has put a QP's rings. */
#include <errno.h>
#include <stdlib.h>

#include "adapter/host.h"
#include "mlx5.h"

#define USER_INDEX_MASK 0xffffff

#define CREATE_FLAGS_SUPPORTED \
	(IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | IB_UVERBS_QP_CREATE_SQ_SIG_ALL)
#define SUPPORTED_MLX5_FLAGS \
	(MLX5_QP_FLAG_UAR_PAGE_INDEX | MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE)

static int
check_layout(const struct qp *qp, const struct mlx5_ib_create_qp *layout)
{
	if ((qp->create_flags & ~CREATE_FLAGS_SUPPORTED) != 0 ||
	    (layout->flags & ~SUPPORTED_MLX5_FLAGS) != 0)
		return -EOPNOTSUPP;
	if (layout->sq_wqe_count > MAX_QUEUE_DEPTH || !powerof2(layout->sq_wqe_count) ||
	    layout->rq_wqe_count > MAX_QUEUE_DEPTH || !powerof2(layout->rq_wqe_count) ||
	    layout->rq_wqe_shift > (uint32_t)__builtin_ctz(MAX_RECEIVE_WQE_SIZE) ||
	    (qp->rq.shared != NULL && layout->rq_wqe_count != 0) || qp->uar == NULL)
		return -EINVAL;
	return 0;
}

static int
adopt_rings(struct context *context, struct qp *qp, const struct mlx5_ib_create_qp *layout)
{
	size_t receive_bytes = (size_t)layout->rq_wqe_count << layout->rq_wqe_shift;
	size_t send_bytes = (size_t)layout->sq_wqe_count * MLX5_SEND_WQE_BB;

	qp->object.record = qp->record = user_pointer(layout->db_addr);
	qp->rq.ring = user_pointer(layout->buf_addr);
	qp->rq.size = layout->rq_wqe_count;
	qp->rq.entry_size = 1U << layout->rq_wqe_shift;
	qp->sq.ring = qp->rq.ring + receive_bytes;
	qp->sq.size = layout->sq_wqe_count;
	qp->sq.as_executed = malloc(MAX(send_bytes, 1));
	if (qp->sq.as_executed == NULL)
		return -ENOMEM;
	/* A QP that only receives, from an SRQ, has nothing but its record. */
	if (receive_bytes + send_bytes == 0)
		return host_pin(context, &qp->object, layout->db_addr, 1, false);
	return host_pin(context, &qp->object, layout->buf_addr, receive_bytes + send_bytes, false);
}

int
mlx5_set_up_qp(const struct command *command, struct qp *qp)
{
	const struct mlx5_ib_create_qp_resp response = {0};
	struct mlx5_ib_create_qp layout;
	int error;

	command_input(command, UVERBS_ATTR_UHW_IN, &layout, sizeof(layout));
	qp->uar = object_find(command->context, OBJECT_UAR, layout.bfreg_index);
	qp->user_index = layout.uidx & USER_INDEX_MASK;
	/* The kernel applies scatter-to-CQE to connected QPs only. */
	if (qp->connected && (layout.flags & MLX5_QP_FLAG_SCATTER_CQE) != 0)
		qp->rq.embedded_limit = qp->rq.cq->entry_size / 2;
	error = check_layout(qp, &layout);
	if (error != 0)
		return error;
	command_output(command, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return adopt_rings(command->context, qp, &layout);
}

/* As on hardware, a half-filled SRQ entry never completes. */
void
mlx5_empty_qp(struct context *context, struct qp *qp)
{
	doorbell_check_none_missing(context, qp);
	if (qp->rq.holds_entry && qp->rq.shared != NULL)
		srq_release(context, qp->rq.shared, qp->rq.entry);
}

bool
mlx5_qp_is_empty(const struct qp *qp)
{
	return qp_posted(qp, MLX5_SND_DBR) == 0 && qp_posted(qp, MLX5_RCV_DBR) == 0;
}
