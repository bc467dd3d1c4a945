/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The switch between datagram and connected mode. The caller holds the adapter's lock.
 *
 * A link that has once been in connected mode goes on accepting connections, as Linux does, so that
 * peers that have not heard of a switch are still served.
 */

#ifndef IPOIB_MODE_H
#define IPOIB_MODE_H

#include "rte_pmd_ipoib.h"

struct ipoib_link;

/* Returns 0, -EBUSY if the CM class is taken, or another negative errno. */
int ipoib_mode_set(struct ipoib_link *link, enum rte_pmd_ipoib_mode mode);
/* These post the buffers for connections, and take them back, if there is a need. */
int ipoib_mode_start(struct ipoib_link *link);
void ipoib_mode_stop(struct ipoib_link *link);
/* For a new MTU: ends all connections, so that peers learn it with the next. */
int ipoib_mode_restart(struct ipoib_link *link);
/* The flags of the link's address. */
uint8_t ipoib_mode_flags(const struct ipoib_link *link);

#endif /* IPOIB_MODE_H */
