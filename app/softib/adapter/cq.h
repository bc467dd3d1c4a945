/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion queues. */
#ifndef SOFTIB_CQ_H
#define SOFTIB_CQ_H

#include "context.h"

/* Indexes have 24 bits in mlx5's records, so that is all that is compared. */
#define CQ_INDEX_MASK 0xffffff

static inline void
cq_count_entry(struct cq *cq, bool solicited)
{
	cq->produced++;
	if (solicited)
		cq->solicited_end = cq->produced;
}

/* Asks for an event once the CQ has had a completion at that index or a later one. */
static inline void
cq_arm(struct cq *cq, uint32_t index, bool solicited_only)
{
	cq->armed = true;
	cq->armed_at = index;
	cq->solicited_only = solicited_only;
}

/* Sends the event that was asked for, if it is due. While the channel is full, it stays due. */
void cq_notify(struct cq *cq);

#endif
