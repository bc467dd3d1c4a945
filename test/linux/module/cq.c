/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Completion queues. They exist in the guest only, as lists of finished work requests. */
#include "hca.h"

static int
create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attributes, struct ib_udata *udata)
{
	if (attributes->flags != 0)
		return -EOPNOTSUPP;
	cq->cqe = attributes->cqe;
	INIT_LIST_HEAD(&to_rhca_cq(cq)->completed);
	return 0;
}

static int
destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	/* Its QPs are gone, and took their completions with them. */
	WARN_ON(!list_empty(&to_rhca_cq(cq)->completed));
	return 0;
}

static int
poll_cq(struct ib_cq *cq, int wanted, struct ib_wc *wcs)
{
	struct rhca *hca = to_rhca(cq->device);
	struct rhca_work *work, *next;
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&hca->lock, flags);
	list_for_each_entry_safe(work, next, &to_rhca_cq(cq)->completed, link) {
		if (count == wanted)
			break;
		wcs[count++] = work->wc;
		list_del(&work->link);
		kfree(work);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return count;
}

static int
req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags how)
{
	struct rhca *hca = to_rhca(cq->device);
	unsigned long flags;
	bool waiting;

	spin_lock_irqsave(&hca->lock, flags);
	to_rhca_cq(cq)->armed = true;
	waiting = !list_empty(&to_rhca_cq(cq)->completed);
	spin_unlock_irqrestore(&hca->lock, flags);
	return waiting && (how & IB_CQ_REPORT_MISSED_EVENTS) != 0;
}

void
rhca_cq_add(struct ib_cq *cq, struct rhca_work *work)
{
	struct rhca *hca = to_rhca(cq->device);
	unsigned long flags;
	bool was_armed;

	spin_lock_irqsave(&hca->lock, flags);
	list_add_tail(&work->link, &to_rhca_cq(cq)->completed);
	was_armed = to_rhca_cq(cq)->armed;
	to_rhca_cq(cq)->armed = false;
	spin_unlock_irqrestore(&hca->lock, flags);
	if (was_armed)
		cq->comp_handler(cq, cq->cq_context);
}

void
rhca_cq_forget(struct ib_cq *cq, const struct ib_qp *qp)
{
	struct rhca *hca = to_rhca(cq->device);
	struct rhca_work *work, *next;
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	list_for_each_entry_safe(work, next, &to_rhca_cq(cq)->completed, link) {
		if (work->wc.qp == qp) {
			list_del(&work->link);
			kfree(work);
		}
	}
	spin_unlock_irqrestore(&hca->lock, flags);
}

const struct ib_device_ops rhca_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, rhca_cq, ib),
};
