/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets as they are on an InfiniBand link: LRH, GRH, BTH, DETH or AETH, payload, CRCs. */
#ifndef SOFTIB_PACKET_H
#define SOFTIB_PACKET_H

#include <infiniband/verbs.h>

#include "util.h"

#define GRH_SIZE 40
#define MAX_PAYLOAD 4096
#define MAX_FRAME (MAX_PAYLOAD + 80)
#define MANAGEMENT_VL 15
#define PSN_MASK 0xffffffU

enum packet_kind {
	PACKET_DATAGRAM,
	PACKET_RC_SEND,
	PACKET_RC_RESPONSE,
};

/* The syndrome of a response. An ACK's low bits count credits, and an RNR NAK's name a delay. */
enum {
	RESPONSE_ACK = 0x00,
	RESPONSE_NOT_READY = 0x20,
	RESPONSE_OUT_OF_SEQUENCE = 0x60,
	RESPONSE_INVALID_REQUEST = 0x61,
	RESPONSE_OPERATION_FAILED = 0x63,
	RESPONSE_DETAIL_MASK = 0x1f,
};

struct packet {
	enum packet_kind kind;
	uint8_t vl;
	uint8_t sl;
	uint16_t dlid;
	uint16_t slid;

	bool has_grh;
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint32_t flow_label;
	union ibv_gid sgid;
	union ibv_gid dgid;

	bool solicited;
	bool has_immediate;
	uint16_t pkey;
	uint32_t dest_qpn;
	uint32_t psn;
	uint32_t qkey;
	uint32_t source_qpn;
	uint32_t immediate;

	bool first, last; /* of the packets of an RC message */
	uint8_t syndrome;
	uint32_t msn; /* how many messages the responder has taken */

	uint32_t length; /* of the payload */
};

/* Where the payload starts in a frame. */
size_t packet_header_size(const struct packet *packet);

size_t packet_frame_size(const struct packet *packet);

/* Writes all but the payload into a frame of MAX_FRAME bytes. The CRCs are left zero. */
void packet_encode(const struct packet *packet, uint8_t *frame);

/* Returns false unless the frame is a whole packet of a known kind whose length fields agree. */
bool packet_decode(struct packet *packet, const uint8_t *frame, size_t size);

static inline bool
response_is(uint8_t syndrome, uint8_t type)
{
	return (syndrome & ~RESPONSE_DETAIL_MASK) == type;
}

const uint8_t *frame_grh(const uint8_t *frame);

#endif
