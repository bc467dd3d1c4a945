/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading a UD ring with AVX2. What does not make four plain packets is left to the scalar loop. */

#include "datapath/avx2.h"
#include "datapath/rx_burst.h"

/* A CQE's 32 bytes from here start with the sender, and have the byte count near their end. */
#define WINDOW IPOIB_CQE_SENDER_OFFSET
_Static_assert(offsetof(struct mlx5_cqe64, byte_cnt) - WINDOW == 24, "the byte count has moved");

/* What an mbuf gets from `rearm_data` to `hash`, but for the CQE's byte count in both lengths. */
static IPOIB_AVX2_INLINE __m256i
fresh_fields(const struct ipoib_rxq *rxq, enum ipoib_framing framing)
{
	const bool is_ethernet = framing == IPOIB_FRAMING_ETHERNET;
	const uint32_t growth = is_ethernet ? IPOIB_ETHER_GROWTH : 0;
	const uint64_t len = (uint32_t)(growth - IPOIB_GRH_LEN);
	const uint32_t type =
		is_ethernet ? ipoib_ether_packet_type(RTE_BE16(RTE_ETHER_TYPE_IPV4)) : 0;

	return _mm256_setr_epi64x((long long)(rxq->rearm_data - growth),
				  (long long)rxq->fresh_flags, (long long)(len << 32 | type),
				  (long long)len);
}

static IPOIB_AVX2_INLINE void
init_mbuf(struct rte_mbuf *m, __m256i window, __m256i fresh)
{
	const __m256i to_lengths =
		_mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, 11, 10,
				 9, 8, 11, 10, 9, 8, Z, Z, Z, Z);

	_mm256_storeu_si256((__m256i *)&m->rearm_data,
			    _mm256_add_epi32(_mm256_shuffle_epi8(window, to_lengths), fresh));
}

/* The four lengths after the IPoIB header, in the upper half. A runt's wraps round. */
static IPOIB_AVX2_INLINE __m256i
payload_lengths(const __m256i windows[IPOIB_QUAD])
{
	const __m256i swap = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, 3, 2,
					      1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
	const __m256i counts = _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(windows[0], windows[1]),
						     _mm256_unpackhi_epi32(windows[2], windows[3]));
	const int before = IPOIB_GRH_LEN + IPOIB_HDR_LEN;

	return _mm256_sub_epi32(_mm256_shuffle_epi8(counts, swap),
				_mm256_setr_epi32(0, 0, 0, 0, before, before, before, before));
}

static IPOIB_AVX2_INLINE __m256i
grh_flags(const __m256i windows[IPOIB_QUAD])
{
	return _mm256_and_si256(_mm256_or_si256(_mm256_or_si256(windows[0], windows[1]),
						_mm256_or_si256(windows[2], windows[3])),
				_mm256_setr_epi32(0, IPOIB_CQE_GRH_PRESENT, 0, 0, 0, 0, 0, 0));
}

/* Reframes four packets of plain IPv4 from known senders, or else none. */
static IPOIB_AVX2_INLINE bool
reframe(struct rte_mbuf *const *mbufs, const __m256i windows[IPOIB_QUAD],
	struct ipoib_key_view view, uint64_t own_mac)
{
	const __m256i senders =
		_mm256_permute2x128_si256(_mm256_unpacklo_epi64(windows[0], windows[1]),
					  _mm256_unpacklo_epi64(windows[2], windows[3]), 0x20);
	const __m256i macs = ipoib_key_view_get_quad(
		view, _mm256_and_si256(senders, IPOIB_ALL(IPOIB_SENDER_KEY_MASK)));
	uint8_t *frames[IPOIB_QUAD];

