/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_LINK_H
#define FWD_DATAPATH_LINK_H

/* The two link layers' headers. */

#include "datapath/worker.h"

static inline uint16_t
link_header_size(bool is_ipoib)
{
	return is_ipoib ? sizeof(struct rte_pmd_ipoib_hdr) : sizeof(struct rte_ether_hdr);
}

static inline rte_be16_t
link_ether_type(const struct rte_mbuf *m, bool is_ipoib)
{
	if (is_ipoib)
		return rte_pktmbuf_mtod(m, const struct rte_pmd_ipoib_hdr *)->ether_type;
	return rte_pktmbuf_mtod(m, const struct rte_ether_hdr *)->ether_type;
}

/* Whether a received frame is unicast, and for this interface. */
static inline bool
link_is_for_us(const struct worker *worker, const struct worker_iface *in, const struct rte_mbuf *m,
	       bool is_ipoib)
{
	if (is_ipoib)
		return (m->ol_flags & worker->ipoib_layout.rx_multicast) == 0;
	return memcmp(rte_pktmbuf_mtod(m, const void *), &in->mac, sizeof(in->mac)) == 0;
}

static inline uint64_t
link_mac_target(const struct rte_ether_addr *mac)
{
	uint64_t target = 0;

	memcpy(&target, mac, sizeof(*mac));
	return target;
}

static inline uint64_t
link_broadcast_target(bool is_ipoib)
{
	return is_ipoib ? RTE_PMD_IPOIB_PEER_BROADCAST : UINT64_MAX;
}

/*
 * Puts the link's header before a one-segment packet and queues it. There is always room, because
 * a received packet keeps most of its mbuf's headroom.
 */
static inline void
link_send(struct worker *worker, struct worker_iface *out, struct rte_mbuf *m, uint16_t ether_type,
	  uint64_t target)
{
	uint16_t size = link_header_size(out->is_ipoib);

	m->data_off -= size;
	m->data_len += size;
	m->pkt_len = m->data_len;
	if (out->is_ipoib) {
		*rte_pktmbuf_mtod(m, struct rte_pmd_ipoib_hdr *) =
			(struct rte_pmd_ipoib_hdr){.ether_type = rte_cpu_to_be_16(ether_type)};
		*rte_pmd_ipoib_mbuf_peer(m, &worker->ipoib_layout) = target;
	} else {
		struct rte_ether_hdr *header = rte_pktmbuf_mtod(m, struct rte_ether_hdr *);

		memcpy(&header->dst_addr, &target, sizeof(header->dst_addr));
		header->src_addr = out->mac;
		header->ether_type = rte_cpu_to_be_16(ether_type);
	}
	worker_transmit(out, m);
}

#endif /* FWD_DATAPATH_LINK_H */
