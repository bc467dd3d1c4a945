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
skipped_rows(const struct merger *merger)
{
	json_t *rows = json_array();

	for (const struct merger_skip *skip = merger->named;
	     skip < merger->named + merger->named_count; skip++)
		rows = json_with_item(rows, json_pack("{s:s, s:s, s:s}", "kind",
						      skip->is_address ? "address" : "route",
						      "prefix", ip_prefix_text(&skip->prefix).text,
						      "reason", skip->reason));
	return rows;
}

void
command_host(struct request *request, struct report *report)
{
	const struct host *host = &request->control->host;
	const struct merger *merger = gateway_plan(host->gateway)->merger;
	json_t *twins;

	if (merger == NULL)
		return;
	twins = json_array();
	for (const struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++)
		twins = json_with_item(
			twins, twin_row(twin, config_find_twin(&merger->config, twin->name.text)));
	report_add(report,
		   json_pack("{s:o, s:b, s:i, s:i, s:o, s:I, s:I, s:I, s:I}", "host_interfaces",
			     twins, "current", host_is_current(host), "routes", merger->routes,
			     "skipped", merger->skip_count, "first_skipped", skipped_rows(merger),
			     "updates", (json_int_t)host->updates, "last_update_ms",
			     (json_int_t)host->update_ms, "resyncs",
			     (json_int_t)host->watch.resyncs, "overruns",
			     (json_int_t)host->watch.overruns));
}
