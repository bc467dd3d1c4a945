/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What Ethernet framing has overheard of the application's IP addresses. An entry is one word, so
 * any lcore may write or read it.
 */

#ifndef IPOIB_OWN_ADDRESSES_H
#define IPOIB_OWN_ADDRESSES_H

#include <stdint.h>

#define IPOIB_OWN_ADDRESSES 64

struct ipoib_own_addresses {
	/* Those that it has claimed in ARP or ND, and no other host since. 0 is a free entry. */
	uint64_t tags[IPOIB_OWN_ADDRESSES];
	uint32_t replaced;
};

/* An IPv4 address is its own tag. That of an IPv6 address is a hash, and does not fit 32 bits. */
uint64_t ipoib_ipv6_tag(const uint8_t address[16]);

/* Returns the entry's index. When all are taken, they are replaced in turn. */
unsigned int ipoib_own_address_add(struct ipoib_own_addresses *own, uint64_t tag);
void ipoib_own_address_remove(struct ipoib_own_addresses *own, uint64_t tag);

#endif /* IPOIB_OWN_ADDRESSES_H */
