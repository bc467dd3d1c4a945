/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds the paths that we send on and hear nothing from. A peer may get another LID with no event
 * at our port, and datagrams to the old one vanish with no error. No I/O.
 *
 * The burst functions keep no record for this. Who was heard is read from the completions that
 * they leave behind. Whether a silent path is in use is found with a trap: it is taken off the fast
 * loop, so that its next packet reports it.
 */

#ifndef IPOIB_SILENCE_H
#define IPOIB_SILENCE_H

#include "control/timers.h"
#include "wire/address.h"

#define IPOIB_SILENCE_SWEEP IPOIB_MS(1000)
#define IPOIB_SILENCE_LIMIT IPOIB_MS(6000)

enum ipoib_watch_state {
	IPOIB_WATCH_OFF, /* there is no route, or a query is under way */
	IPOIB_WATCH_TRUSTED,
	IPOIB_WATCH_TRAPPED,
	IPOIB_WATCH_DOUBTED,
};

/* One path. A set of senders has a bit for each QPN, modulo its width. */
struct ipoib_watch {
	TAILQ_ENTRY(ipoib_watch) entry;
	enum ipoib_watch_state state;
	uint64_t since; /* it last entered that state */
	uint32_t senders; /* tell its port from another that has got its LID */
	uint16_t lid;
	bool is_fresh; /* from the SA, so whoever sends from that LID is its port */
	bool is_one_way; /* it was asked for because of its silence, and has stayed silent */
};

struct ipoib_silence_ops {
	/* Has the path's next packet lead to ipoib_watch_used(). */
	void (*trap)(struct ipoib_watch *watch);
	void (*ask)(struct ipoib_watch *watch);
};

struct ipoib_silence {
	const struct ipoib_silence_ops *ops;
	TAILQ_HEAD(, ipoib_watch) all; /* those that were asked for longest ago come first */
	unsigned int moves; /* found since the last sweep */
	uint16_t highest_heard;
	uint32_t heard[IPOIB_FIRST_MULTICAST_LID]; /* each LID's senders since the last sweep */
};

/* Its memory must be all zero, like a watch's. */
void ipoib_silence_init(struct ipoib_silence *silence, const struct ipoib_silence_ops *ops);
void ipoib_silence_add(struct ipoib_silence *silence, struct ipoib_watch *watch);
void ipoib_silence_remove(struct ipoib_silence *silence, struct ipoib_watch *watch);

/* A port with several LIDs is named by its first, here and below. */
void ipoib_silence_hear(struct ipoib_silence *silence, uint16_t lid, uint32_t qpn);
/* The SA has given the path. */
void ipoib_silence_confirm(struct ipoib_silence *silence, struct ipoib_watch *watch, uint16_t lid,
			   uint64_t now);
/*
 * Once in each period. `has_sent` tells whether the port has sent anything in it. It asks for
 * `budget` paths at most, unless that finds ports that have moved.
 */
void ipoib_silence_sweep(struct ipoib_silence *silence, bool has_sent, unsigned int budget,
			 uint64_t now);

/* An interface of its port has this QPN. */
void ipoib_watch_expect(struct ipoib_watch *watch, uint32_t qpn);
void ipoib_watch_used(struct ipoib_watch *watch, uint64_t now);

#endif /* IPOIB_SILENCE_H */
