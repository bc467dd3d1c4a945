/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_ICMP_H
#define FWD_DATAPATH_ICMP_H

/* ICMP and ICMPv6 that the gateway answers or sends. */

#include "datapath/worker.h"

enum icmp_error {
	ERROR_NO_ROUTE,
	ERROR_NO_HOST,
	ERROR_NO_PORT,
	ERROR_PROHIBITED,
	ERROR_NO_PROTOCOL, /* the value is the offset of IPv6's next-header field */
	ERROR_TOO_BIG, /* the value is the MTU */
	ERROR_TIME_EXCEEDED,
	ERROR_BAD_HEADER, /* the value is the wrong byte's offset */
	ERROR_SOURCE_ROUTE, /* IPv4 only */
	ERROR_UNKNOWN_OPTION, /* IPv6 only; the value is its offset */
	ERROR_BEYOND_SCOPE, /* IPv6 only */
};

/* Takes over an unfragmented packet for the gateway, whose message starts at the offset. */
void icmp_receive(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m,
		  uint16_t offset);

/* Takes over a fragment for the gateway, and drops it unless it is of an ICMP message. */
void icmp_receive_fragment(struct worker *worker, struct worker_iface *in, struct rte_mbuf *m);

/* The address to use towards a host behind an interface. It may be another interface's, or NULL. */
const struct ip_addr *icmp_source_for(const struct plan *plan, const struct iface *out,
				      const struct ip_addr *host);

/*
 * Drops a packet whose origin is set, and answers it unless RFC 1812, RFC 4443 or the rate limit
 * forbids that. The interface counts the drop.
 */
void icmp_reject(struct worker *worker, struct worker_iface *where, struct rte_mbuf *m,
		 enum drop reason, enum icmp_error error, uint32_t value);

#endif /* FWD_DATAPATH_ICMP_H */
