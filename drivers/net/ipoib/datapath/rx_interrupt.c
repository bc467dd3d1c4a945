/* SPDX-License-Identifier: BSD-3-Clause */

/* A receive queue's interrupt: one descriptor that stands for all that its lcore polls. */

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "datapath/rx_queue.h"

static bool
watch(const struct ipoib_rxq *rxq, int fd)
{
	return epoll_ctl(rxq->interrupt_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){.events = EPOLLIN}) == 0;
}

int
ipoib_rxq_open_interrupt(struct ipoib_rxq *rxq)
{
	bool ready;

	rxq->interrupt_fd = epoll_create1(EPOLL_CLOEXEC);
	rxq->nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	ready = rxq->interrupt_fd >= 0 && rxq->nudge_fd >= 0 && watch(rxq, rxq->nudge_fd) &&
		watch(rxq, rxq->channel->fd);
	for (unsigned int i = 0; ready && i < rxq->foster_count; i++)
		ready = watch(rxq, rxq->fosters[i]->channel->fd);
	return ready ? 0 : -errno;
}

void
ipoib_rxq_close_interrupt(struct ipoib_rxq *rxq)
{
	if (rxq->interrupt_fd >= 0)
		close(rxq->interrupt_fd);
	if (rxq->nudge_fd >= 0)
		close(rxq->nudge_fd);
	rxq->interrupt_fd = -1;
	rxq->nudge_fd = -1;
}

void
ipoib_rxq_nudge(struct ipoib_rxq *rxq)
{
	if (rxq->nudge_fd >= 0)
		eventfd_write(rxq->nudge_fd, 1);
}

static void
take_events(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *context;

	/* A completion queue cannot be destroyed until its event is acknowledged. */
	while (ibv_get_cq_event(channel, &cq, &context) == 0) {
		((struct ipoib_cq *)context)->events++;
		ibv_ack_cq_events(cq, 1);
	}
}

/* A request cannot be taken back, so one more event may follow. It does no harm. */
void
ipoib_rxq_disable_interrupt(struct ipoib_rxq *rxq)
{
	eventfd_t nudges;

	eventfd_read(rxq->nudge_fd, &nudges);
	take_events(rxq->channel);
	for (unsigned int i = 0; i < rxq->foster_count; i++)
		take_events(rxq->fosters[i]->channel);
}

struct survey {
	bool has_requested;
	bool has_empty_ring;
};

static void
request_event(struct ipoib_cq *cq, uint32_t posted, void *context)
{
	struct survey *survey = context;

	ipoib_cq_request_event(cq);
	survey->has_requested = true;
	survey->has_empty_ring |= posted == 0;
}

void
ipoib_rxq_enable_interrupt(struct ipoib_rxq *rxq)
{
	struct survey survey = {0};

	ipoib_rxq_disable_interrupt(rxq);
	/* A ring whose gate is closed is left out. Whoever opens the gate nudges us. */
	ipoib_rxq_visit_cqs(rxq, request_event, &survey);
	/* A ring that the pool has left empty would never raise an event. */
	if (survey.has_requested && (survey.has_empty_ring || ipoib_rxq_waiting(rxq) > 0))
		ipoib_rxq_nudge(rxq);
}
