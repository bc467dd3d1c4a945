/* SPDX-License-Identifier: BSD-3-Clause */
#include <unistd.h>

#include "common/capture.h"
#include "common/route.h"
#include "multicast.h"
#include "transmit.h"

/* InfiniBand loses nothing to congestion, but a switch discards what has waited too long. */
#define HEAD_OF_QUEUE_LIFETIME_NS NS_IN_A_SECOND

static void
capture(struct context *context)
{
	struct transmitter *tx = &context->transmitter;
	uint32_t generation = context->subnet->capture_generation;

	if (tx->capture_generation != generation) {
		struct message reply = make_message(0, NULL, 0);

		if (tx->capture_fd >= 0)
			close(tx->capture_fd);
		if (channel_call(context->channel, make_message(REQUEST_CAPTURE_FILE, NULL, 0),
				 &reply) != 0)
			context->adapter->drops[DROP_CAPTURE_FAILED]++;
		tx->capture_fd = reply.fd;
		tx->capture_generation = generation;
	}
	if (tx->capture_fd >= 0 && !capture_frame(tx->capture_fd, tx->frame, tx->frame_size))
		context->adapter->drops[DROP_CAPTURE_FAILED]++;
}

/* Returns the clients of this adapter that have a QP for the packet. */
static uint64_t
find_receivers(const struct subnet *subnet, const struct adapter *adapter,
	       const struct packet *packet)
{
	uint64_t clients = adapter->clients, receivers = 0;

	if (!is_multicast_lid(packet->dlid)) {
		uint32_t owner = adapter->qp_owners[packet->dest_qpn % MAX_QPS];

		return owner != 0 && owner >> 8 == packet->dest_qpn ? BIT(owner % MAX_CLIENTS) : 0;
	}
	while (clients != 0) {
		unsigned int client = take_lowest(&clients);
		uint32_t cursor = 0;

		if (multicast_next(&subnet->clients[client], packet, &cursor) != 0)
			receivers |= BIT(client);
	}
	return receivers;
}

static bool
address_receivers(struct context *context, struct adapter *adapter, const struct packet *packet)
{
	uint64_t receivers = find_receivers(context->subnet, adapter, packet);
	struct transmitter *tx = &context->transmitter;

	tx->waiting |= receivers;
	for (uint64_t rest = receivers; rest != 0;)
		tx->adapters[take_lowest(&rest)] = adapter;
	return receivers != 0;
}

static void
address_packet(struct context *context, const struct packet *packet)
{
	struct adapter *own = context->adapter;
	struct arrivals arrivals = route_packet(context->subnet, &own->port, packet);
	bool multicast = is_multicast_lid(packet->dlid);
	/* A switch never returns multicast to its sender. The adapter makes that copy itself. */
	bool looped = multicast && address_receivers(context, own, packet);

	if (arrivals.drop != NOT_DROPPED && !looped)
		own->drops[arrivals.drop]++;
	if (arrivals.switch_entry != NULL)
		own->drops[DROP_NO_SUCH_QP]++;
	while (arrivals.adapters != 0) {
		struct adapter *adapter =
			&context->subnet->adapters[take_lowest(&arrivals.adapters)];

		if (!address_receivers(context, adapter, packet))
			adapter->drops[multicast ? DROP_NOT_ATTACHED : DROP_NO_SUCH_QP]++;
	}
}

static bool
lifetime_over(struct transmitter *tx)
{
	if (tx->waiting_since == 0)
		tx->waiting_since = now_ns();
	return now_ns() - tx->waiting_since > HEAD_OF_QUEUE_LIFETIME_NS;
}

static bool
still_stalled(const struct transmitter *tx, unsigned int receiver)
{
	return (tx->stalled & BIT(receiver)) != 0 &&
	       tx->stalled_at[receiver] == tx->lanes[receiver].positions->read;
}

/* Returns false if the packet must go on waiting for this receiver. */
static bool
hand_over(struct context *context, unsigned int receiver)
{
	struct transmitter *tx = &context->transmitter;
	struct client *client = &context->subnet->clients[receiver];
	struct adapter *adapter = tx->adapters[receiver];
	struct lane *lane = &tx->lanes[receiver];

	if ((adapter->clients & BIT(receiver)) == 0) {
		adapter->drops[DROP_RECEIVER_GONE]++;
	} else if (!lane_map(lane, context->subnet, context->subnet_fd, context->client_index,
			     receiver)) {
		adapter->drops[DROP_NO_MEMORY]++;
	} else if (lane_write(lane, tx->frame, tx->frame_size)) {
		if ((client->senders & BIT(context->client_index)) == 0)
			client->senders |= BIT(context->client_index);
		tx->to_wake |= BIT(receiver);
	} else if (still_stalled(tx, receiver) || lifetime_over(tx)) {
		tx->stalled_at[receiver] = lane->positions->read;
		tx->stalled |= BIT(receiver);
		adapter->drops[DROP_RECEIVER_STALLED]++;
	} else {
		return false;
	}
	return true;
}

bool
transmit_ready(struct context *context)
{
	struct transmitter *tx = &context->transmitter;

	for (uint64_t rest = tx->waiting; rest != 0;) {
		unsigned int receiver = take_lowest(&rest);

		if (hand_over(context, receiver))
			tx->waiting &= ~BIT(receiver);
	}
	return tx->waiting == 0;
}

void
transmit(struct context *context, const struct packet *packet)
{
	struct transmitter *tx = &context->transmitter;
	struct adapter *own = context->adapter;

	if (own->port.state != IBV_PORT_ACTIVE) {
		own->drops[DROP_PORT_INACTIVE]++;
		return;
	}
	/* The SM may empty a QP's entry of the table at any moment, so this is no violation. */
	if (!pkey_is_valid(packet->pkey)) {
		own->drops[DROP_WRONG_PKEY]++;
		return;
	}
	packet_encode(packet, tx->frame);
	tx->frame_size = packet_frame_size(packet);
	tx->waiting_since = 0;
	tx->packets++;
	capture(context);
	address_packet(context, packet);
	transmit_ready(context);
}

void
transmit_wake_receivers(struct context *context)
{
	while (context->transmitter.to_wake != 0)
		client_wake(&context->subnet->clients[take_lowest(&context->transmitter.to_wake)]);
}
