/* SPDX-License-Identifier: BSD-3-Clause */

#include "counters.h"

const char *const counter_names[COUNTER_COUNT] = {
	[COUNT_RX_PACKETS] = "rx_packets",
	[COUNT_TX_PACKETS] = "tx_packets",
	[COUNT_ARP_RECEIVED] = "arp_received",
	[COUNT_ARP_REQUESTS_SENT] = "arp_requests_sent",
	[COUNT_ARP_REPLIES_SENT] = "arp_replies_sent",
	[COUNT_ECHO_REPLIES_SENT] = "echo_replies_sent",
	[COUNT_ICMP_ERRORS_SENT] = "icmp_errors_sent",
	[COUNT_ICMP_ERRORS_LIMITED] = "icmp_errors_limited",
};

const char *const drop_names[DROP_COUNT] = {
	[DROP_FRAME_TOO_SHORT] = "frame_too_short",
	[DROP_FRAME_TOO_LONG] = "frame_too_long",
	[DROP_OTHER_HOST] = "other_host",
	[DROP_UNKNOWN_ETHERTYPE] = "unknown_ethertype",
	[DROP_IP_BAD_HEADER] = "ip_bad_header",
	[DROP_IP_BAD_LENGTH] = "ip_bad_length",
	[DROP_IP_BAD_CHECKSUM] = "ip_bad_checksum",
	[DROP_MARTIAN_SOURCE] = "martian_source",
	[DROP_MARTIAN_DESTINATION] = "martian_destination",
	[DROP_NOT_UNICAST] = "not_unicast",
	[DROP_TTL_EXCEEDED] = "ttl_exceeded",
	[DROP_NO_ROUTE] = "no_route",
	[DROP_LOCAL_FRAGMENT] = "local_fragment",
	[DROP_LOCAL_NO_SERVICE] = "local_no_service",
	[DROP_ICMP_MALFORMED] = "icmp_malformed",
	[DROP_ARP_MALFORMED] = "arp_malformed",
	[DROP_ARP_BAD_SENDER] = "arp_bad_sender",
	[DROP_ARP_ADDRESS_CONFLICT] = "arp_address_conflict",
	[DROP_ARP_OTHER_HOST] = "arp_other_host",
	[DROP_TOO_BIG] = "too_big",
	[DROP_NEEDS_FRAGMENTING] = "needs_fragmenting",
	[DROP_LINK_DOWN] = "link_down",
	[DROP_NEIGHBOR_UNREACHABLE] = "neighbor_unreachable",
	[DROP_NEIGHBOR_TABLE_FULL] = "neighbor_table_full",
	[DROP_HOLD_QUEUE_FULL] = "hold_queue_full",
	[DROP_RESOLVER_BUSY] = "resolver_busy",
	[DROP_NO_PEER_HANDLE] = "no_peer_handle",
	[DROP_NO_MBUF] = "no_mbuf",
	[DROP_TX_QUEUE_FULL] = "tx_queue_full",
};

void
counters_accumulate(struct counters *total, const struct counters *part)
{
	for (int i = 0; i < COUNTER_COUNT; i++)
		total->events[i] += __atomic_load_n(&part->events[i], __ATOMIC_RELAXED);
	for (int i = 0; i < DROP_COUNT; i++)
		total->drops[i] += __atomic_load_n(&part->drops[i], __ATOMIC_RELAXED);
}
