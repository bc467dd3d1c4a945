/* SPDX-License-Identifier: BSD-3-Clause */

/* Everything that the driver counts. The names are the xstats' names, and so are released API. */

#ifndef IPOIB_COUNTERS_H
#define IPOIB_COUNTERS_H

#include <stdint.h>

/* X(identifier, name, the basic statistic that it adds to) */
#define IPOIB_COUNTERS(X)                                           \
	X(RX_PACKETS, NULL, IPACKETS)                               \
	X(RX_BYTES, NULL, IBYTES)                                   \
	X(RX_NO_MBUF, NULL, RX_NOMBUF)                              \
	X(TX_PACKETS, NULL, OPACKETS)                               \
	X(TX_BYTES, NULL, OBYTES)                                   \
	X(RX_RUNT, "rx_drop_runt", IERRORS)                         \
	X(RX_OVERSIZE, "rx_drop_oversize", IERRORS)                 \
	X(RX_OWN_MULTICAST, "rx_drop_own_multicast", NONE)          \
	X(RX_ETHER_TYPE, "rx_drop_ether_type", IERRORS)             \
	X(RX_MALFORMED, "rx_drop_malformed", IERRORS)               \
	X(RX_LEARN_BACKLOG, "rx_drop_learn_backlog", IMISSED)       \
	X(RX_RELAY_FULL, "rx_drop_relay_full", IMISSED)             \
	X(RX_COMPLETION_ERROR, "rx_drop_completion_error", IERRORS) \
	X(RX_QUEUE_RESET, "rx_drop_queue_reset", IMISSED)           \
	X(TX_RUNT, "tx_drop_runt", OERRORS)                         \
	X(TX_OVERSIZE, "tx_drop_oversize", OERRORS)                 \
	X(TX_ETHER_TYPE, "tx_drop_ether_type", OERRORS)             \
	X(TX_MALFORMED, "tx_drop_malformed", OERRORS)               \
	X(TX_LINK_DOWN, "tx_drop_link_down", OERRORS)               \
	X(TX_UNKNOWN_PEER, "tx_drop_unknown_peer", OERRORS)         \
	X(TX_UNKNOWN_MAC, "tx_drop_unknown_mac", OERRORS)           \
	X(TX_NO_PATH, "tx_drop_no_path", OERRORS)                   \
	X(TX_NO_GROUP, "tx_drop_no_group", OERRORS)                 \
	X(TX_HOLD_FULL, "tx_drop_hold_full", OERRORS)               \
	X(TX_HOLD_TIMEOUT, "tx_drop_hold_timeout", OERRORS)         \
	X(TX_NO_MEMORY, "tx_drop_no_memory", OERRORS)               \
	X(TX_COMPLETION_ERROR, "tx_drop_completion_error", OERRORS) \
	X(TX_HELD, "tx_held", NONE)                                 \
	X(TX_COPIED, "tx_copied", NONE)                             \
	X(QUEUE_RECOVERIES, "queue_recoveries", NONE)               \
	X(PEERS_EVICTED, "peers_evicted", NONE)                     \
	X(PEERS_REFUSED, "peers_refused", NONE)                     \
	X(GROUPS_REFUSED, "groups_refused", NONE)                   \
	X(SA_QUERIES, "sa_queries", NONE)                           \
	X(SA_TIMEOUTS, "sa_timeouts", NONE)                         \
	X(SA_IGNORED_REPLIES, "sa_ignored_replies", NONE)           \
	X(RX_NO_SEGMENTS, "rx_drop_no_segments", IMISSED)           \
	X(RX_NOT_LOOPED, "rx_drop_not_looped_back", NONE)           \
	X(TX_CONNECTION_FULL, "tx_drop_connection_full", OERRORS)   \
	X(TX_CONNECTION_LOST, "tx_drop_connection_lost", OERRORS)   \
	X(RX_CONNECTED, "rx_connected_packets", NONE)               \
	X(TX_CONNECTED, "tx_connected_packets", NONE)               \
	X(TX_COALESCED, "tx_coalesced", NONE)                       \
	X(TOO_BIG_ANSWERS, "too_big_answers", NONE)                 \
	X(CONNECTIONS_OPENED, "connections_opened", NONE)           \
	X(CONNECTIONS_ACCEPTED, "connections_accepted", NONE)       \
	X(CONNECTIONS_CLOSED, "connections_closed", NONE)           \
	X(CONNECTIONS_BROKEN, "connections_broken", NONE)           \
	X(CONNECTIONS_REAPED, "connections_reaped", NONE)           \
	X(CONNECTS_REFUSED, "connects_refused", NONE)               \
	X(CONNECTS_UNANSWERED, "connects_unanswered", NONE)         \
	X(CONNECTS_OVER_LIMIT, "connects_over_limit", NONE)         \
	X(CONNECTS_FAILED, "connects_failed", NONE)                 \
	X(CM_RESENDS, "cm_resends", NONE)                           \
	X(CM_IGNORED, "cm_ignored", NONE)                           \
	X(RX_OUT_OF_BUFFER, "rx_out_of_buffer", IMISSED)            \
	X(TX_QUEUE_RESET, "tx_drop_queue_reset", OERRORS)           \
	X(TX_ANNOUNCEMENTS, "tx_announcements", NONE)               \
	X(TX_UNSAFE_POOL, "tx_drop_unsafe_pool", OERRORS)

enum ipoib_counter {
#define IPOIB_COUNTER_ID(id, name, basic) IPOIB_##id,
	IPOIB_COUNTERS(IPOIB_COUNTER_ID)
#undef IPOIB_COUNTER_ID
	IPOIB_COUNTER_COUNT,
	/* For functions that return the reason to drop a packet. */
	IPOIB_NO_DROP = IPOIB_COUNTER_COUNT,
};

/* A set has one writer at a time, so adding needs no atomic read-modify-write. */
struct ipoib_counters {
	uint64_t values[IPOIB_COUNTER_COUNT];
};

static inline uint64_t
ipoib_counter_read(const struct ipoib_counters *counters, enum ipoib_counter which)
{
	return __atomic_load_n(&counters->values[which], __ATOMIC_RELAXED);
}

static inline void
ipoib_count(struct ipoib_counters *counters, enum ipoib_counter which, uint64_t amount)
{
	__atomic_store_n(&counters->values[which], counters->values[which] + amount,
			 __ATOMIC_RELAXED);
}

#endif /* IPOIB_COUNTERS_H */
