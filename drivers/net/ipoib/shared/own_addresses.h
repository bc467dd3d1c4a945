/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What Ethernet framing has overheard of the application's IP addresses. An entry is one word, so
 * any lcore may write or read it.
 */

#ifndef IPOIB_OWN_ADDRESSES_H
#define IPOIB_OWN_ADDRESSES_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_byteorder.h>

#define IPOIB_OWN_ADDRESSES 64
#define IPOIB_OPEN_QUESTION_BITS 10

struct ipoib_own_addresses {
	/* Those that it has claimed in ARP or ND, and no other host since. 0 is a free entry. */
	uint64_t tags[IPOIB_OWN_ADDRESSES];
	uint32_t replaced;
	/* The first IPv4 addresses that it has broadcast as a sender. They are never replaced. */
	rte_be32_t introduced[IPOIB_OWN_ADDRESSES];
	/* For each address that ARP asked for under the sender 0.0.0.0, the true sender. */
	uint64_t questions[1 << IPOIB_OPEN_QUESTION_BITS];
	rte_be32_t last_asker;
};

/* An IPv4 address is its own tag. That of an IPv6 address is a hash, and does not fit 32 bits. */
uint64_t ipoib_ipv6_tag(const uint8_t address[16]);

/* Returns the entry's index. When all are taken, they are replaced in turn. */
unsigned int ipoib_own_address_add(struct ipoib_own_addresses *own, uint64_t tag);
void ipoib_own_address_remove(struct ipoib_own_addresses *own, uint64_t tag);
/* Returns true once for each address, while there is room. */
bool ipoib_own_address_introduce(struct ipoib_own_addresses *own, rte_be32_t address);

void ipoib_question_remember(struct ipoib_own_addresses *own, rte_be32_t target, rte_be32_t asker);
/* If another question has taken the entry, the latest asker is the best guess. */
rte_be32_t ipoib_question_asker(const struct ipoib_own_addresses *own, rte_be32_t target);

#endif /* IPOIB_OWN_ADDRESSES_H */
