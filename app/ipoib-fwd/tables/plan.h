/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_PLAN_H
#define FWD_TABLES_PLAN_H

/*
 * A plan is all that lcores need from one config and the kernel's mirror: interfaces, routing
 * tables, and the adjacencies that routes lead to. Its shape never changes. To change anything, the
 * control thread builds another and installs it, while the ports, the neighbours and the counters
 * stay.
 */

#include "tables/iface.h"
#include "tables/merge.h"
#include "tables/neighbor.h"
#include "tables/source_check.h"
#include "tables/trie.h"

/* Enough for two plans that have no interface in common. */
#define IFACE_SLOTS (2 * CONFIG_MAX_IFACES)
#define VLAN_IDS 4096

enum route_type {
	/* These have one target each, whose index is the type. */
	ROUTE_NONE,
	ROUTE_LOCAL,
	ROUTE_NOT_UNICAST,
	ROUTE_MARTIAN,
	ROUTE_BLACKHOLE,
	ROUTE_PROHIBIT,
	/* These forward. */
	ROUTE_CONNECTED,
	ROUTE_NEXT_HOP,
	ROUTE_MULTIPATH,
};

#define FIRST_HOP_TARGET ROUTE_CONNECTED

/* Where a route leads. A next hop's target has the same index as its adjacency. */
struct route_target {
	struct neighbor_key key; /* a next hop, or a subnet's interface */
	uint8_t type; /* enum route_type */
	bool watched; /* a next hop of some multipath route */
	uint16_t other_side; /* a subnet's second interface, or else its only one */
	const struct config_hop_set *hops; /* multipath */
};

/* A trie's value is an index into the adjacencies, times 256, plus a mask for the last byte. */
#define ROUTE_VALUE_SHIFT 8
#define ROUTE_HOST_MASK 0xffu

struct route_table {
	struct trie ipv4;
	struct trie ipv6;
	const char *name;
	/* The trie is right for IPv4 addresses whose first byte is below this, but for 0 and 127.
	 */
	uint32_t ipv4_limit;
};

struct plan_port {
	struct port *port; /* NULL if the plan does not use it */
	const struct iface *first;
	const struct iface *untagged;
	const struct iface **vlans; /* by ID; NULL if it has none */
};

struct plan {
	const struct config *config; /* with what is mirrored from the kernel */
	/*
	 * One for each target, of which only the next hops' are ever ready. Then blocks of 256, for
	 * the hosts of IPv4 subnets.
	 */
	struct adjacency *adjacencies;
	struct route_target *targets; /* the next hops among them are sorted by key */
	uint32_t target_count;
	uint32_t hop_count;
	uint32_t first_block; /* its index among the adjacencies */
	uint32_t *block_targets;
	uint32_t *hop_targets; /* for each of the config's next hops */
	struct route_table tables[CONFIG_MAX_TABLES];
	struct plan_port ports[CONFIG_MAX_PORTS]; /* by the port's index */
	struct iface *listed[CONFIG_MAX_IFACES]; /* in the config's order */
	struct iface ifaces[IFACE_SLOTS];
	struct source_ranges sources[IFACE_SLOTS]; /* by the interface's index */
	const struct config *written; /* as the file has it */
	struct merger *merger; /* holds the config; NULL if that is the written one */
	struct plan *original; /* of a copy, which shares all that stands before the ports */
};

/*
 * Builds all but the ports, which plan_attach() adds. Interfaces that the previous plan has too
 * keep their index, and no other takes one of its indexes. Logs the cause if it returns NULL.
 */
struct plan *plan_create(const struct config *written, const struct mirror *mirror,
			 const struct plan *previous);
void plan_free(struct plan *plan);

/* Gives the interfaces on one of the config's ports that port. Returns 0 or -ENOMEM. */
int plan_attach(struct plan *plan, unsigned int config_port, struct port *port);

/* In any letter case. NULL if there is none. */
const struct iface *plan_find_iface(const struct plan *plan, const char *name);

/* The first interface of a table that has this address, or NULL. */
const struct iface *plan_find_owner(const struct plan *plan, const struct route_table *table,
				    const struct ip_addr *addr);

/* Finds a neighbour's adjacencies. False if the plan can have no such neighbour. */
bool plan_place_neighbor(const struct plan *plan, const struct neighbor_key *key,
			 struct neighbor_place *place);

#endif /* FWD_TABLES_PLAN_H */
