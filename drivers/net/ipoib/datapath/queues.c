/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_cpuflags.h>
#include <rte_errno.h>
#include <rte_vect.h>

#include "datapath/queues.h"
#include "datapath/rx_burst.h"
#include "datapath/tx_burst.h"
#include "shared/log.h"

int
ipoib_queues_grow(struct ipoib_queues *queues, unsigned int count)
{
	struct ipoib_tables *tables = queues->device.tables;

	while (tables->qp_count < count) {
		const unsigned int index = tables->qp_count;
		int ret = ipoib_queue_pair_create(&queues->pairs[index], &queues->device, index);

		if (ret != 0)
			return ret;
		tables->qpns[index] = queues->pairs[index]->qp->qp_num;
		tables->qp_count++;
	}
	return 0;
}

void
ipoib_queues_destroy(struct ipoib_queues *queues)
{
	for (unsigned int i = 0; i < IPOIB_MAX_QUEUES && queues->pairs[i] != NULL; i++)
		ipoib_queue_pair_destroy(queues->pairs[i]);
	rte_mempool_free(queues->copy_pool);
	ipoib_device_fini(&queues->device);
}

static void
choose_bursts(struct ipoib_queues *queues, struct ipoib_queue_pair *pair)
{
	const struct ipoib_tables *tables = queues->device.tables;
	const bool is_native = tables->framing == IPOIB_FRAMING_NATIVE;

	queues->burst_mode = "Scalar";
	pair->rxq.take = is_native ? ipoib_rx_scalar_native : ipoib_rx_scalar_ethernet;
	pair->txq.put = ipoib_tx_scalar[tables->framing][pair->txq.form];
	pair->txq.connections.post_fours = NULL;
#ifdef RTE_ARCH_X86_64
	if (rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) == 1 &&
	    rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_256 && queues->device.direct) {
		queues->burst_mode = "Vector AVX2";
		pair->rxq.take = is_native ? ipoib_rx_avx2_native : ipoib_rx_avx2_ethernet;
		pair->txq.connections.post_fours = ipoib_rc_run_avx2;
		if (pair->txq.form != IPOIB_TX_INLINE)
			pair->txq.put = ipoib_tx_avx2[tables->framing][pair->txq.form];
	}
#endif
	if (!queues->device.direct) {
		queues->burst_mode = "Portable verbs";
		pair->rxq.take = ipoib_rx_portable;
		pair->txq.put = ipoib_tx_portable;
	}
	if (tables->loopback_peer != RTE_PMD_IPOIB_PEER_NONE) {
		queues->burst_mode = "Loopback";
		pair->rxq.take = ipoib_rx_loopback;
		pair->txq.put = ipoib_tx_loopback;
	}
}

void
ipoib_queues_choose_bursts(struct ipoib_queues *queues)
{
	for (unsigned int i = 0; i < queues->device.tables->qp_count; i++)
		choose_bursts(queues, queues->pairs[i]);
}

static struct ipoib_rxq *
poller_of(const struct ipoib_queues *queues, unsigned int pair)
{
	const unsigned int rx_queues = queues->device.tables->rx_queues;

	return &queues->pairs[rx_queues > 0 ? pair % rx_queues : pair]->rxq;
}

uint32_t
ipoib_queues_polled_by(const struct ipoib_queues *queues, unsigned int rx_queue)
{
	uint32_t pairs = 0;

	for (unsigned int i = 0; i < queues->device.tables->qp_count; i++)
		if (poller_of(queues, i)->index == rx_queue)
			pairs |= RTE_BIT32(i);
	return pairs;
}

static int
start_receiving(struct ipoib_queues *queues, unsigned int index,
		const struct ipoib_rx_config *configs)
{
	struct ipoib_rxq *rxq = &queues->pairs[index]->rxq;
	struct ipoib_rxq *poller = poller_of(queues, index);
	struct ipoib_rx_config config = configs[poller->index];

	if (poller != rxq) {
		config.descriptors = IPOIB_MIN_DESCRIPTORS;
		poller->fosters[poller->foster_count++] = rxq;
		ipoib_rxq_set_duty(poller, IPOIB_RX_FOSTERS, true);
	}
	return ipoib_rxq_start(rxq, &config, queues->device.memory);
}

