/* SPDX-License-Identifier: BSD-3-Clause */

/* What control can see of a port's datagrams, with no help from the burst functions. */

#ifndef IPOIB_TRAFFIC_H
#define IPOIB_TRAFFIC_H

#include "shared/tables.h"

/* Control keeps it from one reading to the next. */
struct ipoib_traffic {
	bool skips_multicast;
	unsigned int queue; /* during a visit: the queue pair at which the packet arrived */
	uint32_t completions[IPOIB_MAX_QUEUES]; /* how far each receive ring has been read */
	uint64_t packets_sent;
	bool has_gaps; /* a ring has come round between two readings */
};

typedef void ipoib_sender_visitor(void *context, const struct rte_pmd_ipoib_sender *sender);

#endif /* IPOIB_TRAFFIC_H */
