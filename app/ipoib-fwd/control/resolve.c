/* SPDX-License-Identifier: BSD-3-Clause */

/* The command resolve: it goes through the steps that lead to an IPoIB host, and names the first
 * that fails. */

#include <stdarg.h>
#include <stdlib.h>

#include "control/control.h"
#include "control/request.h"
#include "control/sa_query.h"
#include "resolver/resolver.h"
#include "tables/target.h"

/* Together these stay within the time that ipoibctl waits. */
#define LONGEST_PROBING_MS 6000
#define PATH_PATIENCE_MS 4000
#define SILENT_SA_MS 3000

struct inquiry {
	struct pending_row pending;
	struct gateway *gateway;
	struct neighbor_key key;
	uint32_t earlier_answer;
	uint64_t probed_by; /* when its probes have all gone unanswered */
	uint64_t path_due; /* 0 until the host has answered */
};

static json_t *
row_without_interface(const struct neighbor_info *host)
{
	static const char *const keys[] = {"interface",	   "state", "age_ms", "mtu", "transport",
					   "link_address", "gid",   "qpn",    "lid"};
	json_t *row = json_pack("{s:s}", "address", ip_addr_text(&host->key.addr).text);

	for (size_t i = 0; i < RTE_DIM(keys); i++)
		row = json_with(row, keys[i], json_null());
	return row;
}

static json_t *
outcome(const struct iface *iface, const struct neighbor_info *host, const char *step,
	const char *reason)
{
	struct rte_pmd_ipoib_peer_info peer;
	struct rte_pmd_ipoib_info info = {0};
	const bool has_path = step == NULL && target_path(iface->port, host->target, &peer);
	json_t *row =
		iface != NULL ? report_neighbor_row(iface, host) : row_without_interface(host);

	if (iface != NULL && iface->port != NULL)
		port_ipoib_info(iface->port, &info);
	row = json_with(row, "pkey", json_number_or_null(info.pkey));
	row = json_with(row, "sl", has_path ? json_integer(peer.sl) : json_null());
	row = json_with(row, "failed_step", step != NULL ? json_string(step) : json_null());
	return json_with(row, "reason", step != NULL ? json_string(reason) : json_null());
}

static json_t *__attribute__((format(printf, 4, 5)))
failure(const struct iface *iface, const struct neighbor_info *host, const char *step,
	const char *format, ...)
{
	char reason[512];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	return outcome(iface, host, step, reason);
}

static json_t *
no_answer(const struct iface *iface, const struct neighbor_info *host,
	  const struct rte_pmd_ipoib_info *info)
{
	return failure(iface, host, "arp",
		       "no %s answer on %s. Check that the host is up, has this address, and is "
		       "a%s member of partition 0x%04x",
		       ip_is_v6(&host->key.addr) ? "neighbour discovery (ARP)" : "ARP",
		       iface_name(iface), (info->pkey & PKEY_FULL_MEMBER) != 0 ? "" : " full",
		       info->pkey & ~PKEY_FULL_MEMBER);
}

/* A silent SA blocks the control thread, so commands that end together share one wait. */
static enum sa_verdict
ask_sa(const struct port *port, const struct rte_pmd_ipoib_info *info, const uint8_t *gid)
{
	static const struct port *silent_port;
	static uint64_t silent_until;
	enum sa_verdict verdict;

	if (port == silent_port && worker_clock() < silent_until)
		return PATH_NO_ANSWER;
	verdict = sa_query_path(info, gid);
	if (verdict == PATH_NO_ANSWER) {
		silent_port = port;
		silent_until = worker_clock() + SILENT_SA_MS;
	}
	return verdict;
}

/* A host needs a path from the SA before it can answer, so its silence then proves nothing. */
static json_t *
silent_sa(const struct iface *iface, const struct neighbor_info *host)
{
	return failure(iface, host, "path",
		       "no path from the SA, because the SA does not answer on %s. The host may be "
		       "healthy; check the subnet manager with sminfo",
		       iface_name(iface));
}

/* A host that was heard before has a known GID, about which the SA can tell more. */
static json_t *
diagnose(const struct iface *iface, const struct neighbor_info *host, bool answered)
{
	const struct ip_addr gid = ip_addr_v6(host->link.addr.ipoib.gid);
	struct rte_pmd_ipoib_info info;
	enum sa_verdict verdict;

	port_ipoib_info(iface->port, &info);
	if (rte_pmd_ipoib_sa_answers(iface->port->id) != 1)
		return silent_sa(iface, host);
	/* The driver takes seconds to notice a silence, so a path to our own port tests the SA. */
	if (ip_is_unspecified(&gid))
		return ask_sa(iface->port, &info, info.addr.gid) == PATH_NO_ANSWER
			       ? silent_sa(iface, host)
			       : no_answer(iface, host, &info);
	verdict = ask_sa(iface->port, &info, gid.bytes);
	if (verdict == PATH_IN_OTHER_PARTITION)
		return failure(
			iface, host, "partition",
			"not in the partition: the SA knows %s, but has no path to it in "
			"0x%04x. Add its port to the subnet manager's partition file; one of "
			"the two must be a full member",
			ip_addr_text(&gid).text, info.pkey & ~PKEY_FULL_MEMBER);
	if (verdict == PATH_NONE)
		return failure(
			iface, host, "path",
			"no path from the SA to %s. Check that host's cable and port with ibstat",
			ip_addr_text(&gid).text);
	if (verdict == PATH_NO_ANSWER || answered)
		return failure(iface, host, "path",
			       "no path from the SA to %s, because the SA does not answer in time. "
			       "Check the subnet manager with sminfo",
			       ip_addr_text(&gid).text);
	return no_answer(iface, host, &info);
}

