/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Who behind the port listens to one group, by their reports. The fabric cannot filter by source,
 * so sources are kept only to tell when a listener has blocked its last.
 */

#ifndef IPOIB_REPORTERS_H
#define IPOIB_REPORTERS_H

#include "wire/membership.h"

/* A listener takes one entry for each source that it includes, or one for all. */
#define IPOIB_MAX_REPORTER_ENTRIES 64

struct ipoib_reporters {
	struct ipoib_reporter_entry *entries;
	unsigned int count;
	bool has_overflowed; /* so that we can never tell that the last has left */
};

/* Whether the record shows that its sender listens. */
bool ipoib_record_is_join(const struct ipoib_group_record *record);
/* Returns whether anybody may still listen. */
bool ipoib_reporters_update(struct ipoib_reporters *reporters, const struct rte_ether_addr *mac,
			    const struct ipoib_group_record *record);
void ipoib_reporters_free(struct ipoib_reporters *reporters);

#endif /* IPOIB_REPORTERS_H */
