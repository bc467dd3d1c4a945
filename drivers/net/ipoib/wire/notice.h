/* SPDX-License-Identifier: BSD-3-Clause */

/* The Ethernet frames that the driver makes up itself, in Ethernet framing. */

#ifndef IPOIB_WIRE_NOTICE_H
#define IPOIB_WIRE_NOTICE_H

#include "wire/ip.h"

/* An ICMPv6 error may be as long as IPv6's least MTU. */
#define IPOIB_NOTICE_MAX_LEN (RTE_ETHER_HDR_LEN + RTE_IPV6_MIN_MTU)

/*
 * Answers the start of a frame with ICMP's or ICMPv6's "too big", as if from its destination.
 * Returns the length, or 0 for a frame that must not be answered.
 */
size_t ipoib_notice_too_big(uint8_t out[IPOIB_NOTICE_MAX_LEN], const uint8_t *frame, size_t len,
			    uint16_t mtu);

/* These say that an address is at `own`, and return the length. A null `to` means everybody. */
size_t ipoib_notice_ipv4(uint8_t out[IPOIB_NOTICE_MAX_LEN], const struct rte_ether_addr *own,
			 const struct rte_ether_addr *to, rte_be32_t address);
size_t ipoib_notice_ipv6(uint8_t out[IPOIB_NOTICE_MAX_LEN], const struct rte_ether_addr *own,
			 const struct rte_ether_addr *to,
			 const uint8_t address[IPOIB_IPV6_ADDR_LEN], bool is_router);

#endif /* IPOIB_WIRE_NOTICE_H */
