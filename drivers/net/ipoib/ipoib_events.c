/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Tells the application of changes. That happens on EAL's interrupt thread with no lock of
 * control's held, so a callback may use any call, even the one that closes the port.
 */

#include <rte_alarm.h>

#include "ipoib_port.h"
#include "shared/log.h"

/* An alarm cannot be set for "now". */
#define SOON_US 1

/* Held while the driver's own callback runs. There is one interrupt thread, so one lock will do. */
static pthread_mutex_t callback_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
/* The port that this thread is telling of, until a callback closes it. */
static __thread struct ipoib_port *subject;

struct event {
	enum {
		NOTHING,
		LINK,
		REMOVAL,
		PORT,
		PEER
	} kind;
	rte_pmd_ipoib_peer_t peer;
};

static bool
take(bool *flag)
{
	const bool was_set = *flag;

	*flag = false;
	return was_set;
}

static struct event
next_event(struct ipoib_port *port)
{
	struct ipoib_events *events = &port->events;
	struct event event = {NOTHING, RTE_PMD_IPOIB_PEER_NONE};

	pthread_mutex_lock(&port->adapter->lock);
	events->port_changed |= port->link != NULL && take(&port->link->has_sa_news);
	if (events->is_closed)
		event.kind = NOTHING;
	else if (take(&events->link_changed))
		event.kind = LINK;
	else if (take(&events->port_changed))
		event.kind = PORT;
	else if (take(&events->removed))
		event.kind = REMOVAL;
	else if (port->link != NULL && (event.peer = ipoib_peers_take_news(port->link)) != 0)
		event.kind = PEER;
	events->told_of_removal |= event.kind == REMOVAL;
	events->is_scheduled = event.kind != NOTHING;
	pthread_mutex_unlock(&port->adapter->lock);
	return event;
}

static void
call_back(struct ipoib_port *port, struct event event)
{
	pthread_mutex_lock(&callback_lock);
	if (port->events.callback != NULL)
		port->events.callback(port->dev->data->port_id,
				      event.kind == PORT ? RTE_PMD_IPOIB_EVENT_PORT
							 : RTE_PMD_IPOIB_EVENT_PEER,
				      event.peer, port->events.context);
	pthread_mutex_unlock(&callback_lock);
}

static void
tell(void *port)
{
	struct event event;

	for (subject = port; subject != NULL && (event = next_event(subject)).kind != NOTHING;) {
		if (event.kind == LINK || event.kind == REMOVAL)
			rte_eth_dev_callback_process(subject->dev,
						     event.kind == LINK ? RTE_ETH_EVENT_INTR_LSC
									: RTE_ETH_EVENT_INTR_RMV,
						     NULL);
		else
			call_back(subject, event);
	}
	subject = NULL;
}

void
ipoib_events_schedule(struct ipoib_port *port)
{
	struct ipoib_events *events = &port->events;

	if (events->is_scheduled || events->is_closed)
		return;
	events->is_scheduled = rte_eal_alarm_set(SOON_US, tell, port) == 0;
	if (!events->is_scheduled)
		IPOIB_LOG(ERR, ipoib_port_name(port),
			  "no memory to raise an event. It will come with the next");
}

void
ipoib_events_set_callback(struct ipoib_port *port, rte_pmd_ipoib_event_fn callback, void *context)
{
	pthread_mutex_lock(&callback_lock);
	ipoib_adapter_lock(port->adapter);
	port->events.callback = callback;
	port->events.context = context;
	port->link->keeps_peer_news = callback != NULL;
	ipoib_adapter_unlock(port->adapter);
	pthread_mutex_unlock(&callback_lock);
}

void
ipoib_events_close(struct ipoib_port *port)
{
	ipoib_adapter_lock(port->adapter);
	port->events.is_closed = true;
	ipoib_adapter_unlock(port->adapter);
	/* This waits for a callback that is running, unless that is the caller. */
	rte_eal_alarm_cancel(tell, port);
	if (subject == port)
		subject = NULL;
}
