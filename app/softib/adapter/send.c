/* SPDX-License-Identifier: BSD-3-Clause */
#include "cq.h"
#include "queues.h"
#include "transmit.h"
#include "wqe.h"

#define NO_ERROR 0

static void
complete(struct context *context, struct qp *qp, const struct wqe *wqe, uint8_t syndrome)
{
	struct mlx5_cqe64 cqe = cqe_for(qp, syndrome == NO_ERROR ? MLX5_CQE_REQ : MLX5_CQE_REQ_ERR,
					wqe_opcode(&wqe->control), wqe_counter(&wqe->control));

	if (syndrome != NO_ERROR)
		cqe_set_syndrome(&cqe, syndrome);
	wqe_retire(context, qp);
	cq_push(context, qp->sq.cq, &cqe, syndrome != NO_ERROR);
}

static void
send_datagram(struct context *context, struct qp *qp, const struct wqe *wqe)
{
	struct packet packet = {
		.solicited = (wqe->control.fm_ce_se & MLX5_WQE_CTRL_SOLICITED) != 0,
		.has_immediate = wqe_opcode(&wqe->control) == MLX5_OPCODE_SEND_IMM,
		.immediate = be32toh(wqe->control.imm),
		.pkey = context->adapter->port.pkeys[qp->pkey_index],
		.psn = qp->sq.psn++,
		.source_qpn = qp->qpn,
	};

	wqe_read_address(context, wqe, &packet);
	if ((packet.qkey & QKEY_CONTROLLED) != 0)
		packet.qkey = qp->qkey;
	packet.length =
		wqe_gather(context, wqe, context->transmitter.frame + packet_header_size(&packet));
	transmit(context, &packet);
}

static void
execute(struct context *context, struct qp *qp, const struct wqe *wqe)
{
	if (qp->state != IBV_QPS_RTS) {
		complete(context, qp, wqe, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
		return;
	}
	if (take_fault(context->adapter, FAULT_SEND, qp)) {
		/* A failed UD send stops only the send queue. */
		qp->state = IBV_QPS_SQE;
		context->adapter->drops[DROP_INJECTED_ERROR]++;
		complete(context, qp, wqe, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		return;
	}
	if (wqe_opcode(&wqe->control) != MLX5_OPCODE_NOP)
		send_datagram(context, qp, wqe);
	if ((wqe->control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) != 0)
		complete(context, qp, wqe, NO_ERROR);
}

unsigned int
send_queue_run(struct context *context, struct qp *qp)
{
	unsigned int done = 0;
	struct wqe wqe;

	while (done < TURN_LENGTH && qp->sq.executed != qp->sq.rung && transmit_ready(context)) {
		wqe_fetch(context, qp, &wqe);
		execute(context, qp, &wqe);
		done++;
	}
	return done;
}
