/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "order.h"

json_t *
refusal(const char *format, ...)
{
	va_list arguments;
	json_t *reason;

	va_start(arguments, format);
	reason = json_vsprintf(format, arguments);
	va_end(arguments);
	return json_pack("{so}", "error", reason);
}

static json_t *
refuse_unknown_node(const struct topology *topology, const char *name)
{
	char names[MAX_NODES * NAME_SIZE + 1] = "";
	int used = 0;

	for (unsigned int i = 0; i < topology->node_count; i++) {
		if (!topology->nodes[i].hidden)
			used += snprintf(names + used, sizeof(names) - used, " %s",
					 topology->nodes[i].config.name);
	}
	return refusal("there is no node '%s'; the nodes are:%s", name, names);
}

static json_t *
check_host(const struct order *order)
{
	const struct node_config *config = &order->node->config;

	if (strcmp(config->name, config->host) != 0)
		return refusal("%s is a further adapter of node %s; run the program there",
			       config->name, config->host);
	return json_object();
}

static json_t *
report_status(const struct order *order)
{
	return status_describe(order->fabric);
}

static json_t *
report_progress(const struct order *order)
{
	const struct topology *topology = &order->fabric->topology;
	struct manager *manager = &order->fabric->manager;
	bool settled = manager_has_settled(manager);

	for (unsigned int i = 0; i < topology->subnet->adapter_count; i++) {
		unsigned int state = topology->hcas[i].adapter->port.state;

		settled = settled && (state == IBV_PORT_DOWN || state == IBV_PORT_ACTIVE);
	}
	return json_pack("{sb sb sb sb so}", "running", manager_is_running(manager), "stopping",
			 manager_is_stopping(manager), "lacks_standby",
			 manager_lacks_standby(manager), "settled", settled, "partitions_error",
			 json_string(manager->partitions_error) ?: json_string("PARSE ERROR"));
}

static const char *
lid_holder(const struct order *order, unsigned int lid, unsigned int count)
{
	const struct topology *topology = &order->fabric->topology;

	for (unsigned int i = 0; i < topology->subnet->adapter_count; i++) {
		const struct hca *hca = &topology->hcas[i];

		if (hca != order->hca && hca_next_lid(hca) == lid)
			return hca->node->config.name;
	}
	for (unsigned int i = 0; i < topology->subnet->switch_count; i++) {
		unsigned int taken = topology->subnet->switches[i].ports[0].lid;

		if (taken >= lid && taken < lid + count)
			return "a switch";
	}
	return NULL;
}

static json_t *
want_lid(const struct order *order)
{
	unsigned int count = 1U << order->fabric->manager.lmc;
	const char *holder;
	uint64_t lid;

	if (!parse_number(order->words[2], 1, FIRST_MLID - 1, &lid))
		return refusal("'%s' is no unicast LID; expected 1 to %d", order->words[2],
			       FIRST_MLID - 1);
	if (lid % count != 0)
		return refusal("each port has %u LIDs on this fabric; choose a multiple of that",
			       count);
	holder = lid_holder(order, lid, count);
	if (holder != NULL)
		return refusal("LID %s is taken by %s; choose another", order->words[2], holder);
	order->hca->wanted_lid = lid;
	return json_object();
}

static json_t *
set_capture(const struct order *order)
{
	struct fabric *fabric = order->fabric;

	if (fabric->capture_fd >= 0)
		close(fabric->capture_fd);
	fabric->capture_fd = order->request->fd;
	order->request->fd = -1;
	fabric->topology.subnet->capture_generation++;
	return json_object();
}

static json_t *
refuse_if(const char *reason)
{
	return reason != NULL ? refusal("%s", reason) : json_object();
}

static json_t *
start_manager(const struct order *order)
{
	return refuse_if(manager_start(&order->fabric->manager));
}

static json_t *
start_standby(const struct order *order)
{
	return refuse_if(manager_start_standby(&order->fabric->manager));
}

static json_t *
keep_groups(const struct order *order)
{
	return refuse_if(
		manager_keep_groups(&order->fabric->manager, strcmp(order->words[1], "on") == 0));
}

static json_t *
stop_manager(const struct order *order)
{
	manager_stop(&order->fabric->manager);
	return json_object();
}

static json_t *
crash_manager(const struct order *order)
{
	manager_crash(&order->fabric->manager);
	return json_object();
}

static json_t *
request_sweep(const struct order *order)
{
	manager_request_sweep(&order->fabric->manager);
	return json_object();
}

static json_t *
shut_down(const struct order *order)
{
	order->fabric->stopping = true;
	return json_object();
}

enum subject {
	WHOLE_FABRIC,
	ANY_NODE,
	FITTED_NODE, /* its adapter may be out */
	CABLED_NODE,
};

static const struct verb {
	const char *name;
	enum subject subject;
	json_t *(*execute)(const struct order *order);
} verbs[] = {
	{"status", WHOLE_FABRIC, report_status},
	{"progress", WHOLE_FABRIC, report_progress},
	{"check-node", ANY_NODE, check_host},
	{"link", CABLED_NODE, order_link},
	{"trunk", WHOLE_FABRIC, order_trunk},
	{"adapter", FITTED_NODE, order_adapter},
	{"guid", FITTED_NODE, order_guid},
	{"lid", CABLED_NODE, want_lid},
	{"fault", FITTED_NODE, order_fault},
	{"leave-result", FITTED_NODE, order_leave_result},
	{"capture", WHOLE_FABRIC, set_capture},
	{"start-sm", WHOLE_FABRIC, start_manager},
	{"start-standby", WHOLE_FABRIC, start_standby},
	{"keep-groups", WHOLE_FABRIC, keep_groups},
	{"stop-sm", WHOLE_FABRIC, stop_manager},
	{"crash-sm", WHOLE_FABRIC, crash_manager},
	{"sweep", WHOLE_FABRIC, request_sweep},
	{"down", WHOLE_FABRIC, shut_down},
};

static json_t *
obey(struct order *order, const struct verb *verb)
{
	struct topology *topology = &order->fabric->topology;

	if (verb->subject == WHOLE_FABRIC)
		return verb->execute(order);
	order->node = topology_node(topology, order->words[1]);
	if (order->node == NULL || order->node->hidden)
		return refuse_unknown_node(topology, order->words[1]);
	order->hca = order->node->hca;
	if (verb->subject != ANY_NODE &&
	    (order->hca == NULL ||
	     (verb->subject == CABLED_NODE && !order->hca->adapter->port.cabled)))
		return refusal("node %s has no InfiniBand port; choose one that has",
			       order->words[1]);
	return verb->execute(order);
}

json_t *
control_execute(struct fabric *fabric, struct message *request)
{
	json_t *words = json_loadb(request->data, request->size, 0, NULL), *reply = NULL;
	struct order order = {.fabric = fabric, .request = request};

	for (size_t i = 0; i < MAX_WORDS; i++)
		order.words[i] = json_string_value(json_array_get(words, i)) ?: "";
	for (size_t i = 0; i < ARRAY_SIZE(verbs) && reply == NULL; i++) {
		if (strcmp(verbs[i].name, order.words[0]) == 0)
			reply = obey(&order, &verbs[i]);
	}
	json_decref(words);
	return reply
		       ?: refusal("the fabric does not know this request; restart it with this "
				  "build of softib");
}
