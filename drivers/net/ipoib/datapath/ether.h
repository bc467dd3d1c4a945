/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Ethernet framing: a layer over native framing that lets unmodified applications use the port.
 * The inline parts serve the burst loops; the others take any packet.
 */

#ifndef IPOIB_ETHER_H
#define IPOIB_ETHER_H

#include "datapath/datagram.h"
#include "wire/dhcp.h"

/* How much longer a frame is than its datagram. */
#define IPOIB_ETHER_GROWTH (RTE_ETHER_HDR_LEN - IPOIB_HDR_LEN)
/* A frame up to this length may end in padding, which IPoIB has no use for. */
#define IPOIB_ETHER_PADDED_LEN (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)

struct ipoib_rxq;

static inline void
ipoib_hdr_write(uint8_t *datagram, rte_be16_t ether_type)
{
	const struct rte_pmd_ipoib_hdr hdr = {.ether_type = ether_type};

	memcpy(datagram, &hdr, sizeof(hdr));
}

static inline rte_be16_t
ipoib_be16_at(const uint8_t *bytes)
{
	rte_be16_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* Writes an Ethernet header that ends where the datagram's IPoIB header did. */
static inline void
ipoib_ether_header_write(uint8_t *datagram, uint64_t dst, uint64_t src, rte_be16_t ether_type)
{
	uint8_t *frame = datagram - IPOIB_ETHER_GROWTH;

	/* Whole words: each store overwrites the two spare bytes of the one before. */
	memcpy(frame, &dst, sizeof(dst));
	memcpy(frame + offsetof(struct rte_ether_hdr, src_addr), &src, sizeof(src));
	memcpy(frame + offsetof(struct rte_ether_hdr, ether_type), &ether_type, sizeof(ether_type));
}

/* Whether this is IP, and surely neither ND nor DHCP for that port. Reads 24 bytes of it. */
static inline bool
ipoib_is_plain_ip(rte_be16_t ether_type, const uint8_t *packet, rte_be16_t dhcp_port)
{
	if (likely(ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4)))
		return ipoib_be16_at(packet + IPOIB_UDP_DST_PORT_AT) != dhcp_port;
	return ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6) &&
	       packet[IPOIB_IPV6_AT(proto)] != IPPROTO_ICMPV6;
}

static inline uint32_t
ipoib_ether_packet_type(rte_be16_t ether_type)
{
	if (likely(ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4)))
		return RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	return ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6)
		       ? RTE_PTYPE_L2_ETHER | RTE_PTYPE_L3_IPV6_EXT_UNKNOWN
		       : RTE_PTYPE_L2_ETHER_ARP;
}

/*
 * Reframes plain IP in a fresh mbuf, whose lengths are the frame's already. Leaves the bytes of
 * anything else as they are, and returns false; also if the sender's MAC is not known, and so 0.
 */
static inline bool
ipoib_ether_reframe(struct rte_mbuf *m, uint64_t own_mac, uint64_t sender_mac)
{
	uint8_t *datagram = RTE_PTR_ADD(m->buf_addr, RTE_PKTMBUF_HEADROOM);
	const rte_be16_t ether_type = ipoib_be16_at(datagram);

	/* Past a short packet's end lie stale bytes of its buffer, which at worst make it slow. */
	if (unlikely(sender_mac == 0 || !ipoib_is_plain_ip(ether_type, datagram + IPOIB_HDR_LEN,
							   RTE_BE16(IPOIB_DHCP_CLIENT_PORT))))
		return false;
	ipoib_ether_header_write(datagram, own_mac, sender_mac, ether_type);
	m->data_off = RTE_PKTMBUF_HEADROOM - IPOIB_ETHER_GROWTH;
	m->packet_type = ipoib_ether_packet_type(ether_type);
	return true;
}

static inline rte_be16_t
ipoib_ether_type_of(const uint8_t *frame)
{
	return ipoib_be16_at(frame + offsetof(struct rte_ether_hdr, ether_type));
}

/* The length of a frame of IP without its padding. */
static inline uint32_t
ipoib_ether_unpadded_len(const uint8_t *frame, uint32_t len)
{
	const uint8_t *packet = frame + RTE_ETHER_HDR_LEN;
	const uint32_t ip_len =
		ipoib_ether_type_of(frame) == RTE_BE16(RTE_ETHER_TYPE_IPV4)
			? rte_be_to_cpu_16(ipoib_be16_at(packet + IPOIB_IPV4_AT(total_length)))
			: rte_be_to_cpu_16(ipoib_be16_at(packet + IPOIB_IPV6_AT(payload_len))) +
				  IPOIB_IPV6_LEN;

	return ip_len < IPOIB_IPV4_LEN ? len : RTE_MIN(len, RTE_ETHER_HDR_LEN + ip_len);
}

/*
 * For a unicast frame of plain IP, returns its peer and cuts any padding off `len`. Returns no peer
 * for anything else. A MAC that is not in the map goes to `unknown`.
 */
static inline rte_pmd_ipoib_peer_t
ipoib_ether_plain_peer(struct ipoib_key_view peer_of_mac, rte_pmd_ipoib_peer_t unknown,
		       const uint8_t *frame, uint32_t *len)
{
	rte_pmd_ipoib_peer_t peer;
	uint64_t dst;

	if (unlikely(*len <= IPOIB_ETHER_PADDED_LEN)) {
		if (*len < RTE_ETHER_HDR_LEN + IPOIB_IPV6_LEN)
			return RTE_PMD_IPOIB_PEER_NONE;
		*len = ipoib_ether_unpadded_len(frame, *len);
	}
	if (unlikely(!ipoib_is_plain_ip(ipoib_ether_type_of(frame), frame + RTE_ETHER_HDR_LEN,
					RTE_BE16(IPOIB_DHCP_SERVER_PORT))))
		return RTE_PMD_IPOIB_PEER_NONE;
	memcpy(&dst, frame, sizeof(dst));
	peer = ipoib_key_view_get(peer_of_mac, dst & IPOIB_MAC_KEY_MASK);
	if (unlikely(peer == RTE_PMD_IPOIB_PEER_NONE) && (frame[0] & RTE_ETHER_GROUP_ADDR) == 0)
		return unknown;
	return peer;
}

/* Where unicast to an unknown MAC goes without asking control. Read it before the map. */
static inline rte_pmd_ipoib_peer_t
ipoib_ether_default_peer(const struct ipoib_tables *tables)
{
	return ipoib_tables_is_learning(tables) ? RTE_PMD_IPOIB_PEER_NONE : tables->default_peer;
}

/* False if the MAC stands for an interface of another port, or of another virtual function. */
bool ipoib_ether_mac_is_at(const struct ipoib_tables *tables, uint64_t mac,
			   const struct ipoib_gid *gid);
/* Turns a received datagram, with its sender and flags set, into a frame. `grh` may be NULL. */
enum ipoib_counter ipoib_ether_receive(struct ipoib_rxq *rxq, struct rte_mbuf *m,
				       const struct ipoib_grh *grh);

enum ipoib_counter ipoib_ether_describe(const struct ipoib_tables *tables, const struct rte_mbuf *m,
					struct ipoib_datagram *datagram);
/* Writes what follows the IPoIB header of a rewritten datagram. Returns its length, or 0. */
size_t ipoib_ether_rewrite(struct ipoib_tables *tables, const struct rte_mbuf *m,
			   const struct ipoib_datagram *datagram, uint8_t *payload);

#endif /* IPOIB_ETHER_H */
