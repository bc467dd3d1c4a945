/* SPDX-License-Identifier: BSD-3-Clause */
/* The two halves of an RC QP: the requester sends messages, and the responder takes them. */
#ifndef SOFTIB_RELIABLE_H
#define SOFTIB_RELIABLE_H

#include <string.h>

#include "context.h"

#define RNR_RETRY_FOREVER 7

void requester_start(struct qp *qp, uint32_t psn);

/* Sends, resends or flushes for one turn. Returns how much it handled. */
unsigned int requester_run(struct context *context, struct qp *qp);

/* These take a packet that the QP has admitted. */
enum drop requester_take(struct context *context, struct qp *qp, const struct packet *response);
enum drop responder_take(struct context *context, struct qp *qp, const struct packet *request,
			 const uint8_t *payload);

/* Sends the response that the QP owes, if the port can take it. Returns whether one was sent. */
bool responder_answer(struct context *context, struct qp *qp);

static inline struct packet
packet_to_peer(const struct port *port, const struct qp *qp, enum packet_kind kind)
{
	const struct ib_uverbs_qp_dest *path = &qp->settings.path;
	struct packet packet = {
		.kind = kind,
		.sl = path->sl & 0xf,
		.dlid = path->dlid,
		.slid = port->lid | (path->src_path_bits & port_path_mask(port)),
		.has_grh = path->is_global != 0,
		.traffic_class = path->traffic_class,
		.hop_limit = path->hop_limit,
		.flow_label = path->flow_label & 0xfffff,
		.sgid = port_gid(port),
		.pkey = port->pkeys[qp->pkey_index],
		.dest_qpn = qp->settings.peer_qpn,
	};

	memcpy(packet.dgid.raw, path->dgid, sizeof(packet.dgid.raw));
	return packet;
}

#endif
