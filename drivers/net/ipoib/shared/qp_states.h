/* SPDX-License-Identifier: BSD-3-Clause */

/* The states of queue pairs. */

#ifndef IPOIB_QP_STATES_H
#define IPOIB_QP_STATES_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

/* What ties a queue pair to one IPoIB link. */
struct ipoib_qp_keys {
	uint32_t qkey;
	uint16_t pkey_index;
	uint8_t port;
	uint16_t longest_datagram; /* that others may send */
};

/* What both ends of a connection have agreed on. */
struct ipoib_rc_terms {
	struct ibv_ah_attr path;
	uint8_t mtu_code;
	uint32_t remote_qpn;
	uint32_t receive_psn;
	uint32_t send_psn;
	uint8_t rnr_retries;
};

/* A silent peer breaks a connection after 6 sends, 134 ms apart. */
#define IPOIB_RC_ACK_TIMEOUT 15
#define IPOIB_RC_RETRIES 5
/* The most that is not endless. A peer that retried for ever would stall its other connections. */
#define IPOIB_RC_RNR_RETRIES 6

/* All return 0 or a negative errno. */

/* From RESET to INIT, where receives may be posted. */
int ipoib_ud_qp_bind(struct ibv_qp *qp, const struct ipoib_qp_keys *keys);
/* From INIT to RTS. */
int ipoib_ud_qp_activate(struct ibv_qp *qp);
/* From RESET to RTS. */
int ipoib_rc_qp_connect(struct ibv_qp *qp, const struct ipoib_qp_keys *keys,
			const struct ipoib_rc_terms *terms);
/* Whether a failed send has stopped a UD queue pair's send queue, and nothing else. */
bool ipoib_ud_qp_has_send_error(struct ibv_qp *qp);
/* From there back to RTS. The call above must come first, since it tells the kernel too. */
int ipoib_ud_qp_resume(struct ibv_qp *qp);
/* To ERR. Outstanding work then completes as flushed, but not at once. Does nothing in RESET. */
int ipoib_qp_flush(struct ibv_qp *qp);
/* To RESET. The adapter then uses none of the queue's buffers, and the QPN stays ours. */
int ipoib_qp_reset(struct ibv_qp *qp);

#endif /* IPOIB_QP_STATES_H */
