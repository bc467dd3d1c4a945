/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes packets from the lanes to their QPs. */
#include <string.h>

#include "buffers.h"
#include "events.h"
#include "multicast.h"
#include "queues.h"
#include "reliable.h"

struct arrival {
	struct packet packet;
	const uint8_t *frame;
};

static enum drop
take_datagram(struct context *context, struct qp *qp, const struct arrival *arrival)
{
	static const uint8_t no_grh[GRH_SIZE] = {[0 ... GRH_SIZE - 1] = JUNK};
	const struct packet *packet = &arrival->packet;
	const struct receipt receipt = {IBV_WC_SUCCESS, packet, GRH_SIZE + packet->length, NULL};
	struct segments buffer;

	if (!buffer_find(context, qp, &buffer))
		return DROP_RECEIVE_QUEUE_EMPTY;
	if (take_fault(context->adapter, FAULT_RECEIVE, qp)) {
		buffer_fail(context, qp, IBV_WC_LOC_PROT_ERR);
		return DROP_INJECTED_ERROR;
	}
	if (take_fault(context->adapter, FAULT_CQ, qp)) {
		qp_fail_receive_cq(context, qp);
		return DROP_INJECTED_ERROR;
	}
	if (buffer.length < receipt.length) {
		if (!context->model->keeps_buffer_after_long_datagram)
			buffer_fail(context, qp, IBV_WC_LOC_LEN_ERR);
		return DROP_RECEIVE_TOO_LONG;
	}
	segments_write(&buffer, packet->has_grh ? frame_grh(arrival->frame) : no_grh, GRH_SIZE);
	segments_write(&buffer, arrival->frame + packet_header_size(packet), packet->length);
	buffer_complete(context, qp, &receipt);
	return NOT_DROPPED;
}

static enum drop
take_packet(struct context *context, struct qp *qp, const struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;

	if (packet->kind == PACKET_DATAGRAM)
		return take_datagram(context, qp, arrival);
	if (packet->kind == PACKET_RC_RESPONSE)
		return requester_take(context, qp, packet);
	return responder_take(context, qp, packet, arrival->frame + packet_header_size(packet));
}

static enum drop
check_admission(const struct port *port, const struct qp *qp, const struct packet *packet)
{
	if (packet->has_grh && !is_multicast_lid(packet->dlid)) {
		union ibv_gid gid = port_gid(port);

		if (memcmp(gid.raw, packet->dgid.raw, sizeof(gid.raw)) != 0)
			return DROP_WRONG_GID;
	}
	if (qp->connected == (packet->kind == PACKET_DATAGRAM))
		return DROP_WRONG_TRANSPORT;
	if (qp->state < IBV_QPS_RTR || qp->state == IBV_QPS_ERR)
		return DROP_QP_NOT_READY;
	if (!pkeys_match(port->pkeys[qp->pkey_index], packet->pkey))
		return DROP_WRONG_PKEY;
	if (qp->connected)
		return packet->slid == qp->settings.path.dlid ? NOT_DROPPED : DROP_WRONG_PEER;
	return packet->qkey == qp->qkey ? NOT_DROPPED : DROP_WRONG_QKEY;
}

static bool
blocks_own_echo(const struct port *port, const struct qp *qp, const struct packet *packet)
{
	return (qp->create_flags & IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK) != 0 &&
	       is_multicast_lid(packet->dlid) && packet->source_qpn == qp->qpn &&
	       port_owns_lid(port, packet->slid);
}

/* Walks the QPs that a packet is for. Start *cursor at 0. */
static struct qp *
next_target(const struct context *context, const struct packet *packet, uint32_t *cursor)
{
	if (is_multicast_lid(packet->dlid))
		return qp_by_number(context, multicast_next(context->client, packet, cursor));
	return (*cursor)++ == 0 ? qp_by_number(context, packet->dest_qpn) : NULL;
}

