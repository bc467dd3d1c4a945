/* SPDX-License-Identifier: BSD-3-Clause */
/* Unreliable datagrams as they are on an InfiniBand link: LRH, GRH, BTH, DETH, payload, CRCs. */
#ifndef SOFTIB_PACKET_H
#define SOFTIB_PACKET_H

#include <infiniband/verbs.h>

#include "util.h"

#define GRH_SIZE 40
#define MAX_PAYLOAD 4096
#define MAX_FRAME (MAX_PAYLOAD + 80)
#define MANAGEMENT_VL 15

struct packet {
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

	uint32_t length; /* of the payload */
};

/* Where the payload starts in a frame. */
size_t packet_header_size(const struct packet *packet);

size_t packet_frame_size(const struct packet *packet);

/* Writes all but the payload into a frame of MAX_FRAME bytes. The CRCs are left zero. */
void packet_encode(const struct packet *packet, uint8_t *frame);

/* Returns false unless the frame is a whole UD packet whose length fields agree. */
bool packet_decode(struct packet *packet, const uint8_t *frame, size_t size);

const uint8_t *frame_grh(const uint8_t *frame);

#endif
