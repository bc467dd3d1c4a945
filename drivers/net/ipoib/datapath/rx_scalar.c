/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading a UD ring on any CPU. */

#include "datapath/rx_burst.h"

static __rte_always_inline uint32_t
take_plain(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count,
	   enum ipoib_framing framing)
{
	const struct mlx5_cqe64 *cqe = &rxq->cq.cqes[rxq->cq.consumed & IPOIB_RING_MASK];
	struct rte_mbuf *const *mbufs = &rxq->mbufs[rxq->completed & IPOIB_RING_MASK];
	const uint8_t plain = ipoib_rx_plain_op_own(&rxq->cq);
	const uint32_t max_payload =
		__atomic_load_n(&rxq->max_plain_len, __ATOMIC_RELAXED) - IPOIB_HDR_LEN;
	const struct ipoib_key_view macs = framing == IPOIB_FRAMING_ETHERNET
						   ? ipoib_key_map_view(rxq->tables->mac_of_sender)
						   : (struct ipoib_key_view){0};
	const uint64_t own_mac =
		framing == IPOIB_FRAMING_ETHERNET ? ipoib_tables_own_mac(rxq->tables) : 0;
	const uint64_t rearm_data = rxq->rearm_data;
	const uint64_t flags = rxq->fresh_flags;
	const size_t sender_offset = rxq->sender_offset;
	uint32_t bytes = 0;
	size_t i;

	for (i = 0; i < count && ipoib_cqe_op_own(cqe) == plain; i++, cqe++) {
		struct rte_pmd_ipoib_sender sender;
		struct rte_mbuf *m = mbufs[i];
		uint32_t len;

		/* Orders the load of the owner bit before the loads of the CQE and the packet. */
		rte_io_rmb();
		len = rte_be_to_cpu_32(cqe->byte_cnt) - IPOIB_GRH_LEN;
		if (unlikely((cqe->flags_rqpn & IPOIB_CQE_GRH_PRESENT) != 0 ||
			     len - IPOIB_HDR_LEN > max_payload))
			break;
		sender = ipoib_cqe_sender(cqe);
		if (framing == IPOIB_FRAMING_ETHERNET) {
			len += IPOIB_ETHER_GROWTH;
			ipoib_rx_init_mbuf(m, rearm_data, flags, len);
			if (unlikely(!ipoib_ether_reframe(
				    m, own_mac,
				    ipoib_key_view_get(macs, ipoib_sender_key(&sender)))))
				break;
		} else {
			ipoib_rx_init_mbuf(m, rearm_data, flags, len);
			memcpy((char *)m + sender_offset, &sender, sizeof(sender));
		}
		bytes += len;
		pkts[i] = m;
	}
	ipoib_rx_count_plain(rxq, i, bytes);
	return i;
}

__rte_always_inline uint32_t
ipoib_rx_plain_native(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return take_plain(rxq, pkts, count, IPOIB_FRAMING_NATIVE);
}

__rte_always_inline uint32_t
ipoib_rx_plain_ethernet(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return take_plain(rxq, pkts, count, IPOIB_FRAMING_ETHERNET);
}

__rte_noinline uint32_t
ipoib_rx_take_native(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return ipoib_rx_take(rxq, pkts, count, ipoib_rx_plain_native, ipoib_rxq_refill);
}

__rte_noinline uint32_t
ipoib_rx_take_ethernet(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return ipoib_rx_take(rxq, pkts, count, ipoib_rx_plain_ethernet, ipoib_rxq_refill);
}

uint32_t
ipoib_rx_scalar_native(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return ipoib_rx_is_idle(rxq) ? 0 : ipoib_rx_take_native(rxq, pkts, count);
}

uint32_t
ipoib_rx_scalar_ethernet(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	return ipoib_rx_is_idle(rxq) ? 0 : ipoib_rx_take_ethernet(rxq, pkts, count);
}

uint32_t
ipoib_rx_portable(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	ipoib_portable_fetch_received(&rxq->cq);
	return rxq->tables->framing == IPOIB_FRAMING_NATIVE
		       ? ipoib_rx_scalar_native(rxq, pkts, count)
		       : ipoib_rx_scalar_ethernet(rxq, pkts, count);
}

static uint32_t
take_none(struct ipoib_rxq *rxq __rte_unused, struct rte_mbuf **pkts __rte_unused,
	  uint32_t count __rte_unused)
{
	return 0;
}

uint32_t
ipoib_rx_loopback(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)
{
	if (rxq->cq.portable)
		ipoib_portable_fetch_received(&rxq->cq);
	return ipoib_rx_take(rxq, pkts, count, take_none, ipoib_rxq_refill);
}
