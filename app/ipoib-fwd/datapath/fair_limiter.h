/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_FAIR_LIMITER_H
#define FWD_DATAPATH_FAIR_LIMITER_H

/*
 * A limit on events a second that hosts share, for one lcore. Hosts that keep to a small part of
 * the rate are served first, and the others get what is left. So a host that is alone has the whole
 * rate, and one that floods takes nothing from the rest.
 */

#include <rte_meter.h>

#include "ip.h"

#define HOST_SHARE_SLOTS 4096

/* What hosts have used of an lcore's limiters. Hosts whose hashes collide have one share. */
struct host_shares {
	uint64_t paid_until[HOST_SHARE_SLOTS]; /* in cycles of the TSC */
};

struct fair_limiter {
	uint32_t rate;
	struct rte_meter_srtcm_profile profile;
	struct rte_meter_srtcm meter;
};

/* A zeroed limiter allows nothing. Setting the rate that it has leaves it as it is. */
void fair_limiter_set(struct fair_limiter *fair, uint32_t rate, uint32_t burst);
bool fair_limiter_allows(struct fair_limiter *fair, struct host_shares *shares,
			 const struct ip_addr *host);

#endif /* FWD_DATAPATH_FAIR_LIMITER_H */
