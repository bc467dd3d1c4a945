/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/futex.h>

#include "buffers.h"
#include "cq.h"
#include "engine.h"
#include "events.h"
#include "queues.h"
#include "reliable.h"
#include "transmit.h"

/*
 * A doorbell is a plain store that wakes nobody, so the thread polls. It naps for a fraction of
 * the time that it has been idle: briefly under traffic, and for long when there is none.
 */
#define SHORTEST_NAP_NS (20 * NS_PER_US)
#define LONGEST_NAP_NS NS_PER_MS
#define IDLE_PER_NAP 4
#define DORMANT_AFTER_NS (2 * NS_IN_A_SECOND)
#define DORMANT_NAP_NS (4 * NS_PER_MS)
#define TIMER_SLACK_NS 1000

/* Keeps softib_step() from running for ever under another process's flood. */
#define MAX_PASSES_PER_STEP 1024
#define ANY_LID 0

static pthread_mutex_t work_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;
/* Guards starting and stopping threads, and comes before the adapter lock. */
static pthread_mutex_t threads_mutex = PTHREAD_MUTEX_INITIALIZER;

static LIST_HEAD(, context) contexts;
static _Atomic bool manual;
static cpu_set_t initial_cpus;

/* A waiter holds the turnstile, so a busy engine cannot take the lock back ahead of it. */
void
adapter_lock(void)
{
	pthread_mutex_lock(&turnstile);
	pthread_mutex_lock(&work_mutex);
	pthread_mutex_unlock(&turnstile);
}

void
adapter_unlock(void)
{
	pthread_mutex_unlock(&work_mutex);
}

/* Responses go before any new packet, since the peers' timers are running. */
static unsigned int
serve_connections(struct context *context)
{
	unsigned int done = 0;
	struct qp *qp;

	if (context->connected_qps == 0)
		return 0;
	arrival_clock_advance(context);
	if (!context->responses_owed)
		return 0;
	context->responses_owed = false;
	TAILQ_FOREACH(qp, &context->qps, link)
		done += responder_answer(context, qp);
	return done;
}

static unsigned int
run_qps(struct context *context)
{
	struct qp *qp, *congesting = NULL;
	unsigned int done = 0;

	TAILQ_FOREACH(qp, &context->qps, link) {
		unsigned int sent =
			qp->connected ? requester_run(context, qp) : send_queue_run(context, qp);

		if (sent > 0 && qp->connected && congesting == NULL &&
		    context->transmitter.waiting != 0)
			congesting = qp;
		done += sent + buffers_flush(context, qp);
		qp_deliver_events(context, qp);
	}
	/* Otherwise the first few connections would keep a full lane to themselves. */
	if (congesting != NULL) {
		TAILQ_REMOVE(&context->qps, congesting, link);
		TAILQ_INSERT_TAIL(&context->qps, congesting, link);
	}
	return done;
}

static unsigned int
run_pass(struct context *context)
{
	unsigned int done;
	struct cq *cq;

	if (context_is_orphaned(context)) {
		events_end(context);
		return 0;
	}
	context->model->collect(context);
	transmit_ready(context);
	done = serve_connections(context);
	done += run_qps(context);
	transmit_wake_receivers(context);
	done += receive_packets(context, !manual);
	transmit_wake_receivers(context);
	LIST_FOREACH(cq, &context->notifying_cqs, link)
		cq_notify(cq);
	return done;
}

static unsigned int
run_contexts(unsigned int lid)
{
	struct context *context;
	unsigned int done = 0;

	LIST_FOREACH(context, &contexts, link) {
		if (lid == ANY_LID || lid == context->adapter->port.lid)
			done += run_pass(context);
	}
	return done;
}

/* Every context runs, since a full lane may lead to another one of this process. */
static bool
run_or_wait(const struct context *context)
{
	if (run_contexts(ANY_LID) == 0)
		nanosleep(&(struct timespec){.tv_nsec = SHORTEST_NAP_NS}, NULL);
	return !context_is_orphaned(context);
}

static void
catch_up_datagrams(const struct context *context, struct qp *qp)
{
	uint16_t remaining = qp->sq.rung - qp->sq.executed, before = qp->sq.executed;

	while (remaining > 0 && !send_queue_is_stuck(context, qp) && run_or_wait(context)) {
		remaining -= MIN(remaining, (uint16_t)(qp->sq.executed - before));
		before = qp->sq.executed;
	}
}

/* The peer may be dead, so no acknowledgement is awaited. But it gets the one that it is owed. */
static void
catch_up_connection(struct context *context, struct qp *qp)
{
	const struct responder *responder = &qp->responder;
	uint32_t sent = responder->responses;

	while (responder->owes_response && responder->responses == sent) {
		if (!run_or_wait(context))
			return;
	}
	while (requester_run(context, qp) > 0)
		transmit_wake_receivers(context);
}

