/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "datapath/rc_sender.h"
#include "ipoib_queue_ops.h"
#include "shared/log.h"

static struct ipoib_queue_pair *
pair_of(const struct rte_eth_dev *dev, uint16_t index)
{
	return ipoib_port_of(dev)->queues.pairs[index];
}

int
ipoib_rx_queue_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
		     unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf,
		     struct rte_mempool *pool)
{
	struct ipoib_queue_settings *settings = &ipoib_port_of(dev)->settings[index];

	if (pool == NULL)
		return -EINVAL;
	if (!ipoib_pool_serves_any_thread(pool)) {
		IPOIB_LOG(ERR, dev->data->name,
			  "pool %s has the handler %s, which serves only certain threads, but the "
			  "driver's control thread uses the pool too. Create it with ring_mp_mc, "
			  "and without RTE_MEMPOOL_F_SP_PUT and RTE_MEMPOOL_F_SC_GET",
			  pool->name, ipoib_pool_handler(pool));
		return -EINVAL;
	}
	settings->pool = pool;
	settings->rx_descriptors = descriptors;
	settings->rx_deferred = conf->rx_deferred_start;
	dev->data->rx_queues[index] = &pair_of(dev, index)->rxq;
	return 0;
}

void
ipoib_rx_queue_release(struct rte_eth_dev *dev, uint16_t index)
{
	ipoib_port_of(dev)->settings[index].pool = NULL;
}

int
ipoib_tx_queue_setup(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors,
		     unsigned int socket __rte_unused, const struct rte_eth_txconf *conf)
{
	struct ipoib_queue_settings *settings = &ipoib_port_of(dev)->settings[index];

	settings->tx_descriptors = descriptors;
	settings->tx_deferred = conf->tx_deferred_start;
	ipoib_txq_configure(&pair_of(dev, index)->txq, descriptors);
	dev->data->tx_queues[index] = &pair_of(dev, index)->txq;
	return 0;
}

/* The queue pairs are running already, so their empty rings need only be filled. */
int
ipoib_rx_queue_start(struct rte_eth_dev *dev, uint16_t index)
{
	struct ipoib_port *port = ipoib_port_of(dev);
	const uint32_t polled = ipoib_queues_polled_by(&port->queues, index);
	int ret = 0;

	ipoib_adapter_lock(port->adapter);
	for (unsigned int i = 0; ret == 0 && i < port->tables.qp_count; i++) {
		struct ipoib_queue_pair *pair = pair_of(dev, i);

		if ((polled & RTE_BIT32(i)) == 0 || pair->receives)
			continue;
		if (pair->is_armed)
			ret = ipoib_rxq_arm(&pair->rxq, &port->link->keys, &port->adapter->memory);
		pair->receives = ret == 0;
	}
	if (ret == 0) {
		port->link->stopped_rx_queues &= ~RTE_BIT32(index);
		dev->data->rx_queue_state[index] = RTE_ETH_QUEUE_STATE_STARTED;
		ipoib_rxq_nudge(&pair_of(dev, index)->rxq);
	}
	ipoib_adapter_unlock(port->adapter);
	return ret;
}

/* Only a reset takes buffers back from the adapter. It must not cost the sends under way. */
int
ipoib_rx_queue_stop(struct rte_eth_dev *dev, uint16_t index)
{
	struct ipoib_port *port = ipoib_port_of(dev);
	const uint32_t polled = ipoib_queues_polled_by(&port->queues, index);

	ipoib_adapter_lock(port->adapter);
	port->link->stopped_rx_queues |= RTE_BIT32(index);
	ipoib_connections_close(port->link, false, RTE_BIT32(index), false);
	for (unsigned int i = 0; i < port->tables.qp_count; i++) {
		if ((polled & RTE_BIT32(i)) == 0)
			continue;
		pair_of(dev, i)->receives = false;
		if (pair_of(dev, i)->is_armed)
			ipoib_queue_pair_finish_sending(pair_of(dev, i));
	}
	ipoib_link_rearm(port->link, polled);
	dev->data->rx_queue_state[index] = RTE_ETH_QUEUE_STATE_STOPPED;
	ipoib_adapter_unlock(port->adapter);
	return 0;
}

int
ipoib_tx_queue_start(struct rte_eth_dev *dev, uint16_t index)
{
	struct ipoib_port *port = ipoib_port_of(dev);

	ipoib_adapter_lock(port->adapter);
	pair_of(dev, index)->transmits = true;
	ipoib_gate_open(&pair_of(dev, index)->txq.gate);
	dev->data->tx_queue_state[index] = RTE_ETH_QUEUE_STATE_STARTED;
	ipoib_adapter_unlock(port->adapter);
	return 0;
}

int
ipoib_tx_queue_stop(struct rte_eth_dev *dev, uint16_t index)
{
	struct ipoib_port *port = ipoib_port_of(dev);

	ipoib_adapter_lock(port->adapter);
	pair_of(dev, index)->transmits = false;
	ipoib_queue_pair_finish_sending(pair_of(dev, index));
	ipoib_connections_close(port->link, true, RTE_BIT32(index), true);
	dev->data->tx_queue_state[index] = RTE_ETH_QUEUE_STATE_STOPPED;
	ipoib_adapter_unlock(port->adapter);
	return 0;
}

