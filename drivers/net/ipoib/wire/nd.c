/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "wire/bytes.h"
#include "wire/nd.h"

#define OPTION_UNIT 8
#define OPTION_HEADER_LEN 2
#define SUBNET_PREFIX_LEN 8

/* Linux puts the two spare bytes before the address, as RFC 4391 says. FreeBSD puts them after. */
static size_t
address_offset(enum rte_pmd_ipoib_nd_form form)
{
	return OPTION_HEADER_LEN + (form == RTE_PMD_IPOIB_ND_STANDARD ? 2 : 0);
}

void
rte_pmd_ipoib_nd_option_write(uint8_t option[RTE_PMD_IPOIB_ND_OPTION_LEN], uint8_t type,
			      const struct rte_pmd_ipoib_addr *addr,
			      enum rte_pmd_ipoib_nd_form form)
{
	memset(option, 0, RTE_PMD_IPOIB_ND_OPTION_LEN);
	option[0] = type;
	option[1] = RTE_PMD_IPOIB_ND_OPTION_LEN / OPTION_UNIT;
	memcpy(option + address_offset(form), addr, sizeof(*addr));
}

static bool
has_prefix(const uint8_t *option, enum rte_pmd_ipoib_nd_form form, const uint8_t *prefix)
{
	return memcmp(option + address_offset(form) + offsetof(struct rte_pmd_ipoib_addr, gid),
		      prefix, SUBNET_PREFIX_LEN) == 0;
}

int
rte_pmd_ipoib_nd_option_read(const struct rte_pmd_ipoib_info *info,
			     const uint8_t option[RTE_PMD_IPOIB_ND_OPTION_LEN],
			     struct rte_pmd_ipoib_addr *addr, enum rte_pmd_ipoib_nd_form *form)
{
	/* The spare bytes do not tell: a QPN may start with zeros, and a GUID may end in them. */
	*form = !has_prefix(option, RTE_PMD_IPOIB_ND_STANDARD, info->addr.gid) &&
				has_prefix(option, RTE_PMD_IPOIB_ND_FREEBSD, info->addr.gid)
			? RTE_PMD_IPOIB_ND_FREEBSD
			: RTE_PMD_IPOIB_ND_STANDARD;
	memcpy(addr, option + address_offset(*form), sizeof(*addr));
	return option[1] * OPTION_UNIT == RTE_PMD_IPOIB_ND_OPTION_LEN && ipoib_addr_is_unicast(addr)
		       ? 0
		       : -EINVAL;
}

void
ipoib_nd_ether_option_write(uint8_t *option, uint8_t type, const struct rte_ether_addr *mac)
{
	option[0] = type;
	option[1] = IPOIB_ND_ETHER_OPTION_LEN / OPTION_UNIT;
	memcpy(option + OPTION_HEADER_LEN, mac, sizeof(*mac));
}

struct rte_ether_addr
ipoib_nd_ether_option_mac(const uint8_t *option)
{
	struct rte_ether_addr mac;

	memcpy(&mac, option + OPTION_HEADER_LEN, sizeof(mac));
	return mac;
}

bool
ipoib_nd_is_message(const uint8_t *packet, size_t len)
{
	return len > IPOIB_IPV6_LEN && packet[IPOIB_IPV6_AT(proto)] == IPPROTO_ICMPV6 &&
	       ipoib_nd_type(packet) >= ND_ROUTER_SOLICIT && ipoib_nd_type(packet) <= ND_REDIRECT;
}

const uint8_t *
ipoib_nd_target(const uint8_t *packet, size_t len, uint8_t type)
{
	return len >= IPOIB_IPV6_LEN + sizeof(struct nd_neighbor_advert) &&
			       ipoib_nd_is_message(packet, len) && ipoib_nd_type(packet) == type
		       ? packet + IPOIB_IPV6_LEN + offsetof(struct nd_neighbor_advert, nd_na_target)
		       : NULL;
}

static size_t
length_before_options(uint8_t type)
{
	switch (type) {
	case ND_ROUTER_SOLICIT:
		return sizeof(struct nd_router_solicit);
	case ND_ROUTER_ADVERT:
		return sizeof(struct nd_router_advert);
	case ND_REDIRECT:
		return sizeof(struct nd_redirect);
	default:
		return sizeof(struct nd_neighbor_solicit);
	}
}

static uint16_t
sum_of(const uint8_t *packet, size_t len)
{
	return ipoib_message_sum(packet + IPOIB_IPV6_AT(src_addr), 2 * IPOIB_IPV6_ADDR_LEN,
				 IPPROTO_ICMPV6, packet + IPOIB_IPV6_LEN, len - IPOIB_IPV6_LEN);
}

/* Returns the length of what it wrote, or 0. */
static size_t
translate_option(const uint8_t *option, size_t len, uint8_t *out, size_t room,
		 const struct ipoib_nd_translation *translation)
{
	if (option[0] != ND_OPT_SOURCE_LINKADDR && option[0] != ND_OPT_TARGET_LINKADDR) {
		if (len > room)
			return 0;
		memcpy(out, option, len);
		return len;
	}
	if (len != translation->from_len || translation->to_len > room ||
	    !translation->translate(translation->context, option, out))
		return 0;
	return translation->to_len;
}

size_t
ipoib_nd_translate(const uint8_t *packet, size_t len, uint8_t *out, size_t room,
		   const struct ipoib_nd_translation *translation)
{
	const size_t end = IPOIB_IPV6_LEN + ipoib_get_be(packet + IPOIB_IPV6_AT(payload_len), 2);
	size_t read = IPOIB_IPV6_LEN + length_before_options(ipoib_nd_type(packet));
	size_t written = read;

	if (end > len || read > end || read > room || (end - read) % OPTION_UNIT != 0)
		return 0;
	memcpy(out, packet, read);
	while (read < end) {
		const size_t option_len = (size_t)packet[read + 1] * OPTION_UNIT;
		size_t new_len = 0;

		if (option_len <= end - read)
			new_len = translate_option(packet + read, option_len, out + written,
						   room - written, translation);
		if (new_len == 0)
			return 0;
		read += option_len;
		written += new_len;
	}
	ipoib_put_be(out + IPOIB_IPV6_AT(payload_len), 2, written - IPOIB_IPV6_LEN);
	ipoib_checksum_adjust(out + IPOIB_IPV6_LEN + offsetof(struct icmp6_hdr, icmp6_cksum),
			      sum_of(packet, end), sum_of(out, written));
	return written;
}
