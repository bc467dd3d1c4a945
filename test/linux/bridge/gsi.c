/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The guest's QP 1, carried by umad agents.
 *
 * umad overwrites the upper half of a request's TID, by which the guest's kernel finds the agent
 * that asked. It also refuses a TID that is still open, as it is when the guest repeats a request.
 * So each request leaves under a number of ours, and its response gets the guest's TID back.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#include "bridge.h"

#define CM_CLASS_VERSION 2
/* Longer than the guest waits, so that it alone decides when a response is late. */
#define RESPONSE_TIMEOUT_MS 10000
#define GRH_VERSION 6
#define GRH_NEXT_HEADER 0x1b

union umad_buffer {
	struct ib_user_mad header;
	uint8_t bytes[sizeof(struct ib_user_mad) + sizeof(struct umad_packet)];
};

struct datagram {
	struct ibv_grh grh;
	struct umad_packet mad;
};

static void
close_umad(struct gsi *gsi)
{
	umad_close_port(gsi->fd);
	gsi->fd = -1;
	gsi->posted_receives = 0;
}

int
gsi_create(struct bridge *bridge, uint32_t *qpn)
{
	long cm_methods[16 / sizeof(long)] = {1L << UMAD_METHOD_SEND};
	struct gsi *gsi = &bridge->gsi;

	if (gsi->fd >= 0)
		return EBUSY;
	gsi->fd = umad_open_port(ibv_get_device_name(bridge->verbs->device), PORT_NUMBER);
	if (gsi->fd < 0)
		return -gsi->fd;
	/* An agent of no class sends any. The CM is the only server among the guest's modules. */
	gsi->client_agent = umad_register(gsi->fd, 0, 0, 0, NULL);
	if (gsi->client_agent < 0 ||
	    umad_register(gsi->fd, UMAD_CLASS_CM, CM_CLASS_VERSION, 0, cm_methods) < 0)
		err(EXIT_FAILURE, "cannot register the guest's MAD agents");
	*qpn = RHCA_GSI_QPN;
	return 0;
}

int
gsi_call(struct bridge *bridge, const struct rhca_message *message)
{
	if (message->type == RHCA_DESTROY_QP) {
		close_umad(&bridge->gsi);
		return 0;
	}
	/* The host's QP 1 is always ready to send, so the steps that lead there are all done. */
	if (message->type == RHCA_MODIFY_QP && message->modify.state >= IBV_QPS_INIT &&
	    message->modify.state <= IBV_QPS_RTS)
		return 0;
	return EOPNOTSUPP;
}

static bool
is_response(const struct umad_hdr *header)
{
	return (header->method & UMAD_METHOD_RESP_MASK) != 0;
}

static int
send_mad(struct gsi *gsi, const struct rhca_send *send, const void *mad)
{
	const struct rhca_address *to = &send->address;
	union umad_buffer buffer = {.bytes = {0}};
	struct umad_hdr *header = memcpy(umad_get_mad(&buffer), mad, sizeof(struct umad_packet));
	struct ib_mad_addr *address = &buffer.header.addr;
	int timeout = 0;

	umad_set_addr(&buffer, to->lid, send->remote_qpn, to->sl, send->remote_qkey);
	umad_set_pkey(&buffer, send->pkey_index);
	address->path_bits = to->path_bits;
	address->grh_present = to->has_grh;
	address->hop_limit = to->hop_limit;
	address->traffic_class = to->traffic_class;
	address->flow_label = htobe32(to->flow_label);
	memcpy(address->gid, to->gid, sizeof(address->gid));
	if (!is_response(header) && header->method != UMAD_METHOD_SEND) {
		gsi->guest_tids[gsi->next_request % MAX_OPEN_REQUESTS] = header->tid;
		header->tid = htobe64(gsi->next_request++);
		timeout = RESPONSE_TIMEOUT_MS;
	}
	return umad_send(gsi->fd, gsi->client_agent, &buffer, sizeof(struct umad_packet), timeout,
			 0);
}

void
gsi_post(struct bridge *bridge, const struct rhca_message *message, const void *data)
{
	const struct rhca_message sent = {
		.type = RHCA_SENT,
		.qpn = RHCA_GSI_QPN,
		.completion.status = IBV_WC_SUCCESS,
	};

	if (message->type == RHCA_POST_RECEIVE) {
		bridge->gsi.posted_receives++;
		return;
	}
	if (message->data_size != sizeof(struct umad_packet))
		errx(EXIT_FAILURE, "the guest sent a MAD of %u bytes", message->data_size);
	if (send_mad(&bridge->gsi, &message->send, data) != 0)
		err(EXIT_FAILURE, "cannot send the guest's MAD");
	channel_write(bridge->guest, &sent, NULL);
}

/* umad has taken the GRH apart, and the guest needs it whole to address its answer. */
static void
rebuild_grh(struct bridge *bridge, const struct ib_mad_addr *from, struct ibv_grh *grh)
{
	grh->version_tclass_flow =
		htobe32(GRH_VERSION << 28 | from->traffic_class << 20) | from->flow_label;
	grh->next_hdr = GRH_NEXT_HEADER;
	grh->hop_limit = from->hop_limit;
	memcpy(grh->sgid.raw, from->gid, sizeof(grh->sgid.raw));
	if (ibv_query_gid(bridge->verbs, PORT_NUMBER, from->gid_index, &grh->dgid) != 0)
		err(EXIT_FAILURE, "cannot read the port's GID");
}

static void
deliver(struct bridge *bridge, const struct ib_mad_addr *from, const void *mad)
{
	struct datagram datagram = {.grh.paylen = 0};
	struct umad_hdr *header = memcpy(&datagram.mad, mad, sizeof(datagram.mad));
	const struct rhca_message message = {
		.type = RHCA_RECEIVED,
		.qpn = RHCA_GSI_QPN,
		.data_size = sizeof(datagram),
		.completion.status = IBV_WC_SUCCESS,
		.completion.source_qpn = be32toh(from->qpn),
		.completion.source_lid = be16toh(from->lid),
		.completion.pkey_index = from->pkey_index,
		.completion.sl = from->sl,
		.completion.path_bits = from->path_bits,
		.completion.has_grh = from->grh_present,
	};

	if (from->grh_present)
		rebuild_grh(bridge, from, &datagram.grh);
	if (is_response(header))
		header->tid = bridge->gsi.guest_tids[be64toh(header->tid) % MAX_OPEN_REQUESTS];
	bridge->gsi.posted_receives--;
	channel_write(bridge->guest, &message, &datagram);
}

void
gsi_forward_mad(struct bridge *bridge)
{
	union umad_buffer buffer = {.bytes = {0}};
	int size = sizeof(struct umad_packet);

	if (umad_recv(bridge->gsi.fd, &buffer, &size, 0) < 0)
		err(EXIT_FAILURE, "cannot receive a MAD");
	/* A status only tells that a request went unanswered, which the guest has noticed. */
	if (umad_status(&buffer) == 0)
		deliver(bridge, &buffer.header.addr, umad_get_mad(&buffer));
}
