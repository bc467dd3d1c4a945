/* SPDX-License-Identifier: BSD-3-Clause */

/* ARP for IPv4 in its two forms: 56 bytes on InfiniBand (RFC 4391 section 9.2), 28 on Ethernet. */

#ifndef IPOIB_WIRE_ARP_H
#define IPOIB_WIRE_ARP_H

#include <stdbool.h>
#include <stddef.h>

#include <rte_arp.h>

#include "rte_pmd_ipoib.h"

/* Both return false unless the bytes are a request or a reply of that form. */
bool ipoib_arp_decode(const void *bytes, size_t len, struct rte_pmd_ipoib_arp *arp);
bool ipoib_ether_arp_decode(const void *bytes, size_t len, struct rte_arp_hdr *arp);

/* The same message in the other form, with the given link addresses. */
struct rte_arp_hdr ipoib_arp_to_ether(const struct rte_pmd_ipoib_arp *arp,
				      const struct rte_ether_addr *sender,
				      const struct rte_ether_addr *target);
struct rte_pmd_ipoib_arp ipoib_arp_from_ether(const struct rte_arp_hdr *arp,
					      const struct rte_pmd_ipoib_addr *sender,
					      const struct rte_pmd_ipoib_addr *target);

#endif /* IPOIB_WIRE_ARP_H */
