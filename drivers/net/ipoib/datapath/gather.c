/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/gather.h"

bool
ipoib_gather_bytes(struct ipoib_gather *gather, const void *bytes, uint32_t len)
{
	const uintptr_t start = (uintptr_t)bytes;

	if (!ipoib_key_range_covers(gather->range, start, len) &&
	    !ipoib_memory_keys_find(gather->memory, start, len, gather->range))
		return false;
	mlx5dv_set_data_seg(&gather->segments[gather->count++], len, gather->range->lkey, start);
	return true;
}

static bool
has_room(const struct ipoib_gather *gather, uint32_t left_after)
{
	const uint32_t copies =
		gather->copy_len != 0 ? (left_after + gather->copy_len - 1) / gather->copy_len : 0;

	return gather->count + 1 + copies <= gather->max_segments;
}

uint32_t
ipoib_gather_datagram(struct ipoib_gather *gather, const struct rte_mbuf *m,
		      const struct ipoib_datagram *datagram)
{
	uint32_t left = datagram->len;
	uint32_t skip = 0;

	if (datagram->form != IPOIB_FORM_NATIVE) {
		ipoib_header_seg_write(&gather->segments[gather->count++], gather->headers,
				       datagram->ether_type);
		left -= IPOIB_HDR_LEN;
		skip = datagram->header_len;
	}
	for (; left > 0; m = m->next) {
		const uint32_t skipped = RTE_MIN(skip, (uint32_t)m->data_len);
		const uint32_t piece = RTE_MIN(left, m->data_len - skipped);

		skip -= skipped;
		/* The adapter would take a length of 0 for 2 GiB. */
		if (piece == 0)
			continue;
		if (!has_room(gather, left - piece) ||
		    !ipoib_gather_bytes(gather, rte_pktmbuf_mtod_offset(m, void *, skipped), piece))
			break;
		left -= piece;
	}
	return left;
}
