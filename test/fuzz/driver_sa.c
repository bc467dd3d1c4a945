/* SPDX-License-Identifier: BSD-3-Clause */

/* Replies from the SA, through the client that matches them to queries, and into the decoders. */

#include "clock.h"
#include "control/sa_client.h"
#include "linux_bytes.h"
#include "target.h"

#define QUERIES 48
#define GROUP_QUERY(index) ((index) % 2 != 0)

/* A record is one of these, an argument, and perhaps a MAD. */
enum action {
	ASK, /* so many queries from the first on */
	CANCEL,
	LET_PASS,
	RECEIVE,
	ANSWER, /* receive it under the transaction ID of a query's latest try */
	ACTIONS,
};

enum {
	PATH,
	JOINED,
	REFUSED,
	UNANSWERED,
	IGNORED
};
static const char *const goals[] = {
	"a path", "a join", "a refusal", "a query without an answer", "an ignored reply", NULL};

static const char *const seeds[] = {
	"0002|0400" PATH_REPLY "|0401" BROADCAST_JOIN_REPLY,
	"002f|0210|0402" PATH_REPLY "|0402" PATH_REPLY "|0103|0403" BROADCAST_JOIN_REPLY "|02ff",
	"0001|0300" LINUX_PATH_QUERY "|0400 01030281 03000000 0000000000000000 0035",
	NULL,
};

static const struct ipoib_sa_asker asker = {{{0xfe, 0x80, [8] = 2, [15] = 1}}, 2, 0xffff};

static struct query {
	struct ipoib_sa_query query;
	bool is_open;
	unsigned int tries;
	rte_be64_t transactions[IPOIB_SA_TRIES];
} queries[QUERIES], *encoded;

static struct ipoib_timers timers;
static struct ipoib_counters counters;
static struct ipoib_sa_client client;
static unsigned int verdicts;

static void
encode(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	const struct ipoib_gid mgid = ipoib_broadcast_mgid(asker.pkey);

	encoded = container_of(query, struct query, query);
	if (GROUP_QUERY(encoded - queries))
		ipoib_sa_encode_join(mad, &asker, &mgid, IPOIB_JOIN_EXISTING, NULL);
	else
		ipoib_sa_encode_path_to_lid(mad, &asker, 3, 0);
}

static void
note_sent(struct ipoib_sa_client *sender __rte_unused, const struct umad_sa_packet *mad)
{
	CHECK(encoded->is_open && encoded->tries < IPOIB_SA_TRIES);
	encoded->transactions[encoded->tries++] = mad->mad_hdr.tid;
}

/* The upper half of a transaction ID is the kernel's. */
static bool
was_sent_as(const struct query *query, rte_be64_t transaction)
{
	for (unsigned int i = 0; i < query->tries; i++) {
		if (((query->transactions[i] ^ transaction) & RTE_BE64(UINT32_MAX)) == 0)
			return true;
	}
	return false;
}

static void
check_route(const struct ipoib_route *route)
{
	CHECK(route->mtu >= 256 && route->mtu <= IPOIB_MAX_FOREIGN_DATAGRAM);
	CHECK(route->sl < 16 && route->flow_label < 1 << 20);
}

/* A group that we create takes its values from the broadcast group's record. */
static void
check_group(const struct ipoib_gid *mgid, const struct ipoib_route *route)
{
	struct umad_sa_packet join;
	struct ipoib_route again;

	CHECK(route->dlid >= IPOIB_FIRST_MULTICAST_LID && route->dlid != UINT16_MAX);
	ipoib_sa_encode_join(&join, &asker, mgid, IPOIB_JOIN_OR_CREATE, route);
	ipoib_sa_decode_joined(&join, mgid, &again);
	CHECK(again.qkey == route->qkey && again.mtu == route->mtu && again.sl == route->sl);
	CHECK(again.flow_label == route->flow_label && again.rate_code == route->rate_code);
}

