/* SPDX-License-Identifier: BSD-3-Clause */

/* Paces queries to the subnet administrator, repeats them, and matches the replies. No I/O. */

#ifndef IPOIB_SA_CLIENT_H
#define IPOIB_SA_CLIENT_H

#include "control/timers.h"
#include "shared/counters.h"
#include "wire/sa.h"

#define IPOIB_SA_WINDOW 32
#define IPOIB_SA_DEFAULT_RATE 2000 /* queries a second */
/* Each try waits twice as long as the one before. A reply to an earlier try still counts. */
#define IPOIB_SA_TRIES 4
#define IPOIB_SA_FIRST_TIMEOUT_MS 250
/* The last try waits longer if the SA has been seen to answer late, up to this. */
#define IPOIB_SA_PATIENCE_MS 30000
/* More than a full window sends in that time. */
#define IPOIB_SA_TIMED_SENDS 4096

struct ipoib_sa_query;

struct ipoib_sa_query_ops {
	void (*encode)(struct ipoib_sa_query *query, struct umad_sa_packet *mad);
	/* `reply` is NULL if none came. The query is idle again, and may be submitted or freed. */
	void (*done)(struct ipoib_sa_query *query, const struct umad_sa_packet *reply);
	bool urgent; /* goes at once, whatever the pace and the others' window */
	bool yields; /* to the others, which get most turns and at least half of the window */
};

/* All zero bytes make an idle query. */
struct ipoib_sa_query {
	TAILQ_ENTRY(ipoib_sa_query) entry;
	struct ipoib_timer timeout;
	struct ipoib_sa_client *client; /* NULL while idle */
	const struct ipoib_sa_query_ops *ops;
	uint32_t id;
	unsigned int tries;
	rte_be16_t attribute;
	bool is_delete;
};

TAILQ_HEAD(ipoib_sa_queries, ipoib_sa_query);

struct ipoib_sa_client {
	struct ipoib_sa_queries waiting;
	struct ipoib_sa_queries yielding;
	struct ipoib_sa_queries sent;
	unsigned int sent_count;
	unsigned int sent_yielding;
	unsigned int turns_yielded;
	uint32_t rate; /* queries a second; it may be changed at any time */
	uint32_t next_id;
	uint64_t paid_until; /* when the queries so far would have gone out at the paced rate */
	struct ipoib_timer pacer;
	struct ipoib_timers *timers;
	struct ipoib_counters *counters;
	void (*send)(struct ipoib_sa_client *client, const struct umad_sa_packet *mad);
	void (*on_silence)(struct ipoib_sa_client *client); /* optional: a try has timed out */
	uint32_t lateness_ms; /* of the latest reply, even if its query had given up */
	uint32_t sent_ms[IPOIB_SA_TIMED_SENDS]; /* by transaction */
};

void ipoib_sa_client_init(struct ipoib_sa_client *client, struct ipoib_timers *timers,
			  struct ipoib_counters *counters,
			  void (*send)(struct ipoib_sa_client *, const struct umad_sa_packet *));
void ipoib_sa_client_receive(struct ipoib_sa_client *client, const struct umad_sa_packet *mad);

static inline bool
ipoib_sa_query_is_open(const struct ipoib_sa_query *query)
{
	return query->client != NULL;
}

static inline bool
ipoib_sa_query_is_sent(const struct ipoib_sa_query *query)
{
	return ipoib_sa_query_is_open(query) && query->tries > 0;
}

/* Starts the query, or starts it anew. Neither callback runs before this returns. */
void ipoib_sa_submit(struct ipoib_sa_client *client, struct ipoib_sa_query *query,
		     const struct ipoib_sa_query_ops *ops);
void ipoib_sa_cancel(struct ipoib_sa_query *query);

#endif /* IPOIB_SA_CLIENT_H */
