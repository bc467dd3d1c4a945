/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Work requests: their way to the host, with their address handles, and their completion. */
#include "hca.h"

static int
create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	rdma_copy_ah_attr(&to_rhca_ah(ah)->attributes, init->ah_attr);
	return 0;
}

/* The MAD layer needs this to match a response with its request. */
static int
query_ah(struct ib_ah *ah, struct rdma_ah_attr *attributes)
{
	*attributes = to_rhca_ah(ah)->attributes;
	attributes->grh.sgid_attr = NULL;
	return 0;
}

static int
destroy_ah(struct ib_ah *ah, u32 flags)
{
	rdma_destroy_ah_attr(&to_rhca_ah(ah)->attributes);
	return 0;
}

static struct rhca_address
address_of(struct ib_ah *ah)
{
	const struct rdma_ah_attr *attributes = &to_rhca_ah(ah)->attributes;
	const struct ib_global_route *route = rdma_ah_read_grh(attributes);
	struct rhca_address address = {
		.flow_label = route->flow_label,
		.lid = rdma_ah_get_dlid(attributes),
		.sl = rdma_ah_get_sl(attributes),
		.path_bits = rdma_ah_get_path_bits(attributes),
		.static_rate = rdma_ah_get_static_rate(attributes),
		.has_grh = (rdma_ah_get_ah_flags(attributes) & IB_AH_GRH) != 0,
		.hop_limit = route->hop_limit,
		.traffic_class = route->traffic_class,
	};

	memcpy(address.gid, route->dgid.raw, sizeof(address.gid));
	return address;
}

/* The device does no DMA, so the core leaves kernel addresses in the segments. */
static void *
bytes_of(const struct ib_sge *segment)
{
	return (void *)(uintptr_t)segment->addr;
}

static u32
total_length(const struct ib_sge *segments, int count)
{
	u32 length = 0;

	for (int i = 0; i < count; i++)
		length += segments[i].length;
	return length;
}

static void
gather(u8 *data, const struct ib_sge *segments, int count)
{
	for (int i = 0; i < count; i++) {
		memcpy(data, bytes_of(&segments[i]), segments[i].length);
		data += segments[i].length;
	}
}

static void
scatter(const struct rhca_work *work, const u8 *data, u32 size)
{
	for (int i = 0; i < work->segment_count; i++) {
		u32 piece = min(size, work->segments[i].length);

		memcpy(bytes_of(&work->segments[i]), data, piece);
		data += piece;
		size -= piece;
	}
}

/* Takes the work over, also on failure. The segments hold the message's data, if it has any. */
static int
submit(struct rhca_queue *queue, struct rhca_work *work, const struct rhca_message *message,
       const struct ib_sge *segments, int segment_count)
{
	struct rhca *hca = to_rhca(work->wc.qp->device);
	struct rhca_message *prepared = NULL;
	unsigned long flags;

	/* Under one lock, so that the host sees the requests in the order of the list. */
	spin_lock_irqsave(&hca->lock, flags);
	if (queue->room > 0)
		prepared = rhca_channel_prepare(message, GFP_ATOMIC);
	if (prepared != NULL) {
		gather((u8 *)(prepared + 1), segments, segment_count);
		queue->room--;
		list_add_tail(&work->link, &queue->posted);
		rhca_channel_send(&hca->channel, prepared);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	if (prepared != NULL)
		return 0;
	kfree(work);
	return -ENOMEM;
}

static int
post_one_send(struct rhca_qp *qp, const struct ib_send_wr *wr)
{
	const struct rhca_message message = {
		.type = RHCA_POST_SEND,
		.qpn = qp->ib.qp_num,
		.data_size = total_length(wr->sg_list, wr->num_sge),
		.send.address = address_of(ud_wr(wr)->ah),
		.send.remote_qpn = ud_wr(wr)->remote_qpn,
		.send.remote_qkey = ud_wr(wr)->remote_qkey,
		.send.pkey_index = ud_wr(wr)->pkey_index,
	};
	struct rhca_work *work;

	if (wr->opcode != IB_WR_SEND || message.data_size > RHCA_MAX_DATA)
		return -EINVAL;
	work = kzalloc(sizeof(*work), GFP_ATOMIC);
	if (work == NULL)
		return -ENOMEM;
	work->wc = (struct ib_wc){.wr_id = wr->wr_id, .opcode = IB_WC_SEND, .qp = &qp->ib};
	work->signalled = qp->signals_all || (wr->send_flags & IB_SEND_SIGNALED) != 0;
	return submit(&qp->sends, work, &message, wr->sg_list, wr->num_sge);
}

static int
post_one_receive(struct rhca_qp *qp, const struct ib_recv_wr *wr)
{
	const struct rhca_message message = {
		.type = RHCA_POST_RECEIVE,
		.qpn = qp->ib.qp_num,
		.receive_room = total_length(wr->sg_list, wr->num_sge),
	};
	struct rhca_work *work = kzalloc(struct_size(work, segments, wr->num_sge), GFP_ATOMIC);

	if (work == NULL)
		return -ENOMEM;
	work->wc = (struct ib_wc){.wr_id = wr->wr_id, .opcode = IB_WC_RECV, .qp = &qp->ib};
	work->signalled = true;
	work->segment_count = wr->num_sge;
	memcpy(work->segments, wr->sg_list, flex_array_size(work, segments, wr->num_sge));
	return submit(&qp->receives, work, &message, NULL, 0);
}

static int
post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **refused)
{
	for (; wr != NULL; wr = wr->next) {
		int error = post_one_send(to_rhca_qp(qp), wr);

		if (error != 0) {
			*refused = wr;
			return error;
		}
	}
	return 0;
}

