/* SPDX-License-Identifier: BSD-3-Clause */

/* What a host's own packets say of the groups that it listens to: IGMP, MLD and ND. */

#ifndef IPOIB_WIRE_MEMBERSHIP_H
#define IPOIB_WIRE_MEMBERSHIP_H

#include "wire/ip.h"

typedef void ipoib_membership_fn(void *context, const struct ipoib_ip_group *group, bool listens);

/* A quick test for whether a packet to a group may be a report. It reads only the IP header. */
bool ipoib_may_be_report(rte_be16_t ether_type, const uint8_t *header);
/* Calls `found` for each group that the packet speaks of, as far as it is well formed. */
void ipoib_membership_scan(rte_be16_t ether_type, const uint8_t *packet, size_t len,
			   ipoib_membership_fn *found, void *context);

#endif /* IPOIB_WIRE_MEMBERSHIP_H */
