/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/icmp.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "datapath/host_path.h"
#include "datapath/output.h"

/* RFC 1812 4.3.2.3: quote as much of the cause as fits in this many bytes. */
#define IPV4_ERROR_MAX_SIZE 576

/* Both versions' messages start alike. */
struct icmp_header {
	uint8_t type;
	uint8_t code;
	rte_be16_t checksum;
	rte_be32_t value;
} __attribute__((packed));

static const struct {
	uint8_t type, code, type6, code6;
} error_codes[] = {
	[ERROR_NO_ROUTE] = {ICMP_DEST_UNREACH, ICMP_NET_UNREACH, ICMP6_DST_UNREACH,
			    ICMP6_DST_UNREACH_NOROUTE},
	[ERROR_NO_HOST] = {ICMP_DEST_UNREACH, ICMP_HOST_UNREACH, ICMP6_DST_UNREACH,
			   ICMP6_DST_UNREACH_ADDR},
	[ERROR_NO_PORT] = {ICMP_DEST_UNREACH, ICMP_PORT_UNREACH, ICMP6_DST_UNREACH,
			   ICMP6_DST_UNREACH_NOPORT},
	[ERROR_PROHIBITED] = {ICMP_DEST_UNREACH, ICMP_PKT_FILTERED, ICMP6_DST_UNREACH,
			      ICMP6_DST_UNREACH_ADMIN},
	[ERROR_NO_PROTOCOL] = {ICMP_DEST_UNREACH, ICMP_PROT_UNREACH, ICMP6_PARAM_PROB,
			       ICMP6_PARAMPROB_NEXTHEADER},
	[ERROR_TOO_BIG] = {ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, ICMP6_PACKET_TOO_BIG, 0},
	[ERROR_TIME_EXCEEDED] = {ICMP_TIME_EXCEEDED, ICMP_EXC_TTL, ICMP6_TIME_EXCEEDED,
				 ICMP6_TIME_EXCEED_TRANSIT},
	[ERROR_BAD_HEADER] = {ICMP_PARAMETERPROB, 0, ICMP6_PARAM_PROB, ICMP6_PARAMPROB_HEADER},
	[ERROR_SOURCE_ROUTE] = {ICMP_DEST_UNREACH, ICMP_SR_FAILED, 0, 0},
	[ERROR_UNKNOWN_OPTION] = {0, 0, ICMP6_PARAM_PROB, ICMP6_PARAMPROB_OPTION},
	[ERROR_BEYOND_SCOPE] = {0, 0, ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_BEYONDSCOPE},
};

static uint16_t
ip_header_size(bool is_ipv6)
{
	return is_ipv6 ? sizeof(struct ipv6_header) : sizeof(struct rte_ipv4_hdr);
}

/* 0xffff if the message's checksum is right. */
static uint16_t
message_sum(const struct rte_mbuf *m, uint16_t offset)
{
	uint16_t sum = 0;

	rte_raw_cksum_mbuf(m, offset, m->pkt_len - offset, &sum);
	return packet_is_ipv6(m) ? icmp6_sum(ipv6_header(m), m->pkt_len - offset, sum) : sum;
}

/* Writes the IP header and the checksum of a packet whose message is in place. */
static void
finish(struct worker *worker, struct rte_mbuf *m, const struct ip_addr *source,
       const struct ip_addr *destination, uint8_t traffic_class)
{
	const uint16_t offset = ip_header_size(ip_is_v6(source));
	struct icmp_header *icmp = (struct icmp_header *)packet_bytes(m, offset);

	if (ip_is_v6(source)) {
		ipv6_write_header(ipv6_header(m), source, destination, IPPROTO_ICMPV6, IPDEFTTL,
				  m->pkt_len - offset);
		ipv6_header(m)->version_class_flow |= rte_cpu_to_be_32(traffic_class << 20);
	} else {
		output_write_ipv4_header(worker, m, source->v4, destination->v4, IPPROTO_ICMP,
					 traffic_class);
	}
	icmp->checksum = 0;
	icmp->checksum = ~message_sum(m, offset);
}

