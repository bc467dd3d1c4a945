/* SPDX-License-Identifier: BSD-3-Clause */

/* Parts a port's burst by VLAN, and takes the tags off. */

#include "datapath/forward.h"
#include "datapath/link.h"

static void
remove_tag(struct rte_mbuf *m)
{
	uint8_t *frame = rte_pktmbuf_mtod(m, uint8_t *);

	memmove(frame + sizeof(struct rte_vlan_hdr), frame, 2 * RTE_ETHER_ADDR_LEN);
	rte_pktmbuf_adj(m, sizeof(struct rte_vlan_hdr));
}

/* Some ports strip the tag although they were not asked to. */
static const struct iface *
classify(const struct plan_port *port, struct rte_mbuf *m)
{
	int vlan;

	if (unlikely((m->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0)) {
		m->ol_flags &= ~RTE_MBUF_F_RX_VLAN_STRIPPED;
		return port->vlans[m->vlan_tci % VLAN_IDS];
	}
	vlan = link_vlan(m);
	if (vlan < 0)
		return port->untagged;
	remove_tag(m);
	return port->vlans[vlan];
}

bool
vlan_remove_priority_tag(struct rte_mbuf *m)
{
	if ((m->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0) {
		if (m->vlan_tci % VLAN_IDS != 0)
			return false;
		m->ol_flags &= ~RTE_MBUF_F_RX_VLAN_STRIPPED;
		return true;
	}
	if (link_vlan(m) != 0)
		return false;
	remove_tag(m);
	return true;
}

void
forward_tagged_burst(struct worker *worker, const struct plan_port *port, struct rte_mbuf **frames,
		     unsigned int count)
{
	const struct iface *owners[BURST_SIZE];
	struct rte_mbuf *alike[BURST_SIZE];

	for (unsigned int i = 0; i < count; i++) {
		owners[i] = classify(port, frames[i]);
		if (unlikely(owners[i] == NULL))
			worker_drop(&worker->ifaces[port->first->index], frames[i],
				    DROP_UNKNOWN_VLAN);
	}
	for (unsigned int first = 0; first < count; first++) {
		const struct iface *owner = owners[first];
		unsigned int taken = 0;

		if (owner == NULL)
			continue;
		for (unsigned int i = first; i < count; i++) {
			if (owners[i] == owner) {
				alike[taken++] = frames[i];
				owners[i] = NULL;
			}
		}
		forward_burst(worker, &worker->ifaces[owner->index], alike, taken);
	}
}
