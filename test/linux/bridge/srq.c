/* SPDX-License-Identifier: BSD-3-Clause */
/* The real SRQ behind one of the guest's. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "bridge.h"

struct srq *
srq_find(struct bridge *bridge, uint32_t number)
{
	struct srq *srq;

	LIST_FOREACH(srq, &bridge->srqs, link) {
		if (srq->number == number)
			return srq;
	}
	errx(EXIT_FAILURE, "the guest names SRQ %u, which it does not have", number);
}

static void
free_srq(struct srq *srq)
{
	queue_close(&srq->receives);
	free(srq);
}

int
srq_create(struct bridge *bridge, uint32_t depth, uint32_t *number)
{
	struct ibv_srq_init_attr attributes = {.attr = {.max_wr = depth, .max_sge = 1}};
	struct srq *srq = calloc(1, sizeof(*srq));

	if (srq == NULL)
		return ENOMEM;
	if (queue_open(&srq->receives, bridge->pd, RHCA_RECEIVED, depth, RHCA_MAX_DATA))
		srq->verbs = ibv_create_srq(bridge->pd, &attributes);
	if (srq->verbs == NULL) {
		int error = errno;

		free_srq(srq);
		return error;
	}
	*number = srq->number = ++bridge->last_srqn;
	LIST_INSERT_HEAD(&bridge->srqs, srq, link);
	return 0;
}

int
srq_destroy(struct srq *srq)
{
	int error = ibv_destroy_srq(srq->verbs);

	if (error == 0) {
		LIST_REMOVE(srq, link);
		free_srq(srq);
	}
	return error;
}
