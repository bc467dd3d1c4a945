/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/host.h"

#include <stdlib.h>

#include "datapath/worker.h"
#include "host/addresses.h"
#include "host/messages.h"
#include "log.h"

#define RETRY_MS 1000

static const int news_groups[] = {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
				  RTNLGRP_NONE};

const struct iface *
host_iface_of(const struct host *host, const struct twin *twin)
{
	const struct plan *plan = gateway_plan(host->gateway);
	const struct config_iface *config = config_find_twin(plan->config, twin->name.text);

	return config != NULL ? plan->listed[config - plan->config->ifaces] : NULL;
}

static void
tell_relay(const struct host *host)
{
	int fds[IFACE_SLOTS];

	memset(fds, -1, sizeof(fds));
	for (const struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++) {
		const struct iface *iface = host_iface_of(host, twin);

		/* A twin that is to be closed has no index. */
		if (iface != NULL && twin->ifindex != 0)
			fds[iface->index] = twin->fd;
	}
	relay_set_twins(host->relay, fds);
}

static bool
has_twin(const struct host *host, const char *name)
{
	for (unsigned int i = 0; i < host->twin_count; i++) {
		if (strcmp(host->twins[i].name.text, name) == 0)
			return true;
	}
	return false;
}

static void
stop(struct host *host)
{
	relay_stop(host->relay);
	free(host->vrrp);
	netlink_close(host->requests);
	netlink_close(host->news);
	fence_close(&host->fence);
	host->relay = NULL;
	host->vrrp = NULL;
	host->requests = NULL;
	host->news = NULL;
}

static int
start(struct host *host)
{
	host->vrrp = vrrp_watch_create();
	host->requests = netlink_open_bus(NETLINK_ROUTE);
	host->news = netlink_open(news_groups);
	if (host->vrrp == NULL)
		log_cause("out of memory");
	else if (host->requests == NULL || host->news == NULL)
		log_cause("cannot open a netlink socket: %s; host interfaces need AF_NETLINK",
			  strerror(errno));
	else if (gateway_need_host_queues(host->gateway) == 0)
		host->relay = relay_start(host->gateway, host->vrrp);
	if (host->relay != NULL)
		return 0;
	stop(host);
	return -1;
}

int
host_open_twins(struct host *host, const struct config *config)
{
	int ret = 0;

	gateway_lock(host->gateway);
	for (const struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count && ret == 0; iface++) {
		if (!config_iface_has_twin(iface) || has_twin(host, iface->twin.text))
			continue;
		if ((host->relay == NULL && start(host) < 0) ||
		    twin_open(&host->twins[host->twin_count], host->requests, &iface->twin) < 0)
			ret = -1;
		else
			host->twin_count++;
	}
	gateway_unlock(host->gateway);
	return ret;
}

/* A connection's MTU would be too much for a peer that has none. */
static uint16_t
twin_mtu(const struct iface *iface)
{
	struct rte_pmd_ipoib_info info;

	if (iface->port == NULL || port_ipoib_info(iface->port, &info) == NULL)
		return iface_mtu(iface);
	return RTE_MIN(iface_mtu(iface), info.mtu);
}

/* The carrier waits for the groups. Until then keepalived would hear no master, and become one. */
static void
follow_links(struct host *host)
{
	for (struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++) {
		const struct iface *iface = host_iface_of(host, twin);

		if (iface != NULL)
			twin_set_link(twin, host->requests,
				      iface_is_up(iface) && (twin->carrier || iface->listens),
				      twin_mtu(iface));
	}
}

/* False if it is still missing. */
static bool
repair(struct host *host, struct twin *twin)
{
	const struct config_name name = twin->name;
	const struct iface *iface = host_iface_of(host, twin);

	if (iface == NULL)
		return true;
	if (!twin_exists(twin, host->requests)) {
		if (twin->fd >= 0)
			log_line("host_interface %s has gone, and is made again", name.text);
		twin->ifindex = 0;
		tell_relay(host);
		twin_remove(twin);
		if (twin_open(twin, host->requests, &name) < 0)
			return false;
		twin_set_lasting(twin, true);
		tell_relay(host);
		host->routes_stale = true;
	}
	/* IPv6 addresses need their MTU first. */
	twin_set_link(twin, host->requests, twin->carrier, twin_mtu(iface));
	twin_set_addresses(twin, host->requests,
			   config_find_twin(gateway_plan(host->gateway)->written, name.text));
	return true;
}

static void
read_twins(struct host *host)
{
	bool whole = true;
	int ret;

	for (unsigned int i = 0; i < host->twin_count; i++)
		whole &= repair(host, &host->twins[i]);
	ret = host_list_addresses(host);
	if (ret < 0 && ret != -EINTR)
		log_line("cannot read the kernel's addresses: %s; will try again", strerror(-ret));
	host->twins_stale = !whole || ret < 0;
	host->next_repair = !whole || (ret < 0 && ret != -EINTR) ? worker_clock() + RETRY_MS : 0;
}

void
host_follow_config(struct host *host)
{
	unsigned int kept = 0;

	if (host->relay == NULL)
		return;
	gateway_lock(host->gateway);
	tell_relay(host);
	for (struct twin *twin = host->twins; twin < host->twins + host->twin_count; twin++) {
		if (host_iface_of(host, twin) == NULL) {
			twin_remove(twin);
			continue;
		}
		twin_set_lasting(twin, true);
		host->twins[kept++] = *twin;
	}
	host->twin_count = kept;
	read_twins(host);
	host->routes_stale = true;
	gateway_unlock(host->gateway);
}

void
host_close(struct host *host)
{
	stop(host);
	for (unsigned int i = 0; i < host->twin_count; i++)
		twin_close(&host->twins[i]);
}

/* IPv4 routes go with their link, their source address or their nexthop object, and unannounced. */
static void
on_news(void *context, const struct nlmsghdr *message)
{
	struct host *host = context;
	const bool is_twin = mirror_find_twin(&host->listed, message_ifindex(message)) >= 0;

	/* The fence needs the other interfaces' addresses too. */
	host->twins_stale |= is_twin || message->nlmsg_type != RTM_NEWLINK;
	host->routes_stale |=
		message->nlmsg_type != RTM_NEWADDR &&
		(is_twin || message->nlmsg_type != RTM_NEWLINK || message_takes_link_down(message));
}

int
host_serve(struct host *host)
{
	if (host->twin_count == 0)
		return -1;
	follow_links(host);
	if (netlink_read(host->news, on_news, host) < 0) {
		__atomic_fetch_add(&host->overruns, 1, __ATOMIC_RELAXED);
		host->twins_stale = true;
		host->routes_stale = true;
	}
	if (host->twins_stale && worker_clock() >= host->next_repair)
		read_twins(host);
	else
		host_use_addresses(host);
	host_follow_ports(host);
	return mnl_socket_get_fd(host->news);
}
