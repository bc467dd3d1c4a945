/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * bench cycles | instructions
 *
 * With "cycles" it prints each case's median. With "instructions" it must run under callgrind, and
 * leaves one dump for each case. The emulated adapter works only between the measured calls.
 */

#include <dlfcn.h>

#include <rte_cycles.h>
#include <valgrind/callgrind.h>

#include "bench.h"
#include "eal.h"
#include "softib_step.h"
#include "wait.h"

/* A round is one lap of the driver's rings, so that each has its share of their ends. */
#define BURSTS_PER_ROUND 64
#define PACKETS_PER_ROUND (BURSTS_PER_ROUND * BURST)
#define WARM_UP_ROUNDS 2
#define TIMED_ROUNDS 101
/* Past the wrap of the 16-bit send counter. */
#define COUNTED_ROUNDS 16

static struct bench_case cases[] = {
	{.name = "ud_stock", .ops = &stock_ops},
	{.name = "ud_native", .ops = &native_ops},
	{.name = "ud_ethernet", .ops = &ethernet_ops},
};

static __typeof__(softib_step) *step_adapter;
static __typeof__(softib_engine_pause) *pause_adapter;

const uint8_t *
bench_datagram(uint32_t number)
{
	static uint8_t bytes[DATAGRAM_LEN];

	if (bytes[0] == 0)
		unhex("08000000 45000032 00000000 40110000 c0000201 c0000202 04000400 001e0000",
		      bytes);
	memcpy(bytes + DATAGRAM_LEN - sizeof(number), &number, sizeof(number));
	return bytes;
}

static uint32_t
number_in(const uint8_t *packet, uint32_t len)
{
	uint32_t number;

	require(len >= DATAGRAM_LEN);
	memcpy(&number, packet + len - sizeof(number), sizeof(number));
	require(number < BURST);
	return number;
}

/* Each packet must have reached its own destination unharmed, and only once. */
static void
check_arrivals(struct verbs_host *host, const unsigned int to[BURST])
{
	static struct verbs_packet packet;
	uint32_t arrived = 0;

	while (verbs_host_poll(host, &packet)) {
		const uint32_t number = number_in(packet.bytes, packet.len);

		require(packet.len == DATAGRAM_LEN);
		require(memcmp(packet.bytes, bench_datagram(number), DATAGRAM_LEN) == 0);
		require(packet.to_qpn == host->qps[to[number]]->qp_num);
		require((arrived & RTE_BIT32(number)) == 0);
		arrived |= RTE_BIT32(number);
	}
	require(arrived == UINT32_MAX);
}

static uint64_t
cycles_since(uint64_t start)
{
	const uint64_t end = rte_rdtsc_precise();

	/* Less what the reading itself costs, taken under the same conditions. */
	return (end - start) - (rte_rdtsc_precise() - end);
}

static uint64_t
run_burst(struct bench_case *bench, uint64_t *seed)
{
	struct rte_mbuf *pkts[BURST];
	unsigned int from[BURST];
	unsigned int to[BURST];
	uint64_t cycles;
	uint64_t start;
	uint16_t count;

	for (uint32_t i = 0; i < BURST; i++) {
		from[i] = next_random(seed) % DESTINATIONS;
		to[i] = next_random(seed) % DESTINATIONS;
		verbs_host_post(bench->host, from[i], bench->qpn, bench_datagram(i), DATAGRAM_LEN);
	}
	step_adapter();
	verbs_host_flush(bench->host);
	start = rte_rdtsc_precise();
	count = bench->ops->receive(bench, pkts, BURST);
	cycles = cycles_since(start);
	require(count == BURST);

	for (uint32_t i = 0; i < BURST; i++) {
		const uint32_t number =
			number_in(rte_pktmbuf_mtod(pkts[i], uint8_t *), pkts[i]->pkt_len);

		bench->ops->address(bench, pkts[i], from[number], to[number]);
	}
	start = rte_rdtsc_precise();
	count = bench->ops->send(bench, pkts, BURST);
	cycles += cycles_since(start);
	require(count == BURST);
	step_adapter();
	check_arrivals(bench->host, to);
	return cycles;
}

/* Returns the cycles. Every case sees the same senders and destinations in a given round. */
static uint64_t
run_round(struct bench_case *bench, unsigned int round)
{
	uint64_t seed = round + 1;
	uint64_t cycles = 0;

	for (int i = 0; i < BURSTS_PER_ROUND; i++)
		cycles += run_burst(bench, &seed);
	return cycles;
}

static int
compare_cycles(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static void
measure_cycles(void)
{
	int64_t cycles[RTE_DIM(cases)][TIMED_ROUNDS];

	/* Interleaved, so that a change in the machine's load hits all cases alike. */
	for (unsigned int round = 0; round < TIMED_ROUNDS; round++)
		for (size_t i = 0; i < RTE_DIM(cases); i++)
			cycles[i][round] = run_round(&cases[i], round);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		const size_t middle = TIMED_ROUNDS / 2;

		qsort(cycles[i], TIMED_ROUNDS, sizeof(cycles[i][0]), compare_cycles);
		printf("%s %.1f\n", cases[i].name, (double)cycles[i][middle] / PACKETS_PER_ROUND);
	}
}

static void
count_instructions(void)
{
	CALLGRIND_START_INSTRUMENTATION;
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		char label[64];

		CALLGRIND_ZERO_STATS;
		for (unsigned int round = 0; round < COUNTED_ROUNDS; round++)
			run_round(&cases[i], round);
		snprintf(label, sizeof(label), "case %s %d", cases[i].name,
			 COUNTED_ROUNDS * PACKETS_PER_ROUND);
		CALLGRIND_DUMP_STATS_AT(label);
	}
	CALLGRIND_STOP_INSTRUMENTATION;
}

static void
run(void (*measure)(void))
{
	struct verbs_host *host = verbs_host_open(DESTINATIONS, 8);

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		cases[i].host = host;
		cases[i].pool = pool_create(cases[i].name, 2047, RTE_MBUF_DEFAULT_BUF_SIZE);
		cases[i].ops->open(&cases[i], host);
	}
	pause_adapter(true);
	for (size_t i = 0; i < RTE_DIM(cases); i++)
		for (unsigned int round = 0; round < WARM_UP_ROUNDS; round++)
			run_round(&cases[i], round);
	measure();
	pause_adapter(false);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		cases[i].ops->close(&cases[i]);
		pool_destroy(cases[i].pool);
	}
	verbs_host_close(host);
}

int
main(int argc, char **argv)
{
	const bool wants_cycles = argc == 2 && strcmp(argv[1], "cycles") == 0;

	step_adapter = dlsym(RTLD_DEFAULT, "softib_step");
	pause_adapter = dlsym(RTLD_DEFAULT, "softib_engine_pause");
	if (step_adapter == NULL || pause_adapter == NULL ||
	    (!wants_cycles && !RUNNING_ON_VALGRIND)) {
		fputs("run this with ./dev bench\n", stderr);
		return EXIT_FAILURE;
	}
	/* Outside a test, cmocka reports a failed check only if it is told to abort. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	start_eal();
	run(wants_cycles ? measure_cycles : count_instructions);
	rte_eal_cleanup();
	return EXIT_SUCCESS;
}
