/* SPDX-License-Identifier: BSD-3-Clause */

/* The control protocol, on the rig. */

#include <jansson.h>
#include <stdlib.h>

#include "cases.h"
#include "control/control.h"
#include "control/metrics.h"
#include "control/reload.h"
#include "control/request.h"

static struct control control;

/* Whatever the request, the reply must be one line of JSON with one key. */
static json_t *
ask(const char *request, size_t size)
{
	char *exact = exact_copy(request, size);
	struct reply answer = request_protocol.answer(&control, exact, size);
	json_t *reply = json_loadb(answer.text, answer.size, 0, NULL);

	assert_ptr_equal(strchr(answer.text, '\n'), answer.text + answer.size - 1);
	assert_int_equal(json_object_size(reply), 1);
	free(answer.text);
	free(exact);
	return reply;
}

/* The row must have at least these keys and values. Keys may be added, but never changed. */
static void
expect_row(const char *command, size_t index, const char *expected_text)
{
	json_t *expected = json_loads(expected_text, 0, NULL), *reply, *row, *value;
	char request[64];
	const char *key;

	reply = ask(request, snprintf(request, sizeof(request), "{\"command\":\"%s\"}", command));
	row = json_array_get(json_object_get(reply, command), index);
	assert_non_null(expected);
	json_object_foreach(expected, key, value) {
		/* An object in the row may have further keys too. */
		if (json_is_object(value))
			json_object_update_missing(value, json_object_get(row, key));
		if (!json_equal(json_object_get(row, key), value))
			fail_msg("%s differs in %s", key, json_dumps(row, 0));
	}
	json_decref(reply);
	json_decref(expected);
}

#define JSON(...) #__VA_ARGS__

/* Reloads must leave the devices as they are, since the rig's ports cannot be opened again. */
#define INTERFACES                                                        \
	"[interface west]\ndevice = net_ring_0,note=\"\\\xff\naddress = " \
	"198.51.100.1/24\n" EAST_SECTION "mtu = 1000\n"

static int
set_up(void **state __rte_unused)
{
	rig_start(INTERFACES
		  "address = 198.18.0.1/15\n[routes]\nroute = 192.0.2.0/25 via 203.0.113.254\n");
	control.gateway = rig;
	return 0;
}

static void
requests_are_answered_with_the_state(void **state __rte_unused)
{
	rig_introduce(EAST, "203.0.113.10");
	rig_introduce(EAST, "203.0.113.9");
	/* clang-format off */
	expect_row("interfaces", WEST, JSON({"name": "west", "type": "ethernet", "state": "up",
		"device": "net_ring_0,note=\"\\?", "down_reason": null, "mtu": 1500, "table": "main",
		"addresses": ["198.51.100.1/24"], "link_address": "02:00:00:00:00:01", "pkey": null}));
	expect_row("neighbors", 0, JSON({"address": "203.0.113.9", "interface": "east",
		"state": "reachable", "link_address": "02:01:cb:00:71:09", "mtu": 1000,
		"gid": null, "qpn": null, "lid": null}));
	expect_row("routes", 3, JSON({"destination": "192.0.2.0/25", "type": "static",
		"table": "main", "next_hops": [{"via": "203.0.113.254", "interface": "east", "alive": false}],
		"refusal": null}));
	expect_row("stats", EAST, JSON({"interface": "east", "counters": {"rx_packets": 4,
		"tx_packets": 12, "arp_received": 4, "arp_requests_sent": 10, "arp_replies_sent": 2,
		"echo_replies_sent": 0, "icmp_errors_sent": 0, "icmp_errors_limited": 0}}));
	/* clang-format on */
}

static struct config *
many_routes(unsigned int first)
{
	struct config *config;
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	fputs(INTERFACES "table = other\n[routes]\n", file);
	for (unsigned int i = first; i < 3000; i++)
		fprintf(file, "route = 10.%u.%u.0/24 via " A "\n", i / 256, i % 256);
	fputs("[routes other]\nroute = 10.0.0.0/8 via " B "\n", file);
	fclose(file);
	config = good_config(text);
	free(text);
	return config;
}