static int
post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **refused)
{
	for (; wr != NULL; wr = wr->next) {
		int error = post_one_receive(to_rhca_qp(qp), wr);

		if (error != 0) {
			*refused = wr;
			return error;
		}
	}
	return 0;
}

static struct rhca_work *
take_oldest(struct rhca *hca, struct rhca_queue *queue)
{
	struct rhca_work *work;
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	work = list_first_entry_or_null(&queue->posted, struct rhca_work, link);
	if (work != NULL) {
		list_del(&work->link);
		queue->room++;
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return work;
}

void
rhca_work_complete(struct rhca_qp *qp, const struct rhca_message *message, const void *data)
{
	const struct rhca_completion *completion = &message->completion;
	bool sent = message->type == RHCA_SENT;
	struct rhca_work *work =
		take_oldest(to_rhca(qp->ib.device), sent ? &qp->sends : &qp->receives);

	if (WARN_ON(work == NULL))
		return;
	if (!work->signalled && completion->status == IB_WC_SUCCESS) {
		kfree(work);
		return;
	}
	scatter(work, data, message->data_size);
	work->wc.status = completion->status;
	work->wc.byte_len = message->data_size;
	work->wc.src_qp = completion->source_qpn;
	work->wc.slid = completion->source_lid;
	work->wc.pkey_index = completion->pkey_index;
	work->wc.sl = completion->sl;
	work->wc.dlid_path_bits = completion->path_bits;
	work->wc.wc_flags = completion->has_grh ? IB_WC_GRH : 0;
	work->wc.port_num = RHCA_PORT_NUMBER;
	rhca_cq_add(sent ? qp->ib.send_cq : qp->ib.recv_cq, work);
}

void
rhca_work_discard(struct rhca_qp *qp)
{
	struct rhca *hca = to_rhca(qp->ib.device);
	struct rhca_work *work, *next;
	unsigned long flags;
	LIST_HEAD(discarded);

	spin_lock_irqsave(&hca->lock, flags);
	list_for_each_entry(work, &qp->sends.posted, link)
		qp->sends.room++;
	list_for_each_entry(work, &qp->receives.posted, link)
		qp->receives.room++;
	list_splice_init(&qp->sends.posted, &discarded);
	list_splice_init(&qp->receives.posted, &discarded);
	spin_unlock_irqrestore(&hca->lock, flags);
	list_for_each_entry_safe(work, next, &discarded, link)
		kfree(work);
	rhca_cq_forget(qp->ib.send_cq, &qp->ib);
	rhca_cq_forget(qp->ib.recv_cq, &qp->ib);
}

const struct ib_device_ops rhca_work_ops = {
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.post_send = post_send,
	.post_recv = post_recv,
	INIT_RDMA_OBJ_SIZE(ib_ah, rhca_ah, ib),
};
