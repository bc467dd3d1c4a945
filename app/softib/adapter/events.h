/* SPDX-License-Identifier: BSD-3-Clause */
/* Asynchronous events and completion channels. */
#ifndef SOFTIB_EVENTS_H
#define SOFTIB_EVENTS_H

#include "context.h"

struct event_queue *channel_by_fd(const struct context *context, int fd);

void channel_drop_user(struct event_queue *channel);

/* Returns false if the application has let the channel fill up. */
bool channel_notify(struct event_queue *channel, uint64_t cq_handle);

/* Takes back a CQ's or QP's unread events, and returns how many there were. */
unsigned int events_withdraw(struct event_queue *queue, uint64_t handle);

/* A QP's event is never lost: while the application's queue is full, it stays due. */
void qp_raise_event(struct context *context, struct qp *qp, enum ibv_event_type type);
void qp_deliver_events(struct context *context, struct qp *qp);

/* The QP's receive CQ fails for good, and takes the QP with it. */
void qp_fail_receive_cq(struct context *context, struct qp *qp);

/* From now on every queue polls as ready, and gives EIO once it is empty. */
void events_end(struct context *context);

void events_release(struct context *context);

#endif
