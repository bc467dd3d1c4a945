/* SPDX-License-Identifier: BSD-3-Clause */

/* Connection manager MADs, through the decoder and the state machine. */

#include "clock.h"
#include "control/cm.h"
#include "linux_bytes.h"
#include "target.h"
#include "wire/bytes.h"

#define OWNERS 8

/* A record is one of these, an argument, and perhaps a MAD. */
enum action {
	CONNECT,
	CLOSE,
	LET_PASS,
	RECEIVE,
	ANSWER, /* receive it, addressed to the sender of one of the last messages */
	HEAR, /* data arrives on a connection */
	ACTIONS,
};

enum {
	ACCEPTED,
	CONNECTED,
	IGNORED,
	FIRST_ENDING
};
static const char *const goals[] = {
	"an accepted request", "an accepted reply",  "an ignored message", "a close by the peer",
	"a refusal",	       "a refusal as stale", "a silent peer",	   NULL};

#define CM_MRA CM_HEADER("44df297e", "0011") "7f29df44 7e29df44 00a0"
#define CM_DREQ CM_HEADER("44df297e", "0015") "7e29df44 00000000 00010000"
#define CM_STALE CM_HEADER("561bf0ed", "0012") "00000000 edf01b56 0000000a"

static const char *const seeds[] = {
	"0300" LINUX_CM_REQ "|0400" LINUX_CM_RTU "|0400" CM_DREQ,
	"0300" LINUX_CM_REQ "|0300" LINUX_CM_REQ "|0500|02ff|0100|0400" LINUX_CM_DREP,
	"0300" LINUX_CM_REQ "|0300" LINUX_CM_ABANDONED "|0300" LINUX_CM_DREQ,
	"0000|0400" CM_MRA "|0210|0400" LINUX_CM_REP "|0400" LINUX_CM_REP "|0000|0400" LINUX_CM_REP,
	"0000|0400" LINUX_CM_NO_LISTENER "|0400" LINUX_CM_NO_LISTENER "|0000|0400" CM_STALE,
	"0000|0000|0100|02ff",
	NULL,
};

static struct owner {
	bool is_open;
	bool awaits_reply;
	bool has_heard;
} owners[OWNERS];

static struct ipoib_timers timers;
static struct ipoib_counters counters;
static struct ipoib_cm cm;
static uint32_t senders[4]; /* the latest first */
static unsigned int sent;

static void
check_sent(struct ipoib_cm *sender __rte_unused, const struct ipoib_cm_address *to __rte_unused,
	   const struct umad_packet *mad)
{
	struct ipoib_cm_message message;

	CHECK(ipoib_cm_decode(mad, &message));
	memmove(senders + 1, senders, sizeof(senders) - sizeof(*senders));
	senders[0] = message.local_id;
	sent++;
}

static uint32_t
qpn_of(const struct owner *owner)
{
	return 0x100 + (owner - owners);
}

static struct owner *
new_owner(bool is_active)
{
	for (struct owner *owner = owners; owner < owners + OWNERS; owner++) {
		if (owner->is_open)
			continue;
		*owner = (struct owner){.is_open = true, .awaits_reply = is_active};
		return owner;
	}
	return NULL;
}

static uint16_t
requested(struct ipoib_cm *asked __rte_unused, const struct ipoib_cm_message *req,
	  const struct ipoib_cm_address *from __rte_unused, struct ipoib_cm_message *rep,
	  void **owner)
{
	CHECK(ipoib_qpn_is_unicast(req->qpn));
	if (ipoib_cm_service_qpn(req->service_id) == 0)
		return IPOIB_CM_INVALID_SERVICE_ID;
	*owner = new_owner(false);
	if (*owner == NULL)
		return IPOIB_CM_NO_QP;
	rep->qpn = qpn_of(*owner);
	fuzz_reach(ACCEPTED);
	return 0;
}

static uint16_t
replied(void *context, const struct ipoib_cm_message *rep)
{
	struct owner *owner = context;

	CHECK(owner->is_open && owner->awaits_reply && ipoib_qpn_is_unicast(rep->qpn));
	owner->awaits_reply = false;
	fuzz_reach(CONNECTED);
	return rep->receive_size == 0 ? IPOIB_CM_CONSUMER : 0;
}