void
icmp_receive(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m, uint16_t offset)
{
	const struct ip_addr asker = packet_source(m), asked = packet_destination(m);
	const struct ip_addr *own =
		ip_is_group(&asked) ? iface_source_for(in->iface, &asker) : &asked;
	struct icmp_header *icmp = (struct icmp_header *)packet_bytes(m, offset);
	const bool is_ipv6 = ip_is_v6(&asker);
	const uint8_t dscp = packet_dscp(m);

	if (m->data_len < offset + sizeof(*icmp) || message_sum(m, offset) != UINT16_MAX) {
		worker_drop(in, m, DROP_ICMP_MALFORMED);
	} else if (icmp->type != (is_ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO)) {
		worker_drop(in, m, DROP_LOCAL_NO_SERVICE);
	} else if (own == NULL) {
		worker_drop(in, m, DROP_ADDRESS_NOT_USABLE);
	} else {
		/* The reply takes the request's place, less its options or extension headers. */
		rte_pktmbuf_adj(m, offset - ip_header_size(is_ipv6));
		icmp->type = is_ipv6 ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY;
		icmp->code = 0;
		finish(worker, m, own, &asker, dscp);
		worker_count(in, COUNT_ECHO_REPLIES_SENT);
		output_own(worker, in, ORIGIN_GATEWAY, m);
	}
}

void
icmp_receive_fragment(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	m = reassembly_add(worker, in, m);
	if (m != NULL)
		icmp_receive(worker, in, m, ip_header_size(packet_is_ipv6(m)));
}

/* Never in answer to another error, or to what may be one. */
static bool
deserves_error(const struct rte_mbuf *cause)
{
	const struct ip_payload payload = packet_payload(cause);
	const bool is_ipv6 = packet_is_ipv6(cause);
	uint8_t type;

	/* A later IPv6 fragment must draw "too big", or its sender would never learn. */
	if (payload.offset == 0)
		return is_ipv6 && payload.is_fragment;
	if (payload.protocol != (is_ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP))
		return true;
	if (cause->data_len <= payload.offset)
		return false;
	type = *packet_bytes(cause, payload.offset);
	return is_ipv6 ? (type & ICMP6_INFOMSG_MASK) != 0 && type != ND_REDIRECT
		       : ICMP_INFOTYPE(type);
}

/* A table with no IPv4 address has RFC 7600's dummy, as Linux does. */
const struct ip_addr *
icmp_source_for(const struct plan *plan, const struct iface *out, const struct ip_addr *host)
{
	static const struct ip_addr dummy = {.family = AF_INET, .bytes = {192, 0, 0, 8}};
	const struct ip_addr *best = iface_source_for(out, host);

	/* No router would pass on a packet from a link-local address. */
	if (best != NULL && (!ip_is_link_local(best) || ip_is_link_local(host)))
		return best;
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *other = plan->listed[i];
		const struct ip_addr *own =
			other->routes == out->routes ? iface_source_for(other, host) : NULL;

		if (own == NULL || ip_is_link_local(own))
			continue;
		/* The host may check that the source is routed, and a dead link's subnet may not
		 * be. */
		if (iface_is_up(other))
			return own;
		best = own;
	}
	return best == NULL && !ip_is_v6(host) ? &dummy : best;
}

/* An interface that is up and leads to a packet's source, or NULL. */
static struct worker_iface *
facing(struct worker *worker, struct worker_iface *from, const struct ip_addr *source)
{
	const struct plan *plan = worker->plan;
	struct neighbor_key keys[CONFIG_MAX_ROUTE_HOPS];
	const unsigned int count = route_neighbors(
		plan, route_lookup(plan, from->iface->routes, source), source, keys);
	struct worker_iface *best = NULL;

	if (ip_is_link_local(source))
		return from;
	for (const struct neighbor_key *key = keys; key < keys + count && best != from; key++) {
		if (iface_is_up(&plan->ifaces[key->iface]))
			best = &worker->ifaces[key->iface];
	}
	return best;
}

