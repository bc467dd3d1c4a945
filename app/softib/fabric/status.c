/* SPDX-License-Identifier: BSD-3-Clause */
/* The document that "softib status --json" prints. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <unistd.h>

#include "agents.h"
#include "control.h"

static const char *const drop_names[] = {DROP_REASONS(AS_NAME)};
static const char *const rule_names[] = {STRICTNESS_RULES(AS_NAME)};
static const char *const call_names[] = {SETUP_CALLS(AS_NAME)};
static const char *const query_names[] = {QUERIES_TO_SA(AS_NAME)};
static const char *const traffic_names[] = {"tx_packets", "tx_bytes", "rx_packets", "rx_bytes"};
static const char *const message_names[] = {"sent", "received"};

static json_t *
describe_counters(const char *const *names, const _Atomic uint64_t *values, size_t count)
{
	json_t *counters = json_object();

	for (size_t i = 0; i < count; i++)
		json_object_set_new(counters, names[i], json_integer(values[i]));
	return counters;
}

static void
add_count(json_t *process, const char *key, json_int_t amount)
{
	json_t *count = json_object_get(process, key);

	json_integer_set(count, json_integer_value(count) + amount);
}

/* A process appears once, however many device files it has open. */
static json_t *
process_entry(json_t *processes, const struct connection *connection)
{
	json_t *process;
	size_t index;

	json_array_foreach(processes, index, process) {
		if (json_integer_value(json_object_get(process, "pid")) == connection->pid)
			return process;
	}
	process = json_pack("{si so si si si si si si si si si si}", "pid", connection->pid,
			    "program", json_string(connection->program) ?: json_string("?"),
			    "contexts", 0, "pd", 0, "mr", 0, "relaxed_mr", 0, "cq", 0, "qp", 0,
			    "srq", 0, "ah", 0, "mcast", 0, "agents", 0);
	return json_array_append_new(processes, process) == 0 ? process : NULL;
}

static void
add_context(json_t *process, const struct client *client)
{
	add_count(process, "contexts", 1);
	add_count(process, "pd", client->objects[OBJECT_PD]);
	add_count(process, "mr", client->objects[OBJECT_MR]);
	add_count(process, "relaxed_mr", client->relaxed_mrs);
	add_count(process, "cq", client->objects[OBJECT_CQ]);
	add_count(process, "qp", client->objects[OBJECT_QP]);
	add_count(process, "srq", client->objects[OBJECT_SRQ]);
	add_count(process, "ah", client->objects[OBJECT_AH]);
	for (uint32_t i = 0; i < client->attachments_end; i++)
		add_count(process, "mcast", client->attachments[i].qpn != 0);
}

static json_t *
describe_clients(struct fabric *fabric, const struct hca *hca)
{
	json_t *processes = json_array();
	const struct connection *connection;

	TAILQ_FOREACH(connection, &fabric->connections, link) {
		if (connection->hca != hca)
			continue;
		if (connection->role == ROLE_VERBS)
			add_context(process_entry(processes, connection),
				    &fabric->topology.subnet->clients[connection->client]);
		else if (connection->role == ROLE_UMAD)
			add_count(process_entry(processes, connection), "agents",
				  umad_agent_count(connection->umad));
	}
	return processes;
}

static json_t *
describe_pkeys(const struct port *port)
{
	json_t *pkeys = json_array();

	for (unsigned int i = 0; i < PKEY_TABLE_SIZE; i++) {
		if (pkey_is_valid(port->pkeys[i]))
			json_array_append_new(pkeys, json_sprintf("0x%04x", port->pkeys[i]));
	}
	return pkeys;
}

static json_t *
describe_queries(const struct hca *hca)
{
	json_t *queries = json_object();

	for (size_t i = 0; i < QUERY_COUNT; i++)
		json_object_set_new(queries, query_names[i], json_integer(hca->sa_queries[i]));
	return queries;
}

static json_t *
describe_setup_fault(const struct adapter *adapter)
{
	uint32_t call = adapter->setup_failed;

	return json_pack("{sI ss?}", "countdown", (json_int_t)adapter->setup_countdown, "failed",
			 call != NOT_SETUP && call < ARRAY_SIZE(call_names) ? call_names[call]
									    : NULL);
}

static json_t *
describe_adapter(struct fabric *fabric, const struct hca *hca)
{
	const struct adapter *adapter = hca->adapter;
	const struct port *port = &adapter->port;
	const union ibv_gid gid = port_gid(port);
	char gid_text[INET6_ADDRSTRLEN];

	/* clang-format off */
	return json_pack("{ss ss si ss ss ss si si si si so ss so so so so so so so so}",
		"host", hca->node->config.host,
		"adapter", hca->node->config.adapter->name,
		"switch", hca->node->config.switch_number,
		"device", hca->node->config.device,
		"link_layer", hca->node->config.ethernet->name,
		"state", hca->present ? port_state_name(port->state) : "REMOVED",
		"lid", port->lid,
		"lmc", port->lmc,
		"sm_lid", port->sm_lid,
		"mtu", mtu_bytes(port->mtu),
		"guid", json_sprintf("0x%016" PRIx64, port->guid),
		"gid", inet_ntop(AF_INET6, gid.raw, gid_text, sizeof(gid_text)),
		"pkeys", describe_pkeys(port),
		"clients", describe_clients(fabric, hca),
		"traffic", describe_counters(traffic_names, port->traffic, TRAFFIC_COUNT),
		"messages", describe_counters(message_names, adapter->messages, MESSAGES_COUNT),
		"sa_queries", describe_queries(hca),
		"setup_fault", describe_setup_fault(adapter),
		"drops", describe_counters(drop_names, adapter->drops, DROP_COUNT),
		"violations", describe_counters(rule_names, adapter->violations, RULE_COUNT));
	/* clang-format on */
}

static json_t *
describe_manager(const struct fabric *fabric, unsigned int seat)
{
	const struct hca *hca = fabric->topology.managers[seat];
	pid_t pid = fabric->manager.processes[seat].pid;

	return json_pack("{sb si ss si}", "running", pid != 0, "pid", pid, "node",
			 hca->node->config.name, "lid", hca->adapter->port.lid);
}

json_t *
status_describe(struct fabric *fabric)
{
	struct topology *topology = &fabric->topology;
	json_t *nodes = json_object();

	for (unsigned int i = 0; i < topology->node_count; i++) {
		const struct node *node = &topology->nodes[i];
		const struct hca *hca = node->hca;

		if (!node->hidden)
			json_object_set_new(nodes, node->config.name,
					    hca != NULL ? describe_adapter(fabric, hca)
							: json_object());
	}
	return json_pack("{si so so sb so}", "pid", getpid(), "sm",
			 describe_manager(fabric, fabric->manager.seat), "standby_sm",
			 describe_manager(fabric, standby_seat(&fabric->manager)), "capturing",
			 fabric->capture_fd >= 0, "nodes", nodes);
}
