/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/datagram.h"
#include "datapath/ether.h"

/* Lengths that disagree would make the adapter read past the packet. */
static bool
segments_add_up(const struct rte_mbuf *m)
{
	uint32_t segments = m->nb_segs;
	uint32_t left = m->pkt_len;

	for (; m != NULL && segments > 0 && m->data_len <= left; m = m->next, segments--)
		left -= m->data_len;
	return m == NULL && segments == 0 && left == 0;
}

enum ipoib_counter
ipoib_datagram_describe(const struct ipoib_tables *tables, int peer_offset,
			const struct rte_mbuf *m, struct ipoib_datagram *datagram)
{
	*datagram = (struct ipoib_datagram){.form = IPOIB_FORM_NATIVE, .len = m->pkt_len};
	if (!segments_add_up(m))
		return IPOIB_TX_MALFORMED;
	datagram->peer = tables->loopback_peer;
	if (tables->framing == IPOIB_FRAMING_ETHERNET && datagram->peer == RTE_PMD_IPOIB_PEER_NONE)
		return ipoib_ether_describe(tables, m, datagram);
	if (datagram->peer == RTE_PMD_IPOIB_PEER_NONE)
		datagram->peer = *RTE_MBUF_DYNFIELD(m, peer_offset, const rte_pmd_ipoib_peer_t *);
	if (m->pkt_len < IPOIB_HDR_LEN)
		return IPOIB_TX_RUNT;
	ipoib_mbuf_copy_out(m, 0, sizeof(datagram->ether_type), &datagram->ether_type);
	return IPOIB_NO_DROP;
}

enum ipoib_counter
ipoib_datagram_copy(struct ipoib_tables *tables, const struct rte_mbuf *m,
		    struct ipoib_datagram *datagram, uint8_t *buffer)
{
	size_t len;

	if (datagram->len > IPOIB_MAX_DATAGRAM)
		return IPOIB_TX_OVERSIZE;
	if (datagram->form == IPOIB_FORM_NATIVE) {
		ipoib_mbuf_copy_out(m, 0, datagram->len, buffer);
		return IPOIB_NO_DROP;
	}
	ipoib_hdr_write(buffer, datagram->ether_type);
	if (datagram->form == IPOIB_FORM_REFRAMED) {
		ipoib_mbuf_copy_out(m, datagram->header_len, datagram->len - IPOIB_HDR_LEN,
				    buffer + IPOIB_HDR_LEN);
		return IPOIB_NO_DROP;
	}
	len = ipoib_ether_rewrite(tables, m, datagram, buffer + IPOIB_HDR_LEN);
	datagram->len = IPOIB_HDR_LEN + len;
	return len != 0 ? IPOIB_NO_DROP : IPOIB_TX_MALFORMED;
}
