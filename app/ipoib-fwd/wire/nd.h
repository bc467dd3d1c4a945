/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_WIRE_ND_H
#define FWD_WIRE_ND_H

/*
 * Neighbour solicitations and advertisements (RFC 4861), and the report that makes switches pass
 * them on (RFC 3810), as whole IPv6 packets. The IPoIB link's description is NULL on Ethernet.
 */

#include <netinet/icmp6.h>

#include "tables/neighbor.h"
#include "wire/ipv6.h"

#define MAX_ND_SIZE 96
#define NONCE_SIZE 6

/* An advertisement's flags. */
#define ADVERT_ROUTER 0x80
#define ADVERT_SOLICITED 0x40
#define ADVERT_OVERRIDE 0x20

struct nd_message {
	uint8_t type; /* ND_NEIGHBOR_SOLICIT or ND_NEIGHBOR_ADVERT */
	uint8_t flags;
	struct ip_addr source;
	struct ip_addr destination;
	struct ip_addr target;
	bool has_link;
	struct neighbor_link link; /* the source's in a solicitation, the target's otherwise */
	bool has_nonce;
	uint8_t nonce[NONCE_SIZE]; /* tells our own probe's echo from a rival's (RFC 7527) */
};

/* Makes the checks of RFC 4861 7.1. */
bool nd_decode(const struct rte_pmd_ipoib_info *ipoib, const void *packet, size_t size,
	       struct nd_message *message);

/* Returns how many bytes it wrote, which is at most MAX_ND_SIZE. */
uint16_t nd_encode(enum link_type type, const struct nd_message *message, void *packet);

extern const struct ip_addr mld_routers;

/* Writes a report of one group. Returns its size, which is at most MAX_ND_SIZE. */
uint16_t mld_encode_report(const struct ip_addr *source, const struct ip_addr *group, void *packet);

#endif /* FWD_WIRE_ND_H */
