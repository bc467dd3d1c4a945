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
	struct virtio_net_hdr_v1 offloads;
	struct rhca_message message;
};

struct inbound {
	struct frame frame;
	u8 data[RHCA_MAX_DATA];
};

/* It points to its data: a copy would need up to 128 KiB in one piece, with interrupts off. */
struct outbound {
	struct list_head link;
	struct frame frame;
	int piece_count;
	struct scatterlist pieces[];
};

static int
offer_frame(struct rhca_channel *channel, struct inbound *in)
{
	struct scatterlist room;

	sg_init_one(&room, in, sizeof(*in));
	return virtqueue_add_inbuf(channel->inbound, &room, 1, in, GFP_KERNEL);
}

static void
deliver(struct rhca_channel *channel, const struct inbound *in)
{
	if (in->frame.message.type == RHCA_REPLY) {
		channel->reply = in->frame.message;
		complete(&channel->replied);
		return;
	}
	/* What the handler schedules then runs at once, as after an interrupt. */
	local_bh_disable();
	channel->handler(channel, &in->frame.message, in->data);
	local_bh_enable();
}

static void
read_frames(struct work_struct *work)
{
	struct rhca_channel *channel = container_of(work, struct rhca_channel, reader);
	struct inbound *in;
	unsigned int size;

	while ((in = virtqueue_get_buf(channel->inbound, &size)) != NULL) {
		if (!WARN_ON(size != sizeof(in->frame) + in->frame.message.data_size))
			deliver(channel, in);
		if (WARN_ON(offer_frame(channel, in) != 0))
			kfree(in);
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
	struct outbound *out, *next;
	unsigned int size;

	while ((out = virtqueue_get_buf(channel->outbound, &size)) != NULL)
		kfree(out);
	if (list_empty(&channel->backlog))
		return;
	list_for_each_entry_safe(out, next, &channel->backlog, link) {
		if (virtqueue_add_outbuf(channel->outbound, out->pieces, out->piece_count, out,
					 GFP_ATOMIC) != 0)
			break;
		list_del(&out->link);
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

int
rhca_channel_send(struct rhca_channel *channel, const struct rhca_message *message,
		  const struct ib_sge *segments, int segment_count, gfp_t allocation)
{
	struct outbound *out = kzalloc(struct_size(out, pieces, 1 + segment_count), allocation);
	unsigned long flags;

	if (out == NULL)
		return -ENOMEM;
	out->frame.message = *message;
	sg_init_table(out->pieces, 1 + segment_count);
	sg_set_buf(&out->pieces[out->piece_count++], &out->frame, sizeof(out->frame));
	for (int i = 0; i < segment_count; i++) {
		/* QEMU stops the card at an empty piece. */
		if (segments[i].length > 0)
			sg_set_buf(&out->pieces[out->piece_count++], rhca_bytes_of(&segments[i]),
				   segments[i].length);
	}
	sg_mark_end(&out->pieces[out->piece_count - 1]);

	spin_lock_irqsave(&channel->outbound_lock, flags);
	list_add_tail(&out->link, &channel->backlog);
	write_frames(channel);
	spin_unlock_irqrestore(&channel->outbound_lock, flags);
	return 0;
}

int
rhca_channel_call(struct rhca_channel *channel, struct rhca_message *message)
{
	int error;

	mutex_lock(&channel->call_lock);
	error = rhca_channel_send(channel, message, NULL, 0, GFP_KERNEL);
	if (error == 0) {
		wait_for_completion(&channel->replied);
		*message = channel->reply;
		error = -(int)message->reply.error;
	}
	mutex_unlock(&channel->call_lock);
	return error;
}

static int
fill_inbound_ring(struct rhca_channel *channel)
{
	for (int i = 0; i < INBOUND_FRAMES; i++) {
		struct inbound *in = kmalloc(sizeof(*in), GFP_KERNEL);
		int error = in != NULL ? offer_frame(channel, in) : -ENOMEM;

		if (error != 0) {
			kfree(in);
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
	void *frame;

	while ((frame = virtqueue_detach_unused_buf(ring)) != NULL)
		kfree(frame);
}

void
rhca_channel_close(struct rhca_channel *channel)
{
	struct outbound *out, *next;

	virtio_reset_device(channel->virtio);
	cancel_work_sync(&channel->reader);
	empty_ring(channel->inbound);
	empty_ring(channel->outbound);
	list_for_each_entry_safe(out, next, &channel->backlog, link)
		kfree(out);
	channel->virtio->config->del_vqs(channel->virtio);
}
