/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_MONITOR_H
#define FWD_PORTS_MONITOR_H

/*
 * Watches links and groups, on the control thread. Asking a driver for its link may block, and so
 * may logging a change, which is why no polling lcore does it.
 */

#include "gateway.h"

/* Publishes and logs what has changed. */
void monitor_poll(struct gateway *gateway);

/* Has the ports receive the groups and VLANs of a plan, and drop those of the former alone. */
void monitor_update_groups(const struct plan *former, const struct plan *plan);

#endif /* FWD_PORTS_MONITOR_H */
