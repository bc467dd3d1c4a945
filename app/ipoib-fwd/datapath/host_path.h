/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_HOST_PATH_H
#define FWD_DATAPATH_HOST_PATH_H

/* The lcores' end of the way to the kernel and back. Packets are checked and have no link header.
 */

#include "datapath/worker.h"

extern const struct ip_addr vrrp_ipv4_group, vrrp_ipv6_group;

/* Takes over a packet for the gateway, if it is the kernel's. */
bool host_path_take(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* The second takes over a packet for a group that the first has asked for. */
bool host_path_wants_group(const struct iface *in, const struct ip_addr *group);
void host_path_take_group(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* Gives the kernel a copy of a packet that concerns the gateway too. */
void host_path_show(struct worker *worker, struct worker_iface *in, const struct rte_mbuf *m);

/* Sends some of the kernel's packets, and says how many. For the resolver's worker. */
unsigned int host_path_send(struct worker *worker);

#endif /* FWD_DATAPATH_HOST_PATH_H */
