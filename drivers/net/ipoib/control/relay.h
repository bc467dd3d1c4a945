/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Control's own queue pair, on classic verbs. It sends the held packets, so that they leave even if
 * the application never transmits again. It receives too, because a host may answer the queue pair
 * that a packet came from; those answers are passed on to the application's receive queue.
 */

#ifndef IPOIB_RELAY_H
#define IPOIB_RELAY_H

#include "control/peers.h"
#include "shared/memory_keys.h"
#include "shared/qp_states.h"

#define IPOIB_RELAY_SENDS 64
#define IPOIB_RELAY_RECEIVES 128

struct ipoib_relay_send {
	struct ipoib_peer *peer;
	struct ibv_ah *ah;
	uint32_t bytes; /* as the application counts them */
	uint16_t mbufs; /* of its reservation */
	uint8_t queue;
};

struct ipoib_relay {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ipoib_dma_area buffers;
	bool armed;
	bool failed;
	uint32_t posted;
	uint32_t completed;
	struct ipoib_relay_send sends[IPOIB_RELAY_SENDS];
};

/* Logs a failure. ipoib_relay_destroy() is needed either way. */
int ipoib_relay_create(struct ipoib_link *link);
void ipoib_relay_destroy(struct ipoib_link *link);
int ipoib_relay_arm(struct ipoib_link *link);
void ipoib_relay_disarm(struct ipoib_link *link);
/* Handles completions and sends what can leave. Returns false if the relay must be armed anew. */
bool ipoib_relay_service(struct ipoib_link *link);

#endif /* IPOIB_RELAY_H */
