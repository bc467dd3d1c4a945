/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of the gateway's own addresses: duplicate detection (RFC 4862), and announcements. */

#include "resolver/state.h"

/* More than one, because a switch may drop what is sent just after a link comes up. */
#define ANNOUNCEMENTS 3
#define ANNOUNCE_INTERVAL_MS 1000
#define WAITING_INTERVAL_MS 20
/* RFC 5227 2.4: two hosts that both defend an address must not flood the link. */
#define DEFEND_INTERVAL_MS 10000
/* Where in its series a mirrored address's announcements resume when they are needed again. */
#define RESUMED_ANNOUNCEMENT 6u
#define PROBED_DELAY_MS 100
/* With adverts every 0.1 s, VRRP's backup takes over after 0.36 s. */
#define STALL_CHECK_MS 100
#define STALL_MS 300
/* 8000 neighbours a second. */
#define TELL_INTERVAL_MS 2
#define TELLS_PER_TURN 16

static void
set_status(struct address_state *state, enum address_status status, uint64_t due)
{
	__atomic_store_n(&state->status, status, __ATOMIC_RELAXED);
	state->announcements = 0;
	state->due = due;
}

/* Hosts may have followed this gateway, while another that kept the address heard nothing of it. */
static void
rouse_other_holders(struct resolver *resolver, const struct iface *old, const struct iface *iface)
{
	struct worker_iface *out = &resolver->worker->ifaces[old->index];

	for (unsigned int i = 0; iface_is_up(old) && i < old->config->address_count; i++) {
		const struct ip_addr *own = iface_address(old, i);

		if (!config_address_is_mirrored(old->config, i) ||
		    config_iface_has_address(iface->config, own))
			continue;
		if (ip_is_v6(own))
			nd_probe_duplicate(resolver, out, own);
		else
			arp_probe(resolver, out, own);
	}
}

void
addresses_hand_over(struct resolver *resolver, const struct plan *former, struct plan *plan)
{
	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		struct iface *iface = plan->listed[i];
		const struct iface *old = former != NULL ? &former->ifaces[iface->index] : NULL;

		if (old == NULL || old->port == NULL || iface->port == NULL) {
			resolver->links[iface->index] = (struct link_watch){0};
			continue;
		}
		rouse_other_holders(resolver, old, iface);
		for (unsigned int j = 0; j < iface->config->address_count; j++) {
			int same = config_iface_address(old->config, iface_address(iface, j));

			if (same < 0)
				continue;
			iface->addresses[j] = old->addresses[same];
			/* Its thread is waiting for this plan to be taken. */
			iface->reported_duplicates |= (old->reported_duplicates >> same & 1) << j;
		}
	}
	resolver->addresses_due = 0;
}

/* A link that stays up has only got another link address or MTU, so nothing is tested again. */
static void
restart(struct iface *iface, bool stayed_up)
{
	for (unsigned int i = 0; i < iface->config->address_count; i++) {
		struct address_state *state = &iface->addresses[i];

		if (!stayed_up)
			set_status(state, ADDRESS_WAITING, 0);
		else if (state->status == ADDRESS_USABLE)
			set_status(state, ADDRESS_USABLE, 0);
	}
}

bool
addresses_watch_links(struct resolver *resolver)
{
	const struct plan *plan = resolver->worker->plan;
	bool changed = false;

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		struct iface *iface = plan->listed[i];
		struct link_watch *watch = &resolver->links[iface->index];
		uint32_t version = iface->port != NULL ? port_link_version(iface->port) : 0;
		bool up = iface_is_up(iface);

		if (version == watch->version)
			continue;
		restart(iface, up && watch->was_up);
		proxy_forget_link(resolver, iface);
		*watch = (struct link_watch){.version = version, .was_up = up};
		resolver->addresses_due = 0;
		changed = true;
	}
	return changed;
}

static void
resume_announcing(struct resolver *resolver, struct address_state *state, uint32_t delay)
{
	state->announcements = RTE_MIN(state->announcements, RESUMED_ANNOUNCEMENT);
	state->due = RTE_MIN(state->due, resolver->worker->now + delay);
	resolver->addresses_due = 0;
}

