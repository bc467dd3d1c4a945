/* SPDX-License-Identifier: BSD-3-Clause */

/* The SA client on a clock of the test's own. */

#include "control/sa_client.h"
#include "check.h"

#define QUERY_COUNT 3000

struct probe {
	struct ipoib_sa_query query;
	int replies;
	int failures;
};

static struct {
	struct ipoib_timers timers;
	struct ipoib_counters counters;
	struct ipoib_sa_client client;
	struct probe probes[QUERY_COUNT];
	struct umad_sa_packet sent[8 * QUERY_COUNT];
	uint64_t sent_at[8 * QUERY_COUNT];
	size_t sent_count;
	size_t answered;
} world;

static void
encode(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	ipoib_sa_encode_path_to_lid(mad, &(struct ipoib_sa_asker){0}, 1, 0);
	mad->mad_hdr.attr_mod = (struct probe *)query - world.probes;
}

static void
done(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct probe *probe = (struct probe *)query;

	if (reply != NULL)
		assert_int_equal(reply->mad_hdr.attr_mod, probe - world.probes);
	probe->replies += reply != NULL;
	probe->failures += reply == NULL;
}

static const struct ipoib_sa_query_ops ordinary = {.encode = encode, .done = done};
static const struct ipoib_sa_query_ops urgent = {.encode = encode, .done = done, .urgent = true};
static const struct ipoib_sa_query_ops yielding = {.encode = encode, .done = done, .yields = true};

static void
record(struct ipoib_sa_client *client __rte_unused, const struct umad_sa_packet *mad)
{
	require(world.sent_count < RTE_DIM(world.sent));
	world.sent_at[world.sent_count] = world.timers.now;
	world.sent[world.sent_count++] = *mad;
}

static int
set_up(void **state __rte_unused)
{
	memset(&world, 0, sizeof(world));
	ipoib_timers_init(&world.timers, 0);
	ipoib_sa_client_init(&world.client, &world.timers, &world.counters, record);
	return 0;
}

static void
let_pass(uint64_t time)
{
	const uint64_t end = world.timers.now + time;
	uint64_t due;

	while ((due = ipoib_timers_run(&world.timers)) <= end)
		world.timers.now = due;
	world.timers.now = end;
}

static void
answer(size_t index, uint16_t status)
{
	struct umad_sa_packet reply = world.sent[index];

	reply.mad_hdr.method = UMAD_METHOD_GET_RESP;
	reply.mad_hdr.status = rte_cpu_to_be_16(status);
	/* As the kernel does. */
	reply.mad_hdr.tid |= RTE_BE64(0x1234567800000000);
	ipoib_sa_client_receive(&world.client, &reply);
}

static void
submit(size_t first, size_t count, const struct ipoib_sa_query_ops *ops)
{
	for (size_t i = first; i < first + count; i++)
		ipoib_sa_submit(&world.client, &world.probes[i].query, ops);
	let_pass(0);
}

static void
silence_is_tried_four_times_with_fresh_ids(void **state __rte_unused)
{
	submit(0, 1, &ordinary);
	let_pass(IPOIB_MS(3749));
	assert_int_equal(world.probes[0].failures, 0);
	let_pass(IPOIB_MS(1));
	assert_int_equal(world.probes[0].failures, 1);
	assert_int_equal(world.sent_count, 4);
	assert_int_equal(world.sent_at[1], IPOIB_MS(250));
	assert_int_equal(world.sent_at[3], IPOIB_MS(1750));
	assert_int_not_equal(world.sent[0].mad_hdr.tid, world.sent[1].mad_hdr.tid);
	assert_int_equal(ipoib_timers_run(&world.timers), IPOIB_NEVER);
}

static void
a_late_reply_counts_once(void **state __rte_unused)
{
	submit(0, 1, &ordinary);
	let_pass(IPOIB_MS(300));
	answer(0, 0);
	answer(1, 0);
	assert_int_equal(world.probes[0].replies, 1);
	assert_int_equal(world.counters.values[IPOIB_SA_IGNORED_REPLIES], 1);
}

static void
busy_stray_and_cancelled_replies_are_ignored(void **state __rte_unused)
{
	submit(0, 2, &ordinary);
	answer(0, UMAD_STATUS_BUSY);
	answer(0, UMAD_STATUS_ATTR_NOT_SUPPORTED);
	ipoib_sa_client_receive(&world.client, &world.sent[0]);
	ipoib_sa_cancel(&world.probes[1].query);
	answer(1, 0);
	assert_int_equal(world.counters.values[IPOIB_SA_IGNORED_REPLIES], 4);
	assert_int_equal(world.probes[0].replies + world.probes[1].replies, 0);
	let_pass(IPOIB_MS(250));
	answer(2, IPOIB_SA_STATUS(NO_RECORDS));
	assert_int_equal(world.probes[0].replies, 1);
}

