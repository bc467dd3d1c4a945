/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <signal.h>

#include <rte_cycles.h>

#include "laps.h"
#include "meter.h"
#include "wait.h"

/*
 * These three count the packets to each side. Only the end of a lap is measured: its start refills
 * the caches, from which the emulator has pushed the router's code and tables.
 */
#define LAP_PACKETS (40 * BURST)
#define MEASURED_PACKETS (16 * BURST)
/* Within the limits on held packets. */
#define INTRODUCTION_PACKETS (4 * BURST)
#define LAPS_PER_ROUND 2
/* A router may drop packets until its link is up, and its addresses are checked. */
#define RETRIES_PER_SECOND 4

enum phase {
	INTRODUCING,
	MEASURING,
	FINISHED,
};

struct trip {
	struct packet packet;
	uint16_t host;
	bool has_arrived;
};

static struct {
	struct side *sides;
	struct scenario scenario;
	const char *name;
	FILE *turns;
	FILE *results;
	uint64_t seed;
	enum phase phase;
	unsigned int introduced;
	unsigned int lap_in_round;
	int64_t cycles; /* of this round */
	bool was_metered; /* in this lap; false would mean that it had partial bursts */
	uint16_t lap;
	unsigned int lap_size;
	unsigned int missing;
	uint64_t started_at;
	time_t give_up;
	struct trip trips[SIDES][LAP_PACKETS];
} run;

static bool
is_gateway(void)
{
	return run.sides[1].hosts != NULL;
}

static void
check_arrival(struct side *side, const struct packet *packet, const struct link_address *to)
{
	/* l3fwd knows no neighbours, and leaves IPv6's hop limit alone. */
	struct link_address expected = {RTE_ETHER_ADDR_LEN, {2, 0, 0, 0, 0, side->port}};
	struct trip *trip;

	if (packet_lap(packet) != run.lap)
		return;
	require(packet_number(packet) < run.lap_size);
	trip = &run.trips[side - run.sides][packet_number(packet)];
	if (is_gateway())
		expected = side_host_address(side, trip->host);
	assert_memory_equal(to, &expected, sizeof(expected));
	packet_check_forwarded(&trip->packet, packet, is_gateway());
	require(!trip->has_arrived);
	trip->has_arrived = true;
	run.missing--;
}

static const struct destination *
any_destination(unsigned int side)
{
	return &run.scenario.destinations[side][next_random(&run.seed) % run.scenario.count[side]];
}

static void
send_lap_to(unsigned int side)
{
	for (unsigned int i = 0; i < run.lap_size; i++) {
		const struct destination *from = any_destination(!side);
		const struct destination *to =
			run.phase == INTRODUCING
				? &run.scenario.destinations[side][run.introduced + i]
				: any_destination(side);

		run.trips[side][i] = (struct trip){
			.packet = packet_udp(run.scenario.is_ipv6, from->address, to->address,
					     run.lap, i),
			.host = to->host,
		};
		side_send(&run.sides[!side], from->host, &run.trips[side][i].packet);
	}
	side_flush(&run.sides[!side]);
}

static void
start_lap(void)
{
	const unsigned int strangers = run.scenario.hosts[0] - run.introduced;

	run.lap++;
	run.lap_size = run.phase == INTRODUCING
			       ? RTE_MIN(strangers, (unsigned int)INTRODUCTION_PACKETS)
			       : LAP_PACKETS;
	run.missing = SIDES * run.lap_size;
	for (unsigned int side = 0; side < SIDES; side++)
		send_lap_to(side);
	run.started_at = rte_get_timer_cycles();
}

/* Waits for our turn. Every router gets the same packets in a given round. */
static void
start_round(void)
{
	char line[32];

	run.lap_in_round = 0;
	if (fgets(line, sizeof(line), run.turns) != NULL) {
		run.phase = MEASURING;
		run.seed = strtoul(line, NULL, 10);
		require(run.seed != 0);
		return;
	}
	run.phase = FINISHED;
	require(kill(getpid(), SIGTERM) == 0);
}

static void
end_round(void)
{
	fprintf(run.results, "%s %.2f\n", run.name,
		(double)run.cycles / (LAPS_PER_ROUND * SIDES * MEASURED_PACKETS));
	require(fflush(run.results) == 0);
	run.cycles = 0;
	start_round();
}

static void
end_lap(void)
{
	if (run.phase == INTRODUCING) {
		run.introduced += run.lap_size;
		if (run.introduced == run.scenario.hosts[0])
			start_round();
	} else {
		require(run.was_metered);
		run.was_metered = false;
		run.cycles += meter_read(run.name, SIDES * MEASURED_PACKETS);
		if (++run.lap_in_round == LAPS_PER_ROUND)
			end_round();
	}
	run.give_up = time(NULL) + WAIT_SECONDS;
}

static bool
should_retry(void)
{
	return run.phase == INTRODUCING && run.sides[0].inbox.end + run.sides[1].inbox.end == 0 &&
	       rte_get_timer_cycles() - run.started_at > rte_get_timer_hz() / RETRIES_PER_SECOND;
}

static void
settle_lap(void)
{
	if (time(NULL) > run.give_up)
		fail_msg("%s did not forward %u of a lap's %u packets", run.name, run.missing,
			 SIDES * run.lap_size);
	/* What the router spends on packets that it still keeps is part of their cost. */
	if (run.phase == MEASURING && run.missing == SIDES * LAP_PACKETS &&
	    run.sides[0].outbox.end + run.sides[1].outbox.end < run.missing)
		return;
	meter_run(false);
	for (unsigned int side = 0; side < SIDES; side++)
		side_deliver(&run.sides[side], check_arrival);
	if (run.missing == 0)
		end_lap();
	if (run.phase != FINISHED && (run.missing == 0 || should_retry()))
		start_lap();
}

void
laps_advance(void)
{
	unsigned int waiting = 0;

	for (unsigned int side = 0; side < SIDES; side++)
		waiting += run.sides[side].inbox.end - run.sides[side].inbox.first;
	if (waiting == 0 && run.phase != FINISHED) {
		settle_lap();
	} else if (waiting == SIDES * MEASURED_PACKETS && run.phase == MEASURING) {
		run.was_metered = true;
		meter_run(true);
	}
}

static FILE *
open_in(const char *folder, const char *name, const char *mode)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, mode);
	require(file != NULL);
	return file;
}

void
laps_start(struct side sides[SIDES], const char *folder)
{
	FILE *destinations = open_in(folder, "destinations", "re");

	scenario_read(&run.scenario, destinations);
	fclose(destinations);
	run.sides = sides;
	run.name = basename(folder);
	run.turns = open_in(folder, "turns", "re");
	run.results = open_in(folder, "results", "we");
	run.seed = 1;
	run.give_up = time(NULL) + WAIT_SECONDS;
	start_lap();
}