/* It is tested again later, so that the gateway recovers when the other host is gone. */
static void
give_up_if_tentative(struct resolver *resolver, struct address_state *state)
{
	const struct worker *worker = resolver->worker;

	if (state->status == ADDRESS_PROBING || state->status == ADDRESS_DUPLICATE)
		set_status(state, ADDRESS_DUPLICATE,
			   worker->now + worker->plan->config->neighbors.reachable_ms);
}

/* A claim that comes too soon is answered later, or hosts would be left with the claimant. */
static void
defend(struct resolver *resolver, struct address_state *state)
{
	if (state->due != UINT64_MAX)
		return;
	state->announcements = ANNOUNCEMENTS - 1;
	state->due = RTE_MAX(resolver->worker->now, state->conflict.defence);
	state->conflict.defence = state->due + DEFEND_INTERVAL_MS;
	resolver->addresses_due = 0;
}

static bool
take_turn(uint64_t *next, uint64_t now)
{
	if (now < *next)
		return false;
	*next = now + DEFEND_INTERVAL_MS;
	return true;
}

void
addresses_conflict(struct resolver *resolver, const struct iface *iface, const struct ip_addr *own,
		   const union link_addr *claimant)
{
	struct worker *worker = resolver->worker;
	const int index = config_iface_address(iface->config, own);
	struct address_state *state =
		index >= 0 ? &worker->plan->ifaces[iface->index].addresses[index] : NULL;
	struct conflict_times *times =
		state != NULL ? &state->conflict : &resolver->links[iface->index].conflict;

	if (take_turn(&times->report, worker->now))
		report_conflict(resolver, iface, own, claimant);
	if (state == NULL) {
		if (take_turn(&times->defence, worker->now))
			arp_announce(resolver, &worker->ifaces[iface->index], own, NULL);
	} else if (state->status != ADDRESS_USABLE) {
		give_up_if_tentative(resolver, state);
	} else if (config_address_is_mirrored(iface->config, index)) {
		/* If it was the new master that spoke, the address is gone from here by then. */
		resume_announcing(resolver, state, ANNOUNCE_INTERVAL_MS);
	} else {
		defend(resolver, state);
	}
}

void
addresses_probed(struct resolver *resolver, const struct iface *iface, int index)
{
	struct address_state *state;

	if (index < 0)
		return;
	state = &resolver->worker->plan->ifaces[iface->index].addresses[index];
	give_up_if_tentative(resolver, state);
	if (config_address_is_mirrored(iface->config, index))
		resume_announcing(resolver, state, PROBED_DELAY_MS);
}

/*
 * Traffic waits for an address that has moved here, and TCP tries less often each time. Nothing
 * need tell a master that another had its address for a while, so it goes on announcing it, except
 * where each announcement would move all hosts to the first receive queue.
 */
static uint64_t
next_announcement(const struct iface *iface, unsigned int index, uint64_t now)
{
	static const uint16_t intervals_ms[] = {100, 100, 200, 200, 200, 400, 800, 1600, 2000};
	const size_t sent = iface->addresses[index].announcements;

	if (!config_address_is_mirrored(iface->config, index))
		return sent < ANNOUNCEMENTS ? now + ANNOUNCE_INTERVAL_MS : UINT64_MAX;
	if (sent > RTE_DIM(intervals_ms) && port_spreads_peers(iface->port))
		return UINT64_MAX;
	return now + intervals_ms[RTE_MIN(sent, RTE_DIM(intervals_ms)) - 1];
}

