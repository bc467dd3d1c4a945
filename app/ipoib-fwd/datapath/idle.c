/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/idle.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include "log.h"

/* Traffic comes in trains, so a pause is first spun through. */
#define ROUNDS_BEFORE_SLEEP 64
#define FIRST_NAP_US 16
#define US_PER_MS 1000
#define NS_PER_US 1000
/* Without interrupts, a sleep lasts this fraction of the time that the lcore has been idle. */
#define IDLE_TIME_PER_SLEEP 8
#define LONGEST_WAIT_MS 100
#define EVENTS_PER_WAIT 16

static void
drain(int fd, void *context __rte_unused)
{
	eventfd_t count;

	eventfd_read(fd, &count);
}

int
idle_init(struct idle_state *idle)
{
	idle->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	idle->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	idle->wake_event.epdata = (struct rte_epoll_data){.event = EPOLLIN, .cb_fun = drain};
	if (idle->epoll_fd < 0 || idle->wake_fd < 0 ||
	    rte_epoll_ctl(idle->epoll_fd, EPOLL_CTL_ADD, idle->wake_fd, &idle->wake_event) < 0)
		return log_failure("cannot make an lcore's descriptors: %s; raise 'ulimit -n'",
				   strerror(errno));
	return 0;
}

void
idle_fini(struct idle_state *idle)
{
	if (idle->wake_fd >= 0)
		close(idle->wake_fd);
	if (idle->epoll_fd >= 0)
		close(idle->epoll_fd);
}

void
idle_wake(struct worker *worker)
{
	/* Orders the caller's stores before the load of sleeping. The sleeper does the reverse. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_load_n(&worker->idle.sleeping, __ATOMIC_RELAXED))
		eventfd_write(worker->idle.wake_fd, 1);
}

void
idle_end_wait(struct worker *worker)
{
	const struct idle_state *idle = &worker->idle;
	const unsigned int waits = __atomic_load_n(&idle->waits, __ATOMIC_ACQUIRE);

	idle_wake(worker);
	while (__atomic_load_n(&idle->sleeping, __ATOMIC_ACQUIRE) &&
	       __atomic_load_n(&idle->waits, __ATOMIC_ACQUIRE) == waits)
		rte_delay_us_sleep(US_PER_MS);
}

static bool
has_backlog(const struct worker *worker)
{
	for (unsigned int i = 0; i < worker->sender_count; i++) {
		if (worker->senders[i]->count > 0)
			return true;
	}
	return worker->relay.count > 0;
}

uint32_t
idle_longest_sleep_us(const struct worker *worker)
{
	uint32_t us = PORT_SLEEP_UNLIMITED;

	for (unsigned int i = 0; i < worker->queue_count; i++) {
		const struct port *port = worker->queues[i].port;

		if (port->has_woken[worker->index])
			continue;
		us = RTE_MIN(us, worker->plan->config->longest_sleep_ms * US_PER_MS);
		us = RTE_MIN(us, __atomic_load_n(&port->longest_sleep_us, __ATOMIC_RELAXED));
	}
	return us;
}

/* Some drivers' interrupts are always on, and these calls then fail harmlessly. */
static void
switch_interrupts(const struct worker *worker, bool on)
{
	for (unsigned int i = 0; i < worker->queue_count; i++) {
		const struct worker_queue *queue = &worker->queues[i];

		if (queue->port->has_interrupts && on)
			rte_eth_dev_rx_intr_enable(queue->port_id, queue->queue);
		else if (queue->port->has_interrupts)
			rte_eth_dev_rx_intr_disable(queue->port_id, queue->queue);
	}
}

static uint64_t
wait_us(const struct worker *worker, uint32_t longest_us)
{
	uint64_t ms = LONGEST_WAIT_MS;

	if (longest_us != PORT_SLEEP_UNLIMITED)
		ms = 1 + (worker->now - worker->idle.since) / IDLE_TIME_PER_SLEEP;
	if (has_backlog(worker))
		ms = 1;
	ms = worker->resolver_due > worker->now ? RTE_MIN(ms, worker->resolver_due - worker->now)
						: 0;
	return RTE_MIN(ms * US_PER_MS, (uint64_t)longest_us);
}

/* DPDK's own wait counts in milliseconds, and a fast port's ring does not last for one. */
static void
sleep_until_event(const struct worker *worker, uint64_t us)
{
	const struct timespec timeout = {.tv_nsec = (long)us * NS_PER_US};
	struct pollfd epoll = {.fd = worker->idle.epoll_fd, .events = POLLIN};
	struct rte_epoll_event events[EVENTS_PER_WAIT];

	if (ppoll(&epoll, 1, &timeout, NULL) <= 0)
		return;
	for (int i = rte_epoll_wait_interruptible(epoll.fd, events, RTE_DIM(events), 0); i-- > 0;) {
		struct port *port = events[i].epdata.data;

		if (port != NULL && !port->has_woken[worker->index])
			port->has_woken[worker->index] = true;
	}
}

static void
wait_for_event(struct worker *worker, uint32_t longest_us)
{
	struct gateway *gateway = worker->gateway;
	const struct plan *plan = worker->plan;

	__atomic_store_n(&worker->idle.sleeping, true, __ATOMIC_RELAXED);
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	switch_interrupts(worker, true);
	/* What came before the interrupts were on raises none. */
	if (worker_round(worker)) {
		worker->idle.rounds = 0;
	} else if (worker->plan == plan && !gateway_is_stopping(gateway)) {
		rte_rcu_qsbr_thread_offline(gateway->rcu, worker->index);
		sleep_until_event(worker, wait_us(worker, longest_us));
		rte_rcu_qsbr_thread_online(gateway->rcu, worker->index);
	}
	switch_interrupts(worker, false);
	__atomic_store_n(&worker->idle.waits, worker->idle.waits + 1, __ATOMIC_RELEASE);
	__atomic_store_n(&worker->idle.sleeping, false, __ATOMIC_RELEASE);
}

void
idle_rest(struct worker *worker)
{
	struct idle_state *idle = &worker->idle;
	uint32_t longest_us;

	if (idle->rounds < ROUNDS_BEFORE_SLEEP) {
		idle->rounds++;
		idle->sleep_us = FIRST_NAP_US;
		idle->since = worker->now;
		return;
	}
	longest_us = idle_longest_sleep_us(worker);
	if (idle->sleep_us < RTE_MIN(longest_us, (uint32_t)US_PER_MS) &&
	    (longest_us != PORT_SLEEP_UNLIMITED || has_backlog(worker))) {
		rte_delay_us_sleep(idle->sleep_us);
		idle->sleep_us *= 2;
	} else {
		/* Even for no time at all, so that interrupts can show that they work. */
		wait_for_event(worker, longest_us);
	}
}
