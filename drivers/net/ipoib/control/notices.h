/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What control says on the application's behalf in Ethernet framing, because an Ethernet
 * application does not know that it should: that a frame was too big, that the link address has
 * changed, and which receive queue a host is to use.
 */

#ifndef IPOIB_NOTICES_H
#define IPOIB_NOTICES_H

#include "control/timers.h"
#include "shared/traffic.h"
#include "wire/ip.h"

struct ipoib_link;

struct ipoib_notices {
	uint64_t answers_paid_until;
	/* Beside the IPv6 ones among the own addresses' tags. */
	struct {
		uint8_t address[IPOIB_IPV6_ADDR_LEN];
		bool is_router;
	} ipv6[IPOIB_OWN_ADDRESSES];
	struct ipoib_timer spreading;
	struct ipoib_traffic traffic;
	uint32_t broadcasts;
	unsigned int frames_in_step;
};

/* Answers a frame with ICMP or ICMPv6, within a rate limit. The caller still frees it. */
void ipoib_notices_too_big(struct ipoib_link *link, const struct rte_mbuf *frame, uint16_t mtu);
/* Notes an address that the application advertises in this frame, if it does. */
void ipoib_notices_overhear(struct ipoib_link *link, const struct rte_mbuf *frame);
/* Broadcasts the link address for each of the application's addresses. */
void ipoib_notices_announce(struct ipoib_link *link);
/* After a broadcast of the link address. A host that arrives on the wrong queue is told its own. */
void ipoib_notices_spread_peers(struct ipoib_link *link);

#endif /* IPOIB_NOTICES_H */