	if (unlikely(!ipoib_is_zero(_mm256_cmpeq_epi64(macs, _mm256_setzero_si256()))))
		return false;
#pragma GCC unroll 4
	for (size_t i = 0; i < IPOIB_QUAD; i++) {
		const uint8_t *datagram = RTE_PTR_ADD(mbufs[i]->buf_addr, RTE_PKTMBUF_HEADROOM);

		if (unlikely(ipoib_be16_at(datagram) != RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
			     !ipoib_is_plain_ip(RTE_BE16(RTE_ETHER_TYPE_IPV4),
						datagram + IPOIB_HDR_LEN,
						RTE_BE16(IPOIB_DHCP_CLIENT_PORT))))
			return false;
	}
	/* Reading the addresses again is cheaper than keeping them. */
	rte_compiler_barrier();
#pragma GCC unroll 4
	for (size_t i = 0; i < IPOIB_QUAD; i++) {
		frames[i] =
			RTE_PTR_ADD(mbufs[i]->buf_addr, RTE_PKTMBUF_HEADROOM - IPOIB_ETHER_GROWTH);
		memcpy(frames[i], &own_mac, sizeof(own_mac));
	}
	ipoib_store_words(
		frames[0] + RTE_ETHER_ADDR_LEN, frames[1] + RTE_ETHER_ADDR_LEN,
		frames[2] + RTE_ETHER_ADDR_LEN, frames[3] + RTE_ETHER_ADDR_LEN,
		_mm256_or_si256(macs, IPOIB_ALL((uint64_t)RTE_BE16(RTE_ETHER_TYPE_IPV4) << 48)));
	return true;
}

static IPOIB_AVX2_INLINE bool
are_ready(const struct mlx5_cqe64 *cqe, uint8_t plain)
{
	const bool ready = cqe[3].op_own == plain && cqe[2].op_own == plain &&
			   cqe[1].op_own == plain && cqe[0].op_own == plain;

	/* Orders the loads of the owner bits before the loads of the CQEs and the packets. */
	rte_io_rmb();
	return ready;
}

static IPOIB_AVX2_INLINE uint32_t
sum_of_upper_half(__m256i v)
{
	__m128i sum = _mm256_extracti128_si256(v, 1);

	sum = _mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum));
	return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_epi64(sum, 32)));
}

static IPOIB_AVX2_INLINE uint32_t
take_quads(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count,
	   enum ipoib_framing framing)
{
	const bool is_ethernet = framing == IPOIB_FRAMING_ETHERNET;
	const struct mlx5_cqe64 *cqe = &rxq->cq.cqes[rxq->cq.consumed & IPOIB_RING_MASK];
	struct rte_mbuf *const *mbufs = &rxq->mbufs[rxq->completed & IPOIB_RING_MASK];
	const struct ipoib_rx_wqe *to_refill = ipoib_rx_next_to_post(rxq);
	const uint8_t plain = ipoib_rx_plain_op_own(&rxq->cq);
	const __m256i max_payload = _mm256_set1_epi32(
		(int)(__atomic_load_n(&rxq->max_plain_len, __ATOMIC_RELAXED) - IPOIB_HDR_LEN));
	const __m256i fresh = fresh_fields(rxq, framing);
	const struct ipoib_key_view macs = is_ethernet
						   ? ipoib_key_map_view(rxq->tables->mac_of_sender)
						   : (struct ipoib_key_view){0};
	const uint64_t own_mac = is_ethernet ? ipoib_tables_own_mac(rxq->tables) : 0;
	const size_t sender_offset = rxq->sender_offset;
	const size_t end = count & ~(IPOIB_QUAD - 1);
	__m256i payload_sums = _mm256_setzero_si256();
	size_t i;

