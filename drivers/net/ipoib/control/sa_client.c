/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/sa_client.h"

#define URGENT_WINDOW (2 * IPOIB_SA_WINDOW)
#define YIELDING_WINDOW (IPOIB_SA_WINDOW / 2)
#define TURNS_TO_YIELD 7

static uint32_t
now_ms(const struct ipoib_sa_client *client)
{
	return client->timers->now / IPOIB_MS(1);
}

static uint64_t
send_interval(const struct ipoib_sa_client *client)
{
	return (IPOIB_MS(1000) + client->rate - 1) / client->rate;
}

static struct ipoib_sa_queries *
queue_of(const struct ipoib_sa_query *query)
{
	return query->ops->yields ? &query->client->yielding : &query->client->waiting;
}

static void on_timeout(struct ipoib_timer *timer);

/* Only evidence lengthens it, so that an SA which was merely gone is soon asked again. */
static uint32_t
timeout_ms(const struct ipoib_sa_client *client, unsigned int try)
{
	const uint32_t usual = IPOIB_SA_FIRST_TIMEOUT_MS << try;

	return try + 1 < IPOIB_SA_TRIES ? usual : RTE_MAX(usual, client->lateness_ms);
}

static void
send_try(struct ipoib_sa_client *client, struct ipoib_sa_query *query)
{
	/* The kernel refuses a transaction ID that is still in flight, so each try has its own. */
	const uint32_t transaction = query->id + query->tries;
	struct umad_sa_packet mad;

	query->ops->encode(query, &mad);
	query->attribute = mad.mad_hdr.attr_id;
	query->is_delete = mad.mad_hdr.method == UMAD_SA_METHOD_DELETE;
	ipoib_timer_start(client->timers, &query->timeout,
			  IPOIB_MS(timeout_ms(client, query->tries++)), on_timeout);
	/* The kernel overwrites the upper half of the ID. */
	mad.mad_hdr.tid = rte_cpu_to_be_64(transaction);
	client->sent_ms[transaction % IPOIB_SA_TIMED_SENDS] = now_ms(client);
	client->paid_until =
		RTE_MAX(client->paid_until, client->timers->now) + send_interval(client);
	ipoib_count(client->counters, IPOIB_SA_QUERIES, 1);
	client->send(client, &mad);
}

/* NULL if none waits, or the window is full. */
static struct ipoib_sa_query *
next_query(const struct ipoib_sa_client *client)
{
	struct ipoib_sa_query *first = TAILQ_FIRST(&client->waiting);

	if (first != NULL && first->ops->urgent)
		return client->sent_count < URGENT_WINDOW ? first : NULL;
	if (client->sent_count >= IPOIB_SA_WINDOW)
		return NULL;
	if (!TAILQ_EMPTY(&client->yielding) && client->sent_yielding < YIELDING_WINDOW &&
	    (first == NULL || client->turns_yielded >= TURNS_TO_YIELD))
		return TAILQ_FIRST(&client->yielding);
	return first;
}

static void
send_waiting(struct ipoib_timer *pacer)
{
	struct ipoib_sa_client *client = container_of(pacer, struct ipoib_sa_client, pacer);
	/* A window's worth may go at once. */
	const uint64_t allowed_until =
		client->timers->now + IPOIB_SA_WINDOW * send_interval(client);
	struct ipoib_sa_query *query;

	while ((query = next_query(client)) != NULL) {
		if (!query->ops->urgent && client->paid_until > allowed_until) {
			ipoib_timer_start(client->timers, pacer, client->paid_until - allowed_until,
					  send_waiting);
			return;
		}
		TAILQ_REMOVE(queue_of(query), query, entry);
		TAILQ_INSERT_TAIL(&client->sent, query, entry);
		client->sent_count++;
		client->sent_yielding += query->ops->yields;
		client->turns_yielded = query->ops->yields ? 0 : client->turns_yielded + 1;
		query->id = client->next_id;
		client->next_id += IPOIB_SA_TRIES;
		send_try(client, query);
	}
}

