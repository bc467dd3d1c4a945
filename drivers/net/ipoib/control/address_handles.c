/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "control/link.h"

/* A datagram leaves well within this, or else the link goes down and its queue is reset. */
#define RETIREMENT IPOIB_MS(2000)

struct ipoib_retired_handle {
	STAILQ_ENTRY(ipoib_retired_handle) entry;
	uint32_t number;
	uint64_t due;
};

uint32_t
ipoib_address_handle_create(struct ipoib_link *link, struct ibv_ah_attr *attr)
{
	struct ibv_ah **table = link->tables->address_handles;
	uint32_t number = RTE_MAX(link->address_handles.lowest_free, 1u);

	while (number < IPOIB_MAX_ADDRESS_HANDLES && table[number] != NULL)
		number++;
	link->address_handles.lowest_free = number;
	if (number == IPOIB_MAX_ADDRESS_HANDLES)
		return 0;
	table[number] = ibv_create_ah(link->adapter->pd, attr);
	return table[number] != NULL ? number : 0;
}

static void
destroy_due(struct ipoib_link *link, uint64_t now)
{
	struct ipoib_address_handles *handles = &link->address_handles;
	struct ipoib_retired_handle *oldest;

	while ((oldest = STAILQ_FIRST(&handles->retired)) != NULL && oldest->due <= now) {
		ibv_destroy_ah(link->tables->address_handles[oldest->number]);
		link->tables->address_handles[oldest->number] = NULL;
		handles->lowest_free = RTE_MIN(handles->lowest_free, oldest->number);
		STAILQ_REMOVE_HEAD(&handles->retired, entry);
		free(oldest);
	}
}

static void
on_timer(struct ipoib_timer *timer)
{
	struct ipoib_link *link = container_of(timer, struct ipoib_link, address_handles.timer);

	/* An lcore may have been preempted all this time, between reading a number and its use. */
	link->hooks->await_bursts(link->owner);
	destroy_due(link, link->adapter->timers.now);
	if (!STAILQ_EMPTY(&link->address_handles.retired))
		ipoib_timer_start(&link->adapter->timers, timer, RETIREMENT, on_timer);
}

/* Without memory to note it, the handle stays until the port closes. */
void
ipoib_address_handle_retire(struct ipoib_link *link, uint32_t number)
{
	struct ipoib_address_handles *handles = &link->address_handles;
	struct ipoib_retired_handle *retired = number != 0 ? malloc(sizeof(*retired)) : NULL;

	if (retired == NULL)
		return;
	retired->number = number;
	retired->due = link->adapter->timers.now + RETIREMENT;
	STAILQ_INSERT_TAIL(&handles->retired, retired, entry);
	if (!ipoib_timer_is_running(&handles->timer))
		ipoib_timer_start(&link->adapter->timers, &handles->timer, RETIREMENT, on_timer);
}

void
ipoib_address_handles_destroy_all(struct ipoib_link *link)
{
	struct ibv_ah **table = link->tables->address_handles;

	ipoib_timer_stop(&link->address_handles.timer);
	destroy_due(link, IPOIB_NEVER);
	for (uint32_t number = 0; table != NULL && number < IPOIB_MAX_ADDRESS_HANDLES; number++)
		if (table[number] != NULL)
			ibv_destroy_ah(table[number]);
}
