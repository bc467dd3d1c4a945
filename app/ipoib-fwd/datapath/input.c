/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/input.h"

#include "datapath/icmp.h"
#include "datapath/link.h"
#include "datapath/output.h"
#include "datapath/packet.h"
#include "resolver/resolver.h"

void
input_transit(struct worker *worker, struct worker_iface *in, const struct route_target *target,
	      struct rte_mbuf *m)
{
	if (!route_forwards(target)) {
		output_route(worker, target, m);
		return;
	}
	if (packet_hop_limit(m) <= 1) {
		icmp_reject(worker, in, m, DROP_TTL_EXCEEDED, ERROR_TIME_EXCEEDED, 0);
		return;
	}
	if (packet_is_ipv6(m))
		ipv6_header(m)->hop_limit--;
	else
		ipv4_decrement_ttl(ipv4_header(m));
	output_route(worker, target, m);
}

bool
input_accept_source(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
		    bool is_forwarded)
{
	const struct ip_addr source = packet_source(m);
	const enum drop fault = source_check(worker->plan, in->iface, &source, is_forwarded);

	if (fault == DROP_BEYOND_SCOPE)
		icmp_reject(worker, in, m, fault, ERROR_BEYOND_SCOPE, 0);
	else if (fault != DROP_NONE)
		worker_drop(in, m, fault);
	return fault == DROP_NONE;
}

static enum drop
check_frame(const struct worker *worker, const struct iface *iface, const struct rte_mbuf *m,
	    bool *link_group)
{
	const struct rte_ether_addr *destination =
		rte_pktmbuf_mtod(m, const struct rte_ether_addr *);
	const bool is_ipoib = iface->framing == FRAMING_IPOIB;

	if (m->data_len < link_received_size(is_ipoib))
		return DROP_FRAME_TOO_SHORT;
	if (m->pkt_len - link_received_size(is_ipoib) > UINT16_MAX)
		return DROP_FRAME_TOO_LONG;
	if (is_ipoib) {
		*link_group = (m->ol_flags & worker->ipoib_layout.rx_multicast) != 0;
		return DROP_NONE;
	}
	/* The port has taken off the tag of a VLAN that is none of ours. */
	if ((m->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0)
		return DROP_UNKNOWN_ETHERTYPE;
	*link_group = rte_is_multicast_ether_addr(destination);
	return *link_group || rte_is_same_ether_addr(destination, &iface->port->mac)
		       ? DROP_NONE
		       : DROP_OTHER_HOST;
}

void
input_frame(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const bool is_ipoib = in->iface->framing == FRAMING_IPOIB;
	bool link_group = false;
	enum drop fault = check_frame(worker, in->iface, m, &link_group);
	uint16_t ether_type;

	if (fault != DROP_NONE) {
		worker_drop(in, m, fault);
		return;
	}
	ether_type = rte_be_to_cpu_16(link_ether_type(m, is_ipoib));
	rte_pktmbuf_adj(m, link_received_size(is_ipoib));
	packet_set_origin(m, ORIGIN_PORT, in->iface->index);
	if (ether_type == RTE_ETHER_TYPE_ARP)
		resolver_submit_message(worker, in, JOB_ARP, m);
	else if (ether_type == RTE_ETHER_TYPE_IPV4)
		input_ipv4(worker, in, m, link_group);
	else if (ether_type == RTE_ETHER_TYPE_IPV6 && in->iface->has_ipv6)
		input_ipv6(worker, in, m, link_group);
	else
		worker_drop(in, m, DROP_UNKNOWN_ETHERTYPE);
}
