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
	[COUNT_ND_RECEIVED] = "nd_received",
	[COUNT_ND_SOLICITATIONS_SENT] = "nd_solicitations_sent",
	[COUNT_ND_ADVERTISEMENTS_SENT] = "nd_advertisements_sent",
	[COUNT_PROXY_ARP_REPLIES_SENT] = "proxy_arp_replies_sent",
	[COUNT_SOLICITATIONS_LIMITED] = "solicitations_limited",
	[COUNT_FRAGMENTED] = "fragmented",
	[COUNT_FRAGMENTS_SENT] = "fragments_sent",
	[COUNT_MSS_CLAMPED] = "mss_clamped",
	[COUNT_DHCP_REQUESTS_RELAYED] = "dhcp_requests_relayed",
	[COUNT_DHCP_REPLIES_RELAYED] = "dhcp_replies_relayed",
	[COUNT_CAPTURE_MISSED] = "capture_missed",
	[COUNT_TO_HOST] = "to_host",
	[COUNT_FROM_HOST] = "from_host",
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
	[DROP_UNKNOWN_VLAN] = "unknown_vlan",
	[DROP_IP_BAD_OPTION] = "ip_bad_option",
	[DROP_IP_SOURCE_ROUTE] = "ip_source_route",
	[DROP_IPV6_BAD_EXTENSION] = "ipv6_bad_extension",
	[DROP_BEYOND_SCOPE] = "beyond_scope",
	[DROP_RELAY_REFUSED] = "relay_refused",
	[DROP_SENDER_LIMITED] = "sender_limited",
	[DROP_ADDRESS_NOT_USABLE] = "address_not_usable",
	[DROP_ND_MALFORMED] = "nd_malformed",
	[DROP_ND_OTHER_HOST] = "nd_other_host",
	[DROP_ND_BAD_SENDER] = "nd_bad_sender",
	[DROP_ND_OWN_ECHO] = "nd_own_echo",
	[DROP_ND_ADDRESS_CONFLICT] = "nd_address_conflict",
	[DROP_DHCP_MALFORMED] = "dhcp_malformed",
	[DROP_DHCP_TOO_MANY_HOPS] = "dhcp_too_many_hops",
	[DROP_DHCP_UNKNOWN_SERVER] = "dhcp_unknown_server",
	[DROP_HOST_RATE_LIMITED] = "host_rate_limited",
	[DROP_HOST_ROUTING_LIMITED] = "host_routing_limited",
	[DROP_HOST_QUEUE_FULL] = "host_queue_full",
	[DROP_HOST_TOO_LONG] = "host_too_long",
	[DROP_HOST_DOWN] = "host_down",
	[DROP_TOO_BIG] = "too_big",
	[DROP_NEEDS_FRAGMENTING] = "needs_fragmenting",
	[DROP_LINK_DOWN] = "link_down",
	[DROP_NEIGHBOR_UNREACHABLE] = "neighbor_unreachable",
	[DROP_NEIGHBOR_ON_OTHER_SIDE] = "neighbor_on_other_side",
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
