/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <string.h>

#include <infiniband/opcode.h>

#include "packet.h"

#define LRH_SIZE 8
#define BTH_SIZE 12
#define DETH_SIZE 8
#define AETH_SIZE 4
#define IMMEDIATE_SIZE 4
#define ICRC_SIZE 4
#define VCRC_SIZE 2

#define LRH_NEXT_BTH 2
#define LRH_NEXT_GRH 3
#define GRH_VERSION 6U
#define GRH_NEXT_BTH 0x1b
#define BTH_SOLICITED 0x80
#define BTH_ACK_REQUEST 0x80

static const struct operation {
	uint8_t opcode;
	enum packet_kind kind;
	bool has_immediate, first, last;
} operations[] = {
	{IBV_OPCODE_UD_SEND_ONLY, PACKET_DATAGRAM, false, false, false},
	{IBV_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE, PACKET_DATAGRAM, true, false, false},
	{IBV_OPCODE_RC_ACKNOWLEDGE, PACKET_RC_RESPONSE, false, false, false},
	{IBV_OPCODE_RC_SEND_FIRST, PACKET_RC_SEND, false, true, false},
	{IBV_OPCODE_RC_SEND_MIDDLE, PACKET_RC_SEND, false, false, false},
	{IBV_OPCODE_RC_SEND_LAST, PACKET_RC_SEND, false, false, true},
	{IBV_OPCODE_RC_SEND_LAST_WITH_IMMEDIATE, PACKET_RC_SEND, true, false, true},
	{IBV_OPCODE_RC_SEND_ONLY, PACKET_RC_SEND, false, true, true},
	{IBV_OPCODE_RC_SEND_ONLY_WITH_IMMEDIATE, PACKET_RC_SEND, true, true, true},
};

static uint8_t
opcode_of(const struct packet *packet)
{
	for (const struct operation *op = operations; op < operations + ARRAY_SIZE(operations);
	     op++) {
		if (op->kind == packet->kind && op->has_immediate == packet->has_immediate &&
		    op->first == packet->first && op->last == packet->last)
			return op->opcode;
	}
	abort();
}

static bool
decode_opcode(struct packet *packet, uint8_t opcode)
{
	for (const struct operation *op = operations; op < operations + ARRAY_SIZE(operations);
	     op++) {
		if (op->opcode != opcode)
			continue;
		packet->kind = op->kind;
		packet->has_immediate = op->has_immediate;
		packet->first = op->first;
		packet->last = op->last;
		return true;
	}
	return false;
}

static void
store(uint8_t *bytes, unsigned int size, uint32_t value)
{
	for (unsigned int i = 0; i < size; i++)
		bytes[i] = value >> 8 * (size - 1 - i);
}

static uint32_t
load(const uint8_t *bytes, unsigned int size)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

static size_t
padding(const struct packet *packet)
{
	return -packet->length & 3;
}

static size_t
bth_offset(const struct packet *packet)
{
	return LRH_SIZE + (packet->has_grh ? GRH_SIZE : 0);
}

/* What the kind of packet puts between the BTH and any immediate. */
static size_t
extension_size(const struct packet *packet)
{
	if (packet->kind == PACKET_DATAGRAM)
		return DETH_SIZE;
	return packet->kind == PACKET_RC_RESPONSE ? AETH_SIZE : 0;
}

size_t
packet_header_size(const struct packet *packet)
{
	return bth_offset(packet) + BTH_SIZE + extension_size(packet) +
	       (packet->has_immediate ? IMMEDIATE_SIZE : 0);
}

size_t
packet_frame_size(const struct packet *packet)
{
	return packet_header_size(packet) + packet->length + padding(packet) + ICRC_SIZE +
	       VCRC_SIZE;
}

const uint8_t *
frame_grh(const uint8_t *frame)
{
	return frame + LRH_SIZE;
}

static void
encode_grh(const struct packet *packet, uint8_t *grh, size_t frame_size)
{
	store(grh, 4, GRH_VERSION << 28 | packet->traffic_class << 20 | packet->flow_label);
	store(grh + 4, 2, frame_size - LRH_SIZE - GRH_SIZE - VCRC_SIZE);
	grh[6] = GRH_NEXT_BTH;
	grh[7] = packet->hop_limit;
	memcpy(grh + 8, &packet->sgid, sizeof(packet->sgid));
	memcpy(grh + 24, &packet->dgid, sizeof(packet->dgid));
}

