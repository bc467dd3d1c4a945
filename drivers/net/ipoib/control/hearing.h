/* SPDX-License-Identifier: BSD-3-Clause */

/* Tells a link's watch for silent paths what the queues have received and sent. */

#ifndef IPOIB_HEARING_H
#define IPOIB_HEARING_H

#include "control/silence.h"
#include "shared/traffic.h"

struct ipoib_link;

struct ipoib_hearing {
	struct ipoib_timer timer;
	uint64_t period;
	uint64_t next_sweep;
	uint64_t packets_sent; /* by the last sweep */
	struct ipoib_traffic traffic;
};

/* It stops by itself when the link goes down or has no paths. */
void ipoib_hearing_start(struct ipoib_link *link);
void ipoib_hearing_note(struct ipoib_link *link, uint16_t lid, uint32_t qpn);

#endif /* IPOIB_HEARING_H */
