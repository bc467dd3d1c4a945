/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing a UD ring on any CPU. */

#include "datapath/tx_burst.h"

#define WQE_UNITS_OFFSET (offsetof(struct mlx5_wqe_ctrl_seg, qpn_ds) + 3)

static __rte_always_inline void
write_address(uint8_t *wqe, uint16_t block, uint64_t short_av, enum ipoib_tx_form form)
{
	const rte_be16_t counter = rte_cpu_to_be_16(block);

	memcpy(wqe + IPOIB_WQE_COUNTER_OFFSET, &counter, sizeof(counter));
	memcpy(wqe + IPOIB_WQE_SHORT_AV_OFFSET, &short_av, sizeof(short_av));
	/* Volatile, or the compiler merges the two on the stack and stalls on reading them back. */
	*(volatile uint8_t *)(wqe + IPOIB_WQE_SHORT_AV_OFFSET) =
		form == IPOIB_TX_COMPACT_AV ? 0 : IPOIB_EXTENDED_AV_BYTE;
}

/* The adapter gets the packet with its WQE, and is spared further reads across PCIe. */
static __rte_always_inline void
write_inline(uint8_t *wqe, const uint8_t *data, uint32_t len, enum ipoib_framing framing)
{
	const size_t offset = ipoib_tx_data_offset(IPOIB_TX_INLINE);
	struct mlx5_wqe_inl_data_seg *segment = (struct mlx5_wqe_inl_data_seg *)(wqe + offset);
	uint8_t *datagram = (uint8_t *)(segment + 1);

	segment->byte_count = rte_cpu_to_be_32(MLX5_INLINE_SEG | len);
	if (framing == IPOIB_FRAMING_ETHERNET) {
		ipoib_hdr_write(datagram, ipoib_ether_type_of(data));
		memcpy(datagram + IPOIB_HDR_LEN, data + RTE_ETHER_HDR_LEN, len - IPOIB_HDR_LEN);
	} else {
		memcpy(datagram, data, len);
	}
	wqe[WQE_UNITS_OFFSET] =
		(offset + sizeof(*segment) + len + IPOIB_WQE_UNIT - 1) / IPOIB_WQE_UNIT;
}

/* `data` is the mbuf's, and `len` the datagram's. */
static __rte_always_inline void
write_data(const struct ipoib_txq *txq, uint8_t *wqe, const uint8_t *data, uint32_t len,
	   rte_be32_t lkey, enum ipoib_framing framing, enum ipoib_tx_form form)
{
	const size_t offset = ipoib_tx_data_offset(form);
	struct mlx5_wqe_data_seg *segments = (struct mlx5_wqe_data_seg *)(wqe + offset);

	if (form == IPOIB_TX_INLINE && len <= txq->inline_limit) {
		write_inline(wqe, data, len, framing);
		return;
	}
	if (form == IPOIB_TX_INLINE)
		wqe[WQE_UNITS_OFFSET] = offset / IPOIB_WQE_UNIT + ipoib_tx_plain_segments(framing);
	if (framing == IPOIB_FRAMING_NATIVE) {
		ipoib_data_seg_write(segments, len, lkey, data);
		return;
	}
	/* The header's length and key are in the slot, unless inline bytes have replaced them. */
	if (form == IPOIB_TX_INLINE)
		ipoib_header_seg_write(segments, &txq->buffers, ipoib_ether_type_of(data));
	else
		segments[0].addr = rte_cpu_to_be_64(
			(uintptr_t)ipoib_header_for(&txq->buffers, ipoib_ether_type_of(data)));
	ipoib_data_seg_write(&segments[1], len - IPOIB_HDR_LEN, lkey, data + RTE_ETHER_HDR_LEN);
}

static __rte_always_inline uint32_t
post_plain(struct ipoib_txq *txq, struct rte_mbuf *const *pkts, uint32_t count,
	   enum ipoib_framing framing, enum ipoib_tx_form form)
{
	const bool is_ethernet = framing == IPOIB_FRAMING_ETHERNET;
	const uint32_t slot_blocks = ipoib_tx_slot_blocks(form);
	const struct ipoib_peer_fast *peers = txq->tables->peers.fast;
	const rte_pmd_ipoib_peer_t unknown =
		is_ethernet ? ipoib_ether_default_peer(txq->tables) : 0;
	const struct ipoib_key_view macs = is_ethernet
						   ? ipoib_key_map_view(txq->tables->peer_of_mac)
						   : (struct ipoib_key_view){0};
	const uintptr_t reach =
		ipoib_key_range_reach(&txq->range, IPOIB_MAX_DATAGRAM + IPOIB_ETHER_GROWTH);
	const rte_be32_t lkey = rte_cpu_to_be_32(txq->range.lkey);
	const size_t peer_offset = txq->peer_offset;
	struct rte_mbuf **mbufs = &txq->mbufs[txq->posted & IPOIB_TX_MASK];
	uint8_t *wqe = ipoib_tx_next_wqe(txq, form);
	uint32_t block = txq->posted * slot_blocks;
	uint32_t bytes = 0;
	size_t i;

