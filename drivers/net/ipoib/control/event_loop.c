/* SPDX-License-Identifier: BSD-3-Clause */

/* The control thread: it sleeps until verbs, umad, an lcore or a timer has something for it. */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include <rte_errno.h>

#include "compat.h"
#include "control/link.h"
#include "shared/log.h"

#define PORT_CHECK_DELAY IPOIB_MS(1000)
/* A change of P_Keys raises an event, so polling for one is only a precaution. */
#define PKEY_CHECK_DELAY IPOIB_MS(30000)
#define US_PER_SECOND IPOIB_MS(1000)
/* So that a flood cannot keep the thread from its other work. */
#define MADS_PER_ROUND 256

enum source {
	WAKER,
	PORT_EVENTS,
	MADS,
	COMPLETIONS,
	SOURCE_COUNT
};

static uint64_t
clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000;
}

void
ipoib_adapter_lock(struct ipoib_adapter *adapter)
{
	pthread_mutex_lock(&adapter->lock);
	adapter->timers.now = clock_now();
}

void
ipoib_adapter_unlock(struct ipoib_adapter *adapter)
{
	pthread_mutex_unlock(&adapter->lock);
	/* The caller may have started a timer that is due before the thread would wake. */
	ipoib_wake(&adapter->waker);
}

static void
tell_links(struct ipoib_adapter *adapter)
{
	struct ipoib_link *link;

	LIST_FOREACH(link, &adapter->links, entry)
		ipoib_link_port_changed(link);
}

static void
fail(struct ipoib_adapter *adapter, const char *cause)
{
	if (adapter->failed)
		return;
	IPOIB_LOG(ERR, adapter->name, "%s. Check the kernel's log, then attach the port again",
		  cause);
	__atomic_store_n(&adapter->failed, true, __ATOMIC_RELAXED);
	tell_links(adapter);
}

static void
take_reading(struct ipoib_adapter *adapter, const struct ipoib_ib_port *port, int result)
{
	adapter->pkeys_trusted_until = result == 0 ? adapter->timers.now + PKEY_CHECK_DELAY : 0;
	if (result == -EAGAIN) {
		ipoib_adapter_check_port_soon(adapter);
	} else if (result != 0) {
		fail(adapter, "the device no longer answers");
	} else if (adapter->port_has_news || memcmp(port, &adapter->port, sizeof(*port)) != 0) {
		adapter->port = *port;
		adapter->cm.ca_guid = ipoib_cm_agent_guid(adapter);
		adapter->port_has_news = false;
		tell_links(adapter);
	}
}

void
ipoib_adapter_check_port(struct ipoib_adapter *adapter)
{
	struct ipoib_ib_port port;

	if (!adapter->failed)
		take_reading(adapter, &port,
			     ipoib_ib_port_read(adapter->context, adapter->port_number, &port));
}

/* The P_Key table is slow to read, so others may have the lock meanwhile. */
static void
read_port(struct ipoib_adapter *adapter)
{
	struct ipoib_ib_port port;
	int ret;

	adapter->must_read_port = false;
	pthread_mutex_unlock(&adapter->lock);
	ret = ipoib_ib_port_read(adapter->context, adapter->port_number, &port);
	ipoib_adapter_lock(adapter);
	take_reading(adapter, &port, ret);
}

static void
on_port_check(struct ipoib_timer *timer)
{
	struct ipoib_adapter *adapter = container_of(timer, struct ipoib_adapter, port_check);
	struct ipoib_ib_port port = adapter->port;
	const struct ipoib_link *link;

	if (adapter->timers.now >= adapter->pkeys_trusted_until ||
	    ipoib_ib_port_read_state(adapter->context, adapter->port_number, &port) != 0 ||
	    memcmp(&port, &adapter->port, sizeof(port)) != 0) {
		adapter->must_read_port = true;
		ipoib_wake(&adapter->waker);
	}
	LIST_FOREACH(link, &adapter->links, entry)
		if (link->started && !ipoib_link_is_up(link))
			ipoib_adapter_check_port_soon(adapter);
}

void
ipoib_adapter_check_port_soon(struct ipoib_adapter *adapter)
{
	if (!adapter->failed && !ipoib_timer_is_running(&adapter->port_check))
		ipoib_timer_start(&adapter->timers, &adapter->port_check, PORT_CHECK_DELAY,
				  on_port_check);
}

static bool
concerns_port(const struct ipoib_adapter *adapter, const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_PORT_ACTIVE:
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
	case IBV_EVENT_PKEY_CHANGE:
	case IBV_EVENT_GID_CHANGE:
	case IBV_EVENT_SM_CHANGE:
	case IBV_EVENT_CLIENT_REREGISTER:
		return event->element.port_num == adapter->port_number;
	default:
		return false;
	}
}

/* Only connections have a context. Trouble on a UD queue pair shows in its completions. */
static struct ipoib_connection *
connection_of(const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return event->element.qp->qp_context;
	default:
		return NULL;
	}
}

static void
handle_port_events(struct ipoib_adapter *adapter)
{
	struct ibv_async_event event;
	struct ipoib_link *link;

	while (ibv_get_async_event(adapter->context, &event) == 0) {
		struct ipoib_connection *connection = connection_of(&event);

		ibv_ack_async_event(&event);
		if (connection != NULL)
			ipoib_connection_event(connection, event.event_type);
		/* Even if the port looks the same, a new subnet manager knows nothing of us. */
		adapter->port_has_news |= concerns_port(adapter, &event);
		if (concerns_port(adapter, &event))
			LIST_FOREACH(link, &adapter->links, entry) {
				ipoib_groups_note_event(link);
				if (event.event_type == IBV_EVENT_PKEY_CHANGE)
					ipoib_link_check_pkey(link);
			}
		if (event.event_type == IBV_EVENT_DEVICE_FATAL)
			fail(adapter, "the device has failed or was removed");
		/* Neither can be reset. The queues are sized so that no overrun can cause them. */
		if (event.event_type == IBV_EVENT_CQ_ERR)
			fail(adapter, "a completion queue has failed");
		if (event.event_type == IBV_EVENT_SRQ_ERR)
			fail(adapter, "a shared receive queue has failed");
	}
	adapter->must_read_port |= adapter->port_has_news;
}

