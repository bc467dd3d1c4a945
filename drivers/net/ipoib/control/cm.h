/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The connection manager's state machine, active and passive. It takes MADs and a clock, and does
 * no I/O. Each side sends only on the connections that it has opened, so crossing requests are
 * simply both accepted.
 */

#ifndef IPOIB_CM_H
#define IPOIB_CM_H

#include "control/timers.h"
#include "shared/counters.h"
#include "wire/cm.h"

/* Eight sends, 0.54 s apart: a peer that never answers is given up before held packets are. */
#define IPOIB_CM_RESPONSE_TIMEOUT 17
#define IPOIB_CM_RETRIES 7
/* At most so many ended connections are remembered for a while, to answer late messages. */
#define IPOIB_CM_MAX_ENDED 4096

/* Where a peer's CM is. */
struct ipoib_cm_address {
	struct ipoib_route route;
	bool has_grh;
	uint16_t pkey; /* not its index, which may go to another partition between two sends */
};

enum ipoib_cm_state {
	IPOIB_CM_REQ_SENT,
	IPOIB_CM_REP_SENT,
	IPOIB_CM_ESTABLISHED,
	IPOIB_CM_DREQ_SENT,
	IPOIB_CM_TIMEWAIT,
};

enum ipoib_cm_ending {
	IPOIB_CM_CLOSED, /* by the peer, or because it has restarted */
	IPOIB_CM_REFUSED,
	IPOIB_CM_REFUSED_AS_STALE, /* a new request may well succeed */
	IPOIB_CM_UNANSWERED,
};

struct ipoib_cm;

struct ipoib_cm_ops {
	void (*send)(struct ipoib_cm *cm, const struct ipoib_cm_address *to,
		     const struct umad_packet *mad);
	/* Returns a reason to refuse; or 0, with an owner that can receive and its REP. */
	uint16_t (*requested)(struct ipoib_cm *cm, const struct ipoib_cm_message *req,
			      const struct ipoib_cm_address *from, struct ipoib_cm_message *rep,
			      void **owner);
	/* Returns 0 once the owner can send, or a reason to refuse. */
	uint16_t (*replied)(void *owner, const struct ipoib_cm_message *rep);
	/* Whether data has arrived, which is as good as an RTU. */
	bool (*has_heard)(void *owner);
	/* The CM's last word to an owner, unless that has closed first. */
	void (*ended)(void *owner, enum ipoib_cm_ending ending);
};

/* One end of a connection. It outlives its owner, to finish closing. */
struct ipoib_cm_id {
	TAILQ_ENTRY(ipoib_cm_id) entry;
	struct ipoib_cm *cm;
	void *owner;
	enum ipoib_cm_state state;
	bool is_passive;
	uint32_t local_id;
	uint32_t local_qpn;
	uint32_t remote_id;
	uint32_t remote_qpn; /* 0 until the peer has spoken */
	uint64_t remote_guid;
	struct ipoib_cm_address peer;
	struct ipoib_cm_message last; /* what would be sent again */
	uint64_t patience;
	unsigned int retries_left;
	bool was_asked_to_wait;
	struct ipoib_timer timer;
};

TAILQ_HEAD(ipoib_cm_ids, ipoib_cm_id);

struct ipoib_cm {
	const struct ipoib_cm_ops *ops;
	struct ipoib_timers *timers;
	struct ipoib_counters *counters;
	uint64_t ca_guid;
	uint32_t last_number;
	struct ipoib_cm_ids owned;
	struct ipoib_cm_ids ended; /* oldest first */
	unsigned int ended_count;
};

/* `seed` should be random, so that a restart does not repeat the IDs that peers remember. */
void ipoib_cm_init(struct ipoib_cm *cm, const struct ipoib_cm_ops *ops, struct ipoib_timers *timers,
		   struct ipoib_counters *counters, uint64_t ca_guid, uint32_t seed);
/* Every owner must have closed. */
void ipoib_cm_fini(struct ipoib_cm *cm);
void ipoib_cm_receive(struct ipoib_cm *cm, const struct umad_packet *mad,
		      const struct ipoib_cm_address *from);

/* Sends the REQ, whose service ID need only name the QPN. Returns 0 or -ENOMEM. */
int ipoib_cm_connect(struct ipoib_cm *cm, void *owner, const struct ipoib_cm_address *to,
		     const struct ipoib_cm_message *req);
/* Ends the owner's connection in any state, if it has one. No callback follows. */
void ipoib_cm_close(struct ipoib_cm *cm, const void *owner);

#endif /* IPOIB_CM_H */
