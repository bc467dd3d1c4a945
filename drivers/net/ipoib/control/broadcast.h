/* SPDX-License-Identifier: BSD-3-Clause */

/* Membership of the broadcast group, which defines the link: its Q_Key, its MTU, and ARP. */

#ifndef IPOIB_BROADCAST_H
#define IPOIB_BROADCAST_H

#include "control/destination.h"

struct ipoib_broadcast {
	struct ipoib_destination destination;
	uint64_t next_delay; /* between this join and the next */
};

/* Joins now, and from then on again and again. The link is told each outcome. */
void ipoib_broadcast_join(struct ipoib_link *link);
/*
 * Stops joining. It sends no leave: the SA keeps one membership per port, so a leave would cut off
 * the kernel's interface too.
 */
void ipoib_broadcast_stop(struct ipoib_link *link);

#endif /* IPOIB_BROADCAST_H */