	for (i = 0; i < count; i++, block += slot_blocks, wqe += slot_blocks * MLX5_SEND_WQE_BB) {
		struct rte_mbuf *m = pkts[i];
		const uint8_t *data = rte_pktmbuf_mtod(m, const uint8_t *);
		uint32_t len = m->data_len;
		rte_pmd_ipoib_peer_t peer;
		uint64_t av;

		if (unlikely(!ipoib_mbuf_is_simple(m) || m->pool != txq->pool ||
			     (uintptr_t)data - txq->range.start > reach))
			break;
		if (is_ethernet) {
			peer = ipoib_ether_plain_peer(macs, unknown, data, &len);
			len -= IPOIB_ETHER_GROWTH;
		} else {
			if (unlikely(len < IPOIB_HDR_LEN))
				break;
			memcpy(&peer, (const char *)m + peer_offset, sizeof(peer));
		}
		if (unlikely(!ipoib_peer_short_av(peers, peer, len, &av)))
			break;
		ipoib_tx_prefetch_slots(wqe, 1, form);
		write_address(wqe, block, av, form);
		write_data(txq, wqe, data, len, lkey, framing, form);
		mbufs[i] = m;
		bytes += is_ethernet ? m->data_len : len;
	}
	ipoib_tx_count_plain(txq, i, bytes);
	return i;
}

/* Under a light load most bursts are one plain packet, with nothing else to be done. */
static __rte_always_inline bool
put_alone(struct ipoib_txq *txq, struct rte_mbuf **pkt, enum ipoib_framing framing,
	  enum ipoib_tx_form form)
{
	const uint32_t slot_blocks = ipoib_tx_slot_blocks(form);
	void *wqe;

	/* With less than a batch in the ring there is room, and nothing to free. */
	if (txq->posted - txq->completed >= IPOIB_BATCH || txq->connections.busy_count != 0 ||
	    ipoib_tx_read_completions(txq, slot_blocks) != NULL)
		return false;
	ipoib_tx_forget_freed_memory(txq);
	wqe = ipoib_tx_next_wqe(txq, form);
	if (post_plain(txq, pkt, 1, framing, form) == 0)
		return false;
	txq->last = txq->posted - 1;
	ipoib_tx_ring_doorbell(txq, wqe, slot_blocks);
	return true;
}

#define VARIANT(name, framing, form)                                                              \
	static __rte_always_inline uint32_t plain_##name(struct ipoib_txq *txq,                   \
							 struct rte_mbuf **pkts, uint32_t count)  \
	{                                                                                         \
		return post_plain(txq, pkts, count, IPOIB_FRAMING_##framing, IPOIB_TX_##form);    \
	}                                                                                         \
	static __rte_noinline uint32_t put_any_##name(struct ipoib_txq *txq,                      \
						      struct rte_mbuf **pkts, uint32_t count)     \
	{                                                                                         \
		return ipoib_tx_put(txq, pkts, count, plain_##name,                               \
				    ipoib_tx_slot_blocks(IPOIB_TX_##form));                       \
	}                                                                                         \
	static uint32_t put_##name(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count) \
	{                                                                                         \
		return count == 1 && put_alone(txq, pkts, IPOIB_FRAMING_##framing,                \
					       IPOIB_TX_##form)                                   \
			       ? 1                                                                \
			       : put_any_##name(txq, pkts, count);                                \
	}

VARIANT(ethernet, ETHERNET, FULL_AV)
VARIANT(ethernet_compact, ETHERNET, COMPACT_AV)
VARIANT(ethernet_inline, ETHERNET, INLINE)
VARIANT(native, NATIVE, FULL_AV)
VARIANT(native_compact, NATIVE, COMPACT_AV)
VARIANT(native_inline, NATIVE, INLINE)

ipoib_tx_fn *const ipoib_tx_plain[2][3] = {
	[IPOIB_FRAMING_ETHERNET] = {plain_ethernet, plain_ethernet_compact, plain_ethernet_inline},
	[IPOIB_FRAMING_NATIVE] = {plain_native, plain_native_compact, plain_native_inline},
};

ipoib_tx_fn *const ipoib_tx_scalar[2][3] = {
	[IPOIB_FRAMING_ETHERNET] = {put_ethernet, put_ethernet_compact, put_ethernet_inline},
	[IPOIB_FRAMING_NATIVE] = {put_native, put_native_compact, put_native_inline},
};

static uint32_t
put_through_verbs(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count, ipoib_tx_fn *put)
{
	uint32_t accepted;

	ipoib_portable_fetch_sent(&txq->cq, &txq->sq);
	accepted = put(txq, pkts, count);
	ipoib_portable_send(&txq->sq, &txq->cq);
	return accepted;
}

uint32_t
ipoib_tx_portable(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	return put_through_verbs(txq, pkts, count,
				 ipoib_tx_scalar[txq->tables->framing][IPOIB_TX_FULL_AV]);
}

static uint32_t
post_none(struct ipoib_txq *txq __rte_unused, struct rte_mbuf **pkts __rte_unused,
	  uint32_t count __rte_unused)
{
	return 0;
}

static uint32_t
put_singly(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	return ipoib_tx_put(txq, pkts, count, post_none, txq->slot_blocks);
}

uint32_t
ipoib_tx_loopback(struct ipoib_txq *txq, struct rte_mbuf **pkts, uint32_t count)
{
	return txq->sq.portable != NULL ? put_through_verbs(txq, pkts, count, put_singly)
					: put_singly(txq, pkts, count);
}