static void
announce(struct resolver *resolver, struct iface *iface, unsigned int index)
{
	struct worker_iface *out = &resolver->worker->ifaces[iface->index];
	struct link_watch *watch = &resolver->links[iface->index];
	const struct ip_addr *own = iface_address(iface, index);
	struct address_state *state = &iface->addresses[index];
	const struct ip_addr *source = config_iface_arp_source(iface->config, own);
	const uint64_t now = resolver->worker->now;

	if (ip_is_v6(own))
		nd_announce(resolver, out, own, NULL);
	else
		arp_announce(resolver, out, own, NULL);
	if (source != NULL && config_iface_subnet(iface->config, source) == (int)index)
		arp_announce(resolver, out, source, NULL);
	state->announcements += state->announcements < UINT8_MAX;
	state->due = next_announcement(iface, index, now);
	/* That has sent every host to the first receive queue. They hear of their own after it. */
	if (port_spreads_peers(out->iface->port)) {
		watch->telling = true;
		watch->tell_cursor = 0;
		watch->tell_due = now + ANNOUNCE_INTERVAL_MS / 4;
	}
}

static void
advance(struct resolver *resolver, struct iface *iface, unsigned int index)
{
	struct worker *worker = resolver->worker;
	struct worker_iface *out = &worker->ifaces[iface->index];
	const struct ip_addr *own = iface_address(iface, index);
	struct address_state *state = &iface->addresses[index];
	/* Its former holder may not have let go yet, so VRRP's address is taken with no test. */
	const bool is_mirrored = config_address_is_mirrored(iface->config, index);

	if (state->status == ADDRESS_WAITING && is_mirrored && ip_is_v6(own))
		nd_report_group(resolver, out, own);
	if (state->status == ADDRESS_PROBING ||
	    (state->status == ADDRESS_WAITING && (is_mirrored || !ip_is_v6(own))))
		set_status(state, ADDRESS_USABLE, 0);
	if (state->status == ADDRESS_USABLE) {
		announce(resolver, iface, index);
	} else if (!__atomic_load_n(&iface->listens, __ATOMIC_RELAXED)) {
		state->due = worker->now + WAITING_INTERVAL_MS;
	} else {
		nd_report_group(resolver, out, own);
		nd_probe_duplicate(resolver, out, own);
		set_status(state, ADDRESS_PROBING,
			   worker->now + worker->plan->config->neighbors.probe_interval_ms);
	}
}

static void
tell_some(struct resolver *resolver, const struct iface *iface, struct link_watch *watch)
{
	struct neighbor_info neighbor;

	for (int i = 0; i < TELLS_PER_TURN && watch->telling; i++) {
		watch->telling = neighbor_table_next(resolver->gateway->neighbors,
						     &watch->tell_cursor, &neighbor);
		if (watch->telling && neighbor.key.iface == iface->index &&
		    neighbor_is_resolved(neighbor.state))
			steering_tell(resolver, &neighbor);
	}
	watch->tell_due = resolver->worker->now + TELL_INTERVAL_MS;
}

/* While this lcore stood still, another gateway may have come and gone with the addresses. */
static uint64_t
watch_for_stalls(struct resolver *resolver, struct iface *iface, struct link_watch *watch)
{
	const uint64_t now = resolver->worker->now;
	uint64_t due = UINT64_MAX;

	for (unsigned int i = 0; i < iface->config->address_count; i++) {
		if (!config_address_is_mirrored(iface->config, i))
			continue;
		if (now >= watch->seen_at + STALL_MS)
			resume_announcing(resolver, &iface->addresses[i], 0);
		due = now + STALL_CHECK_MS;
	}
	watch->seen_at = now;
	return due;
}

void
addresses_run(struct resolver *resolver)
{
	const struct plan *plan = resolver->worker->plan;
	const uint64_t now = resolver->worker->now;
	uint64_t due = UINT64_MAX;

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		struct iface *iface = plan->listed[i];
		struct link_watch *watch = &resolver->links[iface->index];

		if (watch->was_up && port_spreads_peers(iface->port)) {
			const uint64_t check_due = watch_for_stalls(resolver, iface, watch);

			due = RTE_MIN(due, check_due);
		}
		for (unsigned int j = 0; watch->was_up && j < iface->config->address_count; j++) {
			if (now >= iface->addresses[j].due)
				advance(resolver, iface, j);
			due = RTE_MIN(due, iface->addresses[j].due);
		}
		if (watch->telling && now >= watch->tell_due)
			tell_some(resolver, iface, watch);
		if (watch->telling)
			due = RTE_MIN(due, watch->tell_due);
	}
	resolver->addresses_due = due;
}
