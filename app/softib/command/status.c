/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include "commands.h"

static const char *
text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static long long
number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Prints those that are not zero. */
static void
print_counters(const json_t *node, const char *group)
{
	bool any = false;
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(node, group), name, value) {
		if (json_integer_value(value) == 0)
			continue;
		if (!any)
			printf("    %s:", group);
		printf("%s %s %lld", any ? "," : "", name, json_integer_value(value));
		any = true;
	}
	if (any)
		putchar('\n');
}

static void
print_client(const json_t *client)
{
	printf("    %s (pid %lld): %lld PD, %lld MR, %lld CQ, %lld QP, %lld SRQ, %lld multicast, "
	       "%lld umad agents\n",
	       text_of(client, "program"), number_of(client, "pid"), number_of(client, "pd"),
	       number_of(client, "mr"), number_of(client, "cq"), number_of(client, "qp"),
	       number_of(client, "srq"), number_of(client, "mcast"), number_of(client, "agents"));
}

static void
print_setup_fault(const json_t *fault)
{
	if (number_of(fault, "countdown") != 0)
		printf("    set-up call %lld from now will fail\n", number_of(fault, "countdown"));
	else if (text_of(fault, "failed")[0] != '\0')
		printf("    the set-up fault has failed %s\n", text_of(fault, "failed"));
}

static void
print_node(const char *name, const json_t *node)
{
	json_t *item;
	size_t index;

	if (json_object_size(node) == 0) {
		printf("%s: no adapter\n", name);
		return;
	}
	printf("%s: %s %s, %s, LID %lld, GID %s, MTU %lld, P_Keys", name, text_of(node, "device"),
	       text_of(node, "link_layer"), text_of(node, "state"), number_of(node, "lid"),
	       text_of(node, "gid"), number_of(node, "mtu"));
	json_array_foreach(json_object_get(node, "pkeys"), index, item)
		printf(" %s", json_string_value(item));
	putchar('\n');
	json_array_foreach(json_object_get(node, "clients"), index, item)
		print_client(item);
	print_counters(node, "traffic");
	print_counters(node, "sa_queries");
	print_setup_fault(json_object_get(node, "setup_fault"));
	print_counters(node, "drops");
	print_counters(node, "violations");
}

static void
print_fabric(const struct instance *instance, const json_t *status)
{
	const json_t *sm = json_object_get(status, "sm");
	const json_t *standby = json_object_get(status, "standby_sm");
	const char *name;
	json_t *node;

	printf("fabric in %s (pid %lld)%s\n", instance->directory, number_of(status, "pid"),
	       json_is_true(json_object_get(status, "capturing")) ? ", capturing" : "");
	if (json_is_true(json_object_get(sm, "running")))
		printf("OpenSM on %s, LID %lld (pid %lld)\n", text_of(sm, "node"),
		       number_of(sm, "lid"), number_of(sm, "pid"));
	else
		puts("OpenSM is stopped");
	if (json_is_true(json_object_get(standby, "running")))
		printf("standby OpenSM on %s, LID %lld (pid %lld)\n", text_of(standby, "node"),
		       number_of(standby, "lid"), number_of(standby, "pid"));
	json_object_foreach(json_object_get(status, "nodes"), name, node)
		print_node(name, node);
}

bool
command_status(struct session *session, char **arguments)
{
	json_t *status;

	if (arguments[0] != NULL && strcmp(arguments[0], "--json") != 0)
		return complain("unexpected '%s'; expected: softib status [--json]", arguments[0]);
	status = session_ask(session, WORDS("status"), -1);
	if (status == NULL)
		return false;
	if (arguments[0] != NULL) {
		json_dumpf(status, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		print_fabric(&session->instance, status);
	}
	json_decref(status);
	return fflush(stdout) == 0 || complain("cannot write the status: %m");
}
