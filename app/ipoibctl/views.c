/* SPDX-License-Identifier: BSD-3-Clause */

#include "views.h"

#include <string.h>

#define ABSENT "-"

static const char *
text_of(const json_t *value)
{
	return json_is_string(value) ? json_string_value(value) : ABSENT;
}

static void
add_text(struct table *table, const json_t *row, const char *key)
{
	table_add(table, "%s", text_of(json_object_get(row, key)));
}

/* In decimal, or with that many hexadecimal digits. */
static void
add_number(struct table *table, const json_t *row, const char *key, int hex_digits)
{
	const json_t *value = json_object_get(row, key);
	unsigned long long number = json_integer_value(value);

	if (!json_is_integer(value))
		table_add(table, ABSENT);
	else if (hex_digits > 0)
		table_add(table, "0x%0*llx", hex_digits, number);
	else
		table_add(table, "%llu", number);
}

/* Fills the columns GID/MAC, QPN and LID. */
static void
add_link(struct table *table, const json_t *row)
{
	add_text(table, row, json_is_string(json_object_get(row, "gid")) ? "gid" : "link_address");
	add_number(table, row, "qpn", 6);
	add_number(table, row, "lid", 0);
}

static void
add_interface_state(struct table *table, json_t *row, const char *address)
{
	const json_t *reason = json_object_get(row, "down_reason");
	const json_t *unusable =
		json_object_get(json_object_get(row, "unusable_addresses"), address);
	const json_t *member;
	size_t i, active = 0;

	json_array_foreach(json_object_get(row, "members"), i, member)
		active += json_is_true(json_object_get(member, "active"));
	if (json_is_string(reason))
		table_add(table, "down (%s)", text_of(reason));
	else if (json_is_false(json_object_get(row, "sa_answers")))
		table_add(table, "up (the SA does not answer)");
	else if (unusable != NULL)
		table_add(table, "up (address %s)", text_of(unusable));
	else if (active < i)
		table_add(table, "up (%zu of %zu members)", active, i);
	else
		add_text(table, row, "state");
}

/* One line for each address, so that every line can be read, or searched for, on its own. */
static void
add_interface(struct table *table, json_t *row)
{
	const json_t *addresses = json_object_get(row, "addresses");
	size_t i = 0;

	do {
		add_text(table, row, "name");
		add_text(table, row, "type");
		table_add(table, "%s", text_of(json_array_get(addresses, i)));
		add_link(table, row);
		add_number(table, row, "pkey", 4);
		add_number(table, row, "mtu", 0);
		add_text(table, row, "mode");
		add_number(table, row, "vlan", 0);
		add_text(table, row, "table");
		add_interface_state(table, row, text_of(json_array_get(addresses, i)));
	} while (++i < json_array_size(addresses));
}

static void
add_neighbor(struct table *table, json_t *row)
{
	add_text(table, row, "address");
	add_text(table, row, "interface");
	add_link(table, row);
	add_text(table, row, "transport");
	add_number(table, row, "mtu", 0);
	add_text(table, row, "state");
	table_add(table, "%llds",
		  (long long)json_integer_value(json_object_get(row, "age_ms")) / 1000);
}

static void
add_route(struct table *table, json_t *row)
{
	const json_t *hop;
	size_t i;

	if (json_array_size(json_object_get(row, "next_hops")) == 0) {
		add_text(table, row, "destination");
		table_add(table, ABSENT);
		table_add(table, ABSENT);
		add_text(table, row, "table");
		table_add(table, "%s (%s)", text_of(json_object_get(row, "type")),
			  text_of(json_object_get(row, "refusal")));
	}
	json_array_foreach(json_object_get(row, "next_hops"), i, hop) {
		const json_t *alive = json_object_get(hop, "alive");
		const char *state = json_is_null(alive) ? " (unknown)" : "";

		add_text(table, row, "destination");
		add_text(table, hop, "via");
		add_text(table, hop, "interface");
		add_text(table, row, "table");
		table_add(table, "%s%s", text_of(json_object_get(row, "type")),
			  json_is_false(alive) ? " (dead)" : state);
	}
}

static void
add_group(struct table *table, json_t *row)
{
	add_text(table, row, "interface");
	add_text(table, row, "mgid");
	add_number(table, row, "mlid", 4);
	add_text(table, row, "role");
	add_text(table, row, "state");
}

