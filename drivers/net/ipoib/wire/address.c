/* SPDX-License-Identifier: BSD-3-Clause */

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "wire/address.h"
#include "wire/bytes.h"

struct rte_pmd_ipoib_addr
ipoib_addr_make(uint32_t qpn, const struct ipoib_gid *gid)
{
	struct rte_pmd_ipoib_addr addr = {0};

	ipoib_put_be(addr.qpn, sizeof(addr.qpn), qpn);
	memcpy(addr.gid, gid, sizeof(addr.gid));
	return addr;
}

bool
ipoib_qpn_is_unicast(uint32_t qpn)
{
	/* QP 0 and QP 1 belong to management. */
	return qpn > 1 && qpn < IPOIB_MULTICAST_QPN;
}

bool
ipoib_addr_is_unicast(const struct rte_pmd_ipoib_addr *addr)
{
	const struct ipoib_gid *gid = ipoib_addr_gid(addr);

	return ipoib_qpn_is_unicast(rte_pmd_ipoib_qpn(addr->qpn)) && !ipoib_gid_is_multicast(gid) &&
	       ipoib_gid_guid(gid) != 0;
}

unsigned int
ipoib_addr_spread(const struct rte_pmd_ipoib_addr *addr, unsigned int count)
{
	const uint64_t guid = ipoib_gid_guid(ipoib_addr_gid(addr));
	/* Fibonacci hashing: the multiples of the golden ratio fill the circle most evenly. */
	const uint64_t point = (guid + rte_pmd_ipoib_qpn(addr->qpn)) * UINT64_C(0x9e3779b97f4a7c15);

	return (point >> 32) * count >> 32;
}

uint64_t
ipoib_gid_guid(const struct ipoib_gid *gid)
{
	return ipoib_get_be(gid->raw + 8, 8);
}

const char *
ipoib_gid_format(char text[IPOIB_GID_TEXT_SIZE], const struct ipoib_gid *gid)
{
	return inet_ntop(AF_INET6, gid, text, IPOIB_GID_TEXT_SIZE);
}

struct ipoib_gid
ipoib_broadcast_mgid(uint16_t pkey)
{
	struct ipoib_gid mgid = {{0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff}};

	/* Limited members name the same group as full ones. */
	ipoib_put_be(mgid.raw + 4, 2, pkey | IPOIB_PKEY_FULL_MEMBER);
	return mgid;
}

/*
 * The finalizer of SplitMix64. GUIDs of one vendor differ in few bits, and a CRC would map such
 * differences to colliding MACs in a regular pattern. Users' scripts hold these MACs: keep it.
 */
static uint64_t
mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

static struct rte_ether_addr
local_mac(uint8_t first, uint64_t rest)
{
	struct rte_ether_addr mac = {{first}};

	ipoib_put_be(mac.addr_bytes + 1, RTE_ETHER_ADDR_LEN - 1, rest);
	return mac;
}

struct rte_ether_addr
ipoib_mac_of_addr(const struct rte_pmd_ipoib_addr *addr, unsigned int salt)
{
	uint64_t hash = mix((uint64_t)salt << 24 | rte_pmd_ipoib_qpn(addr->qpn));

	hash = mix(hash ^ ipoib_get_be(addr->gid, 8));
	return local_mac(0x02, mix(hash ^ ipoib_get_be(addr->gid + 8, 8)));
}

struct rte_ether_addr
ipoib_mac_of_sender(uint16_t lid, uint32_t qpn)
{
	return local_mac(0x06, (uint64_t)qpn << 16 | lid);
}

struct rte_ether_addr
ipoib_mac_of_port(uint64_t guid, uint16_t pkey)
{
	return local_mac(0x0a, mix(mix(guid) ^ (pkey | IPOIB_PKEY_FULL_MEMBER)));
}

static uint8_t
hex_digit(char c)
{
	return c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10;
}

int
ipoib_hex_bytes_parse(const char *text, uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++, text += 3) {
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]) ||
		    text[2] != (i + 1 < count ? ':' : '\0'))
			return -EINVAL;
		bytes[i] = hex_digit(text[0]) << 4 | hex_digit(text[1]);
	}
	return 0;
}

int
rte_pmd_ipoib_addr_parse(const char *text, struct rte_pmd_ipoib_addr *addr)
{
	struct rte_pmd_ipoib_addr parsed;

	if (ipoib_hex_bytes_parse(text, (uint8_t *)&parsed, sizeof(parsed)) != 0)
		return -EINVAL;
	*addr = parsed;
	return 0;
}

void
rte_pmd_ipoib_addr_format(char text[RTE_PMD_IPOIB_ADDR_FMT_SIZE],
			  const struct rte_pmd_ipoib_addr *addr)
{
	const uint8_t *bytes = (const uint8_t *)addr;

	for (size_t i = 0; i < sizeof(*addr); i++) {
		snprintf(text + 3 * i, 3, "%02x", bytes[i]);
		text[3 * i + 2] = i + 1 < sizeof(*addr) ? ':' : '\0';
	}
}
