/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes an RC QP's packets in order, puts their messages together, and answers. */
#include "buffers.h"
#include "events.h"
#include "queues.h"
#include "reliable.h"
#include "transmit.h"

/* With this count of credits, the requester sends whether or not a buffer is posted. */
#define ACK_WITHOUT_CREDITS (RESPONSE_ACK | RESPONSE_DETAIL_MASK)

bool
responder_answer(struct context *context, struct qp *qp)
{
	struct responder *responder = &qp->responder;
	struct packet packet;

	if (!responder->owes_response)
		return false;
	if (!transmit_ready(context)) {
		context->responses_owed = true;
		return false;
	}
	packet = packet_to_peer(&context->adapter->port, qp, PACKET_RC_RESPONSE);
	packet.syndrome = responder->syndrome;
	packet.psn = responder->expected_psn - response_is(responder->syndrome, RESPONSE_ACK);
	packet.msn = responder->messages;
	transmit(context, &packet);
	responder->owes_response = false;
	responder->responses++;
	return true;
}

/*
 * Receiving never waits for the port, or two adapters with full lanes would wait for each other.
 * A response covers all packets before it, so it can replace one that is still owed.
 */
static void
respond(struct context *context, struct qp *qp, uint8_t syndrome)
{
	qp->responder.syndrome = syndrome;
	qp->responder.owes_response = true;
	responder_answer(context, qp);
}

static enum drop
refuse(struct context *context, struct qp *qp, uint8_t syndrome, enum drop reason)
{
	qp->responder.awaits_resend = true;
	respond(context, qp, syndrome);
	return reason;
}

static enum drop
drop_unexpected(struct context *context, struct qp *qp, const struct packet *request)
{
	const struct responder *responder = &qp->responder;

	if (((request->psn - responder->expected_psn) & PSN_MASK) > PSN_MASK / 2) {
		if (!responder->owes_response)
			respond(context, qp, ACK_WITHOUT_CREDITS);
		return DROP_DUPLICATE;
	}
	if (responder->awaits_resend)
		return DROP_OUT_OF_SEQUENCE;
	return refuse(context, qp, RESPONSE_OUT_OF_SEQUENCE, DROP_OUT_OF_SEQUENCE);
}

/* All packets of a message but its last are of exactly the path's MTU. */
static bool
continues_properly(const struct qp *qp, const struct packet *request)
{
	unsigned int mtu = mtu_bytes(qp->settings.mtu);

	return request->first == (qp->responder.received == 0) &&
	       (request->last ? request->length <= mtu : request->length == mtu);
}

static void
accept_request(struct context *context, struct qp *qp, const struct packet *request,
	       const uint8_t *payload, struct segments *buffer)
{
	struct responder *responder = &qp->responder;
	uint32_t length = responder->received + request->length;
	bool in_cqe = length > 0 && length <= qp->rq.embedded_limit;
	const struct receipt receipt = {IBV_WC_SUCCESS, request, length, in_cqe ? payload : NULL};

	if (!in_cqe)
		segments_write(buffer, payload, request->length);
	responder->received = request->last ? 0 : length;
	responder->messages += request->last;
	responder->expected_psn = (responder->expected_psn + 1) & PSN_MASK;
	responder->awaits_resend = false;
	/* Before the CQE, since the process may end as soon as it has seen that. */
	respond(context, qp, ACK_WITHOUT_CREDITS);
	if (request->last)
		buffer_complete(context, qp, &receipt);
}

static enum drop
fail_buffer(struct context *context, struct qp *qp, bool too_long)
{
	respond(context, qp, too_long ? RESPONSE_INVALID_REQUEST : RESPONSE_OPERATION_FAILED);
	buffer_fail(context, qp, too_long ? IBV_WC_LOC_LEN_ERR : IBV_WC_LOC_PROT_ERR);
	return too_long ? DROP_RECEIVE_TOO_LONG : DROP_INJECTED_ERROR;
}

enum drop
responder_take(struct context *context, struct qp *qp, const struct packet *request,
	       const uint8_t *payload)
{
	struct responder *responder = &qp->responder;
	struct segments buffer;
	bool too_long;

	if (request->psn != responder->expected_psn)
		return drop_unexpected(context, qp, request);
	if (qp->state == IBV_QPS_RTR && !responder->established)
		qp_raise_event(context, qp, IBV_EVENT_COMM_EST);
	responder->established = true;
	if (!continues_properly(qp, request)) {
		qp->state = IBV_QPS_ERR;
		qp_raise_event(context, qp, IBV_EVENT_QP_REQ_ERR);
		return refuse(context, qp, RESPONSE_INVALID_REQUEST, DROP_INVALID_REQUEST);
	}
	if (!buffer_find(context, qp, &buffer))
		return refuse(context, qp, RESPONSE_NOT_READY | qp->settings.rnr_timer,
			      DROP_RECEIVE_QUEUE_EMPTY);
	too_long = buffer.length < (uint64_t)responder->received + request->length;
	if (too_long || take_fault(context->adapter, FAULT_RECEIVE, qp))
		return fail_buffer(context, qp, too_long);
	segments_skip(&buffer, responder->received);
	accept_request(context, qp, request, payload, &buffer);
	return NOT_DROPPED;
}
