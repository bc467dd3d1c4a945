/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of the gateway's own addresses: duplicate detection (RFC 4862), and announcements. */

#include "resolver/state.h"

/* More than one, because a switch may drop what is sent just after a link comes up. */
#define ANNOUNCEMENTS 3
#define ANNOUNCE_INTERVAL_MS 1000
#define WAITING_INTERVAL_MS 20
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
		*watch = (struct link_watch){.version = version, .was_up = up};
		resolver->addresses_due = 0;
		changed = true;
	}
	return changed;
}

void
addresses_conflict(struct resolver *resolver, const struct iface *iface, int index)
{
	struct plan *plan = resolver->worker->plan;
	struct address_state *state = &plan->ifaces[iface->index].addresses[index];

	/* When two routers were master, hosts must end up with the one that keeps the address. */
	if (config_address_is_mirrored(iface->config, index) && state->due == UINT64_MAX) {
		set_status(state, ADDRESS_USABLE, resolver->worker->now + ANNOUNCE_INTERVAL_MS);
		resolver->addresses_due = 0;
	}
	/* It is tested again later, so that the gateway recovers when the other host is gone. */
	if (state->status == ADDRESS_PROBING || state->status == ADDRESS_DUPLICATE)
		set_status(state, ADDRESS_DUPLICATE,
			   resolver->worker->now + plan->config->neighbors.reachable_ms);
}

static uint64_t
next_announcement(unsigned int sent, bool is_mirrored, uint64_t now)
{
	/* Traffic waits for an address that has moved here, and TCP tries less often each time. */
	static const uint16_t intervals_ms[] = {100, 100, 200, 200, 200, 400, 800, 1600, 3200};

	if (is_mirrored)
		return sent <= RTE_DIM(intervals_ms) ? now + intervals_ms[sent - 1] : UINT64_MAX;
	return sent < ANNOUNCEMENTS ? now + ANNOUNCE_INTERVAL_MS : UINT64_MAX;
}

static void
announce(struct resolver *resolver, struct iface *iface, unsigned int index)
{
	struct worker_iface *out = &resolver->worker->ifaces[iface->index];
	struct link_watch *watch = &resolver->links[iface->index];
	const struct ip_addr *own = iface_address(iface, index);
	struct address_state *state = &iface->addresses[index];
	const uint64_t now = resolver->worker->now;

	if (ip_is_v6(own))
		nd_announce(resolver, out, own, NULL);
	else
		arp_announce(resolver, out, own, NULL);
	state->due = next_announcement(++state->announcements,
				       config_address_is_mirrored(iface->config, index), now);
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
			hosts_tell(resolver, &neighbor);
	}
	watch->tell_due = resolver->worker->now + TELL_INTERVAL_MS;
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
