/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A neighbour's former peer handle stays open until every lcore has ended its round. Until then
 * packets for it may be on their way to the port, and the driver would drop them.
 */

#include "resolver/state.h"
#include "tables/target.h"

static void
release_oldest(struct releases *releases)
{
	const struct release *oldest = &releases->waiting[releases->first];

	target_release(oldest->port, oldest->target);
	releases->first = (releases->first + 1) % WAITING_RELEASES;
	releases->count--;
}

void
releases_add(struct resolver *resolver, const struct port *port, uint64_t target)
{
	struct releases *releases = &resolver->releases;

	if (port->type != LINK_IPOIB)
		return;
	if (releases->count == WAITING_RELEASES)
		release_oldest(releases);
	releases->waiting[(releases->first + releases->count++) % WAITING_RELEASES] =
		(struct release){port, target, rte_rcu_qsbr_start(resolver->gateway->rcu)};
}

void
releases_run(struct resolver *resolver)
{
	struct releases *releases = &resolver->releases;

	while (releases->count > 0 &&
	       rte_rcu_qsbr_check(resolver->gateway->rcu, releases->waiting[releases->first].token,
				  false) != 0)
		release_oldest(releases);
}

void
releases_hand_over(struct resolver *resolver, const struct plan *plan)
{
	struct releases *releases = &resolver->releases;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < releases->count; i++) {
		const struct release release =
			releases->waiting[(releases->first + i) % WAITING_RELEASES];

		if (plan->ports[release.port->index].port != NULL)
			releases->waiting[(releases->first + kept++) % WAITING_RELEASES] = release;
		else
			target_release(release.port, release.target);
	}
	releases->count = kept;
}
