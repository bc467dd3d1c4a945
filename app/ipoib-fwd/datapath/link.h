/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_LINK_H
#define FWD_DATAPATH_LINK_H

/* The link layers' headers. A received frame's VLAN tag is gone before these see it. */

#include "datapath/worker.h"

static inline uint16_t
link_header_size(enum framing framing)
{
	if (framing == FRAMING_IPOIB)
		return sizeof(struct rte_pmd_ipoib_hdr);
	return sizeof(struct rte_ether_hdr) +
	       (framing == FRAMING_VLAN ? sizeof(struct rte_vlan_hdr) : 0);
}

static inline uint16_t
link_received_size(bool is_ipoib)
{
	return link_header_size(is_ipoib ? FRAMING_IPOIB : FRAMING_ETHERNET);
}

static inline rte_be16_t
link_ether_type(const struct rte_mbuf *m, bool is_ipoib)
{
	if (is_ipoib)
		return rte_pktmbuf_mtod(m, const struct rte_pmd_ipoib_hdr *)->ether_type;
	return rte_pktmbuf_mtod(m, const struct rte_ether_hdr *)->ether_type;
}

/* The ID in an Ethernet frame's tag, or -1 if it has none. */
static inline int
link_vlan(const struct rte_mbuf *m)
{
	const struct rte_ether_hdr *ether = rte_pktmbuf_mtod(m, const struct rte_ether_hdr *);

	if (m->data_len < link_header_size(FRAMING_VLAN) ||
	    ether->ether_type != RTE_BE16(RTE_ETHER_TYPE_VLAN))
		return -1;
	return rte_be_to_cpu_16(((const struct rte_vlan_hdr *)(ether + 1))->vlan_tci) % VLAN_IDS;
}

/* The interface that a frame on this port belongs to, or NULL. */
static inline const struct iface *
link_iface_of(const struct plan_port *port, const struct rte_mbuf *m)
{
	int vlan = port->vlans != NULL ? link_vlan(m) : -1;

	return vlan < 0 ? port->untagged : port->vlans[vlan];
}

static inline struct link_template
link_template(const struct worker *worker, const struct iface *out, uint16_t ether_type)
{
	const rte_be16_t type = rte_cpu_to_be_16(ether_type),
			 tagged = RTE_BE16(RTE_ETHER_TYPE_VLAN);
	const rte_be16_t tag_end[] = {rte_cpu_to_be_16(out->config->vlan), type};
	struct link_template template = {.peer_offset = worker->ipoib_layout.peer_offset};

	if (out->framing == FRAMING_IPOIB) {
		memcpy(template.start, &type, sizeof(type));
	} else {
		memcpy(template.start, &out->port->mac, RTE_ETHER_ADDR_LEN);
		memcpy(template.start + RTE_ETHER_ADDR_LEN,
		       out->framing == FRAMING_VLAN ? &tagged : &type, sizeof(type));
		memcpy(template.tag_end, tag_end, sizeof(tag_end));
	}
	return template;
}

/*
 * Writes the header that ends at the payload, but leaves the mbuf's lengths alone. There is always
 * room, because a received packet keeps most of its mbuf's headroom.
 */
static __rte_always_inline void
link_write(const struct link_template *template, enum framing framing, struct rte_mbuf *m,
	   uint8_t *payload, uint64_t target)
{
	uint8_t *header = payload - link_header_size(framing);

	if (framing == FRAMING_IPOIB) {
		memcpy(header, template->start, sizeof(struct rte_pmd_ipoib_hdr));
		*RTE_MBUF_DYNFIELD(m, template->peer_offset, rte_pmd_ipoib_peer_t *) = target;
		return;
	}
	/* The second store overwrites the two bytes that follow the MAC in the first. */
	memcpy(header, &target, sizeof(target));
	memcpy(header + RTE_ETHER_ADDR_LEN, template->start, sizeof(template->start));
	if (framing == FRAMING_VLAN)
		memcpy(payload - sizeof(template->tag_end), template->tag_end,
		       sizeof(template->tag_end));
}

#endif /* FWD_DATAPATH_LINK_H */
