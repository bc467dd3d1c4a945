/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/slow_path.h"

#include "datapath/icmp.h"
#include "datapath/ipv4.h"
#include "datapath/link.h"
#include "datapath/resolver.h"

/* Drops a packet and answers it with an ICMP error. */
static void
reject(struct worker *worker, struct worker_iface *where, struct rte_mbuf *m, enum drop reason,
       struct icmp_error error)
{
	icmp_send_error(worker, where->iface->routes, m, error);
	worker_drop(where, m, reason);
}

static struct icmp_error
unreachable(uint8_t code)
{
	return (struct icmp_error){.type = ICMP_DEST_UNREACH, .code = code};
}

void
slow_path_unreachable(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
		      enum drop reason)
{
	reject(worker, out, m, reason, unreachable(ICMP_HOST_UNREACH));
}

void
slow_path_deliver(struct worker *worker, struct adjacency *adj, uint16_t mtu, struct rte_mbuf *m)
{
	struct worker_iface *out = &worker->ifaces[adj->iface];

	if (mtu == 0)
		slow_path_unreachable(worker, out, m, DROP_LINK_DOWN);
	else if (m->data_len <= mtu)
		link_send(worker, out, m, RTE_ETHER_TYPE_IPV4, adjacency_use(adj));
	else if (ipv4_header(m)->fragment_offset & RTE_BE16(RTE_IPV4_HDR_DF_FLAG))
		reject(worker, out, m, DROP_TOO_BIG,
		       (struct icmp_error){ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, mtu});
	else
		worker_drop(out, m, DROP_NEEDS_FRAGMENTING);
}

void
slow_path_output(struct worker *worker, const struct next_hop_group *group, struct rte_mbuf *m)
{
	const struct ip_addr destination = ip_addr_v4(ipv4_header(m)->dst_addr);
	const struct neighbor_key key = route_neighbor(group, &destination);
	struct worker_iface *out = &worker->ifaces[key.iface];
	struct adjacency *adj = group->hashed
					? neighbor_adjacency(worker->gateway->neighbors, &key)
					: route_adjacency(group, rte_be_to_cpu_32(destination.v4));
	uint16_t mtu = adj != NULL ? adjacency_mtu(adj) : 0;

	if (mtu != 0)
		slow_path_deliver(worker, adj, mtu, m);
	else if (!iface_is_up(out->iface))
		slow_path_unreachable(worker, out, m, DROP_LINK_DOWN);
	else
		resolver_submit_unresolved(worker, &key, m);
}

static void
receive_locally(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const struct rte_ipv4_hdr *ip = ipv4_header(m);
	bool has_ports = ip->next_proto_id == IPPROTO_UDP || ip->next_proto_id == IPPROTO_TCP;

	if (ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK))
		worker_drop(in, m, DROP_LOCAL_FRAGMENT);
	else if (ip->next_proto_id == IPPROTO_ICMP)
		icmp_receive(worker, in, m);
	else
		reject(worker, in, m, DROP_LOCAL_NO_SERVICE,
		       unreachable(has_ports ? ICMP_PORT_UNREACH : ICMP_PROT_UNREACH));
}

void
slow_path_route(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	struct rte_ipv4_hdr *ip = ipv4_header(m);
	const struct ip_addr destination = ip_addr_v4(ip->dst_addr);
	const struct next_hop_group *group = route_lookup(in->iface->routes, &destination);

	switch ((enum route_type)group->type) {
	case ROUTE_NONE:
		reject(worker, in, m, DROP_NO_ROUTE, unreachable(ICMP_NET_UNREACH));
		break;
	case ROUTE_MARTIAN:
		worker_drop(in, m, DROP_MARTIAN_DESTINATION);
		break;
	case ROUTE_NOT_UNICAST:
		worker_drop(in, m, DROP_NOT_UNICAST);
		break;
	case ROUTE_LOCAL:
		receive_locally(worker, in, m);
		break;
	case ROUTE_CONNECTED:
	case ROUTE_STATIC:
		if (ip->time_to_live <= 1) {
			reject(worker, in, m, DROP_TTL_EXCEEDED,
			       (struct icmp_error){.type = ICMP_TIME_EXCEEDED,
						   .code = ICMP_EXC_TTL});
			break;
		}
		ipv4_decrement_ttl(ip);
		slow_path_output(worker, group, m);
		break;
	}
}

static enum drop
check_frame(const struct worker *worker, const struct worker_iface *in, const struct rte_mbuf *m)
{
	const uint16_t offset = link_header_size(in->is_ipoib);
	bool for_us;

	/* An mbuf has room for the largest MTU, so only an oversize frame is chained. */
	if (m->nb_segs > 1)
		return DROP_FRAME_TOO_LONG;
	if (m->data_len < offset)
		return DROP_FRAME_TOO_SHORT;
	for_us = link_is_for_us(worker, in, m, in->is_ipoib);
	if (!for_us && !in->is_ipoib &&
	    rte_is_unicast_ether_addr(rte_pktmbuf_mtod(m, const struct rte_ether_addr *)))
		return DROP_OTHER_HOST;
	switch (rte_be_to_cpu_16(link_ether_type(m, in->is_ipoib))) {
	case RTE_ETHER_TYPE_ARP:
		return DROP_NONE;
	case RTE_ETHER_TYPE_IPV4:
		if (!for_us)
			return DROP_NOT_UNICAST;
		return ipv4_check(rte_pktmbuf_mtod_offset(m, const struct rte_ipv4_hdr *, offset),
				  m->data_len - offset);
	default:
		return DROP_UNKNOWN_ETHERTYPE;
	}
}

void
slow_path_frame(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	enum drop fault = check_frame(worker, in, m);

	if (fault != DROP_NONE) {
		worker_drop(in, m, fault);
	} else if (link_ether_type(m, in->is_ipoib) == RTE_BE16(RTE_ETHER_TYPE_ARP)) {
		rte_pktmbuf_adj(m, link_header_size(in->is_ipoib));
		resolver_submit_arp(worker, in->iface->index, m);
	} else {
		ipv4_unframe(m, link_header_size(in->is_ipoib));
		slow_path_route(worker, in, m);
	}
}
