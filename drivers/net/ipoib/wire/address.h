/* SPDX-License-Identifier: BSD-3-Clause */

/* Link addresses, group addresses and keys (RFC 4391), and the MACs that stand in for them. */

#ifndef IPOIB_WIRE_ADDRESS_H
#define IPOIB_WIRE_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_ether.h>

#include "rte_pmd_ipoib.h"

#define IPOIB_GID_LEN 16
#define IPOIB_GID_TEXT_SIZE 46
#define IPOIB_MULTICAST_QPN 0xffffff
#define IPOIB_PKEY_FULL_MEMBER 0x8000
#define IPOIB_FIRST_MULTICAST_LID 0xc000

#define IPOIB_HDR_LEN ((uint32_t)sizeof(struct rte_pmd_ipoib_hdr))
/* The largest payload of an InfiniBand packet, and so of a datagram with its IPoIB header. */
#define IPOIB_MAX_DATAGRAM 4096u
/* Omni-Path's. We never send so much, but must survive receiving it. */
#define IPOIB_MAX_FOREIGN_DATAGRAM 10240u
/* The longest message on a connection. */
#define IPOIB_MAX_MESSAGE (RTE_PMD_IPOIB_MAX_MTU + IPOIB_HDR_LEN)

struct ipoib_gid {
	uint8_t raw[IPOIB_GID_LEN];
};

/* The global route header. UD receive buffers start with room for one, valid or not. */
struct ipoib_grh {
	rte_be32_t version_class_flow;
	rte_be16_t payload_len;
	uint8_t next_header;
	uint8_t hop_limit;
	struct ipoib_gid sgid;
	struct ipoib_gid dgid;
} __attribute__((packed));

#define IPOIB_GRH_LEN ((uint32_t)sizeof(struct ipoib_grh))

static inline bool
ipoib_gid_equal(const struct ipoib_gid *a, const struct ipoib_gid *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool
ipoib_gid_is_multicast(const struct ipoib_gid *gid)
{
	return gid->raw[0] == 0xff;
}

static inline bool
ipoib_lid_is_unicast(uint16_t lid)
{
	return lid != 0 && lid < IPOIB_FIRST_MULTICAST_LID;
}

static inline const struct ipoib_gid *
ipoib_addr_gid(const struct rte_pmd_ipoib_addr *addr)
{
	return (const struct ipoib_gid *)addr->gid;
}

/* The flags are an attribute of an interface, not a part of its identity. */
static inline bool
ipoib_addr_same_interface(const struct rte_pmd_ipoib_addr *a, const struct rte_pmd_ipoib_addr *b)
{
	return memcmp(a->qpn, b->qpn, sizeof(a->qpn)) == 0 &&
	       ipoib_gid_equal(ipoib_addr_gid(a), ipoib_addr_gid(b));
}

struct rte_pmd_ipoib_addr ipoib_addr_make(uint32_t qpn, const struct ipoib_gid *gid);
bool ipoib_qpn_is_unicast(uint32_t qpn);
bool ipoib_addr_is_unicast(const struct rte_pmd_ipoib_addr *addr);

/* A number below `count`. Interfaces whose GUIDs or QPNs count up in even steps spread evenly. */
unsigned int ipoib_addr_spread(const struct rte_pmd_ipoib_addr *addr, unsigned int count);

uint64_t ipoib_gid_guid(const struct ipoib_gid *gid);
const char *ipoib_gid_format(char text[IPOIB_GID_TEXT_SIZE], const struct ipoib_gid *gid);
struct ipoib_gid ipoib_broadcast_mgid(uint16_t pkey);

/*
 * 02 and a hash of QPN and GID, so it survives LID changes and our own restarts. Each salt gives
 * another, for when two interfaces collide.
 */
struct rte_ether_addr ipoib_mac_of_addr(const struct rte_pmd_ipoib_addr *addr, unsigned int salt);
/* 06, QPN and LID, for a sender that has not told its address. */
struct rte_ether_addr ipoib_mac_of_sender(uint16_t lid, uint32_t qpn);
/* 0a and a hash of GUID and partition: a port's own, which survives a change of QPN. */
struct rte_ether_addr ipoib_mac_of_port(uint64_t guid, uint16_t pkey);

/* Reads exactly count bytes, each two hexadecimal digits, with colons between. */
int ipoib_hex_bytes_parse(const char *text, uint8_t *bytes, size_t count);

#endif /* IPOIB_WIRE_ADDRESS_H */
