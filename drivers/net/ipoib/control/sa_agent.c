/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Carries the SA client's messages through the kernel's umad device.
 *
 * The kernel passes a reply on only while it keeps the request, so requests have a long timeout and
 * outlive the client's interest in them. But Linux lets an agent have only so many open requests
 * (get_sol_fc_max_outstanding() in mad.c), and holds later ones back without a word: after a few
 * lost messages, a join would wait for their timeouts. One request cannot be cancelled, but all of
 * an agent's can. So an agent that fills up is left to wait for late replies, and a new one takes
 * the place of the oldest. The client's window and pace are what limit the SA's load.
 */

#include <errno.h>
#include <stdlib.h>

#include <rte_errno.h>

#include "control/adapter.h"
#include "shared/log.h"
#include "wire/bytes.h"

#define DEFAULT_PARTITION 0xffff
#define WELL_KNOWN_SA_GUID UINT64_C(0x0200000000000002)
/* Half of Linux's default for an agent of no class. One of the SA's class would get 16. */
#define OPEN_SENDS_PER_AGENT 64

/* With no class the agent gets only its own replies, and conflicts with nobody. */
static int
register_agent(const struct ipoib_adapter *adapter)
{
	return umad_register(adapter->umad_fd, 0, 0, 0, NULL);
}

/* If no other can be had, the full one stays in use. */
static struct ipoib_sa_agent *
agent_with_room(struct ipoib_adapter *adapter)
{
	const unsigned int next = (adapter->sa_agent_in_use + 1) % IPOIB_SA_AGENTS;
	struct ipoib_sa_agent *agent = &adapter->sa_agents[adapter->sa_agent_in_use];
	int id;

	if (agent->open_sends < OPEN_SENDS_PER_AGENT)
		return agent;
	id = register_agent(adapter);
	if (id < 0)
		return agent;
	adapter->sa_agent_in_use = next;
	agent = &adapter->sa_agents[next];
	if (agent->id >= 0)
		umad_unregister(adapter->umad_fd, agent->id);
	*agent = (struct ipoib_sa_agent){.id = id};
	return agent;
}

static void
send_to_sa(struct ipoib_sa_client *client, const struct umad_sa_packet *mad)
{
	struct ipoib_adapter *adapter = container_of(client, struct ipoib_adapter, sa);
	const struct ipoib_ib_port *port = &adapter->port;
	struct ipoib_sa_agent *agent = agent_with_room(adapter);
	union ipoib_mad_buffer buffer = {.bytes = {0}};

	umad_set_addr(&buffer, port->sm_lid, IPOIB_GSI_QPN, port->sm_sl, UMAD_QKEY);
	umad_set_pkey(&buffer, RTE_MAX(ipoib_ib_port_pkey_index(port, DEFAULT_PARTITION), 0));
	if (port->needs_grh) {
		buffer.header.addr.grh_present = 1;
		memcpy(buffer.header.addr.gid, &port->gid, sizeof(port->gid));
		ipoib_put_be(buffer.header.addr.gid + 8, 8, WELL_KNOWN_SA_GUID);
	}
	memcpy(umad_get_mad(&buffer), mad, sizeof(*mad));
	/* The client does the repeating, and to it a failed send is one more lost message. */
	if (umad_send(adapter->umad_fd, agent->id, &buffer, sizeof(*mad), IPOIB_SA_PATIENCE_MS,
		      0) == 0)
		agent->open_sends++;
}

/* The subnet manager may have moved, which raises no event. */
static void
look_for_sa(struct ipoib_sa_client *client)
{
	ipoib_adapter_check_port_soon(container_of(client, struct ipoib_adapter, sa));
}

static void
report_open_failure(const struct ipoib_adapter *adapter, int ret, int error)
{
	/* libibumad says EIO for any failure of open(), and leaves the cause in errno. */
	if (ret == -EIO && (error == EACCES || error == EPERM))
		IPOIB_LOG(ERR, adapter->name,
			  "no access to its umad device, which is needed to reach the subnet "
			  "administrator: %s. Run as root, or grant read and write access to "
			  "/dev/infiniband/umad*",
			  rte_strerror(error));
	else if (ret == -ENODEV)
		IPOIB_LOG(ERR, adapter->name,
			  "cannot open its umad device while the port is disabled. "
			  "Enable the port, and check it with ibstat");
	else
		IPOIB_LOG(ERR, adapter->name,
			  "cannot open its umad device: %s. Load the ib_umad kernel module; a "
			  "container needs /dev/infiniband/umad* too",
			  rte_strerror(ret == -EIO ? error : -ret));
}

int
ipoib_sa_agent_open(struct ipoib_adapter *adapter)
{
	int fd = umad_open_port(adapter->device, adapter->port_number);

	if (fd < 0) {
		int error = errno;

		report_open_failure(adapter, fd, error);
		return fd == -EIO ? -error : fd;
	}
	adapter->umad_fd = fd;
	for (unsigned int i = 1; i < IPOIB_SA_AGENTS; i++)
		adapter->sa_agents[i].id = -1;
	adapter->sa_agents[0].id = register_agent(adapter);
	if (adapter->sa_agents[0].id < 0) {
		IPOIB_LOG(ERR, adapter->name, "cannot register as an SA client: %s",
			  rte_strerror(errno));
		return adapter->sa_agents[0].id;
	}
	ipoib_sa_client_init(&adapter->sa, &adapter->timers, adapter->counters, send_to_sa);
	adapter->sa.on_silence = look_for_sa;
	return 0;
}

void
ipoib_sa_agent_close(struct ipoib_adapter *adapter)
{
	/* Closing the descriptor unregisters its agents. */
	if (adapter->umad_fd >= 0)
		umad_close_port(adapter->umad_fd);
}

void
ipoib_sa_agent_receive(struct ipoib_adapter *adapter, union ipoib_mad_buffer *buffer)
{
	struct umad_sa_packet mad;

	for (struct ipoib_sa_agent *agent = adapter->sa_agents;
	     agent < adapter->sa_agents + IPOIB_SA_AGENTS; agent++)
		if (agent->id == (int)buffer->header.agent_id && agent->open_sends > 0)
			agent->open_sends--;
	memcpy(&mad, umad_get_mad(buffer), sizeof(mad));
	/* This only tells that a send has timed out, which the client knows. */
	if (umad_status(buffer) != 0)
		return;
	if (rte_be_to_cpu_16(buffer->header.addr.lid) != adapter->port.sm_lid) {
		ipoib_count(adapter->counters, IPOIB_SA_IGNORED_REPLIES, 1);
		return;
	}
	ipoib_sa_client_receive(&adapter->sa, &mad);
	if (ipoib_sa_is_verdict(&mad))
		ipoib_sa_watch_heard(adapter);
}
