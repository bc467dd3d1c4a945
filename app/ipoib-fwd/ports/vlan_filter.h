/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_VLAN_FILTER_H
#define FWD_PORTS_VLAN_FILTER_H

#include "tables/plan.h"

/* Has each device of an Ethernet port pass the VLANs that a plan gives it. Logs what it cannot. */
void vlan_filter_update(const struct plan_port *attached);

#endif /* FWD_PORTS_VLAN_FILTER_H */
