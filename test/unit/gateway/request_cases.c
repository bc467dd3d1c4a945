/* SPDX-License-Identifier: BSD-3-Clause */

/* The control protocol, on the rig. */

#include <jansson.h>
#include <stdlib.h>

#include "control/request.h"
#include "rig.h"

/* Whatever the request, the reply must be one line of JSON with one key. */
static json_t *
ask(const char *request, size_t size)
{
	char *exact = exact_copy(request, size);
	size_t reply_size;
	char *text = request_answer(rig, exact, size, &reply_size);
	json_t *reply = json_loadb(text, reply_size, 0, NULL);

	assert_ptr_equal(strchr(text, '\n'), text + reply_size - 1);
	assert_int_equal(json_object_size(reply), 1);
	free(text);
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
		if (!json_equal(json_object_get(row, key), value))
			fail_msg("%s differs in %s", key, json_dumps(row, 0));
	}
	json_decref(reply);
	json_decref(expected);
}

#define JSON(...) #__VA_ARGS__

void
requests_are_answered_with_the_state(void **state __rte_unused)
{
	rig_introduce(EAST, "203.0.113.10");
	rig_introduce(EAST, "203.0.113.9");
	/* clang-format off */
	expect_row("interfaces", WEST, JSON({"name": "west", "type": "ethernet", "state": "up",
		"device": "net_null0,note=\"\\?", "down_reason": null, "mtu": 1500, "table": "main",
		"addresses": ["198.51.100.1/24"], "link_address": "02:00:00:00:00:01", "pkey": null}));
	expect_row("neighbors", 0, JSON({"address": "203.0.113.9", "interface": "east",
		"state": "reachable", "link_address": "02:01:cb:00:71:09", "mtu": 1000,
		"gid": null, "qpn": null, "lid": null}));
	expect_row("routes", 3, JSON({"destination": "192.0.2.0/25", "type": "static",
		"table": "main", "next_hops": [{"via": "203.0.113.254", "interface": "east"}]}));
	expect_row("stats", EAST, JSON({"interface": "east", "counters": {"rx_packets": 2,
		"tx_packets": 0, "arp_received": 2, "arp_requests_sent": 2, "arp_replies_sent": 2,
		"echo_replies_sent": 0, "icmp_errors_sent": 0, "icmp_errors_limited": 0}}));
	/* clang-format on */
}

void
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
