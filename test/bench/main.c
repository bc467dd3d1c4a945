/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * bench cycles [all] | instructions [all] | figures
 *
 * With "cycles" it prints each case's median. With "instructions" it must run under callgrind, and
 * leaves one dump for each case. The emulated adapter works only between the measured calls.
 * "all" adds the cases that have no target. "figures" prints what is not a cost in CPU time.
 */

#include <rte_cycles.h>
#include <valgrind/callgrind.h>

#include "bench.h"
#include "emulator.h"
#include "start_eal.h"
#include "wait.h"

/* A round is about one lap of the driver's longest rings. */
#define TURNS_PER_ROUND 9
#define FEW_DESTINATIONS 4
#define WARM_UP_ROUNDS 2
#define TIMED_ROUNDS 101
#define COUNTED_ROUNDS 4

static struct rig ud_stock = {&ud_stock_ops};
static struct rig ud_native = {&native_ops};
static struct rig ud_ethernet = {&ethernet_ops};
static struct rig rc_stock = {&rc_stock_ops, true};
static struct rig rc_native = {&native_ops, true};
static struct rig ud_scalar = {&native_ops, .is_scalar = true};
static struct rig ud_inline = {&native_ops, .devargs = "inline=60"};
static struct rig ud_compact = {&native_ops, .ibdev = "mlx5_2"};
static struct rig ud_verbs = {&native_ops, .devargs = "datapath=verbs"};
static struct rig ud_4k = {&native_ops, .longest = 4096, .data_room = 4224};
static struct rig rc_64k = {&native_ops, true, .longest = LONGEST};

static const struct bench_case {
	const char *name;
	struct rig *rig;
	uint32_t burst; /* 0 for polls that find nothing, whose cost is given per poll */
	uint32_t len;
	bool has_target;
	bool mixes_connections;
	bool uses_few; /* of the destinations */
	bool shows_work; /* among the figures */
	bool comes_singly; /* the emulator runs after each burst */
} all_cases[] = {
	{"ud_stock", &ud_stock, BURST, DATAGRAM_LEN, true, .shows_work = true},
	{"ud_native", &ud_native, BURST, DATAGRAM_LEN, true, .shows_work = true},
	{"ud_ethernet", &ud_ethernet, BURST, DATAGRAM_LEN, true},
	{"rc_stock", &rc_stock, BURST, DATAGRAM_LEN, true, .shows_work = true},
	{"rc_native", &rc_native, BURST, DATAGRAM_LEN, true, .shows_work = true},
	{"ud_stock_empty", &ud_stock, 0, 0, true},
	{"ud_native_empty", &ud_native, 0, 0, true},
	{"ud_stock_burst1", &ud_stock, 1, DATAGRAM_LEN, true},
	{"ud_native_burst1", &ud_native, 1, DATAGRAM_LEN, true, .shows_work = true},
	{"ud_native_burst2", &ud_native, 2, DATAGRAM_LEN},
	{"ud_native_burst4", &ud_native, 4, DATAGRAM_LEN},
	{"ud_native_burst8", &ud_native, 8, DATAGRAM_LEN},
	{"ud_native_burst16", &ud_native, 16, DATAGRAM_LEN},
	{"ud_native_burst64", &ud_native, 64, DATAGRAM_LEN},
	{"ud_native_1500", &ud_native, BURST, 1504},
	{"ud_native_4092", &ud_4k, BURST, 4096},
	{"ud_native_scalar", &ud_scalar, BURST, DATAGRAM_LEN},
	{"ud_native_inline", &ud_inline, BURST, DATAGRAM_LEN, .shows_work = true},
	{"ud_native_compact_av", &ud_compact, BURST, DATAGRAM_LEN, .shows_work = true},
	{"ud_native_verbs", &ud_verbs, BURST, DATAGRAM_LEN},
	{"rc_stock_few", &rc_stock, BURST, DATAGRAM_LEN, .uses_few = true},
	{"rc_native_few", &rc_native, BURST, DATAGRAM_LEN, .uses_few = true},
	{"rc_stock_mixed", &rc_stock, BURST, DATAGRAM_LEN, .mixes_connections = true},
	{"rc_native_mixed", &rc_native, BURST, DATAGRAM_LEN, .mixes_connections = true,
	 .shows_work = true},
	{"rc_native_1500", &rc_native, BURST, 1504},
	/* Its buffers are chains, of which the queue has too few for a whole turn. */
	{"rc_native_4092", &rc_64k, BURST, 4096, .comes_singly = true},
	{"rc_native_65520", &rc_64k, 16, LONGEST, .shows_work = true},
};

/* Those that are being measured. */
static struct bench_case cases[RTE_DIM(all_cases)];
static size_t case_count;
static struct softib_work work_of_sends;

