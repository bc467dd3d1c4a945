/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_COUNTERS_H
#define FWD_COUNTERS_H

/*
 * What the gateway counts, for each lcore and interface. Users script against the names, so one
 * that has been released is never changed.
 */

#include <stdint.h>

enum counter {
	COUNT_RX_PACKETS,
	COUNT_TX_PACKETS,
	COUNT_ARP_RECEIVED,
	COUNT_ARP_REQUESTS_SENT,
	COUNT_ARP_REPLIES_SENT,
	COUNT_ECHO_REPLIES_SENT,
	COUNT_ICMP_ERRORS_SENT,
	COUNT_ICMP_ERRORS_LIMITED,
	COUNTER_COUNT,
};

enum drop {
	DROP_NONE,
	/* Counted on the interface that received the packet. */
	DROP_FRAME_TOO_SHORT,
	DROP_FRAME_TOO_LONG,
	DROP_OTHER_HOST,
	DROP_UNKNOWN_ETHERTYPE,
	DROP_IP_BAD_HEADER,
	DROP_IP_BAD_LENGTH,
	DROP_IP_BAD_CHECKSUM,
	DROP_MARTIAN_SOURCE,
	DROP_MARTIAN_DESTINATION,
	DROP_NOT_UNICAST,
	DROP_TTL_EXCEEDED,
	DROP_NO_ROUTE,
	DROP_LOCAL_FRAGMENT,
	DROP_LOCAL_NO_SERVICE,
	DROP_ICMP_MALFORMED,
	DROP_ARP_MALFORMED,
	DROP_ARP_BAD_SENDER,
	DROP_ARP_ADDRESS_CONFLICT,
	DROP_ARP_OTHER_HOST,
	/* Counted on the interface that should have sent it. */
	DROP_TOO_BIG,
	DROP_NEEDS_FRAGMENTING,
	DROP_LINK_DOWN,
	DROP_NEIGHBOR_UNREACHABLE,
	DROP_NEIGHBOR_TABLE_FULL,
	DROP_HOLD_QUEUE_FULL,
	DROP_RESOLVER_BUSY,
	DROP_NO_PEER_HANDLE,
	DROP_NO_MBUF,
	DROP_TX_QUEUE_FULL,
	DROP_COUNT,
};

struct counters {
	uint64_t events[COUNTER_COUNT];
	uint64_t drops[DROP_COUNT];
};

extern const char *const counter_names[COUNTER_COUNT];
extern const char *const drop_names[DROP_COUNT];

/* One lcore writes a counter, so it needs no locked addition: only a store that cannot tear. */
static inline void
counter_add(uint64_t *counter, uint64_t amount)
{
	__atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

/* Adds an lcore's counters to a total. For any thread. */
void counters_accumulate(struct counters *total, const struct counters *part);

#endif /* FWD_COUNTERS_H */
