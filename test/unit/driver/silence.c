/* SPDX-License-Identifier: BSD-3-Clause */

/* The watch for silent paths, among more ports than an emulated fabric has. A step is a second. */

#include "control/silence.h"
#include "check.h"

#define PORTS 10000
#define QPN 0x208
#define SPARE_LID 20000
#define LEAST_BUDGET 8

struct far_port {
	struct ipoib_watch watch;
	uint16_t lid;
	uint32_t sending_qpn;
	unsigned int period; /* of our packets to it; 0 for none */
	bool answers;
	bool is_trapped;
	bool is_asked_for;
	unsigned int queries;
};

static struct {
	struct ipoib_silence silence;
	struct far_port ports[PORTS];
	unsigned int count;
	unsigned int budget;
	unsigned int seconds;
	unsigned int traps;
	unsigned int queries;
	unsigned int most_queries; /* in a second */
} world;

static uint64_t
now(void)
{
	return IPOIB_SILENCE_SWEEP * world.seconds;
}

static void
trap(struct ipoib_watch *watch)
{
	((struct far_port *)watch)->is_trapped = true;
	world.traps++;
}

static void
ask(struct ipoib_watch *watch)
{
	((struct far_port *)watch)->is_asked_for = true;
	((struct far_port *)watch)->queries++;
	world.queries++;
}

static void
add_ports(unsigned int count, unsigned int period, bool answers)
{
	for (; count > 0; count--) {
		struct far_port *port = &world.ports[world.count++];

		*port = (struct far_port){.lid = world.count,
					  .sending_qpn = QPN,
					  .period = period,
					  .answers = answers};
		ipoib_silence_add(&world.silence, &port->watch);
		ipoib_watch_expect(&port->watch, QPN);
		ipoib_silence_confirm(&world.silence, &port->watch, port->lid, now());
	}
}

static int
set_up(void **state __rte_unused)
{
	static const struct ipoib_silence_ops ops = {trap, ask};

	memset(&world, 0, sizeof(world));
	world.budget = LEAST_BUDGET;
	ipoib_silence_init(&world.silence, &ops);
	return 0;
}

/* The SA answers, and then we send. Returns whether we did. */
static bool
serve(struct far_port *port)
{
	if (port->is_asked_for)
		ipoib_silence_confirm(&world.silence, &port->watch, port->lid, now() + 1);
	port->is_asked_for = false;
	if (port->period == 0 || (world.seconds + port->lid) % port->period != 0)
		return false;
	if (port->is_trapped)
		ipoib_watch_used(&port->watch, now() + 2);
	port->is_trapped = false;
	if (port->answers && port->watch.lid == port->lid)
		ipoib_silence_hear(&world.silence, port->lid, port->sending_qpn);
	return true;
}

static void
let_pass(unsigned int seconds)
{
	for (; seconds > 0; seconds--) {
		const unsigned int before = world.queries;
		bool has_sent = false;

		for (unsigned int i = 0; i < world.count; i++)
			has_sent |= serve(&world.ports[i]);
		world.seconds++;
		ipoib_silence_sweep(&world.silence, has_sent, world.budget, now());
		world.most_queries = RTE_MAX(world.most_queries, world.queries - before);
	}
}

/* This leaves a query its 3.75 s of repeats, within 15 s. */
static void
expect_move_to_be_found(struct far_port *port, uint16_t lid)
{
	port->lid = lid;
	let_pass(11);
	assert_int_equal(port->watch.lid, lid);
}

static void
peers_that_answer_cost_nothing_and_hide_no_move(void **state __rte_unused)
{
	add_ports(PORTS, 1, true);
	let_pass(60);
	assert_int_equal(world.traps + world.queries, 0);
	expect_move_to_be_found(&world.ports[PORTS - 1], SPARE_LID);
	assert_int_equal(world.queries, 1);
}

static void
idle_and_seldom_used_peers_cost_no_query(void **state __rte_unused)
{
	add_ports(PORTS / 2, 0, true);
	let_pass(30);
	assert_int_equal(world.traps, 0);
	add_ports(PORTS / 2, 20, true);
	let_pass(60);
	assert_int_equal(world.queries, 0);
}

static void
one_way_peers_take_turns_and_delay_no_other(void **state __rte_unused)
{
	add_ports(PORTS - 1, 1, false);
	add_ports(1, 1, true);
	let_pass(PORTS / LEAST_BUDGET * 4 / 3 + 10);
	assert_in_range(world.most_queries, 1, 9);
	for (unsigned int i = 0; i < PORTS - 1; i++)
		assert_in_range(world.ports[i].queries, 1, 2);
	expect_move_to_be_found(&world.ports[PORTS - 1], SPARE_LID);
}

static void
a_move_is_found_among_sixty_one_way_peers(void **state __rte_unused)
{
	add_ports(60, 1, false);
	let_pass(30);
	for (unsigned int i = 0; i < world.count; i++)
		expect_move_to_be_found(&world.ports[i], SPARE_LID + i);
}

static void
the_default_budget_finds_a_move_among_nine_hundred(void **state __rte_unused)
{
	world.budget = 125;
	add_ports(900, 1, false);
	let_pass(30);
	for (unsigned int i = 0; i < world.count; i += 17)
		expect_move_to_be_found(&world.ports[i], SPARE_LID + i);
}

static void
many_moves_are_found_quickly(void **state __rte_unused)
{
	add_ports(PORTS, 1, true);
	let_pass(10);
	for (unsigned int i = 0; i < PORTS; i++)
		world.ports[i].lid += SPARE_LID;
	let_pass(14);
	for (unsigned int i = 0; i < PORTS; i++)
		assert_int_equal(world.ports[i].watch.lid, world.ports[i].lid);
}

static void
another_port_at_the_old_lid_hides_no_move(void **state __rte_unused)
{
	add_ports(1, 1, true);
	let_pass(10);
	world.ports[0].lid = SPARE_LID;
	for (int i = 0; i < 11; i++) {
		ipoib_silence_hear(&world.silence, 1, QPN + 1);
		let_pass(1);
	}
	assert_int_equal(world.ports[0].watch.lid, SPARE_LID);
}

static void
a_new_sending_queue_pair_costs_one_query(void **state __rte_unused)
{
	add_ports(1, 1, true);
	let_pass(10);
	world.ports[0].sending_qpn++;
	let_pass(60);
	assert_int_equal(world.queries, 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(peers_that_answer_cost_nothing_and_hide_no_move, set_up),
		cmocka_unit_test_setup(idle_and_seldom_used_peers_cost_no_query, set_up),
		cmocka_unit_test_setup(one_way_peers_take_turns_and_delay_no_other, set_up),
		cmocka_unit_test_setup(a_move_is_found_among_sixty_one_way_peers, set_up),
		cmocka_unit_test_setup(the_default_budget_finds_a_move_among_nine_hundred, set_up),
		cmocka_unit_test_setup(many_moves_are_found_quickly, set_up),
		cmocka_unit_test_setup(another_port_at_the_old_lid_hides_no_move, set_up),
		cmocka_unit_test_setup(a_new_sending_queue_pair_costs_one_query, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
