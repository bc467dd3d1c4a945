/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_DHCP_RELAY_H
#define FWD_DATAPATH_DHCP_RELAY_H

/*
 * A DHCP relay (RFC 1542). It keeps no state and leaves all options as they are: an IPoIB client
 * has no hardware address in its messages (RFC 4390), and its identifier may take any form.
 */

#include "datapath/worker.h"

/* For a checked IPv4 packet for the gateway or a group. The second takes over what the first wants.
 */
bool dhcp_relay_wants(const struct iface *in, const struct rte_mbuf *m);
void dhcp_relay_take(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

#endif /* FWD_DATAPATH_DHCP_RELAY_H */