static void
encode_transport(const struct packet *packet, uint8_t *bth)
{
	uint8_t *extension = bth + BTH_SIZE;

	bth[0] = opcode_of(packet);
	bth[1] = (packet->solicited ? BTH_SOLICITED : 0) | padding(packet) << 4;
	store(bth + 2, 2, packet->pkey);
	store(bth + 4, 4, packet->dest_qpn & 0xffffff);
	/* Every request asks, so no timer runs for a packet that the responder saw no need to
	 * answer. */
	bth[8] = packet->kind == PACKET_RC_SEND ? BTH_ACK_REQUEST : 0;
	store(bth + 9, 3, packet->psn);
	if (packet->kind == PACKET_DATAGRAM) {
		store(extension, 4, packet->qkey);
		store(extension + 4, 4, packet->source_qpn & 0xffffff);
	} else if (packet->kind == PACKET_RC_RESPONSE) {
		extension[0] = packet->syndrome;
		store(extension + 1, 3, packet->msn);
	}
	if (packet->has_immediate)
		store(extension + extension_size(packet), 4, packet->immediate);
}

void
packet_encode(const struct packet *packet, uint8_t *frame)
{
	size_t size = packet_frame_size(packet);
	size_t trailer = packet_header_size(packet) + packet->length;

	frame[0] = packet->vl << 4;
	frame[1] = packet->sl << 4 | (packet->has_grh ? LRH_NEXT_GRH : LRH_NEXT_BTH);
	store(frame + 2, 2, packet->dlid);
	store(frame + 4, 2, (size - VCRC_SIZE) / 4);
	store(frame + 6, 2, packet->slid);
	if (packet->has_grh)
		encode_grh(packet, frame + LRH_SIZE, size);
	encode_transport(packet, frame + bth_offset(packet));
	memset(frame + trailer, 0, size - trailer);
}

static bool
decode_grh(struct packet *packet, const uint8_t *grh, size_t frame_size)
{
	uint32_t first = load(grh, 4);

	packet->traffic_class = first >> 20;
	packet->flow_label = first & 0xfffff;
	packet->hop_limit = grh[7];
	memcpy(&packet->sgid, grh + 8, sizeof(packet->sgid));
	memcpy(&packet->dgid, grh + 24, sizeof(packet->dgid));
	return first >> 28 == GRH_VERSION && grh[6] == GRH_NEXT_BTH &&
	       load(grh + 4, 2) == frame_size - LRH_SIZE - GRH_SIZE - VCRC_SIZE;
}

static bool
decode_transport(struct packet *packet, const uint8_t *bth, size_t frame_size)
{
	const uint8_t *extension = bth + BTH_SIZE;
	size_t overhead;

	if (!decode_opcode(packet, bth[0]))
		return false;
	overhead = packet_frame_size(packet) + (bth[1] >> 4 & 3);
	if (frame_size < overhead || frame_size - overhead > MAX_PAYLOAD)
		return false;

	packet->length = frame_size - overhead;
	packet->solicited = (bth[1] & BTH_SOLICITED) != 0;
	packet->pkey = load(bth + 2, 2);
	packet->dest_qpn = load(bth + 5, 3);
	packet->psn = load(bth + 9, 3);
	if (packet->kind == PACKET_DATAGRAM) {
		packet->qkey = load(extension, 4);
		packet->source_qpn = load(extension + 5, 3);
	} else if (packet->kind == PACKET_RC_RESPONSE) {
		packet->syndrome = extension[0];
		packet->msn = load(extension + 1, 3);
	}
	if (packet->has_immediate)
		packet->immediate = load(extension + extension_size(packet), 4);
	return true;
}

bool
packet_decode(struct packet *packet, const uint8_t *frame, size_t size)
{
	if (size < LRH_SIZE || (frame[1] & 3) < LRH_NEXT_BTH ||
	    (load(frame + 4, 2) & 0x7ff) * 4 + VCRC_SIZE != size)
		return false;
	*packet = (struct packet){
		.vl = frame[0] >> 4,
		.sl = frame[1] >> 4,
		.has_grh = (frame[1] & 3) == LRH_NEXT_GRH,
		.dlid = load(frame + 2, 2),
		.slid = load(frame + 6, 2),
	};
	if (size < bth_offset(packet) + BTH_SIZE)
		return false;
	if (packet->has_grh && !decode_grh(packet, frame + LRH_SIZE, size))
		return false;
	return decode_transport(packet, frame + bth_offset(packet), size);
}
