/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An srTCM meter (RFC 2697) fills its excess bucket only while its committed one is full. Events
 * within a host's share are green and may draw on both. The others are yellow, and get the excess.
 */

#include "datapath/fair_limiter.h"

#include <rte_cycles.h>
#include <rte_jhash.h>

/* A host's share is the rate divided by this. */
#define SHARES 32
/* Traceroute sends up to 16 probes at once. */
#define SHARE_BURST 16u

void
fair_limiter_set(struct fair_limiter *fair, uint32_t rate, uint32_t burst)
{
	struct rte_meter_srtcm_params buckets = {
		.cir = rate, .cbs = RTE_MIN(rate, 4 * SHARE_BURST), .ebs = RTE_MIN(rate, burst)};

	if (rate != fair->rate && rate > 0) {
		rte_meter_srtcm_profile_config(&fair->profile, &buckets);
		rte_meter_srtcm_config(&fair->meter, &fair->profile);
	}
	fair->rate = rate;
}

bool
fair_limiter_allows(struct fair_limiter *fair, struct host_shares *shares,
		    const struct ip_addr *host)
{
	const uint32_t hash = rte_jhash_32b(host->words, RTE_DIM(host->words), (uintptr_t)fair);
	uint64_t *paid_until = &shares->paid_until[hash % HOST_SHARE_SLOTS];
	const uint64_t now = rte_get_tsc_cycles();
	enum rte_color color = RTE_COLOR_YELLOW;
	uint64_t cost;

	if (fair->rate == 0)
		return false;
	cost = rte_get_tsc_hz() * SHARES / fair->rate;
	if (*paid_until <= now + cost * (fair->profile.cbs / 4)) {
		*paid_until = RTE_MAX(*paid_until, now) + cost;
		color = RTE_COLOR_GREEN;
	}
	return rte_meter_srtcm_color_aware_check(&fair->meter, &fair->profile, now, 1, color) !=
	       RTE_COLOR_RED;
}
