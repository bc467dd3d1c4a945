/* SPDX-License-Identifier: BSD-3-Clause */

/* The datapath's side of connected mode: what control's `struct ipoib_rc_ops` come to. */

#ifndef IPOIB_RC_ENDS_H
#define IPOIB_RC_ENDS_H

#include "datapath/queues.h"
#include "shared/rc_end.h"

/* `open`, for messages of up to `wanted` bytes. */
int ipoib_rc_open(struct ipoib_queues *queues, unsigned int max_connections, uint32_t wanted);
void ipoib_rc_close(struct ipoib_queues *queues);

struct ipoib_rc_end *ipoib_rc_end_create(struct ipoib_queues *queues,
					 const struct ipoib_rc_end_config *config,
					 struct ibv_qp **qp);
void ipoib_rc_end_destroy(struct ipoib_rc_end *end);
struct ipoib_rc_status ipoib_rc_end_status(const struct ipoib_rc_end *end);
bool ipoib_rc_end_has_arrivals(struct ipoib_rc_end *end);
void ipoib_rc_end_attach(struct ipoib_rc_end *end, uint16_t remote, uint32_t max_len);
void ipoib_rc_end_lend(struct ipoib_rc_end *end);
void ipoib_rc_end_recall(struct ipoib_rc_end *end, bool backlog);
enum ipoib_rc_outcome ipoib_rc_end_send(struct ipoib_rc_end *end, struct rte_mbuf *m);
void ipoib_rc_end_reap(struct ipoib_rc_end *end);

#endif /* IPOIB_RC_ENDS_H */
