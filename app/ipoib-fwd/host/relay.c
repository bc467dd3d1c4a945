/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/relay.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include "dpdk_compat.h"
#include "log.h"
#include "resolver/resolver.h"

/* From one queue or twin in a turn, so that none waits long for another. */
#define PACKETS_PER_TURN 32
#define EVENTS_PER_WAIT 16
#define WAKE_EVENT IFACE_SLOTS
#define FULL_QUEUE_PAUSE_US 200

struct relay {
	struct gateway *gateway;
	struct host_queues *queues;
	struct vrrp_watch *vrrp;
	pthread_t thread;
	int epoll_fd;
	bool stopping;
	pthread_mutex_t lock; /* held while the descriptors are used or changed */
	int fds[IFACE_SLOTS];
};

static void
note_vrrp(struct relay *relay, const struct host_packet *packet, bool from_kernel)
{
	if (packet->length <= sizeof(packet->bytes) &&
	    vrrp_note_packet(relay->vrrp, packet->iface, packet->bytes, packet->length, from_kernel,
			     worker_clock()))
		eventfd_write(relay->gateway->port_events, 1);
}

static void
write_queue(struct relay *relay, struct host_queue *queue)
{
	struct host_packet *packet;

	for (int i = 0; i < PACKETS_PER_TURN && (packet = host_ring_take(queue->full)) != NULL;
	     i++) {
		note_vrrp(relay, packet, false);
		if (write(relay->fds[packet->iface], packet->bytes, packet->length) < 0)
			__atomic_fetch_add(&relay->queues->refused[packet->iface], 1,
					   __ATOMIC_RELAXED);
		host_queue_give_back(queue, packet);
	}
}

/* False if the queue is full. The packets then wait in the twin, which counts any that it drops. */
static bool
read_twin(struct relay *relay, uint32_t iface)
{
	struct host_queue *queue = &relay->queues->down;
	const int fd = relay->fds[iface];

	for (int i = 0; i < PACKETS_PER_TURN && fd >= 0; i++) {
		struct host_packet *packet = host_ring_take(queue->empty);
		uint8_t excess; /* shows a packet that was too long */
		ssize_t length;

		if (packet == NULL)
			return false;
		length = readv(fd,
			       (struct iovec[]){{packet->bytes, sizeof(packet->bytes)},
						{&excess, sizeof(excess)}},
			       2);
		/* Somebody has deleted the twin, which would stay ready until it is replaced. */
		if (length < 0 && errno == EBADFD)
			epoll_ctl(relay->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
		packet->iface = iface;
		packet->length = length;
		if (length > 0)
			note_vrrp(relay, packet, true);
		host_ring_put(length > 0 ? queue->full : queue->empty, packet);
		if (length <= 0)
			break;
	}
	return true;
}

static int
wait_for_events(struct relay *relay, struct epoll_event *events)
{
	struct host_queues *queues = relay->queues;
	bool idle = true;
	int count;

	__atomic_store_n(&queues->sleeping, true, __ATOMIC_RELAXED);
	/* Orders that store before the loads below. host_queues_wake() does the reverse. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (int kind = 0; kind < HOST_CLASSES; kind++)
		idle &= rte_ring_empty(queues->up[kind].full);
	count = epoll_wait(relay->epoll_fd, events, EVENTS_PER_WAIT, idle ? -1 : 0);
	__atomic_store_n(&queues->sleeping, false, __ATOMIC_RELAXED);
	return count;
}

static thread_result_t
run(void *context)
{
	struct relay *relay = context;
	struct host_queues *queues = relay->queues;
	struct epoll_event events[EVENTS_PER_WAIT];
	eventfd_t wakes;

	while (!__atomic_load_n(&relay->stopping, __ATOMIC_RELAXED)) {
		const int count = wait_for_events(relay, events);
		bool has_room = true;

		pthread_mutex_lock(&relay->lock);
		for (int kind = 0; kind < HOST_CLASSES; kind++)
			write_queue(relay, &queues->up[kind]);
		for (int i = 0; i < count; i++) {
			if (events[i].data.u32 == WAKE_EVENT)
				eventfd_read(queues->wake_fd, &wakes);
			else
				has_room &= read_twin(relay, events[i].data.u32);
		}
		pthread_mutex_unlock(&relay->lock);
		if (!rte_ring_empty(queues->down.full))
			resolver_notify(relay->gateway);
		if (!has_room)
			rte_delay_us_sleep(FULL_QUEUE_PAUSE_US);
	}
	return 0;
}

static int
watch(const struct relay *relay, int fd, uint32_t event)
{
	return epoll_ctl(relay->epoll_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){EPOLLIN, {.u32 = event}});
}

void
relay_set_twins(struct relay *relay, const int fds[IFACE_SLOTS])
{
	pthread_mutex_lock(&relay->lock);
	for (unsigned int i = 0; i < IFACE_SLOTS; i++) {
		if (relay->fds[i] < 0 || relay->fds[i] == fds[i])
			continue;
		epoll_ctl(relay->epoll_fd, EPOLL_CTL_DEL, relay->fds[i], NULL);
		vrrp_forget(relay->vrrp, i);
	}
	for (unsigned int i = 0; i < IFACE_SLOTS; i++) {
		if (fds[i] >= 0 && relay->fds[i] != fds[i] && watch(relay, fds[i], i) < 0)
			log_line("cannot read a host interface: %s", strerror(errno));
		relay->fds[i] = fds[i];
	}
	pthread_mutex_unlock(&relay->lock);
}

struct relay *
relay_start(struct gateway *gateway, struct vrrp_watch *vrrp)
{
	struct relay *relay = malloc(sizeof(*relay));
	int ret;

	if (relay == NULL) {
		log_cause("out of memory");
		return NULL;
	}
	*relay = (struct relay){.gateway = gateway,
				.queues = gateway->host_queues,
				.vrrp = vrrp,
				.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
				.lock = PTHREAD_MUTEX_INITIALIZER};
	memset(relay->fds, -1, sizeof(relay->fds));
	if (relay->epoll_fd < 0 || watch(relay, relay->queues->wake_fd, WAKE_EVENT) < 0)
		ret = -errno;
	else
		ret = control_thread_create(&relay->thread, "fwd-host", run, relay);
	if (ret == 0)
		return relay;
	log_cause("cannot start a thread: %s", strerror(-ret));
	if (relay->epoll_fd >= 0)
		close(relay->epoll_fd);
	free(relay);
	return NULL;
}

void
relay_stop(struct relay *relay)
{
	if (relay == NULL)
		return;
	__atomic_store_n(&relay->stopping, true, __ATOMIC_RELAXED);
	eventfd_write(relay->queues->wake_fd, 1);
	pthread_join(relay->thread, NULL);
	close(relay->epoll_fd);
	free(relay);
}
