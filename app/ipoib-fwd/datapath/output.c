/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/output.h"

#include <time.h>

#include <rte_ip_frag.h>

#include "datapath/icmp.h"
#include "datapath/next_hop.h"
#include "datapath/packet.h"
#include "datapath/transmit.h"
#include "resolver/resolver.h"
#include "wire/tcp.h"

/* The largest packet at the smallest MTU. One with options as well may be refused. */
#define MAX_FRAGMENTS (UINT16_MAX / (RTE_ETHER_MIN_MTU - sizeof(struct rte_ipv4_hdr)) + 1)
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

static void
fragment(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m, uint16_t mtu,
	 uint64_t target)
{
	struct rte_mempool *pool = out->tx->port->pool;
	const uint16_t room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;
	const struct rte_ipv4_hdr *ip = ipv4_header(m);
	uint32_t start = RTE_IPV4_HDR_OFFSET_UNITS *
			 (rte_be_to_cpu_16(ip->fragment_offset) & RTE_IPV4_HDR_OFFSET_MASK);
	struct rte_mbuf *pieces[MAX_FRAGMENTS];
	int count = -EINVAL;

	/* Past that, the offsets would run over into the flags. */
	if (start + m->pkt_len <= UINT16_MAX)
		count = rte_ipv4_fragment_copy_nonseg_packet(m, pieces, RTE_DIM(pieces),
							     RTE_MIN(mtu, room), pool);
	if (count < 0) {
		worker_drop(out, m, count == -ENOMEM ? DROP_NO_MBUF : DROP_NEEDS_FRAGMENTING);
		return;
	}
	rte_pktmbuf_free(m);
	worker_count(out, COUNT_FRAGMENTED);
	for (int i = 0; i < count; i++) {
		ipv4_seal(ipv4_header(pieces[i]));
		worker_count(out, COUNT_FRAGMENTS_SENT);
		transmit_packet(worker, out, pieces[i], RTE_ETHER_TYPE_IPV4, target);
	}
}

/* The MTU of the way back to a packet's source, as far as it is known. */
static uint16_t
return_mtu(const struct worker *worker, const struct iface *out, const struct rte_mbuf *m)
{
	const struct ip_addr source = packet_source(m);
	const struct route_target *back = route_lookup(worker->plan, out->routes, &source);
	struct neighbor_key key;
	struct adjacency *adj;

	if (!route_forwards(back))
		return UINT16_MAX;
	if (back->type == ROUTE_MULTIPATH)
		back = route_hop(worker->plan, back->hops, 0);
	key = (struct neighbor_key){back->type == ROUTE_CONNECTED ? source : back->key.addr,
				    back->key.iface};
	adj = next_hop_find(worker, &key);
	return adj != NULL ? adjacency_mtu(adj) : iface_mtu(&worker->plan->ifaces[key.iface]);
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
record_hop(const struct iface *out, struct rte_mbuf *m)
{
	const struct ip_addr destination = packet_destination(m);
	const struct ip_addr *own = iface_source_for(out, &destination);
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
		icmp_reject(worker, out, m, DROP_LINK_DOWN, ICMP_ERROR_NO_HOST, 0);
		return;
	}
	if (m->pkt_len > mtu &&
	    (is_ipv6 || (ipv4_header(m)->fragment_offset & RTE_BE16(RTE_IPV4_HDR_DF_FLAG)) != 0)) {
		icmp_reject(worker, out, m, DROP_TOO_BIG, ICMP_ERROR_TOO_BIG, mtu);
		return;
	}
	adjacency_mark_used(adj);
	if (worker->plan->config->mss_ceiling != 0)
		clamp_mss(worker, out, m, mtu);
	if (!is_ipv6 && ipv4_has_options(ipv4_header(m)))
		record_hop(out->iface, m);
	if (m->pkt_len > mtu)
		fragment(worker, out, m, mtu, target);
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
		icmp_reject(worker, out, m, DROP_LINK_DOWN, ICMP_ERROR_NO_HOST, 0);
	else
		resolver_submit_unresolved(worker, &hop->key, m);
}

/* An unknown host in a subnet with two sides is sought on each that the packet did not come from.
 */
void
output_route(struct worker *worker, const struct worker_iface *from,
	     const struct route_target *target, struct rte_mbuf *m)
{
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
	if (from != NULL && from->barred == &worker->ifaces[hop.key.iface])
		icmp_reject(worker, &worker->ifaces[hop.key.iface], m, DROP_RELAY_REFUSED,
			    ICMP_ERROR_PROHIBITED, 0);
	else
		send_to(worker, &hop, m);
}

void
output_own(struct worker *worker, struct worker_iface *scope, struct rte_mbuf *m)
{
	struct next_hop on_link = {{packet_destination(m), scope->iface->index}, NULL};
	const struct route_target *target =
		route_lookup(worker->plan, scope->iface->routes, &on_link.key.addr);

	if (ip_is_link_local(&on_link.key.addr)) {
		on_link.adjacency = next_hop_find(worker, &on_link.key);
		send_to(worker, &on_link, m);
	} else if (route_forwards(target)) {
		output_route(worker, NULL, target, m);
	} else {
		worker_drop(scope, m,
			    target->type == ROUTE_NONE ? DROP_NO_ROUTE : DROP_MARTIAN_SOURCE);
	}
}
