/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Ends memberships at the SA, which keeps one for the whole port and counts no joins.
 *
 * So that net_ipoib's ports do not cut each other off, in whichever process, each claims the
 * memberships that it uses, and only the last to give one up ends it. A claim is a read lock on one
 * byte of the port's folder in sysfs, so it ends with its process. Where processes do not share
 * that folder, the other's next join repairs the damage. joins.c protects the kernel's memberships.
 */

#ifndef IPOIB_LEAVES_H
#define IPOIB_LEAVES_H

#include "control/sa_client.h"

struct ipoib_adapter;
struct ipoib_link;

/* They are the adapter's, since they outlast their groups and their links. */
struct ipoib_leaves {
	LIST_HEAD(, ipoib_leave) all;
	int claims_fd; /* holds no claim, and so sees all */
};

/* Returns a descriptor to hold claims with, or logs a failure and returns a negative errno. */
int ipoib_claims_open(const struct ipoib_adapter *adapter);

void ipoib_claim(const struct ipoib_link *link, const struct ipoib_gid *mgid, bool send_only);
void ipoib_unclaim(const struct ipoib_link *link, const struct ipoib_gid *mgid, bool send_only);
/* Gives up these bits of the port's JoinState soon, unless the membership is claimed by then. */
void ipoib_leave(const struct ipoib_link *link, const struct ipoib_gid *mgid, uint8_t join_state);
/* Before the adapter closes. It takes the lock, and waits a few seconds at most. */
void ipoib_leaves_finish(struct ipoib_adapter *adapter);

#endif /* IPOIB_LEAVES_H */
