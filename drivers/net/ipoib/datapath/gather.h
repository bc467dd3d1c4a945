/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns a packet into the data segments of a WQE, without changing it. */

#ifndef IPOIB_GATHER_H
#define IPOIB_GATHER_H

#include "datapath/datagram.h"
#include "datapath/device.h"

/*
 * Registered IPoIB headers. A frame's new header is a segment of its own, because the frame may be
 * shared, and traffic generators send the same buffers again without rewriting them.
 */
struct ipoib_headers {
	struct rte_pmd_ipoib_hdr ipv4;
	struct rte_pmd_ipoib_hdr ipv6;
};

static inline const struct rte_pmd_ipoib_hdr *
ipoib_header_for(const struct ipoib_dma_area *area, rte_be16_t ether_type)
{
	const struct ipoib_headers *headers = (const struct ipoib_headers *)area->bytes;

	return ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4) ? &headers->ipv4 : &headers->ipv6;
}

static inline void
ipoib_header_seg_write(struct mlx5_wqe_data_seg *segment, const struct ipoib_dma_area *area,
		       rte_be16_t ether_type)
{
	mlx5dv_set_data_seg(segment, IPOIB_HDR_LEN, area->mr->lkey,
			    (uintptr_t)ipoib_header_for(area, ether_type));
}

struct ipoib_gather {
	const struct ipoib_memory_keys *memory;
	struct ipoib_key_range *range; /* the last that was found */
	const struct ipoib_dma_area *headers;
	struct mlx5_wqe_data_seg *segments;
	uint32_t max_segments;
	/* Leaves segments free for the rest, in copies of this size. 0 if none will be made. */
	uint32_t copy_len;

	uint32_t count;
};

/* Fails if the memory is not registered. */
bool ipoib_gather_bytes(struct ipoib_gather *gather, const void *bytes, uint32_t len);
/* Returns how many bytes at the datagram's end are left, for want of segments or of a key. */
uint32_t ipoib_gather_datagram(struct ipoib_gather *gather, const struct rte_mbuf *m,
			       const struct ipoib_datagram *datagram);

#endif /* IPOIB_GATHER_H */
