/* SPDX-License-Identifier: BSD-3-Clause */

/* One ethdev port: the glue that holds its datapath and its control side together. */

#ifndef IPOIB_PORT_H
#define IPOIB_PORT_H

#include <ethdev_driver.h>

#include "compat.h"
#include "control/link.h"
#include "datapath/queues.h"
#include "ipoib_adapter_drops.h"
#include "ipoib_devargs.h"

/* How the application has set up a pair of queues. */
struct ipoib_queue_settings {
	struct rte_mempool *pool;
	uint16_t rx_descriptors;
	uint16_t tx_descriptors;
	bool rx_deferred;
	bool tx_deferred;
};

struct ipoib_queue_stats {
	uint64_t ipackets;
	uint64_t ibytes;
	uint64_t errors;
	uint64_t opackets;
	uint64_t obytes;
};

/* What the application has yet to be told. Guarded by the adapter's lock. */
struct ipoib_events {
	bool is_scheduled;
	bool is_closed;
	bool link_changed;
	bool port_changed;
	bool removed;
	bool told_of_removal;
	struct rte_pmd_ipoib_info told;
	rte_pmd_ipoib_event_fn callback;
	void *context;
};

/* It lies in shared memory, but a secondary process may follow only the way to the counters. */
struct ipoib_port {
	struct ipoib_tables tables;
	struct ipoib_queues queues;
	const struct ipoib_counters *adapter_counters;
	struct ipoib_adapter_drops adapter_drops;
	struct ipoib_counters counters_at_reset;
	struct ipoib_queue_stats queues_at_reset[IPOIB_MAX_QUEUES];
	struct ipoib_queue_settings settings[IPOIB_MAX_QUEUES];

	struct rte_eth_dev *dev;
	struct ipoib_adapter *adapter;
	struct ipoib_link *link;
	struct ipoib_events events;
	uint16_t mtu_limit; /* the application's, or 0; guarded by the adapter's lock */
	bool chains; /* datagrams may come in several mbufs */
};

extern const struct eth_dev_ops ipoib_dev_ops;
extern const struct eth_dev_ops ipoib_secondary_ops;

static inline struct ipoib_port *
ipoib_port_of(const struct rte_eth_dev *dev)
{
	return dev->data->dev_private;
}

static inline const char *
ipoib_port_name(const struct ipoib_port *port)
{
	return port->dev->data->name;
}

/* Returns 0, -ENODEV, or -ENOTSUP for another driver's port and in a secondary process. */
int ipoib_port_find(uint16_t port_id, struct ipoib_port **port);
/* These log a failure, and undo what they did. */
int ipoib_port_open(struct rte_eth_dev *dev, const struct ipoib_devargs *devargs,
		    const struct ipoib_rdma_port *chosen);
int ipoib_port_configure(struct ipoib_port *port);
int ipoib_port_start(struct ipoib_port *port);
int ipoib_port_set_mode(struct ipoib_port *port, enum rte_pmd_ipoib_mode mode);
void ipoib_port_stop(struct ipoib_port *port);
void ipoib_port_close(struct ipoib_port *port);

/* ipoib_hooks.c */
extern const struct ipoib_link_hooks ipoib_port_hooks;

/* ipoib_mtu.c */
int ipoib_port_limit_mtu(struct ipoib_port *port, uint16_t limit);
/* The caller of the rest holds the adapter's lock, or the port is stopped. */
bool ipoib_port_takes_chains(const struct ipoib_port *port);
/* How long a message connections should take, or 0 for what one mbuf holds. */
uint32_t ipoib_port_wanted_message(const struct ipoib_port *port);
void ipoib_port_apply_mtu(struct ipoib_port *port);
void ipoib_port_warn_of_small_mtu(const struct ipoib_port *port);

/* ipoib_events.c: the first is called with the adapter's lock held, and the others without. */
void ipoib_events_schedule(struct ipoib_port *port);
void ipoib_events_set_callback(struct ipoib_port *port, rte_pmd_ipoib_event_fn callback,
			       void *context);
void ipoib_events_close(struct ipoib_port *port);

/* ipoib_telemetry.c: commands see only the ports that are listed. */
void ipoib_telemetry_list(struct ipoib_port *port, bool listed);

/* ipoib_stats.c */
int ipoib_stats_get(struct rte_eth_dev *dev,
		    struct rte_eth_stats *stats IPOIB_QUEUE_STATS_PARAMETER);
int ipoib_stats_reset(struct rte_eth_dev *dev);
int ipoib_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int room);
int ipoib_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			   unsigned int room);

#endif /* IPOIB_PORT_H */
