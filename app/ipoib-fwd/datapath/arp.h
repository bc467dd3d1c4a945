/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_ARP_H
#define FWD_DATAPATH_ARP_H

/* The ARP protocol. It writes the neighbour table, so only the resolver's worker may call it. */

#include "datapath/worker.h"

/* Takes over an ARP message that has no link header. */
void arp_receive(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

void arp_solicit(struct worker *worker, const struct neighbor_info *neighbor, bool unicast);

/* Broadcasts each address of an interface, so that hosts replace what they have cached. */
void arp_announce(struct worker *worker, struct worker_iface *out);

#endif /* FWD_DATAPATH_ARP_H */
