/* SPDX-License-Identifier: BSD-3-Clause */

/* The ways in which an application comes to listen to groups. The caller holds the lock. */

#ifndef IPOIB_LISTENERS_H
#define IPOIB_LISTENERS_H

#include "control/groups.h"

#define IPOIB_MAX_MULTICAST_MACS 64

/* The groups of all hosts, which no IP stack reports. */
int ipoib_listen_to_all_hosts(struct ipoib_link *link);
/* Replaces the list of multicast MACs. On failure the list is empty. */
int ipoib_listen_to_macs(struct ipoib_link *link, const struct rte_ether_addr *macs,
			 uint32_t count);
/* Follows what a frame from the application says of its groups. */
void ipoib_listen_as_reported(struct ipoib_link *link, const struct rte_mbuf *frame);

#endif /* IPOIB_LISTENERS_H */
