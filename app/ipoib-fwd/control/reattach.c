/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/reattach.h"

#include <inttypes.h>
#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_hash_crc.h>

#include "control/reload.h"
#include "datapath/worker.h"
#include "eal.h"
#include "log.h"

#define FIRST_PAUSE_MS 100u
#define LONGEST_PAUSE_MS 1000u

static struct lost_port *
find_lost(struct reattach *reattach, const char *name)
{
	for (unsigned int i = 0; i < RTE_DIM(reattach->lost); i++) {
		if (strcmp(reattach->lost[i].name, name) == 0)
			return &reattach->lost[i];
	}
	return NULL;
}

static void
remember(struct reattach *reattach, const struct port *port)
{
	struct lost_port *lost = find_lost(reattach, port->config->device.name);
	struct rte_pmd_ipoib_info info;
	rte_be64_t guid;

	if (lost == NULL)
		lost = find_lost(reattach, "");
	if (lost == NULL)
		return;
	port_ipoib_info(port, &info);
	memcpy(&guid, info.addr.gid + sizeof(info.addr.gid) - sizeof(guid), sizeof(guid));
	*lost = (struct lost_port){.guid = rte_be_to_cpu_64(guid),
				   .mode_was_switched = info.mode != port->first_mode,
				   .mode = info.mode};
	snprintf(lost->name, sizeof(lost->name), "%s", port->config->device.name);
}

/* The kernel completes a removal only when programs have let go of the adapter. */
static void
close_removed(struct reattach *reattach, struct gateway *gateway)
{
	bool is_removed[CONFIG_MAX_PORTS], any = false;

	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		const struct port *port = &gateway->ports[i];

		is_removed[i] = port->is_open && port->type == LINK_IPOIB &&
				rte_eth_dev_is_removed(port->id);
		any |= is_removed[i];
	}
	if (!any || reload_plan(gateway, is_removed) < 0)
		return;
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		if (!is_removed[i])
			continue;
		log_line("interface %s: its adapter has failed or was removed; it will be attached "
			 "again when it is back",
			 gateway->ports[i].config->iface_name);
		remember(reattach, &gateway->ports[i]);
		port_close(&gateway->ports[i]);
	}
	reattach->pause_ms = FIRST_PAUSE_MS;
	reattach->due = worker_clock() + reattach->pause_ms;
	reattach->last_complaint = 0;
}

/* Devargs that name no adapter would now lead to any other, which may be on another fabric. */
static struct port *
open_same_adapter(struct gateway *gateway, const struct config_port *config, uint64_t guid)
{
	struct config_port pinned = *config;
	const struct config_port *list = &pinned;
	char devargs[CONFIG_MAX_LINE + 64];
	struct port *port;

	if (guid != 0 && strstr(config->device.devargs, ",ibdev=") == NULL) {
		snprintf(devargs, sizeof(devargs), "%s,ibdev=0x%016" PRIx64, config->device.devargs,
			 guid);
		pinned.device.devargs = devargs;
	}
	port = ports_open(gateway, &list, 1) == 0 ? port_find(gateway, &pinned) : NULL;
	if (port != NULL)
		port->config = config;
	return port;
}

static bool
reopen(struct reattach *reattach, struct gateway *gateway, const struct config_port *config)
{
	struct lost_port *lost = find_lost(reattach, config->device.name);
	const struct port *port = open_same_adapter(gateway, config, lost != NULL ? lost->guid : 0);

	if (port == NULL)
		return false;
	log_line("interface %s: its adapter is attached again", config->iface_name);
	/* The driver says why if it cannot. */
	if (lost != NULL && lost->mode_was_switched)
		rte_pmd_ipoib_mode_set(port->id, lost->mode);
	return true;
}

static bool
is_missing(struct gateway *gateway, const struct config_port *config)
{
	return config->type == LINK_IPOIB && port_find(gateway, config) == NULL;
}

/* An attempt that fails in the same words as the one before is not logged. */
static bool
reopen_missing(struct reattach *reattach, struct gateway *gateway)
{
	const struct config *config = gateway->config;
	bool reopened = false;
	char *text = NULL;
	size_t size = 0;
	FILE *held = open_memstream(&text, &size);
	uint32_t complaint;

	if (held == NULL)
		return false;
	eal_divert_log(held);
	for (unsigned int i = 0; i < config->port_count; i++) {
		if (is_missing(gateway, &config->ports[i]))
			reopened |= reopen(reattach, gateway, &config->ports[i]);
	}
	eal_divert_log(NULL);
	fclose(held);
	complaint = rte_hash_crc(text, size, 0);
	if (reopened || complaint != reattach->last_complaint)
		log_put(text, size);
	reattach->last_complaint = complaint;
	free(text);
	return reopened;
}

/* Open or not, it is missing to the lcores until a plan has it. */
static bool
plan_lacks_a_port(const struct gateway *gateway, bool *is_open)
{
	const struct plan *plan = gateway_plan(gateway);
	bool lacks = false;

	*is_open = false;
	for (unsigned int i = 0; i < plan->config->iface_count; i++)
		lacks |= plan->listed[i]->port == NULL && plan->listed[i]->framing == FRAMING_IPOIB;
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++)
		*is_open |= gateway->ports[i].is_open && plan->ports[i].port == NULL;
	return lacks;
}

void
reattach_poll(struct reattach *reattach, struct gateway *gateway)
{
	bool is_open;

	close_removed(reattach, gateway);
	if (!plan_lacks_a_port(gateway, &is_open)) {
		*reattach = (struct reattach){0};
		return;
	}
	if (worker_clock() < reattach->due)
		return;
	if (reopen_missing(reattach, gateway) || is_open)
		reload_plan(gateway, NULL);
	reattach->pause_ms = RTE_MIN(2 * reattach->pause_ms + FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
	reattach->due = worker_clock() + reattach->pause_ms;
}
