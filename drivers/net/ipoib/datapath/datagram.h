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
	uint32_t len; /* with the IPoIB header */
	rte_be16_t ether_type; /* unless the form is native */
	rte_pmd_ipoib_peer_t peer; /* none if control has yet to learn the MAC */
	uint64_t mac;
};

/* Reads the mbuf and changes nothing. Returns the reason to drop it, if there is one. */
enum ipoib_counter ipoib_datagram_describe(const struct ipoib_tables *tables, int peer_offset,
					   const struct rte_mbuf *m,
					   struct ipoib_datagram *datagram);
/* Writes the datagram's bytes. */
void ipoib_datagram_copy(const struct ipoib_tables *tables, const struct rte_mbuf *m,
			 const struct ipoib_datagram *datagram, uint8_t *buffer);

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
