/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_TARGET_H
#define FWD_DATAPATH_TARGET_H

/* An adjacency's target: a MAC, or a peer handle that the driver must get back. Lcore-safe. */

#include "iface.h"

/* Returns 0 or a negative errno. */
int target_open(const struct iface *iface, const union link_addr *link, uint64_t *target);
void target_release(const struct iface *iface, uint64_t target);
uint16_t target_mtu(const struct iface *iface, uint64_t target);

/* 0 on Ethernet, and while the path is unknown. For any thread. */
uint16_t target_lid(const struct iface *iface, uint64_t target);

#endif /* FWD_DATAPATH_TARGET_H */
