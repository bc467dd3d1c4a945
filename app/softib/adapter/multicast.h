/* SPDX-License-Identifier: BSD-3-Clause */
/* Which QPs listen to which groups. Senders in other processes read the same table. */
#ifndef SOFTIB_MULTICAST_H
#define SOFTIB_MULTICAST_H

#include "context.h"

/* Returns the QPN of the next attachment to the packet's group, or 0. Start *cursor at 0. */
uint32_t multicast_next(const struct client *client, const struct packet *packet, uint32_t *cursor);

#endif
