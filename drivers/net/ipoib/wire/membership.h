/* SPDX-License-Identifier: BSD-3-Clause */

/* What a host's own packets say of the groups that it listens to: IGMP, MLD and ND. */

#ifndef IPOIB_WIRE_MEMBERSHIP_H
#define IPOIB_WIRE_MEMBERSHIP_H

#include "wire/ip.h"

/* RFC 3376 section 4.2.12. MLDv2 has the same. */
enum ipoib_record_type {
	IPOIB_MODE_IS_INCLUDE = 1,
	IPOIB_MODE_IS_EXCLUDE,
	IPOIB_CHANGE_TO_INCLUDE,
	IPOIB_CHANGE_TO_EXCLUDE,
	IPOIB_ALLOW_NEW_SOURCES,
	IPOIB_BLOCK_OLD_SOURCES,
};

/* Older versions and ND are put in these terms, as in RFC 3376 section 7.3.2. */
struct ipoib_group_record {
	enum ipoib_record_type type;
	struct ipoib_ip_group group;
	const uint8_t *sources; /* in the packet */
	size_t source_count;
	size_t source_len;
};

typedef void ipoib_membership_fn(void *context, const struct ipoib_group_record *record);

/* A quick test for whether a packet to a group may be a report. It reads only the IP header. */
bool ipoib_may_be_report(rte_be16_t ether_type, const uint8_t *header);
/* Calls `found` for each group that the packet speaks of, as far as it is well formed. */
void ipoib_membership_scan(rte_be16_t ether_type, const uint8_t *packet, size_t len,
			   ipoib_membership_fn *found, void *context);

#endif /* IPOIB_WIRE_MEMBERSHIP_H */
