/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/watch.h"

#include <errno.h>

#include <rte_common.h>

#include "host/messages.h"
#include "log.h"

static const int no_groups[] = {RTNLGRP_NONE};
static const int link_groups[] = {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
				  RTNLGRP_NONE};
static const int route_groups[] = {RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, RTNLGRP_NEXTHOP,
				   RTNLGRP_NONE};
static const int ipv6_route_groups[] = {RTNLGRP_IPV6_ROUTE, RTNLGRP_NONE};

struct dump {
	const struct mirror *mirror;
	struct mirror_routes routes;
	bool out_of_memory;
	unsigned int ipv6_changes; /* that the kernel made meanwhile */
	bool may_have_gaps;
};

int
watch_open(struct watch *watch, struct mirror *mirror)
{
	*watch = (struct watch){.mirror = mirror,
				.requests = netlink_open(no_groups),
				.link_news = netlink_open(link_groups),
				.route_news = netlink_open(route_groups)};
	if (watch->requests != NULL && watch->link_news != NULL && watch->route_news != NULL)
		return 0;
	return log_failure("cannot open a netlink socket: %s; host interfaces need AF_NETLINK",
			   strerror(errno));
}

void
watch_close(struct watch *watch)
{
	netlink_close(watch->requests);
	netlink_close(watch->link_news);
	netlink_close(watch->route_news);
	*watch = (struct watch){0};
}

/* IPv4 routes go with their link, their source address or their nexthop object, and unannounced. */
static void
on_link_news(void *context, const struct nlmsghdr *message)
{
	struct watch *watch = context;

	if (mirror_find_twin(watch->mirror, message_ifindex(message)) < 0)
		return;
	watch->twins_stale = true;
	watch->routes_stale |= message->nlmsg_type != RTM_NEWADDR;
}

static void
on_route_news(void *context, const struct nlmsghdr *message)
{
	const uint16_t type = message->nlmsg_type;
	enum mirror_change change = MIRROR_DELETE;
	struct watch *watch = context;
	union mirror_route_room room;
	enum mirror_result result;

	watch->routes_stale |= type == RTM_DELNEXTHOP;
	if ((type != RTM_NEWROUTE && type != RTM_DELROUTE) ||
	    !message_route(message, watch->mirror, &room))
		return;
	if (type == RTM_NEWROUTE)
		change = (message->nlmsg_flags & NLM_F_REPLACE) != 0 ? MIRROR_REPLACE : MIRROR_ADD;
	result = mirror_change_route(&watch->mirror->routes, change, &room.route);
	watch->changed |= result == MIRROR_CHANGED;
	watch->routes_stale |= result == MIRROR_UNSURE || result == MIRROR_NO_MEMORY;
}

void
watch_read_links(struct watch *watch)
{
	if (netlink_read(watch->link_news, on_link_news, watch) == 0)
		return;
	watch->overruns++;
	watch->twins_stale = true;
	watch->routes_stale = true;
}

void
watch_read_routes(struct watch *watch)
{
	if (netlink_read(watch->route_news, on_route_news, watch) == 0)
		return;
	watch->overruns++;
	watch->routes_stale = true;
}

static void
on_listed_route(void *context, const struct nlmsghdr *message)
{
	struct dump *dump = context;
	union mirror_route_room room;

	if (message_route(message, dump->mirror, &room))
		dump->out_of_memory |= mirror_change_route(&dump->routes, MIRROR_LIST,
							   &room.route) == MIRROR_NO_MEMORY;
}

static void
on_ipv6_change(void *context, const struct nlmsghdr *message)
{
	struct dump *dump = context;

	dump->may_have_gaps |= message->nlmsg_type == RTM_DELROUTE ||
			       ++dump->ipv6_changes >= NETLINK_READS_PER_TURN;
}

static void
fill_gap(void *context, const struct mirror_route *route)
{
	struct dump *dump = context;

	if (ip_is_v6(&route->prefix.addr))
		dump->out_of_memory |=
			mirror_change_route(&dump->routes, MIRROR_ADD, route) == MIRROR_NO_MEMORY;
}

static int
dump_family(struct watch *watch, struct dump *dump, uint8_t family)
{
	union netlink_request request;
	struct rtmsg *route = netlink_begin(&request, RTM_GETROUTE, NLM_F_DUMP, sizeof(*route));
	int ret;

	route->rtm_family = family;
	ret = netlink_ask(watch->requests, &request, on_listed_route, dump);
	return ret == -EINTR ? 0 : ret;
}

/*
 * What changes under a dump is in the news. But Linux resumes a dump of IPv6 routes by counting
 * them, and so passes over an untouched one for each that was deleted ahead of it. Such a dump
 * therefore cannot show that an IPv6 route has gone.
 */
static int
dump_routes(struct watch *watch, struct dump *dump)
{
	int ret = dump_family(watch, dump, AF_INET);
	struct mnl_socket *changes;

	if (ret < 0)
		return ret;
	changes = netlink_open(ipv6_route_groups);
	if (changes == NULL)
		return -errno;
	ret = dump_family(watch, dump, AF_INET6);
	if (netlink_read(changes, on_ipv6_change, dump) < 0)
		dump->may_have_gaps = true;
	netlink_close(changes);
	if (dump->may_have_gaps)
		mirror_walk(&watch->mirror->routes, fill_gap, dump);
	return dump->out_of_memory ? -ENOMEM : ret;
}

/* News from before an overrun would undo part of the dump, so it goes with its socket. */
int
watch_resync(struct watch *watch)
{
	struct mnl_socket *news = netlink_open(route_groups);
	struct dump dump = {.mirror = watch->mirror};
	int ret;

	if (news == NULL)
		return -errno;
	netlink_close(watch->route_news);
	watch->route_news = news;
	ret = dump_routes(watch, &dump);
	if (ret == 0) {
		RTE_SWAP(watch->mirror->routes, dump.routes);
		watch->routes_stale = dump.may_have_gaps;
		watch->changed = true;
		watch->resyncs++;
	}
	mirror_clear_routes(&dump.routes);
	return ret;
}
