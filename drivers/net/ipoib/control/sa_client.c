/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/sa_client.h"

#define SEND_INTERVAL (IPOIB_MS(1000) / IPOIB_SA_QUERIES_PER_SECOND)
#define BURST_ALLOWANCE (IPOIB_SA_WINDOW * SEND_INTERVAL)
#define URGENT_WINDOW (2 * IPOIB_SA_WINDOW)

static uint32_t
now_ms(const struct ipoib_sa_client *client)
{
	return client->timers->now / IPOIB_MS(1);
}

static void
send_now(struct ipoib_sa_client *client, struct umad_sa_packet *mad, uint32_t transaction)
{
	/* The kernel overwrites the upper half of the ID. */
	mad->mad_hdr.tid = rte_cpu_to_be_64(transaction);
	client->sent_ms[transaction % IPOIB_SA_TIMED_SENDS] = now_ms(client);
	client->paid_until = RTE_MAX(client->paid_until, client->timers->now) + SEND_INTERVAL;
	ipoib_count(client->counters, IPOIB_SA_QUERIES, 1);
	client->send(client, mad);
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
	struct umad_sa_packet mad;

	query->ops->encode(query, &mad);
	query->attribute = mad.mad_hdr.attr_id;
	ipoib_timer_start(client->timers, &query->timeout,
			  IPOIB_MS(timeout_ms(client, query->tries)), on_timeout);
	/* The kernel refuses a transaction ID that is still in flight, so each try has its own. */
	send_now(client, &mad, query->id + query->tries++);
}

static void
send_waiting(struct ipoib_timer *pacer)
{
	struct ipoib_sa_client *client = container_of(pacer, struct ipoib_sa_client, pacer);
	struct ipoib_sa_query *query;

	while ((query = TAILQ_FIRST(&client->waiting)) != NULL &&
	       client->sent_count < (query->ops->urgent ? URGENT_WINDOW : IPOIB_SA_WINDOW)) {
		if (!query->ops->urgent &&
		    client->paid_until > client->timers->now + BURST_ALLOWANCE) {
			ipoib_timer_start(client->timers, pacer,
					  client->paid_until - client->timers->now -
						  BURST_ALLOWANCE,
					  send_waiting);
			return;
		}
		TAILQ_REMOVE(&client->waiting, query, entry);
		TAILQ_INSERT_TAIL(&client->sent, query, entry);
		client->sent_count++;
		query->id = client->next_id;
		client->next_id += IPOIB_SA_TRIES;
		send_try(client, query);
	}
}

static void
send_soon(struct ipoib_sa_client *client)
{
	if (TAILQ_EMPTY(&client->waiting))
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
		TAILQ_REMOVE(&client->waiting, query, entry);
	} else {
		TAILQ_REMOVE(&client->sent, query, entry);
		client->sent_count--;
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
		TAILQ_INSERT_TAIL(&client->waiting, query, entry);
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

void
ipoib_sa_client_tell(struct ipoib_sa_client *client, struct umad_sa_packet *mad)
{
	send_now(client, mad, client->next_id++);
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
	struct ipoib_sa_query *query;

	if (mad->mad_hdr.method == UMAD_SA_METHOD_DELETE_RESP)
		return;
	/* Anything else is like silence: the query is repeated when its timeout is over. */
	if (ipoib_sa_is_verdict(mad)) {
		note_lateness(client, transaction);
		TAILQ_FOREACH(query, &client->sent, entry) {
			if (transaction - query->id < query->tries &&
			    mad->mad_hdr.attr_id == query->attribute) {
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
	TAILQ_INIT(&client->waiting);
	TAILQ_INIT(&client->sent);
}