static uint64_t
cycles_since(uint64_t start)
{
	const uint64_t end = rte_rdtsc_precise();

	/* Less what the reading itself costs, taken under the same conditions. */
	return (end - start) - (rte_rdtsc_precise() - end);
}

/* A burst is short because no more packets are waiting. */
static uint32_t
packets_per_turn(const struct bench_case *bench)
{
	return bench->burst < BURST || bench->comes_singly
		       ? RTE_MAX(bench->burst, 1u)
		       : RTE_ALIGN_FLOOR(MAX_TURN, bench->burst);
}

/* What comes in between two runs of the emulator, and where it is to go. */
struct turn {
	const struct bench_case *bench;
	uint64_t seed;
	unsigned int from[MAX_TURN];
	unsigned int to[MAX_TURN];
};

static void
deliver(const struct rig *rig)
{
	emulator_settle();
	far_end_flush(rig);
}

static void
offer_turn(void *argument)
{
	struct turn *turn = argument;
	const struct bench_case *bench = turn->bench;
	const bool same = bench->rig->is_connected && !bench->mixes_connections;
	const unsigned int choices = bench->uses_few ? FEW_DESTINATIONS : DESTINATIONS;

	for (uint32_t i = 0; i < packets_per_turn(bench); i++) {
		const bool repeats = same && i % bench->burst != 0;

		turn->from[i] = repeats ? turn->from[i - 1] : next_random(&turn->seed) % choices;
		turn->to[i] = repeats ? turn->to[i - 1] : next_random(&turn->seed) % choices;
		if (!far_end_has_room(bench->rig, turn->from[i]))
			deliver(bench->rig);
		far_end_post(bench->rig, turn->from[i], bench_datagram(i, bench->len), bench->len);
	}
	deliver(bench->rig);
}

static void
check_turn(void *argument)
{
	const struct turn *turn = argument;
	const struct softib_work before = emulator_work();
	struct softib_work after;

	emulator_settle();
	after = emulator_work();
	work_of_sends.wqe_bytes += after.wqe_bytes - before.wqe_bytes;
	work_of_sends.doorbells += after.doorbells - before.doorbells;
	work_of_sends.send_completions += after.send_completions - before.send_completions;
	far_end_check(turn->bench->rig, turn->to, packets_per_turn(turn->bench), turn->bench->len);
}

static uint64_t
run_burst(const struct turn *turn)
{
	const struct bench_case *bench = turn->bench;
	struct rig *rig = bench->rig;
	struct rte_mbuf *pkts[MAX_BURST];
	uint64_t cycles;
	uint64_t start;
	uint16_t count;

	start = rte_rdtsc_precise();
	count = rig->ops->receive(rig, pkts, RTE_MAX(bench->burst, (uint32_t)BURST));
	cycles = cycles_since(start);
	require(count == bench->burst);
	if (count == 0)
		return cycles;

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t number = bench_number_in(pkts[i]);

		rig->ops->address(rig, pkts[i], turn->from[number], turn->to[number]);
	}
	start = rte_rdtsc_precise();
	count = rig->ops->send(rig, pkts, count);
	cycles += cycles_since(start);
	require(count == bench->burst);
	return cycles;
}

/*
 * The emulator empties the core's caches and predictors, which an adapter would not. So it runs
 * seldom: it fills the receive queue, and then the bursts follow each other as in a polling loop.
 */
static uint64_t
run_turn(struct turn *turn)
{
	const struct bench_case *bench = turn->bench;
	uint64_t cycles = 0;

	if (bench->burst != 0)
		emulator_run_far(bench->rig->info.lid, offer_turn, turn);
	for (uint32_t done = 0; done < packets_per_turn(bench); done += RTE_MAX(bench->burst, 1u))
		cycles += run_burst(turn);
	if (bench->burst != 0)
		emulator_run_far(bench->rig->info.lid, check_turn, turn);
	return cycles;
}

/* Emulating short bursts and long packets is slow, so they get shorter rounds. */
static uint32_t
packets_per_round(const struct bench_case *bench)
{
	return bench->len == LONGEST  ? 32
	       : bench->burst < BURST ? 256
				      : packets_per_turn(bench) * TURNS_PER_ROUND;
}

/* Returns the cycles. Every case sees the same senders and destinations in a given round. */
static uint64_t
run_round(const struct bench_case *bench, unsigned int round)
{
	struct turn turn = {bench, .seed = round + 1};
	uint64_t cycles = 0;

	for (uint32_t done = 0; done < packets_per_round(bench); done += packets_per_turn(bench))
		cycles += run_turn(&turn);
	return cycles;
}

