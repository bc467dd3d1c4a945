/* SPDX-License-Identifier: BSD-3-Clause */

/* A tag with VLAN 0 gives only a priority, so its frame is sent like one that has no tag. */

#ifndef IPOIB_PRIORITY_TAG_H
#define IPOIB_PRIORITY_TAG_H

#include <rte_ether.h>
#include <rte_mbuf.h>

#define IPOIB_VLAN_ID_MASK 0x0fff

/* 0 if the frame has none. */
static inline uint32_t
ipoib_priority_tag_len(const struct rte_mbuf *frame)
{
	rte_be16_t tag[3]; /* with the EtherType that must follow it */
	const void *bytes = rte_pktmbuf_read(frame, offsetof(struct rte_ether_hdr, ether_type),
					     sizeof(tag), tag);

	if (bytes == NULL)
		return 0;
	memmove(tag, bytes, sizeof(tag));
	return tag[0] == RTE_BE16(RTE_ETHER_TYPE_VLAN) &&
			       (tag[1] & RTE_BE16(IPOIB_VLAN_ID_MASK)) == 0
		       ? sizeof(struct rte_vlan_hdr)
		       : 0;
}

/*
 * Copies a frame's first bytes, less any priority tag, and returns how many that was. Both the
 * frame and the buffer must hold an Ethernet header.
 */
static inline uint32_t
ipoib_copy_untagged(const struct rte_mbuf *frame, void *buffer, uint32_t size)
{
	const uint32_t macs_len = offsetof(struct rte_ether_hdr, ether_type);
	const uint32_t tag_len = ipoib_priority_tag_len(frame);
	const uint32_t len = RTE_MIN(frame->pkt_len - tag_len, size);
	void *rest = RTE_PTR_ADD(buffer, macs_len);

	memmove(buffer, rte_pktmbuf_read(frame, 0, macs_len, buffer), macs_len);
	memmove(rest, rte_pktmbuf_read(frame, macs_len + tag_len, len - macs_len, rest),
		len - macs_len);
	return len;
}

#endif /* IPOIB_PRIORITY_TAG_H */
