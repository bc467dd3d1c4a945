/* SPDX-License-Identifier: BSD-3-Clause */

/* One ethdev port: the glue that holds its datapath and its control side together. */

#ifndef IPOIB_PORT_H
#define IPOIB_PORT_H

#include <ethdev_driver.h>

#include "control/link.h"
#include "datapath/queue_pair.h"
#include "ipoib_devargs.h"

struct ipoib_port {
	struct ipoib_tables tables;
	struct rte_eth_dev *dev;
	struct ipoib_adapter *adapter;
	struct ipoib_queue_pair *queues;
	struct ipoib_link *link;
	uint16_t mtu_limit; /* the application's, or 0; guarded by the adapter's lock */
	struct ipoib_counters counters_at_reset;
};

extern const struct eth_dev_ops ipoib_dev_ops;

static inline struct ipoib_port *
ipoib_port_of(const struct rte_eth_dev *dev)
{
	return dev->data->dev_private;
}

/* Logs a failure, and undoes what it did. */
int ipoib_port_open(struct rte_eth_dev *dev, const struct ipoib_devargs *devargs);
void ipoib_port_close(struct ipoib_port *port);
int ipoib_port_start(struct ipoib_port *port);
void ipoib_port_stop(struct ipoib_port *port);
int ipoib_port_limit_mtu(struct ipoib_port *port, uint16_t limit);

/* ipoib_stats.c */
int ipoib_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats);
int ipoib_stats_reset(struct rte_eth_dev *dev);
int ipoib_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int room);
int ipoib_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			   unsigned int room);

#endif /* IPOIB_PORT_H */
