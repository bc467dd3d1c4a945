/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_MESSAGES_H
#define FWD_HOST_MESSAGES_H

/* The kernel's messages about links, addresses and routes: bytes in, values out. */

#include <linux/netlink.h>

#include "tables/mirror.h"

/* The interface that a message about a link or an address concerns, or 0. */
uint32_t message_ifindex(const struct nlmsghdr *message);

/* False unless it is a sound message about an IP address. */
bool message_address(const struct nlmsghdr *message, struct ip_prefix *address);

/* For RTM_NEWLINK. */
bool message_takes_link_down(const struct nlmsghdr *message);

/*
 * False unless it is a sound message about an IP route. Only the hops that lead to a router behind
 * one of the mirror's twins are kept.
 */
bool message_route(const struct nlmsghdr *message, const struct mirror *mirror,
		   union mirror_route_room *room);

#endif /* FWD_HOST_MESSAGES_H */
