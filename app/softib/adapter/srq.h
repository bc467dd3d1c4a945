/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. */
#ifndef SOFTIB_SRQ_H
#define SOFTIB_SRQ_H

#include "context.h"

/* Checks what has been posted since the last call. Returns how many entries can be taken. */
unsigned int srq_collect(struct context *context, struct srq *srq);

uint16_t srq_take(struct srq *srq);

/* An entry that the adapter owns, as it was posted. */
const struct mlx5_wqe_srq_next_seg *srq_entry(const struct srq *srq, uint16_t index);

/* Checks that a taken entry is unchanged, and hands it back. */
void srq_release(struct context *context, struct srq *srq, uint16_t index);

#endif
