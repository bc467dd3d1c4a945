/* SPDX-License-Identifier: BSD-3-Clause */

/* What an application's mbuf becomes on the wire, in either framing. */

#ifndef IPOIB_DATAGRAM_H
#define IPOIB_DATAGRAM_H

#include "shared/tables.h"

enum ipoib_datagram_form {
	IPOIB_FORM_NATIVE, /* the mbuf's bytes as they are */
	IPOIB_FORM_REFRAMED, /* an IPoIB header in place of the Ethernet header */
	IPOIB_FORM_REWRITTEN, /* a message with link addresses in it, which must be built anew */
};

struct ipoib_datagram {
	enum ipoib_datagram_form form;
	uint32_t len; /* with the IPoIB header; that of a rewritten one changes when it is copied */
	rte_pmd_ipoib_peer_t peer;
	rte_be16_t ether_type;

	/* Ethernet framing only. */
	uint8_t header_len; /* of the frame, with any priority tag */
	bool for_control; /* control must read the frame, or find its peer by one of these two */
	uint64_t mac; /* 0 for a group */
	struct ipoib_gid mgid;
	enum rte_pmd_ipoib_nd_form nd_form;
};

static inline bool
ipoib_datagram_may_connect(const struct ipoib_datagram *datagram)
{
	return datagram->form != IPOIB_FORM_REWRITTEN &&
	       datagram->ether_type != RTE_BE16(RTE_ETHER_TYPE_ARP);
}

/* These read the mbuf and do not change it. They return the reason to drop it, if there is one. */
enum ipoib_counter ipoib_datagram_describe(const struct ipoib_tables *tables, int peer_offset,
					   const struct rte_mbuf *m,
					   struct ipoib_datagram *datagram);
/* Writes the datagram's bytes, of which there are at most IPOIB_MAX_DATAGRAM. */
enum ipoib_counter ipoib_datagram_copy(struct ipoib_tables *tables, const struct rte_mbuf *m,
				       struct ipoib_datagram *datagram, uint8_t *buffer);

/* Like rte_pktmbuf_read(), but always into the buffer. */
static inline bool
ipoib_mbuf_copy_out(const struct rte_mbuf *m, uint32_t offset, uint32_t len, void *buffer)
{
	const void *bytes = rte_pktmbuf_read(m, offset, len, buffer);

	if (bytes != NULL && bytes != buffer)
		memcpy(buffer, bytes, len);
	return bytes != NULL;
}

#endif /* IPOIB_DATAGRAM_H */
