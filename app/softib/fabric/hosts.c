/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agents.h"
#include "common/lane.h"
#include "hosts.h"
#include "mad.h"
#include "sysfs.h"

/* Linux too lets a hardware counter in sysfs grow this old. */
#define COUNTER_LIFESPAN_NS (10 * NS_PER_MS)

static int
open_verbs(struct fabric *fabric, struct connection *connection, struct hca *hca)
{
	struct open_reply place = {.adapter = hca->adapter->port.id.number};
	struct message reply = make_message(0, &place, sizeof(place));
	uint64_t vacant = ~fabric->clients_in_use;

	if (vacant == 0)
		return -EUSERS;
	if (setup_fails(hca->adapter, SETUP_OPEN))
		return -ENOMEM;
	connection->role = ROLE_VERBS;
	connection->client = place.client = take_lowest(&vacant);
	fabric->clients_in_use |= BIT(place.client);
	hca->adapter->clients |= BIT(place.client);
	reply.fd = fabric->subnet_fd;
	channel_send(connection->channel, &reply);
	return 0;
}

/* From now on no packet is addressed to the context. */
static void
disown_client(const struct connection *connection)
{
	struct adapter *adapter = connection->hca->adapter;

	adapter->clients &= ~BIT(connection->client);
	for (unsigned int i = 0; i < MAX_QPS; i++) {
		uint32_t owner = adapter->qp_owners[i];

		if (owner != 0 && owner % MAX_CLIENTS == connection->client)
			adapter->qp_owners[i] = 0;
	}
}

static void
release_verbs(struct fabric *fabric, struct connection *connection)
{
	struct subnet *subnet = fabric->topology.subnet;
	struct adapter *adapter = connection->hca->adapter;
	struct client *client = &subnet->clients[connection->client];

	disown_client(connection);
	/* The program may have died between raising the flag and telling of it. */
	if (adapter->counters_changed)
		hosts_note_counters(fabric);
	for (uint64_t senders = client->senders; senders != 0;)
		adapter->drops[DROP_RECEIVER_GONE] +=
			lane_discard(&subnet->lanes[connection->client][take_lowest(&senders)]);
	while (client->attachments_end > 0)
		client->attachments[--client->attachments_end].qpn = 0;
	for (unsigned int type = 0; type < OBJECT_TYPE_COUNT; type++)
		client->objects[type] = 0;
	client->relaxed_mrs = 0;
	client->sleeping = client->orphaned = false;
	fabric->clients_in_use &= ~BIT(connection->client);
	if (connection->events_fd >= 0)
		close(connection->events_fd);
}

static int
open_umad(struct connection *connection, struct hca *hca)
{
	struct message reply = make_message(0, NULL, 0);

	if (hca->node->config.umad_denied->value)
		return -EACCES;
	if (setup_fails(hca->adapter, SETUP_UMAD_OPEN))
		return -ENOMEM;
	reply.fd = umad_create(&connection->umad, hca);
	if (reply.fd < 0)
		return reply.fd;
	connection->role = ROLE_UMAD;
	channel_send(connection->channel, &reply);
	close(reply.fd);
	return 0;
}

static void
set_is_sm(struct fabric *fabric, struct hca *hca, bool is_sm)
{
	struct port *port = &hca->adapter->port;

	port->capabilities = (port->capabilities & ~IBV_PORT_SM) | (is_sm ? IBV_PORT_SM : 0);
	hosts_publish(fabric);
	mad_raise_trap(fabric, port, UMAD_SM_LOCAL_CHANGES_TRAP);
}

static int
open_issm(struct fabric *fabric, struct connection *connection, struct hca *hca)
{
	const struct message reply = make_message(0, NULL, 0);

	if (hca->node->config.umad_denied->value)
		return -EACCES;
	if ((hca->adapter->port.capabilities & IBV_PORT_SM) != 0)
		return -EAGAIN;
	connection->role = ROLE_ISSM;
	set_is_sm(fabric, hca, true);
	channel_send(connection->channel, &reply);
	return 0;
}

static unsigned int
count_open_files(const struct fabric *fabric)
{
	const struct connection *connection;
	unsigned int count = 0;

	TAILQ_FOREACH(connection, &fabric->connections, link)
		count += connection->role != ROLE_COMMAND;
	return count;
}

int
host_open(struct fabric *fabric, struct connection *connection, const struct message *request)
{
	struct open_request *details = request->data;
	struct hca *hca;

	if (request->size != sizeof(*details) || details->subnet_size != sizeof(struct subnet) ||
	    connection->role != ROLE_COMMAND)
		return -EPROTO;
	details->node[NAME_SIZE - 1] = details->program[NAME_SIZE - 1] = '\0';
	hca = topology_hca(&fabric->topology, details->node, details->device_number);
	if (hca == NULL || !hca->present)
		return -ENXIO;
	if (count_open_files(fabric) >= MAX_OPEN_FILES) {
		complain("refused to open a device file: the limit is %d", MAX_OPEN_FILES);
		return -ENFILE;
	}
	connection->hca = hca;
	memcpy(connection->program, details->program, NAME_SIZE);
	if (request->code == REQUEST_OPEN_VERBS)
		return open_verbs(fabric, connection, hca);
	if (request->code == REQUEST_OPEN_UMAD)
		return open_umad(connection, hca);
	return open_issm(fabric, connection, hca);
}

