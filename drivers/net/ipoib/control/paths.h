/* SPDX-License-Identifier: BSD-3-Clause */

/* Paths to other ports. Each is asked for once, however many peers live on that port. */

#ifndef IPOIB_PATHS_H
#define IPOIB_PATHS_H

#include "control/destination.h"
#include "control/partition_members.h"
#include "control/silence.h"

struct ipoib_path_key {
	struct ipoib_gid gid;
	uint16_t lid;
};

struct ipoib_path {
	struct ipoib_path_key key; /* first, because the tree compares keys and returns paths */
	TAILQ_ENTRY(ipoib_path) entry;
	TAILQ_ENTRY(ipoib_path) stale_entry;
	bool is_stale; /* an event has put it in doubt, and it has not been asked for since */
	struct ipoib_timer reaper;
	struct ipoib_watch watch;
	bool is_overtaken; /* a doubt is newer than the open query, whose answer may be outdated */
	struct ipoib_membership_check membership;
	struct ipoib_destination destination;
};

struct ipoib_paths {
	void *by_port; /* a tsearch() tree */
	TAILQ_HEAD(, ipoib_path) all;
	TAILQ_HEAD(, ipoib_path) stale;
	struct ipoib_timer stale_pass;
	struct ipoib_silence silence;
};

static inline struct ipoib_path *
ipoib_path_of(struct ipoib_destination *destination)
{
	return container_of(destination, struct ipoib_path, destination);
}

/* The query for the path to this port, from ours or from itself. */
void ipoib_path_encode(const struct ipoib_path *path, bool from_itself, struct umad_sa_packet *mad);

void ipoib_paths_init(struct ipoib_paths *paths);
/* The path to a GID or, if that is zero, to a LID. NULL if memory is short. */
struct ipoib_destination *ipoib_path_get(struct ipoib_link *link, const struct ipoib_gid *gid,
					 uint16_t lid);
/* NULL if there is none yet. */
struct ipoib_destination *ipoib_path_find(struct ipoib_link *link, const struct ipoib_gid *gid);
/* A peer with this QPN lives at the end of the path. */
void ipoib_path_expect(struct ipoib_destination *destination, uint32_t qpn);

/* After an event. Those in use are asked for first, and the idle ones slowly. */
void ipoib_paths_ask_all(struct ipoib_link *link);
/* For a change of mode. */
void ipoib_paths_republish_all(struct ipoib_link *link);
void ipoib_paths_withdraw_all(struct ipoib_link *link);
void ipoib_paths_free_all(struct ipoib_link *link);

#endif /* IPOIB_PATHS_H */
