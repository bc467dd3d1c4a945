/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The channel to the bridge: the two rings of a virtio network card, driven without the network
 * stack. QEMU passes each frame on whole and unread, and waits when the other end is slow.
 */
#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <linux/virtio_config.h>
#include <linux/virtio_net.h>

#include "channel.h"

#define INBOUND_FRAMES 64

struct frame {
	struct list_head link;
	/* The card sees what follows. */
	struct virtio_net_hdr_v1 offloads;
	struct rhca_message message;
	u8 data[];
};

static size_t
size_on_ring(size_t data_size)
{
	return offsetof(struct frame, data) - offsetof(struct frame, offloads) + data_size;
}

static int
offer_frame(struct rhca_channel *channel, struct frame *frame)
{
	struct scatterlist room;

	sg_init_one(&room, &frame->offloads, size_on_ring(RHCA_MAX_DATA));
	return virtqueue_add_inbuf(channel->inbound, &room, 1, frame, GFP_KERNEL);
}

static void
deliver(struct rhca_channel *channel, const struct frame *frame)
{
	if (frame->message.type == RHCA_REPLY) {
		channel->reply = frame->message;
		complete(&channel->replied);
		return;
	}
	/* What the handler schedules then runs at once, as after an interrupt. */
	local_bh_disable();
	channel->handler(channel, &frame->message, frame->data);
	local_bh_enable();
}

static void
read_frames(struct work_struct *work)
{
	struct rhca_channel *channel = container_of(work, struct rhca_channel, reader);
	struct frame *frame;
	unsigned int size;

	while ((frame = virtqueue_get_buf(channel->inbound, &size)) != NULL) {
		if (!WARN_ON(size != size_on_ring(frame->message.data_size)))
			deliver(channel, frame);
		if (WARN_ON(offer_frame(channel, frame) != 0))
			kfree(frame);
		virtqueue_kick(channel->inbound);
		cond_resched();
	}
}

static void
inbound_interrupt(struct virtqueue *ring)
{
	struct rhca_channel *channel = ring->vdev->priv;

	queue_work(system_highpri_wq, &channel->reader);
}

/* The caller holds outbound_lock. */
static void
write_frames(struct rhca_channel *channel)
{
	struct frame *frame, *next;
	struct scatterlist bytes;
	unsigned int size;

	while ((frame = virtqueue_get_buf(channel->outbound, &size)) != NULL)
		kfree(frame);
	if (list_empty(&channel->backlog))
		return;
	list_for_each_entry_safe(frame, next, &channel->backlog, link) {
		sg_init_one(&bytes, &frame->offloads, size_on_ring(frame->message.data_size));
		if (virtqueue_add_outbuf(channel->outbound, &bytes, 1, frame, GFP_ATOMIC) != 0)
			break;
		list_del(&frame->link);
	}
	virtqueue_kick(channel->outbound);
}

static void
outbound_interrupt(struct virtqueue *ring)
{
	struct rhca_channel *channel = ring->vdev->priv;
	unsigned long flags;

	spin_lock_irqsave(&channel->outbound_lock, flags);
	write_frames(channel);
	spin_unlock_irqrestore(&channel->outbound_lock, flags);
}

struct rhca_message *
rhca_channel_prepare(const struct rhca_message *message, gfp_t flags)
{
	struct frame *frame = kmalloc(struct_size(frame, data, message->data_size), flags);

	if (frame == NULL)
		return NULL;
	memset(&frame->offloads, 0, sizeof(frame->offloads));
	frame->message = *message;
	return &frame->message;
}

void
rhca_channel_send(struct rhca_channel *channel, struct rhca_message *prepared)
{
	struct frame *frame = container_of(prepared, struct frame, message);
	unsigned long flags;

	spin_lock_irqsave(&channel->outbound_lock, flags);
	list_add_tail(&frame->link, &channel->backlog);
	write_frames(channel);
	spin_unlock_irqrestore(&channel->outbound_lock, flags);
}

int
rhca_channel_call(struct rhca_channel *channel, struct rhca_message *message)
{
	struct rhca_message *prepared = rhca_channel_prepare(message, GFP_KERNEL);

	if (prepared == NULL)
		return -ENOMEM;
	mutex_lock(&channel->call_lock);
	rhca_channel_send(channel, prepared);
	wait_for_completion(&channel->replied);
	*message = channel->reply;
	mutex_unlock(&channel->call_lock);
	return -(int)message->reply.error;
}

static int
fill_inbound_ring(struct rhca_channel *channel)
{
	for (int i = 0; i < INBOUND_FRAMES; i++) {
		struct frame *frame = kmalloc(struct_size(frame, data, RHCA_MAX_DATA), GFP_KERNEL);
		int error = frame != NULL ? offer_frame(channel, frame) : -ENOMEM;

		if (error != 0) {
			kfree(frame);
			return error;
		}
	}
	return 0;
}

int
rhca_channel_open(struct rhca_channel *channel, struct virtio_device *virtio, rhca_handler *handler)
{
	static const char *const names[] = {"inbound", "outbound"};
	vq_callback_t *interrupts[] = {inbound_interrupt, outbound_interrupt};
	struct virtqueue *rings[ARRAY_SIZE(names)];
	int error;

	channel->virtio = virtio;
	channel->handler = handler;
	INIT_WORK(&channel->reader, read_frames);
	spin_lock_init(&channel->outbound_lock);
	INIT_LIST_HEAD(&channel->backlog);
	mutex_init(&channel->call_lock);
	init_completion(&channel->replied);
	virtio->priv = channel;

	error = virtio_find_vqs(virtio, ARRAY_SIZE(rings), rings, interrupts, names, NULL);
	if (error != 0)
		return error;
	channel->inbound = rings[0];
	channel->outbound = rings[1];
	error = fill_inbound_ring(channel);
	if (error != 0) {
		rhca_channel_close(channel);
		return error;
	}
	virtio_device_ready(virtio);
	virtqueue_kick(channel->inbound);
	return 0;
}

static void
empty_ring(struct virtqueue *ring)
{
	struct frame *frame;

	while ((frame = virtqueue_detach_unused_buf(ring)) != NULL)
		kfree(frame);
}

void
rhca_channel_close(struct rhca_channel *channel)
{
	struct frame *frame, *next;

	virtio_reset_device(channel->virtio);
	cancel_work_sync(&channel->reader);
	empty_ring(channel->inbound);
	empty_ring(channel->outbound);
	list_for_each_entry_safe(frame, next, &channel->backlog, link)
		kfree(frame);
	channel->virtio->config->del_vqs(channel->virtio);
}
