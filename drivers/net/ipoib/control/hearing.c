/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/link.h"

/* A ring's 2048 completions at this period are all of 130,000 packets a second. */
#define SHORTEST_PERIOD (IPOIB_SILENCE_SWEEP / 64)
/* Silent paths may take this part of the SA queries that the port is allowed. */
#define SHARE_OF_SA_RATE 16
#define LEAST_BUDGET 8u

void
ipoib_hearing_note(struct ipoib_link *link, uint16_t lid, uint32_t qpn)
{
	ipoib_silence_hear(&link->paths.silence, ipoib_ib_port_base_lid(&link->adapter->port, lid),
			   qpn);
}

static void
on_sender(void *link, const struct rte_pmd_ipoib_sender *sender)
{
	ipoib_hearing_note(link, rte_be_to_cpu_16(sender->lid), rte_pmd_ipoib_qpn(sender->qpn));
}

/* Reading a ring costs its lcore cache lines, so we hurry only while doubts pile up. */
static bool
misses_somebody(const struct ipoib_link *link)
{
	const struct ipoib_watch *watch;

	TAILQ_FOREACH(watch, &link->paths.silence.all, entry)
		if (watch->state == IPOIB_WATCH_DOUBTED)
			return true;
	return false;
}

static void
sweep(struct ipoib_link *link)
{
	struct ipoib_hearing *hearing = &link->hearing;
	const uint64_t now = link->adapter->timers.now;
	const uint64_t sent = hearing->traffic.packets_sent +
			      ipoib_counter_read(&link->tables->counters, IPOIB_TX_PACKETS);

	ipoib_silence_sweep(&link->paths.silence, sent != hearing->packets_sent,
			    RTE_MAX(link->adapter->sa.rate / SHARE_OF_SA_RATE, LEAST_BUDGET), now);
	if (hearing->traffic.has_gaps && misses_somebody(link))
		hearing->period = RTE_MAX(hearing->period / 4, SHORTEST_PERIOD);
	else
		hearing->period = RTE_MIN(2 * hearing->period, IPOIB_SILENCE_SWEEP);
	hearing->traffic.has_gaps = false;
	hearing->packets_sent = sent;
	hearing->next_sweep = now + IPOIB_SILENCE_SWEEP;
}

static void
listen_in(struct ipoib_timer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, hearing.timer);
	struct ipoib_hearing *hearing = &link->hearing;
	struct ipoib_timers *timers = &link->adapter->timers;

	if (!ipoib_link_is_up(link) || TAILQ_EMPTY(&link->paths.all))
		return;
	link->hooks->read_traffic(link->owner, &hearing->traffic, on_sender, link);
	if (timers->now >= hearing->next_sweep)
		sweep(link);
	ipoib_timer_start(timers, timer,
			  RTE_MIN(hearing->period, hearing->next_sweep - timers->now), listen_in);
}

void
ipoib_hearing_start(struct ipoib_link *link)
{
	struct ipoib_hearing *hearing = &link->hearing;

	if (ipoib_timer_is_running(&hearing->timer))
		return;
	hearing->period = IPOIB_SILENCE_SWEEP;
	ipoib_timer_start(&link->adapter->timers, &hearing->timer, hearing->period, listen_in);
}
