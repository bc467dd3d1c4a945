/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_PACKET_H
#define FWD_DATAPATH_PACKET_H

/* A checked IP packet of either version with no link header. Its headers are in its first mbuf. */

#include <rte_mbuf.h>

#include "wire/ipv4.h"
#include "wire/ipv6.h"

static inline struct rte_ipv4_hdr *
ipv4_header(const struct rte_mbuf *m)
{
	return rte_pktmbuf_mtod(m, struct rte_ipv4_hdr *);
}

static inline struct ipv6_header *
ipv6_header(const struct rte_mbuf *m)
{
	return rte_pktmbuf_mtod(m, struct ipv6_header *);
}

static inline bool
packet_is_ipv6(const struct rte_mbuf *m)
{
	return ip_version(ipv6_header(m)) == VERSION_IPV6;
}

static inline struct ip_addr
header_destination(const void *header)
{
	if (ip_version(header) == VERSION_IPV6)
		return ip_addr_v6(((const struct ipv6_header *)header)->destination);
	return ip_addr_v4(((const struct rte_ipv4_hdr *)header)->dst_addr);
}

static inline struct ip_addr
packet_destination(const struct rte_mbuf *m)
{
	return header_destination(ipv6_header(m));
}

static inline struct ip_addr
header_source(const void *header)
{
	if (ip_version(header) == VERSION_IPV6)
		return ip_addr_v6(((const struct ipv6_header *)header)->source);
	return ip_addr_v4(((const struct rte_ipv4_hdr *)header)->src_addr);
}

static inline struct ip_addr
packet_source(const struct rte_mbuf *m)
{
	return header_source(ipv6_header(m));
}

static inline uint8_t
packet_hop_limit(const struct rte_mbuf *m)
{
	return packet_is_ipv6(m) ? ipv6_header(m)->hop_limit : ipv4_header(m)->time_to_live;
}

/* In the place that it has in IPv4's byte for the type of service. */
static inline uint8_t
packet_dscp(const struct rte_mbuf *m)
{
	return IPTOS_DSCP(packet_is_ipv6(m)
				  ? rte_be_to_cpu_32(ipv6_header(m)->version_class_flow) >> 20
				  : ipv4_header(m)->type_of_service);
}

enum origin {
	ORIGIN_PORT,
	ORIGIN_KERNEL,
	ORIGIN_GATEWAY,
};

/* A packet keeps this while it is held, so that it can still be judged and answered afterwards. */
static inline void
packet_set_origin(struct rte_mbuf *m, enum origin origin, unsigned int iface)
{
	m->hash.usr = origin << 16 | iface;
}

static inline enum origin
packet_origin(const struct rte_mbuf *m)
{
	return m->hash.usr >> 16;
}

/* The index of the interface that it came from, or whose table routes it. */
static inline unsigned int
packet_iface(const struct rte_mbuf *m)
{
	return (uint16_t)m->hash.usr;
}

static inline struct ip_payload
packet_payload(const struct rte_mbuf *m)
{
	return ip_payload_of(ipv6_header(m), m->data_len);
}

static inline uint8_t *
packet_bytes(const struct rte_mbuf *m, uint32_t offset)
{
	return rte_pktmbuf_mtod_offset(m, uint8_t *, offset);
}

static inline void
packet_copy_out(const struct rte_mbuf *m, uint32_t offset, uint32_t size, void *to)
{
	const void *bytes = rte_pktmbuf_read(m, offset, size, to);

	if (bytes != to && bytes != NULL)
		memcpy(to, bytes, size);
}

/* Cuts off what follows the first length bytes, such as Ethernet's padding. */
static inline void
packet_trim(struct rte_mbuf *m, uint32_t length)
{
	struct rte_mbuf *last = m;

	m->pkt_len = length;
	for (m->nb_segs = 1; length > last->data_len && last->next != NULL; m->nb_segs++) {
		length -= last->data_len;
		last = last->next;
	}
	last->data_len = length;
	rte_pktmbuf_free(last->next);
	last->next = NULL;
}

/* For one that has been written into a new mbuf. */
static inline void
packet_set_length(struct rte_mbuf *m, uint16_t length)
{
	m->data_len = length;
	m->pkt_len = length;
}

#endif /* FWD_DATAPATH_PACKET_H */