	for (i = 0; i < end && are_ready(cqe, plain); i += IPOIB_QUAD, cqe += IPOIB_QUAD) {
		const __m256i windows[IPOIB_QUAD] = {ipoib_load(RTE_PTR_ADD(&cqe[0], WINDOW)),
						     ipoib_load(RTE_PTR_ADD(&cqe[1], WINDOW)),
						     ipoib_load(RTE_PTR_ADD(&cqe[2], WINDOW)),
						     ipoib_load(RTE_PTR_ADD(&cqe[3], WINDOW))};
		const __m256i payloads = payload_lengths(windows);
		const __m256i too_long =
			_mm256_xor_si256(_mm256_min_epu32(payloads, max_payload), payloads);

		if (unlikely(!ipoib_is_zero(_mm256_or_si256(too_long, grh_flags(windows)))) ||
		    (is_ethernet && unlikely(!reframe(&mbufs[i], windows, macs, own_mac))))
			break;
#pragma GCC unroll 4
		for (size_t j = 0; j < IPOIB_QUAD; j++) {
			struct rte_mbuf *m = mbufs[i + j];

			init_mbuf(m, windows[j], fresh);
			if (!is_ethernet)
				_mm_storel_epi64(RTE_PTR_ADD(m, sender_offset),
						 _mm256_castsi256_si128(windows[j]));
		}
		ipoib_prefetch(&to_refill[i], IPOIB_QUAD * sizeof(*to_refill));
		_mm256_storeu_si256((__m256i *)&pkts[i], ipoib_load(&mbufs[i]));
		payload_sums = _mm256_add_epi32(payload_sums, payloads);
	}
	ipoib_rx_count_plain(rxq, i,
			     sum_of_upper_half(payload_sums) +
				     i * (is_ethernet ? RTE_ETHER_HDR_LEN : IPOIB_HDR_LEN));
	return i;
}

static IPOIB_AVX2_INLINE uint32_t
take_plain(struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count,
	   enum ipoib_framing framing)
{
	const uint32_t taken = take_quads(rxq, pkts, count, framing);

	if (taken != 0)
		return taken;
	return framing == IPOIB_FRAMING_NATIVE ? ipoib_rx_plain_native(rxq, pkts, count)
					       : ipoib_rx_plain_ethernet(rxq, pkts, count);
}

static IPOIB_AVX2_INLINE void
address_batch(struct ipoib_rx_wqe *wqes, struct rte_mbuf *const *mbufs, uintptr_t offset)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < IPOIB_BATCH; i += IPOIB_QUAD)
		ipoib_store_words(&wqes[i].mbuf.addr, &wqes[i + 1].mbuf.addr,
				  &wqes[i + 2].mbuf.addr, &wqes[i + 3].mbuf.addr,
				  ipoib_swap_words(_mm256_add_epi64(ipoib_load(&mbufs[i]),
								    ipoib_all(offset))));
}

static IPOIB_AVX2 __rte_noinline void
refill(struct ipoib_rxq *rxq)
{
	ipoib_rx_refill(rxq, address_batch);
}

/* If not, the vectors would cost more to set up than they save. */
static inline bool
has_four(const struct ipoib_cq *cq)
{
	const uint32_t fourth = cq->consumed + IPOIB_QUAD - 1;

	return ipoib_cqe_op_own(&cq->cqes[fourth & IPOIB_RING_MASK]) ==
	       (MLX5_CQE_RESP_SEND << 4 | ipoib_cq_owner(fourth, IPOIB_RING_SIZE));
}

#define VARIANT(name, framing)                                                                 \
	static IPOIB_AVX2_INLINE uint32_t plain_##name(struct ipoib_rxq *rxq,                  \
						       struct rte_mbuf **pkts, uint32_t count) \
	{                                                                                      \
		return take_plain(rxq, pkts, count, framing);                                  \
	}                                                                                      \
	static IPOIB_AVX2 __rte_noinline uint32_t take_##name(                                 \
		struct ipoib_rxq *rxq, struct rte_mbuf **pkts, uint32_t count)                 \
	{                                                                                      \
		return ipoib_rx_take(rxq, pkts, count, plain_##name, refill);                  \
	}                                                                                      \
	uint32_t ipoib_rx_avx2_##name(struct ipoib_rxq *rxq, struct rte_mbuf **pkts,           \
				      uint32_t count)                                          \
	{                                                                                      \
		if (ipoib_rx_is_idle(rxq))                                                     \
			return 0;                                                              \
		return has_four(&rxq->cq) ? take_##name(rxq, pkts, count)                      \
					  : ipoib_rx_take_##name(rxq, pkts, count);            \
	}

VARIANT(native, IPOIB_FRAMING_NATIVE)
VARIANT(ethernet, IPOIB_FRAMING_ETHERNET)
