/* SPDX-License-Identifier: BSD-3-Clause */

/* The CM's messages against Linux's, and its state machine on a wire that the test controls. */

#include "control/cm.h"
#include "check.h"
#include "linux_bytes.h"

#define MAX_IN_FLIGHT 4096
#define OWNERS 512

struct side;

struct owner {
	struct side *side;
	uint32_t qpn;
	uint32_t remote_qpn;
	bool is_active;
	bool is_up;
	bool has_heard;
	bool is_over;
	enum ipoib_cm_ending ending;
};

struct side {
	struct ipoib_cm cm;
	struct ipoib_counters counters;
	struct owner owners[OWNERS];
	unsigned int count;
	uint16_t refusal;
	uint64_t only_prefix;
};

static struct ipoib_timers timers;
static struct side sides[2];
static struct flight {
	struct umad_packet mad;
	struct side *to;
} wire[MAX_IN_FLIGHT];
static unsigned int in_flight;

static void
send_mad(struct ipoib_cm *cm, const struct ipoib_cm_address *to __rte_unused,
	 const struct umad_packet *mad)
{
	require(in_flight < MAX_IN_FLIGHT);
	wire[in_flight++] = (struct flight){*mad, &sides[cm == &sides[0].cm]};
}

static struct owner *
new_owner(struct side *side, bool is_active)
{
	struct owner *owner = &side->owners[side->count];

	require(side->count++ < OWNERS);
	*owner = (struct owner){side, .qpn = 0x100 + side->count, .is_active = is_active};
	return owner;
}

static uint16_t
requested(struct ipoib_cm *cm, const struct ipoib_cm_message *req,
	  const struct ipoib_cm_address *from __rte_unused, struct ipoib_cm_message *rep,
	  void **made)
{
	struct side *side = container_of(cm, struct side, cm);
	struct owner *owner;

	if (side->only_prefix != 0 && (req->service_id & side->only_prefix) == 0)
		return IPOIB_CM_INVALID_SERVICE_ID;
	if (side->refusal != 0 || side->count == OWNERS)
		return side->refusal != 0 ? side->refusal : IPOIB_CM_NO_QP;
	*made = owner = new_owner(side, false);
	owner->remote_qpn = req->qpn;
	owner->is_up = true;
	rep->qpn = owner->qpn;
	return 0;
}

static uint16_t
replied(void *context, const struct ipoib_cm_message *rep)
{
	struct owner *owner = context;

	require(owner->is_active && !owner->is_up && !owner->is_over);
	owner->remote_qpn = rep->qpn;
	owner->is_up = true;
	return 0;
}

static bool
has_heard(void *owner)
{
	return ((struct owner *)owner)->has_heard;
}

static void
ended(void *context, enum ipoib_cm_ending ending)
{
	struct owner *owner = context;

	require(!owner->is_over);
	owner->is_up = false;
	owner->is_over = true;
	owner->ending = ending;
}

static void
start_side(struct side *side, uint32_t seed)
{
	static const struct ipoib_cm_ops ops = {send_mad, requested, replied, has_heard, ended};

	memset(side, 0, sizeof(*side));
	ipoib_cm_init(&side->cm, &ops, &timers, &side->counters, 0xa0 + (side - sides), seed);
}

static int
set_up(void **state __rte_unused)
{
	ipoib_timers_init(&timers, 0);
	start_side(&sides[0], 1);
	start_side(&sides[1], 1);
	in_flight = 0;
	return 0;
}

static void
close_owner(struct owner *owner)
{
	ipoib_cm_close(&owner->side->cm, owner);
	owner->is_up = false;
	owner->is_over = true;
}

static void
end_side(struct side *side)
{
	for (unsigned int i = 0; i < side->count; i++)
		close_owner(&side->owners[i]);
	ipoib_cm_fini(&side->cm);
}

static int
tear_down(void **state __rte_unused)
{
	end_side(&sides[0]);
	end_side(&sides[1]);
	assert_int_equal(ipoib_timers_run(&timers), IPOIB_NEVER);
	return 0;
}

