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

struct rhca_address
rhca_address_of(const struct rdma_ah_attr *attributes)
{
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

static u32
total_length(const struct ib_sge *segments, int count)
{
	u32 length = 0;

	for (int i = 0; i < count; i++)
		length += segments[i].length;
	return length;
}

static void
scatter(const struct rhca_work *work, const u8 *data, u32 size)
{
	for (int i = 0; i < work->segment_count; i++) {
		u32 piece = min(size, work->segments[i].length);

		memcpy(rhca_bytes_of(&work->segments[i]), data, piece);
		data += piece;
		size -= piece;
	}
}

void
rhca_queue_init(struct rhca_queue *queue, u32 depth)
{
	*queue = (struct rhca_queue){.depth = depth};
	INIT_LIST_HEAD(&queue->posted);
}

/* Takes the work over, also on failure. The segments hold the message's data, if it has any. */
static int
submit(struct rhca *hca, struct rhca_queue *queue, struct rhca_work *work,
       struct rhca_message *message, const struct ib_sge *segments, int segment_count)
{
	unsigned long flags;
	int error = -ENOMEM;

	/* Under one lock, so that the host sees the requests in the order of the list. */
	spin_lock_irqsave(&hca->lock, flags);
	work->tag = message->tag = queue->next_tag++;
	if (queue->used < queue->depth)
		error = rhca_channel_send(&hca->channel, message, segments, segment_count,
					  GFP_ATOMIC);
	if (error == 0) {
		queue->used++;
		list_add_tail(&work->link, &queue->posted);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	if (error != 0)
		kfree(work);
	return error;
}

static struct rhca_send
destination_of(const struct ib_ud_wr *wr)
{
	return (struct rhca_send){
		.address = rhca_address_of(&to_rhca_ah(wr->ah)->attributes),
		.remote_qpn = wr->remote_qpn,
		.remote_qkey = wr->remote_qkey,
		.pkey_index = wr->pkey_index,
	};
}

static int
post_one_send(struct rhca_qp *qp, const struct ib_send_wr *wr)
{
	struct rhca_message message = {
		.type = RHCA_POST_SEND,
		.qpn = qp->ib.qp_num,
		.data_size = total_length(wr->sg_list, wr->num_sge),
	};
	struct rhca_work *work;

	if (wr->opcode != IB_WR_SEND || wr->num_sge > RHCA_MAX_SEGMENTS ||
	    message.data_size > RHCA_MAX_DATA)
		return -EINVAL;
	if (qp->ib.qp_type != IB_QPT_RC)
		message.send = destination_of(ud_wr(wr));
	work = kzalloc(sizeof(*work), GFP_ATOMIC);
	if (work == NULL)
		return -ENOMEM;
	work->wc = (struct ib_wc){.wr_id = wr->wr_id, .opcode = IB_WC_SEND};
	work->signalled = qp->signals_all || (wr->send_flags & IB_SEND_SIGNALED) != 0;
	return submit(to_rhca(qp->ib.device), &qp->sends, work, &message, wr->sg_list, wr->num_sge);
}

static int
post_one_receive(struct rhca *hca, struct rhca_queue *queue, struct rhca_message *message,
		 const struct ib_recv_wr *wr)
{
	struct rhca_work *work = kzalloc(struct_size(work, segments, wr->num_sge), GFP_ATOMIC);

	if (work == NULL)
		return -ENOMEM;
	work->wc = (struct ib_wc){.wr_id = wr->wr_id, .opcode = IB_WC_RECV};
	work->signalled = true;
	work->segment_count = wr->num_sge;
	memcpy(work->segments, wr->sg_list, flex_array_size(work, segments, wr->num_sge));
	message->receive_room = total_length(wr->sg_list, wr->num_sge);
	return submit(hca, queue, work, message, NULL, 0);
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
post_receives(struct rhca *hca, struct rhca_queue *queue, struct rhca_message *message,
	      const struct ib_recv_wr *wr, const struct ib_recv_wr **refused)
{
	for (; wr != NULL; wr = wr->next) {
		int error = post_one_receive(hca, queue, message, wr);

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
	struct rhca_message message = {.type = RHCA_POST_RECEIVE, .qpn = qp->qp_num};

	return post_receives(to_rhca(qp->device), &to_rhca_qp(qp)->receives, &message, wr, refused);
}

static int
post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **refused)
{
	struct rhca_srq *srq = to_rhca_srq(ib);
	struct rhca_message message = {.type = RHCA_POST_RECEIVE, .srqn = srq->number};

	return post_receives(to_rhca(ib->device), &srq->receives, &message, wr, refused);
}

/* Takes the request with that tag or, given none, the oldest. */
static struct rhca_work *
take(struct rhca *hca, struct rhca_queue *queue, const u32 *tag)
{
	struct rhca_work *work, *found = NULL;
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	list_for_each_entry(work, &queue->posted, link) {
		if (tag == NULL || work->tag == *tag) {
			found = work;
			list_del(&work->link);
			queue->used--;
			break;
		}
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return found;
}

static struct rhca_work *
take_completed(struct rhca_qp *qp, const struct rhca_message *message)
{
	struct rhca *hca = to_rhca(qp->ib.device);

	if (message->type == RHCA_SENT)
		return take(hca, &qp->sends, NULL);
	if (qp->ib.srq == NULL)
		return take(hca, &qp->receives, NULL);
	return take(hca, &to_rhca_srq(qp->ib.srq)->receives, &message->tag);
}

void
rhca_work_complete(struct rhca_qp *qp, const struct rhca_message *message, const void *data)
{
	const struct rhca_completion *completion = &message->completion;
	struct rhca_work *work = take_completed(qp, message);

	if (WARN_ON(work == NULL))
		return;
	if (!work->signalled && completion->status == IB_WC_SUCCESS) {
		kfree(work);
		return;
	}
	scatter(work, data, message->data_size);
	work->wc.qp = &qp->ib;
	work->wc.status = completion->status;
	work->wc.byte_len = message->data_size;
	work->wc.src_qp = completion->source_qpn;
	work->wc.slid = completion->source_lid;
	work->wc.pkey_index = completion->pkey_index;
	work->wc.sl = completion->sl;
	work->wc.dlid_path_bits = completion->path_bits;
	work->wc.wc_flags = completion->has_grh ? IB_WC_GRH : 0;
	work->wc.port_num = RHCA_PORT_NUMBER;
	rhca_cq_add(message->type == RHCA_SENT ? qp->ib.send_cq : qp->ib.recv_cq, work);
}

void
rhca_queue_discard(struct rhca *hca, struct rhca_queue *queue)
{
	struct rhca_work *work, *next;
	unsigned long flags;
	LIST_HEAD(discarded);

	spin_lock_irqsave(&hca->lock, flags);
	list_splice_init(&queue->posted, &discarded);
	queue->used = 0;
	spin_unlock_irqrestore(&hca->lock, flags);
	list_for_each_entry_safe(work, next, &discarded, link)
		kfree(work);
}

const struct ib_device_ops rhca_work_ops = {
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
	INIT_RDMA_OBJ_SIZE(ib_ah, rhca_ah, ib),
};
