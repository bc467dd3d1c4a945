/* SPDX-License-Identifier: BSD-3-Clause */
/* What does the adapter's work: a thread for each context, or whoever calls softib_step(). */
#ifndef SOFTIB_ENGINE_H
#define SOFTIB_ENGINE_H

#include "context.h"
#include "softib_step.h"

/* Guarded by the lock. */
extern struct softib_work work_done;

/* One lock guards all contexts of the process. */
void adapter_lock(void);
void adapter_unlock(void);

/* Call these without the lock. */
int engine_add(struct context *context);
void engine_remove(struct context *context);

/*
 * Does what hardware would have done by now: runs the WQEs that the QP has rung for. Returns false
 * if the adapter is gone.
 */
bool engine_catch_up(struct context *context, struct qp *qp);

#endif
