/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/addresses.h"

#include "datapath/worker.h"
#include "host/messages.h"
#include "log.h"
#include "ports/monitor.h"

struct listing {
	const struct twin *twins[CONFIG_MAX_IFACES]; /* in the mirror's order */
	struct mirror found;
	struct fence_rules rules;
};

static void
on_listed_address(void *context, const struct nlmsghdr *message)
{
	struct listing *listing = context;
	const uint32_t ifindex = message_ifindex(message);
	const int twin = mirror_find_twin(&listing->found, ifindex);
	struct ip_prefix address;

	if (!message_address(message, &address))
		return;
	fence_add_address(&listing->rules, ifindex, twin >= 0, &address);
	if (twin >= 0 && !twin_was_given(listing->twins[twin], &address))
		mirror_add_address(&listing->found.twins[twin], &address);
}

/* Fills in the cables, which change when a port is opened again. */
static void
set_fence(struct host *host, struct fence_rules *rules)
{
	const struct plan *plan = gateway_plan(host->gateway);

	rules->cable_count = 0;
	for (unsigned int i = 0; i < RTE_DIM(plan->ports); i++) {
		const struct port *port = plan->ports[i].port;

		if (port == NULL || port->type != LINK_ETHERNET)
			continue;
		for (unsigned int j = 0; j < port_device_count(port); j++) {
			if (port_has_device(port, j) && port->devices[j].if_index != 0)
				rules->cables[rules->cable_count++] = port->devices[j].if_index;
		}
	}
	if (host->listed.twin_count > 0)
		fence_set(&host->fence, rules);
	else
		fence_close(&host->fence);
}

void
host_follow_ports(struct host *host)
{
	struct fence_rules rules = host->fence.rules;

	set_fence(host, &rules);
}

int
host_list_addresses(struct host *host)
{
	struct listing listing = {0};
	union netlink_request request;
	int ret;

	for (const struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++) {
		if (host_iface_of(host, twin) == NULL)
			continue;
		listing.twins[listing.found.twin_count] = twin;
		listing.found.twins[listing.found.twin_count++] =
			(struct mirror_twin){.name = twin->name, .ifindex = twin->ifindex};
	}
	netlink_begin(&request, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	ret = netlink_ask(host->requests, &request, on_listed_address, &listing);
	if (ret < 0)
		return ret;
	mirror_copy_twins(&host->listed, &listing.found);
	host_use_addresses(host);
	set_fence(host, &listing.rules);
	return 0;
}

static bool
has_address(const struct mirror_twin *twin, const struct ip_prefix *address)
{
	for (unsigned int i = 0; i < twin->address_count; i++) {
		if (ip_prefix_compare(&twin->addresses[i], address) == 0)
			return true;
	}
	return false;
}

static struct mirror_twin
choose_addresses(struct host *host, const struct mirror_twin *listed,
		 const struct mirror_twin *former)
{
	const struct plan *plan = gateway_plan(host->gateway);
	const struct config_iface *written = config_find_twin(plan->written, listed->name.text);
	const uint64_t now = worker_clock();
	struct mirror_twin chosen = *listed;
	const struct iface *iface;

	if (written == NULL)
		return chosen;
	iface = plan->listed[written - plan->written->ifaces];
	chosen.address_count = 0;
	for (unsigned int i = 0; i < listed->address_count; i++) {
		const struct neighbor_key own = {listed->addresses[i].addr, iface->index};

		if (!vrrp_is_abandoned(host->vrrp, &own, now))
			mirror_add_address(&chosen, &listed->addresses[i]);
		else if (has_address(former, &listed->addresses[i]))
			log_line("interface %s: another router advertises %s, and the VRRP daemon "
				 "here has fallen silent, so the gateway gives it up; start that "
				 "daemon again",
				 iface_name(iface), ip_addr_text(&own.addr).text);
	}
	chosen.stands_by = (written->proxy_arp || written->relay == RELAY_YES) &&
			   chosen.address_count == 0 &&
			   vrrp_runs_here(host->vrrp, iface->index, listed->ifindex);
	return chosen;
}

void
host_use_addresses(struct host *host)
{
	struct gateway *gateway = host->gateway;
	struct mirror *used = &host->addresses;
	bool same = used->twin_count == host->listed.twin_count;

	used->twin_count = host->listed.twin_count;
	for (unsigned int i = 0; i < used->twin_count; i++) {
		const struct mirror_twin chosen =
			choose_addresses(host, &host->listed.twins[i], &used->twins[i]);

		same = same && mirror_same_twin(&used->twins[i], &chosen);
		used->twins[i] = chosen;
	}
	if (same)
		return;
	host->addresses_changed = true;
	gateway->newest_addresses = used;
	gateway_install(gateway, gateway_plan(gateway));
	monitor_poll(gateway);
}