static struct owner *
connect_from(struct side *side)
{
	struct owner *owner = new_owner(side, true);

	require(ipoib_cm_connect(
			&side->cm, owner, &(struct ipoib_cm_address){0},
			&(struct ipoib_cm_message){.service_id = 0x48, .qpn = owner->qpn}) == 0);
	return owner;
}

static struct flight
take(unsigned int index)
{
	const struct flight flight = wire[index];

	require(index < in_flight);
	memmove(&wire[index], &wire[index + 1], (--in_flight - index) * sizeof(flight));
	return flight;
}

static void
deliver(struct flight flight)
{
	ipoib_cm_receive(&flight.to->cm, &flight.mad, &(struct ipoib_cm_address){0});
}

static void
deliver_all(void)
{
	while (in_flight > 0)
		deliver(take(0));
}

static struct ipoib_cm_message
peek(uint16_t attribute)
{
	struct ipoib_cm_message message;

	require(in_flight > 0 && ipoib_cm_decode(&wire[0].mad, &message));
	assert_int_equal(message.attribute, attribute);
	return message;
}

static void
inject(struct side *to, struct ipoib_cm_message message)
{
	struct flight flight = {.to = to};

	ipoib_cm_encode(&flight.mad, &message);
	deliver(flight);
}

static void
pass_ms(unsigned int ms)
{
	for (; ms > 0; ms -= RTE_MIN(ms, 50u)) {
		timers.now += IPOIB_MS(RTE_MIN(ms, 50u));
		ipoib_timers_run(&timers);
	}
}

static struct ipoib_cm_message
round_trip(const char *hex)
{
	struct ipoib_cm_message message;
	struct umad_packet mad = {0};
	struct umad_packet again;

	unhex(hex, &mad);
	require(ipoib_cm_decode(&mad, &message));
	ipoib_cm_encode(&again, &message);
	assert_memory_equal(&again, &mad, sizeof(mad));
	return message;
}

static void
linuxs_messages_are_read_and_written_again(void **state __rte_unused)
{
	struct ipoib_cm_message m = round_trip(LINUX_CM_REQ);

	assert_int_equal(ipoib_cm_service_qpn(m.service_id), 0x148);
	assert_true(m.qpn == 0x49 && m.ud_qpn == 0x48 && m.receive_size == 65524 &&
		    m.pkey == 0xffff);
	assert_true(m.route.slid == 2 && m.route.dlid == 3 && m.route.mtu == 2048);
	assert_true(m.route.rate_code == 7 && m.ack_timeout == 19 && m.cm_retries == 15);
	assert_true(m.remote_timeout == 20 && m.local_timeout == 20 && m.has_srq);
	assert_hex_equal(&m.sgid, sizeof(m.sgid), GID_A);
	m = round_trip(LINUX_CM_REP);
	assert_true(m.qpn == 0x149 && m.psn == 0x6154fd && m.ud_qpn == 0x148 &&
		    m.ack_timeout == 15);
	assert_int_equal(round_trip(LINUX_CM_RTU).remote_id, 0x7f29df44);
	assert_int_equal(round_trip(LINUX_CM_DREQ).qpn, 0x149);
	assert_int_equal(round_trip(LINUX_CM_DREP).local_id, 0x7f29df44);
	assert_int_equal(round_trip(LINUX_CM_NO_LISTENER).reason, IPOIB_CM_INVALID_SERVICE_ID);
	assert_int_equal(round_trip(LINUX_CM_ABANDONED).ca_guid, 0x0200000000000a01);
	assert_int_equal(ipoib_cm_service_qpn(0x0100000000000148), 0x148);
	assert_int_equal(ipoib_cm_service_qpn(0x1100000000000148), 0);
}

