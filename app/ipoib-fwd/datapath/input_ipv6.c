/* SPDX-License-Identifier: BSD-3-Clause */

/* Extension headers are read only in packets for the gateway, as RFC 8200 lets a router do. */

#include <netinet/icmp6.h>

#include "datapath/host_path.h"
#include "datapath/icmp.h"
#include "datapath/input.h"
#include "datapath/packet.h"
#include "resolver/resolver.h"

/* The ICMPv6 type, or 0 for anything else. */
static uint8_t
message_type(const struct rte_mbuf *m, const struct ip_payload *payload)
{
	if (payload->protocol != IPPROTO_ICMPV6 || payload->is_fragment || payload->offset == 0 ||
	    payload->offset >= m->data_len)
		return 0;
	return *packet_bytes(m, payload->offset);
}

static void
object(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
       const struct ip_payload *payload)
{
	static const enum icmp_error errors[] = {
		[ICMP6_PARAMPROB_HEADER] = ERROR_BAD_HEADER,
		[ICMP6_PARAMPROB_NEXTHEADER] = ERROR_NO_PROTOCOL,
		[ICMP6_PARAMPROB_OPTION] = ERROR_UNKNOWN_OPTION,
	};

	if (payload->objection_offset == 0 || payload->objection_code < 0)
		worker_drop(in, m, DROP_IPV6_BAD_EXTENSION);
	else
		icmp_reject(worker, in, m, DROP_IPV6_BAD_EXTENSION, errors[payload->objection_code],
			    payload->objection_offset);
}

static void
receive_locally(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
		const struct ip_payload *payload)
{
	if (host_path_take(worker, in, m))
		return;
	if (payload->is_fragment)
		icmp_receive_fragment(worker, in, m);
	else if (payload->offset == 0 || payload->objection_offset != 0)
		object(worker, in, m, payload);
	else if (payload->protocol == IPPROTO_ICMPV6)
		icmp_receive(worker, in, m, payload->offset);
	else if (payload->protocol == IPPROTO_NONE)
		worker_drop(in, m, DROP_LOCAL_NO_SERVICE);
	else if (payload->protocol == IPPROTO_UDP || payload->protocol == IPPROTO_TCP)
		icmp_reject(worker, in, m, DROP_LOCAL_NO_SERVICE, ERROR_NO_PORT, 0);
	else
		icmp_reject(worker, in, m, DROP_LOCAL_NO_SERVICE, ERROR_NO_PROTOCOL,
			    payload->protocol_offset);
}

/* For one of the gateway's addresses, on whichever interface of this table. */
static bool
is_usable(const struct plan *plan, const struct iface *in, const struct ip_addr *own)
{
	const struct iface *owner =
		ip_is_link_local(own) ? in : plan_find_owner(plan, in->routes, own);

	return owner != NULL && iface_may_use(owner, config_iface_address(owner->config, own));
}

static void
receive_unicast(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
		const struct route_target *target, const struct ip_payload *payload)
{
	const struct ip_addr destination = packet_destination(m);

	if (target->type == ROUTE_LOCAL && is_usable(worker->plan, in->iface, &destination))
		receive_locally(worker, in, m, payload);
	else if (target->type == ROUTE_LOCAL)
		worker_drop(in, m, DROP_ADDRESS_NOT_USABLE);
	else
		input_transit(worker, in, target, m);
}

static void
dispatch(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m, bool link_group)
{
	const struct ip_addr destination = packet_destination(m);
	const struct ip_payload payload = packet_payload(m);
	const struct route_target *target =
		route_lookup(worker->plan, in->iface->routes, &destination);
	const uint8_t type = message_type(m, &payload);
	const bool is_kernels = host_path_wants_group(in->iface, &destination);
	const bool is_ping_of_all =
		type == ICMP6_ECHO_REQUEST && ip_addr_equal(&destination, &ipv6_all_nodes);

	if (type == MLD_LISTENER_QUERY && target->type == ROUTE_NOT_UNICAST)
		host_path_show(worker, in, m);
	if (config_iface_has_address(in->iface->config, &destination))
		target = &worker->plan->targets[ROUTE_LOCAL];
	if ((target->type == ROUTE_LOCAL || target->type == ROUTE_NOT_UNICAST) &&
	    (type == ND_NEIGHBOR_SOLICIT || type == ND_NEIGHBOR_ADVERT ||
	     type == MLD_LISTENER_QUERY))
		resolver_submit_message(worker, in,
					type == MLD_LISTENER_QUERY ? JOB_MLD_QUERY : JOB_ND, m);
	else if (link_group && !is_kernels && !is_ping_of_all)
		worker_drop(in, m, DROP_NOT_UNICAST);
	else if (!input_accept_source(worker, in, m, route_forwards(target)))
		return;
	else if (is_kernels)
		host_path_take_group(worker, in, m);
	else if (is_ping_of_all)
		receive_locally(worker, in, m, &payload);
	else
		receive_unicast(worker, in, m, target, &payload);
}

void
input_ipv6(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m, bool link_group)
{
	enum drop fault = ipv6_check(ipv6_header(m), m->data_len, m->pkt_len);

	if (fault != DROP_NONE) {
		worker_drop(in, m, fault);
		return;
	}
	packet_trim(m,
		    sizeof(struct ipv6_header) + rte_be_to_cpu_16(ipv6_header(m)->payload_length));
	dispatch(worker, in, m, link_group);
}