/* Fills an empty mbuf with an error, but for its IP header and checksum. */
static void
write_error(struct rte_mbuf *m, const struct rte_mbuf *cause, enum icmp_error error, uint32_t value,
	    uint16_t mtu)
{
	const bool is_ipv6 = packet_is_ipv6(cause);
	const uint16_t headers = ip_header_size(is_ipv6) + sizeof(struct icmp_header);
	const uint16_t size = is_ipv6 ? MIN_IPV6_MTU : RTE_MIN(mtu, IPV4_ERROR_MAX_SIZE);
	const uint16_t quoted = RTE_MIN(cause->data_len, (uint16_t)(size - headers));
	struct icmp_header *icmp = (struct icmp_header *)packet_bytes(m, ip_header_size(is_ipv6));

	/* IPv4 has its pointer in the first byte, and its MTU (RFC 1191) in the last two. */
	if (!is_ipv6 && error == ERROR_BAD_HEADER)
		value <<= 24;
	*icmp = (struct icmp_header){
		.type = is_ipv6 ? error_codes[error].type6 : error_codes[error].type,
		.code = is_ipv6 ? error_codes[error].code6 : error_codes[error].code,
		.value = rte_cpu_to_be_32(value),
	};
	memcpy(icmp + 1, packet_bytes(cause, 0), quoted);
	packet_set_length(m, headers + quoted);
}

/* Gives NULL, and counts why, if there is to be none. */
static struct rte_mbuf *
new_error(struct worker *worker, struct worker_iface *out, const struct rte_mbuf *cause,
	  const struct ip_addr *own, enum icmp_error error, uint32_t value)
{
	struct worker_iface *from = &worker->ifaces[packet_iface(cause)];
	const struct ip_addr sender = packet_source(cause);
	struct rte_mbuf *m;

	if (!fair_limiter_allows(error == ERROR_TOO_BIG ? &from->too_big_limiter
							: &from->error_limiter,
				 &worker->host_shares, &sender)) {
		worker_count(out, COUNT_ICMP_ERRORS_LIMITED);
		return NULL;
	}
	m = worker_alloc(out);
	if (m == NULL)
		return NULL;
	write_error(m, cause, error, value, iface_mtu(out->iface));
	finish(worker, m, own, &sender, IPTOS_PREC_INTERNETCONTROL);
	worker_count(out, COUNT_ICMP_ERRORS_SENT);
	return m;
}

static void
answer_host(struct worker *worker, struct worker_iface *from, const struct rte_mbuf *cause,
	    enum icmp_error error, uint32_t value)
{
	const struct ip_addr source = packet_source(cause), destination = packet_destination(cause);
	const enum route_type type =
		route_lookup(worker->plan, from->iface->routes, &destination)->type;
	struct worker_iface *out = facing(worker, from, &source);
	const struct ip_addr *own;
	struct rte_mbuf *m;

	if (out == NULL || !iface_is_up(out->iface) || type == ROUTE_NOT_UNICAST)
		return;
	/* An error about a packet for the gateway comes from the address that it was for. */
	own = type == ROUTE_LOCAL ? &destination
				  : icmp_source_for(worker->plan, out->iface, &source);
	m = own != NULL ? new_error(worker, out, cause, own, error, value) : NULL;
	if (m != NULL)
		output_own(worker, out, ORIGIN_GATEWAY, m);
}

/*
 * The kernel has the gateway's addresses too, and refuses packets from them. So the error comes
 * from the address that its cause was for, which the kernel routes through this host interface.
 */
static void
answer_kernel(struct worker *worker, struct worker_iface *from, const struct rte_mbuf *cause,
	      enum icmp_error error, uint32_t value)
{
	const struct ip_addr destination = packet_destination(cause);
	struct rte_mbuf *m;

	if (!iface_is_up(from->iface))
		return;
	m = new_error(worker, from, cause, &destination, error, value);
	if (m != NULL)
		host_path_show(worker, from, m);
	rte_pktmbuf_free(m);
}

void
icmp_reject(struct worker *worker, struct worker_iface *where, struct rte_mbuf *m, enum drop reason,
	    enum icmp_error error, uint32_t value)
{
	struct worker_iface *from = &worker->ifaces[packet_iface(m)];

	/* A reload may have taken the interface while the packet was held. */
	if (from->tx != NULL && deserves_error(m)) {
		if (packet_origin(m) == ORIGIN_PORT)
			answer_host(worker, from, m, error, value);
		else if (packet_origin(m) == ORIGIN_KERNEL)
			answer_kernel(worker, from, m, error, value);
	}
	worker_drop(where, m, reason);
}
