/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns a packet into the data segments of a WQE, without changing it. */

#ifndef IPOIB_GATHER_H
#define IPOIB_GATHER_H

#include "datapath/datagram.h"
#include "datapath/device.h"

/* Registered IPoIB headers. A frame may be shared, so its new header is a segment of its own. */
struct ipoib_headers {
	struct rte_pmd_ipoib_hdr ipv4;
	struct rte_pmd_ipoib_hdr ipv6;
};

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
