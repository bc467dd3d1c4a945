/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/output.h"

#include <time.h>

#include "datapath/fragment.h"
#include "datapath/icmp.h"
#include "datapath/next_hop.h"
#include "datapath/relay.h"
#include "datapath/transmit.h"
#include "resolver/resolver.h"
#include "wire/tcp.h"

#define SECONDS_PER_DAY 86400

void
output_write_ipv4_header(struct worker *worker, struct rte_mbuf *m, rte_be32_t source,
			 rte_be32_t destination, uint8_t protocol, uint8_t tos)
{
	/* Lcores count in steps, so that no two give out the same identification at once. */
	uint16_t id = worker->next_ip_id++ * worker->gateway->worker_count + worker->index;

	*ipv4_header(m) = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.type_of_service = tos,
		.total_length = rte_cpu_to_be_16(m->pkt_len),
		.packet_id = rte_cpu_to_be_16(id),
		.time_to_live = IPDEFTTL,
		.next_proto_id = protocol,
		.src_addr = source,
		.dst_addr = destination,
	};
	ipv4_seal(ipv4_header(m));
}

/* The MTU of the narrowest way back to a packet's source, as far as it is known. */
static uint16_t
return_mtu(const struct worker *worker, const struct iface *out, const struct rte_mbuf *m)
{
	const struct plan *plan = worker->plan;
	const struct ip_addr source = packet_source(m);
	struct neighbor_key keys[CONFIG_MAX_ROUTE_HOPS];
	const unsigned int count =
		route_neighbors(plan, route_lookup(plan, out->routes, &source), &source, keys);
	uint16_t resolved = UINT16_MAX, others = UINT16_MAX;

	for (const struct neighbor_key *key = keys; key < keys + count; key++) {
		const struct adjacency *adj = next_hop_find(worker, key);

		if (adj != NULL)
			resolved = RTE_MIN(resolved, adjacency_mtu(adj));
		else if (iface_is_up(&plan->ifaces[key->iface]))
			others = RTE_MIN(others, iface_mtu(&plan->ifaces[key->iface]));
	}
	return resolved != UINT16_MAX ? resolved : others;
}

static void
clamp_mss(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m, uint16_t mtu)
{
	const struct ip_payload payload = packet_payload(m);
	const uint16_t headers =
		sizeof(struct rte_tcp_hdr) +
		(packet_is_ipv6(m) ? sizeof(struct ipv6_header) : sizeof(struct rte_ipv4_hdr));
	uint8_t *segment = packet_bytes(m, payload.offset);
	uint16_t back;

	if (payload.protocol != IPPROTO_TCP || payload.offset == 0 ||
	    !tcp_is_syn(segment, m->data_len - payload.offset))
		return;
	back = return_mtu(worker, out->iface, m);
	if (back > headers)
		mtu = RTE_MIN(mtu, back);
	if (tcp_clamp_mss(segment, m->data_len - payload.offset,
			  RTE_MIN((uint32_t)(mtu - headers), worker->plan->config->mss_ceiling)))
		worker_count(out, COUNT_MSS_CLAMPED);
}

static void
record_hop(const struct plan *plan, const struct iface *out, struct rte_mbuf *m)
{
	const struct ip_addr destination = packet_destination(m);
	const struct ip_addr *own = icmp_source_for(plan, out, &destination);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (own != NULL)
		ipv4_record_hop(ipv4_header(m), own->v4,
				now.tv_sec % SECONDS_PER_DAY * MS_PER_S +
					now.tv_nsec / (NS_PER_S / MS_PER_S));
}

void
output_deliver(struct worker *worker, struct worker_iface *out, struct adjacency *adj,
	       struct rte_mbuf *m)
{
	const uint16_t mtu = adjacency_mtu(adj);
	const uint64_t target = adjacency_target(adj);
	const bool is_ipv6 = packet_is_ipv6(m);