static void
decode(const struct query *query, const struct umad_sa_packet *reply)
{
	const struct ipoib_gid mgid = ipoib_broadcast_mgid(asker.pkey);
	struct ipoib_route route;

	if (GROUP_QUERY(query - queries) && ipoib_sa_decode_joined(reply, &mgid, &route)) {
		check_route(&route);
		check_group(&mgid, &route);
		fuzz_reach(JOINED);
	} else if (!GROUP_QUERY(query - queries) && ipoib_sa_decode_path(reply, &route)) {
		check_route(&route);
		CHECK(ipoib_lid_is_unicast(route.dlid) && !ipoib_sa_path_lacks_lid(reply));
		fuzz_reach(PATH);
	} else {
		CHECK(!ipoib_sa_path_lacks_lid(reply) || reply->mad_hdr.status == 0);
		CHECK(ipoib_sa_status_name(rte_be_to_cpu_16(reply->mad_hdr.status)) != NULL);
		fuzz_reach(REFUSED);
	}
}

static void
done(struct ipoib_sa_query *ended, const struct umad_sa_packet *reply)
{
	struct query *query = container_of(ended, struct query, query);

	CHECK(query->is_open && !ipoib_sa_query_is_open(ended));
	query->is_open = false;
	if (reply == NULL) {
		fuzz_reach(UNANSWERED);
		return;
	}
	CHECK(was_sent_as(query, reply->mad_hdr.tid));
	CHECK(reply->mad_hdr.mgmt_class == UMAD_CLASS_SUBN_ADM &&
	      reply->mad_hdr.method == UMAD_METHOD_GET_RESP);
	verdicts++;
	decode(query, reply);
}

static void
ask(unsigned int count)
{
	static const struct ipoib_sa_query_ops path = {.encode = encode, .done = done};
	static const struct ipoib_sa_query_ops join = {
		.encode = encode, .done = done, .urgent = true};

	for (unsigned int i = 0; i < count; i++) {
		queries[i].is_open = true;
		queries[i].tries = 0;
		ipoib_sa_submit(&client, &queries[i].query, GROUP_QUERY(i) ? &join : &path);
	}
	let_time_pass(&timers, 0);
}

/* Each MAD ends one query, or is counted. */
static void
receive(struct bytes bytes, const struct query *as_reply_to)
{
	const uint64_t ignored = counters.values[IPOIB_SA_IGNORED_REPLIES];
	struct umad_sa_packet mad;

	fuzz_fill(&mad, sizeof(mad), bytes);
	if (as_reply_to != NULL && as_reply_to->tries > 0)
		mad.mad_hdr.tid = as_reply_to->transactions[as_reply_to->tries - 1];
	verdicts = 0;
	ipoib_sa_client_receive(&client, &mad);
	CHECK(verdicts <= 1 && counters.values[IPOIB_SA_IGNORED_REPLIES] + verdicts <= ignored + 1);
	if (counters.values[IPOIB_SA_IGNORED_REPLIES] > ignored)
		fuzz_reach(IGNORED);
	else
		CHECK(verdicts == 1);
}

static void
act(struct bytes record)
{
	const enum action action = fuzz_next_byte(&record) % ACTIONS;
	const uint8_t argument = fuzz_next_byte(&record);
	struct query *query = &queries[argument % QUERIES];

	if (action == ASK) {
		ask(argument % QUERIES);
	} else if (action == CANCEL) {
		ipoib_sa_cancel(&query->query);
		query->is_open = false;
	} else if (action == LET_PASS) {
		let_time_pass(&timers, IPOIB_MS(20) * argument);
	} else {
		receive(record, action == ANSWER ? query : NULL);
	}
}

static void
run(const uint8_t *data, size_t size)
{
	struct bytes input = {data, size}, record;

	memset(queries, 0, sizeof(queries));
	ipoib_timers_init(&timers, 0);
	ipoib_sa_client_init(&client, &timers, &counters, note_sent);
	while (fuzz_next_record(&input, &record))
		act(record);
	let_time_pass(&timers, IPOIB_MS(1000) * 3600);
	for (unsigned int i = 0; i < QUERIES; i++)
		CHECK(!queries[i].is_open);
}

const struct fuzz_target sa_target = {"sa", NULL, run, 20000, .hex_seeds = seeds, .goals = goals};
