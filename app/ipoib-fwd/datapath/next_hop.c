/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/next_hop.h"

#include <rte_hash_crc.h>

#include "datapath/packet.h"
#include "tables/neighbor_index.h"

#define IPV6_FLOW_LABEL_MASK 0xfffff

/* A CRC is linear, so that neighbouring ports would all fall on the same side without this. */
static uint32_t
scramble(uint32_t value)
{
	value = (value ^ value >> 16) * 0x9e3779b1;
	return (value ^ value >> 15) * 0x9e3779b1;
}

/* Fragments have no ports but in the first, so all of them go by their addresses. */
static uint32_t
flow_hash(const uint8_t *header, uint32_t readable)
{
	const struct ip_payload payload = ip_payload_of(header, readable);
	const struct ipv6_header *ipv6 = (const struct ipv6_header *)header;
	uint64_t addresses[4];
	bool is_ipv6 = ip_version(header) == IP_VERSION_6;
	uint32_t flow = is_ipv6 ? ipv6->version_class_flow & RTE_BE32(IPV6_FLOW_LABEL_MASK) : 0;

	if (!payload.is_fragment && payload.offset != 0 &&
	    payload.offset + sizeof(flow) <= readable &&
	    (payload.protocol == IPPROTO_TCP || payload.protocol == IPPROTO_UDP ||
	     payload.protocol == IPPROTO_SCTP))
		memcpy(&flow, header + payload.offset, sizeof(flow));
	if (is_ipv6)
		memcpy(addresses, header + offsetof(struct ipv6_header, source), sizeof(addresses));
	else
		memcpy(addresses, header + offsetof(struct rte_ipv4_hdr, src_addr),
		       sizeof(addresses[0]));
	return rte_hash_crc(addresses, is_ipv6 ? sizeof(addresses) : sizeof(addresses[0]),
			    scramble(flow));
}

bool
next_hop_is_alive(const struct plan *plan, const struct route_target *hop)
{
	return adjacency_mtu(&plan->adjacencies[hop - plan->targets]) != 0 &&
	       iface_is_up(&plan->ifaces[hop->key.iface]);
}

/*
 * Each next hop draws a number from the flow and its own address, and the highest live one wins.
 * So a flow moves only when its own next hop dies or is removed, or to one that is new.
 */
static const struct route_target *
choose_path(const struct plan *plan, const struct config_hop_set *set, uint32_t flow)
{
	const struct route_target *best = route_hop(plan, set, 0);
	uint64_t best_draw = 0;

	for (unsigned int i = 0; i < set->count; i++) {
		const struct route_target *hop = route_hop(plan, set, i);
		const rte_be32_t *via = hop->key.addr.words;
		uint64_t draw = scramble(
			flow ^ scramble(via[0] + via[1] + via[2] + via[3] + hop->key.iface));

		draw |= (uint64_t)next_hop_is_alive(plan, hop) << 32;
		if (draw >= best_draw) {
			best_draw = draw;
			best = hop;
		}
	}
	return best;
}

struct adjacency *
next_hop_find(const struct worker *worker, const struct neighbor_key *key)
{
	struct adjacency *adj = neighbor_adjacency(worker->neighbors, key);

	return adj != NULL && adjacency_mtu(adj) != 0 ? adj : NULL;
}

static struct next_hop
choose_host(const struct worker *worker, const struct route_target *subnet, struct ip_addr host)
{
	struct next_hop first = {{host, subnet->key.iface}, NULL},
			second = {{host, subnet->other_side}, NULL};

	first.adjacency = next_hop_find(worker, &first.key);
	if (first.adjacency == NULL && second.key.iface != first.key.iface)
		second.adjacency = next_hop_find(worker, &second.key);
	return second.adjacency != NULL ? second : first;
}

struct next_hop
next_hop_choose(const struct worker *worker, const struct route_target *target, const void *header,
		uint32_t readable)
{
	const struct plan *plan = worker->plan;
	struct adjacency *adj;

	if (target->type == ROUTE_CONNECTED)
		return choose_host(worker, target, header_destination(header));
	if (target->type == ROUTE_MULTIPATH)
		target = choose_path(plan, target->hops, flow_hash(header, readable));
	adj = &plan->adjacencies[target - plan->targets];
	/* While a new plan is being installed, neighbours no longer reach the old one. */
	return (struct next_hop){
		target->key, adjacency_mtu(adj) != 0 ? adj : next_hop_find(worker, &target->key)};
}

struct adjacency *
next_hop_adjacency(const struct worker *worker, const struct route_table *table, const void *header,
		   uint32_t readable)
{
	const struct ip_addr destination = header_destination(header);
	const struct route_target *target = route_match(worker->plan, table, &destination);

	return route_forwards(target) ? next_hop_choose(worker, target, header, readable).adjacency
				      : NULL;
}
