/* SPDX-License-Identifier: BSD-3-Clause */

/* The command host: the twins, and what the present plan has from the kernel. */

#include "control/control.h"
#include "control/request.h"

static json_t *
twin_row(const struct twin *twin, const struct config_iface *iface)
{
	json_t *addresses = json_array();

	for (unsigned int i = 0; i < iface->address_count; i++) {
		if (config_address_is_mirrored(iface, i))
			addresses = json_with_item(
				addresses,
				json_string(ip_prefix_text(&iface->addresses[i].prefix).text));
	}
	return json_pack("{s:s, s:s, s:b, s:o}", "name", twin->name.text, "interface",
			 iface->name.text, "carrier", twin->carrier, "addresses", addresses);
}

static json_t *
skip_rows(const struct merger_skips *skips)
{
	json_t *rows = json_array();

	for (const struct merger_skip *skip = skips->named;
	     skip < skips->named + skips->named_count; skip++)
		rows = json_with_item(rows, json_pack("{s:s, s:s, s:s}", "kind",
						      skip->is_address ? "address" : "route",
						      "prefix", ip_prefix_text(&skip->prefix).text,
						      "reason", skip->reason));
	return rows;
}

static json_t *
host_row(const struct control *control, const struct merger *merger)
{
	const struct updates *updates = &control->updates;
	const struct host *host = &control->host;
	json_t *twins = json_array();

	for (const struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++)
		twins = json_with_item(
			twins, twin_row(twin, config_find_twin(&merger->config, twin->name.text)));
	return json_pack(
		"{s:o, s:b, s:i, s:i, s:o, s:i, s:o, s:I, s:I, s:I, s:I}", "host_interfaces", twins,
		"current", updates_are_current(updates), "routes", merger->routes, "skipped",
		merger->skipped.count, "first_skipped", skip_rows(&merger->skipped), "ignored",
		merger->ignored.count, "first_ignored", skip_rows(&merger->ignored), "updates",
		(json_int_t)updates->count, "last_update_ms", (json_int_t)updates->last_ms,
		"resyncs", (json_int_t)updates->watch.resyncs, "overruns",
		(json_int_t)updates_overruns(updates));
}

void
command_host(struct request *request, struct report *report)
{
	struct gateway *gateway = request->control->gateway;

	gateway_lock(gateway);
	if (gateway_plan(gateway)->merger != NULL)
		report_add(report, host_row(request->control, gateway_plan(gateway)->merger));
	gateway_unlock(gateway);
}
