/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds out whether another port is a full or a limited member of the link's partition. */

#ifndef IPOIB_PARTITION_MEMBERS_H
#define IPOIB_PARTITION_MEMBERS_H

#include "control/sa_client.h"

struct ipoib_path;

/* The answer itself is in the path's destination. */
struct ipoib_membership_check {
	struct ipoib_sa_query query;
	struct ipoib_timer lifetime; /* runs while the answer is fresh */
	unsigned int repeats; /* how often in a row the port was found limited again */
	bool is_used; /* somebody has wanted it since the watch for that began */
};

/* Asks the SA, unless the answer is fresh or on its way. */
void ipoib_membership_want(struct ipoib_path *path);
/* Ends any query. "Full" becomes "unknown", and the next use of any answer asks again. */
void ipoib_membership_expire(struct ipoib_path *path);

#endif /* IPOIB_PARTITION_MEMBERS_H */
