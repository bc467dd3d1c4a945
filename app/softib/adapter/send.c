/* SPDX-License-Identifier: BSD-3-Clause */
/* The send queue of a UD QP. */
#include "queues.h"
#include "transmit.h"
#include "wqe.h"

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
	struct segments message;

	wqe_read_address(context, wqe, &packet);
	if ((packet.qkey & QKEY_CONTROLLED) != 0)
		packet.qkey = qp->qkey;
	wqe_find_message(context, wqe, &message);
	packet.length = message.length;
	segments_read(&message, context->transmitter.frame + packet_header_size(&packet),
		      packet.length);
	transmit(context, &packet);
}

static void
execute(struct context *context, struct qp *qp, const struct wqe *wqe)
{
	if (qp->state != IBV_QPS_RTS) {
		wqe_complete(context, qp, wqe, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
		return;
	}
	if (take_fault(context->adapter, FAULT_SEND, qp)) {
		/* A failed UD send stops only the send queue. */
		qp->state = IBV_QPS_SQE;
		context->adapter->drops[DROP_INJECTED_ERROR]++;
		wqe_complete(context, qp, wqe, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		return;
	}
	if (wqe_opcode(&wqe->control) != MLX5_OPCODE_NOP)
		send_datagram(context, qp, wqe);
	wqe_complete(context, qp, wqe, NO_ERROR);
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
