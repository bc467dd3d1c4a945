/* SPDX-License-Identifier: BSD-3-Clause */

/* The rates at which hosts may make the gateway ask everybody, or take on new link addresses. */

#include <rte_hash_crc.h>

#include "datapath/packet.h"
#include "resolver/state.h"

/* Each of the reserves is this part of solicit_rate. */
#define RESERVE_PART 4

/* Of mbufs for unresolved neighbours. Together with the retries, they fit the default reserve. */
static const struct pace_limit quiet_sender = {.rate = 16, .burst = 64};
static const struct pace_limit quiet_origin = {.rate = 64, .burst = 256};

/* Of new link addresses. A port has up to 127 virtual functions, which share its LID. */
static const struct pace_limit lid_claims = {.rate = 100, .burst = 100};
static const struct pace_limit lid_claims_with_reserve = {.rate = 100, .burst = 256};
static const struct pace_limit quiet_claims = {.rate = 2, .burst = 8};

unsigned int
budget_rank_sender(struct resolver *resolver, unsigned int out, const struct rte_mbuf *m,
		   const struct ip_addr *source)
{
	struct budgets *budgets = &resolver->budgets;
	const uint64_t now = resolver->worker->now;
	struct pace *sender =
		&budgets->senders[rte_jhash(source, sizeof(*source), out) % BUDGET_SLOTS];
	/* A scan from many addresses shows only in the interface that it comes through. */
	struct pace *origin = &budgets->ifaces[out].origins[packet_iface(m) % BUDGET_ORIGINS];

	if (!pace_has_room(origin, quiet_origin, m->nb_segs, now) ||
	    !pace_take(sender, quiet_sender, m->nb_segs, now))
		return 0;
	pace_take(origin, quiet_origin, m->nb_segs, now);
	return NEIGHBOR_QUIET_SENDER;
}

static struct pace *
reserve_for(struct iface_budget *budget, const struct neighbor_info *neighbor)
{
	if (neighbor->is_dead)
		return &budget->reserves[RESERVE_DEAD_HOPS];
	if (neighbor->is_next_hop || neighbor->answer != 0)
		return &budget->reserves[RESERVE_KNOWN_HOSTS];
	return neighbor->is_wanted ? &budget->reserves[RESERVE_QUIET_SENDERS] : NULL;
}

/* Every host on the link pays for a broadcast, so a scan must not set their pace (RFC 6583). */
bool
budget_allows_broadcast(struct resolver *resolver, const struct neighbor_info *neighbor)
{
	const uint32_t rate = resolver->worker->plan->config->neighbors.solicit_rate;
	const uint32_t part = RTE_MAX(rate / RESERVE_PART, 1u);
	const uint64_t now = resolver->worker->now;
	struct iface_budget *budget = &resolver->budgets.ifaces[neighbor->key.iface];
	struct pace *reserve = reserve_for(budget, neighbor);

	if (pace_take(&budget->broadcasts, (struct pace_limit){rate, rate}, 1, now))
		return true;
	return reserve != NULL && pace_take(reserve, (struct pace_limit){part, part}, 1, now) &&
	       pace_take(&budget->broadcasts, (struct pace_limit){rate, rate + RESERVES * part}, 1,
			 now);
}

/*
 * Each new link address may cost a path query, a connection, and room in the driver for the answer
 * that awaits them. A host can make up any number of addresses, but not its LID, nor the queue pair
 * that it sends from. That tells it from the other virtual functions of its port.
 */
bool
budget_allows_link(struct resolver *resolver, const struct neighbor_key *key,
		   const union link_addr *link, struct rte_mbuf *m)
{
	const struct worker *worker = resolver->worker;
	const struct rte_pmd_ipoib_sender *sender;
	const struct neighbor_info *host;
	struct claimant *claimant;
	uint32_t lid_hash;
	bool is_quiet;

	if (worker->ifaces[key->iface].framing != FRAMING_IPOIB)
		return true;
	sender = rte_pmd_ipoib_mbuf_sender(m, &worker->ipoib_layout);
	lid_hash = rte_hash_crc_2byte(sender->lid, key->iface);
	claimant =
		&resolver->budgets
			 .claimants[rte_hash_crc_4byte(rte_pmd_ipoib_qpn(sender->qpn), lid_hash) %
				    BUDGET_SLOTS];
	host = neighbor_find(resolver->gateway->neighbors, key);
	if (link_addr_equal(&claimant->link, link) ||
	    (host != NULL && link_addr_equal(&host->link.addr, link)))
		return true;
	is_quiet = pace_take(&claimant->claims, quiet_claims, 1, worker->now);
	if (!pace_take(&resolver->budgets.lids[lid_hash % BUDGET_SLOTS],
		       is_quiet ? lid_claims_with_reserve : lid_claims, 1, worker->now))
		return false;
	claimant->link = *link;
	return true;
}
