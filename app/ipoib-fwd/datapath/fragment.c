/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/fragment.h"

#include <netinet/ip6.h>

#include <rte_ip_frag.h>
#include <rte_random.h>

#include "datapath/packet.h"
#include "datapath/transmit.h"

/* The largest packet at the smallest MTU. One with options as well may be refused. */
#define MAX_FRAGMENTS (UINT16_MAX / (RTE_ETHER_MIN_MTU - sizeof(struct rte_ipv4_hdr)) + 1)

bool
fragment_is_allowed(const struct rte_mbuf *m)
{
	if (packet_is_ipv6(m))
		return packet_origin(m) == ORIGIN_GATEWAY;
	return (ipv4_header(m)->fragment_offset & RTE_BE16(RTE_IPV4_HDR_DF_FLAG)) == 0;
}

static void
fragment_ipv4(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m, uint16_t mtu,
	      uint64_t target)
{
	struct rte_mempool *pool = out->tx->port->pool;
	const struct rte_ipv4_hdr *ip = ipv4_header(m);
	uint32_t start = RTE_IPV4_HDR_OFFSET_UNITS *
			 (rte_be_to_cpu_16(ip->fragment_offset) & RTE_IPV4_HDR_OFFSET_MASK);
	struct rte_mbuf *pieces[MAX_FRAGMENTS];
	int count = -EINVAL;

	/* Past that, the offsets would run over into the flags. */
	if (start + m->pkt_len <= UINT16_MAX)
		count = rte_ipv4_fragment_copy_nonseg_packet(m, pieces, RTE_DIM(pieces), mtu, pool);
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

/* DPDK's function makes chains of indirect mbufs, and gives each datagram the identification 0. */
static void
fragment_ipv6(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m, uint16_t mtu,
	      uint64_t target)
{
	struct ip6_frag header = {.ip6f_nxt = ipv6_header(m)->next_header,
				  .ip6f_ident = rte_rand()};
	const uint16_t headers = sizeof(struct ipv6_header) + sizeof(header);
	const uint32_t step = RTE_ALIGN_FLOOR(mtu - headers, FRAGMENT_UNIT);
	const uint32_t payload = m->pkt_len - sizeof(struct ipv6_header);
	struct rte_mbuf *piece;

	worker_count(out, COUNT_FRAGMENTED);
	for (uint32_t at = 0; at < payload && (piece = worker_alloc(out)) != NULL; at += step) {
		const uint16_t size = RTE_MIN(step, payload - at);

		header.ip6f_offlg =
			rte_cpu_to_be_16(at) | (at + size < payload ? IP6F_MORE_FRAG : 0);
		*ipv6_header(piece) = *ipv6_header(m);
		ipv6_header(piece)->next_header = IPPROTO_FRAGMENT;
		ipv6_header(piece)->payload_length = rte_cpu_to_be_16(sizeof(header) + size);
		memcpy(ipv6_header(piece) + 1, &header, sizeof(header));
		packet_copy_out(m, sizeof(struct ipv6_header) + at, size,
				packet_bytes(piece, headers));
		packet_set_length(piece, headers + size);
		worker_count(out, COUNT_FRAGMENTS_SENT);
		transmit_packet(worker, out, piece, RTE_ETHER_TYPE_IPV6, target);
	}
	rte_pktmbuf_free(m);
}

void
fragment_and_send(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m, uint16_t mtu,
		  uint64_t target)
{
	const uint16_t room =
		rte_pktmbuf_data_room_size(out->tx->port->pool) - RTE_PKTMBUF_HEADROOM;

	if (!packet_is_ipv6(m))
		fragment_ipv4(worker, out, m, RTE_MIN(mtu, room), target);
	else if (mtu >= MIN_IPV6_MTU) /* the gateway learns no path MTUs, and this fits them all */
		fragment_ipv6(worker, out, m, MIN_IPV6_MTU, target);
	else
		worker_drop(out, m, DROP_TOO_BIG);
}
