/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_ADDRESSES_H
#define FWD_HOST_ADDRESSES_H

/* The kernel's addresses on the twins, on their way to the lcores. These need the lock. */

#include "host/host.h"

/* Addresses are few, so any news of them has them all read again. Returns 0 or a negative errno. */
int host_list_addresses(struct host *host);

/* Has the lcores use the listed addresses, but for those that a VRRP daemon has abandoned. */
void host_use_addresses(struct host *host);

/* Keeps the fence in step with the devices under the ports. */
void host_follow_ports(struct host *host);

#endif /* FWD_HOST_ADDRESSES_H */
