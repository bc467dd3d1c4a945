/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "wire/bytes.h"
#include "wire/ip.h"

#define SIGNATURE_IPV4 0x401b
#define SIGNATURE_IPV6 0x601b
/* Where an MGID's parts start. */
#define MGID_SIGNATURE 2
#define MGID_PKEY 4
#define MGID_GROUP 6
#define IPV4_FIRST_GROUP 0xe0000000
#define IPV4_GROUP_BITS 0x0fffffff
#define IPV4_BITS_IN_MAC 23

bool
ipoib_ip_group_of(bool is_ipv6, const uint8_t *address, struct ipoib_ip_group *group)
{
	*group = (struct ipoib_ip_group){.is_ipv6 = is_ipv6};
	memcpy(group->bytes, address, is_ipv6 ? IPOIB_IPV6_ADDR_LEN : sizeof(rte_be32_t));
	return is_ipv6 ? address[0] == 0xff : address[0] >> 4 == 0xe;
}

bool
ipoib_ip_destination_group(rte_be16_t ether_type, const uint8_t *packet, size_t len,
			   struct ipoib_ip_group *group)
{
	if (ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4) && len >= IPOIB_IPV4_LEN)
		return ipoib_ip_group_of(false, packet + IPOIB_IPV4_AT(dst_addr), group);
	if (ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6) && len >= IPOIB_IPV6_LEN)
		return ipoib_ip_group_of(true, packet + IPOIB_IPV6_AT(dst_addr), group);
	return false;
}

struct ipoib_ip_group
ipoib_solicited_node_group(const uint8_t address[IPOIB_IPV6_ADDR_LEN])
{
	return (struct ipoib_ip_group){
		.is_ipv6 = true,
		.bytes = {0xff, 0x02, [11] = 0x01, 0xff, address[13], address[14], address[15]},
	};
}

struct ipoib_gid
ipoib_mgid_of_group(const struct ipoib_gid *broadcast, const struct ipoib_ip_group *group)
{
	struct ipoib_gid mgid = *broadcast;

	if (group->is_ipv6) {
		ipoib_put_be(mgid.raw + MGID_SIGNATURE, 2, SIGNATURE_IPV6);
		memcpy(mgid.raw + MGID_GROUP, group->bytes + MGID_GROUP, sizeof(mgid) - MGID_GROUP);
	} else {
		ipoib_put_be(mgid.raw + 12, 4, ipoib_get_be(group->bytes, 4) & IPV4_GROUP_BITS);
	}
	return mgid;
}

bool
ipoib_mgid_is_on_link(const struct ipoib_gid *broadcast, const struct ipoib_gid *mgid)
{
	const uint64_t signature = ipoib_get_be(mgid->raw + MGID_SIGNATURE, 2);

	return memcmp(mgid->raw, broadcast->raw, MGID_SIGNATURE) == 0 &&
	       (signature == SIGNATURE_IPV4 || signature == SIGNATURE_IPV6) &&
	       memcmp(mgid->raw + MGID_PKEY, broadcast->raw + MGID_PKEY, 2) == 0;
}

static int
group_addr(const struct rte_pmd_ipoib_info *info, bool is_ipv6, const void *address,
	   struct rte_pmd_ipoib_addr *addr)
{
	struct ipoib_ip_group group;
	struct ipoib_gid mgid;

	if (!ipoib_ip_group_of(is_ipv6, address, &group))
		return -EINVAL;
	mgid = ipoib_mgid_of_group(ipoib_addr_gid(&info->broadcast), &group);
	*addr = ipoib_addr_make(IPOIB_MULTICAST_QPN, &mgid);
	return 0;
}

int
rte_pmd_ipoib_group_of_ipv4(const struct rte_pmd_ipoib_info *info, rte_be32_t group,
			    struct rte_pmd_ipoib_addr *addr)
{
	return group_addr(info, false, &group, addr);
}

int
rte_pmd_ipoib_group_of_ipv6(const struct rte_pmd_ipoib_info *info, const uint8_t group[16],
			    struct rte_pmd_ipoib_addr *addr)
{
	return group_addr(info, true, group, addr);
}

struct rte_ether_addr
ipoib_mac_of_group(const struct ipoib_ip_group *group)
{
	const uint8_t *ip = group->bytes;

	if (group->is_ipv6)
		return (struct rte_ether_addr){{0x33, 0x33, ip[12], ip[13], ip[14], ip[15]}};
	return (struct rte_ether_addr){{0x01, 0x00, 0x5e, ip[1] & 0x7f, ip[2], ip[3]}};
}

static unsigned int
ipv4_groups_of_mac(uint32_t low_bits, struct ipoib_ip_group *groups, unsigned int *likely)
{
	/* The five lost bits. 224.0/9 and all of 239/8 come first. */
	uint8_t lost[IPOIB_GROUPS_PER_MAC] = {0, 30, 31};

	for (unsigned int i = 3; i < IPOIB_GROUPS_PER_MAC; i++)
		lost[i] = i - 2;
	for (unsigned int i = 0; i < IPOIB_GROUPS_PER_MAC; i++) {
		groups[i] = (struct ipoib_ip_group){.is_ipv6 = false};
		ipoib_put_be(groups[i].bytes, 4,
			     IPV4_FIRST_GROUP | (uint32_t)lost[i] << IPV4_BITS_IN_MAC | low_bits);
	}
	/* Nobody picks a group that shares its MAC with the link-local block, 224.0.0/24. */
	*likely = low_bits <= UINT8_MAX ? 1 : 3;
	return IPOIB_GROUPS_PER_MAC;
}

unsigned int
ipoib_groups_of_mac(const struct rte_ether_addr *mac,
		    struct ipoib_ip_group groups[IPOIB_GROUPS_PER_MAC], unsigned int *likely)
{
	const uint64_t value = ipoib_get_be(mac->addr_bytes, RTE_ETHER_ADDR_LEN);

	if (value >> IPV4_BITS_IN_MAC == UINT64_C(0x01005e000000) >> IPV4_BITS_IN_MAC)
		return ipv4_groups_of_mac(value & (RTE_BIT32(IPV4_BITS_IN_MAC) - 1), groups,
					  likely);
	*likely = value >> 32 == 0x3333;
	/* Whatever the scope, a group ID of 32 bits has the one MGID. */
	groups[0] = (struct ipoib_ip_group){.is_ipv6 = true, .bytes = {0xff, 0x02}};
	memcpy(groups[0].bytes + 12, mac->addr_bytes + 2, 4);
	if (groups[0].bytes[12] == 0xff)
		groups[0] = ipoib_solicited_node_group(groups[0].bytes);
	return *likely;
}

static uint16_t
fold(uint32_t sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return sum + (sum >> 16);
}

uint16_t
ipoib_message_sum(const uint8_t *addresses, size_t addresses_len, uint8_t protocol,
		  const uint8_t *message, size_t len)
{
	return fold((uint32_t)rte_be_to_cpu_16(rte_raw_cksum(addresses, addresses_len)) +
		    rte_be_to_cpu_16(rte_raw_cksum(message, len)) + protocol + len);
}

void
ipoib_checksum_adjust(uint8_t field[2], uint16_t before, uint16_t after)
{
	/* The result is never zero, which in UDP would mean "no checksum". */
	ipoib_put_be(field, 2, fold(ipoib_get_be(field, 2) + before + (uint16_t)~after));
}
