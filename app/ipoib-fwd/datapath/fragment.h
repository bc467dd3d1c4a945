/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_FRAGMENT_H
#define FWD_DATAPATH_FRAGMENT_H

/* Cuts up packets that are too long for their neighbour. */

#include "datapath/worker.h"

/* True for IPv4 without DF, and for the gateway's own IPv6. */
bool fragment_is_allowed(const struct rte_mbuf *m);

/* Takes over such a packet. */
void fragment_and_send(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m,
		       uint16_t mtu, uint64_t target);

#endif /* FWD_DATAPATH_FRAGMENT_H */
