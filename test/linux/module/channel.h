/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef RHCA_CHANNEL_H
#define RHCA_CHANNEL_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/virtio.h>
#include <linux/workqueue.h>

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

int rhca_channel_open(struct rhca_channel *channel, struct virtio_device *virtio,
		      rhca_handler *handler);
void rhca_channel_close(struct rhca_channel *channel);

/* Returns a copy of the message with room for its data, or NULL. It must then be sent. */
struct rhca_message *rhca_channel_prepare(const struct rhca_message *message, gfp_t flags);
/* Works in any context, and cannot fail. */
void rhca_channel_send(struct rhca_channel *channel, struct rhca_message *prepared);
/* Sleeps until the reply has replaced the message. Returns 0 or a negative errno. */
int rhca_channel_call(struct rhca_channel *channel, struct rhca_message *message);

#endif
