/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_LIMITER_H
#define FWD_DATAPATH_LIMITER_H

/* A limit on events a second, for one lcore. */

#include <stdbool.h>

#include <rte_cycles.h>
#include <rte_meter.h>

struct limiter {
	uint32_t rate;
	struct rte_meter_srtcm_profile profile;
	struct rte_meter_srtcm meter;
};

/* A zeroed limiter allows nothing. Setting the rate that it has leaves it as it is. */
static inline void
limiter_set(struct limiter *limiter, uint32_t rate, uint32_t burst)
{
	struct rte_meter_srtcm_params bucket = {.cir = rate, .cbs = RTE_MIN(rate, burst)};

	if (rate != limiter->rate && rate > 0) {
		rte_meter_srtcm_profile_config(&limiter->profile, &bucket);
		rte_meter_srtcm_config(&limiter->meter, &limiter->profile);
	}
	limiter->rate = rate;
}

static inline bool
limiter_allows(struct limiter *limiter)
{
	return limiter->rate > 0 &&
	       rte_meter_srtcm_color_blind_check(&limiter->meter, &limiter->profile,
						 rte_get_tsc_cycles(), 1) == RTE_COLOR_GREEN;
}

#endif /* FWD_DATAPATH_LIMITER_H */
