/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_MIRROR_H
#define FWD_TABLES_MIRROR_H

/*
 * The kernel's addresses on the twins, and its routes through them. It changes with each message
 * and is the control thread's own. Lcores get what it holds in the next plan.
 */

#include "config/config.h"

/* More than an interface takes, so that the first few too many can be named. */
#define MIRROR_ADDRESS_SLOTS (2 * CONFIG_MAX_ADDRESSES)
#define MIRROR_MAIN_TABLE 0

struct mirror_twin {
	struct config_name name;
	uint32_t ifindex;
	bool stands_by; /* as a VRRP backup, which must not answer for other hosts */
	unsigned int left_out; /* addresses that found no slot */
	unsigned int address_count;
	struct ip_prefix addresses[MIRROR_ADDRESS_SLOTS]; /* but for the config's own */
};

/* Has no padding. */
struct mirror_hop {
	struct ip_addr via;
	uint32_t ifindex;
	uint32_t weight; /* less one */
};

enum mirror_kind {
	MIRROR_FOREIGN, /* no business of the gateway's; such a route is never kept */
	MIRROR_FORWARDS,
	MIRROR_REFUSES, /* blackhole, unreachable or prohibit */
	MIRROR_OPAQUE, /* names a nexthop object, and not its hops */
	MIRROR_ENCAPSULATES,
	/* These are for the kernel's own packets, and are kept only to be counted. */
	MIRROR_ELSEWHERE, /* leads through an interface that is no twin */
	MIRROR_OTHER_SUBNET, /* of such an interface */
	MIRROR_NO_ROUTER,
	MIRROR_SELECTIVE, /* is in another table, or goes by source or TOS */
};

/* Known by its prefix, its table and its metric. Only the hops that it has are allocated. */
struct mirror_route {
	struct ip_prefix prefix;
	uint32_t metric;
	uint8_t kind; /* enum mirror_kind */
	bool has_rivals; /* further routes with this prefix and metric, which are not kept */
	uint8_t hop_count;
	uint8_t refusal; /* enum config_refusal */
	uint32_t table; /* the kernel's number if it is selective, or else MIRROR_MAIN_TABLE */
	struct mirror_hop hops[];
};

union mirror_route_room {
	struct mirror_route route;
	uint8_t bytes[sizeof(struct mirror_route) +
		      CONFIG_MAX_ROUTE_HOPS * sizeof(struct mirror_hop)];
};

enum mirror_change {
	MIRROR_ADD,
	MIRROR_REPLACE,
	MIRROR_DELETE,
	MIRROR_LIST, /* a dump's entry, which follows any rivals that the kernel prefers */
};

enum mirror_result {
	MIRROR_SAME,
	MIRROR_CHANGED,
	MIRROR_UNSURE, /* only a dump can tell what the kernel has now */
	MIRROR_NO_MEMORY,
};

struct mirror_routes {
	void *tree; /* of tsearch(), in the order of prefixes, tables and metrics */
	unsigned int count;
	unsigned int left_out; /* for want of room */
};

/* A zeroed one is empty. */
struct mirror {
	unsigned int twin_count;
	struct mirror_twin twins[CONFIG_MAX_IFACES];
	struct mirror_routes routes;
};

/* The twin's position, or -1 if that interface is none. */
int mirror_find_twin(const struct mirror *mirror, uint32_t ifindex);

void mirror_add_address(struct mirror_twin *twin, const struct ip_prefix *address);
bool mirror_same_twin(const struct mirror_twin *a, const struct mirror_twin *b);
void mirror_copy_twins(struct mirror *to, const struct mirror *from);

enum mirror_result mirror_change_route(struct mirror_routes *routes, enum mirror_change change,
				       const struct mirror_route *route);
void mirror_clear_routes(struct mirror_routes *routes);
bool mirror_has_route(const struct mirror_routes *routes, const struct mirror_route *route);
bool mirror_has_prefix(const struct mirror_routes *routes, const struct ip_prefix *prefix);

/* In the tree's order. */
void mirror_walk(const struct mirror_routes *routes,
		 void (*visit)(void *context, const struct mirror_route *route), void *context);

bool mirror_same_way(const struct mirror_route *a, const struct mirror_route *b);

static inline bool
mirror_is_ignored(const struct mirror_route *route)
{
	return route->kind >= MIRROR_ELSEWHERE;
}

#endif /* FWD_TABLES_MIRROR_H */
