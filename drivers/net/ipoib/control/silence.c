/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "control/silence.h"

/* For the answer to the packet that sprang the trap. */
#define GRACE IPOIB_MS(500)
/* Ports seldom move alone, and a query that finds one was not wasted. */
#define QUERIES_PER_MOVE 4

static uint32_t
sender_bit(uint32_t qpn)
{
	/* A prime, since adapters hand out QPNs in strides that are powers of two. */
	return UINT32_C(1) << qpn % 31;
}

void
ipoib_silence_init(struct ipoib_silence *silence, const struct ipoib_silence_ops *ops)
{
	silence->ops = ops;
	TAILQ_INIT(&silence->all);
}

void
ipoib_silence_add(struct ipoib_silence *silence, struct ipoib_watch *watch)
{
	TAILQ_INSERT_TAIL(&silence->all, watch, entry);
}

void
ipoib_silence_remove(struct ipoib_silence *silence, struct ipoib_watch *watch)
{
	TAILQ_REMOVE(&silence->all, watch, entry);
}

void
ipoib_silence_hear(struct ipoib_silence *silence, uint16_t lid, uint32_t qpn)
{
	if (lid >= RTE_DIM(silence->heard))
		return;
	silence->heard[lid] |= sender_bit(qpn);
	silence->highest_heard = RTE_MAX(silence->highest_heard, lid);
}

void
ipoib_silence_confirm(struct ipoib_silence *silence, struct ipoib_watch *watch, uint16_t lid,
		      uint64_t now)
{
	silence->moves += watch->lid != 0 && watch->lid != lid;
	watch->state = IPOIB_WATCH_TRUSTED;
	watch->since = now;
	watch->lid = lid;
	watch->is_fresh = true;
}

void
ipoib_watch_expect(struct ipoib_watch *watch, uint32_t qpn)
{
	watch->senders |= sender_bit(qpn);
}

void
ipoib_watch_used(struct ipoib_watch *watch, uint64_t now)
{
	if (watch->state != IPOIB_WATCH_TRAPPED)
		return;
	watch->state = IPOIB_WATCH_DOUBTED;
	watch->since = now;
}

static void
judge(const struct ipoib_silence *silence, struct ipoib_watch *watch, bool has_sent, uint64_t now)
{
	const uint32_t heard = silence->heard[watch->lid];

	if (watch->state == IPOIB_WATCH_OFF)
		return;
	if (watch->is_fresh)
		watch->senders |= heard;
	watch->is_fresh = false;
	if ((heard & watch->senders) != 0) {
		watch->senders |= heard;
		watch->state = IPOIB_WATCH_TRUSTED;
		watch->since = now;
		watch->is_one_way = false;
	} else if (watch->state != IPOIB_WATCH_DOUBTED && has_sent &&
		   now - watch->since >= IPOIB_SILENCE_LIMIT) {
		/* Again and again, since a peer that had a connection may have come back to UD. */
		watch->state = IPOIB_WATCH_TRAPPED;
		watch->since = now;
		silence->ops->trap(watch);
	}
}

/* Returns how many it has asked for. */
static unsigned int
ask_some(struct ipoib_silence *silence, unsigned int limit, bool one_way_too, uint64_t now)
{
	struct ipoib_watch *next = TAILQ_FIRST(&silence->all);
	unsigned int asked = 0;

	while (next != NULL && asked < limit) {
		struct ipoib_watch *watch = next;

		next = TAILQ_NEXT(watch, entry);
		if (watch->state != IPOIB_WATCH_DOUBTED || now - watch->since < GRACE ||
		    (watch->is_one_way && !one_way_too))
			continue;
		watch->state = IPOIB_WATCH_OFF;
		watch->is_one_way = true;
		ipoib_silence_remove(silence, watch);
		ipoib_silence_add(silence, watch);
		silence->ops->ask(watch);
		asked++;
	}
	return asked;
}

void
ipoib_silence_sweep(struct ipoib_silence *silence, bool has_sent, unsigned int budget, uint64_t now)
{
	const unsigned int extra = QUERIES_PER_MOVE * silence->moves;
	struct ipoib_watch *watch;
	unsigned int asked;

	TAILQ_FOREACH(watch, &silence->all, entry)
		judge(silence, watch, has_sent, now);
	memset(silence->heard, 0, (silence->highest_heard + 1u) * sizeof(silence->heard[0]));
	silence->highest_heard = 0;
	silence->moves = 0;
	/* A quarter is kept for one-way paths, so that they too get their turn. */
	asked = ask_some(silence, budget - budget / 4 + extra, false, now);
	ask_some(silence, budget + extra - asked, true, now);
}
