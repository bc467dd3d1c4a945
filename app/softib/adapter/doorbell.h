/* SPDX-License-Identifier: BSD-3-Clause */
/* UAR pages, and the evidence in them that a send queue's doorbell was rung. */
#ifndef SOFTIB_DOORBELL_H
#define SOFTIB_DOORBELL_H

#include "context.h"

int uar_backing(const struct context *context, off_t offset, size_t length);
void uars_release(struct context *context);

/* Moves sq.rung of each QP past the WQEs that may now run. */
void doorbells_collect(struct context *context);

/* For a QP whose work is over: no thread can still be about to ring. */
void doorbell_check_none_missing(struct context *context, const struct qp *qp);

#endif
