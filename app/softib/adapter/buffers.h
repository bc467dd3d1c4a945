/* SPDX-License-Identifier: BSD-3-Clause */
/* The receive WQEs of a QP, whether they come from its own ring or from an SRQ. */
#ifndef SOFTIB_BUFFERS_H
#define SOFTIB_BUFFERS_H

#include "model.h"

/*
 * A real adapter works beside the application, but this one may have taken its CPU, and would then
 * empty any queue in one go. So a queue that has been keeping up gets a moment to be refilled.
 */
bool buffer_is_worth_waiting_for(struct context *context, struct qp *qp);

/* Finds the memory of the next WQE, or returns false. It stays the next until it has completed. */
bool buffer_find(struct context *context, struct qp *qp, struct segments *buffer);

void buffer_complete(struct context *context, struct qp *qp, const struct receipt *receipt);

/* Completes that WQE with an error, which stops the QP. */
void buffer_fail(struct context *context, struct qp *qp, enum ibv_wc_status status);

/* Flushes the receive queue if the QP is in ERR. Returns how many WQEs that were. */
unsigned int buffers_flush(struct context *context, struct qp *qp);

#endif