static bool
needs_buffer(const struct port *port, const struct qp *qp, const struct packet *packet)
{
	return check_admission(port, qp, packet) == NOT_DROPPED &&
	       (!qp->connected || (packet->first && packet->psn == qp->responder.expected_psn));
}

static bool
should_wait(struct context *context, const struct packet *packet)
{
	uint32_t cursor = 0;
	struct qp *qp;

	while ((qp = next_target(context, packet, &cursor)) != NULL) {
		if (needs_buffer(&context->adapter->port, qp, packet) &&
		    buffer_is_worth_waiting_for(context, qp))
			return true;
	}
	return false;
}

/* The fabric keeps a counter's file in sysfs, and needs telling once until it has looked. */
static void
report_lack_of_buffers(struct context *context)
{
	const struct message notice = make_message(NOTICE_COUNTERS, NULL, 0);
	struct adapter *adapter = context->adapter;

	if (!adapter->counters_changed && !atomic_exchange(&adapter->counters_changed, true))
		channel_send(context->channel, &notice);
}

static void
deliver(struct context *context, const struct arrival *arrival)
{
	const struct packet *packet = &arrival->packet;
	struct adapter *adapter = context->adapter;
	uint32_t cursor = 0;
	struct qp *qp = next_target(context, packet, &cursor);

	if (qp == NULL)
		adapter->drops[is_multicast_lid(packet->dlid) ? DROP_NOT_ATTACHED
							      : DROP_NO_SUCH_QP]++;
	for (; qp != NULL; qp = next_target(context, packet, &cursor)) {
		enum drop drop;

		if (blocks_own_echo(&adapter->port, qp, packet))
			continue;
		drop = check_admission(&adapter->port, qp, packet);
		if (drop == NOT_DROPPED)
			drop = take_packet(context, qp, arrival);
		if (drop != NOT_DROPPED)
			adapter->drops[drop]++;
		if (drop == DROP_RECEIVE_QUEUE_EMPTY)
			report_lack_of_buffers(context);
	}
}

static unsigned int
drain_lane(struct context *context, struct lane *lane, bool patient)
{
	struct arrival arrival;
	unsigned int done = 0;
	uint32_t size;

	for (; done < TURN_LENGTH && (arrival.frame = lane_peek(lane, &size)) != NULL; done++) {
		if (!packet_decode(&arrival.packet, arrival.frame, size))
			context->adapter->drops[DROP_MALFORMED]++;
		else if (patient && should_wait(context, &arrival.packet))
			break;
		else
			deliver(context, &arrival);
		lane_consume(lane, size);
	}
	return done;
}

unsigned int
receive_packets(struct context *context, bool patient)
{
	uint64_t senders = context->client->senders;
	unsigned int done = 0;

	while (senders != 0) {
		unsigned int sender = take_lowest(&senders);
		struct lane *lane = &context->inbound[sender];

		if (lane_map(lane, context->subnet, context->subnet_fd, sender,
			     context->client_index))
			done += drain_lane(context, lane, patient);
		else
			context->adapter->drops[DROP_NO_MEMORY] += lane_discard(
				&context->subnet->lanes[context->client_index][sender]);
	}
	return done;
}

void
arrival_clock_advance(struct context *context)
{
	const struct lane_positions *lanes = context->subnet->lanes[context->client_index];
	struct arrival_clock *clock = &context->arrival_clock;

	for (uint64_t rest = clock->marked_senders; rest != 0;) {
		unsigned int sender = take_lowest(&rest);

		if ((int32_t)(lane_packets(lanes[sender].read) - clock->marks[sender]) < 0)
			return;
	}
	clock->now = clock->marked_at;
	clock->marked_at = now_ns();
	clock->marked_senders = context->client->senders;
	for (uint64_t rest = clock->marked_senders; rest != 0;) {
		unsigned int sender = take_lowest(&rest);

		clock->marks[sender] = lane_packets(lanes[sender].written);
	}
}
