/* SPDX-License-Identifier: BSD-3-Clause */
/* The send queue of a UD QP. */
#include "model.h"
#include "queues.h"
#include "transmit.h"

/* An adapter flushes in its own time, after ibv_modify_qp() has returned. */
#define FLUSH_DELAY_NS (10 * NS_PER_MS)

static void
check_datagram(struct context *context, const struct wqe *wqe, const struct packet *packet,
	       uint64_t length)
{
	unsigned int mtu = mtu_bytes(context->adapter->port.mtu);
	bool multicast = is_multicast_lid(packet->dlid);

	if (!packet->has_grh && context->adapter->grh_required)
		violation(context, RULE_WQE_GRH, wqe->evidence,
			  "the port has IBV_QPF_GRH_REQUIRED, and the address has no GRH");
	/* A peer can announce any QPN, so 0xffffff alone is no fault of the sender's. */
	if (multicast != (packet->dgid.raw[0] == 0xff) ||
	    (multicast && packet->dest_qpn != MULTICAST_QPN))
		violation(context, RULE_WQE_MULTICAST, wqe->evidence,
			  "multicast needs a multicast LID, a GRH with a multicast GID, and QPN "
			  "0xffffff");
	if (length > mtu)
		violation(context, RULE_WQE_MTU, wqe->evidence,
			  "the message has %ju bytes, and the port's MTU is %u", (uintmax_t)length,
			  mtu);
}

static void
send_datagram(struct context *context, struct qp *qp, const struct wqe *wqe)
{
	struct packet packet = {
		.solicited = wqe->solicited,
		.has_immediate = wqe->has_immediate,
		.immediate = wqe->immediate,
		.sgid = port_gid(&context->adapter->port),
		.pkey = context->adapter->port.pkeys[qp->pkey_index],
		.psn = qp->sq.psn++,
		.source_qpn = qp->qpn,
	};
	struct segments message;

	context->model->read_address(context, wqe, &packet);
	if ((packet.qkey & QKEY_CONTROLLED) != 0)
		packet.qkey = qp->qkey;
	segments_clear(&message);
	context->model->find_message(context, wqe, &message);
	check_datagram(context, wqe, &packet, message.length);
	packet.length = message.length;
	segments_read(&message, context->transmitter.frame + packet_header_size(&packet),
		      packet.length);
	context->adapter->messages[MESSAGES_SENT]++;
	transmit(context, &packet);
}

static enum ibv_wc_status
execute(struct context *context, struct qp *qp, const struct wqe *wqe)
{
	if (qp->state != IBV_QPS_RTS)
		return IBV_WC_WR_FLUSH_ERR;
	if (take_fault(context->adapter, FAULT_SEND, qp)) {
		/* A failed UD send stops only the send queue. */
		qp->state = IBV_QPS_SQE;
		context->adapter->drops[DROP_INJECTED_ERROR]++;
		return IBV_WC_LOC_PROT_ERR;
	}
	send_datagram(context, qp, wqe);
	return IBV_WC_SUCCESS;
}

bool
send_queue_is_stuck(const struct context *context, const struct qp *qp)
{
	return context->adapter->congested &&
	       (qp->state == IBV_QPS_RTS || now_ns() - qp->state_set_at < FLUSH_DELAY_NS);
}

unsigned int
send_queue_run(struct context *context, struct qp *qp)
{
	unsigned int done = 0;
	struct wqe wqe;

	if (send_queue_is_stuck(context, qp))
		return 0;
	while (done < TURN_LENGTH && qp->sq.executed != qp->sq.rung && transmit_ready(context)) {
		context->model->fetch_wqe(context, qp, &wqe);
		context->model->complete_wqe(context, qp, &wqe, execute(context, qp, &wqe));
		done++;
	}
	return done;
}