/* NULL while the link is up. */
static json_t *
link_failure(const struct iface *iface, const struct neighbor_info *host)
{
	struct rte_pmd_ipoib_info info;

	if (iface->port == NULL)
		return failure(iface, host, "link", "the device of %s is closed; see the log",
			       iface_name(iface));
	if (port_ipoib_info(iface->port, &info)->link_state == RTE_PMD_IPOIB_LINK_NO_PKEY)
		return failure(iface, host, "partition",
			       "not in the partition: the gateway's own port %s is no member. Add "
			       "it to the subnet manager's partition file",
			       iface_name(iface));
	if (info.link_state == RTE_PMD_IPOIB_LINK_UP)
		return NULL;
	return failure(iface, host, "link", "the link of %s is down (%s); the log has the cure",
		       iface_name(iface), rte_pmd_ipoib_link_state_name(info.link_state));
}

/* NULL while it is too early to say. */
static json_t *
judge(struct pending_row *pending)
{
	struct inquiry *inquiry = container_of(pending, struct inquiry, pending);
	const struct iface *iface = &gateway_plan(inquiry->gateway)->ifaces[inquiry->key.iface];
	const uint64_t now = worker_clock();
	struct rte_pmd_ipoib_peer_info peer;
	struct neighbor_info host;
	json_t *row;

	if (!neighbor_read(inquiry->gateway->neighbors, &inquiry->key, &host))
		host = (struct neighbor_info){
			.key = inquiry->key, .state = NEIGHBOR_FAILED, .since = now};
	if (iface->config == NULL || iface->framing != FRAMING_IPOIB)
		return failure(NULL, &host, "subnet", "not on an IPoIB subnet since the reload");
	row = link_failure(iface, &host);
	if (row != NULL)
		return row;
	if (!neighbor_is_resolved(host.state) || host.answer == inquiry->earlier_answer)
		return now < inquiry->probed_by ? NULL : diagnose(iface, &host, false);
	if (target_path(iface->port, host.target, &peer))
		return outcome(iface, &host, NULL, NULL);
	if (inquiry->path_due == 0)
		inquiry->path_due = now + PATH_PATIENCE_MS;
	return now < inquiry->path_due ? NULL : diagnose(iface, &host, true);
}

static void
start(struct request *request, const struct neighbor_key *key, struct report *report)
{
	struct gateway *gateway = request->control->gateway;
	const struct config_neighbors *config = &gateway->config->neighbors;
	const uint64_t probing_ms = (uint64_t)config->probes * config->probe_interval_ms;
	const uint64_t now = worker_clock();
	struct inquiry *inquiry = malloc(sizeof(*inquiry));
	struct neighbor_info host;
	const uint32_t earlier_answer =
		neighbor_read(gateway->neighbors, key, &host) ? host.answer : 0;

	if (inquiry == NULL || !resolver_request_probe(gateway->resolver, key)) {
		free(inquiry);
		report_refuse(report, "the gateway is too busy; try again");
		return;
	}
	*inquiry = (struct inquiry){
		.gateway = gateway,
		.key = *key,
		.earlier_answer = earlier_answer,
		.probed_by = now + RTE_MIN(probing_ms, (uint64_t)LONGEST_PROBING_MS),
	};
	request_answer_later(request, report, &inquiry->pending, judge);
}

/* Counts the IPoIB interfaces that the host may be on, and gives one of them. */
static unsigned int
find_ifaces(const struct request *request, const struct ip_addr *addr, const struct iface **found)
{
	const struct plan *plan = gateway_plan(request->control->gateway);
	unsigned int count = 0;

	for (unsigned int i = 0; i < plan->config->iface_count; i++) {
		const struct iface *iface = plan->listed[i];

		if (iface->framing != FRAMING_IPOIB ||
		    config_iface_subnet(iface->config, addr) < 0 ||
		    (request->interface != NULL &&
		     strcasecmp(request->interface, iface_name(iface)) != 0))
			continue;
		*found = iface;
		count++;
	}
	return count;
}

void
command_resolve(struct request *request, struct report *report)
{
	const char *text = request->address != NULL ? request->address : "";
	struct neighbor_info host = {0};
	const struct iface *iface = NULL;
	unsigned int count;

	if (ip_addr_parse(text, &host.key.addr) < 0) {
		report_refuse(report, "expected an IPv4 or IPv6 address, found '%.80s'", text);
		return;
	}
	if (request->interface != NULL && request_iface(request, report) == NULL)
		return;
	count = find_ifaces(request, &host.key.addr, &iface);
	if (count == 0)
		report_add(report, failure(NULL, &host, "subnet",
					   "not on an IPoIB subnet of this gateway. 'ipoibctl "
					   "routes' shows how it is reached"));
	else if (count > 1)
		report_refuse(report, "%s may be on %u interfaces; name one after the address",
			      text, count);
	else if (config_iface_has_address(iface->config, &host.key.addr))
		report_refuse(report, "%s is the gateway's own address on %s", text,
			      iface_name(iface));
	else
		start(request, &(struct neighbor_key){host.key.addr, iface->index}, report);
}