static void
each_lost_message_is_made_up_for(void **state __rte_unused)
{
	struct owner *active = connect_from(&sides[0]);

	take(0);
	pass_ms(550);
	deliver(take(0));
	peek(UMAD_CM_ATTR_REP);
	take(0);
	pass_ms(550);
	/* The REQ and the REP both come again, and the former draws a third REP. */
	deliver(take(0));
	deliver(take(0));
	deliver(take(0));
	assert_true(active->is_up && sides[1].count == 1);
	peek(UMAD_CM_ATTR_RTU);
	in_flight = 0;
	pass_ms(550);
	deliver_all();
	pass_ms(60000);
	assert_int_equal(in_flight, 0);
	assert_true(sides[1].owners[0].is_up);

	close_owner(active);
	take(0);
	pass_ms(550);
	deliver(take(0));
	assert_int_equal(sides[1].owners[0].ending, IPOIB_CM_CLOSED);
	peek(UMAD_CM_ATTR_DREP);
	take(0);
	pass_ms(550);
	deliver_all();
	pass_ms(60000);
	assert_int_equal(in_flight + sides[0].cm.ended_count + sides[1].cm.ended_count, 0);
}

static void
data_stands_in_for_the_rtu_and_silence_does_not(void **state __rte_unused)
{
	connect_from(&sides[0]);
	connect_from(&sides[0]);
	deliver(take(0));
	deliver(take(0));
	sides[1].owners[0].has_heard = true;
	pass_ms(5000);
	assert_true(sides[1].owners[0].is_up);
	assert_int_equal(sides[1].owners[1].ending, IPOIB_CM_UNANSWERED);
	assert_int_equal(sides[0].owners[1].ending, IPOIB_CM_UNANSWERED);
}

static void
a_refusal_of_linuxs_prefix_is_followed_by_the_rfcs(void **state __rte_unused)
{
	struct owner *active;
	struct flight refusal;

	sides[1].only_prefix = IPOIB_CM_PREFIX_RFC;
	active = connect_from(&sides[0]);
	assert_int_equal(peek(UMAD_CM_ATTR_REQ).service_id, 0x1000000000000048);
	deliver(take(0));
	refusal = take(0);
	deliver(refusal);
	deliver(refusal);
	assert_int_equal(peek(UMAD_CM_ATTR_REQ).service_id, 0x0100000000000048);
	deliver_all();
	assert_true(active->is_up);

	sides[1].only_prefix = 0x200;
	active = connect_from(&sides[0]);
	deliver_all();
	assert_true(active->is_over && active->ending == IPOIB_CM_REFUSED);
}

static void
an_mra_buys_time_but_not_for_ever(void **state __rte_unused)
{
	struct owner *active = connect_from(&sides[0]);
	const struct ipoib_cm_message mra = {.attribute = UMAD_CM_ATTR_MRA,
					     .remote_id = peek(UMAD_CM_ATTR_REQ).local_id,
					     .service_timeout = 21};

	in_flight = 0;
	inject(&sides[0], mra);
	pass_ms(9000);
	assert_int_equal(in_flight, 0);
	for (int second = 0; !active->is_over; second++) {
		require(second < 80);
		inject(&sides[0], mra);
		pass_ms(1000);
	}
}

static void
a_restarted_peer_ends_its_stale_connection(void **state __rte_unused)
{
	struct owner *active;

	connect_from(&sides[0]);
	deliver_all();
	end_side(&sides[0]);
	in_flight = 0;
	start_side(&sides[0], 77);
	active = connect_from(&sides[0]);
	deliver_all();
	assert_int_equal(active->ending, IPOIB_CM_REFUSED_AS_STALE);
	assert_true(sides[1].owners[0].is_over);
	active = connect_from(&sides[0]);
	deliver_all();
	assert_true(active->is_up);
}

static void
an_abandoned_request_frees_the_other_side(void **state __rte_unused)
{
	struct owner *active = connect_from(&sides[0]);

	deliver(take(0));
	take(0);
	close_owner(active);
	deliver_all();
	assert_true(sides[1].owners[0].is_over);
}

/* Returns how many are up. Each has one partner, which is up and points back. */
static unsigned int
assert_paired(const struct side *side, const struct side *other)
{
	unsigned int up = 0;

	for (const struct owner *owner = side->owners; owner < side->owners + side->count;
	     owner++) {
		const struct owner *partner;

		assert_true(owner->is_up != owner->is_over);
		if (!owner->is_up)
			continue;
		partner = &other->owners[owner->remote_qpn - 0x101];
		assert_true(partner->is_up && partner->remote_qpn == owner->qpn &&
			    partner->is_active != owner->is_active);
		up++;
	}
	return up;
}