static void
add_path(struct table *table, json_t *row)
{
	add_text(table, row, "address");
	add_text(table, row, "interface");
	add_link(table, row);
	add_number(table, row, "sl", 0);
	add_number(table, row, "pkey", 4);
	add_text(table, row, "transport");
	add_number(table, row, "mtu", 0);
}

static void
add_reload(struct table *table, json_t *row)
{
	add_text(table, row, "file");
	add_number(table, row, "interfaces", 0);
	add_number(table, row, "static_routes", 0);
}

/* The groups that have a prefix are long, so their zeros are left out. */
static void
add_counts(struct table *table, json_t *row, const char *group, const char *prefix)
{
	json_t *counts = json_object_get(row, group);
	const json_t *value;
	const char *name;

	json_object_foreach(counts, name, value) {
		if (json_integer_value(value) == 0 && *prefix != '\0')
			continue;
		add_text(table, row, "interface");
		table_add(table, "%s%s", prefix, name);
		add_number(table, counts, name, 0);
	}
}

static void
add_stats(struct table *table, json_t *row)
{
	add_counts(table, row, "counters", "");
	add_counts(table, row, "drops", "drops.");
	add_counts(table, row, "port", "port.");
}

static void
add_twin(struct table *table, const json_t *twin)
{
	const char *name = text_of(json_object_get(twin, "interface"));
	const json_t *address;
	size_t i;

	table_add(table, "host_interface");
	table_add(table, "%s for %s, %s", text_of(json_object_get(twin, "name")), name,
		  json_is_true(json_object_get(twin, "carrier")) ? "carrier" : "no carrier");
	json_array_foreach(json_object_get(twin, "addresses"), i, address) {
		table_add(table, "address");
		table_add(table, "%s on %s", text_of(address), name);
	}
}

static void
add_skips(struct table *table, const json_t *skips, const char *fate)
{
	const json_t *skip;
	size_t i;

	json_array_foreach(skips, i, skip) {
		table_add(table, "%s_%s", fate, text_of(json_object_get(skip, "kind")));
		table_add(table, "%s: %s", text_of(json_object_get(skip, "prefix")),
			  text_of(json_object_get(skip, "reason")));
	}
}

static void
add_host(struct table *table, json_t *row)
{
	const json_t *value;
	const char *name;
	size_t i;

	json_array_foreach(json_object_get(row, "host_interfaces"), i, value)
		add_twin(table, value);
	json_object_foreach(row, name, value) {
		if (!json_is_integer(value))
			continue;
		table_add(table, "%s", name);
		add_number(table, row, name, 0);
	}
	add_skips(table, json_object_get(row, "first_skipped"), "skipped");
	add_skips(table, json_object_get(row, "first_ignored"), "ignored");
}

#define INTERFACE_HEADINGS                                                                 \
	"NAME", "TYPE", "ADDRESS", "GID/MAC", "QPN", "LID", "PKEY", "MTU", "MODE", "VLAN", \
		"TABLE", "STATE"

static const struct view views[] = {
	{"interfaces", {INTERFACE_HEADINGS}, add_interface},
	{"neighbors",
	 {"ADDRESS", "INTERFACE", "GID/MAC", "QPN", "LID", "TRANSPORT", "MTU", "STATE", "AGE"},
	 add_neighbor},
	{"routes", {"DESTINATION", "VIA", "INTERFACE", "TABLE", "TYPE"}, add_route},
	{"groups", {"INTERFACE", "MGID", "MLID", "ROLE", "STATE"}, add_group},
	{"stats", {"INTERFACE", "COUNTER", "VALUE"}, add_stats},
	{"host", {"ITEM", "VALUE"}, add_host},
	{"resolve",
	 {"ADDRESS", "INTERFACE", "GID", "QPN", "LID", "SL", "PKEY", "TRANSPORT", "MTU"},
	 add_path},
	{"mode", {INTERFACE_HEADINGS}, add_interface},
	{"reload", {"RELOADED", "INTERFACES", "ROUTES"}, add_reload},
};

const struct view *
view_find(const char *command)
{
	for (size_t i = 0; i < sizeof(views) / sizeof(views[0]); i++) {
		if (strcmp(views[i].command, command) == 0)
			return &views[i];
	}
	return NULL;
}
