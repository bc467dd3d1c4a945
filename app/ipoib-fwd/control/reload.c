/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/reload.h"

#include <rte_ethdev.h>

#include "check/device.h"
#include "datapath/worker.h"
#include "eal.h"
#include "log.h"
#include "ports/monitor.h"
#include "ports/probe.h"

/* Enough for a join, and for most cards to find their carrier. */
#define LINK_PATIENCE_MS 3000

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
	bool has_closed; /* whether it got as far as closing them */
	char cause[800]; /* why ports did not open */
};

/* An interface keeps its name when it moves to another device, and its index when it is renamed. */
struct ifaces_up {
	unsigned int count;
	struct config_name names[CONFIG_MAX_IFACES];
	bool by_index[IFACE_SLOTS];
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

static void
classify_all(struct change *change, const struct config *config)
{
	for (unsigned int i = 0; i < config->port_count; i++)
		classify(change, &config->ports[i]);
}

static struct finding
fits_while_open(struct port *open, const struct config_port *port,
		const struct config_device *device, uint16_t id)
{
	struct finding finding;

	pthread_mutex_lock(&open->driver_lock);
	finding = device_fits(port, device, id);
	pthread_mutex_unlock(&open->driver_lock);
	return finding;
}

/* An ethdev that is open with the same arguments shows the device's limits. Else one is tried. */
static struct finding
judge_device(const struct change *change, const struct config_port *port,
	     const struct config_device *device)
{
	for (unsigned int i = 0; i < change->replaced.count; i++) {
		struct port *user = port_find(change->gateway, change->replaced.ports[i]);
		unsigned int count;
		const struct config_device *open = config_port_devices(user->config, &count);

		for (unsigned int j = 0; j < count; j++) {
			const uint16_t id = probe_find_ethdev(open[j].name);

			if (config_device_equal(&open[j], device) && id != RTE_MAX_ETHPORTS)
				return fits_while_open(user, port, device, id);
		}
	}
	return device_try(port, device, rte_eal_has_hugepages());
}

/* A port that is open has to be closed before its successor opens, so that is judged first. */
static int
check_successor(const struct change *change, const struct config_port *port)
{
	struct finding finding = device_has_lcores(port);
	unsigned int count, line = port->lcores_line;
	const struct config_device *devices = config_port_devices(port, &count);

	for (unsigned int i = 0; i < count && finding.verdict != FAULT; i++) {
		finding = judge_device(change, port, &devices[i]);
		line = devices[i].line;
	}
	if (finding.verdict != FAULT)
		return 0;
	return log_failure("interface %s: %s", port->iface_name, finding_at(finding, line).text);
}

int
reload_check(struct gateway *gateway, const struct config *config)
{
	struct change change = {.gateway = gateway};

	if (check_fixed_settings(gateway->config, config) < 0)
		return -1;
	classify_all(&change, config);
	for (unsigned int i = 0; i < change.replacing.count; i++) {
		if (check_successor(&change, change.replacing.ports[i]) < 0)
			return -1;
	}
	return 0;
}

/* A client cannot see the log, so the cause takes in what DPDK has written there. */
static int
open_ports(struct change *change, const struct port_list *list)
{
	struct finding cure;

	eal_forget_messages();
	if (ports_open(change->gateway, list->ports, list->count) == 0)
		return 0;
	snprintf(change->cause, sizeof(change->cause), "%s%s", eal_messages(), log_last_failure());
	cure = device_explain(list->ports, list->count);
	if (cure.verdict == FAULT)
		snprintf(change->cause, sizeof(change->cause), "%s", cure.text);
	return -1;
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
	change->has_closed = true;
	return open_ports(change, &change->replacing);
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
	if (change->cause[0] != '\0')
		log_cause("%s%s", change->cause,
			  change->has_closed
				  ? ". That showed only after the device was closed, and "
				    "the gateway opens it again as it was"
				  : "");
}

static int
change_over(struct change *change, const struct config *config)
{
	struct gateway *gateway = change->gateway;
	struct plan *plan;

	classify_all(change, config);
	plan = gateway_new_plan(gateway, config);
	if (plan == NULL || open_ports(change, &change->added) < 0 ||
	    (change->replacing.count > 0 && replace_ports(change) < 0)) {
		plan_free(plan);
		return -1;
	}
	return install(gateway, plan, NULL);
}

static struct ifaces_up
list_ifaces_up(const struct plan *plan)
{
	struct ifaces_up up = {0};

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		if (!iface_is_up(plan->listed[i]))
			continue;
		up.names[up.count++] = plan->listed[i]->config->name;
		up.by_index[plan->listed[i]->index] = true;
	}
	return up;
}

static void
start_watch(struct gateway *gateway, const struct ifaces_up *up)
{
	struct reload_watch *watch = &gateway->reload_watch;

	*watch = (struct reload_watch){.due = worker_clock() + LINK_PATIENCE_MS};
	memcpy(watch->is_awaited, up->by_index, sizeof(watch->is_awaited));
	for (unsigned int i = 0; i < up->count; i++) {
		const struct iface *iface =
			plan_find_iface(gateway_plan(gateway), up->names[i].text);

		if (iface != NULL)
			watch->is_awaited[iface->index] = true;
	}
}

int
reload_apply(struct gateway *gateway, struct config *config)
{
	const struct ifaces_up up = list_ifaces_up(gateway_plan(gateway));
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
	start_watch(gateway, &up);
	return ret;
}

static const char *
lack_of(struct gateway *gateway, const struct iface *iface)
{
	const char *state;

	gateway_lock(gateway);
	state = iface->port != NULL ? iface->port->link.state : NULL;
	gateway_unlock(gateway);
	return state != NULL ? state : "device closed";
}

bool
reload_settle(struct gateway *gateway)
{
	struct reload_watch *watch = &gateway->reload_watch;
	const struct plan *plan = gateway_plan(gateway);
	const bool is_due = worker_clock() >= watch->due;
	bool waits = false;

	for (unsigned int i = 0; watch->due != 0 && i < plan->config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];

		watch->is_awaited[iface->index] &= !iface_is_up(iface);
		if (!watch->is_awaited[iface->index])
			continue;
		waits = !is_due;
		if (waits)
			continue;
		watch->down_reasons[iface->index] = lack_of(gateway, iface);
		log_line("the reload took interface %s down: %s", iface_name(iface),
			 watch->down_reasons[iface->index]);
	}
	if (!waits)
		watch->due = 0;
	return !waits;
}

const char *
reload_down_reason(const struct gateway *gateway, const struct iface *iface)
{
	return gateway->reload_watch.down_reasons[iface->index];
}

int
reload_plan(struct gateway *gateway, const bool *left_out)
{
	int ret = install(gateway, gateway_new_plan(gateway, gateway->config), left_out);

	monitor_poll(gateway);
	return ret;
}
