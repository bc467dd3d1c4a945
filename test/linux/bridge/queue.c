/* SPDX-License-Identifier: BSD-3-Clause */
/* Registered buffers, one for each work request that a queue can hold. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "bridge.h"

/* Sets errno on failure. */
bool
queue_open(struct queue *queue, struct ibv_pd *pd, enum rhca_type completion, uint32_t depth,
	   uint32_t room)
{
	size_t size = (size_t)depth * room;

	*queue = (struct queue){.completion = completion, .room = room};
	if (depth == 0)
		return true;
	if (depth > RHCA_MAX_DEPTH) {
		errno = EINVAL;
		return false;
	}
	queue->slots = calloc(depth, sizeof(*queue->slots));
	queue->bytes = calloc(1, size);
	if (queue->slots == NULL || queue->bytes == NULL)
		return false;
	queue->depth = depth;
	for (size_t i = 0; i < depth; i++)
		queue->slots[i] = (struct slot){.queue = queue, .bytes = queue->bytes + i * room};
	queue_release_all(queue);
	queue->mr = ibv_reg_mr(pd, queue->bytes, size, IBV_ACCESS_LOCAL_WRITE);
	return queue->mr != NULL;
}

void
queue_close(struct queue *queue)
{
	queue_release_all(queue);
	if (queue->mr != NULL)
		ibv_dereg_mr(queue->mr);
	free(queue->bytes);
	free(queue->slots);
}

void
queue_release_all(struct queue *queue)
{
	SLIST_INIT(&queue->unused);
	for (uint32_t i = 0; i < queue->depth; i++)
		queue_release(&queue->slots[i]);
}

struct slot *
queue_claim(struct queue *queue)
{
	struct slot *slot = SLIST_FIRST(&queue->unused);

	if (slot == NULL)
		errx(EXIT_FAILURE, "the guest overran a queue of %u entries", queue->depth);
	SLIST_REMOVE_HEAD(&queue->unused, link);
	return slot;
}

void
queue_release(struct slot *slot)
{
	if (slot->ah != NULL)
		ibv_destroy_ah(slot->ah);
	slot->ah = NULL;
	SLIST_INSERT_HEAD(&slot->queue->unused, slot, link);
}
