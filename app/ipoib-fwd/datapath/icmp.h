/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_ICMP_H
#define FWD_DATAPATH_ICMP_H

/* ICMP that the gateway answers or sends. Packets here are checked IPv4 with no link header. */

#include <netinet/ip_icmp.h>

#include "datapath/worker.h"

struct icmp_error {
	uint8_t type;
	uint8_t code;
	uint16_t mtu; /* for ICMP_FRAG_NEEDED */
};

void icmp_limit_init(struct worker *worker);

/* Takes over an unfragmented ICMP packet for one of the gateway's addresses. */
void icmp_receive(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* Answers a packet, unless RFC 1812 or the rate limit forbids it. The caller keeps the packet. */
void icmp_send_error(struct worker *worker, const struct route_table *routes,
		     const struct rte_mbuf *cause, struct icmp_error error);

#endif /* FWD_DATAPATH_ICMP_H */
