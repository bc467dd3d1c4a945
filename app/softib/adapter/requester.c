/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts an RC QP's messages into packets, and goes back to the first that the peer has missed. */
#include "model.h"
#include "queues.h"
#include "reliable.h"
#include "transmit.h"

/* Packets under way. Half a lane, so that one QP alone does not hold up the port. */
#define WINDOW (LANE_SIZE / MAX_PAYLOAD / 2)
#define TIMEOUT_UNIT_NS UINT64_C(4096)

/* A WQE with the message that it names. */
struct work_request {
	struct wqe wqe;
	struct segments message;
	uint32_t packets;
};

void
requester_start(struct qp *qp, uint32_t psn)
{
	qp->requester = (struct requester){
		.oldest.psn = psn, .sending.psn = psn, .unacknowledged = psn, .unsent = psn};
}

/* Any packet may have to be sent again, so keys are checked each time, up to the completion. */
static void
read_request(struct context *context, const struct qp *qp, uint16_t counter,
	     struct work_request *request)
{
	context->model->recall_wqe(qp, counter, &request->wqe);
	request->packets = 0;
	if (request->wqe.is_nop)
		return;
	segments_clear(&request->message);
	context->model->find_message(context, &request->wqe, &request->message);
	if (request->message.length > MAX_MESSAGE_SIZE)
		violation(context, RULE_WQE_MTU, request->wqe.evidence,
			  "the message has %ju bytes, and the port's max_msg_sz is %u",
			  (uintmax_t)request->message.length, MAX_MESSAGE_SIZE);
	request->packets = MAX(howmany(request->message.length, mtu_bytes(qp->settings.mtu)), 1);
}

static void
step_over(struct send_position *position, const struct work_request *request)
{
	position->counter += request->wqe.blocks;
	position->psn += request->packets;
}

static void
complete_acknowledged(struct context *context, struct qp *qp)
{
	struct requester *requester = &qp->requester;
	struct work_request request;

	while (requester->oldest.counter != qp->sq.executed) {
		read_request(context, qp, requester->oldest.counter, &request);
		if (requester->unacknowledged - requester->oldest.psn < request.packets)
			return;
		step_over(&requester->oldest, &request);
		context->adapter->messages[MESSAGES_SENT] += !request.wqe.is_nop;
		context->model->complete_wqe(context, qp, &request.wqe, IBV_WC_SUCCESS);
	}
}

static void
fail_oldest(struct context *context, struct qp *qp, enum ibv_wc_status status)
{
	struct send_position *oldest = &qp->requester.oldest;
	struct wqe wqe;

	if (oldest->counter == qp->sq.executed)
		context->model->fetch_wqe(context, qp, &wqe);
	else
		context->model->recall_wqe(qp, oldest->counter, &wqe);
	oldest->counter += wqe.blocks;
	qp->state = IBV_QPS_ERR;
	context->model->complete_wqe(context, qp, &wqe, status);
}

/* The peer's adapter is a thread, which may be waiting for a CPU or granting the same grace. */
static void
start_timer(const struct context *context, struct qp *qp)
{
	if (qp->settings.timeout != 0)
		qp->requester.timeout_at = now_ns() + (TIMEOUT_UNIT_NS << qp->settings.timeout) +
					   context->subnet->receive_grace_ms * NS_PER_MS;
}

static void
go_back(struct qp *qp)
{
	qp->requester.sending = qp->requester.oldest;
	qp->requester.timeout_at = 0;
	qp->sq.psn = qp->requester.unacknowledged;
}

static void
retry(struct context *context, struct qp *qp)
{
	if (qp->requester.retries_used++ == qp->settings.retries)
		fail_oldest(context, qp, IBV_WC_RETRY_EXC_ERR);
	else
		go_back(qp);
}

/* Codes 1 to 31 mean 10, 20, 30, 40, 60, 80, 120... microseconds, and 0 continues the series. */
static uint64_t
rnr_delay_ns(unsigned int code)
{
	unsigned int place = code == 0 ? 32 : code;

	return ((place % 2 == 0 || place == 1 ? 10 : 15) * NS_PER_US) << place / 2;
}

