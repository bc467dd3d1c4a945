/* SPDX-License-Identifier: BSD-3-Clause */

/* What the resolver tells the operator. Hosts cause these lines, so each kind has a limit. */

#include "control/log_queue.h"
#include "resolver/state.h"

static const struct pace_limit limits[REPORT_KINDS] = {
	[REPORT_CONFLICT] = {.rate = 1, .burst = 16},
	[REPORT_MOVE] = {.rate = 1, .burst = 8},
	[REPORT_NEXT_HOP] = {.rate = 4, .burst = 64},
};

static bool
may_report(struct resolver *resolver, const struct iface *iface, enum report_kind kind)
{
	struct report_limit *limit = &resolver->reports[iface->index][kind];

	if (!pace_take(&limit->pace, limits[kind], 1, resolver->worker->now)) {
		limit->left_out++;
		return false;
	}
	if (limit->left_out > 0)
		log_from_lcore("interface %s: %u lines like the next were left out",
			       iface_name(iface), limit->left_out);
	limit->left_out = 0;
	return true;
}

/* As the fabric's tools, or a switch, would name it. */
static struct link_text
port_text(const struct iface *iface, const union link_addr *link)
{
	const struct ip_addr gid = ip_addr_v6(link->ipoib.gid);
	struct link_text out;

	if (iface->framing != FRAMING_IPOIB)
		return link_addr_text(LINK_ETHERNET, link);
	snprintf(out.text, sizeof(out.text), "GID %s", ip_addr_text(&gid).text);
	return out;
}

void
report_conflict(struct resolver *resolver, const struct iface *iface, const struct ip_addr *own,
		const union link_addr *claimant)
{
	const int index = config_iface_address(iface->config, own);

	if (may_report(resolver, iface, REPORT_CONFLICT))
		log_from_lcore("interface %s: %s claims the gateway's address %s; %s",
			       iface_name(iface),
			       claimant != NULL ? port_text(iface, claimant).text
						: "a host that gives no link address",
			       ip_addr_text(own).text,
			       index >= 0 && config_address_is_mirrored(iface->config, index)
				       ? "unless that is a failover, two routers are master"
				       : "give one of them another address");
}

void
report_move(struct resolver *resolver, const struct iface *iface, const struct ip_addr *host,
	    const union link_addr *from, const union link_addr *to)
{
	worker_count(&resolver->worker->ifaces[iface->index], COUNT_NEIGHBORS_MOVED);
	if (may_report(resolver, iface, REPORT_MOVE))
		log_from_lcore("interface %s: %s has moved from %s to %s", iface_name(iface),
			       ip_addr_text(host).text, port_text(iface, from).text,
			       port_text(iface, to).text);
}

void
report_next_hop(struct resolver *resolver, const struct neighbor_info *hop)
{
	struct worker_iface *out = &resolver->worker->ifaces[hop->key.iface];
	const char *news = "answers again";

	if (hop->is_dead) {
		worker_count(out, COUNT_NEXT_HOPS_FAILED);
		news = iface_is_up(out->iface) ? "does not answer; check that router and its cable"
					       : "does not answer, because the link is down";
	}
	if (may_report(resolver, out->iface, REPORT_NEXT_HOP))
		log_from_lcore("interface %s: next hop %s %s", iface_name(out->iface),
			       ip_addr_text(&hop->key.addr).text, news);
}

void
report_one_link(struct resolver *resolver, const struct iface *a, const struct iface *b)
{
	if (may_report(resolver, a, REPORT_CONFLICT))
		log_from_lcore("interfaces %s and %s are on one link, so there is no proxy ARP "
			       "between them",
			       iface_name(a), iface_name(b));
}
