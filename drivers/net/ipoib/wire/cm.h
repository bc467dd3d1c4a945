/* SPDX-License-Identifier: BSD-3-Clause */

/* Connection manager messages, with IPoIB's private data (RFC 4755). */

#ifndef IPOIB_WIRE_CM_H
#define IPOIB_WIRE_CM_H

#include <infiniband/umad_cm.h>

#include "wire/sa.h"

#define IPOIB_CM_CLASS_VERSION 2

/* A service ID is a prefix and the UD QPN. Linux and FreeBSD have mistaken the RFC's prefix. */
#define IPOIB_CM_PREFIX_LINUX UINT64_C(0x1000000000000000)
#define IPOIB_CM_PREFIX_RFC UINT64_C(0x0100000000000000)

enum ipoib_cm_reason {
	IPOIB_CM_NO_QP = 1,
	IPOIB_CM_NO_RESOURCES = 3,
	IPOIB_CM_TIMEOUT = 4,
	IPOIB_CM_INVALID_COMM_ID = 6,
	IPOIB_CM_INVALID_SERVICE_ID = 8,
	IPOIB_CM_INVALID_TRANSPORT = 9,
	IPOIB_CM_STALE = 10,
	IPOIB_CM_INVALID_GID = 12,
	IPOIB_CM_INVALID_LID = 13,
	IPOIB_CM_INVALID_MTU = 26,
	IPOIB_CM_CONSUMER = 28,
};

/* The message that a REJ or an MRA speaks of. */
enum ipoib_cm_subject {
	IPOIB_CM_ABOUT_REQ,
	IPOIB_CM_ABOUT_REP,
	IPOIB_CM_ABOUT_OTHER,
};

/* Any of them. "Local" is the sender's side. Timeouts are codes: see ipoib_cm_timeout_us(). */
struct ipoib_cm_message {
	uint16_t attribute;
	uint64_t transaction;
	uint32_t local_id;
	uint32_t remote_id;

	/* REQ and REP */
	uint64_t ca_guid; /* also in a REJ for a timeout */
	uint32_t qpn; /* in a DREQ, the receiver's */
	uint32_t psn; /* the first that the sender expects */
	uint8_t rnr_retries; /* for the receiver's sends */
	uint8_t responder_resources;
	bool has_srq;
	uint32_t ud_qpn;
	uint32_t receive_size; /* with the IPoIB header */

	/* REQ */
	uint64_t service_id;
	uint16_t pkey;
	struct ipoib_gid sgid;
	struct ipoib_route route;
	uint8_t transport; /* 0 for RC */
	uint8_t remote_timeout; /* how long the sender waits for the REP */
	uint8_t local_timeout; /* how long the receiver should wait for the RTU */
	uint8_t cm_retries;
	uint8_t retries;
	uint8_t ack_timeout; /* in a REP, the adapter's delay */

	/* REJ and MRA */
	uint8_t subject;
	uint16_t reason;
	uint8_t service_timeout;
};

static inline uint64_t
ipoib_cm_timeout_us(uint8_t code)
{
	return (UINT64_C(4096) << code) / 1000;
}

/* The QPN that a service ID of either prefix names, or 0. */
uint32_t ipoib_cm_service_qpn(uint64_t service_id);

void ipoib_cm_encode(struct umad_packet *mad, const struct ipoib_cm_message *message);
/* Returns false for anything but the seven messages that make and end a connection. */
bool ipoib_cm_decode(const struct umad_packet *mad, struct ipoib_cm_message *message);

#endif /* IPOIB_WIRE_CM_H */
