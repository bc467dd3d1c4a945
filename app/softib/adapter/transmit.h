/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts packets on the fabric: finds the processes that they reach and writes to their lanes. */
#ifndef SOFTIB_TRANSMIT_H
#define SOFTIB_TRANSMIT_H

#include "context.h"

/* Tries to finish the previous packet. Until it returns true, the port can take no other. */
bool transmit_ready(struct context *context);

/* The payload must already be in its place in the transmitter's frame. */
void transmit(struct context *context, const struct packet *packet);

/* Wakes the receivers of everything that was sent since the last call. */
void transmit_wake_receivers(struct context *context);

#endif
