/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/messages.h"

#include <net/if.h>

#include "host/netlink.h"

_Static_assert((int)IFA_MAX <= (int)RTA_MAX, "one list serves both kinds of attribute");

/* By type. NULL for those that are absent. */
struct attributes {
	const struct nlattr *of[RTA_MAX + 1];
};

static struct attributes
attributes_in(const void *start, size_t size)
{
	struct attributes found = {0};
	const char *end = (const char *)start + size;

	for (const struct nlattr *attr = start; mnl_attr_ok(attr, end - (const char *)attr);
	     attr = mnl_attr_next(attr)) {
		if (mnl_attr_get_type(attr) <= RTA_MAX)
			found.of[mnl_attr_get_type(attr)] = attr;
	}
	return found;
}

/* Gives the family's header and the attributes behind it, or NULL if the message is too short. */
static const void *
take_apart(const struct nlmsghdr *message, size_t header_size, struct attributes *attributes)
{
	if (message->nlmsg_len < mnl_nlmsg_size(header_size))
		return NULL;
	*attributes = attributes_in(mnl_nlmsg_get_payload_offset(message, header_size),
				    mnl_nlmsg_get_payload_len(message) - header_size);
	return mnl_nlmsg_get_payload(message);
}

static uint32_t
number_in(const struct nlattr *attr, uint32_t otherwise)
{
	return attr != NULL && mnl_attr_get_payload_len(attr) == sizeof(uint32_t)
		       ? mnl_attr_get_u32(attr)
		       : otherwise;
}

/* The address starts at an offset in the attribute, and must fill the rest of it. */
static bool
address_in(const struct nlattr *attr, size_t offset, uint32_t family, struct ip_addr *addr)
{
	*addr = (struct ip_addr){.family = family};
	if (attr == NULL || (family != AF_INET && family != AF_INET6) ||
	    mnl_attr_get_payload_len(attr) != offset + ip_bits(addr) / 8)
		return false;
	memcpy(addr->bytes, (const char *)mnl_attr_get_payload(attr) + offset, ip_bits(addr) / 8);
	return true;
}

uint32_t
message_ifindex(const struct nlmsghdr *message)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);

	_Static_assert(offsetof(struct ifaddrmsg, ifa_index) ==
			       offsetof(struct ifinfomsg, ifi_index),
		       "both headers have it in one place");
	return message->nlmsg_len >= mnl_nlmsg_size(sizeof(*header)) ? header->ifa_index : 0;
}

bool
message_address(const struct nlmsghdr *message, struct ip_prefix *address)
{
	struct attributes attrs;
	const struct ifaddrmsg *header = take_apart(message, sizeof(*header), &attrs);

	if (header == NULL)
		return false;
	address->length = header->ifa_prefixlen;
	/* Where there are both, the other is a peer's. */
	return address_in(attrs.of[attrs.of[IFA_LOCAL] != NULL ? IFA_LOCAL : IFA_ADDRESS], 0,
			  header->ifa_family, &address->addr) &&
	       address->length <= ip_bits(&address->addr);
}

bool
message_takes_link_down(const struct nlmsghdr *message)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);

	return message->nlmsg_len >= mnl_nlmsg_size(sizeof(*link)) &&
	       (link->ifi_change & ~link->ifi_flags & IFF_UP) != 0;
}

/* RTA_VIA names an IPv6 router for an IPv4 route. */
static void
add_hop(struct mirror_route *route, const struct mirror *mirror, struct mirror_hop hop,
	const struct attributes *attrs)
{
	if (mirror_find_twin(mirror, hop.ifindex) < 0 || route->hop_count == CONFIG_MAX_ROUTE_HOPS)
		return;
	if (!address_in(attrs->of[RTA_GATEWAY], 0, route->prefix.addr.family, &hop.via) &&
	    !address_in(attrs->of[RTA_VIA], sizeof(struct rtvia), AF_INET6, &hop.via)) {
		if (route->hop_count == 0)
			route->kind = MIRROR_NO_ROUTER;
		return;
	}
	route->hops[route->hop_count++] = hop;
	if (attrs->of[RTA_ENCAP] != NULL)
		route->kind = MIRROR_ENCAPSULATES;
	else if (route->kind != MIRROR_ENCAPSULATES)
		route->kind = MIRROR_FORWARDS;
}

