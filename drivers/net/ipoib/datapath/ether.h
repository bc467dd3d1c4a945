/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Ethernet framing: a layer over native framing that lets unmodified applications use the port.
 * The inline parts serve the burst loops; the others take any packet.
 */

#ifndef IPOIB_ETHER_H
#define IPOIB_ETHER_H

#include <rte_ip.h>

#include "datapath/datagram.h"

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

/* Reframes unicast IP from a known sender. Leaves anything else as it is, and returns false. */
static inline bool
ipoib_ether_receive_plain(struct ipoib_key_view mac_of_sender, uint64_t own_mac, uint8_t *datagram,
			  const struct rte_pmd_ipoib_sender *sender)
{
	uint64_t mac;

	if (unlikely(ipoib_be16_at(datagram) != RTE_BE16(RTE_ETHER_TYPE_IPV4)))
		return false;
	mac = ipoib_key_view_get(mac_of_sender, ipoib_sender_key(sender));
	if (unlikely(mac == 0))
		return false;
	ipoib_ether_header_write(datagram, own_mac, mac, RTE_BE16(RTE_ETHER_TYPE_IPV4));
	return true;
}

/* The length of an IPv4 frame without its padding. */
static inline uint32_t
ipoib_ether_unpadded_len(const uint8_t *frame, uint32_t len)
{
	const uint8_t *field =
		frame + RTE_ETHER_HDR_LEN + offsetof(struct rte_ipv4_hdr, total_length);
	uint32_t ip_len = rte_be_to_cpu_16(ipoib_be16_at(field));

	if (ip_len < sizeof(struct rte_ipv4_hdr))
		return len;
	return RTE_MIN(len, RTE_ETHER_HDR_LEN + ip_len);
}

/*
 * For a frame of unicast IP, returns its peer and cuts any padding off `len`. Returns no peer for
 * anything else. A MAC that is not in the map goes to `unknown`.
 */
static inline rte_pmd_ipoib_peer_t
ipoib_ether_plain_peer(struct ipoib_key_view peer_of_mac, rte_pmd_ipoib_peer_t unknown,
		       const uint8_t *frame, uint32_t *len)
{
	rte_pmd_ipoib_peer_t peer;
	uint64_t dst;

	if (unlikely(*len <= IPOIB_ETHER_PADDED_LEN)) {
		if (*len < RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr))
			return RTE_PMD_IPOIB_PEER_NONE;
		*len = ipoib_ether_unpadded_len(frame, *len);
	}
	if (unlikely(ipoib_be16_at(frame + offsetof(struct rte_ether_hdr, ether_type)) !=
		     RTE_BE16(RTE_ETHER_TYPE_IPV4)))
		return RTE_PMD_IPOIB_PEER_NONE;
	memcpy(&dst, frame, sizeof(dst));
	peer = ipoib_key_view_get(peer_of_mac, dst & RTE_BE64(0xffffffffffff0000));
	if (unlikely(peer == RTE_PMD_IPOIB_PEER_NONE) && (frame[0] & RTE_ETHER_GROUP_ADDR) == 0)
		return unknown;
	return peer;
}

/* Turns a received datagram, with its sender and flags set, into a frame. `grh` may be NULL. */
enum ipoib_counter ipoib_ether_receive(struct ipoib_rxq *rxq, struct rte_mbuf *m,
				       const struct ipoib_grh *grh);

enum ipoib_counter ipoib_ether_describe(const struct ipoib_tables *tables, const struct rte_mbuf *m,
					struct ipoib_datagram *datagram);
/* Writes what follows the IPoIB header, for a frame whose form is "rewritten". */
void ipoib_ether_rewrite(const struct ipoib_tables *tables, const struct rte_mbuf *m,
			 uint8_t *payload);

#endif /* IPOIB_ETHER_H */
