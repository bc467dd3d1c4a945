/* SPDX-License-Identifier: BSD-3-Clause */

/* The states of a UD queue pair. */

#ifndef IPOIB_UD_QP_H
#define IPOIB_UD_QP_H

#include <stdint.h>

#include <infiniband/verbs.h>

/* What ties a queue pair to one IPoIB link. */
struct ipoib_qp_keys {
	uint32_t qkey;
	uint16_t pkey_index;
	uint8_t port;
};

/* All return 0 or a negative errno. */

/* From RESET to INIT, where receives may be posted. */
int ipoib_ud_qp_bind(struct ibv_qp *qp, const struct ipoib_qp_keys *keys);
/* From INIT to RTS. */
int ipoib_ud_qp_activate(struct ibv_qp *qp);
/* To ERR, which completes all outstanding work as flushed. Does nothing in RESET. */
int ipoib_ud_qp_flush(struct ibv_qp *qp);
/* To RESET. The adapter then uses none of the queue's buffers, and the QPN stays ours. */
int ipoib_ud_qp_reset(struct ibv_qp *qp);

#endif /* IPOIB_UD_QP_H */
