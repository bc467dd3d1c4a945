/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/next_hop.h"

#include <math.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <rte_hash_crc.h>

#include "datapath/packet.h"
#include "tables/neighbor_index.h"

#define FLOW_LABEL_MASK 0xfffff

/* A CRC is linear, so that neighbouring ports would all fall on the same side without this. */
static uint32_t
scramble(uint32_t value)
{
	value = (value ^ value >> 16) * 0x9e3779b1;
	return (value ^ value >> 15) * 0x9e3779b1;
}

static bool
has_ports(const struct ip_payload *payload, uint32_t readable)
{
	return payload->offset != 0 && payload->offset + 2 * sizeof(rte_be16_t) <= readable &&
	       (payload->protocol == IPPROTO_TCP || payload->protocol == IPPROTO_UDP ||
		payload->protocol == IPPROTO_SCTP);
}

/* The header that an ICMP error quotes, if that came from the error's destination. Else NULL. */
static const uint8_t *
quoted_header(const uint8_t *header, const struct ip_payload *payload, uint32_t readable)
{
	const bool is_ipv6 = ip_version(header) == VERSION_IPV6;
	const size_t size = is_ipv6 ? sizeof(struct ipv6_header) : sizeof(struct rte_ipv4_hdr);
	const uint8_t *quoted = header + payload->offset + ICMP_MINLEN;
	struct ip_addr sender, destination;
	uint8_t type;

	if (payload->protocol != (is_ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP) ||
	    payload->is_fragment || payload->offset == 0 ||
	    payload->offset + ICMP_MINLEN + size > readable)
		return NULL;
	type = header[payload->offset];
	if ((is_ipv6 ? (type & ICMP6_INFOMSG_MASK) != 0 : ICMP_INFOTYPE(type)) ||
	    ip_version(quoted) != ip_version(header))
		return NULL;
	sender = header_source(quoted);
	destination = header_destination(header);
	return ip_addr_equal(&sender, &destination) ? quoted : NULL;
}

static uint32_t
hash_of(struct ip_addr source, struct ip_addr destination, uint32_t ports)
{
	const unsigned int words = ip_bits(&source) / BITS_IN_IPV4;
	uint32_t hash = scramble(ports);

	for (unsigned int i = 0; i < words; i++)
		hash = rte_hash_crc_8byte((uint64_t)source.words[i] << 32 | destination.words[i],
					  hash);
	return hash;
}

/*
 * Several hosts may share an address behind the next hops. An error must reach the one that sent
 * the packet in it, so it goes the way of that flow's other direction.
 */
static uint32_t
reverse_flow_hash(const uint8_t *quoted, uint32_t readable)
{
	const struct ip_payload payload = ip_payload_of(quoted, readable);
	uint32_t ports = 0;

	if (has_ports(&payload, readable))
		memcpy(&ports, quoted + payload.offset, sizeof(ports));
	return hash_of(header_destination(quoted), header_source(quoted),
		       ports << 16 | ports >> 16);
}

/* Fragments have no ports but in the first, so all of them go by their addresses. */
static uint32_t
flow_hash(const uint8_t *header, uint32_t readable)
{
	const struct ip_payload payload = ip_payload_of(header, readable);
	const uint8_t *quoted = quoted_header(header, &payload, readable);
	uint32_t flow = 0;

	if (unlikely(quoted != NULL))
		return reverse_flow_hash(quoted, readable - (quoted - header));
	if (!payload.is_fragment && has_ports(&payload, readable))
		memcpy(&flow, header + payload.offset, sizeof(flow));
	else if (ip_version(header) == VERSION_IPV6 && payload.protocol != IPPROTO_ICMPV6)
		flow = ((const struct ipv6_header *)header)->version_class_flow &
		       RTE_BE32(FLOW_LABEL_MASK);
	return hash_of(header_source(header), header_destination(header), flow);
}

bool
next_hop_is_alive(const struct plan *plan, const struct route_target *hop)
{
	return adjacency_mtu(&plan->adjacencies[hop - plan->targets]) != 0 &&
	       iface_is_up(&plan->ifaces[hop->key.iface]);
}

/* The highest of as many draws as a next hop has weight, without making them all. */
static uint32_t
weigh(uint32_t draw, unsigned int weight)
{
	return pow(draw / (double)UINT32_MAX, 1.0 / weight) * UINT32_MAX;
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

		if (set->weights[i] != 0)
			draw = weigh(draw, set->weights[i] + 1);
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
