/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethdev operations on single queues. */

#ifndef IPOIB_QUEUE_OPS_H
#define IPOIB_QUEUE_OPS_H

#include "ipoib_port.h"

int ipoib_rx_queue_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
			 unsigned int socket, const struct rte_eth_rxconf *conf,
			 struct rte_mempool *pool);
int ipoib_tx_queue_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
			 unsigned int socket, const struct rte_eth_txconf *conf);
void ipoib_rx_queue_release(struct rte_eth_dev *dev, uint16_t index);
int ipoib_rx_queue_start(struct rte_eth_dev *dev, uint16_t index);
int ipoib_rx_queue_stop(struct rte_eth_dev *dev, uint16_t index);
int ipoib_tx_queue_start(struct rte_eth_dev *dev, uint16_t index);
int ipoib_tx_queue_stop(struct rte_eth_dev *dev, uint16_t index);
void ipoib_rx_queue_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_rxq_info *info);
void ipoib_tx_queue_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_txq_info *info);
int ipoib_rx_burst_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode);
int ipoib_tx_burst_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode);

/* For the queue's lcore. */
int ipoib_rx_interrupt_enable(struct rte_eth_dev *dev, uint16_t index);
int ipoib_rx_interrupt_disable(struct rte_eth_dev *dev, uint16_t index);
ipoib_rx_queue_count_t ipoib_rx_queue_count(void *queue);
int ipoib_rx_descriptor_status(void *queue, uint16_t offset);
int ipoib_tx_descriptor_status(void *queue, uint16_t offset);
int ipoib_tx_done_cleanup(void *queue, uint32_t limit);

#endif /* IPOIB_QUEUE_OPS_H */