static void
a_reply_about_something_else_is_ignored(void **state __rte_unused)
{
	submit(0, 1, &ordinary);
	world.sent[0].mad_hdr.attr_id = RTE_BE16(UMAD_SA_ATTR_MCMEMBER_REC);
	answer(0, 0);
	assert_int_equal(world.counters.values[IPOIB_SA_IGNORED_REPLIES], 1);
	assert_true(ipoib_sa_query_is_open(&world.probes[0].query));
}

static void
patience_follows_an_sa_that_answers_late(void **state __rte_unused)
{
	submit(0, 1, &ordinary);
	let_pass(IPOIB_MS(20000));
	answer(0, 0);
	assert_int_equal(world.probes[0].replies, 0);

	submit(0, 1, &ordinary);
	let_pass(IPOIB_MS(21000));
	assert_int_equal(world.sent_count, 2 * IPOIB_SA_TRIES);
	answer(IPOIB_SA_TRIES, 0);
	assert_int_equal(world.probes[0].replies, 1);

	submit(1, 1, &ordinary);
	answer(world.sent_count - 1, 0);
	submit(2, 1, &ordinary);
	let_pass(IPOIB_MS(3750));
	assert_int_equal(world.probes[2].failures, 1);
}

static void
a_join_passes_a_full_window(void **state __rte_unused)
{
	submit(0, 100, &ordinary);
	let_pass(IPOIB_MS(100));
	assert_int_equal(world.sent_count, IPOIB_SA_WINDOW);
	submit(100, 1, &urgent);
	assert_int_equal(world.sent_count, IPOIB_SA_WINDOW + 1);
	assert_int_equal(world.sent[IPOIB_SA_WINDOW].mad_hdr.attr_mod, 100);
}

/* The SA answers each at once, for that long. */
static void
answer_for(uint64_t time)
{
	const uint64_t end = world.timers.now + time;

	while (world.timers.now < end) {
		while (world.answered < world.sent_count)
			answer(world.answered++, 0);
		let_pass(100);
	}
}

static void
the_rate_can_be_lowered_and_a_join_does_not_wait_for_it(void **state __rte_unused)
{
	world.client.rate = 10;
	submit(0, 1000, &ordinary);
	answer_for(IPOIB_MS(10050));
	assert_int_equal(world.sent_count, IPOIB_SA_WINDOW + 1 + 100);
	submit(1000, 1, &urgent);
	assert_int_equal(world.sent[IPOIB_SA_WINDOW + 1 + 100].mad_hdr.attr_mod, 1000);
}

static void
paths_pass_the_search_for_groups_without_starving_it(void **state __rte_unused)
{
	int searches = 0;

	submit(0, 1000, &yielding);
	assert_int_equal(world.sent_count, IPOIB_SA_WINDOW / 2);
	submit(1000, 2000, &ordinary);
	assert_int_equal(world.sent[IPOIB_SA_WINDOW / 2].mad_hdr.attr_mod, 1000);
	answer_for(IPOIB_MS(400));
	for (size_t i = IPOIB_SA_WINDOW; i < IPOIB_SA_WINDOW + 800; i++)
		searches += world.sent[i].mad_hdr.attr_mod < 1000;
	assert_in_range(searches, 90, 110);
}

static void
many_queries_are_paced_and_each_ends_once_despite_loss(void **state __rte_unused)
{
	uint64_t seed = 5;
	size_t seen = 0;
	int replies = 0;

	submit(0, QUERY_COUNT, &ordinary);
	while (ipoib_timers_run(&world.timers) != IPOIB_NEVER) {
		for (; seen < world.sent_count; seen++)
			if (next_random(&seed) % 100 >= 3)
				answer(seen, 0);
		let_pass(100);
	}
	for (size_t i = 0; i < QUERY_COUNT; i++) {
		assert_int_equal(world.probes[i].replies + world.probes[i].failures, 1);
		replies += world.probes[i].replies;
	}
	assert_int_equal(replies, QUERY_COUNT);
	for (size_t i = 0; i + 1000 < world.sent_count; i++)
		assert_true(world.sent_at[i + 1000] - world.sent_at[i] >= IPOIB_MS(460));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(silence_is_tried_four_times_with_fresh_ids, set_up),
		cmocka_unit_test_setup(a_late_reply_counts_once, set_up),
		cmocka_unit_test_setup(busy_stray_and_cancelled_replies_are_ignored, set_up),
		cmocka_unit_test_setup(a_reply_about_something_else_is_ignored, set_up),
		cmocka_unit_test_setup(patience_follows_an_sa_that_answers_late, set_up),
		cmocka_unit_test_setup(a_join_passes_a_full_window, set_up),
		cmocka_unit_test_setup(the_rate_can_be_lowered_and_a_join_does_not_wait_for_it,
				       set_up),
		cmocka_unit_test_setup(paths_pass_the_search_for_groups_without_starving_it,
				       set_up),
		cmocka_unit_test_setup(many_queries_are_paced_and_each_ends_once_despite_loss,
				       set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