static void
add_multipath(struct mirror_route *route, const struct mirror *mirror, const struct nlattr *list)
{
	const struct rtnexthop *hop = mnl_attr_get_payload(list);
	int left = mnl_attr_get_payload_len(list);

	while (left >= (int)sizeof(*hop) && RTNH_OK(hop, left)) {
		const struct attributes attrs =
			attributes_in(hop + 1, hop->rtnh_len - sizeof(*hop));

		if ((hop->rtnh_flags & RTNH_F_DEAD) == 0)
			add_hop(route, mirror,
				(struct mirror_hop){.ifindex = hop->rtnh_ifindex,
						    .weight = hop->rtnh_hops},
				&attrs);
		left -= RTNH_ALIGN(hop->rtnh_len);
		hop = RTNH_NEXT(hop);
	}
}

static void
find_hops(struct mirror_route *route, const struct mirror *mirror, const struct attributes *attrs)
{
	route->kind = MIRROR_ELSEWHERE;
	if (attrs->of[RTA_MULTIPATH] != NULL)
		add_multipath(route, mirror, attrs->of[RTA_MULTIPATH]);
	else if (attrs->of[RTA_OIF] != NULL)
		add_hop(route, mirror,
			(struct mirror_hop){.ifindex = number_in(attrs->of[RTA_OIF], 0)}, attrs);
	else if (attrs->of[RTA_NH_ID] != NULL)
		route->kind = MIRROR_OPAQUE;
}

/* The kernel gives a route through a blackhole nexthop object that type too. */
static void
find_way(struct mirror_route *route, const struct mirror *mirror, const struct rtmsg *header,
	 const struct attributes *attrs)
{
	const uint8_t type = header->rtm_type;

	if (type == RTN_UNICAST) {
		find_hops(route, mirror, attrs);
	} else if (type == RTN_BLACKHOLE || type == RTN_PROHIBIT) {
		route->kind = MIRROR_REFUSES;
		route->refusal = type == RTN_BLACKHOLE ? REFUSAL_BLACKHOLE : REFUSAL_PROHIBIT;
	} else if (type == RTN_UNREACHABLE || type == RTN_THROW) {
		route->kind = MIRROR_REFUSES;
	}
	if (header->rtm_protocol != RTPROT_KERNEL)
		return;
	/* These come with addresses. The gateway has the twins' subnets already. */
	if (route->kind == MIRROR_ELSEWHERE && !ip_is_link_local(&route->prefix.addr))
		route->kind = MIRROR_OTHER_SUBNET;
	else if (mirror_is_ignored(route))
		route->kind = MIRROR_FOREIGN;
}

bool
message_route(const struct nlmsghdr *message, const struct mirror *mirror,
	      union mirror_route_room *room)
{
	struct mirror_route *route = &room->route;
	struct attributes attrs;
	const struct rtmsg *header = take_apart(message, sizeof(*header), &attrs);
	uint32_t table;

	if (header == NULL || (header->rtm_family != AF_INET && header->rtm_family != AF_INET6) ||
	    (header->rtm_flags & RTM_F_CLONED) != 0)
		return false;
	*route = (struct mirror_route){.prefix.length = header->rtm_dst_len,
				       .metric = number_in(attrs.of[RTA_PRIORITY], 0)};
	if ((!address_in(attrs.of[RTA_DST], 0, header->rtm_family, &route->prefix.addr) &&
	     route->prefix.length != 0) ||
	    route->prefix.length > ip_bits(&route->prefix.addr))
		return false;
	route->prefix = ip_prefix_network(&route->prefix);
	find_way(route, mirror, header, &attrs);
	table = number_in(attrs.of[RTA_TABLE], header->rtm_table);
	if (table == RT_TABLE_MAIN && header->rtm_src_len == 0 && header->rtm_tos == 0)
		return true;
	*route = (struct mirror_route){
		.prefix = route->prefix,
		.metric = route->metric,
		.kind = route->hop_count > 0 ? MIRROR_SELECTIVE : MIRROR_FOREIGN,
		.table = table,
	};
	return table != RT_TABLE_UNSPEC;
}
