/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The portable datapath's address handles, which address vectors name by number. One that is given
 * up lives on for a while, because a send that uses it may be under way.
 */

#ifndef IPOIB_ADDRESS_HANDLES_H
#define IPOIB_ADDRESS_HANDLES_H

#include <infiniband/verbs.h>

#include "control/timers.h"

struct ipoib_link;

struct ipoib_address_handles {
	STAILQ_HEAD(, ipoib_retired_handle) retired;
	struct ipoib_timer timer;
	uint32_t lowest_free;
};

/* Returns its number, or 0. */
uint32_t ipoib_address_handle_create(struct ipoib_link *link, struct ibv_ah_attr *attr);
/* Takes 0 too. */
void ipoib_address_handle_retire(struct ipoib_link *link, uint32_t number);
/* Once the queues have stopped. */
void ipoib_address_handles_destroy_all(struct ipoib_link *link);

#endif /* IPOIB_ADDRESS_HANDLES_H */
