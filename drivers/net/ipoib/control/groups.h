/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Multicast groups. One that somebody listens to is joined in full and attached. One that is only
 * sent to is joined as a send-only non-member, which creates no group. Both are left when idle.
 */

#ifndef IPOIB_GROUPS_H
#define IPOIB_GROUPS_H

#include "control/destination.h"
#include "control/joins.h"
#include "control/reporters.h"
#include "wire/ip.h"

/* Of each kind: those that are listened to, and those that are only sent to. */
#define IPOIB_MAX_GROUPS 4096

/* Why a group is listened to. */
enum ipoib_group_reason {
	IPOIB_LISTEN_ALWAYS = 1 << 0,
	IPOIB_LISTEN_API = 1 << 1,
	IPOIB_LISTEN_REPORTED = 1 << 2,
	IPOIB_LISTEN_MAC = 1 << 3,
	/* A listed MAC could mean this group, but hardly does: it is joined only if it exists. */
	IPOIB_LISTEN_MAC_PERHAPS = 1 << 4,
};

struct ipoib_group {
	struct ipoib_gid mgid; /* first, because the tree compares MGIDs and returns groups */
	TAILQ_ENTRY(ipoib_group) entry;
	struct ipoib_destination destination;
	unsigned int reasons;
	struct ipoib_reporters reporters;
	uint16_t attached_mlid;
	struct ipoib_joining joining;
	bool was_sent_to; /* since the last join */
	bool was_refused;
	unsigned int misses; /* how often in a row it could not be joined */
	rte_pmd_ipoib_peer_t own_peer; /* Ethernet framing's handle */
	struct ipoib_timer refusal;
	struct ipoib_timer idle;
};

struct ipoib_groups {
	void *by_mgid; /* a tsearch() tree */
	TAILQ_HEAD(, ipoib_group) all;
	unsigned int count;
	unsigned int listened_to;
	int claims_fd; /* see leaves.h */
	bool are_left; /* when nobody listens any more */
	uint64_t kernel_joins_until; /* after an event, as we do; no end is known until we join */
};

struct ipoib_group *ipoib_group_find(struct ipoib_link *link, const struct ipoib_gid *mgid);
/* NULL past the limit. */
struct ipoib_destination *ipoib_group_get(struct ipoib_link *link, const struct ipoib_gid *mgid);
/* The handle that Ethernet framing sends to the group with, or none past the limit. */
rte_pmd_ipoib_peer_t ipoib_group_own_peer(struct ipoib_link *link, const struct ipoib_gid *mgid);
/* Adds or removes one reason. Returns 0, or -ENOSPC past the limit. */
int ipoib_group_listen(struct ipoib_link *link, const struct ipoib_gid *mgid,
		       enum ipoib_group_reason reason, bool listens);

/* The port has had an event, upon which the kernel joins all its groups again. */
void ipoib_groups_note_event(struct ipoib_link *link);
void ipoib_groups_join_all(struct ipoib_link *link);
void ipoib_groups_withdraw_all(struct ipoib_link *link);
void ipoib_groups_free_all(struct ipoib_link *link);

/* Moves the queue pair's attachment to a new LID or, with 0, to none. The broadcast group's too. */
int ipoib_group_attach(struct ipoib_group *group, uint16_t mlid);
/* The outcomes of a join. */
void ipoib_group_joined(struct ipoib_group *group, const struct ipoib_route *route);
void ipoib_group_refused(struct ipoib_group *group, const char *cause);

#endif /* IPOIB_GROUPS_H */
