/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include <rte_ethdev.h>

#include "control/report.h"
#include "datapath/worker.h"

static json_t *
named_counts(const char *const *names, const uint64_t *values, unsigned int count)
{
	json_t *object = json_object();

	for (unsigned int i = 0; i < count; i++) {
		if (names[i] != NULL)
			object = json_with(object, names[i], json_integer(values[i] & INT64_MAX));
	}
	return object;
}

/* Zeros are left out because an adapter has hundreds. */
json_t *
report_port_stats(const struct port *port)
{
	int count = port != NULL ? rte_eth_xstats_get_names(port->id, NULL, 0) : 0;
	struct rte_eth_xstat_name *names;
	struct rte_eth_xstat *values;
	json_t *object = json_object();

	if (count <= 0)
		return object;
	names = calloc(count, sizeof(*names));
	values = calloc(count, sizeof(*values));
	if (names == NULL || values == NULL ||
	    rte_eth_xstats_get_names(port->id, names, count) != count ||
	    rte_eth_xstats_get(port->id, values, count) != count)
		count = 0;
	for (int i = 0; i < count; i++) {
		if (values[i].value != 0)
			object = json_with(object, names[values[i].id].name,
					   json_integer(values[i].value & INT64_MAX));
	}
	free(values);
	free(names);
	return object;
}

void
report_stats(struct gateway *gateway, struct report *report)
{
	const struct plan *plan = gateway_plan(gateway);

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];
		const struct counters total = workers_total(gateway, iface);

		report_add(report,
			   json_pack("{s:s, s:o, s:o, s:o}", "interface", iface_name(iface),
				     "counters",
				     named_counts(counter_names, total.events, COUNTER_COUNT),
				     "drops", named_counts(drop_names, total.drops, DROP_COUNT),
				     "port", report_port_stats(iface->port)));
	}
}
