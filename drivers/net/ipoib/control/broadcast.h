/* SPDX-License-Identifier: BSD-3-Clause */

/* Membership of the broadcast group, which defines the link: its Q_Key, its MTU, and ARP. */

#ifndef IPOIB_BROADCAST_H
#define IPOIB_BROADCAST_H

#include "control/groups.h"

void ipoib_broadcast_init(struct ipoib_link *link);
/* Joins now, and from then on again and again. The link is told each outcome. */
void ipoib_broadcast_join(struct ipoib_link *link);
void ipoib_broadcast_stop(struct ipoib_link *link);

#endif /* IPOIB_BROADCAST_H */
