/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * guest_bridge SOCKET: lends this node's adapter to the QEMU guest that connects to SOCKET.
 * It is an ordinary program on libibverbs and libibumad, so the guest is an ordinary node.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "bridge.h"

#define CQ_DEPTH (8 * RHCA_MAX_DEPTH - 1)

static void
open_adapter(struct bridge *bridge)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (devices == NULL || devices[0] == NULL)
		errx(EXIT_FAILURE, "no adapter; run this under 'softib exec'");
	bridge->verbs = ibv_open_device(devices[0]);
	if (bridge->verbs == NULL)
		err(EXIT_FAILURE, "cannot open %s", ibv_get_device_name(devices[0]));
	ibv_free_device_list(devices);
	bridge->pd = ibv_alloc_pd(bridge->verbs);
	bridge->completions = ibv_create_comp_channel(bridge->verbs);
	if (bridge->pd == NULL || bridge->completions == NULL ||
	    fcntl(bridge->verbs->async_fd, F_SETFL, O_NONBLOCK) < 0)
		err(EXIT_FAILURE, "cannot set the adapter up");
	bridge->cq = ibv_create_cq(bridge->verbs, CQ_DEPTH, NULL, bridge->completions, 0);
	if (bridge->cq == NULL)
		err(EXIT_FAILURE, "cannot create a CQ");
	ibv_req_notify_cq(bridge->cq, 0);
}

static void
close_adapter(struct bridge *bridge)
{
	if (!LIST_EMPTY(&bridge->mirrors) || !LIST_EMPTY(&bridge->srqs) || bridge->gsi.fd >= 0)
		errx(EXIT_FAILURE, "the guest went away without destroying its queues");
	ibv_destroy_cq(bridge->cq);
	ibv_destroy_comp_channel(bridge->completions);
	ibv_dealloc_pd(bridge->pd);
	ibv_close_device(bridge->verbs);
}

static int
execute_call(struct bridge *bridge, const struct rhca_message *call, struct rhca_message *answer)
{
	switch (call->type) {
	case RHCA_OPEN:
		port_report(bridge);
		return 0;
	case RHCA_CREATE_QP:
		if (call->create.transport == RHCA_GSI)
			return gsi_create(bridge, &answer->qpn);
		return mirror_create(bridge, call, &answer->qpn);
	case RHCA_MODIFY_QP:
	case RHCA_QUERY_QP:
	case RHCA_DESTROY_QP:
	case RHCA_ATTACH:
	case RHCA_DETACH:
		if (call->qpn == RHCA_GSI_QPN)
			return gsi_call(bridge, call);
		return mirror_call(bridge, call, &answer->reply.qp_state);
	case RHCA_CREATE_SRQ:
		return srq_create(bridge, call->create.receive_depth, &answer->srqn);
	case RHCA_DESTROY_SRQ:
		return srq_destroy(srq_find(bridge, call->srqn));
	default:
		errx(EXIT_FAILURE, "the guest sent a message of type %u", call->type);
	}
}

static void
serve_message(struct bridge *bridge, const struct rhca_message *message, const void *data)
{
	struct rhca_message answer = {.type = RHCA_REPLY};

	if (message->type != RHCA_POST_SEND && message->type != RHCA_POST_RECEIVE) {
		/* On a real adapter, what has completed is in the CQ before a call is made. */
		work_forward_all_completions(bridge);
		answer.reply.error = execute_call(bridge, message, &answer);
		channel_write(bridge->guest, &answer, NULL);
	} else if (message->qpn == RHCA_GSI_QPN) {
		gsi_post(bridge, message, data);
	} else {
		work_post(bridge, message, data);
	}
}

/* Returns false once the guest has gone. */
static bool
serve_once(struct bridge *bridge)
{
	static uint8_t data[RHCA_MAX_DATA];
	enum {
		COMPLETIONS,
		EVENTS,
		MADS,
		GUEST,
		SOURCES
	};
	struct pollfd sources[SOURCES] = {
		[COMPLETIONS] = {.fd = bridge->completions->fd, .events = POLLIN},
		[EVENTS] = {.fd = bridge->verbs->async_fd, .events = POLLIN},
		/* MADs wait in umad until the guest has a buffer for them. */
		[MADS] = {.fd = bridge->gsi.posted_receives > 0 ? bridge->gsi.fd : -1,
			  .events = POLLIN},
		[GUEST] = {.fd = bridge->guest, .events = POLLIN},
	};
	struct rhca_message message;

	if (poll(sources, SOURCES, bridge->cq_needs_polling ? 0 : -1) < 0)
		err(EXIT_FAILURE, "poll");
	if (sources[COMPLETIONS].revents != 0)
		work_take_cq_event(bridge);
	/* One at a time, so that the buffers that the guest posts meanwhile reach the adapter. */
	if (bridge->cq_needs_polling)
		bridge->cq_needs_polling = work_forward_completion(bridge);
	if (sources[EVENTS].revents != 0)
		port_forward_events(bridge);
	if (sources[MADS].revents != 0)
		gsi_forward_mad(bridge);
	/* Last, because a call may destroy what has just been found readable. */
	if (sources[GUEST].revents != 0) {
		if (!channel_read(bridge->guest, &message, data))
			return false;
		serve_message(bridge, &message, data);
	}
	return true;
}

int
main(int argc, char **argv)
{
	struct bridge bridge = {.gsi.fd = -1};

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: guest_bridge SOCKET");
	open_adapter(&bridge);
	bridge.guest = channel_accept(argv[1]);
	while (serve_once(&bridge))
		continue;
	close(bridge.guest);
	close_adapter(&bridge);
	return EXIT_SUCCESS;
}
