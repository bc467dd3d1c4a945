/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/reload.h"

#include "log.h"
#include "ports/monitor.h"

struct port_list {
	unsigned int count;
	const struct config_port *ports[CONFIG_MAX_PORTS];
};

struct change {
	struct gateway *gateway;
	struct port_list added; /* whose devices are free now */
	struct port_list replacing; /* whose devices an open port has */
	struct port_list replaced; /* the former configs of those open ports */
	bool is_replaced[CONFIG_MAX_PORTS]; /* by the open port's index */
};

static int
check_fixed_settings(const struct config *old, const struct config *config)
{
	bool same_eal = old->eal_word_count == config->eal_word_count;

	for (unsigned int i = 0; same_eal && i < old->eal_word_count; i++)
		same_eal = strcmp(old->eal_words[i], config->eal_words[i]) == 0;
	if (same_eal && old->neighbors.limit == config->neighbors.limit)
		return 0;
	return log_failure("%s can change only at a restart; restart the gateway, or put the "
			   "former value back",
			   same_eal ? "'limit' in [neighbors]" : "[eal]");
}

static bool
has_port(const struct config *config, const struct config_port *port)
{
	for (unsigned int i = 0; i < config->port_count; i++) {
		if (config_port_equal(&config->ports[i], port))
			return true;
	}
	return false;
}

static void
classify(struct change *change, const struct config_port *config)
{
	struct port_list *list = &change->added;

	/* One whose device is away must not hold up the rest, and is opened when that is back. */
	if (port_find(change->gateway, config) != NULL || has_port(change->gateway->config, config))
		return;
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		const struct port *port = &change->gateway->ports[i];

		if (!port->is_open || !config_ports_collide(port->config, config))
			continue;
		list = &change->replacing;
		if (!change->is_replaced[i])
			change->replaced.ports[change->replaced.count++] = port->config;
		change->is_replaced[i] = true;
	}
	list->ports[list->count++] = config;
}

/* Takes over the plan, which may be NULL after a failure. */
static int
install(struct gateway *gateway, struct plan *plan, const bool *left_out)
{
	if (plan == NULL || gateway_attach_ports(gateway, plan, left_out) < 0) {
		plan_free(plan);
		return -1;
	}
	plan_free(gateway_install(gateway, plan));
	return 0;
}

static void
close_ports_not_in(struct gateway *gateway, const struct config *config)
{
	for (struct port *port = gateway->ports; port < gateway->ports + CONFIG_MAX_PORTS; port++) {
		if (port->is_open && !has_port(config, port->config))
			port_close(port);
	}
}

/* A device cannot be open twice, so the lcores go on without it for a moment. */
static int
replace_ports(struct change *change)
{
	struct gateway *gateway = change->gateway;

	if (install(gateway, gateway_new_plan(gateway, gateway->config), change->is_replaced) < 0)
		return -1;
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		if (change->is_replaced[i])
			port_close(&gateway->ports[i]);
	}
	return ports_open(gateway, change->replacing.ports, change->replacing.count);
}

static void
roll_back(struct change *change)
{
	struct gateway *gateway = change->gateway;
	bool reopened = false;

	close_ports_not_in(gateway, gateway->config);
	for (unsigned int i = 0; i < change->replaced.count; i++) {
		if (port_find(gateway, change->replaced.ports[i]) == NULL)
			reopened |= ports_open(gateway, &change->replaced.ports[i], 1) == 0;
	}
	if (reopened)
		install(gateway, gateway_new_plan(gateway, gateway->config), NULL);
}

static int
change_over(struct change *change, const struct config *config)
{
	struct gateway *gateway = change->gateway;
	struct plan *plan;

	if (check_fixed_settings(gateway->config, config) < 0)
		return -1;
	for (unsigned int i = 0; i < config->port_count; i++)
		classify(change, &config->ports[i]);
	plan = gateway_new_plan(gateway, config);
	if (plan == NULL || ports_open(gateway, change->added.ports, change->added.count) < 0 ||
	    (change->replacing.count > 0 && replace_ports(change) < 0)) {
		plan_free(plan);
		return -1;
	}
	return install(gateway, plan, NULL);
}

int
reload_apply(struct gateway *gateway, struct config *config)
{
	struct change change = {.gateway = gateway};
	int ret = change_over(&change, config);

	if (ret == 0) {
		close_ports_not_in(gateway, config);
		RTE_SWAP(gateway->config, config);
	} else {
		roll_back(&change);
	}
	config_free(config);
	monitor_poll(gateway);
	return ret;
}

int
reload_plan(struct gateway *gateway, const bool *left_out)
{
	int ret = install(gateway, gateway_new_plan(gateway, gateway->config), left_out);

	monitor_poll(gateway);
	return ret;
}
