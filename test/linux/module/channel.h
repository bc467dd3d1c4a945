/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef RHCA_CHANNEL_H
#define RHCA_CHANNEL_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/virtio.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#include "../protocol.h"

struct rhca_channel;

/* Gets everything but replies, in order, with bottom halves disabled. */
typedef void rhca_handler(struct rhca_channel *channel, const struct rhca_message *message,
			  const void *data);

struct rhca_channel {
	struct virtio_device *virtio;
	rhca_handler *handler;

	struct virtqueue *inbound;
	struct work_struct reader;

	spinlock_t outbound_lock;
	struct virtqueue *outbound;
	struct list_head backlog; /* frames for which the ring has no room yet */

	struct mutex call_lock;
	struct completion replied;
	struct rhca_message reply;
};

/* The device does no DMA, so the core leaves kernel addresses in the segments. */
static inline void *
rhca_bytes_of(const struct ib_sge *segment)
{
	return (void *)(uintptr_t)segment->addr;
}

int rhca_channel_open(struct rhca_channel *channel, struct virtio_device *virtio,
		      rhca_handler *handler);
void rhca_channel_close(struct rhca_channel *channel);

/*
 * Works in any context. The segments hold the message's data, at kernel addresses. They are not
 * copied, so they must stay until the host has answered this message or a later one.
 * Returns 0 or -ENOMEM.
 */
int rhca_channel_send(struct rhca_channel *channel, const struct rhca_message *message,
		      const struct ib_sge *segments, int segment_count, gfp_t allocation);
/* Sleeps until the reply has replaced the message. Returns 0 or a negative errno. */
int rhca_channel_call(struct rhca_channel *channel, struct rhca_message *message);

#endif