/* It waits for nothing that is posted later, so other threads cannot keep it here. */
bool
engine_catch_up(struct context *context, struct qp *qp)
{
	const struct transmitter *tx = &context->transmitter;

	if (context_is_orphaned(context))
		return false;
	context->model->collect(context);
	buffers_flush(context, qp);
	if (qp->connected)
		catch_up_connection(context, qp);
	else
		catch_up_datagrams(context, qp);
	for (uint64_t last = tx->packets; tx->waiting != 0 && tx->packets == last;) {
		if (!run_or_wait(context))
			break;
	}
	return !context_is_orphaned(context);
}

static void
nap(struct client *client, uint32_t wakeups_seen, bool polling, uint64_t idle_ns)
{
	uint64_t longest = idle_ns > DORMANT_AFTER_NS ? DORMANT_NAP_NS : LONGEST_NAP_NS;
	const struct timespec limit = {
		.tv_nsec = MIN(MAX(idle_ns / IDLE_PER_NAP, SHORTEST_NAP_NS), longest),
	};

	client->sleeping = true;
	syscall(SYS_futex, &client->wakeups, FUTEX_WAIT, wakeups_seen, polling ? &limit : NULL,
		NULL, 0);
	client->sleeping = false;
}

static void *
run_thread(void *argument)
{
	struct context *context = argument;
	uint64_t last_busy = now_ns();

	prctl(PR_SET_NAME, "softib-engine");
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	/* The thread that opened the device may be pinned to a core that it spins on. */
	sched_setaffinity(0, sizeof(initial_cpus), &initial_cpus);
	while (!context->stop_thread) {
		uint32_t wakeups = context->client->wakeups;
		bool busy, polling;

		adapter_lock();
		busy = run_pass(context) > 0;
		polling = context->client->objects[OBJECT_CQ] != 0 && !context_is_orphaned(context);
		adapter_unlock();
		if (busy)
			last_busy = now_ns();
		else if (!context->stop_thread)
			nap(context->client, wakeups, polling, now_ns() - last_busy);
	}
	return NULL;
}

static int
start_thread(struct context *context)
{
	sigset_t all, saved;
	int error;

	if (context->has_thread)
		return 0;
	context->stop_thread = false;
	/* The application's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	error = pthread_create(&context->thread, NULL, run_thread, context);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	context->has_thread = error == 0;
	return -error;
}

static void
stop_thread(struct context *context)
{
	if (!context->has_thread)
		return;
	context->stop_thread = true;
	client_wake(context->client);
	pthread_join(context->thread, NULL);
	context->has_thread = false;
}

int
engine_add(struct context *context)
{
	int error;

	pthread_mutex_lock(&threads_mutex);
	error = manual ? 0 : start_thread(context);
	if (error == 0) {
		adapter_lock();
		LIST_INSERT_HEAD(&contexts, context, link);
		adapter_unlock();
	}
	pthread_mutex_unlock(&threads_mutex);
	return error;
}

void
engine_remove(struct context *context)
{
	pthread_mutex_lock(&threads_mutex);
	stop_thread(context);
	adapter_lock();
	LIST_REMOVE(context, link);
	adapter_unlock();
	pthread_mutex_unlock(&threads_mutex);
}

__attribute__((visibility("default"))) unsigned int
softib_step_port(unsigned int lid)
{
	unsigned int total = 0, done = 1;

	adapter_lock();
	for (unsigned int pass = 0; pass < MAX_PASSES_PER_STEP && done > 0; pass++) {
		done = run_contexts(lid);
		total += done;
	}
	adapter_unlock();
	return total;
}

__attribute__((visibility("default"))) unsigned int
softib_step(void)
{
	return softib_step_port(ANY_LID);
}

struct softib_work work_done;

__attribute__((visibility("default"))) struct softib_work
softib_work_done(void)
{
	struct softib_work work;

	adapter_lock();
	work = work_done;
	adapter_unlock();
	return work;
}

__attribute__((visibility("default"))) void
softib_engine_pause(int paused)
{
	struct context *context;

	pthread_mutex_lock(&threads_mutex);
	manual = paused != 0;
	LIST_FOREACH(context, &contexts, link) {
		if (manual) {
			stop_thread(context);
		} else if (start_thread(context) != 0) {
			fprintf(stderr,
				"softib: cannot start the engine's thread; check 'ulimit -u'\n");
			abort();
		}
	}
	pthread_mutex_unlock(&threads_mutex);
}

/* A forked child has none of the threads, and starts without the parent's contexts. */
static void
reset_in_child(void)
{
	pthread_mutex_init(&work_mutex, NULL);
	pthread_mutex_init(&turnstile, NULL);
	pthread_mutex_init(&threads_mutex, NULL);
	LIST_INIT(&contexts);
}

static __attribute__((constructor)) void
prepare_engine(void)
{
	const char *mode = getenv("SOFTIB_ENGINE") ?: "";

	manual = strcmp(mode, "manual") == 0;
	if (!manual && mode[0] != '\0' && strcmp(mode, "thread") != 0) {
		fprintf(stderr, "softib: SOFTIB_ENGINE is '%s'; expected thread or manual\n", mode);
		_exit(EXIT_FAILURE);
	}
	sched_getaffinity(0, sizeof(initial_cpus), &initial_cpus);
	pthread_atfork(NULL, NULL, reset_in_child);
}