static int
open_interrupts(struct ipoib_queues *queues)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < queues->device.tables->rx_queues; i++)
		ret = ipoib_rxq_open_interrupt(&queues->pairs[i]->rxq);
	if (ret != 0)
		IPOIB_LOG(ERR, queues->device.name,
			  "cannot set up receive interrupts: %s. Check the limit on open files",
			  rte_strerror(-ret));
	return ret;
}

/* A quarter of the largest receive pool, which connections may take half of. */
static uint32_t
mbufs_to_hold(const struct ipoib_tables *tables, const struct ipoib_rx_config *configs)
{
	uint32_t mbufs = tables->rx_queues > 0 ? 2 * IPOIB_HOLD_PER_PEER : IPOIB_HOLD_PER_PORT;

	for (unsigned int i = 0; i < tables->rx_queues; i++)
		mbufs = RTE_MAX(mbufs, configs[i].pool->size / 4);
	return mbufs;
}

int
ipoib_queues_start(struct ipoib_queues *queues, const struct ipoib_rx_config *configs,
		   bool interrupts)
{
	struct ipoib_tables *tables = queues->device.tables;
	int ret = 0;

	tables->max_held_mbufs = mbufs_to_hold(tables, configs);
	ipoib_queues_choose_bursts(queues);
	for (unsigned int i = 0; ret == 0 && tables->rx_queues > 0 && i < tables->qp_count; i++)
		ret = start_receiving(queues, i, configs);
	if (ret == 0 && interrupts)
		ret = open_interrupts(queues);
	if (ret != 0)
		ipoib_queues_stop(queues);
	else
		ipoib_queues_disarm(queues);
	return ret;
}

void
ipoib_queues_stop(struct ipoib_queues *queues)
{
	for (unsigned int i = 0; i < queues->device.tables->qp_count; i++) {
		struct ipoib_queue_pair *pair = queues->pairs[i];

		pair->receives = false;
		pair->transmits = false;
		ipoib_queue_pair_disarm(pair);
		ipoib_rxq_close_interrupt(&pair->rxq);
		ipoib_rxq_stop(&pair->rxq);
		ipoib_rxq_set_duty(&pair->rxq, IPOIB_RX_FOSTERS, false);
		pair->rxq.foster_count = 0;
		pair->rxq.next_foster = 0;
	}
}

int
ipoib_queues_arm(struct ipoib_queues *queues, const struct ipoib_qp_keys *keys, uint32_t which)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < queues->device.tables->qp_count; i++) {
		if ((which & RTE_BIT32(i)) == 0)
			continue;
		ret = ipoib_queue_pair_arm(queues->pairs[i], keys);
		ipoib_rxq_nudge(poller_of(queues, i));
	}
	return ret;
}

int
ipoib_queues_recover(struct ipoib_queues *queues, const struct ipoib_qp_keys *keys, uint32_t which)
{
	for (unsigned int i = 0; i < queues->device.tables->qp_count; i++)
		if ((which & RTE_BIT32(i)) != 0 && ipoib_queue_pair_resume(queues->pairs[i]))
			which &= ~RTE_BIT32(i);
	return ipoib_queues_arm(queues, keys, which);
}

void
ipoib_queues_disarm(struct ipoib_queues *queues)
{
	for (unsigned int i = 0; i < queues->device.tables->qp_count; i++)
		ipoib_queue_pair_disarm(queues->pairs[i]);
}

void
ipoib_queues_await(struct ipoib_queues *queues)
{
	for (unsigned int i = 0; i < queues->device.tables->qp_count; i++)
		ipoib_gate_await(&queues->pairs[i]->txq.gate);
}