/* Gives the rows. No part may hold half of them. */
static json_t *
read_listing(const char *command, void (*between_parts)(unsigned int part))
{
	char request[64], *text;
	struct reply reply = request_protocol.answer(
		&control, request,
		snprintf(request, sizeof(request), "{\"command\":\"%s\"}", command));
	size_t size, part_size = reply.size, longest = 0;
	FILE *whole = open_memstream(&text, &size);
	json_t *parsed, *rows;
	unsigned int count = 0;

	require(reply.sequel != NULL);
	for (const void *part = reply.text; part != NULL;
	     part = reply.sequel->next(reply.sequel, &part_size)) {
		fwrite(part, 1, part_size, whole);
		longest = RTE_MAX(longest, part_size);
		if (between_parts != NULL)
			between_parts(++count);
	}
	reply.sequel->free(reply.sequel);
	free(reply.text);
	fclose(whole);
	assert_true(longest < size / 2);
	parsed = json_loadb(text, size, 0, NULL);
	rows = json_incref(json_object_get(parsed, command));
	json_decref(parsed);
	free(text);
	return rows;
}

static const char *
text_in(const json_t *rows, size_t index, const char *key)
{
	return json_string_value(json_object_get(json_array_get(rows, index), key));
}

static void
drop_listed_routes(unsigned int part)
{
	assert_int_equal(reload_apply(rig, many_routes(100 * part)), 0);
}

static void
routes_are_listed_once_each_across_reloads(void **state __rte_unused)
{
	char expected[32];
	json_t *rows;

	assert_int_equal(reload_apply(rig, many_routes(0)), 0);
	rows = read_listing("routes", drop_listed_routes);
	assert_int_equal(json_array_size(rows), 3003);
	for (unsigned int i = 0; i < 3000; i++) {
		snprintf(expected, sizeof(expected), "10.%u.%u.0/24", i / 256, i % 256);
		assert_string_equal(text_in(rows, 1 + i, "destination"), expected);
	}
	assert_string_equal(text_in(rows, 3002, "table"), "other");
	json_decref(rows);
}

static void
neighbors_are_listed_in_order_in_parts(void **state __rte_unused)
{
	const unsigned int count = 10000;
	const uint32_t base = ntohl(address("198.18.0.2").v4);
	json_t *rows;

	for (unsigned int i = 0; i < count; i++) {
		const struct ip_addr host = ip_addr_v4(htonl(base + i * 7919 % count));

		rig_introduce(EAST, ip_addr_text(&host).text);
	}
	rows = read_listing("neighbors", NULL);
	assert_true(json_array_size(rows) >= count);
	for (unsigned int i = 0; i < count; i++)
		assert_int_equal(ntohl(address(text_in(rows, i, "address")).v4), base + i);
	json_decref(rows);
}

static void
damaged_requests_are_answered_with_json(void **state __rte_unused)
{
	static const char sample[] = "{\"command\": \"routes\"}";
	unsigned int refused = 0;

	for (int round = 0; round < 5000; round++) {
		char request[sizeof(sample)];
		json_t *reply = ask(
			request, mutate(memcpy(request, sample, sizeof(sample)), strlen(sample)));

		if (json_is_string(json_object_get(reply, "error")))
			refused++;
		else
			assert_int_equal(json_array_size(json_object_get(reply, "routes")), 4);
		json_decref(reply);
	}
	assert_in_range(refused, 2500, 4999);
}

