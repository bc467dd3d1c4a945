/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/arp.h"
#include "wire/address.h"

static bool
is_request_or_reply(rte_be16_t opcode)
{
	return opcode == RTE_BE16(RTE_ARP_OP_REQUEST) || opcode == RTE_BE16(RTE_ARP_OP_REPLY);
}

bool
ipoib_arp_decode(const void *bytes, size_t len, struct rte_pmd_ipoib_arp *arp)
{
	if (len < sizeof(*arp))
		return false;
	memcpy(arp, bytes, sizeof(*arp));
	/* The target address is not judged: real hosts leave stale bytes there in requests. */
	return arp->hardware == RTE_BE16(RTE_PMD_IPOIB_ARP_HRD) &&
	       arp->protocol == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
	       arp->hardware_len == sizeof(arp->sender) &&
	       arp->protocol_len == sizeof(arp->sender_ip) && is_request_or_reply(arp->opcode) &&
	       ipoib_addr_is_unicast(&arp->sender);
}

bool
ipoib_ether_arp_decode(const void *bytes, size_t len, struct rte_arp_hdr *arp)
{
	if (len < sizeof(*arp))
		return false;
	memcpy(arp, bytes, sizeof(*arp));
	return arp->arp_hardware == RTE_BE16(RTE_ARP_HRD_ETHER) &&
	       arp->arp_protocol == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
	       arp->arp_hlen == RTE_ETHER_ADDR_LEN && arp->arp_plen == sizeof(rte_be32_t) &&
	       is_request_or_reply(arp->arp_opcode);
}

struct rte_arp_hdr
ipoib_arp_to_ether(const struct rte_pmd_ipoib_arp *arp, const struct rte_ether_addr *sender,
		   const struct rte_ether_addr *target)
{
	return (struct rte_arp_hdr){
		.arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
		.arp_protocol = arp->protocol,
		.arp_hlen = RTE_ETHER_ADDR_LEN,
		.arp_plen = arp->protocol_len,
		.arp_opcode = arp->opcode,
		.arp_data = {*sender, arp->sender_ip, *target, arp->target_ip},
	};
}

struct rte_pmd_ipoib_arp
ipoib_arp_from_ether(const struct rte_arp_hdr *arp, const struct rte_pmd_ipoib_addr *sender,
		     const struct rte_pmd_ipoib_addr *target)
{
	return (struct rte_pmd_ipoib_arp){
		.hardware = RTE_BE16(RTE_PMD_IPOIB_ARP_HRD),
		.protocol = arp->arp_protocol,
		.hardware_len = sizeof(*sender),
		.protocol_len = arp->arp_plen,
		.opcode = arp->arp_opcode,
		.sender = *sender,
		.sender_ip = arp->arp_data.arp_sip,
		.target = *target,
		.target_ip = arp->arp_data.arp_tip,
	};
}
