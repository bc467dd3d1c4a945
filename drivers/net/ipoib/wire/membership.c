/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/igmp.h>

#include "wire/bytes.h"
#include "wire/membership.h"
#include "wire/nd.h"

#define REPORT_IGMP_V3 0x22
#define REPORT_MLD_V2 143
#define REPORT_HEADER_LEN 8
#define RECORD_HEADER_LEN 4

struct scan {
	bool is_ipv6;
	ipoib_membership_fn *found;
	void *context;
};

static void
report(const struct scan *scan, const uint8_t *address, bool listens)
{
	struct ipoib_group_record record = {.type = listens ? IPOIB_MODE_IS_EXCLUDE
							    : IPOIB_CHANGE_TO_INCLUDE};

	if (ipoib_ip_group_of(scan->is_ipv6, address, &record.group))
		scan->found(scan->context, &record);
}

static void
scan_records(const struct scan *scan, const uint8_t *message, size_t len)
{
	const size_t address_len = scan->is_ipv6 ? IPOIB_IPV6_ADDR_LEN : sizeof(rte_be32_t);
	size_t at = REPORT_HEADER_LEN;

	for (size_t left = ipoib_get_be(message + 6, 2);
	     left > 0 && at + RECORD_HEADER_LEN + address_len <= len; left--) {
		const uint8_t *group = message + at + RECORD_HEADER_LEN;
		struct ipoib_group_record record = {
			.type = message[at],
			.sources = group + address_len,
			.source_count = ipoib_get_be(message + at + 2, 2),
			.source_len = address_len,
		};

		at += RECORD_HEADER_LEN + (1 + record.source_count) * address_len +
		      message[at + 1] * 4;
		if (at <= len && record.type >= IPOIB_MODE_IS_INCLUDE &&
		    record.type <= IPOIB_BLOCK_OLD_SOURCES &&
		    ipoib_ip_group_of(scan->is_ipv6, group, &record.group))
			scan->found(scan->context, &record);
	}
}

static void
scan_igmp(const struct scan *scan, const uint8_t *message, size_t len)
{
	if (len < REPORT_HEADER_LEN)
		return;
	if (message[0] == REPORT_IGMP_V3)
		scan_records(scan, message, len);
	else if (message[0] == IGMP_V1_MEMBERSHIP_REPORT ||
		 message[0] == IGMP_V2_MEMBERSHIP_REPORT || message[0] == IGMP_V2_LEAVE_GROUP)
		report(scan, message + 4, message[0] != IGMP_V2_LEAVE_GROUP);
}

static void
scan_mld(const struct scan *scan, const uint8_t *message, size_t len)
{
	if (len < sizeof(struct mld_hdr))
		return;
	if (message[0] == REPORT_MLD_V2)
		scan_records(scan, message, len);
	else if (message[0] == MLD_LISTENER_REPORT || message[0] == MLD_LISTENER_REDUCTION)
		report(scan, message + REPORT_HEADER_LEN, message[0] == MLD_LISTENER_REPORT);
}

/* On Ethernet a host is found without MLD, so many DPDK applications send none. */
static void
scan_nd(const struct scan *scan, const uint8_t *packet, size_t len)
{
	static const uint8_t unspecified[IPOIB_IPV6_ADDR_LEN];
	const uint8_t *own = packet + IPOIB_IPV6_AT(src_addr);
	const bool is_probe = memcmp(own, unspecified, sizeof(unspecified)) == 0;
	struct ipoib_group_record record = {.type = IPOIB_MODE_IS_EXCLUDE};

	if (ipoib_nd_type(packet) == ND_NEIGHBOR_ADVERT)
		own = ipoib_nd_target(packet, len, ND_NEIGHBOR_ADVERT);
	else if (is_probe)
		own = ipoib_nd_target(packet, len, ND_NEIGHBOR_SOLICIT);
	if (own == NULL)
		return;
	record.group = ipoib_solicited_node_group(own);
	scan->found(scan->context, &record);
}

static void
scan_ipv6(const struct scan *scan, const uint8_t *packet, size_t len)
{
	uint8_t protocol = packet[IPOIB_IPV6_AT(proto)];
	size_t at = IPOIB_IPV6_LEN;

	if (ipoib_nd_is_message(packet, len)) {
		scan_nd(scan, packet, len);
		return;
	}
	/* MLD carries the router alert option. */
	if (protocol == IPPROTO_HOPOPTS && at + 2 <= len) {
		protocol = packet[at];
		at += (packet[at + 1] + 1) * 8;
	}
	if (protocol == IPPROTO_ICMPV6 && at < len)
		scan_mld(scan, packet + at, len - at);
}

bool
ipoib_may_be_report(rte_be16_t ether_type, const uint8_t *header)
{
	if (ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		return header[IPOIB_IPV4_AT(next_proto_id)] == IPPROTO_IGMP;
	return header[IPOIB_IPV6_AT(proto)] == IPPROTO_HOPOPTS ||
	       header[IPOIB_IPV6_AT(proto)] == IPPROTO_ICMPV6;
}

void
ipoib_membership_scan(rte_be16_t ether_type, const uint8_t *packet, size_t len,
		      ipoib_membership_fn *found, void *context)
{
	const struct scan scan = {ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV6), found, context};
	size_t header_len;

	if (scan.is_ipv6 && len >= IPOIB_IPV6_LEN)
		scan_ipv6(&scan, packet, len);
	if (ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4) || len < IPOIB_IPV4_LEN ||
	    !ipoib_may_be_report(ether_type, packet))
		return;
	header_len = (packet[0] & RTE_IPV4_HDR_IHL_MASK) * RTE_IPV4_IHL_MULTIPLIER;
	if (header_len >= IPOIB_IPV4_LEN && header_len < len)
		scan_igmp(&scan, packet + header_len, len - header_len);
}
