/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_IP_H
#define FWD_IP_H

/* IP addresses and prefixes of either family, as the config and the tables hold them. */

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <rte_byteorder.h>

#define BITS_IN_IPV4 32
#define BITS_IN_IPV6 128
#define BYTES_IN_IPV6 16

/* Has no padding, and unused words are zero, so it can be hashed and compared as bytes. */
struct ip_addr {
	uint32_t family;
	union {
		rte_be32_t words[4];
		rte_be32_t v4;
		uint8_t bytes[BYTES_IN_IPV6];
	};
};

/* A network, or an address together with its subnet's length. */
struct ip_prefix {
	struct ip_addr addr;
	uint8_t length;
};

/* Returned by value, so that a call can stand among a printf's arguments. */
struct ip_text {
	char text[INET6_ADDRSTRLEN + sizeof("/128")];
};

static inline struct ip_addr
ip_addr_v4(rte_be32_t v4)
{
	return (struct ip_addr){.family = AF_INET, .words = {v4}};
}

static inline struct ip_addr
ip_addr_v6(const uint8_t *bytes)
{
	struct ip_addr addr = {.family = AF_INET6};

	memcpy(addr.bytes, bytes, sizeof(addr.bytes));
	return addr;
}

static inline bool
ip_is_v6(const struct ip_addr *addr)
{
	return addr->family == AF_INET6;
}

static inline uint8_t
ip_bits(const struct ip_addr *addr)
{
	return ip_is_v6(addr) ? BITS_IN_IPV6 : BITS_IN_IPV4;
}

static inline bool
ip_addr_equal(const struct ip_addr *a, const struct ip_addr *b)
{
	return a->family == b->family && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

/* In host byte order. */
static inline uint32_t
ipv4_host_mask(uint8_t length)
{
	return (uint64_t)UINT32_MAX >> length;
}

static inline bool
ip_is_link_local(const struct ip_addr *addr)
{
	return ip_is_v6(addr) && addr->bytes[0] == 0xfe && (addr->bytes[1] & 0xc0) == 0x80;
}

/* Multicast, or IPv4's broadcast to the whole link. */
static inline bool
ip_is_group(const struct ip_addr *addr)
{
	if (ip_is_v6(addr))
		return addr->bytes[0] == 0xff;
	return addr->bytes[0] >> 4 == 0xe || addr->v4 == INADDR_BROADCAST;
}

/* False for groups, 0/8 and 127/8, and for IPv6's link-local addresses and ::/16. */
static inline bool
ip_is_routable(const struct ip_addr *addr)
{
	if (ip_is_group(addr))
		return false;
	if (ip_is_v6(addr))
		return (addr->bytes[0] | addr->bytes[1]) != 0 && !ip_is_link_local(addr);
	return addr->bytes[0] != 0 && addr->bytes[0] != IN_LOOPBACKNET;
}

static inline bool
ip_is_unspecified(const struct ip_addr *addr)
{
	return (addr->words[0] | addr->words[1] | addr->words[2] | addr->words[3]) == 0;
}

/* These return 0 or -EINVAL. */
int ip_addr_parse(const char *text, struct ip_addr *addr);
int ip_prefix_parse(const char *text, struct ip_prefix *prefix);

struct ip_text ip_addr_text(const struct ip_addr *addr);
struct ip_text ip_prefix_text(const struct ip_prefix *prefix);

int ip_addr_compare(const struct ip_addr *a, const struct ip_addr *b);
int ip_prefix_compare(const struct ip_prefix *a, const struct ip_prefix *b);
bool ip_prefix_contains(const struct ip_prefix *prefix, const struct ip_addr *addr);

/* The prefix with its host bits cleared. */
struct ip_prefix ip_prefix_network(const struct ip_prefix *prefix);

/* False if the subnet has no broadcast address, as IPv6, a /31 (RFC 3021) and a /32 do not. */
bool ip_prefix_broadcast(const struct ip_prefix *prefix, struct ip_addr *broadcast);
bool ip_prefix_is_broadcast(const struct ip_prefix *prefix, const struct ip_addr *addr);

#endif /* FWD_IP_H */