static void
send_soon(struct ipoib_sa_client *client)
{
	if (TAILQ_EMPTY(&client->waiting) && TAILQ_EMPTY(&client->yielding))
		ipoib_timer_stop(&client->pacer);
	else if (!ipoib_timer_is_running(&client->pacer))
		ipoib_timer_start(client->timers, &client->pacer, 0, send_waiting);
}

void
ipoib_sa_cancel(struct ipoib_sa_query *query)
{
	struct ipoib_sa_client *client = query->client;

	if (client == NULL)
		return;
	if (query->tries == 0) {
		TAILQ_REMOVE(queue_of(query), query, entry);
	} else {
		TAILQ_REMOVE(&client->sent, query, entry);
		client->sent_count--;
		client->sent_yielding -= query->ops->yields;
	}
	ipoib_timer_stop(&query->timeout);
	query->client = NULL;
	send_soon(client);
}

void
ipoib_sa_submit(struct ipoib_sa_client *client, struct ipoib_sa_query *query,
		const struct ipoib_sa_query_ops *ops)
{
	ipoib_sa_cancel(query);
	*query = (struct ipoib_sa_query){.client = client, .ops = ops};
	if (ops->urgent) {
		TAILQ_INSERT_HEAD(&client->waiting, query, entry);
		ipoib_timer_stop(&client->pacer);
	} else {
		TAILQ_INSERT_TAIL(queue_of(query), query, entry);
	}
	send_soon(client);
}

static void
finish(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	ipoib_sa_cancel(query);
	query->ops->done(query, reply);
}

static void
on_timeout(struct ipoib_timer *timer)
{
	struct ipoib_sa_query *query = container_of(timer, struct ipoib_sa_query, timeout);

	ipoib_count(query->client->counters, IPOIB_SA_TIMEOUTS, 1);
	if (query->client->on_silence != NULL)
		query->client->on_silence(query->client);
	if (query->tries < IPOIB_SA_TRIES)
		send_try(query->client, query);
	else
		finish(query, NULL);
}

static void
note_lateness(struct ipoib_sa_client *client, uint32_t transaction)
{
	const uint32_t ms = now_ms(client) - client->sent_ms[transaction % IPOIB_SA_TIMED_SENDS];

	if (client->next_id - 1 - transaction < IPOIB_SA_TIMED_SENDS && ms <= IPOIB_SA_PATIENCE_MS)
		client->lateness_ms = ms;
}

void
ipoib_sa_client_receive(struct ipoib_sa_client *client, const struct umad_sa_packet *mad)
{
	const uint32_t transaction = (uint32_t)rte_be_to_cpu_64(mad->mad_hdr.tid);
	const bool is_delete = mad->mad_hdr.method == UMAD_SA_METHOD_DELETE_RESP;
	struct ipoib_sa_query *query;

	/* Anything else is like silence: the query is repeated when its timeout is over. */
	if (ipoib_sa_is_verdict(mad)) {
		note_lateness(client, transaction);
		TAILQ_FOREACH(query, &client->sent, entry) {
			if (transaction - query->id < query->tries &&
			    mad->mad_hdr.attr_id == query->attribute &&
			    is_delete == query->is_delete) {
				finish(query, mad);
				return;
			}
		}
	}
	ipoib_count(client->counters, IPOIB_SA_IGNORED_REPLIES, 1);
}

void
ipoib_sa_client_init(struct ipoib_sa_client *client, struct ipoib_timers *timers,
		     struct ipoib_counters *counters,
		     void (*send)(struct ipoib_sa_client *, const struct umad_sa_packet *))
{
	*client = (struct ipoib_sa_client){.timers = timers, .counters = counters, .send = send};
	client->rate = IPOIB_SA_DEFAULT_RATE;
	TAILQ_INIT(&client->yielding);
	TAILQ_INIT(&client->waiting);
	TAILQ_INIT(&client->sent);
}
