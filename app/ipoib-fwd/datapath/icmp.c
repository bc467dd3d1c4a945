/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/icmp.h"

#include <rte_cycles.h>
#include <rte_icmp.h>

#include "datapath/ipv4.h"
#include "datapath/slow_path.h"

/* RFC 1812 4.3.2.3: quote as much of the cause as fits in this many bytes. */
#define ERROR_MAX_SIZE 576
#define ERROR_BURST 50

struct icmp_packet {
	struct rte_ipv4_hdr ip;
	struct rte_icmp_hdr icmp;
	uint8_t data[];
} __rte_packed;

void
icmp_limit_init(struct worker *worker)
{
	uint32_t rate = worker->gateway->config->icmp_error_rate;
	struct rte_meter_srtcm_params bucket = {
		.cir = rate,
		.cbs = RTE_MIN(rate, (uint32_t)ERROR_BURST),
	};

	if (rate == 0)
		return;
	rte_meter_srtcm_profile_config(&worker->icmp_profile, &bucket);
	rte_meter_srtcm_config(&worker->icmp_meter, &worker->icmp_profile);
}

static bool
within_limit(struct worker *worker)
{
	return worker->gateway->config->icmp_error_rate > 0 &&
	       rte_meter_srtcm_color_blind_check(&worker->icmp_meter, &worker->icmp_profile,
						 rte_get_tsc_cycles(), 1) == RTE_COLOR_GREEN;
}

/* Writes the IP header and both checksums of a packet whose ICMP message is in place. */
static void
finish(struct rte_mbuf *m, rte_be32_t source, rte_be32_t destination, uint8_t tos)
{
	struct icmp_packet *packet = rte_pktmbuf_mtod(m, struct icmp_packet *);

	packet->icmp.icmp_cksum = 0;
	packet->icmp.icmp_cksum = ~rte_raw_cksum(&packet->icmp, m->data_len - sizeof(packet->ip));
	/* A packet that may not be fragmented needs no identification (RFC 6864). */
	packet->ip = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.type_of_service = tos,
		.total_length = rte_cpu_to_be_16(m->data_len),
		.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = IPDEFTTL,
		.next_proto_id = IPPROTO_ICMP,
		.src_addr = source,
		.dst_addr = destination,
	};
	packet->ip.hdr_checksum = ~ipv4_header_sum(ipv4_header(m), sizeof(packet->ip));
}

void
icmp_receive(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m)
{
	const struct rte_ipv4_hdr request = *ipv4_header(m);
	const struct ip_addr source = ip_addr_v4(request.src_addr);
	const struct next_hop_group *back = route_lookup(in->iface->routes, &source);
	uint16_t offset = rte_ipv4_hdr_len(&request), size = m->data_len - offset;
	struct rte_icmp_hdr *icmp = rte_pktmbuf_mtod_offset(m, struct rte_icmp_hdr *, offset);

	if (size < sizeof(*icmp) || rte_raw_cksum(icmp, size) != UINT16_MAX) {
		worker_drop(in, m, DROP_ICMP_MALFORMED);
	} else if (icmp->icmp_type != ICMP_ECHO) {
		worker_drop(in, m, DROP_LOCAL_NO_SERVICE);
	} else if (!route_forwards(back)) {
		worker_drop(in, m, back->type == ROUTE_NONE ? DROP_NO_ROUTE : DROP_MARTIAN_SOURCE);
	} else {
		/* The reply takes the request's place, less its IP options. */
		rte_pktmbuf_adj(m, offset - sizeof(request));
		icmp->icmp_type = ICMP_ECHOREPLY;
		icmp->icmp_code = 0;
		finish(m, request.dst_addr, request.src_addr, IPTOS_DSCP(request.type_of_service));
		worker_count(in, COUNT_ECHO_REPLIES_SENT);
		slow_path_output(worker, back, m);
	}
}

/* RFC 1812 4.3.2.7. Broadcasts and martians are dropped before they get here. */
static bool
deserves_error(const struct rte_mbuf *cause)
{
	const struct rte_ipv4_hdr *ip = ipv4_header(cause);
	uint16_t offset = rte_ipv4_hdr_len(ip);
	uint8_t type;

	if (ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK))
		return false;
	if (ip->next_proto_id != IPPROTO_ICMP)
		return true;
	if (cause->data_len == offset)
		return false;
	type = *rte_pktmbuf_mtod_offset(cause, const uint8_t *, offset);
	return ICMP_INFOTYPE(type);
}

/* An error about a packet for the gateway comes from the address that the packet was for. */
static rte_be32_t
error_source(const struct route_table *routes, const struct rte_mbuf *cause,
	     const struct iface *out, const struct ip_addr *neighbor)
{
	const struct ip_addr destination = ip_addr_v4(ipv4_header(cause)->dst_addr);

	if (route_lookup(routes, &destination)->type == ROUTE_LOCAL)
		return destination.v4;
	return iface_source_for(out, neighbor);
}

/* Fills an empty mbuf with an error that is no longer than size, but for the IP header's fields. */
static void
write_error(struct rte_mbuf *m, const struct rte_mbuf *cause, struct icmp_error error,
	    uint16_t size)
{
	struct icmp_packet *packet = rte_pktmbuf_mtod(m, struct icmp_packet *);
	uint16_t quoted = RTE_MIN(cause->data_len, (uint16_t)(size - sizeof(*packet)));

	m->data_len = sizeof(*packet) + quoted;
	m->pkt_len = m->data_len;
	packet->icmp = (struct rte_icmp_hdr){
		.icmp_type = error.type,
		.icmp_code = error.code,
		.icmp_seq_nb = rte_cpu_to_be_16(error.mtu), /* RFC 1191 puts the MTU there */
	};
	memcpy(packet->data, ipv4_header(cause), quoted);
}

void
icmp_send_error(struct worker *worker, const struct route_table *routes,
		const struct rte_mbuf *cause, struct icmp_error error)
{
	const struct ip_addr source = ip_addr_v4(ipv4_header(cause)->src_addr);
	const struct next_hop_group *back = route_lookup(routes, &source);
	struct neighbor_key neighbor;
	struct worker_iface *out;
	struct rte_mbuf *m;

	/* This also spares the gateway's own packets, whose source has a local route. */
	if (!route_forwards(back) || !deserves_error(cause))
		return;
	neighbor = route_neighbor(back, &source);
	out = &worker->ifaces[neighbor.iface];
	if (!iface_is_up(out->iface))
		return;
	if (!within_limit(worker)) {
		worker_count(out, COUNT_ICMP_ERRORS_LIMITED);
		return;
	}
	m = rte_pktmbuf_alloc(worker->gateway->pool);
	if (m == NULL) {
		worker_drop(out, NULL, DROP_NO_MBUF);
		return;
	}
	write_error(m, cause, error, RTE_MIN(iface_mtu(out->iface), ERROR_MAX_SIZE));
	finish(m, error_source(routes, cause, out->iface, &neighbor.addr), source.v4,
	       IPTOS_PREC_INTERNETCONTROL);
	worker_count(out, COUNT_ICMP_ERRORS_SENT);
	slow_path_output(worker, back, m);
}
