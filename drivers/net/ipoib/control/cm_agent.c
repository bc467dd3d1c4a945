/* SPDX-License-Identifier: BSD-3-Clause */

/* Carries the CM's messages through umad. All links of an adapter's port share the one agent. */

#include <errno.h>

#include <rte_random.h>

#include "control/link.h"

static void
send_mad(struct ipoib_cm *cm, const struct ipoib_cm_address *to, const struct umad_packet *mad)
{
	struct ipoib_adapter *adapter = container_of(cm, struct ipoib_adapter, cm);
	union ipoib_mad_buffer buffer = {.bytes = {0}};
	struct ib_mad_addr *addr = &buffer.header.addr;
	const int pkey_index = ipoib_ib_port_pkey_index(&adapter->port, to->pkey);

	/* The port has left the partition, and nobody there could hear us. */
	if (pkey_index < 0)
		return;
	umad_set_addr(&buffer, to->route.dlid, IPOIB_GSI_QPN, to->route.sl, UMAD_QKEY);
	umad_set_pkey(&buffer, pkey_index);
	addr->path_bits = ipoib_ib_port_path_bits(&adapter->port, to->route.slid);
	if (to->has_grh || adapter->port.needs_grh) {
		addr->grh_present = 1;
		addr->hop_limit = to->route.hop_limit;
		addr->traffic_class = to->route.traffic_class;
		addr->flow_label = rte_cpu_to_be_32(to->route.flow_label);
		memcpy(addr->gid, &to->route.dgid, sizeof(addr->gid));
	}
	memcpy(umad_get_mad(&buffer), mad, sizeof(*mad));
	/* The CM does the repeating, and to it a failed send is one more lost message. */
	umad_send(adapter->umad_fd, adapter->cm_agent, &buffer, sizeof(*mad), 0, 0);
}

void
ipoib_cm_agent_receive(struct ipoib_adapter *adapter, union ipoib_mad_buffer *buffer)
{
	const struct ib_mad_addr *addr = &buffer->header.addr;
	struct ipoib_cm_address from = {
		.route.dlid = rte_be_to_cpu_16(addr->lid),
		.route.slid = adapter->port.lid | addr->path_bits,
		.route.sl = addr->sl,
		.route.hop_limit = addr->hop_limit,
		.route.traffic_class = addr->traffic_class,
		.route.flow_label = rte_be_to_cpu_32(addr->flow_label),
		.has_grh = addr->grh_present,
		.pkey = adapter->port.pkeys[addr->pkey_index % IPOIB_MAX_PKEYS],
	};
	struct umad_packet mad;

	if (umad_status(buffer) != 0)
		return;
	memcpy(&from.route.dgid, addr->gid, sizeof(addr->gid));
	memcpy(&mad, umad_get_mad(buffer), sizeof(mad));
	ipoib_cm_receive(&adapter->cm, &mad, &from);
}

/* A packet that the application has not read yet counts too. */
static bool
has_heard(void *owner)
{
	const struct ipoib_connection *connection = owner;
	const struct ipoib_rc_ops *rc = &connection->link->hooks->rc;

	return rc->has_arrivals(connection->end) || rc->status(connection->end).heard != 0;
}

static void
ended(void *owner, enum ipoib_cm_ending ending)
{
	struct ipoib_connection *connection = owner;

	if (connection->remote != NULL)
		ipoib_remote_ended(connection, ending);
	else
		ipoib_connection_close(connection, false);
}

/* Peers tell our connections from others' by it. A virtual function may get it late, or never. */
uint64_t
ipoib_cm_agent_guid(const struct ipoib_adapter *adapter)
{
	const uint64_t guid = rte_be_to_cpu_64(ibv_get_device_guid(adapter->context->device));

	return guid != 0 ? guid : ipoib_gid_guid(&adapter->port.gid);
}

int
ipoib_cm_agent_get(struct ipoib_adapter *adapter)
{
	static const struct ipoib_cm_ops ops = {send_mad, ipoib_connection_requested,
						ipoib_remote_replied, has_heard, ended};
	long methods[16 / sizeof(long)] = {1 << UMAD_METHOD_SEND};
	int agent;

	if (adapter->cm_users == 0) {
		agent = umad_register(adapter->umad_fd, UMAD_CLASS_CM, IPOIB_CM_CLASS_VERSION, 0,
				      methods);
		/* The kernel says EINVAL for a method that another agent has. */
		if (agent < 0)
			return errno == EINVAL ? -EBUSY : -errno;
		adapter->cm_agent = agent;
		ipoib_cm_init(&adapter->cm, &ops, &adapter->timers, adapter->counters,
			      ipoib_cm_agent_guid(adapter), rte_rand() ^ adapter->timers.now);
	}
	adapter->cm_users++;
	return 0;
}

void
ipoib_cm_agent_put(struct ipoib_adapter *adapter)
{
	if (--adapter->cm_users > 0)
		return;
	ipoib_cm_fini(&adapter->cm);
	umad_unregister(adapter->umad_fd, adapter->cm_agent);
}