static void
retry_later(struct context *context, struct qp *qp, unsigned int delay_code)
{
	struct requester *requester = &qp->requester;

	if (qp->settings.rnr_retries != RNR_RETRY_FOREVER &&
	    requester->rnr_retries_used++ == qp->settings.rnr_retries) {
		fail_oldest(context, qp, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	go_back(qp);
	requester->retries_used = 0;
	requester->resume_at = now_ns() + rnr_delay_ns(delay_code);
}

static void
accept_progress(struct context *context, struct qp *qp, uint32_t packets)
{
	struct requester *requester = &qp->requester;

	requester->unacknowledged += packets;
	requester->retries_used = requester->rnr_retries_used = 0;
	complete_acknowledged(context, qp);
	/* A late response can overtake the packets that are being sent again. */
	if ((int32_t)(qp->sq.psn - requester->unacknowledged) <= 0)
		go_back(qp);
	else
		start_timer(context, qp);
}

/* An ACK names the last packet that arrived, and a NAK the first that did not. */
enum drop
requester_take(struct context *context, struct qp *qp, const struct packet *response)
{
	const struct requester *requester = &qp->requester;
	uint32_t place = (response->psn - requester->unacknowledged) & PSN_MASK;
	bool positive = response_is(response->syndrome, RESPONSE_ACK);

	if (place >= requester->unsent - requester->unacknowledged ||
	    (!positive && place == 0 && requester->resume_at != 0))
		return DROP_DUPLICATE;
	if (place + positive > 0)
		accept_progress(context, qp, place + positive);
	if (response_is(response->syndrome, RESPONSE_NOT_READY))
		retry_later(context, qp, response->syndrome & RESPONSE_DETAIL_MASK);
	else if (response->syndrome == RESPONSE_OUT_OF_SEQUENCE)
		retry(context, qp);
	else if (response->syndrome == RESPONSE_INVALID_REQUEST)
		fail_oldest(context, qp, IBV_WC_REM_INV_REQ_ERR);
	else if (!positive)
		fail_oldest(context, qp, IBV_WC_REM_OP_ERR);
	return NOT_DROPPED;
}

static void
send_packet(struct context *context, struct qp *qp, struct work_request *request)
{
	struct packet packet = packet_to_peer(&context->adapter->port, qp, PACKET_RC_SEND);
	struct requester *requester = &qp->requester;
	uint32_t index = qp->sq.psn - requester->sending.psn, mtu = mtu_bytes(qp->settings.mtu);

	packet.first = index == 0;
	packet.last = index + 1 == request->packets;
	packet.solicited = packet.last && request->wqe.solicited;
	packet.has_immediate = packet.last && request->wqe.has_immediate;
	packet.immediate = request->wqe.immediate;
	packet.psn = qp->sq.psn++;
	segments_skip(&request->message, (size_t)index * mtu);
	packet.length = MIN(request->message.length, mtu);
	segments_read(&request->message, context->transmitter.frame + packet_header_size(&packet),
		      packet.length);
	transmit(context, &packet);

	if (packet.psn == requester->unsent)
		requester->unsent++;
	if (requester->timeout_at == 0)
		start_timer(context, qp);
}

/* Returns false if there is no WQE to go on with. */
static bool
fetch_next(struct context *context, struct qp *qp)
{
	struct wqe wqe;

	if (qp->sq.executed == qp->sq.rung)
		return false;
	if (!fault_is_due(context->adapter, FAULT_SEND, qp)) {
		context->model->fetch_wqe(context, qp, &wqe);
		return true;
	}
	/* Completions keep their order, so the WQEs before the victim must be through. */
	if (qp->requester.oldest.counter == qp->sq.executed &&
	    take_fault(context->adapter, FAULT_SEND, qp)) {
		context->adapter->drops[DROP_INJECTED_ERROR]++;
		fail_oldest(context, qp, IBV_WC_LOC_PROT_ERR);
	}
	return false;
}

static bool
send_next(struct context *context, struct qp *qp)
{
	struct requester *requester = &qp->requester;
	struct work_request request;

	if (qp->sq.psn - requester->unacknowledged >= WINDOW || !transmit_ready(context) ||
	    (requester->sending.counter == qp->sq.executed && !fetch_next(context, qp)))
		return false;
	read_request(context, qp, requester->sending.counter, &request);
	if (request.packets > 0)
		send_packet(context, qp, &request);
	if (qp->sq.psn - requester->sending.psn == request.packets)
		step_over(&requester->sending, &request);
	if (request.packets == 0)
		complete_acknowledged(context, qp);
	return true;
}

static void
check_timers(struct context *context, struct qp *qp)
{
	struct requester *requester = &qp->requester;

	if (requester->resume_at != 0 && now_ns() >= requester->resume_at)
		requester->resume_at = 0;
	/* A response that waits in one of our own lanes has come in time. */
	if (requester->timeout_at != 0 && context->arrival_clock.now >= requester->timeout_at)
		retry(context, qp);
}

unsigned int
requester_run(struct context *context, struct qp *qp)
{
	const struct requester *requester = &qp->requester;
	unsigned int done = 0;

	if (requester->oldest.counter == qp->sq.rung)
		return 0;
	if (qp->state == IBV_QPS_RTS)
		check_timers(context, qp);
	while (qp->state == IBV_QPS_RTS && requester->resume_at == 0 && done < TURN_LENGTH &&
	       send_next(context, qp))
		done++;
	for (; qp->state == IBV_QPS_ERR && requester->oldest.counter != qp->sq.rung; done++)
		fail_oldest(context, qp, IBV_WC_WR_FLUSH_ERR);
	return done;
}