	if (mtu == 0 || out->tx == NULL) {
		icmp_reject(worker, out, m, DROP_LINK_DOWN, ERROR_NO_HOST, 0);
		return;
	}
	if (!relay_admit(worker, out, adj, m))
		return;
	if (m->pkt_len > mtu && !fragment_is_allowed(m)) {
		icmp_reject(worker, out, m, DROP_TOO_BIG, ERROR_TOO_BIG, mtu);
		return;
	}
	adjacency_mark_used(adj);
	if (worker->plan->config->mss_ceiling != 0)
		clamp_mss(worker, out, m, mtu);
	if (!is_ipv6 && ipv4_has_options(ipv4_header(m)))
		record_hop(worker->plan, out->iface, m);
	if (m->pkt_len > mtu)
		fragment_and_send(worker, out, m, mtu, target);
	else
		transmit_packet(worker, out, m, is_ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4,
				target);
}

static void
send_to(struct worker *worker, const struct next_hop *hop, struct rte_mbuf *m)
{
	struct worker_iface *out = &worker->ifaces[hop->key.iface];

	if (hop->adjacency != NULL)
		output_deliver(worker, out, hop->adjacency, m);
	else if (!iface_is_up(out->iface))
		icmp_reject(worker, out, m, DROP_LINK_DOWN, ERROR_NO_HOST, 0);
	else
		resolver_submit_unresolved(worker, &hop->key, m);
}

static void
refuse(struct worker *worker, const struct route_target *target, struct rte_mbuf *m)
{
	struct worker_iface *from = &worker->ifaces[packet_iface(m)];

	switch (target->type) {
	case ROUTE_NONE:
		icmp_reject(worker, from, m, DROP_NO_ROUTE, ERROR_NO_ROUTE, 0);
		break;
	case ROUTE_PROHIBIT:
		icmp_reject(worker, from, m, DROP_ROUTE_PROHIBITED, ERROR_PROHIBITED, 0);
		break;
	case ROUTE_BLACKHOLE:
		worker_drop(from, m, DROP_ROUTE_BLACKHOLE);
		break;
	case ROUTE_NOT_UNICAST:
		worker_drop(from, m, DROP_NOT_UNICAST);
		break;
	default:
		worker_drop(from, m, DROP_MARTIAN_DESTINATION);
	}
}

/* An unknown host in a subnet with two sides is sought on each that the packet did not come from.
 */
static void
forward(struct worker *worker, const struct route_target *target, struct rte_mbuf *m)
{
	const struct worker_iface *from =
		packet_origin(m) == ORIGIN_PORT ? &worker->ifaces[packet_iface(m)] : NULL;
	struct next_hop hop = next_hop_choose(worker, target, ipv4_header(m), m->data_len);

	if (hop.adjacency == NULL && target->type == ROUTE_CONNECTED &&
	    target->other_side != hop.key.iface) {
		const struct next_hop other = {{hop.key.addr, target->other_side}, NULL};
		struct worker_iface *side = &worker->ifaces[other.key.iface];

		if (from == &worker->ifaces[hop.key.iface]) {
			hop = other;
		} else if (from != side && iface_is_up(side->iface)) {
			struct rte_mbuf *copy = rte_pktmbuf_copy(m, m->pool, 0, UINT32_MAX);

			if (copy != NULL)
				send_to(worker, &other, copy);
		}
	}
	if (from == &worker->ifaces[hop.key.iface] && from->iface->config->relay == RELAY_NO)
		icmp_reject(worker, &worker->ifaces[hop.key.iface], m, DROP_RELAY_REFUSED,
			    ERROR_PROHIBITED, 0);
	else
		send_to(worker, &hop, m);
}

void
output_route(struct worker *worker, const struct route_target *target, struct rte_mbuf *m)
{
	if (route_forwards(target))
		forward(worker, target, m);
	else
		refuse(worker, target, m);
}

void
output_own(struct worker *worker, struct worker_iface *scope, enum origin origin,
	   struct rte_mbuf *m)
{
	struct next_hop on_link = {{packet_destination(m), scope->iface->index}, NULL};

	packet_set_origin(m, origin, scope->iface->index);
	if (ip_is_link_local(&on_link.key.addr)) {
		on_link.adjacency = next_hop_find(worker, &on_link.key);
		send_to(worker, &on_link, m);
	} else {
		output_route(worker,
			     route_lookup(worker->plan, scope->iface->routes, &on_link.key.addr),
			     m);
	}
}
