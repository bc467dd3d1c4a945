/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/host_queues.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_random.h>

#include "log.h"

static struct rte_ring *
create_ring(void)
{
	struct rte_ring *ring =
		aligned_alloc(RTE_CACHE_LINE_SIZE, rte_ring_get_memsize(2 * HOST_QUEUE_SIZE));

	if (ring != NULL)
		rte_ring_init(ring, "host", 2 * HOST_QUEUE_SIZE, 0);
	return ring;
}

static bool
init_queue(struct host_queue *queue)
{
	queue->empty = create_ring();
	queue->full = create_ring();
	if (queue->empty == NULL || queue->full == NULL)
		return false;
	/* So that no lcore meets a page fault. */
	memset(queue->packets, 0, sizeof(queue->packets));
	for (unsigned int i = 0; i < HOST_QUEUE_SIZE; i++)
		host_ring_put(queue->empty, &queue->packets[i]);
	return true;
}

struct host_queues *
host_queues_create(void)
{
	struct host_queues *queues = calloc(1, sizeof(*queues));
	bool ready = queues != NULL;

	if (ready) {
		queues->session_seed = rte_rand();
		queues->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		ready = queues->wake_fd >= 0 && init_queue(&queues->down);
	}
	for (int kind = 0; ready && kind < HOST_CLASSES; kind++)
		ready = init_queue(&queues->up[kind]);
	if (ready)
		return queues;
	log_cause("cannot make the host interfaces' queues: %s", strerror(errno));
	host_queues_free(queues);
	return NULL;
}

static void
free_queue(struct host_queue *queue)
{
	free(queue->empty);
	free(queue->full);
}

void
host_queues_free(struct host_queues *queues)
{
	if (queues == NULL)
		return;
	for (int kind = 0; kind < HOST_CLASSES; kind++)
		free_queue(&queues->up[kind]);
	free_queue(&queues->down);
	if (queues->wake_fd >= 0)
		close(queues->wake_fd);
	free(queues);
}

void
host_queues_wake(struct host_queues *queues)
{
	/* Orders the caller's stores before the load of sleeping. The sleeper does the reverse. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_exchange_n(&queues->sleeping, false, __ATOMIC_RELAXED))
		eventfd_write(queues->wake_fd, 1);
}

struct host_packet *
host_queue_take(struct host_queue *queue, const struct iface *in, const struct ip_addr *sender)
{
	const struct queue_claim claim = queue_claim_for(in, sender, sizeof(*sender), 1);
	struct host_packet *packet;

	if (!queue_shares_take(&queue->shares, claim, HOST_QUEUE_SIZE))
		return NULL;
	packet = host_ring_take(queue->empty);
	if (packet != NULL)
		packet->claim = claim;
	else
		queue_shares_give_back(&queue->shares, claim);
	return packet;
}

void
host_queue_give_back(struct host_queue *queue, struct host_packet *packet)
{
	queue_shares_give_back(&queue->shares, packet->claim);
	host_ring_put(queue->empty, packet);
}
