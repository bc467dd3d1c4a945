/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/dhcp_relay.h"
#include "datapath/host_path.h"
#include "datapath/icmp.h"
#include "datapath/input.h"
#include "datapath/packet.h"

static void
receive_locally(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const struct rte_ipv4_hdr *ip = ipv4_header(m);
	bool has_ports = ip->next_proto_id == IPPROTO_UDP || ip->next_proto_id == IPPROTO_TCP;

	if (host_path_take(worker, in, m))
		return;
	if (ipv4_is_fragment(ip))
		icmp_receive_fragment(worker, in, m);
	else if (ip->next_proto_id == IPPROTO_ICMP)
		icmp_receive(worker, in, m, rte_ipv4_hdr_len(ip));
	else
		icmp_reject(worker, in, m, DROP_LOCAL_NO_SERVICE,
			    has_ports ? ERROR_NO_PORT : ERROR_NO_PROTOCOL, 0);
}

/* Returns false if it has dropped the packet. */
static bool
accept_options(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	uint8_t offset = 0;
	enum drop fault = ipv4_check_options(ipv4_header(m), &offset);

	if (fault == DROP_IP_SOURCE_ROUTE)
		icmp_reject(worker, in, m, fault, ERROR_SOURCE_ROUTE, 0);
	else if (fault != DROP_NONE)
		icmp_reject(worker, in, m, fault, ERROR_BAD_HEADER, offset);
	return fault == DROP_NONE;
}

void
input_ipv4(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m, bool link_group)
{
	const struct rte_ipv4_hdr *ip = ipv4_header(m);
	enum drop fault = ipv4_check(ip, m->data_len, m->pkt_len);
	const struct route_target *target;
	struct ip_addr destination;
	bool is_dhcp, is_kernels;

	if (fault != DROP_NONE) {
		worker_drop(in, m, fault);
		return;
	}
	packet_trim(m, rte_be_to_cpu_16(ip->total_length));
	destination = packet_destination(m);
	target = route_lookup(worker->plan, in->iface->routes, &destination);
	is_dhcp = (target->type == ROUTE_LOCAL || target->type == ROUTE_NOT_UNICAST) &&
		  dhcp_relay_wants(in->iface, m);
	is_kernels = host_path_wants_group(in->iface, &destination);
	if (link_group && !is_dhcp && !is_kernels) {
		worker_drop(in, m, DROP_NOT_UNICAST);
		return;
	}
	/* A DHCP client has no address yet. */
	if ((!is_dhcp || ip->src_addr != INADDR_ANY) &&
	    !input_accept_source(worker, in, m, route_forwards(target)))
		return;
	if (is_dhcp)
		dhcp_relay_take(worker, in, m);
	else if (is_kernels)
		host_path_take_group(worker, in, m);
	else if (!accept_options(worker, in, m))
		return;
	else if (target->type == ROUTE_LOCAL)
		receive_locally(worker, in, m);
	else
		input_transit(worker, in, target, m);
}