static bool
has_heard(void *context)
{
	const struct owner *owner = context;

	CHECK(owner->is_open);
	return owner->has_heard;
}

static void
ended(void *context, enum ipoib_cm_ending ending)
{
	struct owner *owner = context;

	CHECK(owner->is_open);
	owner->is_open = false;
	fuzz_reach(FIRST_ENDING + ending);
}

static void
check_round_trip(const struct umad_packet *mad)
{
	struct ipoib_cm_message message;
	struct umad_packet once, twice;

	if (!ipoib_cm_decode(mad, &message))
		return;
	ipoib_cm_encode(&once, &message);
	CHECK(ipoib_cm_decode(&once, &message));
	ipoib_cm_encode(&twice, &message);
	CHECK(memcmp(once.data, twice.data, sizeof(once.data)) == 0);
}

static void
receive(struct bytes bytes, enum action action, uint8_t argument)
{
	const uint64_t ignored = counters.values[IPOIB_CM_IGNORED];
	struct umad_packet mad;

	fuzz_fill(&mad, sizeof(mad), bytes);
	if (action == ANSWER)
		ipoib_put_be(mad.data + 4, 4, senders[argument % RTE_DIM(senders)]);
	check_round_trip(&mad);
	sent = 0;
	ipoib_cm_receive(&cm, &mad, &(struct ipoib_cm_address){.has_grh = argument >= 0x80});
	/* The most is to close a stale connection, and to refuse the new one. */
	CHECK(sent <= 2);
	if (counters.values[IPOIB_CM_IGNORED] == ignored)
		return;
	CHECK(sent == 0);
	fuzz_reach(IGNORED);
}

static void
close_owner(struct owner *owner)
{
	ipoib_cm_close(&cm, owner);
	owner->is_open = false;
}

static void
act(struct bytes record)
{
	const enum action action = fuzz_next_byte(&record) % ACTIONS;
	const uint8_t argument = fuzz_next_byte(&record);
	struct owner *owner = action == CONNECT ? new_owner(true) : &owners[argument % OWNERS];

	if (action == CONNECT && owner != NULL)
		CHECK(ipoib_cm_connect(&cm, owner, &(struct ipoib_cm_address){0},
				       &(struct ipoib_cm_message){.service_id = 0x48,
								  .qpn = qpn_of(owner)}) == 0);
	else if (action == CLOSE)
		close_owner(owner);
	else if (action == LET_PASS)
		let_time_pass(&timers, IPOIB_MS(20) * argument);
	else if (action == HEAR)
		owner->has_heard = true;
	else if (action != CONNECT)
		receive(record, action, argument);
}

/* No peer can keep a half-open connection, or anything of a closed one, for long. */
static void
run(const uint8_t *data, size_t size)
{
	static const struct ipoib_cm_ops ops = {.send = check_sent,
						.requested = requested,
						.replied = replied,
						.has_heard = has_heard,
						.ended = ended};
	struct bytes input = {data, size}, record;
	const struct ipoib_cm_id *id;

	memset(senders, 0, sizeof(senders));
	ipoib_timers_init(&timers, 0);
	ipoib_cm_init(&cm, &ops, &timers, &counters, 0xa0, 1);
	while (fuzz_next_record(&input, &record))
		act(record);
	let_time_pass(&timers, IPOIB_MS(1000) * 600);
	TAILQ_FOREACH(id, &cm.owned, entry)
		CHECK(id->state == IPOIB_CM_ESTABLISHED && ((struct owner *)id->owner)->is_open);
	for (unsigned int i = 0; i < OWNERS; i++)
		close_owner(&owners[i]);
	let_time_pass(&timers, IPOIB_MS(1000) * 60);
	CHECK(TAILQ_EMPTY(&cm.owned) && cm.ended_count == 0 &&
	      ipoib_timers_run(&timers) == IPOIB_NEVER);
	ipoib_cm_fini(&cm);
}

const struct fuzz_target cm_target = {"cm", NULL, run, 20000, .hex_seeds = seeds, .goals = goals};
