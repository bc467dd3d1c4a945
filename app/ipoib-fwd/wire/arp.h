/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_WIRE_ARP_H
#define FWD_WIRE_ARP_H

/* ARP for IPv4, over Ethernet (RFC 826) and over InfiniBand (RFC 4391). Bytes in, bytes out. */

#include <rte_arp.h>

#include "config/config.h"
#include "tables/link_addr.h"

#define MAX_ARP_SIZE sizeof(struct rte_pmd_ipoib_arp)

struct arp_message {
	uint16_t opcode; /* RTE_ARP_OP_REQUEST or RTE_ARP_OP_REPLY */
	union link_addr sender;
	union link_addr target;
	rte_be32_t sender_ip;
	rte_be32_t target_ip;
};

/* False for anything but a request or a reply of this link type. Padding is ignored. */
bool arp_decode(enum link_type type, const void *bytes, size_t size, struct arp_message *message);

/* Returns how many bytes it wrote, which is at most MAX_ARP_SIZE. */
uint16_t arp_encode(enum link_type type, const struct arp_message *message, void *bytes);

#endif /* FWD_WIRE_ARP_H */
