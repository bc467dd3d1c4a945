/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_FORWARD_H
#define FWD_DATAPATH_FORWARD_H

#include "datapath/worker.h"

/* These take over up to BURST_SIZE received frames. What is to be sent ends up in the backlogs. */
void forward_burst(struct worker *worker, struct worker_iface *in, struct rte_mbuf **frames,
		   unsigned int count);
/* For a port that has VLANs. */
void forward_tagged_burst(struct worker *worker, const struct plan_port *port,
			  struct rte_mbuf **frames, unsigned int count);

/* Takes off a tag with the VLAN ID 0, which carries only a priority. Says whether there was one. */
bool vlan_remove_priority_tag(struct rte_mbuf *m);

#endif /* FWD_DATAPATH_FORWARD_H */
