/* SPDX-License-Identifier: BSD-3-Clause */
/* Carries management datagrams across the fabric, to whoever is to answer or read them. */
#ifndef SOFTIB_MAD_H
#define SOFTIB_MAD_H

#include "common/packet.h"
#include "fabric.h"

#define MAD_SIZE sizeof(struct umad_packet)

/* A message of RMPP travels whole. Only a capture shows its segments. */
struct mad {
	struct packet packet;
	struct umad_hdr *header; /* the start of at least MAD_SIZE bytes */
	size_t size;
	bool rmpp;
};

static inline bool
is_smp_class(unsigned int class)
{
	return class == UMAD_CLASS_SUBN_LID_ROUTED || class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline bool
is_vendor_class(unsigned int class)
{
	return class >= UMAD_CLASS_VENDOR_RANGE2_START && class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

static inline bool
is_response(const struct umad_hdr *header)
{
	return (header->method & UMAD_METHOD_RESP_MASK) != 0 ||
	       header->method == UMAD_METHOD_TRAP_REPRESS;
}

/* The bytes that each RMPP segment of this class repeats, or 0 if it has no RMPP. */
size_t rmpp_header_size(unsigned int class);

/* The caller gives the destination and the P_Key; the rest of the packet follows from the class. */
void mad_transmit(struct fabric *fabric, struct port *source, const struct mad *mad);

/* Hands over a MAD that has reached the port. */
void mad_arrive(struct fabric *fabric, struct port *entry, const struct mad *mad);

/* Sends the request back as its own response, with this status. */
void mad_refuse(struct fabric *fabric, struct port *entry, const struct mad *request,
		uint16_t status);

/* Tells the port's SM of a link change (trap 128) or of new capabilities (trap 144). */
void mad_raise_trap(struct fabric *fabric, struct port *source, unsigned int number);

#endif
