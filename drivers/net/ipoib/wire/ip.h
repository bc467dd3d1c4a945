/* SPDX-License-Identifier: BSD-3-Clause */

/* The little that the driver needs to know of IP: lengths, groups and checksums. */

#ifndef IPOIB_WIRE_IP_H
#define IPOIB_WIRE_IP_H

#include <netinet/in.h>

#include <rte_ip.h>

#include "wire/address.h"

#define IPOIB_IPV4_LEN ((uint32_t)sizeof(struct rte_ipv4_hdr))
#define IPOIB_IPV6_LEN ((uint32_t)sizeof(struct rte_ipv6_hdr))
#define IPOIB_IPV6_ADDR_LEN 16

/* Offsets in the headers, which may lie at any alignment. */
#define IPOIB_IPV4_AT(field) offsetof(struct rte_ipv4_hdr, field)
#define IPOIB_IPV6_AT(field) offsetof(struct rte_ipv6_hdr, field)

/* A multicast address of either family. IPv4 uses the first four bytes. */
struct ipoib_ip_group {
	bool is_ipv6;
	uint8_t bytes[IPOIB_IPV6_ADDR_LEN];
};

static inline bool
ipoib_ether_type_is_ip(rte_be16_t ether_type)
{
	return ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
	       ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6);
}

/* These return false if the address is not a multicast one. */
bool ipoib_ip_group_of(bool is_ipv6, const uint8_t *address, struct ipoib_ip_group *group);
/* The same for a packet's destination. */
bool ipoib_ip_destination_group(rte_be16_t ether_type, const uint8_t *packet, size_t len,
				struct ipoib_ip_group *group);
struct ipoib_ip_group ipoib_solicited_node_group(const uint8_t address[IPOIB_IPV6_ADDR_LEN]);

/* RFC 4391 section 4. The scope and the partition are those of the broadcast group. */
struct ipoib_gid ipoib_mgid_of_group(const struct ipoib_gid *broadcast,
				     const struct ipoib_ip_group *group);
/* Whether the MGID names an IP group of the same link. */
bool ipoib_mgid_is_on_link(const struct ipoib_gid *broadcast, const struct ipoib_gid *mgid);
struct rte_ether_addr ipoib_mac_of_group(const struct ipoib_ip_group *group);

/* A MAC keeps only 23 of an IPv4 group's 28 bits. */
#define IPOIB_GROUPS_PER_MAC 32

/*
 * The groups that a multicast MAC may stand for. Returns their number. The first `*likely` of them
 * lie in the ranges that applications commonly use.
 */
unsigned int ipoib_groups_of_mac(const struct rte_ether_addr *mac,
				 struct ipoib_ip_group groups[IPOIB_GROUPS_PER_MAC],
				 unsigned int *likely);

/*
 * The ones' complement sum of a UDP or ICMPv6 message, with its checksum field and pseudo-header.
 * `addresses` are the source and destination, as they stand side by side in the IP header.
 */
uint16_t ipoib_message_sum(const uint8_t *addresses, size_t addresses_len, uint8_t protocol,
			   const uint8_t *message, size_t len);
/*
 * Mends a checksum after a change that took the sum from `before` to `after`. A checksum that was
 * wrong stays wrong, so that translation never hides damage.
 */
void ipoib_checksum_adjust(uint8_t field[2], uint16_t before, uint16_t after);

#endif /* IPOIB_WIRE_IP_H */