static void
handle_mads(struct ipoib_adapter *adapter)
{
	for (int i = 0; i < MADS_PER_ROUND; i++) {
		union ipoib_mad_buffer buffer = {.bytes = {0}};
		/* Without RMPP on the agents, no message is longer than one MAD. */
		int len = IPOIB_LONGEST_MAD;
		const struct umad_hdr *header = umad_get_mad(&buffer);

		if (umad_recv(adapter->umad_fd, &buffer, &len, 0) < 0)
			return;
		if (header->mgmt_class == UMAD_CLASS_SUBN_ADM)
			ipoib_sa_agent_receive(adapter, &buffer);
		else if (adapter->cm_users > 0)
			ipoib_cm_agent_receive(adapter, &buffer);
	}
}

static void
handle_completion_events(struct ipoib_adapter *adapter)
{
	struct ibv_cq *cq;
	void *context;

	/* Each link polls its queue after this, so nothing slips in before the new request. */
	while (ibv_get_cq_event(adapter->completions, &cq, &context) == 0) {
		ibv_ack_cq_events(cq, 1);
		ibv_req_notify_cq(cq, 0);
	}
}

/* Returns when the next timer is due. */
static uint64_t
handle(struct ipoib_adapter *adapter, const struct pollfd sources[SOURCE_COUNT])
{
	struct ipoib_link *link;

	if (sources[WAKER].revents != 0)
		ipoib_waker_reset(&adapter->waker);
	if (sources[PORT_EVENTS].revents != 0)
		handle_port_events(adapter);
	if (adapter->must_read_port && !adapter->failed)
		read_port(adapter);
	if (sources[MADS].revents != 0)
		handle_mads(adapter);
	if (sources[COMPLETIONS].revents != 0)
		handle_completion_events(adapter);
	for (int i = 0; i < SOURCE_COUNT; i++)
		if ((sources[i].revents & ~POLLIN) != 0)
			fail(adapter, "the kernel has closed the device");
	LIST_FOREACH(link, &adapter->links, entry)
		ipoib_link_service(link);
	return ipoib_timers_run(&adapter->timers);
}

static void
sleep_until(struct pollfd *sources, int count, uint64_t due)
{
	const uint64_t now = clock_now();
	const uint64_t delay = due > now ? due - now : 0;
	const struct timespec timeout = {delay / US_PER_SECOND, delay % US_PER_SECOND * 1000};

	for (int i = 0; i < SOURCE_COUNT; i++)
		sources[i].revents = 0;
	ppoll(sources, count, due == IPOIB_NEVER ? NULL : &timeout, NULL);
}

static ipoib_thread_result_t
run(void *context)
{
	struct ipoib_adapter *adapter = context;
	struct pollfd sources[SOURCE_COUNT] = {
		[WAKER] = {.fd = adapter->waker.fd, .events = POLLIN},
		[PORT_EVENTS] = {.fd = adapter->context->async_fd, .events = POLLIN},
		[MADS] = {.fd = adapter->umad_fd, .events = POLLIN},
		[COMPLETIONS] = {.fd = adapter->completions->fd, .events = POLLIN},
	};
	sigset_t signals;

	/* An application's signal handler may close the port, which waits for this thread. */
	sigfillset(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	for (ipoib_adapter_lock(adapter); !adapter->stopping; ipoib_adapter_lock(adapter)) {
		const uint64_t due = handle(adapter, sources);
		/* A dead device's descriptors are always ready. */
		const int count = adapter->failed ? WAKER + 1 : SOURCE_COUNT;

		pthread_cond_broadcast(&adapter->round_done);
		pthread_mutex_unlock(&adapter->lock);
		sleep_until(sources, count, due);
	}
	pthread_mutex_unlock(&adapter->lock);
	return 0;
}

static bool
make_nonblocking(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0;
}

static void
release_means(struct ipoib_adapter *adapter)
{
	pthread_cond_destroy(&adapter->round_done);
	pthread_mutex_destroy(&adapter->lock);
	close(adapter->waker.fd);
}

int
ipoib_event_loop_start(struct ipoib_adapter *adapter)
{
	int ret;

	if (!make_nonblocking(adapter->context->async_fd) ||
	    !make_nonblocking(adapter->completions->fd))
		return -errno;
	adapter->waker.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (adapter->waker.fd < 0)
		return -errno;
	ipoib_timers_init(&adapter->timers, clock_now());
	pthread_mutex_init(&adapter->lock, NULL);
	pthread_cond_init(&adapter->round_done, NULL);
	ret = ipoib_control_thread_create(&adapter->thread, "ipoib-ctl", run, adapter);
	adapter->has_thread = ret == 0;
	if (ret != 0)
		release_means(adapter);
	return ret;
}

void
ipoib_event_loop_stop(struct ipoib_adapter *adapter)
{
	if (!adapter->has_thread)
		return;
	ipoib_adapter_lock(adapter);
	adapter->stopping = true;
	ipoib_adapter_unlock(adapter);
	pthread_join(adapter->thread, NULL);
	release_means(adapter);
}
