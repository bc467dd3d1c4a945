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

/* Gives their number. The caller frees both lists. */
static int
read_xstats(uint16_t id, struct rte_eth_xstat_name **names, struct rte_eth_xstat **values)
{
	const int count = rte_eth_xstats_get_names(id, NULL, 0);

	if (count <= 0)
		return 0;
	*names = calloc(count, sizeof(**names));
	*values = calloc(count, sizeof(**values));
	if (*names == NULL || *values == NULL ||
	    rte_eth_xstats_get_names(id, *names, count) != count ||
	    rte_eth_xstats_get(id, *values, count) != count)
		return 0;
	return count;
}

/* Zeros are left out because an adapter has hundreds. */
json_t *
report_port_stats(struct port *port)
{
	struct rte_eth_xstat_name *names = NULL;
	struct rte_eth_xstat *values = NULL;
	json_t *object = json_object();
	int count;

	if (port == NULL)
		return object;
	pthread_mutex_lock(&port->driver_lock);
	count = read_xstats(port->id, &names, &values);
	pthread_mutex_unlock(&port->driver_lock);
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
