/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells the guest what the subnet manager has made of the port. */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bridge.h"

static void
read_tables(struct ibv_context *verbs, struct rhca_port *port)
{
	union ibv_gid gid;

	if (ibv_query_gid(verbs, PORT_NUMBER, 0, &gid) != 0)
		err(EXIT_FAILURE, "cannot read the port's GID");
	memcpy(port->gid, gid.raw, sizeof(port->gid));
	for (int i = 0; i < port->pkey_count; i++) {
		__be16 pkey;

		if (ibv_query_pkey(verbs, PORT_NUMBER, i, &pkey) != 0)
			err(EXIT_FAILURE, "cannot read P_Key %d", i);
		port->pkeys[i] = be16toh(pkey);
	}
}

void
port_report(struct bridge *bridge)
{
	struct rhca_port port;
	const struct rhca_message message = {.type = RHCA_PORT, .data_size = sizeof(port)};
	struct ibv_port_attr attributes;
	struct ibv_device_attr device;

	errno = ibv_query_device(bridge->verbs, &device);
	if (errno != 0)
		err(EXIT_FAILURE, "cannot query the adapter");
	errno = ibv_query_port(bridge->verbs, PORT_NUMBER, &attributes);
	if (errno != 0)
		err(EXIT_FAILURE, "cannot query the port");
	port = (struct rhca_port){
		.node_guid = device.node_guid,
		.capabilities = attributes.port_cap_flags,
		.max_message_size = MIN(attributes.max_msg_sz, RHCA_MAX_DATA),
		.lid = attributes.lid,
		.sm_lid = attributes.sm_lid,
		.lmc = attributes.lmc,
		.sm_sl = attributes.sm_sl,
		.state = attributes.state,
		.physical_state = attributes.phys_state,
		.max_mtu = attributes.max_mtu,
		.active_mtu = attributes.active_mtu,
		.width = attributes.active_width,
		.speed = attributes.active_speed,
		.subnet_timeout = attributes.subnet_timeout,
		.ack_delay = device.local_ca_ack_delay,
		.pkey_count = MIN(attributes.pkey_tbl_len, RHCA_MAX_PKEYS),
	};
	read_tables(bridge->verbs, &port);
	channel_write(bridge->guest, &message, &port);
}

static void
forward_event(struct bridge *bridge, const struct ibv_async_event *event)
{
	struct rhca_message message = {.type = RHCA_EVENT, .event = event->event_type};

	switch (event->event_type) {
	case IBV_EVENT_PORT_ACTIVE:
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
	case IBV_EVENT_PKEY_CHANGE:
	case IBV_EVENT_SM_CHANGE:
	case IBV_EVENT_CLIENT_REREGISTER:
	case IBV_EVENT_GID_CHANGE:
		port_report(bridge);
		break;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		/* After the last-WQE event, no receive of that QP may follow. */
		work_forward_all_completions(bridge);
		message.qpn = event->element.qp->qp_num;
		break;
	default:
		errx(EXIT_FAILURE, "the adapter reports: %s",
		     ibv_event_type_str(event->event_type));
	}
	channel_write(bridge->guest, &message, NULL);
}

void
port_forward_events(struct bridge *bridge)
{
	struct ibv_async_event event;

	while (ibv_get_async_event(bridge->verbs, &event) == 0) {
		forward_event(bridge, &event);
		ibv_ack_async_event(&event);
	}
	if (errno != EAGAIN)
		err(EXIT_FAILURE, "cannot read the adapter's events");
}