static int
compare_cycles(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

/* Interleaved, so that a change in the machine's load hits all cases alike. */
static void
measure_cycles(void)
{
	static int64_t cycles[RTE_DIM(cases)][TIMED_ROUNDS];

	for (unsigned int round = 0; round < TIMED_ROUNDS; round++) {
		for (size_t i = 0; i < case_count; i++) {
			/* Refills the caches, which the other cases have emptied. */
			run_round(&cases[i], TIMED_ROUNDS + round);
			cycles[i][round] = run_round(&cases[i], round);
		}
	}
	for (size_t i = 0; i < case_count; i++) {
		const size_t middle = TIMED_ROUNDS / 2;

		qsort(cycles[i], TIMED_ROUNDS, sizeof(cycles[i][0]), compare_cycles);
		printf("%s %.1f\n", cases[i].name,
		       (double)cycles[i][middle] / packets_per_round(&cases[i]));
	}
}

static void
count_instructions(void)
{
	CALLGRIND_START_INSTRUMENTATION;
	for (size_t i = 0; i < case_count; i++) {
		char label[64];

		CALLGRIND_ZERO_STATS;
		for (unsigned int round = 0; round < COUNTED_ROUNDS; round++)
			run_round(&cases[i], round);
		snprintf(label, sizeof(label), "case %s %u", cases[i].name,
			 COUNTED_ROUNDS * packets_per_round(&cases[i]));
		CALLGRIND_DUMP_STATS_AT(label);
	}
	CALLGRIND_STOP_INSTRUMENTATION;
}

/* As the emulated adapter has counted it. Of a queue's doorbells between two runs, it sees one. */
static void
print_work(void)
{
	for (struct bench_case *bench = cases; bench < cases + case_count; bench++) {
		double packets;

		if (!bench->shows_work)
			continue;
		bench->comes_singly = true;
		packets = packets_per_round(bench);
		work_of_sends = (struct softib_work){0};
		run_round(bench, 0);
		printf("%s wqe_bytes %.1f\n", bench->name, work_of_sends.wqe_bytes / packets);
		printf("%s doorbells %.3f\n", bench->name, work_of_sends.doorbells / packets);
		printf("%s send_completions %.3f\n", bench->name,
		       work_of_sends.send_completions / packets);
	}
}

static void
open_rig(struct rig *rig, const char *name)
{
	if (rig->state != NULL)
		return;
	rig->longest = rig->longest != 0 ? rig->longest : 2048;
	rig->pool = pool_create(name, rig->longest == LONGEST ? 8191 : 2047,
				rig->data_room != 0 ? rig->data_room : RTE_MBUF_DEFAULT_BUF_SIZE);
	rig->ops->open(rig);
}

static void
close_rig(struct rig *rig)
{
	if (rig->state == NULL)
		return;
	rig->ops->close(rig);
	if (rig->pool != NULL)
		pool_destroy(rig->pool);
	free(rig->state);
	rig->state = NULL;
}

/* UD and RC take turns, because the emulator looks at every queue pair in every step. */
static void
run(void (*measure)(void), bool connected, bool wants_all)
{
	case_count = 0;
	for (size_t i = 0; i < RTE_DIM(all_cases); i++)
		if (all_cases[i].rig->is_connected == connected &&
		    (all_cases[i].has_target || wants_all))
			cases[case_count++] = all_cases[i];
	ud_host = verbs_host_open_shared("mlx5_1", connected ? 1 : DESTINATIONS, MAX_TURN);
	rc_host = rc_host_open(MAX_TURN + 1, wants_all ? LONGEST : 2100);
	for (size_t i = 0; i < case_count; i++)
		open_rig(cases[i].rig, cases[i].name);
	emulator_take_over(ud_host->lid);
	for (size_t i = 0; i < case_count; i++)
		for (unsigned int round = 0; round < WARM_UP_ROUNDS; round++)
			run_round(&cases[i], round);
	measure();
	emulator_let_go();
	for (size_t i = 0; i < case_count; i++)
		close_rig(cases[i].rig);
	rc_host_close(rc_host);
	verbs_host_close(ud_host);
}

int
main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	const bool wants_figures = strcmp(mode, "figures") == 0;
	const bool wants_cycles = strcmp(mode, "cycles") == 0;

	if (!emulator_find() || (!wants_cycles && !wants_figures && !RUNNING_ON_VALGRIND)) {
		fputs("run this with ./dev bench\n", stderr);
		return EXIT_FAILURE;
	}
	/* Outside a test, cmocka reports a failed check only if it is told to abort. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setlinebuf(stdout);
	start_eal();
	if (wants_figures)
		print_footprint();
	for (int connected = 0; connected < 2; connected++)
		run(wants_figures  ? print_work
		    : wants_cycles ? measure_cycles
				   : count_instructions,
		    connected, argc > 2 || wants_figures);
	rte_eal_cleanup();
	return EXIT_SUCCESS;
}
