/* SPDX-License-Identifier: BSD-3-Clause */

/* What is said to the SA to join a group, to stay in it, and to be able to leave it. */

#ifndef IPOIB_JOINS_H
#define IPOIB_JOINS_H

#include "control/sa_client.h"

#define IPOIB_REJOIN_PERIOD IPOIB_MS(10000)

struct ipoib_group;

struct ipoib_joining {
	enum ipoib_join kind; /* of the latest join */
	uint64_t next_delay; /* between this join and the next */
	unsigned int refusals; /* of joins in a row, while the group stayed in use */
	bool was_refused; /* the latest join, as opposed to a look at the group */
	bool is_renewal; /* of a membership that no event has put in doubt */
	bool has_full_claim;
	bool has_send_only_claim;
	bool has_send_only_record;
	bool is_marked; /* see joins.c for these two */
	bool is_shared;
};

/* Joins as the group's reasons demand, now and from then on. The group is told each outcome. */
void ipoib_join_afresh(struct ipoib_group *group);
/* These do nothing unless the group was joined in that way. */
void ipoib_join_end_send_only(struct ipoib_group *group);
void ipoib_join_end_full(struct ipoib_group *group);

/* The rest serves the broadcast group too. */

void ipoib_join_reset_backoff(struct ipoib_group *group);
void ipoib_join_schedule(struct ipoib_group *group, uint64_t longest_delay,
			 void (*join)(struct ipoib_timer *timer));
/* Counts a refused join of a group that is in use. Returns whether to go on using it for now. */
bool ipoib_join_bears_refusal(struct ipoib_group *group);
void ipoib_join_accepted(struct ipoib_group *group);

#endif /* IPOIB_JOINS_H */
