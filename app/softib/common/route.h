/* SPDX-License-Identifier: BSD-3-Clause */
/* Carries a packet over links and through switches, by the tables that the SM programmed. */
#ifndef SOFTIB_ROUTE_H
#define SOFTIB_ROUTE_H

#include "packet.h"
#include "subnet.h"

struct arrivals {
	uint64_t adapters;
	struct port *switch_entry; /* for a packet to a switch itself: the port it came in by */
	enum drop drop; /* why it arrived nowhere */
};

/* The source is an adapter's port or a switch's port 0. Counts the traffic on each link. */
struct arrivals route_packet(struct subnet *subnet, struct port *source,
			     const struct packet *packet);

/* Takes one link. Returns the port at its far end, or NULL with the reason in *drop. */
struct port *route_cross_link(struct subnet *subnet, struct port *out, const struct packet *packet,
			      enum drop *drop);

#endif
