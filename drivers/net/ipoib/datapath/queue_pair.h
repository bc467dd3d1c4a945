/* SPDX-License-Identifier: BSD-3-Clause */

/* One UD queue pair with its receive and transmit queue, on rings that verbs hands over. */

#ifndef IPOIB_QUEUE_PAIR_H
#define IPOIB_QUEUE_PAIR_H

#include "datapath/rx_queue.h"
#include "datapath/tx_queue.h"
#include "shared/ud_qp.h"

struct ipoib_queue_pair {
	struct ipoib_rxq rxq __rte_cache_aligned;
	struct ipoib_txq txq __rte_cache_aligned;
	struct ibv_qp *qp;
	struct ibv_cq *rx_cq;
	struct ibv_cq *tx_cq;
};

/* Logs a failure under `name`. */
int ipoib_queue_pair_create(struct ipoib_queue_pair **created, const char *name,
			    struct ipoib_tables *tables, const struct ipoib_memory_keys *memory,
			    int socket);
void ipoib_queue_pair_destroy(struct ipoib_queue_pair *pair);

/* After this the bursts may be called. They receive nothing and drop all until it is armed. */
int ipoib_queue_pair_start(struct ipoib_queue_pair *pair);
void ipoib_queue_pair_stop(struct ipoib_queue_pair *pair);
/* The queue pair's lcores may be polling during these two. A failed arm needs a disarm. */
int ipoib_queue_pair_arm(struct ipoib_queue_pair *pair, const char *name,
			 const struct ipoib_qp_keys *keys);
/* No peer may have a path any more. */
void ipoib_queue_pair_disarm(struct ipoib_queue_pair *pair);

#endif /* IPOIB_QUEUE_PAIR_H */
