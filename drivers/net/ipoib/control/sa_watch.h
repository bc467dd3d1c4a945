/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether the SA answers. Nothing tells a port that its subnet manager has died, so we ask. */

#ifndef IPOIB_SA_WATCH_H
#define IPOIB_SA_WATCH_H

#include "control/sa_client.h"

struct ipoib_adapter;

struct ipoib_sa_watch {
	struct ipoib_sa_query query;
	struct ipoib_timer timer;
	bool is_silent;
	bool answers; /* for any thread: the port is active, and the SA is not silent */
};

static inline bool
ipoib_sa_answers(const struct ipoib_sa_watch *watch)
{
	return __atomic_load_n(&watch->answers, __ATOMIC_RELAXED);
}

/* After a change of the port, and when a link has started or stopped. */
void ipoib_sa_watch_update(struct ipoib_adapter *adapter);
/* The SA has answered some query. */
void ipoib_sa_watch_heard(struct ipoib_adapter *adapter);

#endif /* IPOIB_SA_WATCH_H */
