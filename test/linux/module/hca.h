/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef RHCA_HCA_H
#define RHCA_HCA_H

#include <rdma/ib_verbs.h>

#include "channel.h"

#define RHCA_PORT_NUMBER 1
#define RHCA_MAX_SEGMENTS 30

struct rhca {
	struct ib_device ib; /* first, as ib_alloc_device demands */
	struct rhca_channel channel;
	spinlock_t lock; /* guards what follows, and the lists in every QP, SRQ and CQ */
	struct rhca_port port;
	struct list_head qps;
	bool registered;
	unsigned long held_events; /* a bit for each port event that came while not registered */
};

/* A work request. It waits in its queue for the host, and then in a CQ for the consumer. */
struct rhca_work {
	struct list_head link;
	struct ib_wc wc;
	u32 tag;
	bool signalled;
	int segment_count;
	struct ib_sge segments[]; /* of a receive */
};

struct rhca_queue {
	struct list_head posted;
	u32 depth;
	u32 used;
	u32 next_tag;
};

struct rhca_srq {
	struct ib_srq ib;
	u32 number;
	struct rhca_queue receives;
};

struct rhca_qp {
	struct ib_qp ib;
	struct list_head link;
	struct rhca_queue sends;
	struct rhca_queue receives;
	bool signals_all;
};

struct rhca_cq {
	struct ib_cq ib;
	struct list_head completed;
	bool armed;
};

struct rhca_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attributes;
};

#define to_rhca(device) container_of(device, struct rhca, ib)
#define to_rhca_qp(qp) container_of(qp, struct rhca_qp, ib)
#define to_rhca_srq(srq) container_of(srq, struct rhca_srq, ib)
#define to_rhca_cq(cq) container_of(cq, struct rhca_cq, ib)
#define to_rhca_ah(ah) container_of(ah, struct rhca_ah, ib)

extern const struct ib_device_ops rhca_cq_ops;
extern const struct ib_device_ops rhca_qp_ops;
extern const struct ib_device_ops rhca_srq_ops;
extern const struct ib_device_ops rhca_work_ops;

struct rhca_address rhca_address_of(const struct rdma_ah_attr *attributes);
void rhca_queue_init(struct rhca_queue *queue, u32 depth);

/* These take the lock themselves. */
void rhca_cq_add(struct ib_cq *cq, struct rhca_work *work);
void rhca_cq_forget(struct ib_cq *cq, const struct ib_qp *qp);
struct rhca_qp *rhca_qp_find(struct rhca *hca, u32 qpn);
void rhca_work_complete(struct rhca_qp *qp, const struct rhca_message *message, const void *data);
void rhca_queue_discard(struct rhca *hca, struct rhca_queue *queue);

#endif
