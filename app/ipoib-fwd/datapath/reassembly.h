/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_REASSEMBLY_H
#define FWD_DATAPATH_REASSEMBLY_H

/*
 * Joins the fragments of pings for the gateway. DPDK's rte_ip_frag stops at eight fragments, keeps
 * the ports' mbufs meanwhile, and would mix up tenants that use the same addresses.
 */

#include <rte_mbuf.h>

#include "ip.h"

#define REASSEMBLY_SLOTS 4
#define FRAGMENT_UNIT 8

struct worker;
struct worker_iface;

struct datagram {
	struct ip_addr source;
	struct ip_addr destination;
	uint32_t id;
	uint16_t iface;
	uint16_t fragments; /* 0 while the slot is free */
	uint32_t received; /* bytes of the payload */
	uint32_t end; /* of the furthest fragment */
	bool has_last;
	uint64_t deadline;
	uint8_t is_filled[(UINT16_MAX + 1) / FRAGMENT_UNIT];
	uint8_t payload[UINT16_MAX];
};

struct reassembly {
	unsigned int count;
	struct datagram slots[REASSEMBLY_SLOTS];
};

/* Takes over a checked fragment. Gives the whole packet once it is complete, or else NULL. */
struct rte_mbuf *reassembly_add(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* Gives up the datagrams that are overdue, and counts their fragments as dropped. */
void reassembly_expire(struct worker *worker);

#endif /* FWD_DATAPATH_REASSEMBLY_H */