static void
refusals_name_the_cause(void **state __rte_unused)
{
	static const char *const cases[][2] = {
		{"{\"command\": \"mode\"}", "there is no interface ''"},
		{"{\"command\": \"mode\", \"interface\": \"WEST\", \"mode\": \"%n\"}",
		 "found '%n'"},
		{"{\"command\": \"mode\", \"interface\": \"west\", \"mode\": \"connected\"}",
		 "only IPoIB"},
		{"{\"command\": \"resolve\", \"address\": \"node7\"}", "IPv4 or IPv6 address"},
		{"{\"command\": \"capture\", \"interface\": 7}", "expected one line"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		json_t *reply = ask(cases[i][0], strlen(cases[i][0]));
		const char *error = json_string_value(json_object_get(reply, "error"));

		assert_true(error != NULL && strstr(error, cases[i][1]) != NULL);
		json_decref(reply);
	}
}

static void
metrics_have_every_drop_reason_whatever_is_asked(void **state __rte_unused)
{
	static const char sample[] = "GET /metrics HTTP/1.1";
	struct reply reply = metrics_protocol.answer(&control, sample, strlen(sample));
	char line[128];

	for (int drop = DROP_NONE + 1; drop < DROP_COUNT; drop++) {
		assert_non_null(drop_names[drop]);
		snprintf(line, sizeof(line),
			 "\nipoib_fwd_drops_total{interface=\"east\",reason=\"%s\"} 0\n",
			 drop_names[drop]);
		assert_non_null(strstr(reply.text, line));
	}
	free(reply.text);
	for (int round = 0; round < 300; round++) {
		size_t size = mutate(memcpy(line, sample, sizeof(sample)), strlen(sample));
		char *request = exact_copy(line, size);

		reply = metrics_protocol.answer(&control, request, size);
		assert_true(strncmp(reply.text, "HTTP/1.0 200", 12) == 0 ||
			    strncmp(reply.text, "HTTP/1.0 404", 12) == 0);
		free(reply.text);
		free(request);
	}
}

static bool
has_gauge(const char *hop)
{
	static const char request[] = "GET /metrics HTTP/1.1";
	struct reply reply = metrics_protocol.answer(&control, request, strlen(request));
	char name[128];
	bool found;

	snprintf(name, sizeof(name), "next_hop_up{interface=\"east\",address=\"%s\"}", hop);
	found = memmem(reply.text, reply.size, name, strlen(name)) != NULL;
	free(reply.text);
	return found;
}

static void
a_next_hop_that_was_never_asked_is_not_shown_as_dead(void **state __rte_unused)
{
	rig_start(WEST_SECTION EAST_SECTION
		  "[neighbors]\nlimit = 8\n[routes]\n"
		  "route = 10.1.0.0/16 via 203.0.113.11\nroute = 10.2.0.0/16 via 203.0.113.12\n"
		  "route = 10.3.0.0/16 via 203.0.113.13\nroute = 10.4.0.0/16 via 203.0.113.14\n"
		  "route = 10.5.0.0/16 via 203.0.113.15\n");
	control.gateway = rig;
	/* clang-format off */
	expect_row("routes", 5, JSON({"next_hops": [{"via": "203.0.113.14", "interface": "east", "alive": false}]}));
	expect_row("routes", 6, JSON({"next_hops": [{"via": "203.0.113.15", "interface": "east", "alive": null}]}));
	assert_true(has_gauge("203.0.113.14"));
	assert_false(has_gauge("203.0.113.15"));
	rig_receive(WEST, udp_frame(A, "10.5.0.1", 40));
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REPLY, "203.0.113.15", "203.0.113.1"));
	expect_row("routes", 6, JSON({"next_hops": [{"via": "203.0.113.15", "interface": "east", "alive": true}]}));
	/* clang-format on */
	assert_true(has_gauge("203.0.113.15"));
}

int
run_request_cases(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(requests_are_answered_with_the_state, set_up,
						rig_stop),
		cmocka_unit_test_setup_teardown(routes_are_listed_once_each_across_reloads, set_up,
						rig_stop),
		cmocka_unit_test_setup_teardown(neighbors_are_listed_in_order_in_parts, set_up,
						rig_stop),
		cmocka_unit_test_setup_teardown(damaged_requests_are_answered_with_json, set_up,
						rig_stop),
		RIG_TEST(a_next_hop_that_was_never_asked_is_not_shown_as_dead),
		cmocka_unit_test_setup_teardown(refusals_name_the_cause, set_up, rig_stop),
		cmocka_unit_test_setup_teardown(metrics_have_every_drop_reason_whatever_is_asked,
						set_up, rig_stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
