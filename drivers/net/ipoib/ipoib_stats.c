/* SPDX-License-Identifier: BSD-3-Clause */

/* Statistics: the sums of what the queues and control have counted. */

#include <rte_string_fns.h>

#include "ipoib_port.h"

enum basic_stat {
	STAT_NONE,
	STAT_IPACKETS,
	STAT_OPACKETS,
	STAT_IBYTES,
	STAT_OBYTES,
	STAT_IMISSED,
	STAT_IERRORS,
	STAT_OERRORS,
	STAT_RX_NOMBUF,
	STAT_COUNT,
};

static const struct {
	const char *name;
	enum basic_stat adds_to;
} counter_info[IPOIB_COUNTER_COUNT] = {
#define DESCRIBE(id, name, basic) [IPOIB_##id] = {name, STAT_##basic},
	IPOIB_COUNTERS(DESCRIBE)
#undef DESCRIBE
};

static uint64_t
total(struct ipoib_port *port, enum ipoib_counter which)
{
	uint64_t sum = ipoib_counter_read(&port->tables.counters, which) +
		       ipoib_counter_read(port->adapter_counters, which);

	if (which == IPOIB_RX_OUT_OF_BUFFER)
		return ipoib_adapter_drops_read(&port->adapter_drops);
	for (unsigned int i = 0; i < port->tables.qp_count; i++)
		sum += ipoib_counter_read(&port->queues.pairs[i]->rxq.counters, which) +
		       ipoib_counter_read(&port->queues.pairs[i]->txq.counters, which);
	return sum;
}

static struct ipoib_queue_stats
pair_totals(const struct ipoib_port *port, unsigned int index)
{
	const struct ipoib_counters *rx = &port->queues.pairs[index]->rxq.counters;
	const struct ipoib_counters *tx = &port->queues.pairs[index]->txq.counters;
	struct ipoib_queue_stats totals = {
		.ipackets = ipoib_counter_read(rx, IPOIB_RX_PACKETS),
		.ibytes = ipoib_counter_read(rx, IPOIB_RX_BYTES),
		.opackets =
			ipoib_counter_read(tx, IPOIB_TX_PACKETS) +
			__atomic_load_n(&port->tables.sent_for[index].packets, __ATOMIC_RELAXED),
		.obytes = ipoib_counter_read(tx, IPOIB_TX_BYTES) +
			  __atomic_load_n(&port->tables.sent_for[index].bytes, __ATOMIC_RELAXED),
	};

	for (enum ipoib_counter i = 0; i < IPOIB_COUNTER_COUNT; i++)
		if (counter_info[i].adds_to == STAT_IERRORS ||
		    counter_info[i].adds_to == STAT_IMISSED)
			totals.errors += ipoib_counter_read(rx, i);
	return totals;
}

/* What a fostered queue pair has received counts for the queue that polls it. */
static void
add_queue_stats(const struct ipoib_port *port, ipoib_eth_queue_stats_t *stats)
{
	for (int i = 0; i < RTE_MIN(port->tables.qp_count, RTE_ETHDEV_QUEUE_STAT_CNTRS); i++) {
		const struct ipoib_queue_stats now = pair_totals(port, i);
		const struct ipoib_queue_stats *then = &port->queues_at_reset[i];
		const unsigned int rx_queue = i % RTE_MAX(port->tables.rx_queues, 1);

		stats->q_ipackets[rx_queue] += now.ipackets - then->ipackets;
		stats->q_ibytes[rx_queue] += now.ibytes - then->ibytes;
		stats->q_errors[rx_queue] += now.errors - then->errors;
		stats->q_opackets[i] = now.opackets - then->opackets;
		stats->q_obytes[i] = now.obytes - then->obytes;
	}
}

static uint64_t
since_reset(struct ipoib_port *port, enum ipoib_counter which)
{
	return total(port, which) - port->counters_at_reset.values[which];
}

int
ipoib_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats IPOIB_QUEUE_STATS_PARAMETER)
{
	uint64_t sums[STAT_COUNT] = {0};

	for (enum ipoib_counter i = 0; i < IPOIB_COUNTER_COUNT; i++)
		sums[counter_info[i].adds_to] += since_reset(ipoib_port_of(dev), i);
	stats->ipackets = sums[STAT_IPACKETS];
	stats->opackets = sums[STAT_OPACKETS];
	stats->ibytes = sums[STAT_IBYTES];
	stats->obytes = sums[STAT_OBYTES];
	stats->imissed = sums[STAT_IMISSED];
	stats->ierrors = sums[STAT_IERRORS];
	stats->oerrors = sums[STAT_OERRORS];
	stats->rx_nombuf = sums[STAT_RX_NOMBUF];
	if (IPOIB_QUEUE_STATS(stats) != NULL)
		add_queue_stats(ipoib_port_of(dev), IPOIB_QUEUE_STATS(stats));
	return 0;
}

/* The counters themselves are never cleared, because other threads are writing them. */
int
ipoib_stats_reset(struct rte_eth_dev *dev)
{
	struct ipoib_port *port = ipoib_port_of(dev);

	for (enum ipoib_counter i = 0; i < IPOIB_COUNTER_COUNT; i++)
		port->counters_at_reset.values[i] = total(port, i);
	for (unsigned int i = 0; i < port->tables.qp_count; i++)
		port->queues_at_reset[i] = pair_totals(port, i);
	return 0;
}

int
ipoib_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int room)
{
	unsigned int count = 0;

	for (enum ipoib_counter i = 0; i < IPOIB_COUNTER_COUNT; i++) {
		if (counter_info[i].name == NULL)
			continue;
		if (xstats != NULL && count < room)
			xstats[count] =
				(struct rte_eth_xstat){count, since_reset(ipoib_port_of(dev), i)};
		count++;
	}
	return count;
}

int
ipoib_xstats_get_names(struct rte_eth_dev *dev __rte_unused, struct rte_eth_xstat_name *names,
		       unsigned int room)
{
	unsigned int count = 0;

	for (enum ipoib_counter i = 0; i < IPOIB_COUNTER_COUNT; i++) {
		if (counter_info[i].name == NULL)
			continue;
		if (names != NULL && count < room)
			rte_strlcpy(names[count].name, counter_info[i].name, sizeof(names->name));
		count++;
	}
	return count;
}
