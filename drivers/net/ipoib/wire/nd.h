/* SPDX-License-Identifier: BSD-3-Clause */

/* Neighbour discovery, whose link address options take 8 bytes on Ethernet and 24 on InfiniBand. */

#ifndef IPOIB_WIRE_ND_H
#define IPOIB_WIRE_ND_H

#include <netinet/icmp6.h>

#include "wire/ip.h"

#define IPOIB_ND_ETHER_OPTION_LEN 8

/* The packet may be cut short after the first byte of its message. */
bool ipoib_nd_is_message(const uint8_t *packet, size_t len);

static inline uint8_t
ipoib_nd_type(const uint8_t *packet)
{
	return packet[IPOIB_IPV6_LEN];
}

/* The target of a solicitation or an advertisement, as `type` says; NULL for any other packet. */
const uint8_t *ipoib_nd_target(const uint8_t *packet, size_t len, uint8_t type);

struct ipoib_nd_translation {
	size_t from_len;
	size_t to_len;
	/* Writes one link address option in the other form. Returns false to refuse the message. */
	bool (*translate)(void *context, const uint8_t *from, uint8_t *to);
	void *context;
};

/* Copies an IPv6 packet of ND. Returns the new length, or 0 if it is malformed or too long. */
size_t ipoib_nd_translate(const uint8_t *packet, size_t len, uint8_t *out, size_t room,
			  const struct ipoib_nd_translation *translation);

void ipoib_nd_ether_option_write(uint8_t *option, uint8_t type, const struct rte_ether_addr *mac);
struct rte_ether_addr ipoib_nd_ether_option_mac(const uint8_t *option);

#endif /* IPOIB_WIRE_ND_H */
