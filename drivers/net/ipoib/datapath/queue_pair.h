/* SPDX-License-Identifier: BSD-3-Clause */

/* One UD queue pair, with its receive and its transmit queue. */

#ifndef IPOIB_QUEUE_PAIR_H
#define IPOIB_QUEUE_PAIR_H

#include "datapath/rx_queue.h"
#include "datapath/tx_queue.h"

struct ipoib_queue_pair {
	struct ipoib_rxq rxq __rte_cache_aligned;
	struct ipoib_txq txq __rte_cache_aligned;
	struct ibv_qp *qp;
	const struct ipoib_device *device;
	bool receives; /* whether each side is meant to run */
	bool transmits;
	bool is_armed;
};

/* Logs a failure. */
int ipoib_queue_pair_create(struct ipoib_queue_pair **created, const struct ipoib_device *device,
			    unsigned int index);
void ipoib_queue_pair_destroy(struct ipoib_queue_pair *pair);

/* The lcores may be polling during these two. A failed arm needs a disarm. */
int ipoib_queue_pair_arm(struct ipoib_queue_pair *pair, const struct ipoib_qp_keys *keys);
/* It then receives nothing, and drops what it is given. No peer may have a path any more. */
void ipoib_queue_pair_disarm(struct ipoib_queue_pair *pair);
/* Restarts the send queue alone, if only that has failed. Otherwise it must be armed anew. */
bool ipoib_queue_pair_resume(struct ipoib_queue_pair *pair);
/* Closes the transmit gate, and gives the adapter a moment to finish what it has. */
void ipoib_queue_pair_finish_sending(struct ipoib_queue_pair *pair);

#endif /* IPOIB_QUEUE_PAIR_H */