void
ipoib_rx_queue_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_rxq_info *info)
{
	const struct ipoib_queue_settings *settings = &ipoib_port_of(dev)->settings[index];

	info->mp = settings->pool;
	info->nb_desc = settings->rx_descriptors;
	info->rx_buf_size = ipoib_pool_room(settings->pool);
	info->scattered_rx = dev->data->scattered_rx;
	info->conf.rx_free_thresh = IPOIB_BATCH;
	info->conf.rx_deferred_start = settings->rx_deferred;
	info->conf.offloads = dev->data->dev_conf.rxmode.offloads;
}

void
ipoib_tx_queue_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_txq_info *info)
{
	const struct ipoib_queue_settings *settings = &ipoib_port_of(dev)->settings[index];

	info->nb_desc = settings->tx_descriptors;
	info->conf.tx_rs_thresh = IPOIB_BATCH;
	info->conf.tx_free_thresh = IPOIB_BATCH;
	info->conf.tx_deferred_start = settings->tx_deferred;
	info->conf.offloads = dev->data->dev_conf.txmode.offloads;
}

static int
describe_burst(const struct ipoib_port *port, const char *kind, const char *form,
	       struct rte_eth_burst_mode *mode)
{
	snprintf(mode->info, sizeof(mode->info), "%s, %s framing%s", kind,
		 port->tables.framing == IPOIB_FRAMING_NATIVE ? "native" : "Ethernet", form);
	return 0;
}

int
ipoib_rx_burst_mode(struct rte_eth_dev *dev, uint16_t index __rte_unused,
		    struct rte_eth_burst_mode *mode)
{
	return describe_burst(ipoib_port_of(dev), ipoib_port_of(dev)->queues.burst_mode, "", mode);
}

int
ipoib_tx_burst_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode)
{
	const struct ipoib_port *port = ipoib_port_of(dev);
	const enum ipoib_tx_form form = pair_of(dev, index)->txq.form;

	if (form == IPOIB_TX_INLINE)
		return describe_burst(port, "Scalar", ", inline", mode);
	return describe_burst(port, port->queues.burst_mode,
			      form == IPOIB_TX_COMPACT_AV ? ", compact AV" : "", mode);
}

static int
switch_interrupt(struct rte_eth_dev *dev, uint16_t index, void (*action)(struct ipoib_rxq *rxq))
{
	struct ipoib_rxq *rxq = &pair_of(dev, index)->rxq;

	if (rxq->interrupt_fd < 0)
		return -ENOTSUP;
	action(rxq);
	return 0;
}

int
ipoib_rx_interrupt_enable(struct rte_eth_dev *dev, uint16_t index)
{
	return switch_interrupt(dev, index, ipoib_rxq_enable_interrupt);
}

int
ipoib_rx_interrupt_disable(struct rte_eth_dev *dev, uint16_t index)
{
	return switch_interrupt(dev, index, ipoib_rxq_disable_interrupt);
}

ipoib_rx_queue_count_t
ipoib_rx_queue_count(void *queue)
{
	return ipoib_rxq_waiting(queue);
}

int
ipoib_rx_descriptor_status(void *queue, uint16_t offset)
{
	struct ipoib_rxq *rxq = queue;
	int status = RTE_ETH_RX_DESC_UNAVAIL;

	if (offset >= rxq->descriptors)
		return -EINVAL;
	if (offset < ipoib_rxq_waiting(rxq))
		return RTE_ETH_RX_DESC_DONE;
	if (ipoib_gate_enter(&rxq->gate)) {
		if (offset < rxq->posted - rxq->completed)
			status = RTE_ETH_RX_DESC_AVAIL;
		ipoib_gate_leave(&rxq->gate);
	}
	return status;
}

/* Offset 0 is where the next packet goes, so the descriptors in use are the last ones. */
int
ipoib_tx_descriptor_status(void *queue, uint16_t offset)
{
	struct ipoib_txq *txq = queue;
	uint32_t in_flight;

	if (offset >= txq->descriptors)
		return -EINVAL;
	if (offset >= txq->depth || !ipoib_gate_enter(&txq->gate))
		return RTE_ETH_TX_DESC_UNAVAIL;
	in_flight = ipoib_txq_in_flight(txq);
	ipoib_gate_leave(&txq->gate);
	return offset < txq->depth - in_flight ? RTE_ETH_TX_DESC_DONE : RTE_ETH_TX_DESC_FULL;
}

/* A connection's packets are freed a whole burst at a time, so the limit may be passed. */
int
ipoib_tx_done_cleanup(void *queue, uint32_t limit)
{
	struct ipoib_txq *txq = queue;
	uint32_t freed;

	if (limit == 0)
		limit = UINT32_MAX;
	if (!ipoib_gate_enter(&txq->gate))
		return 0;
	freed = ipoib_txq_clean_up(txq, limit);
	for (uint32_t left = txq->connections.busy_count; left > 0 && freed < limit; left--)
		freed += ipoib_rc_reap_busy(txq, 1);
	ipoib_gate_leave(&txq->gate);
	return freed;
}