static void
run_faulty_wire(uint64_t *seed, unsigned int loss_percent)
{
	for (unsigned int left = in_flight; left > 0 && in_flight > 0; left--) {
		const uint32_t dice = next_random(seed) % 100;
		const unsigned int index = next_random(seed) % in_flight;

		if (dice < loss_percent)
			take(index);
		else if (dice < loss_percent + 15)
			deliver(wire[index]);
		else if (dice >= loss_percent + 35)
			deliver(take(index));
	}
}

static void
both_sides_agree_after_loss_duplication_and_reordering(void **state)
{
	unsigned int total = 0;

	for (uint64_t round = 1; round <= 300; round++) {
		uint64_t seed = round;

		for (int step = 0; step < 200; step++) {
			struct side *side = &sides[next_random(&seed) % 2];
			const uint32_t dice = next_random(&seed) % 16;

			side->refusal = dice == 0 ? IPOIB_CM_CONSUMER : 0;
			if (dice < 5)
				connect_from(side);
			else if (dice < 7 && side->count > 0)
				close_owner(&side->owners[next_random(&seed) % side->count]);
			run_faulty_wire(&seed, round % 4 * 10);
			pass_ms(10);
		}
		/* The wire recovers before any retry count can run out. */
		for (int step = 0; step < 100; step++) {
			deliver_all();
			pass_ms(200);
		}
		total += assert_paired(&sides[0], &sides[1]);
		assert_paired(&sides[1], &sides[0]);
		assert_int_equal(sides[0].cm.ended_count + sides[1].cm.ended_count + in_flight, 0);
		tear_down(state);
		set_up(state);
	}
	assert_in_range(total, 300 * 20, 300 * 80);
}

static void
damaged_messages_harm_nothing_and_a_flood_is_bounded(void **state __rte_unused)
{
	static const char *const samples[] = {LINUX_CM_REQ,	    LINUX_CM_REP,
					      LINUX_CM_RTU,	    LINUX_CM_DREQ,
					      LINUX_CM_NO_LISTENER, LINUX_CM_ABANDONED};
	struct owner *active = connect_from(&sides[0]);
	uint64_t seed = 3;

	deliver_all();
	for (int round = 0; round < 20000; round++) {
		struct flight flight = {.to = &sides[round % 2]};

		unhex(samples[next_random(&seed) % RTE_DIM(samples)], &flight.mad);
		damage(&seed, &flight.mad, 64);
		deliver(flight);
		in_flight = 0;
		pass_ms(round % 100 == 0);
	}
	assert_true(active->is_up && sides[1].owners[0].is_up);
	assert_true(ipoib_counter_read(&sides[0].counters, IPOIB_CM_IGNORED) > 1000);
	for (int i = 0; i < IPOIB_CM_MAX_ENDED + 10; i++, in_flight = 0) {
		struct owner owner = {&sides[0], .qpn = 2};

		ipoib_cm_connect(&sides[0].cm, &owner, &(struct ipoib_cm_address){0},
				 &(struct ipoib_cm_message){.qpn = 2});
		close_owner(&owner);
	}
	assert_int_equal(sides[0].cm.ended_count, IPOIB_CM_MAX_ENDED);
}

#define on_a_wire(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(linuxs_messages_are_read_and_written_again),
		on_a_wire(each_lost_message_is_made_up_for),
		on_a_wire(data_stands_in_for_the_rtu_and_silence_does_not),
		on_a_wire(a_refusal_of_linuxs_prefix_is_followed_by_the_rfcs),
		on_a_wire(an_mra_buys_time_but_not_for_ever),
		on_a_wire(a_restarted_peer_ends_its_stale_connection),
		on_a_wire(an_abandoned_request_frees_the_other_side),
		on_a_wire(both_sides_agree_after_loss_duplication_and_reordering),
		on_a_wire(damaged_messages_harm_nothing_and_a_flood_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
