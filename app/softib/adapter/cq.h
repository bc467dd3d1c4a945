/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion queues. */
#ifndef SOFTIB_CQ_H
#define SOFTIB_CQ_H

#include "context.h"

/* A CQE with the fields that every kind has. The rest is junk. */
struct mlx5_cqe64 cqe_for(const struct qp *qp, unsigned int kind, uint8_t wqe_opcode,
			  uint16_t counter);

void cqe_set_syndrome(struct mlx5_cqe64 *cqe, uint8_t syndrome);

/* Scatter-to-CQE, for the CQE that is pushed next. The message may fill half of an entry. */
void cqe_embed(struct cq *cq, struct mlx5_cqe64 *cqe, const uint8_t *message, uint32_t length);

void cq_push(struct context *context, struct cq *cq, const struct mlx5_cqe64 *cqe, bool solicited);

/* Notices a request for notification, and sends the event once it is due. */
void cq_notify(struct context *context, struct cq *cq);

void cqs_release(struct context *context);

#endif