void
host_release(struct fabric *fabric, struct connection *connection)
{
	if (connection->role == ROLE_VERBS)
		release_verbs(fabric, connection);
	else if (connection->role == ROLE_UMAD)
		umad_destroy(connection->umad);
	else if (connection->role == ROLE_ISSM && !connection->orphaned)
		set_is_sm(fabric, connection->hca, false);
}

static void
raise_event(struct fabric *fabric, const struct hca *hca, enum ibv_event_type type)
{
	const struct ib_uverbs_async_event_desc event = {.element = 1, .event_type = type};
	const struct connection *connection;

	TAILQ_FOREACH(connection, &fabric->connections, link) {
		if (connection->hca == hca && connection->events_fd >= 0 &&
		    send(connection->events_fd, &event, sizeof(event),
			 MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
		    errno == EAGAIN)
			hca->adapter->drops[DROP_EVENT_QUEUE_FULL]++;
	}
}

/* As in mlx5, a port that reaches INIT reports an error too, and a new SM raises no event. */
static void
publish(struct fabric *fabric, struct hca *hca)
{
	const struct port_view view = port_view(&hca->adapter->port), *old = &hca->published;

	sysfs_update(fabric->instance, hca, &view);
	if (view.state != old->state && view.state <= IBV_PORT_INIT)
		raise_event(fabric, hca, IBV_EVENT_PORT_ERR);
	if (view.lid != old->lid || view.lmc != old->lmc)
		raise_event(fabric, hca, IBV_EVENT_LID_CHANGE);
	if (view.gid_prefix != old->gid_prefix || view.guid != old->guid)
		raise_event(fabric, hca, IBV_EVENT_GID_CHANGE);
	if (memcmp(view.pkeys, old->pkeys, sizeof(view.pkeys)) != 0)
		raise_event(fabric, hca, IBV_EVENT_PKEY_CHANGE);
	if (hca->reregister)
		raise_event(fabric, hca, IBV_EVENT_CLIENT_REREGISTER);
	if (view.state != old->state && view.state == IBV_PORT_ACTIVE)
		raise_event(fabric, hca, IBV_EVENT_PORT_ACTIVE);
	hca->reregister = false;
	hca->published = view;
}

void
hosts_publish(struct fabric *fabric)
{
	for (unsigned int i = 0; i < fabric->topology.subnet->adapter_count; i++) {
		if (fabric->topology.hcas[i].present)
			publish(fabric, &fabric->topology.hcas[i]);
	}
}

void
hosts_note_counters(struct fabric *fabric)
{
	if (fabric->counters_due == 0)
		fabric->counters_due = now_ns() + COUNTER_LIFESPAN_NS;
}

uint64_t
hosts_service(struct fabric *fabric)
{
	if (fabric->counters_due == 0 || fabric->counters_due > now_ns())
		return fabric->counters_due ?: UINT64_MAX;
	fabric->counters_due = 0;
	for (unsigned int i = 0; i < fabric->topology.subnet->adapter_count; i++) {
		struct hca *hca = &fabric->topology.hcas[i];

		if (atomic_exchange(&hca->adapter->counters_changed, false))
			sysfs_write_counters(fabric->instance, hca);
	}
	return UINT64_MAX;
}

/* Its calls fail before it hears why, so a program that acts on the event finds them failing. */
static void
orphan_context(struct fabric *fabric, struct connection *connection)
{
	const struct ib_uverbs_async_event_desc event = {.event_type = IBV_EVENT_DEVICE_FATAL};
	struct client *client = &fabric->topology.subnet->clients[connection->client];

	client->orphaned = true;
	disown_client(connection);
	client_wake(client);
	if (connection->events_fd < 0)
		return;
	if (send(connection->events_fd, &event, sizeof(event), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
	    errno == EAGAIN)
		connection->hca->adapter->drops[DROP_EVENT_QUEUE_FULL]++;
	shutdown(connection->events_fd, SHUT_RDWR);
	close(connection->events_fd);
	connection->events_fd = -1;
}

void
host_lose_adapter(struct fabric *fabric, struct hca *hca)
{
	struct connection *connection;

	sysfs_remove_adapter(fabric->instance, hca);
	TAILQ_FOREACH(connection, &fabric->connections, link) {
		if (connection->hca != hca || connection->orphaned)
			continue;
		connection->orphaned = true;
		if (connection->role == ROLE_VERBS)
			orphan_context(fabric, connection);
		else if (connection->role == ROLE_UMAD)
			umad_silence(connection->umad);
	}
}

void
hosts_shut_down(struct fabric *fabric)
{
	for (unsigned int i = 0; i < fabric->topology.subnet->adapter_count; i++) {
		struct hca *hca = &fabric->topology.hcas[i];

		hca->adapter->port.state = IBV_PORT_DOWN;
		raise_event(fabric, hca, IBV_EVENT_DEVICE_FATAL);
	}
}
