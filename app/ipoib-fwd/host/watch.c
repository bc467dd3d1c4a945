/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/watch.h"

#include <errno.h>

#include <rte_common.h>

#include "host/messages.h"

static const int route_groups[] = {RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, RTNLGRP_NEXTHOP,
				   RTNLGRP_NONE};
static const int ipv6_route_groups[] = {RTNLGRP_IPV6_ROUTE, RTNLGRP_NONE};

struct dump {
	const struct mirror *mirror;
	struct mnl_socket *requests;
	struct mirror_routes routes;
	bool out_of_memory;
	unsigned int ipv6_changes; /* that the kernel made meanwhile */
	bool may_have_gaps;
};

struct lookup {
	const struct mirror *mirror;
	const struct mirror_route *wanted;
	bool is_gone;
};

void
watch_close(struct watch *watch)
{
	netlink_close(watch->news);
	watch->news = NULL;
}

static void
on_news(void *context, const struct nlmsghdr *message)
{
	const uint16_t type = message->nlmsg_type;
	enum mirror_change change = MIRROR_DELETE;
	struct watch *watch = context;
	union mirror_route_room room;
	enum mirror_result result;

	watch->stale |= type == RTM_DELNEXTHOP;
	if ((type != RTM_NEWROUTE && type != RTM_DELROUTE) ||
	    !message_route(message, watch->mirror, &room))
		return;
	if (type == RTM_NEWROUTE)
		change = (message->nlmsg_flags & NLM_F_REPLACE) != 0 ? MIRROR_REPLACE : MIRROR_ADD;
	result = mirror_change_route(&watch->mirror->routes, change, &room.route);
	watch->changed |= result == MIRROR_CHANGED;
	watch->stale |= result == MIRROR_UNSURE || result == MIRROR_NO_MEMORY;
}

void
watch_read(struct watch *watch)
{
	if (netlink_read(watch->news, on_news, watch) == 0)
		return;
	watch->overruns++;
	watch->stale = true;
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

/* The kernel would not have chosen a worse route if it still had the wanted one. */
static void
on_chosen_route(void *context, const struct nlmsghdr *message)
{
	struct lookup *lookup = context;
	const struct mirror_route *wanted = lookup->wanted;
	union mirror_route_room room;
	const struct mirror_route *chosen = &room.route;

	if (message_route(message, lookup->mirror, &room) && chosen->table == wanted->table)
		lookup->is_gone = chosen->prefix.length == wanted->prefix.length
					  ? chosen->metric > wanted->metric
					  : chosen->prefix.length < wanted->prefix.length;
}

/* Whether a route with the same or a longer prefix has the address too. */
static bool
may_be_hidden(const struct dump *dump, const struct mirror_route *route, const struct ip_addr *addr)
{
	for (unsigned int length = route->prefix.length; length <= BITS_IN_IPV6; length++) {
		const struct ip_prefix cover =
			ip_prefix_network(&(struct ip_prefix){*addr, length});

		if (mirror_has_prefix(&dump->routes, &cover) ||
		    (length > route->prefix.length &&
		     mirror_has_prefix(&dump->mirror->routes, &cover)))
			return true;
	}
	return false;
}

/* Asks for the way to the route's last address, which a longer prefix seldom covers. */
static bool
is_gone(const struct dump *dump, const struct mirror_route *route)
{
	struct lookup lookup = {dump->mirror, route, false};
	struct ip_addr last = route->prefix.addr;
	union netlink_request request;

	for (unsigned int bit = route->prefix.length; bit < BITS_IN_IPV6; bit++)
		last.bytes[bit / 8] |= 0x80 >> bit % 8;
	*(struct rtmsg *)netlink_begin(&request, RTM_GETROUTE, 0, sizeof(struct rtmsg)) =
		(struct rtmsg){AF_INET6, BITS_IN_IPV6, .rtm_flags = RTM_F_FIB_MATCH};
	mnl_attr_put(&request.header, RTA_DST, BYTES_IN_IPV6, last.bytes);
	switch (netlink_ask(dump->requests, &request, on_chosen_route, &lookup)) {
	case -ENETUNREACH:
		return route->table == MIRROR_MAIN_TABLE;
	case -EHOSTUNREACH:
	case -EACCES:
	case -EINVAL:
		/* A route refuses the address, and the kernel does not say which. */
		return route->table == MIRROR_MAIN_TABLE && route->kind != MIRROR_REFUSES &&
		       !may_be_hidden(dump, route, &last);
	default:
		return lookup.is_gone;
	}
}

static void
fill_gap(void *context, const struct mirror_route *route)
{
	struct dump *dump = context;

	if (ip_is_v6(&route->prefix.addr) && !mirror_has_route(&dump->routes, route) &&
	    !is_gone(dump, route))
		dump->out_of_memory |=
			mirror_change_route(&dump->routes, MIRROR_ADD, route) == MIRROR_NO_MEMORY;
}

static int
dump_family(struct dump *dump, uint8_t family)
{
	union netlink_request request;
	struct rtmsg *route = netlink_begin(&request, RTM_GETROUTE, NLM_F_DUMP, sizeof(*route));
	int ret;

	route->rtm_family = family;
	ret = netlink_ask(dump->requests, &request, on_listed_route, dump);
	return ret == -EINTR ? 0 : ret;
}

/*
 * What changes under a dump is in the news. But Linux resumes a dump of IPv6 routes by counting
 * them, and so passes over an untouched one for each that was deleted ahead of it. The kernel is
 * therefore asked about each known route that such a dump lacks.
 */
static int
dump_routes(struct dump *dump)
{
	int ret = dump_family(dump, AF_INET);
	struct mnl_socket *changes;

	if (ret < 0)
		return ret;
	changes = netlink_open(ipv6_route_groups);
	if (changes == NULL)
		return -errno;
	ret = dump_family(dump, AF_INET6);
	if (netlink_read(changes, on_ipv6_change, dump) < 0)
		dump->may_have_gaps = true;
	netlink_close(changes);
	if (dump->may_have_gaps)
		mirror_walk(&dump->mirror->routes, fill_gap, dump);
	return dump->out_of_memory ? -ENOMEM : ret;
}

/* News from before an overrun would undo part of the dump, so it goes with its socket. */
int
watch_resync(struct watch *watch)
{
	struct dump dump = {.mirror = watch->mirror};
	int ret;

	watch_close(watch);
	watch->news = netlink_open(route_groups);
	dump.requests = watch->news != NULL ? netlink_open_bus(NETLINK_ROUTE) : NULL;
	if (dump.requests == NULL)
		return -errno;
	ret = dump_routes(&dump);
	if (ret == 0) {
		RTE_SWAP(watch->mirror->routes, dump.routes);
		watch->stale = dump.may_have_gaps;
		watch->changed = true;
		watch->resyncs++;
	}
	mirror_clear_routes(&dump.routes);
	netlink_close(dump.requests);
	return ret;
}
