/* SPDX-License-Identifier: BSD-3-Clause */
/* Asynchronous events and completion channels. */
#ifndef SOFTIB_EVENTS_H
#define SOFTIB_EVENTS_H

#include "context.h"

struct event_queue *channel_by_fd(const struct context *context, int fd);

/* Returns false if the application has let the channel fill up. */
bool channel_notify(struct event_queue *channel, uint64_t cq_handle);

/* Takes back a CQ's unread events, and returns how many there were. */
unsigned int channel_withdraw(struct event_queue *channel, uint64_t cq_handle);

void events_release(struct context *context);

#endif
