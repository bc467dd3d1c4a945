/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Our end of a connection, as control handles it: a queue pair that receives on one receive queue
 * and, if we opened it, sends for one transmit queue.
 *
 * The sending half belongs either to control or to that queue's lcore. Control lends it out, and
 * may recall it at any time; the queue goes on serving its other peers meanwhile.
 */

#ifndef IPOIB_RC_END_H
#define IPOIB_RC_END_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#include "shared/counters.h"
#include "wire/address.h"

struct ipoib_rc_end;

struct ipoib_rc_end_config {
	unsigned int rx_queue;
	bool sends;
	unsigned int tx_queue;
	struct rte_pmd_ipoib_sender peer; /* whom received packets are ascribed to */
	struct ipoib_gid peer_gid;
	void *context; /* for the queue pair's events */
};

/* What can be seen of an end at any time. */
struct ipoib_rc_status {
	uint32_t posted; /* these two only ever count up */
	uint32_t completed;
	uint32_t heard; /* changes when packets arrive */
	bool broken;
};

enum ipoib_rc_outcome {
	IPOIB_RC_TAKEN, /* sent, or dropped and counted */
	IPOIB_RC_FULL,
};

struct ipoib_rc_ops {
	/*
	 * Gives each receive queue its shared receive queue. Returns how long a message they all
	 * take, 0 if the port cannot receive, or a negative errno. Logs a failure.
	 */
	int (*open)(void *owner, unsigned int max_connections);
	/* Every end must be gone. */
	void (*close)(void *owner);

	/* Returns NULL and sets errno on failure. */
	struct ipoib_rc_end *(*create)(void *owner, const struct ipoib_rc_end_config *config,
				       struct ibv_qp **qp);
	/* It must not be on loan. What it had yet to send is counted as lost. */
	void (*destroy)(struct ipoib_rc_end *end);
	struct ipoib_rc_status (*status)(const struct ipoib_rc_end *end);
	/* Whether the application has yet to read completions of this end. */
	bool (*has_arrivals)(struct ipoib_rc_end *end);

	/* Peers' entries name it by the number `remote`. `max_len` is the peer's limit. */
	void (*attach)(struct ipoib_rc_end *end, uint16_t remote, uint32_t max_len);
	void (*lend)(struct ipoib_rc_end *end);
	/* With `backlog`, the lcore keeps long packets back and does not hand them to control. */
	void (*recall)(struct ipoib_rc_end *end, bool backlog);
	/* These two are for an end that is not on loan. */
	enum ipoib_rc_outcome (*send)(struct ipoib_rc_end *end, struct rte_mbuf *m);
	void (*reap)(struct ipoib_rc_end *end);
};

#endif /* IPOIB_RC_END_H */
