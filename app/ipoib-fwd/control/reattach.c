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
#include "ports/device.h"
#include "ports/health.h"
#include "ports/vlan_filter.h"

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
	snprintf(lost->pool_name, sizeof(lost->pool_name), "%s", port->pool->name);
}

static const char *
device_name(const struct port *port, unsigned int index)
{
	if (port->type == LINK_IPOIB)
		return "its adapter";
	return port->member_count > 0 ? port->config->members[index].name
				      : port->config->device.name;
}

static void
log_loss(const struct port *port, unsigned int index)
{
	log_line("interface %s: %s %s; it will be attached again when it is back",
		 port->config->iface_name, device_name(port, index), port->devices[index].fault);
}

static void
log_return(const struct port *port, unsigned int index)
{
	log_line("interface %s: %s is attached again", port->config->iface_name,
		 device_name(port, index));
}

static bool
has_fault(const struct port *port, unsigned int index)
{
	return port_has_device(port, index) && port->devices[index].fault != NULL;
}

static bool
has_working_device(const struct port *port)
{
	for (unsigned int i = 0; i < port_device_count(port); i++) {
		if (port_has_device(port, i) && !has_fault(port, i))
			return true;
	}
	return false;
}

/* Returns whether any device was at fault. */
static bool
close_faulty(struct reattach *reattach, struct port *port, bool is_left_out)
{
	bool any = false;

	for (unsigned int i = 0; i < port_device_count(port); i++) {
		if (!has_fault(port, i))
			continue;
		any = true;
		log_loss(port, i);
		if (!is_left_out)
			device_close_member(port, i);
	}
	if (is_left_out) {
		remember(reattach, port);
		port_close(port);
	}
	return any;
}

/* The kernel completes a removal only when programs have let go of the device. */
static void
close_lost(struct reattach *reattach, struct gateway *gateway)
{
	bool is_lost[CONFIG_MAX_PORTS], any = false;

	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		struct port *port = &gateway->ports[i];

		if (port->is_open)
			health_check(port, worker_clock());
		is_lost[i] = port->is_open && !has_working_device(port);
		any |= is_lost[i];
	}
	if (any && reload_plan(gateway, is_lost) < 0)
		return;
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		if (!gateway->ports[i].is_open ||
		    !close_faulty(reattach, &gateway->ports[i], is_lost[i]))
			continue;
		reattach->pause_ms = FIRST_PAUSE_MS;
		reattach->due = worker_clock() + reattach->pause_ms;
		reattach->last_complaint = 0;
	}
}

/* Devargs that name no adapter would now lead to any other, which may be on another fabric. */
static struct port *
open_same_adapter(struct gateway *gateway, const struct config_port *config,
		  const struct lost_port *lost)
{
	struct config_port pinned = *config;
	char devargs[CONFIG_MAX_LINE + 64];
	struct port *port;

	if (lost->guid != 0 && strstr(config->device.devargs, ",ibdev=") == NULL) {
		snprintf(devargs, sizeof(devargs), "%s,ibdev=0x%016" PRIx64, config->device.devargs,
			 lost->guid);
		pinned.device.devargs = devargs;
	}
	port = port_reopen(gateway, &pinned, lost->pool_name);
	if (port != NULL)
		port->config = config;
	return port;
}

static bool
reopen(struct reattach *reattach, struct gateway *gateway, const struct config_port *config)
{
	static const struct lost_port unknown;
	const struct lost_port *lost = find_lost(reattach, config->device.name);
	const struct port *port =
		open_same_adapter(gateway, config, lost != NULL ? lost : &unknown);

	if (port == NULL)
		return false;
	for (unsigned int i = 0; i < port_device_count(port); i++) {
		if (port_has_device(port, i))
			log_return(port, i);
	}
	/* The driver says why if it cannot. */
	if (lost != NULL && lost->mode_was_switched)
		rte_pmd_ipoib_mode_set(port->id, lost->mode);
	return true;
}

static bool
reopen_members(struct port *port)
{
	const struct plan_port *attached;
	bool reopened = false;

	for (unsigned int i = 0; i < port->member_count; i++) {
		if (port_has_device(port, i) || device_reopen_member(port, i) < 0)
			continue;
		log_return(port, i);
		reopened = true;
	}
	gateway_lock(port->gateway);
	attached = &gateway_plan(port->gateway)->ports[port->index];
	if (reopened && attached->port != NULL)
		vlan_filter_update(attached);
	gateway_unlock(port->gateway);
	return reopened;
}

/* An attempt that fails in the same words as the one before is not logged. */
static void
reopen_missing(struct reattach *reattach, struct gateway *gateway)
{
	const struct config *config = gateway->config;
	bool reopened = false;
	char *text = NULL;
	size_t size = 0;
	FILE *held = open_memstream(&text, &size);
	uint32_t complaint;

	if (held == NULL)
		return;
	eal_divert_log(held);
	for (unsigned int i = 0; i < config->port_count; i++) {
		struct port *port = port_find(gateway, &config->ports[i]);

		reopened |= port != NULL ? reopen_members(port)
					 : reopen(reattach, gateway, &config->ports[i]);
	}
	eal_divert_log(NULL);
	fclose(held);
	complaint = rte_hash_crc(text, size, 0);
	if (reopened || complaint != reattach->last_complaint)
		log_put(text, size);
	reattach->last_complaint = complaint;
	free(text);
}

static bool
lacks_a_device(struct gateway *gateway)
{
	for (unsigned int i = 0; i < gateway->config->port_count; i++) {
		const struct port *port = port_find(gateway, &gateway->config->ports[i]);

		if (port == NULL)
			return true;
		for (unsigned int member = 0; member < port->member_count; member++) {
			if (!port_has_device(port, member))
				return true;
		}
	}
	return false;
}

/* An open port is still missing to the lcores until a plan has it. */
static bool
plan_lacks_a_port(const struct gateway *gateway)
{
	for (unsigned int i = 0; i < CONFIG_MAX_PORTS; i++) {
		if (gateway->ports[i].is_open && gateway_plan(gateway)->ports[i].port == NULL)
			return true;
	}
	return false;
}

void
reattach_poll(struct reattach *reattach, struct gateway *gateway)
{
	close_lost(reattach, gateway);
	if (!lacks_a_device(gateway) && !plan_lacks_a_port(gateway)) {
		*reattach = (struct reattach){0};
		return;
	}
	if (worker_clock() < reattach->due)
		return;
	reopen_missing(reattach, gateway);
	if (plan_lacks_a_port(gateway))
		reload_plan(gateway, NULL);
	reattach->pause_ms = RTE_MIN(2 * reattach->pause_ms + FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
	reattach->due = worker_clock() + reattach->pause_ms;
}
